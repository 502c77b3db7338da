//! The JSON of a glTF file. Most types are the `gltf` crate's. Ours stand in where it would round a far translation
//! to 32 bits, insist on a field that the format makes optional, or let a list grow without bound.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use gltf::json::validation::Checked;
use gltf::json::{self, Index, Value};
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess};

use crate::read::error::{Cause, Result, invalid};
use crate::read::limits;
use crate::read::text::quoted;

pub(super) type Extensions = serde_json::Map<String, Value>;

/// Extensions that a file may require.
const UNDERSTOOD: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];

/// What decides whether the rest can be understood.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preamble {
    asset: json::Asset,
    #[serde(default)]
    extensions_required: List<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    pub accessors: List<json::Accessor>,
    pub animations: List<Animation>,
    pub buffers: List<json::Buffer>,
    pub buffer_views: List<json::buffer::View>,
    pub cameras: List<Camera>,
    pub extensions: Extensions,
    pub images: List<json::Image>,
    pub materials: List<json::Material>,
    pub meshes: List<Mesh>,
    pub nodes: List<Node>,
    pub samplers: List<json::texture::Sampler>,
    pub scene: Option<usize>,
    pub scenes: List<Scene>,
    pub skins: List<Skin>,
    pub textures: List<json::Texture>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scene {
    pub nodes: List<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    /// Some exporters write a number here.
    pub name: Value,
    pub children: List<usize>,
    pub mesh: Option<usize>,
    pub skin: Option<usize>,
    pub camera: Option<usize>,
    pub weights: Option<List<f32>>,
    pub matrix: Option<[f64; 16]>,
    pub translation: [f64; 3],
    pub rotation: Option<[f64; 4]>,
    pub scale: Option<[f64; 3]>,
    pub extensions: NodeExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct NodeExtensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
    #[serde(default, rename = "KHR_node_visibility")]
    pub visibility: Visibility,
    #[serde(rename = "KHR_lights_punctual")]
    pub light: Option<CarriedLight>,
}

#[derive(Deserialize)]
pub(super) struct CarriedLight {
    pub light: usize,
}

#[derive(Default, Deserialize)]
pub(super) struct Visibility {
    pub visible: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Skin {
    pub joints: List<usize>,
    pub inverse_bind_matrices: Option<Index<json::Accessor>>,
}

#[derive(Deserialize)]
pub(super) struct Instancing {
    pub attributes: BTreeMap<String, Index<json::Accessor>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Mesh {
    pub name: Value,
    pub primitives: List<json::mesh::Primitive>,
    pub weights: List<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Camera {
    pub name: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Animation {
    pub name: Value,
    pub channels: List<Channel>,
    pub samplers: List<json::animation::Sampler>,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    pub sampler: usize,
    pub target: Target,
}

#[derive(Deserialize)]
pub(super) struct Target {
    pub node: Option<usize>,
    pub path: Checked<json::animation::Property>,
    #[serde(default)]
    pub extensions: TargetExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct TargetExtensions {
    #[serde(rename = "KHR_animation_pointer")]
    pub pointer: Option<Pointer>,
}

#[derive(Deserialize)]
pub(super) struct Pointer {
    pub pointer: String,
}

impl Document {
    pub fn parse(json: &[u8]) -> Result<Self> {
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err(invalid!("it is not a glTF file: it starts with {}", quoted(json)));
        }
        let cause = |error: serde_json::Error| match error.is_eof() {
            true => Cause::Truncated(format!("its JSON ends at line {}", error.line())),
            false => invalid!("its JSON cannot be read as glTF: {error}"),
        };
        let Preamble { asset, extensions_required } = serde_json::from_slice(json).map_err(cause)?;
        if asset.version.split('.').next() != Some("2") {
            return Err(invalid!("it is glTF {}, and only version 2 is read", quoted(asset.version.as_bytes())));
        }
        if let Some(unknown) = extensions_required.iter().find(|name| !UNDERSTOOD.contains(&name.as_str())) {
            let name = unknown.escape_debug();
            return Err(invalid!("it requires the extension {name}, which is not supported; export it without"));
        }
        // Embedded buffers are copied out of the text, an object may take a node of a B-tree, and a value 32 bytes in
        // a vector that doubles.
        let count = |byte| memchr::memchr_iter(byte, json).count() as u64;
        limits::probe_memory(2 * json.len() as u64 + 640 * count(b'{') + 64 * count(b','))?;
        match serde_json::from_slice(json) {
            // glTF allows an integer to be written as 4.0, which serde does not.
            Err(error) if error.to_string().starts_with("invalid type: floating point") => {
                let mut value = serde_json::from_slice(json).map_err(cause)?;
                restore_integers(&mut value);
                Self::deserialize(value)
            }
            parsed => parsed,
        }
        .map_err(cause)
    }
}

/// serde_json has bounded the depth.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        _ => {
            if let Some(whole) = value.as_f64().filter(|&number| number as u64 as f64 == number) {
                *value = Value::from(whole as u64);
            }
        }
    }
}

/// A JSON array whose length is limited.
pub(super) struct List<T>(pub Vec<T>);

impl<T> List<T> {
    /// The item that the file refers to as `what` number `index`.
    pub fn item(&self, what: &str, index: usize) -> Result<&T> {
        self.get(index).ok_or_else(|| invalid!("{what} {index} is out of range: there are {}", self.len()))
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = List<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an array")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<List<T>, A::Error> {
                let mut items = Vec::new();
                while let Some(item) = sequence.next_element()? {
                    limits::LIST_ITEMS.check(items.len() as u64 + 1).map_err(de::Error::custom)?;
                    limits::reserve(&mut items, 1).map_err(de::Error::custom)?;
                    items.push(item);
                }
                Ok(List(items))
            }
        }
        deserializer.deserialize_seq(Visitor(PhantomData))
    }
}

/// The extension `name` of some object, if it has it.
pub(super) fn extension<'a, T: Deserialize<'a>>(extensions: Option<&'a Extensions>, name: &str) -> Result<Option<T>> {
    let value = extensions.and_then(|extensions| extensions.get(name));
    value.map(|value| T::deserialize(value).map_err(|error| invalid!("{name}: {error}"))).transpose()
}

pub(super) fn valid<T: Copy>(checked: &Checked<T>, field: &str) -> Result<T> {
    match checked {
        Checked::Valid(value) => Ok(*value),
        Checked::Invalid => Err(invalid!("its {field} is not one that glTF defines")),
    }
}
