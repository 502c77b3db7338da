//! The Vulkan objects of one swap chain, from its creation to the next change of its window.

use ash::prelude::VkResult;
use ash::{khr, vk};
use glam::UVec2;
use wgpu::hal::api::Vulkan;

use super::copy;
use super::offer::Offer;
use crate::present::swapchain::BackBuffer;
use cyclorama_gpu::queue_lock;
use cyclorama_gpu::resources::texture_2d;
use cyclorama_gpu::{Gpu, GpuInternals};

/// One image is on the screen, one waits for the refresh, and one is acquired.
const IMAGES: u32 = 3;
/// One copy may still run while the next image is acquired.
const SLOTS: usize = 2;
const TIMEOUT_NS: u64 = 1_000_000_000;

/// What a swap chain is made with, beside its size.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub image_format: vk::Format,
    pub texture_format: wgpu::TextureFormat,
    pub layers: u32,
    pub present_mode: vk::PresentModeKHR,
    pub has_present_barrier: bool,
}

struct Image {
    copy: vk::CommandBuffer,
    copied: vk::Semaphore,
}

/// What one acquisition needs.
#[derive(Default, Clone, Copy)]
struct Slot {
    acquired: vk::Semaphore,
    /// Signalled when no submission waits for the semaphore any more.
    free: vk::Fence,
}

pub(super) struct Chain {
    /// The texture that wgpu draws on. It keeps the device open.
    texture: wgpu::Texture,
    device: ash::Device,
    functions: khr::swapchain::Device,
    queue: vk::Queue,
    handle: vk::SwapchainKHR,
    pool: vk::CommandPool,
    images: Vec<Image>,
    /// The first slot is the one in use.
    slots: [Slot; SLOTS],
    /// The index of the image that is acquired and not yet presented.
    acquired: Option<u32>,
    /// The error after which the chain is of no more use.
    fault: Option<vk::Result>,
}

impl Chain {
    /// # Safety
    ///
    /// The offer's surface has no other swap chain and outlives this one, and it offers all that `layout` has.
    pub unsafe fn new(gpu: &Gpu, offer: &Offer, layout: Layout, size: UVec2) -> VkResult<Self> {
        assert!(gpu.extensions().queue_lock, "wgpu must share its queue with a swap chain of our own");
        let limits = &offer.capabilities;
        let smallest = UVec2::new(limits.min_image_extent.width, limits.min_image_extent.height);
        let largest = UVec2::new(limits.max_image_extent.width, limits.max_image_extent.height);
        let size = size.max(smallest).min(largest);
        let is_drawable = size.min_element() > 0 && size.max_element() <= gpu.device.limits().max_texture_dimension_2d;
        if !is_drawable || !limits.supported_usage_flags.contains(vk::ImageUsageFlags::TRANSFER_DST) {
            return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
        }

        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let mut descriptor = texture_2d("back buffer", size, layout.texture_format, usage);
        descriptor.size.depth_or_array_layers = layout.layers;
        let texture = gpu.device.create_texture(&descriptor);

        // SAFETY: wgpu's handles are only borrowed, and the texture keeps them alive. Whatever is created here is put
        // into the chain at once, which destroys it even if a later step fails.
        unsafe {
            let hal = gpu.device.as_hal::<Vulkan>().ok_or(vk::Result::ERROR_DEVICE_LOST)?;
            let mut chain = Self {
                texture,
                device: hal.raw_device().clone(),
                functions: khr::swapchain::Device::new(hal.shared_instance().raw_instance(), hal.raw_device()),
                queue: hal.raw_queue(),
                handle: vk::SwapchainKHR::null(),
                pool: vk::CommandPool::null(),
                images: Vec::new(),
                slots: Default::default(),
                acquired: None,
                fault: None,
            };
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(hal.queue_family_index());
            chain.pool = chain.device.create_command_pool(&pool, None)?;
            let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
            for slot in &mut chain.slots {
                slot.acquired = chain.device.create_semaphore(&Default::default(), None)?;
                slot.free = chain.device.create_fence(&signalled, None)?;
            }

            let mut barrier = vk::SwapchainPresentBarrierCreateInfoNV::default().present_barrier_enable(true);
            let mut info = describe(offer, layout, size);
            if layout.has_present_barrier {
                info = info.push_next(&mut barrier);
            }
            chain.handle = chain.functions.create_swapchain(&info, None)?;
            chain.record_copies()?;
            Ok(chain)
        }
    }

    fn record_copies(&mut self) -> VkResult<()> {
        // SAFETY: all handles are the chain's own, and the images were made with the texture's size and layers. An
        // output makes the texture the source of a copy before each present.
        unsafe {
            let texture = self.texture.as_hal::<Vulkan>().ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?.raw_handle();
            for image in self.functions.get_swapchain_images(self.handle)? {
                let one = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
                let copy = self.device.allocate_command_buffers(&one)?[0];
                copy::record(&self.device, copy, texture, image, self.texture.size())?;
                let copied = self.device.create_semaphore(&Default::default(), None)?;
                self.images.push(Image { copy, copied });
            }
        }
        Ok(())
    }

    pub fn handle(&self) -> vk::SwapchainKHR {
        self.handle
    }

    /// Whether only a new surface helps.
    pub fn is_lost(&self) -> bool {
        self.fault == Some(vk::Result::ERROR_SURFACE_LOST_KHR)
    }

    pub fn acquire(&mut self) -> VkResult<BackBuffer> {
        self.fault.map_or(Ok(()), Err)?;
        let slot = self.slots[0];
        // SAFETY: the handles are the chain's own, and the fence shows that the semaphore is not in use.
        let acquired = unsafe {
            self.device.wait_for_fences(&[slot.free], true, TIMEOUT_NS)?;
            self.functions.acquire_next_image(self.handle, TIMEOUT_NS, slot.acquired, vk::Fence::null())
        };
        self.fault = acquired.err().filter(|&error| !matches!(error, vk::Result::TIMEOUT | vk::Result::NOT_READY));
        let (index, is_suboptimal) = acquired?;
        self.acquired = Some(index);

        let layer = |base_array_layer| {
            self.texture.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2),
                base_array_layer,
                array_layer_count: Some(1),
                ..Default::default()
            })
        };
        let layers = (0..self.texture.depth_or_array_layers()).map(layer).collect();
        Ok(BackBuffer { layers, is_copied: true, is_optimal: !is_suboptimal })
    }

    /// Copies the texture to the acquired image, and presents that. The next acquisition reports a failure.
    pub fn present(&mut self, id: Option<u64>) {
        let Some(index) = self.acquired.take() else { return };
        let image = &self.images[index as usize];
        let copied = [image.copied];
        let swapchains = [self.handle];
        let indices = [index];
        let mut present_id = vk::PresentIdKHR::default().present_ids(id.as_slice());
        let mut info =
            vk::PresentInfoKHR::default().wait_semaphores(&copied).swapchains(&swapchains).image_indices(&indices);
        if id.is_some() {
            info = info.push_next(&mut present_id);
        }
        let presented = self.submit_when_acquired(&[image.copy], &copied).and_then(|()| {
            let _queue = queue_lock::lock();
            // SAFETY: the image is acquired, the copy leaves it ready, and no other thread uses the queue.
            unsafe { self.functions.queue_present(self.queue, &info) }
        });
        self.fault = presented.err();
        self.slots.rotate_left(1);
    }

    /// Call it once for each acquisition.
    fn submit_when_acquired(&self, commands: &[vk::CommandBuffer], signals: &[vk::Semaphore]) -> VkResult<()> {
        let slot = &self.slots[0];
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(std::slice::from_ref(&slot.acquired))
            .wait_dst_stage_mask(&[copy::FIRST_STAGE])
            .command_buffers(commands)
            .signal_semaphores(signals);
        // SAFETY: the acquisition has waited for the fence and will signal the semaphore. The device's function takes
        // the queue lock.
        unsafe {
            self.device.reset_fences(&[slot.free])?;
            self.device.queue_submit(self.queue, &[batch], slot.free)
        }
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        if self.acquired.is_some() {
            self.submit_when_acquired(&[], &[]).ok();
        }
        // SAFETY: an idle device uses none of the chain's objects. Null handles are ignored.
        unsafe {
            self.device.device_wait_idle().ok();
            self.functions.destroy_swapchain(self.handle, None);
            self.device.destroy_command_pool(self.pool, None);
            for image in &self.images {
                self.device.destroy_semaphore(image.copied, None);
            }
            for slot in self.slots {
                self.device.destroy_semaphore(slot.acquired, None);
                self.device.destroy_fence(slot.free, None);
            }
        }
    }
}

fn describe(offer: &Offer, layout: Layout, size: UVec2) -> vk::SwapchainCreateInfoKHR<'static> {
    use vk::CompositeAlphaFlagsKHR as Alpha;
    let limits = &offer.capabilities;
    // A maximum of zero means that there is none.
    let max_images = if limits.max_image_count == 0 { u32::MAX } else { limits.max_image_count };
    // Pictures are opaque, so any way of compositing them gives the same result.
    let mut alphas = [Alpha::OPAQUE, Alpha::INHERIT, Alpha::PRE_MULTIPLIED].into_iter();
    let alpha = alphas.find(|&alpha| limits.supported_composite_alpha.contains(alpha));
    vk::SwapchainCreateInfoKHR::default()
        .surface(offer.surface)
        .min_image_count(IMAGES.max(limits.min_image_count).min(max_images))
        .image_format(layout.image_format)
        .image_color_space(vk::ColorSpaceKHR::SRGB_NONLINEAR)
        .image_extent(vk::Extent2D { width: size.x, height: size.y })
        .image_array_layers(layout.layers)
        .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
        .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
        .composite_alpha(alpha.unwrap_or(Alpha::POST_MULTIPLIED))
        .present_mode(layout.present_mode)
        .clipped(true)
}
