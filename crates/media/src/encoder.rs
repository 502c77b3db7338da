//! Writing a film through FFmpeg, in the form that browsers and phones play: 8 bits, 4:2:0 and BT.709's limited range.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::process::ChildStdin;
use std::thread::JoinHandle;

use glam::UVec2;

use crate::Error;
use crate::ffmpeg::{Arguments, Errors, Process, has_encoder};

const FRAMES_PER_SECOND: u32 = 60;
/// The largest film that the encoders take.
const MAX_SIDE: u32 = 16_384;
const MAX_PIXELS: u64 = 8192 * 8192;
/// The comment that marks a film as ours.
const MARK: &str = "Drawn by Cyclorama";
/// The mark follows a film's index, which is no longer than this for a film of some hours.
const MARK_WITHIN_BYTES: u64 = 16 << 20;

/// Converts to BT.709, whose primaries are those of sRGB. The values keep their curve, as in any recording of a screen.
const TO_BT709: &str = "scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd+full_chroma_int,format=yuv420p,\
    setsar=1,setparams=range=tv:color_primaries=bt709:color_trc=bt709:colorspace=bt709";

/// A kind of film file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    /// MP4, with H.264.
    Mp4,
    /// QuickTime, with H.264.
    Mov,
    /// Matroska, with H.264.
    Matroska,
    /// WebM, with VP9.
    WebM,
}

impl Container {
    /// The kind whose files have this extension, which is in lower case.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "mp4" => Some(Self::Mp4),
            "mov" => Some(Self::Mov),
            "mkv" => Some(Self::Matroska),
            "webm" => Some(Self::WebM),
            _ => None,
        }
    }

    fn encoder(self) -> &'static str {
        if self == Self::WebM { "libvpx-vp9" } else { "libx264" }
    }

    /// With `faststart` the index comes first, so that a browser can play the film while it loads.
    fn output_options(self) -> &'static str {
        match self {
            Self::Mp4 => "-crf 17 -movflags +faststart -f mp4",
            Self::Mov => "-crf 17 -movflags +faststart -f mov",
            Self::Matroska => "-crf 17 -f matroska",
            Self::WebM => "-crf 20 -b:v 0 -row-mt 1 -cpu-used 4 -f webm",
        }
    }

    /// Refuses a film that this machine cannot write, before any frame is drawn for it.
    pub fn check(self, size: UVec2) -> Result<(), Error> {
        let refuse = |why: String| Err(Error::Unsuitable(why));
        if size.max_element() > MAX_SIDE || size.as_u64vec2().element_product() > MAX_PIXELS {
            let UVec2 { x, y } = size;
            return refuse(format!(
                "a film cannot be {x}x{y}; it has at most {MAX_SIDE} pixels along a side and {MAX_PIXELS} in all, so \
                 lower --size or --scale"
            ));
        }
        let encoder = self.encoder();
        match has_encoder(encoder) {
            Ok(true) => Ok(()),
            Ok(false) => refuse(format!("this machine's FFmpeg lacks the encoder {encoder}; install one that has it")),
            Err(Error::NoProgram(program)) => refuse(format!(
                "the program \"{program}\" is missing, which encodes films; install FFmpeg (apt install ffmpeg), or name a \
                 folder for PNG files"
            )),
            Err(error) => Err(error),
        }
    }
}

/// Whether a [`FilmEncoder`] wrote the file.
pub fn is_own_film(file: File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(MARK_WITHIN_BYTES).read_to_end(&mut start)?;
    let is_film = start.starts_with(b"\x1a\x45\xdf\xa3") || start.get(4..8) == Some(b"ftyp");
    Ok(is_film && start.windows(MARK.len()).any(|bytes| bytes == MARK.as_bytes()))
}

/// Takes the bytes of red, green and blue of one frame after another. It must stay on the thread that started it.
pub struct FilmEncoder {
    /// It is dropped first, so that no buffered byte waits for a program that is stuck.
    process: Process,
    /// It is `None` once the film has ended.
    input: Option<BufWriter<ChildStdin>>,
    errors: Errors,
    logger: Option<JoinHandle<()>>,
}

impl FilmEncoder {
    /// Begins a film in `file`. An odd width or height gains a copy of the last column or row, since 4:2:0 needs even ones.
    pub fn start(container: Container, size: UVec2, file: &File) -> io::Result<Self> {
        let added = size % 2;
        let even = size + added;
        let pad = format!("pad={}:{},fillborders=right={}:bottom={}:mode=smear,", even.x, even.y, added.x, added.y);
        let filters = if even == size { TO_BT709.to_owned() } else { pad + TO_BT709 };
        let arguments = Arguments::default()
            .words("-f rawvideo -pixel_format rgb24")
            .option("-video_size", format!("{}x{}", size.x, size.y))
            .option("-framerate", FRAMES_PER_SECOND)
            .words("-i pipe:0")
            .option("-vf", filters)
            .words("-color_range tv -colorspace bt709 -color_primaries bt709 -color_trc bt709")
            .option("-metadata", format!("comment={MARK}"))
            .option("-c:v", container.encoder())
            .words(container.output_options())
            // The file may have no name yet, and FFmpeg must open it twice to move the index.
            .words("-y file:/dev/stdout");
        let (process, input, log) = Process::ffmpeg_into(file.try_clone()?, arguments).map_err(io::Error::other)?;
        let errors = Errors::default();
        let logger = Some(std::thread::spawn(errors.collector(log)));
        Ok(Self { process, input: Some(BufWriter::with_capacity(1 << 16, input)), errors, logger })
    }

    /// Ends the film, and waits until it is all in its file.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.end()
    }

    fn end(&mut self) -> io::Result<()> {
        self.input = None;
        let status = self.process.wait()?;
        if let Some(logger) = self.logger.take() {
            logger.join().ok();
        }
        // Some versions log that the disk is full, and yet end with success.
        match self.errors.take() {
            Some(words) => Err(io::Error::other(Error::Ffmpeg(words))),
            None if status.success() => Ok(()),
            None => Err(io::Error::other(format!("FFmpeg has ended with {status}"))),
        }
    }

    /// A broken pipe says nothing of why FFmpeg has ended, so its own words take that error's place.
    fn with_input<T>(&mut self, write: impl FnOnce(&mut BufWriter<ChildStdin>) -> io::Result<T>) -> io::Result<T> {
        match write(self.input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(self.end().err().unwrap_or(error)),
            outcome => outcome,
        }
    }
}

impl Write for FilmEncoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with_input(|input| input.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with_input(BufWriter::flush)
    }
}
