//! What the start view frames.

use super::*;
use crate::generate::rock;
use crate::model::{Instance, Material, Mesh};

/// The longest side of the bulk, and the model's warnings.
fn framed(model: Model) -> (f64, String) {
    let ready = prepared(model);
    (ready.bulk().size().max_element(), ready.warnings().join("\n"))
}

fn rock_with(change: impl Fn(&mut Mesh)) -> Model {
    let mut model = rock(2_000, 1);
    change(&mut model.meshes[0]);
    model
}

fn add_triangle(mesh: &mut Mesh, corners: [Vec3; 3]) {
    let first = mesh.positions.len() as u32;
    mesh.positions.extend(corners);
    mesh.triangles.push([first, first + 1, first + 2]);
}

#[test]
fn strays_are_left_out_and_counted() {
    let (side, warnings) = framed(rock(2_000, 1));
    assert_eq!(warnings, "");
    let far = Vec3::new(900.0, -400.0, 70.0);

    let cloud = rock_with(|mesh| {
        mesh.triangles.clear();
        mesh.positions.extend([far, -far, 3.0 * far]);
    });
    let unused = rock_with(|mesh| mesh.positions.push(far));
    let spike = rock_with(|mesh| mesh.positions[77] = far * 1e9);
    let fragment = rock_with(|mesh| add_triangle(mesh, Vec3::AXES.map(|axis| far + 0.1 * axis)));
    for (model, told) in [(cloud, " 3 stray"), (unused, "no face"), (spike, " 1 stray"), (fragment, " 3 stray")] {
        let (framed_side, warnings) = framed(model);
        assert!((framed_side / side - 1.0).abs() < 0.05 && warnings.contains(told), "{framed_side}: {warnings}");
    }
}

#[test]
fn a_stray_is_found_among_few_elements_and_beside_another_kind() {
    let far = Vec3::new(900.0, -400.0, 70.0);
    let mut coarse = rock(50, 1);
    coarse.meshes[0].positions[7] = far;
    let mut few = rock(50, 1);
    few.meshes[0].triangles.clear();
    few.meshes[0].positions.push(far);
    let no_data = rock_with(|mesh| {
        mesh.triangles.clear();
        mesh.positions.iter_mut().step_by(12).for_each(|position| position.z = -9999.0);
    });
    let Model { mut meshes, materials, .. } = rock(2_000, 1);
    meshes.push(Mesh { positions: vec![far], ..Mesh::default() });
    for (index, model) in [coarse, few, no_data, Model::from_meshes(meshes, materials)].into_iter().enumerate() {
        let (side, warnings) = framed(model);
        assert!((1.0..4.0).contains(&side) && warnings.contains("stray"), "model {index}: {side}");
    }
}

#[test]
fn a_stray_instance_is_left_out_but_still_bounds_the_whole() {
    let mut model = rock(200, 1);
    let place = |x: f64| Instance { mesh: 0, joint: None, joint_from_mesh: DAffine3::from_translation(DVec3::X * x) };
    model.instances = (0..100).map(f64::from).chain([1e5]).map(place).collect();
    let ready = prepared(model);
    assert!((99.0..103.0).contains(&ready.bulk().size().x), "{:?}", ready.bulk());
    assert!(ready.bounds().size().x > 1e5);
}

#[test]
fn what_is_large_or_much_is_no_stray() {
    let ground = rock_with(|mesh| add_triangle(mesh, Vec3::AXES.map(|axis| 100.0 * axis)));
    let twins = rock_with(|mesh| {
        mesh.triangles.clear();
        mesh.positions.iter_mut().step_by(5).for_each(|position| position.x += 100.0);
    });
    let few = Mesh { positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y * 100.0], ..Mesh::default() };
    for model in [ground, twins, Model::from_meshes(vec![few], vec![Material::default()])] {
        let (side, warnings) = framed(model);
        assert!(side >= 100.0 && warnings.is_empty(), "{side}: {warnings}");
    }
}
