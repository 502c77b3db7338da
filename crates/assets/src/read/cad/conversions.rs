//! What converters have made, kept from show to show. An entry is its checksum, the notes, a zero byte and the GLB.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::part_name;
use crate::Axis;
use crate::model::{Material, Model};
use crate::read::error::Result;
use crate::read::files::SideFiles;
use crate::read::{gltf, limits};

const MOST_BYTES: u64 = 2_000_000_000;

pub(super) struct Conversion {
    /// Lines of the form `KIND: TEXT`.
    pub notes: String,
    /// It is empty if there is nothing to draw.
    pub glb: Vec<u8>,
}

impl Conversion {
    /// The text of each note of one kind.
    pub fn notes(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.notes.lines().filter_map(move |line| Some(line.strip_prefix(kind)?.strip_prefix(':')?.trim()))
    }

    /// Reads the GLB, in which Z is up.
    pub fn model(&self, files: &mut SideFiles) -> Result<Model> {
        let mut model = match self.glb.is_empty() {
            true => Model::default(),
            false => gltf::read_converted(&self.glb, files).map_err(|cause| cause.at("after its conversion"))?.model,
        };
        // These formats give only colours, and glTF would make a metal of a material that says no more.
        for material in &mut model.materials {
            *material = Material { base_color: material.base_color, alpha: material.alpha, ..Material::default() };
        }
        model.metadata.up = Some(Axis::Z);
        model.warnings.extend(self.notes("warning").map(part_name));
        Ok(model)
    }
}

/// A folder of conversions, each named by the hash of its inputs.
pub(super) struct Conversions {
    folder: Option<PathBuf>,
}

impl Conversions {
    /// `cyclorama/converted` in the user's cache folder. Tests run the converters each time instead.
    pub fn user() -> Self {
        let folder = dirs::cache_dir().filter(|_| !cfg!(test));
        folder.map_or_else(Self::none, |folder| Self::at(folder.join("cyclorama/converted")))
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { folder: Some(folder) }
    }

    /// A cache that keeps nothing.
    pub fn none() -> Self {
        Self { folder: None }
    }

    pub fn find(&self, key: blake3::Hash) -> Option<Conversion> {
        let entry = self.folder.as_ref()?.join(key.to_string());
        let mut bytes = cyclorama_files::read(&entry, limits::FILE_BYTES).ok()?;
        let (checksum, contents) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        if blake3::hash(contents) != *checksum {
            return None;
        }
        let notes = String::from_utf8(contents[..memchr::memchr(0, contents)?].to_vec()).ok()?;
        bytes.drain(..=blake3::OUT_LEN + notes.len());
        // The time orders eviction. A read-only cache still serves.
        File::open(&entry).and_then(|file| file.set_modified(SystemTime::now())).ok();
        Some(Conversion { notes, glb: bytes })
    }

    pub fn keep(&self, key: blake3::Hash, conversion: &Conversion) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        fs::create_dir_all(folder)?;
        shrink_to(folder, MOST_BYTES.saturating_sub(conversion.glb.len() as u64))?;
        let notes = conversion.notes.replace('\0', " ") + "\0";
        let checksum = blake3::Hasher::new().update(notes.as_bytes()).update(&conversion.glb).finalize();
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        for part in [checksum.as_bytes(), notes.as_bytes(), &conversion.glb] {
            file.write_all(part)?;
        }
        file.persist(folder.join(key.to_string()))?;
        Ok(())
    }
}

/// Removes the least recently used files.
fn shrink_to(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.flatten().filter_map(|entry| Some((entry.metadata().ok()?, entry.path())));
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|(metadata, _)| metadata.modified().ok());
    let mut bytes = 0;
    for (metadata, path) in entries.iter().rev() {
        bytes += metadata.len();
        if bytes > most_bytes {
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_least_recently_used_make_room() {
        let folder = tempfile::tempdir().unwrap();
        for (name, seconds) in [("a", 3), ("b", 1), ("c", 2)] {
            let mut file = File::create(folder.path().join(name)).unwrap();
            file.write_all(&[0; 10]).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        shrink_to(folder.path(), 25).unwrap();
        assert_eq!(["a", "b", "c"].map(|name| folder.path().join(name).exists()), [true, false, true]);
    }
}
