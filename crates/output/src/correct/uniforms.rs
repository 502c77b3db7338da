//! A sheet's uniforms for the correcting shader. correct.wesl describes the fields.

use cyclorama_site::{MAX_NEIGHBOURS, Overlaps, Projection, Shape, Sheet, Site, Tile};
use encase::ShaderType;
use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, DVec4, Mat3, Mat4, Vec3, Vec4};

/// The offset and the size of a tile that is the whole picture.
const WHOLE_TILE: Vec4 = Vec4::new(0.0, 0.0, 1.0, 1.0);
/// The radius at which test patterns place a curved surface that has none, in metres.
const DEFAULT_RADIUS: f64 = 2.0;

/// The values of the shader's override `SHAPE`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ShapeCode {
    Flat = 0,
    Dome = 1,
    Cylinder = 2,
    Equirectangular = 3,
    CubeMap = 4,
    Mirror = 5,
}

#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Uniforms {
    upright_from_shown: Mat3,
    room_from_surface: Mat4,
    faces: [Vec4; 6],
    drawn: [Vec4; 2],
    neighbours: [Mat3; MAX_NEIGHBOURS],
    beam: Mat3,
    ball: Vec4,
    projector: Vec4,
    tile: Vec4,
    shape: Vec4,
    head: Vec4,
    gain: Vec4,
    gamma: f32,
    black: f32,
    deepest: f32,
    neighbour_count: u32,
    pub to_center: Vec3,
    pub frame: u32,
    pub pattern: u32,
}

impl Uniforms {
    /// Turns off the tile and the gain, so that only rotation and mirroring remain.
    pub fn show_plainly(&mut self) {
        self.tile = WHOLE_TILE;
        self.gain = Vec4::ONE;
    }

    /// Notes that a tile of `face` is drawn, and that it takes up the fractions `filled` of the face's slice of the
    /// cube.
    pub fn place_face(&mut self, face: usize, Tile { min, size }: Tile, filled: DVec2) {
        let scale = DVec2::new(0.5, -0.5) * filled / size;
        let shift = (0.5 - min) * filled / size;
        self.faces[face] = DVec4::from((scale, shift)).as_vec4();
        self.drawn[face % 2][face / 2] = 1.0;
    }

    /// Returns the sheet's uniforms, and the shape that the shader must be specialised for.
    pub fn new(site: &Site, sheet: &Sheet, overlaps: &Overlaps) -> (Self, ShapeCode) {
        let display = &site.displays[sheet.display];
        let viewport = &display.viewports[sheet.viewport];
        let head = site.viewers[viewport.viewer].position;
        let deepest = overlaps.deepest as f64;
        let mut uniforms = Self {
            upright_from_shown: DMat3::from(viewport.correction.upright_from_shown()).as_mat3(),
            tile: WHOLE_TILE,
            head: head.extend(1.0).as_vec4(),
            gain: display.gain.extend((1.0 - (deepest - 1.0) * display.black).max(0.0)).as_vec4(),
            gamma: display.gamma.unwrap_or(1.0) as f32,
            black: display.black as f32,
            deepest: deepest as f32,
            ..Self::default()
        };
        for (to, &neighbour) in uniforms.neighbours.iter_mut().zip(&overlaps.neighbours) {
            *to = neighbour.as_mat3();
            uniforms.neighbour_count += 1;
        }
        let curved = match site.at_rest(viewport) {
            Projection::Curved(curved) => curved,
            Projection::Flat(screen) => {
                let room = DAffine3::from_cols(screen.across(), -screen.up(), DVec3::ZERO, screen.upper_left);
                uniforms.room_from_surface = DMat4::from(room).as_mat4();
                return (uniforms, ShapeCode::Flat);
            }
        };
        let (radius, center) = match curved.radius {
            Some(radius) => (radius, curved.center.unwrap_or(head)),
            None => (DEFAULT_RADIUS, head),
        };
        uniforms.room_from_surface =
            DMat4::from_scale_rotation_translation(DVec3::splat(radius), curved.rotation(), center).as_mat4();
        uniforms.tile = DVec4::from((curved.tile.min, curved.tile.size)).as_vec4();
        let (code, parameters) = match curved.shape {
            Shape::Dome { aperture, .. } => (ShapeCode::Dome, DVec3::X * aperture.to_radians() / 2.0),
            Shape::Cylinder { arc, bottom, top } => (
                ShapeCode::Cylinder,
                DVec3::new(arc.to_radians() / 2.0, bottom.to_radians().tan(), top.to_radians().tan()),
            ),
            Shape::Equirectangular => (ShapeCode::Equirectangular, DVec3::ZERO),
            Shape::CubeMap => (ShapeCode::CubeMap, DVec3::ZERO),
            Shape::Mirror(mirror) => {
                uniforms.beam = mirror.beam().as_mat3();
                uniforms.ball = mirror.ball.extend(mirror.ball_radius).as_vec4();
                uniforms.projector = mirror.projector.extend(1.0).as_vec4();
                (ShapeCode::Mirror, DVec3::ZERO)
            }
        };
        uniforms.shape = DVec4::from((viewport.aspect(&curved), parameters)).as_vec4();
        (uniforms, code)
    }
}

#[cfg(test)]
mod tests {
    use encase::ShaderType;
    use wgpu::naga::{TypeInner, front};

    #[test]
    fn uniforms_are_as_large_as_the_shader_expects() {
        let module = front::wgsl::parse_str(super::super::pipelines::SHADER).unwrap();
        let (_, sheet) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Sheet")).unwrap();
        assert!(
            matches!(sheet.inner, TypeInner::Struct { span, .. } if u64::from(span) == super::Uniforms::min_size().get())
        );
    }
}
