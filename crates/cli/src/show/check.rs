//! `show check`: finding all that would make a show skip a cue.

use std::path::{Path, PathBuf};

use clap::Args;
use cyclorama::{Error, Progress};
use cyclorama_assets::Cache;
use cyclorama_content::kind_name;
use cyclorama_files::numbered;
use cyclorama_media::is_film;
use cyclorama_site::Site;

use crate::cues::{Cue, CueItem, CueList, Mistake, Mistakes};
use crate::films::{NO_FILM, read_subtitles};
use crate::print::print;
use crate::viewer::{Views, viewpoints_of};

#[derive(Args)]
pub struct Check {
    /// The show file
    file: PathBuf,
    /// Only see that the files are there, without reading them
    #[arg(long)]
    quick: bool,
}

impl Check {
    pub fn run(self) -> Result<(), Error> {
        let list = CueList::load(&self.file)?;
        let progress = Progress::default();
        let mut mistakes = Vec::new();
        for cue in &list.cues {
            mistakes.extend(check_views(cue).err());
            self.check_items(cue, &progress, &mut mistakes);
            if cue.seconds.is_some_and(|seconds| cue.fade_seconds > seconds) {
                self.warn(cue.line, "the cue ends before its fade does", &progress);
            }
            if cue.seconds.is_some_and(|seconds| {
                cue.flight.iter().map(|leg| leg.seconds + leg.hold_seconds).sum::<f64>() > seconds
            }) {
                self.warn(cue.line, "the cue ends before its flight does", &progress);
            }
        }
        drop(progress);
        Mistakes::refuse(&self.file, mistakes)?;
        let cues = if list.cues.len() == 1 { "cue" } else { "cues" };
        print(format_args!("{} has {} {cues}, and no mistakes", self.file.display(), list.cues.len()))
    }

    /// Reading a file leaves it in the cache, so the show need not read it again.
    fn check_items(&self, cue: &Cue, progress: &Progress, mistakes: &mut Vec<Mistake>) {
        let mut note = |line, cause: &dyn std::fmt::Display| {
            mistakes.push(Mistake { line, message: cyclorama_files::without_error_numbers(cause) });
        };
        let mut descriptions = Vec::new();
        // Only reading a model or a volume tells whether it has time steps.
        let may_play =
            |written: &CueItem| is_film(written.file()) || self.quick && kind_name(&written.item) != "picture";
        let mut has_duration = cue.items.iter().any(may_play);
        // A live source is not opened, since it need not be there yet, and may be in use.
        for written in cue.items.iter().filter(|written| written.item.path().is_some()) {
            if let Some(Err(cause)) = written.subtitles.as_deref().map(read_subtitles) {
                note(written.line, &cause);
            }
            if let Err((file, cause)) = find_files(written) {
                note(written.line, &format!("cannot read {}: {cause}", file.display()));
            } else if !self.quick {
                match crate::prepare::prepare(
                    std::slice::from_ref(&written.item),
                    Site::small_wall().wall_px(),
                    &Cache::user(),
                    progress,
                ) {
                    Ok(assets) => {
                        for asset in assets {
                            asset.warnings.iter().for_each(|warning| self.warn(written.line, warning, progress));
                            has_duration |= asset.steps.is_some();
                            descriptions.push(asset.description);
                        }
                    }
                    Err(cause) => note(written.line, &cause),
                }
            }
        }
        if cue.ends_with_film && !has_duration {
            note(cue.line, &NO_FILM);
        }
        if let Err(cause) = cyclorama_content::check_counts(descriptions.iter()) {
            note(cue.line, &cause);
        }
    }

    fn warn(&self, line: usize, warning: &str, progress: &Progress) {
        progress.suspend(|| tracing::warn!("{}, line {line}: {warning}", self.file.display()));
    }
}

/// Fails with the first of an item's files that is not there.
fn find_files(written: &CueItem) -> Result<(), (&Path, Error)> {
    let file = written.file();
    let is_numbered = numbered::is_pattern(file);
    if is_numbered {
        numbered::files(file).map_err(|cause| (file, cause.into()))?;
    }
    let is_folder_of_slices = file.is_dir() && kind_name(&written.item) == "volume";
    let own = Some(file).filter(|_| !is_numbered && !is_folder_of_slices);
    let mut files = own.into_iter().chain(written.item.reading.sound.as_deref());
    files.try_for_each(|file| cyclorama_files::open(file).map(drop).map_err(|cause| (file, cause.into())))
}

fn check_views(cue: &Cue) -> Result<(), Mistake> {
    let viewpoints = viewpoints_of(cue);
    viewpoints
        .read()
        .map_err(|error| Mistake { line: cue.line, message: cyclorama_files::without_error_numbers(error) })?;
    Views::of(cue, &viewpoints).map(drop)
}
