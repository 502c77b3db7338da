//! Opens a model and the files that it refers to, and keeps the latter inside the folders allowed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use memmap2::Mmap;

use super::ReadOptions;
use super::error::{Cause, Result};
use super::limits;

pub(super) fn map(path: &Path) -> Result<Mmap> {
    // Checked first, because opening a named pipe blocks.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(Cause::NotAFile);
    }
    if metadata.len() == 0 {
        return Err(Cause::Empty);
    }
    let file = File::open(path)?;
    // SAFETY: the map is read-only and lives only while the model is read. As with any mapped file, we rely on
    // no other program rewriting it meanwhile.
    let mapped = unsafe { Mmap::map(&file) };
    mapped.map_err(|error| match error.kind() {
        ErrorKind::OutOfMemory => Cause::Memory(metadata.len()),
        _ => error.into(),
    })
}

/// The buffers, material libraries and textures of one model.
pub(super) struct SideFiles {
    folder: PathBuf,
    /// With links resolved; the model's own folder is among them.
    allowed: Vec<PathBuf>,
    looked_for: BTreeSet<PathBuf>,
}

impl SideFiles {
    pub fn of(model: &Path, options: &ReadOptions) -> Result<Self> {
        let folder = std::path::absolute(model)?.parent().ok_or(Cause::NotAFile)?.canonicalize()?;
        let mut allowed = vec![folder.clone()];
        for extra in &options.allowed_folders {
            let place = || format!("--allow-folder {}", extra.display());
            allowed.push(extra.canonicalize().map_err(|error| Cause::from(error).at(place()))?);
        }
        Ok(Self { folder, allowed, looked_for: BTreeSet::new() })
    }

    /// Maps the file that [`Self::locate`] finds.
    pub fn open(&mut self, name: &str) -> Result<Mmap> {
        map(&self.locate(name)?)
    }

    /// Maps the file that [`Self::locate_or_beside`] finds.
    pub fn open_or_beside(&mut self, name: &str) -> Result<Mmap> {
        map(&self.locate_or_beside(name)?)
    }

    /// Finds `name`, relative to the model's folder. As on Windows, backslashes separate and case may differ.
    fn locate(&mut self, name: &str) -> Result<PathBuf> {
        limits::SIDE_FILES.check(self.looked_for.len() as u64 + 1)?;
        let name = PathBuf::from(name.replace('\\', "/"));
        let mut path = self.folder.join(&name);
        if !path.exists() {
            let alike = name.components().fold(self.folder.clone(), join_ignoring_case);
            self.looked_for.insert(std::mem::replace(&mut path, alike));
        }
        self.looked_for.insert(path.clone());
        let real = path.canonicalize()?;
        if !self.allowed.iter().any(|folder| real.starts_with(folder)) {
            return Err(Cause::Outside(real.parent().unwrap_or(&real).to_owned()));
        }
        Ok(real)
    }

    /// As [`Self::locate`], but also looks beside the model: exporters often write paths of the author's machine.
    pub fn locate_or_beside(&mut self, name: &str) -> Result<PathBuf> {
        self.locate(name).or_else(|cause| match name.rsplit_once(['/', '\\']) {
            Some((_, file_name)) => self.locate(file_name).map_err(|_| cause),
            None => Err(cause),
        })
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.looked_for.into_iter().collect()
    }
}

fn join_ignoring_case(folder: PathBuf, part: Component) -> PathBuf {
    let exact = folder.join(part);
    if exact.exists() {
        return exact;
    }
    let wanted = part.as_os_str().to_string_lossy().to_lowercase();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let alike = entries.filter(|entry| entry.file_name().to_string_lossy().to_lowercase() == wanted);
    alike.map(|entry| entry.path()).min().unwrap_or(exact)
}
