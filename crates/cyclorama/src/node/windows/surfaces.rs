//! The swap chains of a node's windows. They outlast a show whose coordinator is lost.

use std::sync::Arc;

use cyclorama_render::{Gpu, GpuError, Output, Picture};
use glam::UVec2;

use super::pane::Pane;

#[derive(Default)]
pub(crate) struct Surfaces(Vec<(Arc<Pane>, Output)>);

impl Surfaces {
    pub(in crate::node) fn new(gpu: &Gpu, panes: &[Arc<Pane>], vsync: bool) -> Result<Self, GpuError> {
        let surface =
            |pane: &Arc<Pane>| Ok((pane.clone(), Output::new(gpu, pane.window.clone(), pane.clone(), vsync)?));
        panes.iter().map(surface).collect::<Result<_, _>>().map(Self)
    }

    /// Records the copy of a display's picture to its window, if it has one.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, display: usize, picture: &Picture) {
        for (pane, output) in self.0.iter_mut().filter(|(pane, _)| pane.display == display) {
            output.stage(encoder, picture, pane.size());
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
        for (pane, output) in &mut self.0 {
            output.stage(&mut encoder, &black, pane.size());
        }
        gpu.queue.submit([encoder.finish()]);
        self.present();
    }
}
