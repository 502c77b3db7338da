//! Scenes of many parts and instances, as glTF files: a plant, a field and a crowd.

use std::f32::consts::TAU;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

const PLANT_PARTS: usize = 50_000;
const PLANT_MATERIALS: usize = 20;
const FIELD_SIDE: usize = 360;
/// A figure is a torus with twice the square of this many triangles.
const FIGURE_CELLS: u32 = 186;

/// Writes `plant.gltf`, `field.gltf` and `crowd.gltf`. On the path `close`, `wall.obj` hides the crowd. `open.obj` is as
/// large, and hides nothing.
pub fn write(folder: &Path) -> Result<()> {
    plant().save(folder, "plant")?;
    figures((0..FIELD_SIDE * FIELD_SIDE).map(|at| [at % FIELD_SIDE, 0, at / FIELD_SIDE]), [0.0; 3])
        .save(folder, "field")?;
    figures((0..60).map(|at| [at % 5, at / 5 % 4, at / 20]), [-0.4, -0.3, -0.6]).save(folder, "crowd")?;
    let corners = "v -9 -9 .5\nv 9 -9 .5\nv 9 9 .5\nv -9 9 .5\n";
    fs::write(folder.join("wall.obj"), format!("{corners}f 1 2 3 4\n"))?;
    Ok(fs::write(folder.join("open.obj"), format!("{corners}v -8.9 -9 .5\nv 8.9 9 .5\nf 1 5 4\nf 2 3 6\n"))?)
}

#[derive(Default)]
struct Gltf {
    bytes: Vec<u8>,
    accessors: Vec<Value>,
    meshes: Vec<Value>,
    materials: Vec<Value>,
    nodes: Vec<Value>,
}

impl Gltf {
    fn add_indices(&mut self, indices: &[u32]) -> usize {
        let accessor = json!({ "componentType": 5125, "type": "SCALAR", "count": indices.len() });
        self.add(accessor, indices.iter().flat_map(|index| index.to_le_bytes()))
    }

    fn add_points(&mut self, points: &[[f32; 3]]) -> usize {
        let extreme =
            |pick: fn(f32, f32) -> f32| [0, 1, 2].map(|axis| points.iter().map(|point| point[axis]).reduce(pick));
        let [min, max] = [extreme(f32::min), extreme(f32::max)];
        let accessor = json!({ "componentType": 5126, "type": "VEC3", "count": points.len(), "min": min, "max": max });
        self.add(accessor, points.as_flattened().iter().flat_map(|coordinate| coordinate.to_le_bytes()))
    }

    fn add(&mut self, mut accessor: Value, bytes: impl Iterator<Item = u8>) -> usize {
        accessor["bufferView"] = 0.into();
        accessor["byteOffset"] = self.bytes.len().into();
        self.bytes.extend(bytes);
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    fn save(self, folder: &Path, name: &str) -> Result<()> {
        let document = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": Vec::from_iter(0..self.nodes.len()) }],
            "nodes": self.nodes,
            "meshes": self.meshes,
            "materials": self.materials,
            "accessors": self.accessors,
            "bufferViews": [{ "buffer": 0, "byteLength": self.bytes.len() }],
            "buffers": [{ "uri": format!("{name}.bin"), "byteLength": self.bytes.len() }],
        });
        fs::write(folder.join(format!("{name}.bin")), self.bytes)?;
        Ok(fs::write(folder.join(format!("{name}.gltf")), document.to_string())?)
    }
}

/// Points that fill the unit cube evenly, from the square roots of three primes.
fn spread(index: usize, primes: [f64; 3]) -> [f32; 3] {
    primes.map(|prime| (prime.sqrt() * index as f64).fract() as f32)
}

/// Boxes that are each a mesh of their own.
fn plant() -> Gltf {
    let mut gltf = Gltf::default();
    let faces = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]];
    let indices = gltf.add_indices(faces.map(|[a, b, c, d]| [a, b, c, a, c, d]).as_flattened());
    for part in 0..PLANT_PARTS {
        let sides = spread(part, [7.0, 11.0, 13.0]).map(|share| 0.3 + 0.7 * share);
        let corner = |bits: usize| [0, 1, 2].map(|axis| sides[axis] * (bits >> (2 - axis) & 1) as f32);
        let positions = gltf.add_points(&std::array::from_fn::<_, 8, _>(corner));
        let primitive =
            json!({ "attributes": { "POSITION": positions }, "indices": indices, "material": part % PLANT_MATERIALS });
        gltf.meshes.push(json!({ "primitives": [primitive] }));
        gltf.nodes
            .push(json!({ "mesh": part, "translation": spread(part, [2.0, 3.0, 5.0]).map(|share| 60.0 * share) }));
    }
    let material = |[red, green, blue]: [f32; 3]| json!({ "pbrMetallicRoughness": { "baseColorFactor": [red, green, blue, 1.0], "metallicFactor": 0 } });
    gltf.materials = (0..PLANT_MATERIALS).map(|index| material(spread(index, [2.0, 3.0, 5.0]))).collect();
    gltf
}

/// Instances of one figure at those points of a grid that begins at `corner`.
fn figures(cells: impl Iterator<Item = [usize; 3]>, corner: [f32; 3]) -> Gltf {
    let grid = || (0..FIGURE_CELLS).flat_map(|around| (0..FIGURE_CELLS).map(move |across| [around, across]));
    let point = |cell: [u32; 2]| {
        let [around, across] = cell.map(|step| TAU * step as f32 / FIGURE_CELLS as f32);
        let radius = 0.045 + 0.03 * across.cos();
        [radius * around.cos(), radius * around.sin(), 0.03 * across.sin()]
    };
    let quad = |[around, across]: [u32; 2]| {
        let corners = [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]];
        corners.map(|[right, up]| (around + right) % FIGURE_CELLS * FIGURE_CELLS + (across + up) % FIGURE_CELLS)
    };

    let mut gltf = Gltf::default();
    let positions = gltf.add_points(&Vec::from_iter(grid().map(point)));
    let indices = gltf.add_indices(&Vec::from_iter(grid().flat_map(quad)));
    let places = cells.map(|cell| [0, 1, 2].map(|axis| corner[axis] + 0.2 * cell[axis] as f32));
    let translations = gltf.add_points(&Vec::from_iter(places));
    gltf.meshes.push(json!({ "primitives": [{ "attributes": { "POSITION": positions }, "indices": indices }] }));
    let instancing = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": translations } } });
    gltf.nodes.push(json!({ "mesh": 0, "extensions": instancing }));
    gltf
}
