//! The scene that is shown when no model is given: a knot of coloured rope, in a ring of metal beads.

use std::f32::consts::{PI, TAU};

use glam::{DAffine3, DQuat, DVec3, Vec3, Vec4};

use crate::model::{Instance, Material, Mesh, Model};

const STRAND_COLORS: [[f32; 3]; 5] =
    [[0.80, 0.05, 0.06], [0.95, 0.42, 0.02], [0.85, 0.80, 0.68], [0.01, 0.48, 0.42], [0.04, 0.16, 0.72]];
/// Gold, silver and copper.
const METAL_COLORS: [[f32; 3]; 3] = [[1.0, 0.71, 0.29], [0.92, 0.92, 0.95], [0.95, 0.5, 0.36]];
const BEADS: u32 = 30;

/// About 150,000 triangles, twice as wide as high.
pub fn demo() -> Model {
    let material = |color: [f32; 3], metallic, roughness| Material {
        base_color: Some(Vec4::from((Vec3::from(color), 1.0))),
        metallic,
        roughness,
        ..Material::default()
    };
    let strands = STRAND_COLORS.len() as u32;
    let meshes = (0..strands).map(|index| Mesh { material: index, ..strand(index as f32 / strands as f32) });
    let mut model = Model::from_meshes(meshes.collect(), STRAND_COLORS.map(|color| material(color, 0.0, 0.3)).into());

    for color in METAL_COLORS {
        model.meshes.push(Mesh { material: model.materials.len() as u32, ..bead() });
        model.materials.push(material(color, 1.0, 0.22));
    }
    let tilt = DQuat::from_rotation_z(0.16) * DQuat::from_rotation_x(0.5);
    model.instances.extend((0..BEADS).map(|index| {
        let angle = std::f64::consts::TAU * f64::from(index) / f64::from(BEADS);
        let center = tilt * DVec3::new(1.9 * angle.cos(), 0.0, 1.05 * angle.sin());
        let radius = 0.06 + 0.05 * angle.cos().powi(2);
        let joint_from_mesh = DAffine3::from_translation(center) * DAffine3::from_scale(DVec3::splat(radius));
        Instance { mesh: strands + index % METAL_COLORS.len() as u32, joint: None, joint_from_mesh }
    }));
    model
}

/// One strand of a rope that is laid along a (2, 5) torus knot.
fn strand(phase: f32) -> Mesh {
    const TWISTS: f32 = 9.0;
    let core = |angle: f32| Vec3::new(1.02 * (2.0 * angle).sin(), 0.62 * (2.0 * angle).cos(), 0.0);
    let knot = |angle: f32| {
        core(angle) + 0.3 * (core(angle).normalize() * (5.0 * angle).cos() + Vec3::Z * (5.0 * angle).sin())
    };
    let center = |angle: f32| {
        let [out, across] = frame(knot, angle, knot(angle) - core(angle));
        let twist = TWISTS * angle + TAU * phase;
        knot(angle) + 0.082 * (out * twist.cos() + across * twist.sin())
    };
    sheet(720, 14, true, |u, v| {
        let [out, across] = frame(center, TAU * u, center(TAU * u) - knot(TAU * u));
        let normal = out * (TAU * v).cos() - across * (TAU * v).sin();
        (center(TAU * u) + 0.05 * normal, normal)
    })
}

/// Two unit vectors across a curve, the first as close to `hint` as can be.
fn frame(curve: impl Fn(f32) -> Vec3, at: f32, hint: Vec3) -> [Vec3; 2] {
    let tangent = (curve(at + 0.002) - curve(at - 0.002)).normalize();
    let out = hint.reject_from_normalized(tangent).normalize();
    [out, tangent.cross(out)]
}

fn bead() -> Mesh {
    sheet(40, 20, false, |u, v| {
        // Exactly zero at both poles, so that they weld.
        let ring = (PI * v.min(1.0 - v)).sin();
        let point = Vec3::new(ring * (TAU * u).cos(), (PI * v).cos(), ring * (TAU * u).sin());
        (point, point)
    })
}

/// A grid of positions and normals over the unit square, joined along U, and along V too if it is a `tube`.
fn sheet(columns: u32, rows: u32, tube: bool, surface: impl Fn(f32, f32) -> (Vec3, Vec3)) -> Mesh {
    let height = if tube { rows } else { rows + 1 };
    let cells = |rows: u32| (0..columns).flat_map(move |column| (0..rows).map(move |row| (column, row)));
    let (positions, normals) =
        cells(height).map(|(column, row)| surface(column as f32 / columns as f32, row as f32 / rows as f32)).unzip();
    let triangles = cells(rows).flat_map(|(column, row)| {
        let [a, b, c, d] =
            [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(i, j)| (column + i) % columns * height + (row + j) % height);
        [[a, b, c], [a, c, d]]
    });
    Mesh { positions, normals, triangles: triangles.collect(), ..Mesh::default() }
}
