//! Finding the pictures that are textures of models, and the pieces of collections, without reading any geometry.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use serde::Deserialize;

/// The most that is read of a material library or of a glTF file's JSON.
const MAX_TEXT_BYTES: u64 = 32 << 20;
const MAX_PLY_HEADER_BYTES: u64 = 64 << 10;
/// A GLB file's header and that of its first chunk, which ends with that chunk's length and type.
const GLB_HEADER_BYTES: usize = 20;

/// The textures that one file names, as of one version of that file.
struct References {
    version: (u64, Option<SystemTime>),
    names: Vec<String>,
}

/// Remembers what each file names, so that a listing reads only the files that have changed.
#[derive(Default)]
pub struct TextureIndex(HashMap<PathBuf, References>);

impl TextureIndex {
    /// The textures that these models and material libraries name. Other files are forgotten.
    pub fn update(&mut self, files: Vec<(PathBuf, Metadata)>) -> Textures {
        let mut earlier = std::mem::take(&mut self.0);
        let mut textures = HashSet::new();
        for (path, metadata) in files {
            let version = (metadata.len(), metadata.modified().ok());
            let known = earlier.remove(&path).filter(|known| known.version == version);
            let references = known.unwrap_or_else(|| References { version, names: read(&path).unwrap_or_default() });
            for name in &references.names {
                let name = PathBuf::from(name.replace('\\', "/"));
                textures.insert(comparable(&path.with_file_name(&name)));
                // The readers also look beside the model, since exporters write paths of the author's machine.
                if !path.with_file_name(&name).exists() {
                    textures.insert(comparable(&path.with_file_name(name.file_name().unwrap_or_default())));
                }
            }
            self.0.insert(path, references);
        }
        Textures(textures)
    }
}

pub struct Textures(HashSet<String>);

impl Textures {
    pub fn contains(&self, picture: &Path) -> bool {
        self.0.contains(&comparable(picture))
    }
}

/// Whether a file of this name can name textures or pieces.
pub fn may_name_textures(path: &Path) -> bool {
    matches!(extension(path).as_str(), "mtl" | "gltf" | "glb" | "ply") || is_collection(path)
}

/// Whether a file of this name is one of VTK's lists of other files.
pub fn is_collection(path: &Path) -> bool {
    let extension = extension(path);
    matches!(extension.as_str(), "pvd" | "vtm" | "vtmb" | "series") || extension.starts_with("pvt")
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A path without `..` and in lower case, because the readers find a texture whatever its case.
fn comparable(path: &Path) -> String {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain.to_string_lossy().to_lowercase()
}

fn read(path: &Path) -> io::Result<Vec<String>> {
    let mut file = cyclorama_files::open(path)?;
    let extension = extension(path);
    let max_bytes = match extension.as_str() {
        "ply" => MAX_PLY_HEADER_BYTES,
        "glb" => {
            let mut header = [0; GLB_HEADER_BYTES];
            file.read_exact(&mut header)?;
            let json_bytes = u32::from_le_bytes([header[12], header[13], header[14], header[15]]);
            MAX_TEXT_BYTES.min(json_bytes.into())
        }
        _ => MAX_TEXT_BYTES,
    };
    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes)?;
    let text = cyclorama_files::text(&bytes);
    Ok(match extension.as_str() {
        "mtl" => of_material_library(&text),
        "ply" => of_ply_header(&text),
        _ if is_collection(path) => of_collection(&text),
        _ => of_gltf(&text)?,
    })
}

/// In XML and in JSON alike, the name of a piece stands in quotes after its key.
fn of_collection(text: &str) -> Vec<String> {
    let parts = Vec::from_iter(text.split(['"', '\'']).map(str::trim));
    let mut names = Vec::new();
    for &[earlier, before, value] in parts.array_windows() {
        let attribute = before.strip_suffix('=').and_then(|tag| tag.split_whitespace().next_back());
        if matches!(attribute, Some("file" | "fileName" | "Source")) || earlier == "name" && before == ":" {
            names.push(value.replace("&amp;", "&"));
        }
    }
    names
}

/// Options come before a map's name, which may hold spaces. So each tail of the line counts as a name.
fn of_material_library(text: &str) -> Vec<String> {
    const MAX_WORDS: usize = 32;
    let mut names = Vec::new();
    for line in text.lines() {
        let words: Vec<&str> = line.split_whitespace().take(MAX_WORDS).collect();
        let keyword = words.first().map(|word| word.to_lowercase()).unwrap_or_default();
        if keyword.starts_with("map_") || ["bump", "norm", "disp", "decal", "refl"].contains(&keyword.as_str()) {
            names.extend((1..words.len()).map(|first| words[first..].join(" ").replace('"', "")));
        }
    }
    names
}

fn of_ply_header(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for line in text.lines().take_while(|line| line.trim() != "end_header") {
        if let Some(comment) = line.strip_prefix("comment")
            && let Some((keyword, name)) = comment.trim().split_once(char::is_whitespace)
            && keyword.eq_ignore_ascii_case("TextureFile")
        {
            names.push(name.trim().replace('"', ""));
        }
    }
    names
}

fn of_gltf(json: &str) -> serde_json::Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Root {
        #[serde(default)]
        images: Vec<Image>,
    }
    #[derive(Deserialize)]
    struct Image {
        uri: Option<String>,
    }

    let uris = serde_json::from_str::<Root>(json)?.images.into_iter().filter_map(|image| image.uri);
    let files = uris.filter(|uri| !uri.starts_with("data:"));
    Ok(files.map(|uri| percent_encoding::percent_decode_str(&uri).decode_utf8_lossy().into_owned()).collect())
}
