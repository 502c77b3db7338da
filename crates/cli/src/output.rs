//! Writing a command's result to a file, without losing the one that is there.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use cyclorama::Error;
use cyclorama_files::OutputKind;

/// Refuses a path where a file of this kind would replace something else.
pub fn check(path: &Path, kind: &OutputKind, is_forced: bool) -> Result<(), Error> {
    kind.check(path, is_forced).map_err(|cause| unwritable(path, cause))
}

pub fn write(path: &Path, kind: &OutputKind, is_forced: bool, bytes: &[u8]) -> Result<(), Error> {
    check(path, kind, is_forced)?;
    cyclorama_files::replace(path, |out| out.write_all(bytes)).map_err(|cause| unwritable(path, cause))
}

/// The text with which a file begins, by which an earlier output is recognised.
pub fn beginning(file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.take(1024).read_to_end(&mut bytes)?;
    Ok(cyclorama_files::text(&bytes).into_owned())
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    format!("cannot write {}: {cause}", path.display()).into()
}
