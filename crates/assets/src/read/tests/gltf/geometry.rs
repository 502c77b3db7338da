use glam::Vec3;

use super::*;

fn drawn_as(mode: u32, indices: &[u8]) -> Gltf {
    let mut gltf = Gltf::square();
    gltf.primitive()["indices"] = gltf.accessor(UNSIGNED_BYTE, indices.as_chunks::<1>().0).into();
    gltf.with("meshes/0/primitives/0/mode", json!(mode))
}

#[test]
fn strips_and_fans_keep_their_winding() {
    for gltf in [drawn_as(5, &[0, 1, 3, 2]), drawn_as(6, &[0, 1, 2, 3])] {
        let model = gltf.model();
        assert_eq!((triangles(&model).len(), front_area(&model), model.meshes[0].faceted), (2, 1.0, true));
    }
    assert_eq!(front_area(&drawn_as(6, &[]).with("meshes/0/primitives/0/indices", Value::Null).model()), 1.0);
}

#[test]
fn points_are_a_cloud() {
    let mesh = &drawn_as(0, &[3, 1]).model().meshes[0];
    assert_eq!((&mesh.positions[..], mesh.triangles.len()), (&[Vec3::X, Vec3::Y][..], 0));
    drawn_as(4, &[0, 1]).assert_refused("no triangles, lines or points");
}

#[test]
fn lines_strips_and_loops_are_joined_as_their_mode_says() {
    let [a, b, c] = [Vec3::ZERO, Vec3::X, Vec3::Y];
    assert_eq!(lines(&drawn_as(1, &[0, 1, 1, 3, 2]).model()), [[a, b], [b, c]]);
    assert_eq!(lines(&drawn_as(2, &[0, 1, 3]).model()), [[a, b], [b, c], [c, a]]);
    assert_eq!(lines(&drawn_as(3, &[0, 1, 3]).model()), [[a, b], [b, c]]);
    let unindexed = drawn_as(1, &[]).with("meshes/0/primitives/0/indices", Value::Null);
    assert_eq!(lines(&unindexed.with("accessors/0/count", json!(3)).model()), [[a, b]]);
    let found = summary("a.glb", unindexed.glb());
    assert_eq!((found.triangles, found.lines, found.points, found.max), (0, 2, 4, [1.0, 1.0, 0.0]));
    drawn_as(3, &[0]).assert_refused("no triangles, lines or points");
}

#[test]
fn colours_and_alphas_that_are_all_zero_are_none() {
    let first_color = |color: [f32; 4]| {
        let mut gltf = Gltf::square();
        gltf.primitive()["attributes"]["COLOR_0"] = gltf.floats(&[color; 4]).into();
        gltf.model().meshes[0].colors.first().copied()
    };
    assert_eq!([[0.0; 4], [0.0, 0.0, 0.0, 1.0]].map(first_color), [None; 2]);
    assert_eq!(first_color([1.0, 0.0, 0.0, 0.0]), Some([255, 0, 0, 255]));
}

#[test]
fn a_primitive_takes_only_its_share_of_the_vertices() {
    let model = drawn_as(4, &[2, 3, 0]).model();
    assert_eq!(model.meshes[0].positions.len(), 3);
    assert_eq!(triangles(&model), [[DVec3::new(1.0, 1.0, 0.0), DVec3::Y, DVec3::ZERO]]);
}

/// Positions in shorts and normals in bytes, interleaved.
fn quantized() -> Gltf {
    let mut gltf = Gltf::square();
    let vertices = [[0, 0], [-7, 0], [-7, -7], [0, -7]].map(|[x, y]: [i16; 2]| [x, y, 0, 0, 0, 0x80]);
    let view = gltf.view(bytemuck::cast_slice(&vertices));
    gltf.json["bufferViews"][view]["byteStride"] = json!(12);
    gltf.json["accessors"][0] = json!({"bufferView": view, "componentType": SHORT, "count": 4, "type": "VEC3"});
    let normals = json!({"bufferView": view, "byteOffset": 8, "componentType": BYTE, "normalized": true, "count": 4, "type": "VEC3"});
    gltf.primitive()["attributes"]["NORMAL"] = gltf.push("accessors", normals).into();
    gltf
}

#[test]
fn quantized_attributes_are_scaled_only_if_normalized() {
    let model = quantized().model();
    assert_eq!(front_area(&model), 49.0);
    assert_eq!((&model.meshes[0].normals[..], model.meshes[0].faceted), (&[Vec3::NEG_Z; 4][..], false));
}

#[test]
fn linear_colours_are_encoded() {
    let mut gltf = Gltf::square();
    let floats = gltf.floats(&[[1.0, 0.5, 0.0]; 4]);
    let shorts = gltf.accessor(UNSIGNED_SHORT, &[[65_535_u16, 32_768, 0, 13_107]; 4]);
    for (accessor, alpha) in [(floats, 255), (shorts, 51)] {
        gltf.primitive()["attributes"]["COLOR_0"] = accessor.into();
        assert_eq!(gltf.model().meshes[0].colors, [[255, 188, 0, alpha]; 4]);
    }
}

fn sparse(place: u8) -> Gltf {
    let mut gltf = Gltf::square();
    let (indices, values) = (gltf.view(&[place]), gltf.view(bytemuck::cast_slice(&[3.0_f32, 3.0, 0.0])));
    let indices = json!({"bufferView": indices, "componentType": UNSIGNED_BYTE});
    gltf.with("accessors/0/sparse", json!({"count": 1, "indices": indices, "values": {"bufferView": values}}))
}

#[test]
fn sparse_values_replace_those_of_the_view_or_zeros() {
    let moved = Vec3::new(3.0, 3.0, 0.0);
    assert_eq!(sparse(2).model().meshes[0].positions, [Vec3::ZERO, Vec3::X, moved, Vec3::Y]);
    let model = sparse(2).with("accessors/0/bufferView", Value::Null).model();
    assert_eq!(model.meshes[0].positions, [Vec3::ZERO, Vec3::ZERO, moved, Vec3::ZERO]);
    sparse(4).assert_refused("accessor 0: its sparse part: index 4 is out of range");
}

#[test]
fn counts_and_indices_are_checked() {
    drawn_as(4, &[0, 1, 4]).assert_refused("mesh 0: vertex index 4 is out of range");
    let mut gltf = Gltf::square();
    gltf.with("accessors/0/count", json!(5)).assert_refused("accessor 0: it needs 60 bytes");
    gltf.with("accessors/0/count", json!(4_000_000_000_u64)).assert_refused("too many vertices");
    gltf.with("accessors/1/count", json!(u64::MAX)).assert_refused("too many triangles");
    gltf.with("accessors/0/type", json!("VEC2")).assert_refused("2 components in place of 3");
    gltf.with("bufferViews/0/byteOffset", json!(u64::MAX)).assert_refused("buffer view 0");
    gltf.with("bufferViews/0/byteStride", json!(u64::MAX)).assert_refused("accessor 0: it needs");
    let implied = gltf.with("accessors/0/bufferView", Value::Null).with("accessors/0/count", json!(900_000_000));
    implied.assert_refused("too many elements without a buffer view");
    gltf.primitive()["attributes"]["NORMAL"] = gltf.floats(&[[0.0; 3]; 3]).into();
    gltf.assert_refused("NORMAL has 3 elements for 4 vertices");
}

#[test]
fn damage_is_survived() {
    quantized().assert_survives();
    sparse(2).assert_survives();
}
