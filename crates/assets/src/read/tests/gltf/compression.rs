use glam::Vec3;

use super::*;

/// The unit square in red, from Google's encoder through DracoPy 2.2.0. Colours are attribute 0 and positions 1.
const DRACO_SQUARE: &str = "RFJBQ08CAgEBAAAABAIBAgAAAR//ARH/ARECAAAA/wAAAQICAwEAAQEACQMAAQIBAQEAAgMBQAEAAQAAAAAA/wAAAAEB\
                            AQADAwEwARADACiCmAAAAAAA/z8AAAAAAAAAAAAAAAAAAAAAgD8O";

fn draco() -> Gltf {
    let mut gltf = Gltf::square().with("extensionsRequired", json!(["KHR_draco_mesh_compression"]));
    (gltf.buffer, gltf.json["bufferViews"]) = (Vec::new(), json!([]));
    let view = gltf.view(&STANDARD.decode(DRACO_SQUARE).unwrap());
    gltf.json["accessors"] = json!([
        {"componentType": FLOAT, "count": 4, "type": "VEC3"},
        {"componentType": UNSIGNED_SHORT, "count": 6, "type": "SCALAR"},
        {"componentType": UNSIGNED_BYTE, "normalized": true, "count": 4, "type": "VEC3"},
    ]);
    gltf.primitive()["attributes"]["COLOR_0"] = json!(2);
    let extension = json!({"bufferView": view, "attributes": {"COLOR_0": 0, "POSITION": 1}});
    gltf.with("meshes/0/primitives/0/extensions/KHR_draco_mesh_compression", extension)
}

#[test]
fn draco_is_decoded_within_what_the_accessors_promise() {
    let model = draco().model();
    assert_eq!((front_area(&model), &model.meshes[0].colors[..]), (1.0, &[[255, 0, 0, 255]; 4][..]));
    draco().with("accessors/1/count", json!(1)).assert_refused("Draco data cannot be decoded");
    draco().with("accessors/1/count", json!(90_000_000)).assert_refused("triangles for a model of");
    draco().with("bufferViews/0/byteLength", json!(40)).assert_refused("Draco data cannot be decoded");
}

/// Adds a view of compressed data, and an accessor of it.
fn add_meshopt(gltf: &mut Gltf, encoded: &[u8], mut extension: Value, mut accessor: Value) -> usize {
    let view = gltf.view(encoded);
    for field in ["buffer", "byteOffset", "byteLength"] {
        extension[field] = gltf.json["bufferViews"][view][field].clone();
    }
    (extension["count"], accessor["bufferView"]) = (accessor["count"].clone(), view.into());
    let (stride, extensions) = (extension["byteStride"].clone(), json!({"EXT_meshopt_compression": extension}));
    gltf.json["bufferViews"][view] =
        json!({"buffer": 1, "byteLength": 1, "byteStride": stride, "extensions": extensions});
    gltf.push("accessors", accessor)
}

fn meshopt(index_mode: &str) -> Gltf {
    let mut gltf = Gltf::square();
    // The exponential filter reads a mantissa of 24 bits under an exponent of 8: this is 3 * 2^1.
    let side = 3 | 1 << 24;
    let positions = ::meshopt::encode_vertex_buffer(&[[0_u32, 0, 0], [side, 0, 0], [side, side, 0], [0, side, 0]]);
    gltf.primitive()["attributes"]["POSITION"] = json!(add_meshopt(
        &mut gltf,
        &positions.unwrap(),
        json!({"mode": "ATTRIBUTES", "filter": "EXPONENTIAL", "byteStride": 12}),
        json!({"componentType": FLOAT, "count": 4, "type": "VEC3"}),
    ));
    gltf.primitive()["attributes"]["NORMAL"] = json!(add_meshopt(
        &mut gltf,
        &::meshopt::encode_vertex_buffer(&[[127_i8, 0, 127, 0]; 4]).unwrap(),
        json!({"mode": "ATTRIBUTES", "filter": "OCTAHEDRAL", "byteStride": 4}),
        json!({"componentType": BYTE, "normalized": true, "count": 4, "type": "VEC3"}),
    ));
    let encode =
        if index_mode == "INDICES" { ::meshopt::encode_index_sequence } else { ::meshopt::encode_index_buffer };
    gltf.primitive()["indices"] = json!(add_meshopt(
        &mut gltf,
        &encode(&[0, 1, 2, 0, 2, 3], 4).unwrap(),
        json!({"mode": index_mode, "byteStride": 2}),
        json!({"componentType": UNSIGNED_SHORT, "count": 6, "type": "SCALAR"}),
    ));
    gltf
}

#[test]
fn meshopt_is_decoded_and_unfiltered() {
    for mode in ["TRIANGLES", "INDICES"] {
        let model = meshopt(mode).model();
        assert_eq!((front_area(&model), &model.meshes[0].normals[..]), (36.0, &[Vec3::X; 4][..]), "{mode}");
    }
}

#[test]
fn a_fallback_buffer_need_not_exist() {
    let gltf = meshopt("TRIANGLES");
    let mut json: Value = serde_json::from_str(&gltf.embedded()).unwrap();
    let fallback =
        json!({"byteLength": 99, "uri": "gone.bin", "extensions": {"EXT_meshopt_compression": {"fallback": true}}});
    json["buffers"].as_array_mut().unwrap().push(fallback);
    assert_eq!(front_area(&model("a.gltf", json.to_string().replace("EXT_meshopt", "KHR_meshopt"))), 36.0);
}

#[test]
fn meshopt_is_checked_before_it_is_decoded() {
    let with = |view: usize, field: &str, value: u64| {
        meshopt("TRIANGLES")
            .with(&format!("bufferViews/{view}/extensions/EXT_meshopt_compression/{field}"), json!(value))
    };
    with(2, "count", 4_000_000_000).assert_refused("too many bytes of decompressed geometry");
    with(2, "count", 100_000_000).assert_refused("decompressed geometry for a model of");
    with(2, "count", 1000).assert_refused("buffer view 2: its meshopt data is damaged");
    with(3, "byteStride", 12).assert_refused("meshopt cannot hold");
    with(4, "count", 7).assert_refused("meshopt cannot hold");
}

#[test]
fn damage_is_survived() {
    draco().assert_survives();
    meshopt("TRIANGLES").assert_survives();
}
