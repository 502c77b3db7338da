//! What a task draws on.

use cyclorama_site::{Detail, PixelRect, View};

use crate::Gpu;

/// The format of every view. Shaders write linear light.
pub const COLOR_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
/// The format of depth. It is reversed: cleared to 0, and the greater value is nearer.
pub const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

/// One task: a rectangle of one view.
///
/// Cull with `view.planes(rect, ..)`, but draw with the whole `view.clip_from_room`; the scissor does the rest. Each
/// task is submitted alone, so a buffer written through the queue holds its value for this task's passes.
#[non_exhaustive]
pub struct Canvas<'a> {
    /// The node's GPU.
    pub gpu: &'a Gpu,
    /// The whole view.
    pub view: View,
    /// The pixels that this task must fill.
    pub rect: PixelRect,
    /// What the level of detail is chosen from.
    pub detail: Detail,
    /// Samples per pixel, which pipelines must match.
    pub samples: u32,
    /// For work outside [`Canvas::pass`].
    pub encoder: wgpu::CommandEncoder,
    pub(crate) color: &'a wgpu::TextureView,
    pub(crate) resolve: Option<&'a wgpu::TextureView>,
    pub(crate) depth: &'a wgpu::TextureView,
    pub(crate) cleared: bool,
}

impl Canvas<'_> {
    /// Begins a pass over the task's pixels. The first clears depth, and colour to `background`; later ones keep both.
    pub fn pass(&mut self, background: wgpu::Color) -> wgpu::RenderPass<'_> {
        fn operations<T>(keep: bool, clear: T) -> wgpu::Operations<T> {
            let load = if keep { wgpu::LoadOp::Load } else { wgpu::LoadOp::Clear(clear) };
            wgpu::Operations { load, store: wgpu::StoreOp::Store }
        }
        let keep = std::mem::replace(&mut self.cleared, true);
        let mut pass = self.encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("task"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: self.color,
                depth_slice: None,
                resolve_target: self.resolve,
                ops: operations(keep, background),
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: self.depth,
                depth_ops: Some(operations(keep, 0.0)),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_scissor_rect(self.rect.x, self.rect.y, self.rect.width, self.rect.height);
        pass
    }

    /// Submits what is recorded so far, so that its buffers can be written again for a further pass.
    pub fn flush(&mut self) -> Option<wgpu::SubmissionIndex> {
        let recorded = std::mem::replace(&mut self.encoder, self.gpu.encoder());
        self.gpu.queue.submit([recorded.finish()])
    }
}
