//! Series of numbered files. Their name has `%05d` or `#####` in place of the number.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Whether a path stands for numbered files. A file that really has such a name does not.
pub fn is_pattern(path: &Path) -> bool {
    parts(path).is_some() && !path.exists()
}

/// The files that a pattern stands for, each after its number and in that order. There is at least one.
pub fn files(pattern: &Path) -> io::Result<Vec<(u32, PathBuf)>> {
    let (before, after) = parts(pattern).ok_or_else(|| io::Error::other("its name has no place for a number"))?;
    let number_of = |name: &str| {
        let digits = name.strip_prefix(before)?.strip_suffix(after)?;
        digits.bytes().all(|digit| digit.is_ascii_digit()).then(|| digits.parse::<u32>().ok())?
    };

    let mut files = Vec::new();
    for entry in pattern.with_file_name(".").read_dir()? {
        let name = entry?.file_name();
        files.extend(name.to_str().and_then(number_of).map(|number| (number, pattern.with_file_name(&name))));
    }
    files.sort();
    let refusal = match files.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some([(_, one), (_, other)]) => format!("{} and {} have the same number", one.display(), other.display()),
        _ if files.is_empty() => "its folder has no files with such names".into(),
        _ => return Ok(files),
    };
    Err(io::Error::other(refusal))
}

/// What a pattern's name has before the number, and after it.
fn parts(pattern: &Path) -> Option<(&str, &str)> {
    let name = pattern.file_name()?.to_str()?;
    let place = placeholder(name)?;
    Some((&name[..place.start], &name[place.end..]))
}

/// Where a name has its last `%d`, `%05d` or run of `#`.
fn placeholder(name: &str) -> Option<Range<usize>> {
    let printed = name.rmatch_indices('%').find_map(|(start, _)| {
        let rest = name[start + 1..].trim_start_matches(|letter: char| letter.is_ascii_digit()).strip_prefix('d')?;
        Some(start..name.len() - rest.len())
    });
    printed.or_else(|| {
        let end = name.rfind('#')? + 1;
        Some(name[..end].trim_end_matches('#').len()..end)
    })
}
