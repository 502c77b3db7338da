//! Finding the files that a site names, and taking their text.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// A wall of a thousand displays takes a twentieth of this in TOML, and half in nDisplay's JSON.
pub(crate) const MAX_TEXT_BYTES: u64 = 4 << 20;
/// No file has a longer one on Linux.
const MAX_PATH_BYTES: usize = 4096;

/// The file that a site file in `folder` means. Paths are often written on Windows, or on a disk that the files have
/// since left: if there is no such file, ever shorter ends of the path are looked for in `folder`.
pub(crate) fn locate(folder: &Path, written: &str) -> PathBuf {
    let written = written.replace('\\', "/");
    let slashes = written.match_indices('/').filter(|(at, _)| written.len() - at <= MAX_PATH_BYTES);
    let ends = slashes.map(|(at, _)| written[at..].trim_start_matches('/'));
    let as_written = Some(folder.join(&written)).filter(|path| path.exists());
    let found = as_written.or_else(|| ends.map(|end| folder.join(end)).find(|path| path.is_file()));
    let has_drive = written.get(1..3) == Some(":/");
    let path = found.unwrap_or_else(|| folder.join(&written));
    if has_drive && !path.is_file() { written.into() } else { std::path::absolute(&path).unwrap_or(path) }
}

/// Whether the file at `path` is a zip archive.
pub(crate) fn is_archive(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    cyclorama_files::open(path)?.take(2).read_to_end(&mut start)?;
    Ok(start == b"PK")
}

/// The text that `bytes` hold, with line feeds for line ends.
pub(crate) fn text(bytes: &[u8]) -> String {
    cyclorama_files::text(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

/// The text of a site file, or of a file that it includes.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    cyclorama_files::read(path, MAX_TEXT_BYTES).map(|bytes| text(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calibration_files_are_found_beside_the_site_file_however_they_were_written() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        for written in ["src/lib.rs", r"src\lib.rs", r"D:\dome\src\lib.rs", "/elsewhere/src/lib.rs"] {
            assert_eq!(locate(folder, written), folder.join("src/lib.rs"));
        }
        assert_eq!(locate(folder, "absent.png"), folder.join("absent.png"));
        assert_eq!(locate(folder, &("a/".repeat(1 << 20) + "src/lib.rs")), folder.join("src/lib.rs"));
    }
}
