//! The swap chains of a node's windows. They outlast a show whose coordinator is lost.

use std::sync::Arc;

use cyclorama_render::{Gpu, GpuError, Output, Picture};
use glam::UVec2;

use super::display_window::DisplayWindow;

#[derive(Default)]
pub(crate) struct Surfaces(Vec<(Arc<DisplayWindow>, Output)>);

impl Surfaces {
    pub(in crate::node) fn new(gpu: &Gpu, windows: &[Arc<DisplayWindow>], vsync: bool) -> Result<Self, GpuError> {
        let surface = |window: &Arc<DisplayWindow>| {
            Ok((window.clone(), Output::new(gpu, window.winit.clone(), window.clone(), vsync)?))
        };
        windows.iter().map(surface).collect::<Result<_, _>>().map(Self)
    }

    /// Records the copy of a display's picture to its window, if it has one.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, display: usize, picture: &Picture) {
        for (window, output) in self.0.iter_mut().filter(|(window, _)| window.display == display) {
            output.stage(encoder, picture, window.size());
        }
    }

    /// Shows what was staged and submitted.
    pub fn present(&mut self) {
        for (_, output) in &mut self.0 {
            output.present();
        }
    }

    pub fn show_black(&mut self, gpu: &Gpu) {
        // A swap chain gets an image back only when that is presented.
        self.present();
        let black = Picture::new(gpu, UVec2::ONE);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        for (window, output) in &mut self.0 {
            output.stage(&mut encoder, &black, window.size());
        }
        gpu.queue.submit([encoder.finish()]);
        self.present();
    }
}
