//! The paths in a show file, which is often written on Windows or on a Mac.

use std::path::{Path, PathBuf};

use cyclorama_assets::volume::Preset;

/// The keys whose values are paths.
const PATH_KEYS: [&str; 6] = ["file", "sound", "subtitles", "transfer", "viewpoints", "allow_folder"];

/// The text of a show file, with a slash for each backslash that separates the parts of a path in double quotes. To TOML,
/// `"slides\title.png"` has a tab in it, and `"models\scan.ply"` is an error. Every byte keeps its place.
pub fn with_forward_slashes(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for (equals, _) in text.match_indices('=') {
        let before = text[..equals].trim_end_matches([' ', '\t']);
        let mut before_keys = PATH_KEYS.iter().filter_map(|key| before.strip_suffix(key));
        let is_path =
            before_keys.any(|before| !before.ends_with(|letter: char| letter.is_alphanumeric() || letter == '_'));
        if is_path && let Some(value) = text[equals + 1..].trim_start_matches([' ', '\t']).strip_prefix('"') {
            replace_backslashes(&mut bytes[text.len() - value.len()..]);
        }
    }
    String::from_utf8(bytes).expect("only ASCII letters were replaced")
}

/// Goes as far as the string's closing quote. Escapes of Unicode letters stay, since programs write accents so.
fn replace_backslashes(string: &mut [u8]) {
    let has_digits =
        |rest: &[u8], count| rest.get(..count).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    let mut index = 0;
    loop {
        match &mut string[index..] {
            [] | [b'"' | b'\n', ..] => return,
            [b'\\', b'u', rest @ ..] if has_digits(rest, 4) => {}
            [b'\\', b'U', rest @ ..] if has_digits(rest, 8) => {}
            // TOML's own way to write a backslash needs no help.
            [b'\\', b'\\', ..] => index += 1,
            [backslash @ b'\\', ..] => *backslash = b'/',
            _ => {}
        }
        index += 1;
    }
}

/// Finds what a show file in `folder` means by a path, or says why that is unclear.
pub(super) fn resolve(folder: &Path, written: &str) -> Result<PathBuf, &'static str> {
    let path = written.replace('\\', "/");
    let find = |path: &str| cyclorama_files::find_alike(folder, Path::new(path));
    match written.as_bytes() {
        [] => Err("this path is empty"),
        // The show was written elsewhere, and its files may have come along. So ever shorter ends of the path are tried.
        [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..] | [b'\\', b'\\', ..] => {
            let ends = path.match_indices('/').map(|(slash, _)| path[slash..].trim_start_matches('/'));
            let found = ends.filter(|end| !end.is_empty()).map(find).find(|path| path.exists());
            found.ok_or("this path names a drive or a server of Windows; write it relative to the show file")
        }
        _ => Ok(find(&path)),
    }
}

/// Whether a transfer function is one of ours, and so names no file.
pub(super) fn is_preset(transfer: &Path) -> bool {
    Preset::ALL.iter().any(|(name, _)| transfer.as_os_str().eq_ignore_ascii_case(name))
}
