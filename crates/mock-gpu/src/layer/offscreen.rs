//! Images that stand in for those of the driver's swap chain, which can have neither two layers nor 10 bits.
//!
//! This relies on the software driver having one queue family, and one memory type that the host can read.

use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;

use super::device::Device;
use super::surface::TEN_BIT_FORMATS;
use super::{SETTINGS, dispatch, structures};
use crate::records::{Picture, SwapchainId};

const PIXEL_BYTES: usize = 4;

/// The images that the program draws to, and what it takes to read them and to copy them to the window.
pub struct OffscreenImages {
    device: Arc<Device>,
    pub images: Vec<vk::Image>,
    window_images: Vec<vk::Image>,
    format: vk::Format,
    extent: vk::Extent2D,
    layers: u32,
    image_memory: Vec<vk::DeviceMemory>,
    readback: vk::Buffer,
    readback_memory: vk::DeviceMemory,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

impl OffscreenImages {
    pub fn are_needed(info: &vk::SwapchainCreateInfoKHR) -> bool {
        SETTINGS.keeps_pictures || info.image_array_layers > 1 || TEN_BIT_FORMATS.contains(&info.image_format)
    }

    /// Describes the driver's swap chain, to which the first layer is copied.
    pub fn driver_info<'a>(info: &vk::SwapchainCreateInfoKHR<'a>) -> vk::SwapchainCreateInfoKHR<'a> {
        let is_ten_bit = TEN_BIT_FORMATS.contains(&info.image_format);
        vk::SwapchainCreateInfoKHR {
            p_next: std::ptr::null(),
            flags: vk::SwapchainCreateFlagsKHR::empty(),
            image_format: if is_ten_bit { vk::Format::B8G8R8A8_UNORM } else { info.image_format },
            image_array_layers: 1,
            image_usage: vk::ImageUsageFlags::TRANSFER_DST,
            ..*info
        }
    }

    /// Makes an image as `info` describes for each image of the driver's swap chain.
    ///
    /// # Safety
    /// The swap chain was made on this device from [`Self::driver_info`].
    pub unsafe fn new(
        device: Arc<Device>,
        swapchain: vk::SwapchainKHR,
        info: &vk::SwapchainCreateInfoKHR,
    ) -> VkResult<Self> {
        let mut flags = vk::ImageCreateFlags::empty();
        if info.flags.contains(vk::SwapchainCreateFlagsKHR::MUTABLE_FORMAT) {
            flags = vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
        }
        let extent = info.image_extent;
        let layers = info.image_array_layers;
        let image_info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(vk::ImageType::TYPE_2D)
            .format(info.image_format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(info.image_usage | vk::ImageUsageFlags::TRANSFER_SRC);
        let readback_info = vk::BufferCreateInfo::default()
            .size((pixel_count(extent) * layers as usize * PIXEL_BYTES) as u64)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);

        // SAFETY: every object is made on the caller's device from a complete description, and bound before its use.
        unsafe {
            let next = &device.next;
            let allocate = |needs: vk::MemoryRequirements| {
                next.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(needs.size), None)
            };
            let window_images = structures::enumerate(|count, out| {
                (device.next_swapchain.get_swapchain_images_khr)(next.handle(), swapchain, count, out)
            })?;
            let mut images = Vec::new();
            let mut image_memory = Vec::new();
            for _ in &window_images {
                let image = next.create_image(&image_info, None)?;
                let memory = allocate(next.get_image_memory_requirements(image))?;
                next.bind_image_memory(image, memory, 0)?;
                images.push(image);
                image_memory.push(memory);
            }

            let readback = next.create_buffer(&readback_info, None)?;
            let readback_memory = allocate(next.get_buffer_memory_requirements(readback))?;
            next.bind_buffer_memory(readback, readback_memory, 0)?;

            let pool = next.create_command_pool(&Default::default(), None)?;
            let commands_info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = next.allocate_command_buffers(&commands_info)?[0];
            dispatch::adopt(commands, next.handle());
            let fence = next.create_fence(&Default::default(), None)?;

            Ok(Self {
                device,
                images,
                window_images,
                format: info.image_format,
                extent,
                layers,
                image_memory,
                readback,
                readback_memory,
                pool,
                commands,
                fence,
            })
        }
    }

    /// Waits for the semaphores, copies the image's first layer to the driver's image, and returns all layers.
    ///
    /// # Safety
    /// The arguments are those of a valid present.
    pub unsafe fn copy_to_window(
        &self,
        queue: vk::Queue,
        index: u32,
        semaphores: &[vk::Semaphore],
        swapchain: SwapchainId,
    ) -> VkResult<Picture> {
        let next = &self.device.next;
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; semaphores.len()];
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(semaphores)
            .wait_dst_stage_mask(&stages)
            .command_buffers(std::slice::from_ref(&self.commands));
        let layer_pixels = pixel_count(self.extent);

        // SAFETY: a present has the queue and the swap chain to itself. The buffer is read once the copy has finished,
        // and has a word for each pixel of each layer.
        let layers = unsafe {
            self.record_copies(index as usize)?;
            next.queue_submit(queue, &[batch], self.fence)?;
            next.wait_for_fences(&[self.fence], true, u64::MAX)?;
            next.reset_fences(&[self.fence])?;

            let mapped = next.map_memory(self.readback_memory, 0, vk::WHOLE_SIZE, Default::default())?;
            let words = std::slice::from_raw_parts(mapped.cast::<u32>(), layer_pixels * self.layers as usize);
            let unpack_layer = |layer: &[u32]| layer.iter().map(|&word| unpack(self.format, word)).collect();
            let layers = words.chunks(layer_pixels).map(unpack_layer).collect();
            next.unmap_memory(self.readback_memory);
            layers
        };
        let size = [self.extent.width, self.extent.height];
        Ok(Picture { swapchain, size, bits: channel_bits(self.format), layers })
    }

    /// # Safety
    /// The command buffer is not in use, and the image is ready to be presented.
    unsafe fn record_copies(&self, index: usize) -> VkResult<()> {
        use vk::ImageLayout as Layout;

        let next = &self.device.next;
        let image = self.images[index];
        let window_image = self.window_images[index];
        let first_layer = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let far_corner = vk::Offset3D { x: self.extent.width as i32, y: self.extent.height as i32, z: 1 };
        let corners = [vk::Offset3D::default(), far_corner];
        let to_window = vk::ImageBlit::default()
            .src_subresource(first_layer)
            .src_offsets(corners)
            .dst_subresource(first_layer)
            .dst_offsets(corners);
        let to_readback = vk::BufferImageCopy::default()
            .image_subresource(first_layer.layer_count(self.layers))
            .image_extent(self.extent.into());
        let source = Layout::TRANSFER_SRC_OPTIMAL;
        let destination = Layout::TRANSFER_DST_OPTIMAL;

        // SAFETY: each image is brought into the layout that its copies name, and back into that of a present.
        unsafe {
            next.reset_command_pool(self.pool, Default::default())?;
            next.begin_command_buffer(self.commands, &Default::default())?;
            self.transition(image, Layout::PRESENT_SRC_KHR, source);
            self.transition(window_image, Layout::UNDEFINED, destination);
            next.cmd_copy_image_to_buffer(self.commands, image, source, self.readback, &[to_readback]);
            let filter = vk::Filter::NEAREST;
            next.cmd_blit_image(self.commands, image, source, window_image, destination, &[to_window], filter);
            self.transition(image, source, Layout::PRESENT_SRC_KHR);
            self.transition(window_image, destination, Layout::PRESENT_SRC_KHR);
            next.end_command_buffer(self.commands)
        }
    }

    /// # Safety
    /// The command buffer is recording, and the image will be in the layout `from`.
    unsafe fn transition(&self, image: vk::Image, from: vk::ImageLayout, to: vk::ImageLayout) {
        let all_layers = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(1)
            .layer_count(vk::REMAINING_ARRAY_LAYERS);
        let barrier = vk::ImageMemoryBarrier::default()
            .image(image)
            .subresource_range(all_layers)
            .old_layout(from)
            .new_layout(to)
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let stages = vk::PipelineStageFlags::ALL_COMMANDS;
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the caller vouches for the command buffer and the layout.
        unsafe { self.device.next.cmd_pipeline_barrier(self.commands, stages, stages, flags, &[], &[], &[barrier]) };
    }
}

impl Drop for OffscreenImages {
    fn drop(&mut self) {
        let next = &self.device.next;
        // SAFETY: by Vulkan's rules, a swap chain is destroyed before its device and after all uses of its images.
        unsafe {
            next.destroy_fence(self.fence, None);
            next.destroy_command_pool(self.pool, None);
            next.destroy_buffer(self.readback, None);
            next.free_memory(self.readback_memory, None);
            for (&image, &memory) in self.images.iter().zip(&self.image_memory) {
                next.destroy_image(image, None);
                next.free_memory(memory, None);
            }
        }
    }
}

fn pixel_count(extent: vk::Extent2D) -> usize {
    extent.width as usize * extent.height as usize
}

fn channel_bits(format: vk::Format) -> u32 {
    if TEN_BIT_FORMATS.contains(&format) { 10 } else { 8 }
}

/// Returns the red, green and blue of a little-endian pixel.
fn unpack(format: vk::Format, word: u32) -> [u16; 3] {
    let bits = channel_bits(format);
    let [low, green, high] = [0, 1, 2].map(|place| ((word >> (place * bits)) & ((1 << bits) - 1)) as u16);
    match format {
        vk::Format::B8G8R8A8_UNORM | vk::Format::B8G8R8A8_SRGB | vk::Format::A2R10G10B10_UNORM_PACK32 => {
            [high, green, low]
        }
        vk::Format::R8G8B8A8_UNORM | vk::Format::R8G8B8A8_SRGB | vk::Format::A2B10G10R10_UNORM_PACK32 => {
            [low, green, high]
        }
        other => panic!("the mock GPU cannot read pictures of format {}", other.as_raw()),
    }
}
