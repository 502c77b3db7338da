//! The render passes that all kinds of content share.

use cyclorama_gpu::{Canvas, CanvasInternals};
use cyclorama_site::PixelRect;
use glam::UVec2;

use crate::draws::{Medium, Phase};
use crate::pipelines::{Lights, MEDIUM_GROUP, VIEW_GROUP, VOXEL_GROUP, Variant, Volumes};
use crate::task::Purpose;

/// Mesa's software driver bins a whole pass before it rasterises. The bins of this many triangles stay in the CPU's
/// cache, and are too small for the allocator to hand back to the system after each frame. Passes are not split with
/// multisampling, because each would resolve the whole view.
const SOFTWARE_PASS_TRIANGLES: u64 = 6_000;

/// What casters are drawn on, in place of the task's canvas.
#[derive(Clone, Copy)]
pub(crate) struct Offscreen<'a> {
    pub depth: &'a wgpu::TextureView,
    /// How much of that is used.
    pub size: UVec2,
    /// The grid that the fragments are added to, unless they make a shadow map.
    pub voxels: Option<&'a wgpu::BindGroup>,
}

impl Offscreen<'_> {
    pub fn purpose(&self) -> Purpose {
        if self.voxels.is_some() { Purpose::Voxels } else { Purpose::Shadows }
    }

    fn pass<'a>(&self, encoder: &'a mut wgpu::CommandEncoder, is_first: bool) -> wgpu::RenderPass<'a> {
        let load = if is_first { wgpu::LoadOp::Clear(0.0) } else { wgpu::LoadOp::Load };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("casters"),
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: self.depth,
                depth_ops: Some(wgpu::Operations { load, store: wgpu::StoreOp::Store }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        if let Some(voxels) = self.voxels {
            pass.set_bind_group(VOXEL_GROUP, voxels, &[]);
        }
        pass
    }
}

/// Where a kind of content records its draws. One pass stays open from kind to kind, and from phase to phase.
pub struct PhaseTarget<'a, 'gpu> {
    /// This is dropped before the canvas is given back, since it locks the canvas's encoder.
    pass: Option<wgpu::RenderPass<'static>>,
    canvas: &'a mut Canvas<'gpu>,
    phase: Phase,
    /// Whether sections cut the present draws.
    pub(crate) is_cut: bool,
    background: wgpu::Color,
    view: &'a wgpu::BindGroup,
    medium: Option<&'a Medium>,
    lights: Lights,
    offscreen: Option<Offscreen<'a>>,
    has_begun_pass: bool,
    pass_triangles: u64,
    max_pass_triangles: u64,
    all_triangles: u64,
}

impl<'a, 'gpu> PhaseTarget<'a, 'gpu> {
    pub(crate) fn new(
        canvas: &'a mut Canvas<'gpu>,
        background: wgpu::Color,
        view: &'a wgpu::BindGroup,
        medium: Option<&'a Medium>,
    ) -> Self {
        let has_short_passes = canvas.gpu.is_software() && canvas.samples == 1;
        Self {
            pass: None,
            canvas,
            phase: Phase::Opaque,
            is_cut: false,
            background,
            view,
            medium,
            lights: Lights::default(),
            offscreen: None,
            has_begun_pass: false,
            pass_triangles: 0,
            max_pass_triangles: if has_short_passes { SOFTWARE_PASS_TRIANGLES } else { u64::MAX },
            all_triangles: 0,
        }
    }

    pub(crate) fn with_lights(self, lights: Lights) -> Self {
        Self { lights, ..self }
    }

    pub(crate) fn offscreen(self, offscreen: Offscreen<'a>) -> Self {
        Self { offscreen: Some(offscreen), ..self }
    }

    /// What pipelines must be made for in this phase.
    pub fn variant(&self) -> Variant {
        let medium = self.medium.filter(|_| matches!(self.phase, Phase::Volume | Phase::Transparent));
        let volumes = medium.map_or(Volumes::default(), |medium| medium.volumes);
        let purpose = self.offscreen.map_or(Purpose::Picture, |offscreen| offscreen.purpose());
        Variant {
            is_in_cell: self.canvas.is_blended_layer(),
            is_cut: self.is_cut,
            volumes,
            lights: self.lights,
            purpose,
        }
    }

    /// The pass to draw in, which has the view's and the volumes' bind groups.
    pub fn pass(&mut self) -> &mut wgpu::RenderPass<'static> {
        if self.pass.is_none() {
            let pass = match &self.offscreen {
                Some(offscreen) => offscreen.pass(&mut self.canvas.encoder, !self.has_begun_pass),
                None => self.canvas.pass(self.background),
            };
            let mut pass = pass.forget_lifetime();
            self.bind(&mut pass);
            self.has_begun_pass = true;
            self.pass = Some(pass);
            self.set_depth_range();
        }
        self.pass.as_mut().expect("it was just begun")
    }

    /// Has `record` draw in some pixels of the task only.
    pub(crate) fn within(&mut self, rect: PixelRect, record: impl FnOnce(&mut wgpu::RenderPass<'_>)) {
        let whole = self.canvas.rect;
        let pass = self.pass();
        pass.set_scissor_rect(rect.x, rect.y, rect.width, rect.height);
        record(pass);
        pass.set_scissor_rect(whole.x, whole.y, whole.width, whole.height);
    }

    /// Whether the next call of [`Self::pass`] begins another, so that a kind must bind its own resources again.
    pub fn is_between_passes(&self) -> bool {
        self.pass.is_none()
    }

    /// The most triangles that one draw call should have.
    pub fn max_call_triangles(&self) -> u64 {
        self.max_pass_triangles
    }

    /// Counts a draw call's triangles. This may end the pass.
    pub fn count(&mut self, triangles: u64) {
        self.all_triangles += triangles;
        self.pass_triangles += triangles;
        if self.pass_triangles >= self.max_pass_triangles {
            self.end_pass();
        }
    }

    /// Submits all that is recorded, so that the memory which it reads may be written again.
    pub fn flush(&mut self) -> Option<wgpu::SubmissionIndex> {
        self.end_pass();
        self.canvas.flush()
    }

    /// Has `record` draw in a pass without depth. It is given the depth that earlier phases have written.
    pub(crate) fn read_depth(&mut self, record: impl FnOnce(&mut wgpu::RenderPass<'_>, &wgpu::TextureView)) {
        self.clear();
        let depth = self.canvas.depth().clone();
        let mut pass = self.canvas.color_only_pass().forget_lifetime();
        self.bind(&mut pass);
        record(&mut pass, &depth);
    }

    /// Makes sure that the background has been drawn, and ends the pass.
    pub(crate) fn clear(&mut self) {
        if !self.has_begun_pass {
            self.pass();
        }
        self.end_pass();
    }

    /// The canvas, for passes of an application's own.
    pub(crate) fn canvas(&mut self) -> &mut Canvas<'gpu> {
        self.clear();
        self.canvas
    }

    pub(crate) fn enter(&mut self, phase: Phase) {
        if std::mem::replace(&mut self.phase, phase) != phase {
            self.set_depth_range();
        }
    }

    pub(crate) fn triangles(&self) -> u64 {
        self.all_triangles
    }

    fn end_pass(&mut self) {
        self.pass = None;
        self.pass_triangles = 0;
    }

    fn bind(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(VIEW_GROUP, self.view, &[]);
        if let Some(medium) = self.medium {
            pass.set_bind_group(MEDIUM_GROUP, &medium.binding, &[]);
        }
    }

    fn set_depth_range(&mut self) {
        let [least, most] = self.phase.depth_range();
        let size = self.offscreen.map_or(self.canvas.view.size, |offscreen| offscreen.size).as_vec2();
        if let Some(pass) = &mut self.pass {
            pass.set_viewport(0.0, 0.0, size.x, size.y, least, most);
        }
    }
}
