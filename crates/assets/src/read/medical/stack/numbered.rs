//! A folder of numbered TIFF files, each of which is one slice.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::layout::is_slice;
use crate::read::medical::folder::{entries, is_other_content, peek};
use crate::read::tiff_file::{PageFormat, Tiff};
use crate::read::{extension, limits};

/// A few pictures of 8 bits are more likely to be slides.
const FEWEST_BYTE_SLICES: usize = 8;
const FEWEST_SLICES: usize = 3;
/// The search ends once so many other files have been seen, if they outnumber the TIFF files.
const MANY_OTHERS: usize = 32;

/// The files of a stack, one for each slice.
pub(super) struct Numbered {
    /// Where a number is missing, the file before it stands in.
    pub files: Vec<PathBuf>,
    /// The numbers that are missing.
    pub missing: Vec<u64>,
}

struct Name {
    path: PathBuf,
    numbers: Vec<u64>,
}

impl Numbered {
    /// `None` unless nearly all that the folder has to show is one run of grey slices. Three of them are looked at.
    pub fn of(folder: &Path) -> Option<Self> {
        let mut by_pattern = BTreeMap::<String, Vec<Name>>::new();
        let mut tiffs = 0;
        let mut others = 0;
        for path in entries(folder).map(|entry| entry.path()) {
            if matches!(&*extension(&path), "tif" | "tiff") {
                tiffs += 1;
                let stem = path.file_stem()?.to_string_lossy().into_owned();
                let digits = stem.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
                let numbers = digits.map(|digits| digits.parse().unwrap_or(0)).collect();
                let pattern = stem.replace(|letter: char| letter.is_ascii_digit(), "");
                by_pattern.entry(pattern).or_default().push(Name { path, numbers });
            } else if is_other_content(&path) {
                others += 1;
            }
            if others > tiffs + MANY_OTHERS || tiffs > 4 * limits::VOLUME_SIDE.most as usize {
                return None;
            }
        }
        let mut names = by_pattern.into_values().max_by_key(Vec::len)?;
        // A scanner leaves a preview or two beside its slices.
        if names.len() < FEWEST_SLICES || 10 * names.len() < 9 * (tiffs + others) {
            return None;
        }
        names.sort_by(|one, other| one.numbers.cmp(&other.numbers));

        let formats = [0, names.len() / 2, names.len() - 1].map(|index| format_of_slice(&names[index].path));
        let format = formats[0].filter(|_| formats.iter().all(|format| *format == formats[0]))?;
        let fits = format.width.max(format.height) <= limits::VOLUME_SIDE.most;
        (fits && (format.bits > 8 || names.len() >= FEWEST_BYTE_SLICES)).then(|| Self::fill(names))?
    }

    /// `None` unless one of the names' numbers counts up evenly with few gaps, and the others stay the same.
    fn fill(names: Vec<Name>) -> Option<Self> {
        let first = &names[0].numbers;
        let place = first.iter().zip(&names[names.len() - 1].numbers).position(|(first, last)| first != last)?;
        let is_alike = |numbers: &[u64]| numbers.len() == first.len() && numbers[place + 1..] == first[place + 1..];
        if !names.iter().all(|name| is_alike(&name.numbers) && name.numbers[..place] == first[..place]) {
            return None;
        }
        let gaps = Vec::from_iter(names.windows(2).map(|pair| pair[1].numbers[place] - pair[0].numbers[place]));
        let stride = *gaps.iter().min().filter(|&&stride| stride > 0)?;
        let missing_count: u64 = gaps.iter().map(|gap| gap / stride - 1).sum();
        if gaps.iter().any(|gap| gap % stride != 0) || missing_count > names.len() as u64 / 10 {
            return None;
        }

        let mut stack = Self { files: Vec::new(), missing: Vec::new() };
        for (name, gap) in names.iter().zip(gaps.into_iter().chain([stride])) {
            stack.files.extend(std::iter::repeat_n(name.path.clone(), (gap / stride) as usize));
            stack.missing.extend((1..gap / stride).map(|later| name.numbers[place] + later * stride));
        }
        Some(stack)
    }
}

/// The format of a file that holds one slice and nothing else.
fn format_of_slice(path: &Path) -> Option<PageFormat> {
    let tiff = Tiff::of(peek(path)?).ok()?;
    let mut pages = tiff.pages();
    let page = pages.next()?.ok()?;
    (pages.next().is_none() && is_slice(&page)).then(|| page.format())
}
