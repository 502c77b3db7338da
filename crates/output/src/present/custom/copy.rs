//! The commands that copy all layers of a texture to a swap chain's image.

use ash::prelude::VkResult;
use ash::vk::{self, AccessFlags as Access, ImageLayout, PipelineStageFlags as Stage};

/// The first stage of the copy that touches the image, and so the one that waits for it to be acquired.
pub(super) const FIRST_STAGE: Stage = Stage::TRANSFER;

/// Records the copy, which can then be submitted any number of times. It leaves the image ready to be presented.
///
/// # Safety
///
/// `commands` is a new command buffer of the device. The image has the texture's size, layers and bytes to a pixel.
/// Whenever the copy is submitted, the texture has been made the source of a copy.
pub(super) unsafe fn record(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    texture: vk::Image,
    image: vk::Image,
    size: wgpu::Extent3d,
) -> VkResult<()> {
    let color = vk::ImageAspectFlags::COLOR;
    let layer_count = size.depth_or_array_layers;
    let range = vk::ImageSubresourceRange::default().aspect_mask(color).level_count(1).layer_count(layer_count);
    let barrier = vk::ImageMemoryBarrier::default()
        .image(image)
        .subresource_range(range)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
    let source = ImageLayout::TRANSFER_SRC_OPTIMAL;
    let destination = ImageLayout::TRANSFER_DST_OPTIMAL;
    let before = barrier.old_layout(ImageLayout::UNDEFINED).new_layout(destination);
    let before = before.dst_access_mask(Access::TRANSFER_WRITE);
    let after = barrier.old_layout(destination).new_layout(ImageLayout::PRESENT_SRC_KHR);
    let after = after.src_access_mask(Access::TRANSFER_WRITE);

    let layers = vk::ImageSubresourceLayers::default().aspect_mask(color).layer_count(layer_count);
    let extent = vk::Extent3D { width: size.width, height: size.height, depth: 1 };
    let region = vk::ImageCopy::default().src_subresource(layers).dst_subresource(layers).extent(extent);

    let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
    let no_flags = vk::DependencyFlags::empty();
    // SAFETY: the caller vouches for the handles and for the texture's layout.
    unsafe {
        device.begin_command_buffer(commands, &begin)?;
        device.cmd_pipeline_barrier(commands, FIRST_STAGE, Stage::TRANSFER, no_flags, &[], &[], &[before]);
        device.cmd_copy_image(commands, texture, source, image, destination, &[region]);
        device.cmd_pipeline_barrier(commands, Stage::TRANSFER, Stage::BOTTOM_OF_PIPE, no_flags, &[], &[], &[after]);
        device.end_command_buffer(commands)
    }
}
