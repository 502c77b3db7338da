//! The paths that a show names: writing them relative to its file, and keeping them inside the operator's folders.
//! Its live addresses are confined here too.

use std::convert::Infallible;
use std::path::{Component, Path, PathBuf};

use cyclorama_files::numbered;

use super::DocumentError;
use super::tables::TableMut;
use crate::console::folders::Folders;
use crate::console::live::LiveAddresses;
use crate::cues::{Cue, CueItem, CueList};

/// The way from `folder`, whose links are resolved, to the absolute `path`.
pub fn relative(path: &Path, folder: &Path) -> Result<String, DocumentError> {
    // With the links of its folder resolved, the path has no `..` that could lead elsewhere.
    let real_folder = path.parent().and_then(|parent| cyclorama_files::resolve(parent).ok());
    let path = match real_folder.zip(path.file_name()) {
        Some((real_folder, name)) => real_folder.join(name),
        None => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
    };
    let shared = path.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    let upwards = folder.components().skip(shared).map(|_| Component::ParentDir);
    let way = PathBuf::from_iter(upwards.chain(path.components().skip(shared)));
    match way.to_str() {
        Some("") => Ok(".".into()),
        // A show file takes a backslash for Windows' separator.
        Some(text) if !text.contains('\\') => Ok(text.into()),
        _ => Err(DocumentError::UnwritableName(path)),
    }
}

/// Rewrites the paths of a cue's table, so that they lead to the same files from `folder`.
pub fn rebase(table: &mut TableMut<'_>, cue: &Cue, folder: &Path) -> Result<(), DocumentError> {
    rewrite(table, cue, |path| relative(path, folder))
}

/// Rewrites the paths of a cue's table, so that they lead to the same files from anywhere.
pub fn make_absolute(table: &mut TableMut<'_>, cue: &Cue) {
    let Ok(()) = rewrite::<Infallible>(table, cue, |path| Ok(path.to_string_lossy().into_owned()));
}

fn rewrite<E>(table: &mut TableMut<'_>, cue: &Cue, spell: impl Fn(&Path) -> Result<String, E>) -> Result<(), E> {
    let set = |table: &mut TableMut<'_>, key, path: Option<&Path>| -> Result<(), E> {
        // A transfer function that is no absolute path is a preset.
        if let Some(path) = path.filter(|path| path.is_absolute()) {
            table.set(key, Some(spell(path)?.into()));
        }
        Ok(())
    };
    set(table, "viewpoints", cue.viewpoints.as_deref())?;
    for (mut table, item) in table.list("item").into_iter().zip(&cue.items) {
        let reading = &item.item.reading;
        set(&mut table, "file", Some(item.file()))?;
        set(&mut table, "sound", reading.sound.as_deref())?;
        set(&mut table, "subtitles", item.subtitles.as_deref())?;
        set(&mut table, "transfer", reading.transfer.as_deref())?;
        set(&mut table, "allow_folder", reading.allowed_folders.first().map(PathBuf::as_path))?;
    }
    Ok(())
}

/// Refuses a show that names anything outside the folders, whether or not that exists, or a live address that the console
/// was not given.
pub fn confine(list: &CueList, folders: &Folders, live: &LiveAddresses) -> Result<(), DocumentError> {
    for (number, cue) in (1..).zip(&list.cues) {
        let alone = CueList::of(cue.clone());
        if let Some(path) = alone.named_paths().into_iter().find(|path| !folders.admits(path)) {
            return Err(DocumentError::Outside { cue: number, path: path.to_owned() });
        }
        // Numbered files lie in their pattern's folder, so only a link among them can lead out.
        let mut files = cue.items.iter().flat_map(numbered_files_of);
        if let Some(path) = files.find(|file| file.is_symlink() && !folders.admits(file)) {
            return Err(DocumentError::Outside { cue: number, path });
        }
        if let Some(address) =
            cue.items.iter().filter_map(CueItem::live_address).find(|address| !live.contains(address))
        {
            return Err(DocumentError::AddressNotGiven { cue: number, address: address.to_string() });
        }
    }
    Ok(())
}

/// The numbered files that an item stands for. If they cannot be listed, the player opens none of them, and says why.
pub fn numbered_files_of(item: &CueItem) -> impl Iterator<Item = PathBuf> {
    let files = Some(item.file()).filter(|file| numbered::is_pattern(file)).and_then(|file| numbered::files(file).ok());
    files.into_iter().flatten().map(|(_, file)| file)
}
