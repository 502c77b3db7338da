//! The slide show of a folder.

use std::path::{Path, PathBuf};

use cyclorama::graph::Item;
use cyclorama_assets::read::{self, Format, Kind};

use super::{Cue, CueList, MAX_CUES, Mistakes};

const FADE_SECONDS: f64 = 0.5;

impl CueList {
    /// A loop through the pictures and the films in a folder, in the order of their names. Numbers in those count by their values.
    ///
    /// A folder with models or volumes shows those instead, each on a turntable, since its pictures may be their textures.
    pub(super) fn of_folder(folder: &Path, seconds: f64) -> Result<Self, Mistakes> {
        let mut files = Vec::new();
        for entry in folder.read_dir().map_err(|cause| Mistakes::of_file(folder, cause))?.flatten() {
            if !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.path().is_file() {
                files.push(entry.path());
            }
        }
        files.sort();
        files.sort_by(|one, other| {
            alphanumeric_sort::compare_str(one.to_string_lossy().to_lowercase(), other.to_string_lossy().to_lowercase())
        });

        // Each cue is named after its file, in the log and in the console.
        if files.iter().any(|file| read::is_of_a_patient(file)) {
            let cause = "it holds medical scans, which may be named after their patients, so it is no slide show; name one of them";
            return Err(Mistakes::of_file(folder, cause));
        }
        let has_objects = files.iter().any(|file| is_object(file));
        files.retain(|file| if has_objects { is_object(file) } else { read::is_picture(file) || read::is_film(file) });
        if files.is_empty() {
            return Err(Mistakes::of_file(folder, "it is a folder with no pictures, films, models or volumes in it"));
        }
        if files.len() > MAX_CUES {
            return Err(Mistakes::of_file(folder, format!("a slide show may have {MAX_CUES} files at most")));
        }
        let cue = |file: PathBuf| Cue {
            seconds: (!read::is_film(&file)).then_some(seconds),
            ends_with_film: read::is_film(&file),
            fade_seconds: FADE_SECONDS.min(seconds / 2.0),
            turntable: has_objects.then_some(seconds),
            ..Cue::of([Item::file(file)])
        };
        Ok(Self {
            path: Some(folder.to_owned()),
            cues: files.into_iter().map(cue).collect(),
            loops: true,
            ..Self::default()
        })
    }
}

/// Tables and bare voxels are left out, since most `.txt`, `.csv` and `.raw` files hold something else.
fn is_object(file: &Path) -> bool {
    let is_object = |format: &Format| matches!(format.kind(), Kind::Model | Kind::Volume) && !format.is_table();
    Format::of(file).is_some_and(is_object)
        && !file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("raw"))
}
