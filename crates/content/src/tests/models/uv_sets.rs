//! Materials whose textures use several sets of texture coordinates.

use cyclorama_assets::model::MAX_UV_SETS;
use image::{Rgba, RgbaImage};

use super::*;

const CELLS: u32 = 120;
/// Each set has its own column at which it jumps from the left half of the image to the right.
const SEAMS: [u32; MAX_UV_SETS] = [20, 45, 70, 95];

/// A square of many triangles that glows in red on the left of one set's seam, and in green on its right.
fn seamed(set_count: usize, glowing_set: u8) -> Model {
    let mut mesh = Mesh::default();
    let mut sets = vec![Vec::new(); set_count];
    for cell in (0..CELLS * CELLS).map(|index| UVec2::new(index % CELLS, index / CELLS)) {
        let first = mesh.positions.len() as u32;
        mesh.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|corners| corners.map(|corner| first + corner)));
        for corner in [UVec2::ZERO, UVec2::X, UVec2::ONE, UVec2::Y] {
            let share = (cell + corner).as_vec2() / CELLS as f32;
            mesh.positions.push((share - 0.5).extend(0.0));
            for (uvs, seam) in std::iter::zip(&mut sets, SEAMS) {
                uvs.push(share * 0.01 + Vec2::X * if cell.x < seam { 0.2 } else { 0.7 });
            }
        }
    }
    mesh.uvs = sets.remove(0);
    mesh.more_uvs = sets;
    let material = Material {
        base_color: Some(Vec4::W),
        metallic: 1.0,
        emissive: Vec3::ONE,
        base_color_texture: texture(0),
        emissive_texture: texture(0).map(|texture| Texture { uv_set: glowing_set, ..texture }),
        ..Material::default()
    };
    let halves = RgbaImage::from_fn(16, 16, |x, _| Rgba(if x < 8 { [255, 0, 0, 255] } else { [0, 255, 0, 255] }));
    Model { images: vec![halves], has_exact_images: true, ..Model::from_meshes(vec![mesh], vec![material]) }
}

#[test]
fn each_set_keeps_its_own_seam_at_coarse_detail() {
    for (set_count, set) in [(2, 0), (2, 1), (3, 2), (4, 3)] {
        let (pixels, triangles) = showing(&scene(seamed(set_count, set)), Options::default()).task(&ahead(2.0), WHOLE);
        assert!(triangles < u64::from(CELLS * CELLS) / 2, "{triangles} triangles are not simplified");
        let seam = SEAMS[usize::from(set)] as f32 / CELLS as f32 - 0.5;
        for (x, y) in (-30..30).flat_map(|x| (-30..30).map(move |y| ((x as f32 + 0.5) / 64.0, y as f32 / 64.0))) {
            let [red, green, _] = at(&pixels, x, y);
            let [own, other] = if x < seam { [red, green] } else { [green, red] };
            assert!(own > 200 && other < 100, "set {set} of {set_count} has {red} and {green} at {x} {y}");
        }
    }
}
