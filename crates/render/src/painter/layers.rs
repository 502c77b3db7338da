//! Drawing a range of the data for sort-last compositing, and reading it back in bands. Each band is a submission of
//! its own, so the CPU has the first while the GPU still copies the rest.

use cyclorama_scene::DataRange;
use cyclorama_site::PixelRect;
use glam::UVec2;

use super::range_targets::RangeTargets;
use super::{MAX_KEPT_SIZES, Painter, TaskView};
use crate::canvas::Canvas;
use crate::timer::Timestamp;

/// The picture of a range. Submit its bands before the next is drawn.
pub struct Drawn {
    pixels: wgpu::Texture,
    /// The picture's depth, if `pixels` does not hold it.
    depth: Option<wgpu::Buffer>,
    /// The rectangle outside which the picture is empty.
    pub rect: PixelRect,
    /// What goes behind all ranges, in linear light.
    pub background: [f32; 3],
}

impl<T: Send + 'static> Painter<T> {
    /// Like [`Self::draw`], for one range of the data, with one sample per pixel. Packing is timed as the task's copy.
    pub fn draw_range<R, E>(
        &mut self,
        job: TaskView,
        range: DataRange,
        is_translucent: bool,
        tag: impl FnOnce(&Drawn) -> T,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<R, E>,
    ) -> Result<(R, Drawn), E> {
        let targets = self.next_range_targets(job.view.size, is_translucent);
        let mut canvas = self.canvas(job, targets.color(), &targets.depth);
        canvas.range = range;
        canvas.layer_rect = Some(job.rect);

        let timer = self.timers.take(&self.gpu);
        timer.stamp(&mut canvas.encoder, Timestamp::Begun);
        let outcome = draw(&mut canvas)?;
        let Canvas { mut encoder, background, layer_rect, .. } = canvas;
        timer.stamp(&mut encoder, Timestamp::Drawn);

        // A task that began no pass has drawn nothing.
        let rect = if background.is_some() { layer_rect.unwrap_or_default() } else { PixelRect::default() };
        if !rect.is_empty() {
            targets.pack(&mut encoder, rect);
        }
        timer.stamp(&mut encoder, Timestamp::Copied);

        let wgpu::Color { r, g, b, .. } = background.unwrap_or_default();
        let drawn = Drawn {
            pixels: targets.result.texture().clone(),
            depth: targets.depth_buffer().cloned(),
            rect,
            background: [r as f32, g as f32, b as f32],
        };
        self.submit_encoder(encoder, tag(&drawn), timer, None);
        Ok((outcome, drawn))
    }

    /// Submits the readback of the part of `drawn` that lies within `band`. That part must not be empty.
    pub fn read_band(&self, drawn: &Drawn, band: PixelRect, tag: T) {
        let mut encoder = self.gpu.encoder();
        let timer = self.timers.take(&self.gpu);
        timer.stamp(&mut encoder, Timestamp::Begun);
        timer.stamp(&mut encoder, Timestamp::Drawn);
        let rect = band.intersect(drawn.rect);
        // The heights of bands differ by one row, and the staging buffer should fit any of them.
        let max_rows = band.height + 1;
        let pixels = self.staging.read(&self.gpu, &mut encoder, &drawn.pixels, drawn.depth.as_ref(), rect, max_rows);
        timer.stamp(&mut encoder, Timestamp::Copied);
        self.submit_encoder(encoder, tag, timer, Some(pixels));
    }

    fn next_range_targets(&mut self, size: UVec2, is_translucent: bool) -> RangeTargets {
        let mut targets = match self.range_targets.iter().position(|targets| targets.fits(size, is_translucent)) {
            Some(index) => self.range_targets.remove(index),
            None => RangeTargets::new(&self.gpu, size, is_translucent, self.packs_by_shader),
        };
        targets.swap_results();
        self.range_targets.insert(0, targets.clone());
        self.range_targets.truncate(MAX_KEPT_SIZES);
        targets
    }
}

#[cfg(test)]
mod tests {
    use cyclorama_scene::{Pose, Prepared, Scene, generate};
    use cyclorama_site::Site;
    use glam::{DAffine3, DVec3};

    use super::*;
    use crate::{Gpu, ModelOptions, ModelRenderer};

    #[test]
    fn packing_by_shader_and_by_copies_gives_one_layer() {
        let gpu = Gpu::open(None, 0).unwrap();
        let site = Site::small_wall();
        let scene = Scene::new(vec![Prepared::from_model(generate::rock(2_000, 1), &|_| ()).unwrap()]);
        let mut renderer = ModelRenderer::new(&gpu, scene, ModelOptions::default());
        let view = site.views()[0].view;
        let pose = Pose { room_from_scene: DAffine3::from_translation(DVec3::new(-3.0, 0.0, -8.0)), seconds: 0.0 };
        let job = TaskView { view, rect: PixelRect::whole(view.size), detail: site.detail() };
        let [shaded, copied] = [true, false].map(|packs_by_shader| {
            let (sender, finished) = std::sync::mpsc::channel();
            let mut painter = Painter::new(&gpu, 1, move |done| {
                sender.send(done).ok();
            });
            painter.packs_by_shader = packs_by_shader;
            let (_, drawn) =
                painter.draw_range(job, DataRange::whole(), false, |_| (), |on| renderer.draw(on, &pose)).unwrap();
            assert!(drawn.rect.x > 0 && drawn.rect.area() < job.rect.area() / 2, "{:?}", drawn.rect);
            painter.read_band(&drawn, [0, 330, view.size.x, 50].into(), ());
            finished.iter().nth(1).unwrap().unwrap().pixels.unwrap().to_layer(job.rect).unwrap()
        });
        assert!(shaded == copied && shaded != Default::default());
    }
}
