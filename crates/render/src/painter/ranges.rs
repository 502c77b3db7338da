//! Drawing a range of the data for sort-last compositing.

use cyclorama_scene::DataRange;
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
        let Canvas { encoder, background, layer_rect, .. } = canvas;
        let mut recording = Recording::new(encoder, timer);
        recording.divide();

        // A task that began no pass has drawn nothing.
        let rect = if background.is_some() { layer_rect.unwrap_or_default() } else { PixelRect::default() };
        if !rect.is_empty() {
            targets.pack(&mut recording.encoder, rect);
        }

        let wgpu::Color { r, g, b, .. } = background.unwrap_or_default();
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
    use cyclorama_scene::{Pose, Prepared, Scene, generate};
    use cyclorama_site::Site;
    use glam::{DAffine3, DVec3};

    use super::super::range_targets::pack_pipeline;
    use super::*;
    use crate::{Gpu, ModelOptions, ModelRenderer, Place, Transfers};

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
            painter.pack_pipeline = packs_by_shader.then(|| pack_pipeline(&gpu));
            let (_, mut recording, drawn) =
                painter.draw_range(job, DataRange::whole(), false, |on| renderer.draw(on, &pose)).unwrap();
            assert!(drawn.rect.x > 0 && drawn.rect.area() < job.rect.area() / 2, "{:?}", drawn.rect);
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
