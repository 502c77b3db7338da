//! Small files that describe far more than they hold.

use super::*;

/// Adds an accessor of zeros.
fn implied(gltf: &mut Gltf, component: u32, kind: &str, count: u64) -> usize {
    gltf.push("accessors", json!({"componentType": component, "count": count, "type": kind}))
}

fn with_copies(mut gltf: Gltf, count: u64) -> Gltf {
    let attributes = json!({"TRANSLATION": implied(&mut gltf, FLOAT, "VEC3", count)});
    gltf.with("nodes/0/extensions/EXT_mesh_gpu_instancing/attributes", attributes)
}

fn with_nodes(gltf: &Gltf, count: usize, node: impl Fn(usize) -> Value) -> Gltf {
    gltf.with("nodes", (0..count).map(node).collect()).with("scenes", json!([]))
}

fn with_primitives(mut gltf: Gltf, count: usize) -> Gltf {
    let primitives = vec![gltf.primitive().clone(); count];
    gltf.with("meshes/0/primitives", json!(primitives))
}

/// A cloud of points at the origin.
fn zeros(count: u64) -> Gltf {
    let mut gltf = Gltf::square();
    *gltf.primitive() = json!({"mode": 0, "attributes": {"POSITION": implied(&mut gltf, FLOAT, "VEC3", count)}});
    gltf
}

#[test]
fn instances_need_data() {
    assert_eq!(with_copies(Gltf::square(), 100).model().instances.len(), 100);
    with_copies(Gltf::square(), 20_000_000).assert_refused("too many instances without a transform of their own");
    let product = with_nodes(&with_primitives(Gltf::square(), 800), 800, |_| json!({"mesh": 0}));
    product.assert_refused("too many instances for a model of");

    let mut field = Gltf::square();
    let attributes = json!({"TRANSLATION": field.floats(&vec![[1.0; 3]; 50_000])});
    let field = field.with("nodes/0/extensions/EXT_mesh_gpu_instancing/attributes", attributes);
    assert_eq!(field.model().instances.len(), 50_000);
    let folder = Folder::new();
    folder.write("a.bin", &field.buffer);
    assert_eq!(folder.model("a.gltf", field.text("a.bin")).instances.len(), 50_000);
}

#[test]
fn geometry_needs_data() {
    let cause = "too many vertices and triangles for a model of";
    assert_eq!(zeros(100_000).model().meshes[0].positions.len(), 100_000);
    zeros(20_000_000).assert_refused(cause);
    with_primitives(zeros(100_000), 10).assert_refused(cause);
    with_nodes(&zeros(100_000), 10, |node| json!({"mesh": 0, "weights": [node]})).assert_refused(cause);
    with_nodes(&zeros(100_000), 100, |_| json!({"mesh": 0})).assert_refused("too many vertices and triangles to draw");

    let targets = zeros(100_000).with("meshes/0/primitives/0/targets", json!(vec![json!({"POSITION": 2}); 200]));
    targets.with("meshes/0/weights", json!(vec![1; 200])).assert_refused(cause);
    for mode in 0..7 {
        let mut gltf = Gltf::square().with("meshes/0/primitives/0/mode", json!(mode));
        gltf.primitive()["indices"] = implied(&mut gltf, UNSIGNED_SHORT, "SCALAR", 18_000_000).into();
        gltf.assert_refused(cause);
    }
}

#[test]
fn keyframes_need_data() {
    let mut gltf = Gltf::square();
    let input = implied(&mut gltf, FLOAT, "SCALAR", 20_000_000);
    let sampler = json!({"input": input, "output": implied(&mut gltf, FLOAT, "VEC3", 20_000_000)});
    let channel = json!({"sampler": 0, "target": {"node": 0, "path": "scale"}});
    gltf.with("animations", json!([{"channels": [channel], "samplers": [sampler]}]))
        .assert_refused("too many keyframes for a model of");
}
