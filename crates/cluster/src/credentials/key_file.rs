//! Writing a file of credentials so that whoever needs it can read it, also when root writes it.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

/// Replaces the file all at once. It keeps its owner, group, mode and access list, or else stays as it was. A new file
/// is for the folder's owner only.
pub(super) fn write(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let path = folder.join(name);
    // tempfile's own message names the draft, which the user has never heard of.
    let mut draft = tempfile::NamedTempFile::new_in(folder).map_err(|error| io::Error::from(error.kind()))?;
    match path.metadata() {
        Ok(old) => copy_access(&path, &old, draft.as_file())?,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            // Only root may give a file away. For any other user, the file is rightly their own.
            let folder = folder.metadata()?;
            fchown(draft.as_file(), Some(folder.uid()), Some(folder.gid())).ok();
        }
        Err(error) => return Err(error),
    }
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}

fn copy_access(path: &Path, old: &Metadata, new: &File) -> io::Result<()> {
    let changed = fchown(new, Some(old.uid()), Some(old.gid()));
    let group_has_access = old.mode() & 0o070 != 0;
    if changed.is_err() && (group_has_access || new.metadata()?.uid() != old.uid()) {
        return Err(io::Error::other("its owner and group cannot be kept; run this as its owner, or with sudo"));
    }
    new.set_permissions(old.permissions())?;
    cyclorama_platform::copy_access_list(path, new)
}
