//! Tells from headers alone whether a file holds a volume.

use std::path::{Path, PathBuf};

use cyclorama_files::InputFile;

use super::document::{Content, Syntax};
use super::xml::{self, Element};
use super::{legacy, lists};
use crate::read::limits;

/// How much of a dataset's file is looked at.
const HEADER_BYTES: u64 = 64 << 10;
/// A list of files is read whole, up to this size.
const LIST_BYTES: u64 = 16 << 20;
/// A series of multi-block files of parallel images takes four.
const MOST_FILES: usize = 6;

/// Whether a file is an image that spans three axes and has values, or a collection whose first step is one such image.
///
/// Which folders are allowed is not known here. The reader of either kind refuses a file that lies outside them.
pub(in crate::read) fn holds_volume(path: &Path) -> bool {
    let mut path = path.to_owned();
    for _ in 0..MOST_FILES {
        match look_at(&path) {
            Some(Finding::Volume) => return true,
            Some(Finding::OnlyFile(name)) => path = locate(&path, &name),
            None => break,
        }
    }
    false
}

enum Finding {
    Volume,
    /// The file of a collection's only dataset, or of its first piece.
    OnlyFile(String),
}

fn look_at(path: &Path) -> Option<Finding> {
    let file = InputFile::open(path, limits::FILE_BYTES).ok()?;
    let start = file.read(0..HEADER_BYTES).ok()?;
    let list = match Syntax::of(&start)? {
        Syntax::Legacy => return legacy::announces_volume(&start).then_some(Finding::Volume),
        Syntax::Json => lists::series(&file.read(0..LIST_BYTES).ok()?, 0).ok()?,
        Syntax::Xml => {
            let root = Element::parse(&start, false).ok()?;
            let is_whole = file.bytes() <= HEADER_BYTES;
            match lists::of_xml(&root, 0).ok()? {
                None => return xml::announces_volume(&root, is_whole).then_some(Finding::Volume),
                Some(list) if is_whole => list,
                Some(_) => lists::of_xml(&Element::parse(&file.read(0..LIST_BYTES).ok()?, false).ok()?, 0).ok()??,
            }
        }
    };
    let mut names = Vec::new();
    gather_datasets(list.content, &mut names);
    let [name] = names.try_into().ok()?;
    Some(Finding::OnlyFile(name))
}

/// Adds one file for each dataset.
fn gather_datasets(content: Content, names: &mut Vec<String>) {
    match content {
        Content::File(name) => names.push(name),
        Content::PieceFiles { files, .. } => {
            let first = files.into_iter().find(|file| file.extent.is_some_and(|extent| extent.count() > 0));
            names.extend(first.map(|file| file.name));
        }
        Content::Blocks(blocks) | Content::Levels(blocks) => {
            blocks.into_iter().for_each(|block| gather_datasets(block.content, names))
        }
        Content::Pieces(_) | Content::Unread(_) => {}
    }
}

fn locate(list: &Path, name: &str) -> PathBuf {
    let folder = list.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let name = PathBuf::from(name.replace('\\', "/"));
    let named = folder.join(&name);
    if named.exists() {
        return named;
    }
    let alike = cyclorama_files::find_alike(folder, &name);
    if alike.exists() { alike } else { folder.join(name.file_name().unwrap_or_default()) }
}
