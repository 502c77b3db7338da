//! A volume's slices and isosurfaces, and what their shader reads of them.

use cyclorama_assets::volume::Shape;
use cyclorama_scene::{Isosurface, Slice, VolumeLook};
use encase::ShaderType;
use glam::{DVec3, DVec4, Vec3, Vec4};

/// The sRGB of an isosurface that is given no colour.
const IVORY: [u8; 3] = [0xe8, 0xdc, 0xc0];

pub(super) struct Surfaces {
    slices: Vec<Slice>,
    /// Each has a colour, and their values rise.
    isosurfaces: Vec<Isosurface>,
}

/// shader/voxels.wesl describes the fields.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct SurfaceUniforms {
    planes: [Vec4; VolumeLook::MAX_SLICES],
    isosurface_colors: [Vec4; VolumeLook::MAX_ISOSURFACES],
    isovalues: Vec4,
    slice_count: u32,
    isosurface_count: u32,
    slice_opacity: f32,
}

impl Surfaces {
    /// `color_of` gives the sRGB of a value, if the item has colours of its own.
    pub fn new(look: &VolumeLook, color_of: impl Fn(f64) -> Option<[f32; 3]>) -> Self {
        let mut isosurfaces = look.isosurfaces.clone();
        isosurfaces.sort_by(|one, other| one.value.total_cmp(&other.value));
        for isosurface in &mut isosurfaces {
            let of_value = color_of(isosurface.value).map(|color| color.map(|part| (part * 255.0).round() as u8));
            isosurface.color = isosurface.color.or(of_value).or(Some(IVORY));
        }
        Self { slices: look.slices.clone(), isosurfaces }
    }

    pub fn is_empty(&self) -> bool {
        self.slices.is_empty() && self.isosurfaces.is_empty()
    }

    pub fn stored_isovalues(&self, shape: &Shape) -> Vec<f32> {
        self.isosurfaces.iter().map(|isosurface| (isosurface.value - shape.offset) as f32).collect()
    }

    /// The planes of the slices, in the grid.
    pub fn planes(&self, shape: &Shape) -> Vec<DVec4> {
        self.slices.iter().map(|slice| plane_in_grid(slice, shape)).collect()
    }

    /// `eye` is in the grid, and `opacity` is the item's.
    pub fn uniforms(&self, shape: &Shape, eye: DVec3, opacity: f32) -> SurfaceUniforms {
        let mut uniforms = SurfaceUniforms {
            isovalues: Vec4::MAX,
            slice_count: self.slices.len() as u32,
            isosurface_count: self.isosurfaces.len() as u32,
            slice_opacity: opacity,
            ..SurfaceUniforms::default()
        };
        for (uniform, plane) in uniforms.planes.iter_mut().zip(self.planes(shape)) {
            *uniform = plane.with_w(-plane.dot(eye.extend(1.0))).as_vec4();
        }
        for (index, (isosurface, stored)) in self.isosurfaces.iter().zip(self.stored_isovalues(shape)).enumerate() {
            let color = Vec3::from(isosurface.color.unwrap_or(IVORY).map(f32::from)) / 255.0;
            uniforms.isosurface_colors[index] = color.extend(isosurface.opacity * opacity);
            uniforms.isovalues[index] = stored;
        }
        uniforms
    }
}

/// The plane has a normal of length one.
fn plane_in_grid(slice: &Slice, shape: &Shape) -> DVec4 {
    let normal = (shape.scene_from_grid.matrix3.transpose() * DVec3::from(slice.normal)).normalize_or(DVec3::Z);
    let height = match slice.point {
        Some(point) => normal.dot(shape.scene_from_grid.inverse().transform_point3(point.into())),
        None => {
            let rises = normal * shape.cells().as_dvec3();
            rises.min(DVec3::ZERO).element_sum() + slice.share * rises.abs().element_sum()
        }
    };
    normal.extend(-height)
}
