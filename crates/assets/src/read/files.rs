//! Opens a model and the files that it refers to, and keeps the latter inside the folders allowed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use super::ReadOptions;
use super::error::{Cause, Result, invalid};
use super::limits;

/// The file is copied, because a mapped one that another program cuts short would end the process.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = cyclorama_files::read(path, limits::FILE_BYTES)?;
    if bytes.is_empty() { Err(Cause::Empty) } else { Ok(bytes) }
}

/// The bytes of a side file, shared by all that refer to it.
pub(super) struct SideFile(Arc<Vec<u8>>);

impl Deref for SideFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The buffers, material libraries and textures of one model.
pub(super) struct SideFiles {
    folder: PathBuf,
    /// With links resolved; the model's own folder is among them.
    allowed: Vec<PathBuf>,
    looked_for: BTreeSet<PathBuf>,
    in_use: BTreeMap<PathBuf, Weak<Vec<u8>>>,
    /// Why the model must be refused even though it could do without the file: that file changed while it was read.
    changed: Option<Cause>,
}

impl SideFiles {
    pub fn of(model: &Path, options: &ReadOptions) -> Result<Self> {
        let folder = std::path::absolute(model)?
            .parent()
            .ok_or(std::io::Error::from(ErrorKind::IsADirectory))?
            .canonicalize()?;
        let mut allowed = vec![folder.clone()];
        for extra in &options.allowed_folders {
            let place = || format!("--allow-folder {}", extra.display());
            allowed.push(extra.canonicalize().map_err(|error| Cause::from(error).at(place()))?);
        }
        Ok(Self { folder, allowed, looked_for: BTreeSet::new(), in_use: BTreeMap::new(), changed: None })
    }

    /// Reads the file that [`Self::locate`] finds.
    pub fn open(&mut self, name: &str) -> Result<SideFile> {
        self.locate(name).and_then(|path| self.read(path))
    }

    /// Reads the file that [`Self::locate_or_beside`] finds.
    pub fn open_or_beside(&mut self, name: &str) -> Result<SideFile> {
        self.locate_or_beside(name).and_then(|path| self.read(path))
    }

    /// Finds `name`, relative to the model's folder. As on Windows, backslashes separate and case may differ.
    fn locate(&mut self, name: &str) -> Result<PathBuf> {
        let is_garbled = name.contains(char::REPLACEMENT_CHARACTER);
        limits::SIDE_FILES.check(self.looked_for.len() as u64 + 1)?;
        let name = PathBuf::from(name.replace('\\', "/"));
        let mut path = self.folder.join(&name);
        if !path.exists() {
            let alike = cyclorama_files::find_alike(&self.folder, &name);
            self.looked_for.insert(std::mem::replace(&mut path, alike));
        }
        self.looked_for.insert(path.clone());
        let real = path.canonicalize().map_err(|error| match is_garbled {
            true => invalid!("its name cannot be read; save the model as UTF-8, and any material library too"),
            false => error.into(),
        })?;
        self.confine(real)
    }

    /// Passes on a path without links if it lies in one of the allowed folders.
    pub fn confine(&self, real: PathBuf) -> Result<PathBuf> {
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

    fn read(&mut self, path: PathBuf) -> Result<SideFile> {
        if let Some(bytes) = self.in_use.get(&path).and_then(Weak::upgrade) {
            return Ok(SideFile(bytes));
        }
        let bytes = read(&path).map(Arc::new).inspect_err(|cause| {
            // The system's own errors never have this kind.
            if matches!(cause, Cause::Io(error) if error.kind() == ErrorKind::Other) {
                self.changed = Some(invalid!("{cause}").at(path.display()));
            }
        })?;
        self.in_use.insert(path, Arc::downgrade(&bytes));
        Ok(SideFile(bytes))
    }

    /// Every path that was looked for.
    pub fn finish(self) -> Result<Vec<PathBuf>> {
        self.changed.map_or_else(|| Ok(self.looked_for.into_iter().collect()), Err)
    }
}
