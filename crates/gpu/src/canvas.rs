//! What a task draws on.

use cyclorama_site::{DataRange, Detail, PixelRect, View};
use glam::{Vec2, Vec3};

use crate::gpu::{Gpu, GpuInternals};
use crate::tally::Tally;

/// The format of every view. Shaders write linear light.
pub const COLOR_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
/// The format of ranges of the data that are blended: linear light, premultiplied by alpha.
pub const TRANSLUCENT_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;
/// The format of depth. It is reversed: cleared to 0, and the greater value is nearer.
pub const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

/// One task: a rectangle of one view, and a range of the data.
///
/// Cull with `view.planes(rect, ..)`, but draw with the whole `view.clip_from_room`; the scissor does the rest. Fill
/// buffers with [`Canvas::write_buffer`]. Each task is submitted alone, so a buffer that is written through the queue
/// also holds its value for this task's passes.
#[non_exhaustive]
pub struct Canvas<'a> {
    /// The node's GPU.
    pub gpu: &'a Gpu,
    /// The whole view.
    pub view: View,
    /// The pixels that this task must fill.
    pub rect: PixelRect,
    /// The data that the task must draw: all, unless the show is split by data.
    pub range: DataRange,
    /// What the level of detail is chosen from.
    pub detail: Detail,
    /// Samples per pixel, which pipelines must match.
    pub samples: u32,
    /// The encoder for work outside [`Canvas::pass`].
    pub encoder: wgpu::CommandEncoder,
    pub(crate) color: &'a wgpu::TextureView,
    pub(crate) resolve: Option<&'a wgpu::TextureView>,
    pub(crate) depth: &'a wgpu::TextureView,
    /// The background that the first pass was given, or `None` before that pass.
    pub(crate) background: Option<wgpu::Color>,
    /// The pixels that a layer may cover, if the task draws a range for sort-last compositing.
    pub(crate) layer_rect: Option<PixelRect>,
    /// The triangles that the GPU has chosen by itself.
    pub(crate) triangles: Vec<Tally>,
}

impl Canvas<'_> {
    /// The format of the colours that [`Self::pass`] writes.
    pub fn color_format(&self) -> wgpu::TextureFormat {
        self.color.texture().format()
    }

    /// Begins a pass over the task's pixels. The first clears depth, and colour to `background`; later ones keep both.
    /// A blended range is cleared to nothing instead, and the background goes behind all ranges. A
    /// [backdrop](Detail::backdrop) takes the background's place.
    pub fn pass(&mut self, background: wgpu::Color) -> wgpu::RenderPass<'_> {
        fn operations<T>(keep: bool, clear: T) -> wgpu::Operations<T> {
            let load = if keep { wgpu::LoadOp::Load } else { wgpu::LoadOp::Clear(clear) };
            wgpu::Operations { load, store: wgpu::StoreOp::Store }
        }
        let keep = self.background.is_some();
        let background = self.backdrop().unwrap_or(background);
        self.background.get_or_insert(background);
        let background = if self.is_blended_layer() { wgpu::Color::TRANSPARENT } else { background };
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

    /// The [backdrop](Detail::backdrop), if the frame has one.
    pub fn backdrop(&self) -> Option<wgpu::Color> {
        let color = self.detail.backdrop?.as_dvec3();
        Some(wgpu::Color { r: color.x, g: color.y, b: color.z, a: 1.0 })
    }

    /// Writes `bytes` into `buffer` for the passes that begin after this call. Unlike the queue's writes, this creates
    /// no buffer in a steady frame. Both `offset` and the length are multiples of 4.
    pub fn write_buffer(&mut self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) {
        self.gpu.write_buffer(&mut self.encoder, buffer, offset, bytes);
    }

    /// Promises that the task draws only within the hull of these points of the room, widened by `padding_px`, so that
    /// less of a range's picture is read back. Returns the pixels of the task that this leaves.
    pub fn confine(&mut self, hull: impl IntoIterator<Item = Vec3>, padding_px: f32) -> PixelRect {
        let rect = covered_rect(&self.view, self.rect, hull, padding_px);
        self.confine_to(rect);
        rect
    }

    /// Submits what is recorded so far, so that the queue can write its buffers again for a further pass.
    pub fn flush(&mut self) -> Option<wgpu::SubmissionIndex> {
        let recorded = std::mem::replace(&mut self.encoder, self.gpu.encoder());
        self.gpu.queue.submit([recorded.finish()])
    }

    /// Begins a pass that keeps the task's colours.
    fn later_pass(
        &mut self,
        label: &str,
        depth: Option<wgpu::RenderPassDepthStencilAttachment<'_>>,
    ) -> wgpu::RenderPass<'_> {
        let mut pass = self.encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(label),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: self.color,
                depth_slice: None,
                resolve_target: self.resolve,
                ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
            })],
            depth_stencil_attachment: depth,
            ..Default::default()
        });
        pass.set_scissor_rect(self.rect.x, self.rect.y, self.rect.width, self.rect.height);
        pass
    }
}

/// What the project's own crates ask of a canvas. It is a trait so that applications do not see it.
pub trait CanvasInternals {
    /// Whether the task draws a range for sort-last compositing.
    fn is_layer(&self) -> bool;
    /// Whether that range is to be blended with the others.
    fn is_blended_layer(&self) -> bool;
    /// Promises that the task draws only within `rect`.
    fn confine_to(&mut self, rect: PixelRect);
    /// The depth that earlier passes have written.
    fn depth(&self) -> &wgpu::TextureView;
    /// Begins a pass without depth, in which shaders can read [`Self::depth`]. It must not be the first pass.
    fn color_only_pass(&mut self) -> wgpu::RenderPass<'_>;
    /// The same, but the pass can test that depth too.
    fn read_only_depth_pass(&mut self) -> wgpu::RenderPass<'_>;
    /// Whether a pass has been begun, so that the depth is in use.
    fn has_begun(&self) -> bool;
    /// Begins a pass that clears and writes only depth. It must come before the first pass, which clears it again.
    fn depth_only_pass(&mut self) -> wgpu::RenderPass<'_>;
    /// Adds the `u64` that `counter` begins with, at this point of the commands, to the task's triangles.
    fn count_triangles(&mut self, counter: &wgpu::Buffer);
}

impl CanvasInternals for Canvas<'_> {
    fn is_layer(&self) -> bool {
        self.layer_rect.is_some()
    }

    fn is_blended_layer(&self) -> bool {
        self.color_format() == TRANSLUCENT_FORMAT
    }

    fn confine_to(&mut self, rect: PixelRect) {
        if let Some(layer_rect) = &mut self.layer_rect {
            *layer_rect = rect;
        }
    }

    fn depth(&self) -> &wgpu::TextureView {
        self.depth
    }

    fn color_only_pass(&mut self) -> wgpu::RenderPass<'_> {
        self.later_pass("task without depth", None)
    }

    fn read_only_depth_pass(&mut self) -> wgpu::RenderPass<'_> {
        let depth = wgpu::RenderPassDepthStencilAttachment { view: self.depth, depth_ops: None, stencil_ops: None };
        self.later_pass("task with read-only depth", Some(depth))
    }

    fn has_begun(&self) -> bool {
        self.background.is_some()
    }

    fn depth_only_pass(&mut self) -> wgpu::RenderPass<'_> {
        let mut pass = self.encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("occluders"),
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: self.depth,
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store: wgpu::StoreOp::Store }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_scissor_rect(self.rect.x, self.rect.y, self.rect.width, self.rect.height);
        pass
    }

    fn count_triangles(&mut self, counter: &wgpu::Buffer) {
        self.triangles.push(Tally::read_back(self.gpu, &mut self.encoder, counter));
    }
}

/// The pixels of `rect` in which the hull of these points of the room may show, if it is widened by `padding_px`.
pub fn covered_rect(view: &View, rect: PixelRect, hull: impl IntoIterator<Item = Vec3>, padding_px: f32) -> PixelRect {
    let mut low = Vec2::MAX;
    let mut high = Vec2::MIN;
    let mut is_any_ahead = false;
    let mut is_any_behind = false;
    for point in hull {
        let clip = view.clip_from_room * point.extend(1.0);
        let pixel = (Vec2::new(clip.x, -clip.y) / clip.w + 1.0) * 0.5 * view.size.as_vec2();
        low = low.min(pixel);
        high = high.max(pixel);
        if clip.w > 0.0 {
            is_any_ahead = true;
        } else {
            is_any_behind = true;
        }
    }
    if !is_any_ahead {
        PixelRect::default()
    } else if is_any_behind {
        // A hull that passes beside the eye may show anywhere.
        rect
    } else {
        let min = (low - padding_px - 1.0).as_uvec2();
        let end = (high + padding_px + 2.0).as_uvec2();
        PixelRect::between(min, end).intersect(rect)
    }
}
