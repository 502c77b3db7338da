//! The render passes that all kinds of content share.

use cyclorama_gpu::{Canvas, CanvasInternals};

use crate::draws::{Medium, Phase};
use crate::pipelines::{MEDIUM_GROUP, VIEW_GROUP, Variant, Volumes};

/// Mesa's software driver bins a whole pass before it rasterises. The bins of this many triangles stay in the CPU's
/// cache, and are too small for the allocator to hand back to the system after each frame. Passes are not split with
/// multisampling, because each would resolve the whole view.
const SOFTWARE_PASS_TRIANGLES: u64 = 6_000;

/// Where a kind of content records its draws. One pass stays open from kind to kind, and from phase to phase.
pub struct PhaseTarget<'a, 'gpu> {
    /// This is dropped before the canvas is given back, since it locks the canvas's encoder.
    pass: Option<wgpu::RenderPass<'static>>,
    canvas: &'a mut Canvas<'gpu>,
    phase: Phase,
    background: wgpu::Color,
    view: &'a wgpu::BindGroup,
    medium: Option<&'a Medium>,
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
            background,
            view,
            medium,
            has_begun_pass: false,
            pass_triangles: 0,
            max_pass_triangles: if has_short_passes { SOFTWARE_PASS_TRIANGLES } else { u64::MAX },
            all_triangles: 0,
        }
    }

    /// What pipelines must be made for in this phase.
    pub fn variant(&self) -> Variant {
        let medium = self.medium.filter(|_| matches!(self.phase, Phase::Volume | Phase::Transparent));
        let volumes = medium.map_or(Volumes::default(), |medium| medium.volumes);
        Variant { is_in_cell: self.canvas.is_blended_layer(), volumes }
    }

    /// The pass to draw in, which has the view's and the volumes' bind groups.
    pub fn pass(&mut self) -> &mut wgpu::RenderPass<'static> {
        if self.pass.is_none() {
            let mut pass = self.canvas.pass(self.background).forget_lifetime();
            self.bind(&mut pass);
            self.has_begun_pass = true;
            self.pass = Some(pass);
            self.set_depth_range();
        }
        self.pass.as_mut().expect("it was just begun")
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
        let size = self.canvas.view.size.as_vec2();
        if let Some(pass) = &mut self.pass {
            pass.set_viewport(0.0, 0.0, size.x, size.y, least, most);
        }
    }
}
