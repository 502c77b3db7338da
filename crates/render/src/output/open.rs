//! Choosing a window's kind of swap chain, and what its GPU must be opened with for that.

use std::sync::Arc;

use super::custom::{CustomSwapchain, Offer};
use super::standard::StandardSwapchain;
use super::swapchain::Swapchain;
use super::{OutputError, Window, format};
use crate::device::DeviceNeeds;
use crate::gpu::Gpu;

/// What a device of `adapter` needs in order to show pictures in a window, which has this surface.
pub(crate) fn needs(adapter: &wgpu::Adapter, window: &dyn Window, surface: &wgpu::Surface<'_>) -> DeviceNeeds {
    let options = window.options();
    let has_format = format::best(&surface.get_capabilities(adapter), options.prefers_deep_color).is_some();
    DeviceNeeds {
        custom_swapchain: options.quad_buffer || options.present_barrier || !has_format,
        present_barrier: options.present_barrier,
    }
}

/// A window gets wgpu's swap chain, unless one of our own can give it something more that it asks for.
pub(super) fn open(gpu: &Gpu, window: Arc<dyn Window>) -> Result<Box<dyn Swapchain>, OutputError> {
    let options = window.options();
    let surface = gpu.instance.create_surface(window.clone())?;
    let format = format::best(&surface.get_capabilities(&gpu.adapter), options.prefers_deep_color);
    let may_be_custom = gpu.extensions.queue_lock && needs(&gpu.adapter, &*window, &surface).custom_swapchain;
    let offer = if may_be_custom { Some(Offer::of(gpu, &surface)?) } else { None };

    let has_stereo = options.quad_buffer && offer.as_ref().is_some_and(Offer::has_stereo);
    // A surface may offer the barrier only once its window fills the screen, so the device's word counts here.
    let may_have_barrier = options.present_barrier && offer.is_some() && gpu.extensions.present_barrier;
    Ok(match (format, offer) {
        (Some(format), _) if !has_stereo && !may_have_barrier => {
            Box::new(StandardSwapchain::new(gpu, window, surface, format)?)
        }
        (_, Some(offer)) => Box::new(CustomSwapchain::new(gpu, window, surface, &offer)?),
        (_, None) => return Err(OutputError::NoFormat),
    })
}
