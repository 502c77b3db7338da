//! Recording the rounds that tally the cut solids, and the pass that draws their caps.

use cyclorama_gpu::Canvas;
use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::resources::{group, target};
use cyclorama_site::PixelRect;
use glam::UVec2;

use super::pipelines::{CapStyle, Round, TALLY_FORMAT, tally_layout, tally_pipeline};
use super::tallied_rect;
use crate::Error;
use crate::context::Context;
use crate::kinds::model::Models;
use crate::kinds::model::record::{Bound, Sources};
use crate::pipelines::{VIEW_GROUP, Variant};
use crate::target::PhaseTarget;

const TALLY_GROUP: u32 = 1;

/// Two images, of which each round writes one and reads the other.
pub(in crate::kinds::model) struct Tallies {
    size: UVec2,
    images: [Image; 2],
    _pinned: Pinned,
}

#[derive(Clone)]
struct Image {
    view: wgpu::TextureView,
    binding: wgpu::BindGroup,
}

impl Tallies {
    fn new(context: &Context, size: UVec2) -> Self {
        let device = &context.gpu.device;
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING;
        let images = [(); 2].map(|()| {
            let view = target(&context.gpu, size, TALLY_FORMAT, 1, usage);
            let binding = group(device, &tally_layout(device), [wgpu::BindingResource::TextureView(&view)]);
            Image { view, binding }
        });
        let bytes = 2 * TALLY_FORMAT.theoretical_memory_footprint(images[0].view.texture().size());
        Self { size, images, _pinned: context.budget.pin(bytes) }
    }
}

impl Models {
    /// Draws the task's caps.
    pub(in crate::kinds::model) fn draw_caps(&mut self, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let view = target.canvas().view;
        let size = self.tallies.as_ref().map_or(view.size, |tallies| tallies.size.max(view.size));
        self.tallies.take_if(|tallies| tallies.size != size);
        let mut images = self.tallies.get_or_insert_with(|| Tallies::new(&self.context, size)).images.clone();
        for number in 0..self.caps.rounds {
            let round = Round { is_first: number == 0, is_last: number + 1 == self.caps.rounds };
            images.swap(0, 1);
            self.tally(round, &images, target)?;
        }

        // A cap lies in a plane, where that plane's own test could go either way.
        let variant = Variant { is_cut: false, ..target.variant() };
        let compiler = &self.context.compiler;
        let pipeline = compiler.pipelines().get(compiler, CapStyle, variant);
        target.within(self.caps.rect, |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(TALLY_GROUP, &images[0].binding, &[]);
            pass.draw(0..3, 0..1);
        });
        Ok(())
    }

    /// Records one round. Its pages are loaded as it goes, so it may take several passes.
    fn tally(
        &mut self,
        round: Round,
        [written, earlier]: &[Image; 2],
        target: &mut PhaseTarget<'_, '_>,
    ) -> Result<(), Error> {
        let mut load = wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT);
        let mut index = self.caps.draws.start;
        loop {
            let canvas = target.canvas();
            let mut pass = begin_pass(canvas, &written.view, std::mem::replace(&mut load, wgpu::LoadOp::Load));
            let PixelRect { x, y, width, height } = tallied_rect(self.caps.rect, canvas.view.size);
            pass.set_scissor_rect(x, y, width, height);
            pass.set_bind_group(VIEW_GROUP, &self.context.view_group.binding(), &[]);
            pass.set_bind_group(TALLY_GROUP, &earlier.binding, &[]);
            let mut bound = Bound::default();
            let mut bound_layout = None;
            let mut triangles = 0;
            while index < self.caps.draws.end && self.fetch_page(index)? {
                let Self { context, pipelines, slots, pages, poses, instances, draws, .. } = &*self;
                let draw = &draws[index];
                if bound_layout.replace(draw.style.layout) != Some(draw.style.layout) {
                    pass.set_pipeline(&tally_pipeline(context, draw.style.layout, round));
                }
                let run = draw.run().expect("the processor chooses the cut solids");
                bound.record_run(
                    &mut pass,
                    &Sources { context, pipelines, slots, pages, poses, instances },
                    draw.style,
                    run,
                );
                triangles += draw.triangles();
                index += 1;
            }
            drop(pass);
            target.count(triangles);
            if index == self.caps.draws.end {
                return Ok(());
            }
            self.flush(target)?;
        }
    }
}

/// The image may be larger than the view.
fn begin_pass(
    canvas: &mut Canvas<'_>,
    image: &wgpu::TextureView,
    load: wgpu::LoadOp<wgpu::Color>,
) -> wgpu::RenderPass<'static> {
    let attachment = wgpu::RenderPassColorAttachment {
        view: image,
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations { load, store: wgpu::StoreOp::Store },
    };
    let descriptor = wgpu::RenderPassDescriptor {
        label: Some("tally of cut solids"),
        color_attachments: &[Some(attachment)],
        ..Default::default()
    };
    let mut pass = canvas.encoder.begin_render_pass(&descriptor).forget_lifetime();
    let size = canvas.view.size.as_vec2();
    pass.set_viewport(0.0, 0.0, size.x, size.y, 0.0, 1.0);
    pass
}
