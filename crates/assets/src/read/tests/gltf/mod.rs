//! A builder of glTF files, and the tests of their containers.

mod allowance;
pub(super) mod animation;
mod compression;
mod geometry;
mod ktx;
mod layers;
mod lights;
mod materials;
mod poses;
mod scene;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::damage::assert_file_survives;
use super::*;

const BYTE: u32 = 5120;
const UNSIGNED_BYTE: u32 = 5121;
const SHORT: u32 = 5122;
const UNSIGNED_SHORT: u32 = 5123;
const FLOAT: u32 = 5126;

#[derive(Clone)]
struct Gltf {
    json: Value,
    buffer: Vec<u8>,
}

impl Gltf {
    /// One node with the unit square: accessor 0 has its corners, and accessor 1 its indices.
    fn square() -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
            "accessors": [], "bufferViews": [],
        });
        let mut gltf = Self { json, buffer: Vec::new() };
        gltf.floats(&[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]]);
        gltf.accessor(UNSIGNED_SHORT, &[0_u16, 1, 2, 0, 2, 3].map(|index| [index]));
        gltf
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let items = self.json[list].as_array_mut().unwrap();
        items.push(item);
        items.len() - 1
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len()});
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn accessor<T: bytemuck::Pod, const N: usize>(&mut self, component: u32, elements: &[[T; N]]) -> usize {
        let view = self.view(bytemuck::cast_slice(elements.as_flattened()));
        let kind = ["SCALAR", "VEC2", "VEC3", "VEC4"][N - 1];
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": component, "count": elements.len(), "type": kind}),
        )
    }

    fn floats<const N: usize>(&mut self, elements: &[[f32; N]]) -> usize {
        self.accessor(FLOAT, elements)
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    /// A copy with one value set, at a path such as "nodes/0/scale".
    fn with(&self, path: &str, value: Value) -> Self {
        let mut copy = self.clone();
        *path.split('/').fold(&mut copy.json, |parent, key| match key.parse::<usize>() {
            Ok(index) => &mut parent[index],
            Err(_) => &mut parent[key],
        }) = value;
        copy
    }

    fn text(&self, uri: &str) -> String {
        format!("{:#}\n", self.with("buffers", json!([{"byteLength": self.buffer.len(), "uri": uri}])).json)
    }

    fn embedded(&self) -> String {
        self.text(&format!("data:application/octet-stream;base64,{}", STANDARD.encode(&self.buffer)))
    }

    fn glb(&self) -> Vec<u8> {
        let mut json = self.with("buffers", json!([{"byteLength": self.buffer.len()}])).json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let word = |number: usize| (number as u32).to_le_bytes();
        let header = [*b"glTF", word(2), word(28 + json.len() + self.buffer.len()), word(json.len()), *b"JSON"];
        [header.as_flattened(), &json, &word(self.buffer.len()), b"BIN\0", &self.buffer].concat()
    }

    #[track_caller]
    fn model(&self) -> Model {
        model("a.glb", self.glb())
    }

    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        assert_refused("a.glb", self.glb(), cause);
    }

    /// Damage in a GLB mostly upsets its lengths, so the JSON and the buffer are also damaged on their own.
    fn assert_survives(&self) {
        let folder = Folder::new();
        folder.write("a.gltf", self.text("a.bin"));
        damage::assert_survives(&folder, "a.gltf", "a.bin", &self.buffer, 1500);
        folder.write("a.bin", &self.buffer);
        let compact = serde_json::from_str::<Value>(&self.text("a.bin")).unwrap().to_string();
        damage::assert_survives(&folder, "a.gltf", "a.gltf", compact.as_bytes(), 3000);
    }
}

#[test]
fn every_container_gives_the_same_triangles() {
    let (gltf, folder) = (Gltf::square(), Folder::new());
    assert_eq!(front_area(&gltf.model()), 1.0);
    let expected = triangles(&gltf.model());
    assert_eq!(triangles(&model("a.gltf", gltf.embedded())), expected);
    assert_eq!(triangles(&model("a.glb", [gltf.glb(), vec![0; 3]].concat())), expected);
    assert_eq!(triangles(&model("a.gltf", gltf.embedded() + "\0\0\0")), expected);
    for (name, uri) in [("côté a.bin", "c%C3%B4t%C3%A9%20a.bin"), ("100%25.bin", "100%25.bin"), ("d/b.bin", "d/b.bin")]
    {
        let path = folder.write(name, &gltf.buffer).canonicalize().unwrap();
        let model = folder.model("a.gltf", gltf.text(uri));
        assert_eq!(triangles(&model), expected);
        assert!(model.side_files.contains(&path), "{:?}", model.side_files);
    }
    assert_spelling_is_ignored("gltf", &gltf.embedded());
}

#[test]
fn integers_may_have_a_decimal_point() {
    let gltf = Gltf::square().with("nodes/0/mesh", json!(0.0));
    assert_eq!(front_area(&gltf.with("accessors/0/componentType", json!(5126.0)).model()), 1.0);
    gltf.with("accessors/0/count", json!(3.5)).assert_refused("3.5");
}

#[test]
fn a_buffer_must_be_whole_and_within_the_folder() {
    let (gltf, folder) = (Gltf::square(), Folder::new());
    folder.write("a.bin", &gltf.buffer);
    folder.write("model/cut.bin", &gltf.buffer[..20]);
    let path = folder.0.path().join("model/a.gltf");
    for (uri, cause) in [
        ("gone.bin", "buffer gone.bin"),
        ("cut.bin", "buffer cut.bin: the file is truncated"),
        ("https://example.invalid/a.bin", "nothing is fetched"),
        ("data:;base64,!!!!", "base64 is damaged"),
        ("..%2Fa.bin", "--allow-folder"),
    ] {
        folder.write("model/a.gltf", gltf.text(uri));
        let message = read(&path, &ReadOptions::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(
        front_area(
            &read(&path, &ReadOptions { allowed_folders: vec![folder.0.path().into()], ..ReadOptions::default() })
                .unwrap()
        ),
        1.0
    );
}

#[test]
fn what_cannot_be_understood_is_refused() {
    let gltf = Gltf::square();
    gltf.with("extensionsRequired", json!(["ACME_nurbs"])).assert_refused("requires the extension ACME_nurbs");
    assert!(gltf.with("extensionsUsed", json!(["ACME_nurbs"])).model().warnings.is_empty());
    assert_refused("a.gltf", r#"{"asset": {"version": "1.0"}, "nodes": {}}"#, "only version 2");
    assert_refused("a.gltf", "<html>", "not a glTF file");
    assert_refused("a.gltf", &gltf.embedded()[..200], "truncated");
    assert_refused("a.glb", &gltf.glb()[..200], "truncated");
    assert_refused("a.glb", b"glTF\x02\0\0\0\x04\0\0\0", "damaged");
    assert_refused("a.glb", b"glTF\x01\0\0\0\x0c\0\0\0", "only version 2");
}

#[test]
fn damage_to_the_container_is_survived() {
    assert_file_survives("a.glb", Gltf::square().glb());
    assert_file_survives("a.gltf", Gltf::square().embedded());
}
