//! The files that a show writes. They are checked before anything slow is done, and left alone until the show has
//! started.

mod frames;
mod lines;

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use cyclorama_files::{OutputKind, check_folder, is_stream, resolve, same_file};
use cyclorama_site::Site;

use self::frames::FrameFolders;
pub(crate) use self::frames::{encode_frame, save_frame};
use self::lines::LineFile;
use crate::Error;
use crate::camera::is_recording;
use crate::error::unwritable;
use crate::options::ShowOptions;
use crate::stats::FrameStats;

const FORCE_OPTION: &str = "--show-force";
const STATS: OutputKind =
    OutputKind { earlier: "an earlier show's stats", recognise: is_stats, force_option: FORCE_OPTION };
const RECORDING: OutputKind =
    OutputKind { earlier: "a path as --record left it", recognise: is_recording, force_option: FORCE_OPTION };

/// No line of stats is longer, on any site.
const MAX_LINE_BYTES: u64 = 16 << 20;

pub(crate) struct Outputs {
    stats: Option<LineFile>,
    recording: Option<LineFile>,
    frames: Option<FrameFolders>,
    /// Each single file that the show may write, after the option that names it.
    named: Vec<(&'static str, PathBuf)>,
    /// Whether all is ready for the frames of the present site.
    is_open: bool,
}

impl Outputs {
    /// `frame_count` is `None` for a show without an end. No file is changed yet.
    pub fn new(options: &ShowOptions, site: &Site, frame_count: Option<u64>) -> Result<Self, Error> {
        let named = [
            ("--stats", &options.stats),
            ("--record", &options.camera.record),
            ("--viewpoints", &options.camera.viewpoints),
        ];
        let mut outputs = Self {
            stats: options.stats.clone().map(|path| LineFile::new(path, &STATS, options.show_force)),
            recording: options.camera.record.clone().map(|path| LineFile::new(path, &RECORDING, options.show_force)),
            frames: options.out.clone().map(|root| FrameFolders::new(root, frame_count, options.show_force)),
            named: named.into_iter().filter_map(|(option, path)| Some((option, path.clone()?))).collect(),
            is_open: false,
        };
        outputs.check(site)?;
        // Waiting for a pipe's reader comes before the nodes start, while a signal still ends the process at once.
        for file in outputs.stats.iter_mut().chain(&mut outputs.recording).filter(|file| is_stream(file.path())) {
            file.open()?;
        }
        Ok(outputs)
    }

    /// Refuses a site on which the show could not write its outputs, or would lose a file by doing so.
    pub fn check(&self, site: &Site) -> Result<(), Error> {
        for (index, (option, path)) in self.named.iter().enumerate().filter(|(_, (_, path))| !is_stream(path)) {
            let twin = self.named[..index].iter().find(|(_, other)| same_file(path, other)).map(|(option, _)| *option);
            let is_taken_by_frames = self.frames.as_ref().is_some_and(|frames| frames.takes(site, path));
            if let Some(other) = twin.or(is_taken_by_frames.then_some("--out")) {
                return Err(format!("{other} and {option} would both write {}; name another", path.display()).into());
            }
        }
        for file in self.stats.iter().chain(&self.recording) {
            file.check()?;
            self.check_folder_of(file.path(), site).map_err(unwritable(file.path()))?;
        }
        if let Some(frames) = &self.frames {
            frames.check(site)?;
        }
        Ok(())
    }

    fn check_folder_of(&self, file: &Path, site: &Site) -> io::Result<()> {
        if file.exists() {
            return Ok(());
        }
        let folder = resolve(file)?.with_file_name("");
        if !folder.exists() && !self.frames.as_ref().is_some_and(|frames| frames.makes(site, &folder)) {
            return Err(io::Error::new(ErrorKind::NotFound, "its folder does not exist"));
        }
        check_folder(&folder)
    }

    /// Call it before each frame. Before the first on a site, it clears away an earlier show's stats and pictures.
    pub fn open(&mut self, site: &Site) -> Result<(), Error> {
        if self.is_open {
            return Ok(());
        }
        // Only now are all inputs known, since the application has loaded its own.
        self.check(site)?;
        if let Some(frames) = &self.frames {
            frames.make_folders(site)?;
        }
        if let Some(stats) = &mut self.stats {
            stats.open()?;
        }
        if let Some(frames) = &mut self.frames {
            frames.clear(site)?;
        }
        self.is_open = true;
        Ok(())
    }

    /// The next frame is on another site, which may have other displays.
    pub fn change_site(&mut self) {
        self.is_open = false;
    }

    pub fn wants_stats(&self) -> bool {
        self.stats.is_some()
    }

    pub fn add_stats(&mut self, line: &[u8]) -> Result<(), Error> {
        self.stats.as_mut().map_or(Ok(()), |stats| stats.append(line))
    }

    /// Adds lines to the recording. An earlier recording lasts until this is first called, when a frame has been drawn.
    pub fn record(&mut self, lines: &str) -> Result<(), Error> {
        self.recording.as_mut().map_or(Ok(()), |recording| recording.append(lines.as_bytes()))
    }
}

/// Whether every line is a frame's. Only the first is parsed, since there may be millions.
fn is_stats(file: File) -> io::Result<bool> {
    const START: &[u8] = b"{\"frame\":";
    let mut file = BufReader::new(file);
    let mut line = Vec::new();
    file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    serde_json::from_slice::<FrameStats>(&line)?;
    loop {
        line.clear();
        if file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(true);
        }
        // A full disk may have cut the last line short.
        if !line.starts_with(START) && !START.starts_with(&line) {
            return Ok(false);
        }
    }
}
