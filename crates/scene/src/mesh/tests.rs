use super::*;

/// A textured triangle that is drawn twice, with a vector at each point and a scalar for its cell.
fn triangle() -> Mesh {
    let part = MeshPart {
        positions: Vec3::AXES.into(),
        triangles: [[0, 1, 2]].into(),
        coordinates: [Vec2::ZERO, Vec2::X, Vec2::Y].into(),
        texture: Some(0),
        color: Some([255, 188, 0, 128]),
        values: vec![[1.0; 9].into(), [f32::NAN].into()],
        matrices: [DMat4::IDENTITY, DMat4::from_translation(DVec3::X)].into(),
        ..MeshPart::default()
    };
    let field = |name: &str, by_cell, components| MeshField { name: name.into(), by_cell, components };
    Mesh {
        parts: vec![MeshPart::default(), part],
        fields: vec![field("velocity", false, 3), field("stress", true, 1)],
        textures: vec![MeshTexture { width: 1, height: 1, pixels: [[255; 4]].into() }],
    }
}

#[track_caller]
fn assert_refused(words: &str, change: fn(&mut Mesh)) {
    let mut mesh = triangle();
    change(&mut mesh);
    let message = mesh.to_model().unwrap_err();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_mesh_becomes_a_model_without_its_empty_parts() {
    let model = triangle().to_model().unwrap();
    assert_eq!(model.meshes.len(), 1);
    assert_eq!(model.instances[1].joint_from_mesh.translation, DVec3::X);
    assert_eq!(model.fields[1].location, Location::Cells);
    assert_eq!(model.materials[0].alpha, Alpha::Blend);
    assert!(model.materials[0].base_color.unwrap().abs_diff_eq(Vec4::new(1.0, 0.5, 0.0, 0.5), 0.01));
}

#[test]
fn a_mesh_whose_arrays_do_not_agree_is_refused_by_its_fault() {
    assert_refused("no triangles, lines or points", |mesh| mesh.parts.truncate(1));
    assert_refused("part 1 of its mesh names the point 3", |mesh| mesh.parts[1].triangles[0][1] = 3);
    assert_refused("names the point 0", |mesh| mesh.parts[0].lines = [[0, 0]].into());
    assert_refused("both triangles and lines", |mesh| mesh.parts[1].lines = [[0, 1]].into());
    assert_refused("1 normals for 3 points", |mesh| mesh.parts[1].normals = [Vec3::Z].into());
    assert_refused("1 colours for 3 points", |mesh| mesh.parts[1].colors = [[0; 4]].into());
    assert_refused("no texture coordinates", |mesh| mesh.parts[1].coordinates.0.clear());
    assert_refused("names the texture 0", |mesh| mesh.textures.clear());
    assert_refused("has 1 pixels", |mesh| mesh.textures[0].width = 2);
    assert_refused("a side has", |mesh| mesh.textures[0].height = u32::MAX);
    assert_refused("values of 2 fields", |mesh| mesh.fields.truncate(1));
    assert_refused("\"stress\", and needs 3", |mesh| mesh.fields[1].by_cell = false);
    assert_refused("no components", |mesh| mesh.fields[0].components = 0);
}

#[test]
fn a_mesh_with_numbers_that_cannot_be_drawn_is_refused() {
    assert_refused("not finite", |mesh| mesh.parts[1].positions[2].y = f32::NAN);
    assert_refused("not finite", |mesh| mesh.parts[1].origin.x = f64::INFINITY);
    assert_refused("beyond 1e18", |mesh| mesh.parts[1].positions[0].x = -1e30);
    assert_refused("beyond 1e18", |mesh| mesh.parts[1].matrices[0] = DMat4::from_scale(DVec3::splat(1e19)));
    assert_refused("flattens it", |mesh| mesh.parts[1].matrices[0] = DMat4::from_scale(DVec3::X));
    assert_refused("not affine", |mesh| mesh.parts[1].matrices[1].w_axis.x = f64::NAN);
    assert_refused("not affine", |mesh| mesh.parts[1].matrices[1].x_axis.w = 1.0);
}
