//! Writing a whole file, so that readers find either the old one or the new one.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

use crate::{is_stream, open_stream, resolve};

/// The umask applies to these permissions, as it does to any new file's.
const PERMISSIONS: u32 = 0o666;

/// Makes `path` hold what `write` writes. If that fails, whatever was there stays as it was.
///
/// A symbolic link is followed, an existing file's permissions and owner are kept, and a pipe or a terminal is simply
/// written to. Whether the file may be replaced is for the caller to decide, with [`OutputKind`](crate::OutputKind).
pub fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> io::Result<()> {
    if is_stream(path) {
        return write_buffered(&open_stream(path)?, write);
    }
    let path = resolve(path)?;
    let draft = Draft::beside(&path)?;
    if let Ok(old) = fs::metadata(&path) {
        // Only root may give a file away. For others the new file is their own, as it is after saving in an editor.
        fchown(&draft.file, Some(old.uid()), None).ok();
        fchown(&draft.file, None, Some(old.gid())).ok();
        draft.file.set_permissions(old.permissions())?;
    }
    write_buffered(&draft.file, write)?;
    draft.file.sync_data()?;
    draft.rename_to(&path)
}

/// Makes a new file that appears whole or not at all, and replaces none. It does not wait for the disk, so it suits
/// outputs of many files.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return open_stream(path)?.write_all(bytes);
    }
    let mut draft = Draft::beside(&std::path::absolute(path)?)?;
    draft.file.write_all(bytes)?;
    if path.symlink_metadata().is_ok() {
        return Err(io::Error::new(ErrorKind::AlreadyExists, "another program has made a file of that name meanwhile"));
    }
    match draft.name {
        None => link(&draft.file, path),
        Some(name) => Ok(name.persist(path)?),
    }
}

fn write_buffered(file: &File, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    write(&mut out)?;
    out.flush()
}

/// A file that is being written. Where the file system allows, it has no name, so a killed process leaves nothing.
struct Draft {
    file: File,
    name: Option<TempPath>,
}

impl Draft {
    /// `path` is absolute.
    fn beside(path: &Path) -> io::Result<Self> {
        let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
        if !folder.is_dir() {
            return Err(io::Error::new(ErrorKind::NotFound, "its folder does not exist"));
        }
        if let Ok(file) = cyclorama_platform::unnamed_file_in(folder, PERMISSIONS) {
            return Ok(Self { file, name: None });
        }
        let named = tempfile::Builder::new().permissions(Permissions::from_mode(PERMISSIONS)).tempfile_in(folder);
        // tempfile's own message names the draft, which the user has never heard of.
        let (file, name) = named.map(NamedTempFile::into_parts).map_err(|error| io::Error::from(error.kind()))?;
        Ok(Self { file, name: Some(name) })
    }

    fn rename_to(self, path: &Path) -> io::Result<()> {
        let name = match self.name {
            Some(name) => name,
            // Only a file that has a name can take another's place.
            None => tempfile::Builder::new()
                .make_in(path.with_file_name(""), |name| link(&self.file, name))?
                .into_temp_path(),
        };
        Ok(name.persist(path)?)
    }
}

/// Gives a nameless file its name.
fn link(file: &File, name: &Path) -> io::Result<()> {
    cyclorama_platform::link_descriptor(cyclorama_platform::own_descriptor_path(file), name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_to_no_file_yet_is_followed_and_a_new_file_replaces_none() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink("file", &link).unwrap();
        replace(&link, |out| out.write_all(b"first")).unwrap();
        assert_eq!(create(&file, b"second").unwrap_err().kind(), ErrorKind::AlreadyExists);
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "first");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kept");
        fs::write(&path, "old").unwrap();
        replace(&path, |out| out.write_all(b"half").and(Err(ErrorKind::StorageFull.into()))).unwrap_err();
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_link_stays_a_link_and_its_file_keeps_its_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        replace(&link, |out| out.write_all(b"new")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}
