//! Drawing a range of the data for sort-last compositing.

use cyclorama_site::DataRange;
use cyclorama_site::PixelRect;
use glam::UVec2;

use super::range_targets::RangeTargets;
use super::{Drawn, MAX_KEPT_SIZES, Painter, Recording, TaskView};
use crate::canvas::Canvas;
use crate::timer::Timestamp;
use crate::transfer::Format;

impl<T: Send + 'static> Painter<T> {
    /// Like [`Self::draw`], for one range of the data, with one sample per pixel. Packing is timed as the task's copy.
    pub fn draw_range<R, E>(
        &mut self,
        job: TaskView,
        range: DataRange,
        is_translucent: bool,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<R, E>,
    ) -> Result<(R, Recording, Drawn), E> {
        let targets = self.next_range_targets(job.view.size, is_translucent);
        let mut canvas = self.canvas(job, targets.color(), &targets.depth);
        canvas.range = range;
        canvas.layer_rect = Some(job.rect);

        let timer = self.timers.take(&self.gpu);
        timer.stamp(&mut canvas.encoder, Timestamp::Begun);
        let outcome = draw(&mut canvas)?;
        let backdrop = canvas.backdrop();
        let Canvas { encoder, background, layer_rect, triangles, .. } = canvas;
        let mut recording = Recording::new(encoder, timer);
        recording.pending.triangles = triangles;
        recording.divide();

        // A task that began no pass has drawn nothing.
        let rect = if background.is_some() { layer_rect.unwrap_or_default() } else { PixelRect::default() };
        if !rect.is_empty() {
            targets.pack(&mut recording.encoder, rect);
        }

        let wgpu::Color { r, g, b, .. } = background.or(backdrop).unwrap_or_default();
        let format = targets.format();
        let drawn = Drawn {
            format,
            pixels: targets.result.texture().clone(),
            depth: (format == Format::SolidPlanes).then(|| targets.depth.texture().clone()),
            origin: UVec2::ZERO,
            rect,
            background: [r as f32, g as f32, b as f32],
        };
        Ok((outcome, recording, drawn))
    }

    fn next_range_targets(&mut self, size: UVec2, is_translucent: bool) -> RangeTargets {
        let mut targets = match self.range_targets.iter().position(|targets| targets.fits(size, is_translucent)) {
            Some(index) => self.range_targets.remove(index),
            None => RangeTargets::new(&self.gpu, size, is_translucent, self.pack_pipeline.as_ref()),
        };
        targets.swap_results();
        self.range_targets.insert(0, targets.clone());
        self.range_targets.truncate(MAX_KEPT_SIZES);
        targets
    }
}

#[cfg(test)]
mod tests {
    use cyclorama_site::Site;

    use super::super::range_targets::pack_pipeline;
    use super::*;
    use crate::resources::shader_module;
    use crate::{COLOR_FORMAT, DEPTH_FORMAT, Gpu, GpuError, Place, Transfers};

    /// A triangle whose colour and depth change from pixel to pixel.
    const SHADER: &str = "
        @vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
            return vec4f(f32(index & 1u) * 0.5 - 0.2, f32(index >> 1u) * 0.5 - 0.2, f32(index + 1u) / 4.0, 1.0);
        }
        @fragment fn paint(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
            return vec4f(fract(pixel.xy / 50.0), pixel.z, 1.0);
        }";

    fn triangle_pipeline(gpu: &Gpu) -> wgpu::RenderPipeline {
        let module = &shader_module(&gpu.device, "triangle", SHADER);
        gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState { module, entry_point: None, compilation_options: <_>::default(), buffers: &[] },
            primitive: Default::default(),
            depth_stencil: Some(wgpu::DepthStencilState {
                format: DEPTH_FORMAT,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Greater),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(COLOR_FORMAT.into())],
            }),
            multiview_mask: None,
            cache: None,
        })
    }

    #[test]
    fn packing_by_shader_and_by_copies_gives_one_layer() {
        let gpu = Gpu::open(None, 0).unwrap();
        let site = Site::small_wall();
        let view = site.views()[0].view;
        let pipeline = triangle_pipeline(&gpu);
        let draw = |canvas: &mut Canvas<'_>| {
            canvas.layer_rect = Some([200, 200, 400, 300].into());
            let mut pass = canvas.pass(wgpu::Color::BLACK);
            pass.set_pipeline(&pipeline);
            pass.draw(0..3, 0..1);
            Ok::<_, GpuError>(())
        };
        let job = TaskView { view, rect: PixelRect::whole(view.size), detail: site.detail() };
        let [shaded, copied] = [true, false].map(|packs_by_shader| {
            let (sender, finished) = std::sync::mpsc::channel();
            let mut painter = Painter::new(&gpu, 1, move |done| {
                sender.send(done).ok();
            });
            painter.pack_pipeline = packs_by_shader.then(|| pack_pipeline(&gpu));
            let ((), mut recording, drawn) = painter.draw_range(job, DataRange::whole(), false, draw).unwrap();
            let mut transfers = Transfers::new(&gpu);
            let depth = transfers.read_depth(&mut recording, &drawn, 0).unwrap();
            let band = [0, 330, view.size.x, 50].into();
            let image = transfers.read(&mut recording, &drawn, depth.as_ref(), band, Place::Ring(0)).unwrap();
            painter.submit(recording.finish(), ());
            finished.recv().unwrap().unwrap();
            image.to_layer(job.rect)
        });
        assert!(shaded == copied && shaded != Default::default());
    }
}
