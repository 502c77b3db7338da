//! The files that a show writes. They are checked before anything slow is done, and left alone until the show has
//! started.

mod alpha;
mod assembler;
mod assembly;
mod error;
mod frames;
mod lines;
mod picture_writer;
mod screenshot_files;
mod target;
mod unfolding;

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use cyclorama_files::{OutputKind, check_folder, is_stream, resolve, same_file};
use cyclorama_site::Site;
use serde_bytes::ByteBuf;

use self::assembler::Assembler;
use self::assembly::Order;
use self::error::{FORCE_OPTION, OutputError, unwritable};
use self::frames::FrameFolders;
pub(crate) use self::frames::{encode_frame, save_frame};
use self::lines::LineFile;
use self::picture_writer::PictureWriter;
pub(crate) use self::screenshot_files::ScreenshotFiles;
use self::target::Target;
pub(crate) use self::target::{is_assembled, validate};
use crate::camera::is_recording;
use crate::error::Error;
use crate::options::{Mode, ShowOptions};
use crate::stats::FrameStats;
use crate::subframes::Subframes;

const STATS: OutputKind =
    OutputKind { earlier: "an earlier show's stats", recognise: is_stats, force_option: FORCE_OPTION };
const RECORDING: OutputKind =
    OutputKind { earlier: "a path as --record left it", recognise: is_recording, force_option: FORCE_OPTION };

/// No line of stats is longer, on any site.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// A single file that the show may write, and the option that names it.
struct NamedFile {
    option: &'static str,
    path: PathBuf,
}

/// Lines are written by other threads. In `view`, adding one for a pipe or a terminal never waits. Otherwise it waits
/// while the queue is full, and fails after the show's deadline.
pub(crate) struct Outputs {
    stats: Option<LineFile>,
    recording: Option<LineFile>,
    frames: Option<FrameFolders>,
    pictures: Option<PictureWriter>,
    /// What the coordinator is to make of the nodes' pixels, unless they save their own pictures.
    order: Option<Order>,
    /// It carries that order out, from the first frame on.
    assembler: Option<Assembler>,
    named: Vec<NamedFile>,
    is_forced: bool,
    deadline: Duration,
    stop: Arc<AtomicBool>,
    /// Whether all is ready for the frames of the present site.
    is_open: bool,
}

impl Outputs {
    /// `frame_count` is `None` for a show without an end. No file is changed yet.
    pub fn new(
        options: &ShowOptions,
        site: &Site,
        frame_count: Option<u64>,
        mode: Mode,
        stop: &Arc<AtomicBool>,
    ) -> Result<Self, Error> {
        let name = |option, path: &Option<PathBuf>| Some(NamedFile { option, path: path.clone()? });
        let folder = options.out.clone().filter(|out| Target::of(out) == Target::Folder);
        let order = options.out.clone().filter(|_| is_assembled(options, mode)).map(|path| Order {
            target: Target::of(&path),
            path,
            subframes: Subframes::new(options, mode),
            unfolds: options.unfold,
            frame_count: frame_count.expect("only \"render\" assembles pictures, and it has an end"),
        });
        if let Some(Order { path, target, unfolds, frame_count, .. }) = &order {
            target.check_fit(path, site, *unfolds, *frame_count)?;
        }
        let named = [
            name("--out", &options.out).filter(|_| folder.is_none()),
            name("--stats", &options.stats),
            name("--record", &options.camera.record),
            name("--viewpoints", &options.camera.viewpoints),
        ];
        let deadline = Duration::from_secs_f64(options.deadline);
        let mut outputs = Self {
            stats: options.stats.as_deref().map(|path| LineFile::new(path, &STATS, options, mode, stop.clone())),
            recording: options
                .camera
                .record
                .as_deref()
                .map(|path| LineFile::new(path, &RECORDING, options, mode, stop.clone())),
            frames: folder.clone().map(|root| FrameFolders::new(root, frame_count, options.unfold, options.force)),
            pictures: folder.filter(|_| order.is_none()).map(|root| PictureWriter::start(root, deadline)),
            order,
            assembler: None,
            named: named.into_iter().flatten().collect(),
            is_forced: options.force,
            deadline,
            stop: stop.clone(),
            is_open: false,
        };
        outputs.check(site)?;
        // Opening a stream loses nothing, and its reader then sees it end even if the show cannot start.
        for file in outputs.stats.iter_mut().chain(&mut outputs.recording) {
            if is_stream(file.path()) {
                file.open()?;
            }
        }
        Ok(outputs)
    }

    /// Refuses a site on which the show could not write its outputs, or would lose a file by doing so.
    pub fn check(&self, site: &Site) -> Result<(), Error> {
        self.check_names(site)?;
        for file in self.stats.iter().chain(&self.recording) {
            file.check()?;
            self.check_folder_of(file.path(), site).map_err(unwritable(file.path()))?;
        }
        if let Some(frames) = &self.frames {
            frames.check(site)?;
        }
        if let Some(Order { path, target, .. }) = &self.order
            && let Some(kind) = target.kind()
        {
            kind.check(path, self.is_forced)
                .and_then(|()| self.check_folder_of(path, site))
                .map_err(unwritable(path))?;
        }
        Ok(())
    }

    /// Refuses two outputs that name one file.
    fn check_names(&self, site: &Site) -> Result<(), OutputError> {
        for (index, NamedFile { option, path }) in self.named.iter().enumerate() {
            if is_stream(path) {
                continue;
            }
            let clash =
                |first_option| OutputError::SameFile { first_option, second_option: option, path: path.clone() };
            if let Some(earlier) = self.named[..index].iter().find(|earlier| same_file(path, &earlier.path)) {
                return Err(clash(earlier.option));
            }
            if self.frames.as_ref().is_some_and(|frames| frames.uses_name(site, path)) {
                return Err(clash("--out"));
            }
        }
        Ok(())
    }

    fn check_folder_of(&self, file: &Path, site: &Site) -> io::Result<()> {
        if file.exists() {
            return Ok(());
        }
        let folder = resolve(file)?.with_file_name("");
        let will_be_made = self.frames.as_ref().is_some_and(|frames| frames.makes_folder(site, &folder));
        if !folder.exists() && !will_be_made {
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
        if let Some(order) = &self.order {
            self.assembler = Some(Assembler::start(order.clone(), site, self.deadline, self.stop.clone()));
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

    /// Adds a line to the stats. An error may be that of an earlier line.
    pub fn add_stats(&mut self, line: &[u8]) -> Result<(), Error> {
        if let Some(stats) = &mut self.stats {
            stats.append(line)?;
        }
        Ok(())
    }

    /// Adds lines to the recording. An earlier recording lasts until this is first called, when a frame has been drawn.
    pub fn record(&mut self, lines: &str) -> Result<(), Error> {
        if let Some(recording) = &mut self.recording {
            recording.append(lines.as_bytes())?;
        }
        Ok(())
    }

    pub fn add_picture(&mut self, display: &str, frame: u64, png: Vec<u8>) {
        if let Some(pictures) = &mut self.pictures {
            pictures.add(display, frame, png);
        }
    }

    /// Takes a display's compressed pixels, if the coordinator makes the files.
    pub fn add_pixels(&mut self, subframe: u64, display: usize, pixels: &ByteBuf) {
        if let Some(assembler) = &mut self.assembler {
            assembler.add(subframe, display, pixels.clone());
        }
    }

    /// Call it when a subframe has been presented. It waits until each file that this completes is saved.
    pub fn finish_subframe(&mut self, subframe: u64, site: &Site) -> Result<(), Error> {
        self.flush_pictures()?;
        self.assembler.as_mut().map_or(Ok(()), |assembler| assembler.finish(subframe, site))
    }

    /// Waits until the pictures that were added are saved, and fails after the show's deadline.
    fn flush_pictures(&mut self) -> Result<(), Error> {
        self.pictures.as_mut().map_or(Ok(()), PictureWriter::flush)
    }

    /// Writes the pictures and the lines that are still queued. Dropping writes the lines too, but can only warn of an
    /// error.
    pub fn close(mut self) -> Result<(), Error> {
        self.flush_pictures()?;
        for file in self.stats.iter_mut().chain(&mut self.recording) {
            file.close()?;
        }
        Ok(())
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
