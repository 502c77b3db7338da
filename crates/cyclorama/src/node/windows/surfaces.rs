//! The swap chains of a node's windows. They outlast a show whose coordinator is lost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclorama_render::{Gpu, GpuError, Output, Picture};
use cyclorama_site::Site;
use glam::UVec2;

use super::display_window::DisplayWindow;

/// What the windows report, on any thread.
pub(crate) enum SurfaceEvent {
    /// Every window of the node is done with a frame. This follows each [`Surfaces::present`], once and soon.
    Shown(u64, Vec<Shown>),
    /// A window shows nothing or shows it wrongly, for this reason. Each cause is reported once.
    Trouble(String),
}

/// When a frame reached one display's screen. A window that is hidden, or that has no refresh to wait for, has none.
pub(crate) struct Shown {
    pub display: usize,
    pub at: Instant,
    /// The time between two refreshes of its monitor.
    pub refresh: Duration,
}

#[derive(Default)]
pub(crate) struct Surfaces(Vec<(Arc<DisplayWindow>, Output)>, Option<Box<dyn Fn(SurfaceEvent) + Send>>);

impl Surfaces {
    pub(in crate::node) fn new(gpu: &Gpu, windows: &[Arc<DisplayWindow>], site: &Site) -> Result<Self, GpuError> {
        let surface = |window: &Arc<DisplayWindow>| {
            Ok((window.clone(), Output::new(gpu, window.winit.clone(), window.clone(), site.vsync)?))
        };
        Ok(Self(windows.iter().map(surface).collect::<Result<_, GpuError>>()?, None))
    }

    /// Sends all later events to `on_event`, which only enqueues them.
    pub fn report_to(&mut self, on_event: impl Fn(SurfaceEvent) + Send + Sync + 'static) {
        self.1 = Some(Box::new(on_event));
    }

    /// Records the copy of a display's picture to its window, if it has one.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, display: usize, picture: &Picture) {
        for (window, output) in self.0.iter_mut().filter(|(window, _)| window.display == display) {
            output.stage(encoder, picture, window.size());
        }
    }

    /// Shows what was staged and submitted.
    pub fn present(&mut self, frame: u64) {
        self.present_staged();
        if let Some(on_event) = &self.1 {
            on_event(SurfaceEvent::Shown(frame, Vec::new()));
        }
    }

    fn present_staged(&mut self) {
        for (_, output) in &mut self.0 {
            output.present();
        }
    }

    pub fn show_black(&mut self, gpu: &Gpu) {
        // A swap chain gets an image back only when that is presented.
        self.present_staged();
        let black = Picture::new(gpu, UVec2::ONE);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        for (window, output) in &mut self.0 {
            output.stage(&mut encoder, &black, window.size());
        }
        gpu.queue.submit([encoder.finish()]);
        self.present_staged();
    }
}
