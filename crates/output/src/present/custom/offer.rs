//! Asking the driver what a surface can do, past the limits of wgpu's own questions.

use ash::prelude::VkResult;
use ash::{khr, vk};
use wgpu::TextureFormat;
use wgpu::hal::api::Vulkan;

use crate::present::format;
use cyclorama_gpu::{Gpu, GpuInternals};

/// The format of a swap chain's images, and that of the texture whose bits are copied to them.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub image: vk::Format,
    pub texture: TextureFormat,
}

const FORMATS: [(vk::Format, TextureFormat); 6] = [
    (vk::Format::B8G8R8A8_SRGB, TextureFormat::Bgra8UnormSrgb),
    (vk::Format::R8G8B8A8_SRGB, TextureFormat::Rgba8UnormSrgb),
    (vk::Format::B8G8R8A8_UNORM, TextureFormat::Bgra8Unorm),
    (vk::Format::R8G8B8A8_UNORM, TextureFormat::Rgba8Unorm),
    (vk::Format::A2B10G10R10_UNORM_PACK32, TextureFormat::Rgb10a2Unorm),
    (vk::Format::A2R10G10B10_UNORM_PACK32, TextureFormat::Rgb10a2Unorm),
];

/// What a GPU offers on a surface.
pub(in crate::present) struct Offer {
    pub(super) surface: vk::SurfaceKHR,
    pub(super) capabilities: vk::SurfaceCapabilitiesKHR,
    pub(super) present_modes: Vec<vk::PresentModeKHR>,
    formats: Vec<vk::SurfaceFormatKHR>,
    pub(super) has_present_barrier: bool,
}

impl Offer {
    pub fn of(gpu: &Gpu, surface: &wgpu::Surface<'_>) -> VkResult<Self> {
        let lost = vk::Result::ERROR_SURFACE_LOST_KHR;
        // SAFETY: the adapter and the surface are of one instance, are alive, and are only asked questions. A device
        // has the present barrier only if its instance has the function that asks about it.
        unsafe {
            let adapter = gpu.adapter.as_hal::<Vulkan>().ok_or(lost)?;
            let surface = surface.as_hal::<Vulkan>().and_then(|surface| surface.raw_native_handle()).ok_or(lost)?;
            let device = adapter.raw_physical_device();
            let entry = adapter.shared_instance().entry();
            let instance = adapter.shared_instance().raw_instance();
            let queries = khr::surface::Instance::new(entry, instance);
            if !queries.get_physical_device_surface_support(device, 0, surface)? {
                return Err(lost);
            }

            let mut barrier = vk::SurfaceCapabilitiesPresentBarrierNV::default();
            if gpu.extensions().present_barrier {
                let info = vk::PhysicalDeviceSurfaceInfo2KHR::default().surface(surface);
                let mut answer = vk::SurfaceCapabilities2KHR::default().push_next(&mut barrier);
                khr::get_surface_capabilities2::Instance::new(entry, instance)
                    .get_physical_device_surface_capabilities2(device, &info, &mut answer)?;
            }
            Ok(Self {
                surface,
                capabilities: queries.get_physical_device_surface_capabilities(device, surface)?,
                present_modes: queries.get_physical_device_surface_present_modes(device, surface)?,
                formats: queries.get_physical_device_surface_formats(device, surface)?,
                has_present_barrier: barrier.present_barrier_supported == vk::TRUE,
            })
        }
    }

    /// Whether an image may have a layer for each eye.
    pub fn has_stereo(&self) -> bool {
        self.capabilities.max_image_array_layers >= 2
    }

    pub(super) fn has_format(&self, format: Format) -> bool {
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        self.formats.contains(&vk::SurfaceFormatKHR { format: format.image, color_space })
    }

    pub(super) fn best_format(&self, prefers_deep_color: bool) -> Option<Format> {
        let offered = FORMATS.map(|(image, texture)| Format { image, texture }).into_iter();
        let offered = offered.filter(|&format| self.has_format(format));
        format::in_order(prefers_deep_color).find_map(|wanted| offered.clone().find(|format| format.texture == wanted))
    }
}
