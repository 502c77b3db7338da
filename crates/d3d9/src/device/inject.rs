//! Giving each device its own form of the program's state, just before a draw.

use std::rc::Rc;

use super::Device;
use super::state::{Matrix, State};
use crate::api::*;
use crate::com::Object;
use crate::parts::Part;
use crate::real::copy;
use crate::rect::Rect;
use crate::shader::ShaderStage;

/// What the devices have yet to be told.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stale(u8);

impl Stale {
    pub const TARGETS: Self = Self(1);
    pub const CUTS: Self = Self(2);
    pub const PROJECTION: Self = Self(4);
    pub const VERTEX: Self = Self(8);
    pub const PIXEL: Self = Self(16);
    pub const PLANES: Self = Self(32);
    pub const POINTS: Self = Self(64);
    pub const ALL_STATE: Self = Self(!Self::TARGETS.0);

    fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }
}

impl std::ops::BitOr for Stale {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What one device makes of the viewport.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Cut {
    /// In clip space, x and y become `xy * scale + w * offset`.
    scale: [f32; 2],
    offset: [f32; 2],
    /// Its eye's offset.
    eye: f32,
}

const UNCUT: Cut = Cut { scale: [1.0; 2], offset: [0.0; 2], eye: 0.0 };

#[derive(Default)]
pub struct Cuts {
    /// Of the target, if it is divided.
    pub parts: Option<Rc<[Part]>>,
    /// By tile: the pixels of a divided target that a draw can change. They may be none.
    pub open: Vec<Rect>,
    cuts: Vec<Cut>,
}

impl Cut {
    /// For a device whose own viewport is `part` of the program's.
    fn new(viewport: Rect, part: Rect) -> Self {
        let [whole, own] = [viewport, part].map(|rect| rect.size().map(f64::from));
        let middle = |rect: Rect, axis: usize| f64::from(rect.min[axis]) + f64::from(rect.end[axis]);
        let shift = |axis| ((middle(viewport, axis) - middle(part, axis)) / own[axis]) as f32;
        Self { scale: [0, 1].map(|axis| (whole[axis] / own[axis]) as f32), offset: [shift(0), -shift(1)], eye: 0.0 }
    }

    /// A perspective eye moves sideways, and its frustum leans back, so that what is `distance` away keeps its place.
    fn projection(self, mut matrix: Matrix, distance: f32) -> Matrix {
        let shift = if matrix[3][3] == 0.0 { self.eye * matrix[0][0] } else { 0.0 };
        matrix[3][0] -= shift;
        matrix.map(|[x, y, z, w]| {
            let x = x + w * shift / distance;
            [x * self.scale[0] + w * self.offset[0], y * self.scale[1] + w * self.offset[1], z, w]
        })
    }

    /// A plane in clip space.
    fn plane(self, [a, b, c, d]: [f32; 4]) -> [f32; 4] {
        let (a, b) = (a / self.scale[0], b / self.scale[1]);
        [a, b, c, d - a * self.offset[0] - b * self.offset[1]]
    }
}

impl Object<Device> {
    /// Brings the devices up to date. With `whole`, each has the program's own viewport, even of the back buffer.
    pub(super) unsafe fn prepare(&self, whole: bool) -> Result {
        let mut stale = self.stale.get();
        if stale == Stale::default() {
            return Ok(());
        }
        let (state, cuts) = (&*self.state.borrow(), &mut *self.cuts.borrow_mut());
        if stale.has(Stale::TARGETS) {
            cuts.parts = self.bind_targets(whole)?;
            stale = Stale::ALL_STATE;
        }
        if stale.has(Stale::CUTS) && self.cut(state, cuts, whole) {
            stale = Stale::ALL_STATE;
        }
        let (divided, cuts) = (cuts.parts.as_deref(), &cuts.cuts);
        if stale.has(Stale::PROJECTION) {
            self.reals.each(|tile, real| {
                let m = cuts[tile].projection(state.projection, self.adapter.wall.distance);
                real.SetTransform(D3DTS_PROJECTION, &D3DMATRIX { m })
            });
        }
        if stale.has(Stale::VERTEX) {
            self.inject_vertex_shader(state, divided.map(|_| &cuts[..]));
        }
        if stale.has(Stale::PIXEL) {
            self.inject_pixel_shader(state, divided);
        }
        if stale.has(Stale::PLANES) {
            // The fixed pipeline's planes are in the world, which is the same everywhere.
            let cut = |tile: usize| if state.vertex_shader.is_some() { cuts[tile] } else { UNCUT };
            for (index, &plane) in (0..self.caps.MaxUserClipPlanes).zip(&state.planes) {
                let is_set = plane != [0.0; 4];
                if is_set || self.planes_set.get() & 1 << index != 0 {
                    self.reals.each(|tile, real| real.SetClipPlane(index, cut(tile).plane(plane).as_ptr()));
                    self.planes_set.update(|set| set | 1 << index);
                }
            }
        }
        if stale.has(Stale::POINTS) {
            // A scaled point's size is the viewport's height over the root of a sum with these factors.
            for (kind, factor) in (D3DRS_POINTSCALE_A..).zip(state.point_scale) {
                self.reals
                    .each(|tile, real| real.SetRenderState(kind, (factor / cuts[tile].scale[1].powi(2)).to_bits()));
            }
        }
        self.stale.take();
        Ok(())
    }

    /// Sets viewports and scissors, and says whether any device's cut has changed.
    unsafe fn cut(&self, state: &State, cuts: &mut Cuts, whole: bool) -> bool {
        let on_wall = !whole && self.targets.borrow().colour[0].as_ref().is_some_and(|first| first.is_back());
        let (viewport, mut changed) = (state.viewport_rect(), false);
        cuts.cuts.resize(self.reals.len(), UNCUT);
        cuts.open.resize(self.reals.len(), Rect::default());
        for (tile, real) in self.reals.iter().enumerate() {
            let (mut cut, mut own, mut scissor, mut test) = (UNCUT, state.viewport, state.scissor, state.scissor_test);
            if let Some(part) = cuts.parts.as_ref().map(|parts| &parts[tile]) {
                let open = part.drawn.intersect(viewport).intersect(if test == 0 { viewport } else { scissor });
                cuts.open[tile] = open;
                if open.is_empty() {
                    continue;
                }
                let held = viewport.intersect(part.held);
                [own.X, own.Y] = held.inside(part.held).min.map(i32::cast_unsigned);
                [own.Width, own.Height] = held.size();
                (cut, scissor, test) = (Cut::new(viewport, held), open.inside(part.held), 1);
            }
            cut.eye = if on_wall { self.adapter.wall.tiles[tile].eye } else { 0.0 };
            changed |= std::mem::replace(&mut cuts.cuts[tile], cut) != cut;
            real.SetViewport(&own);
            real.SetScissorRect(scissor.raw());
            real.SetRenderState(D3DRS_SCISSORTESTENABLE, test);
        }
        changed
    }

    unsafe fn inject_vertex_shader(&self, state: &State, cuts: Option<&[Cut]>) {
        let shader = state.vertex_shader.as_ref();
        let patches = cuts.is_some() && !self.adapter.wall.by_constants;
        let patched = shader.filter(|_| patches).and_then(|shader| shader.patched(self, &self.constants.borrow().set));
        let reals = patched.as_ref().map(|patched| &patched.reals).or(shader.map(|shader| &shader.reals));
        self.reals.each(|tile, real| real.SetVertexShader(copy(reals, tile)));
        self.constants.borrow_mut().guessing = shader.is_some() && cuts.is_some() && patched.is_none();
        self.repay(ShaderStage::Vertex, |register| patched.as_ref().is_none_or(|patched| patched.constant != register));
        if shader.is_some() && self.has_stereo {
            log!("Draws with a vertex shader look the same to both eyes");
        }
        match (shader.and(cuts), patched) {
            (Some(cuts), Some(patched)) => self.borrow(ShaderStage::Vertex, patched.constant, |tile| {
                let Cut { scale, offset, .. } = cuts[tile];
                [scale[0], scale[1], offset[0], offset[1]]
            }),
            (Some(cuts), None) => self.change_matrices(cuts),
            (None, _) => {}
        }
    }

    /// The paper's way: sixteen numbers that are set at once and do not end with 1 are taken for a projection. Each
    /// register is taken to give one coordinate, as `m4x4` and HLSL's default packing have it.
    unsafe fn change_matrices(&self, cuts: &[Cut]) {
        let matrices = self.constants.borrow().matrices;
        for (start, _) in (0..).zip(matrices).filter(|&(_, is_matrix)| is_matrix) {
            let rows = get(|out: *mut Matrix| ShaderStage::Vertex.read(&self.reals[0], start, out.cast(), 4));
            let Some(rows) = rows.ok().filter(|rows| rows[3][3] != 1.0) else { continue };
            for axis in [0, 1] {
                self.borrow(ShaderStage::Vertex, start + axis as u32, |tile| {
                    std::array::from_fn(|at| {
                        rows[axis][at] * cuts[tile].scale[axis] + rows[3][at] * cuts[tile].offset[axis]
                    })
                });
            }
        }
    }

    unsafe fn inject_pixel_shader(&self, state: &State, parts: Option<&[Part]>) {
        let shader = state.pixel_shader.as_ref();
        let patched = shader.filter(|_| parts.is_some()).and_then(|shader| shader.patched(self, &[]));
        let reals = patched.as_ref().map(|patched| &patched.reals).or(shader.map(|shader| &shader.reals));
        self.reals.each(|tile, real| real.SetPixelShader(copy(reals, tile)));
        self.repay(ShaderStage::Pixel, |register| patched.as_ref().is_none_or(|patched| patched.constant != register));
        if let (Some(parts), Some(patched)) = (parts, patched) {
            self.borrow(ShaderStage::Pixel, patched.constant, |tile| {
                let [x, y] = parts[tile].held.min;
                [x as f32, y as f32, 0.0, 0.0]
            });
        }
    }
}
