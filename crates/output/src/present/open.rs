//! Choosing a GPU for a node's windows, and each window's kind of swap chain.

use std::sync::Arc;

use super::custom::{CustomSwapchain, Offer};
use super::standard::StandardSwapchain;
use super::swapchain::Swapchain;
use super::{OutputError, Window, format};
use cyclorama_gpu::{Candidates, DeviceNeeds, GpuError, name_and_address};
use cyclorama_gpu::{Gpu, GpuInternals};
use cyclorama_site::Choice;

/// Like [`choose_gpu`](cyclorama_gpu::choose_gpu), for a node with windows. A GPU that cannot show pictures in all of them
/// gives its turn to the next one that fits.
pub fn choose_gpu_for(choice: Option<&Choice>, turn: usize, windows: &[Arc<dyn Window>]) -> Result<Gpu, GpuError> {
    let wants_present_barrier = windows.iter().any(|window| window.options().present_barrier);
    let candidates = Candidates::find(choice, turn, wants_present_barrier)?;

    let surfaces = windows.iter().map(|window| candidates.instance.create_surface(window.clone()));
    let surfaces: Vec<_> =
        surfaces.collect::<Result<_, _>>().map_err(|cause| GpuError::Window(OutputError::from(cause).to_string()))?;
    let can_present = |adapter: &&wgpu::Adapter| surfaces.iter().all(|surface| adapter.is_surface_supported(surface));
    let adapter = candidates.fitting.iter().find(can_present).ok_or_else(|| GpuError::CannotPresent {
        gpu: name_and_address(&candidates.fitting[0]),
        able: candidates.all.iter().filter(can_present).map(name_and_address).collect(),
    })?;

    let mut of_all = DeviceNeeds::default();
    for (window, surface) in windows.iter().zip(&surfaces) {
        let of_window = needs(adapter, window.as_ref(), surface);
        of_all.custom_swapchain |= of_window.custom_swapchain;
        of_all.present_barrier |= of_window.present_barrier;
    }
    candidates.open(adapter, of_all)
}

/// What a device of `adapter` needs in order to show pictures in a window, which has this surface.
fn needs(adapter: &wgpu::Adapter, window: &dyn Window, surface: &wgpu::Surface<'_>) -> DeviceNeeds {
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
    let surface = gpu.instance().create_surface(window.clone())?;
    let format = format::best(&surface.get_capabilities(&gpu.adapter), options.prefers_deep_color);
    let may_be_custom = gpu.extensions().queue_lock && needs(&gpu.adapter, &*window, &surface).custom_swapchain;
    let offer = if may_be_custom { Some(Offer::of(gpu, &surface)?) } else { None };

    let has_stereo = options.quad_buffer && offer.as_ref().is_some_and(Offer::has_stereo);
    // A surface may offer the barrier only once its window fills the screen, so the device's word counts here.
    let may_have_barrier = options.present_barrier && offer.is_some() && gpu.extensions().present_barrier;
    Ok(match (format, offer) {
        (Some(format), _) if !has_stereo && !may_have_barrier => {
            Box::new(StandardSwapchain::new(gpu, window, surface, format)?)
        }
        (_, Some(offer)) => Box::new(CustomSwapchain::new(gpu, window, surface, &offer)?),
        (_, None) => return Err(OutputError::NoFormat),
    })
}
