//! One run of `ffmpeg` over a film, from some frame on. Each frame that comes out is known by its timestamp.

use std::io::{self, BufWriter, Read, Write};
use std::process::ChildStdin;
use std::sync::Arc;

use super::file::{FilmFile, Input};
use super::{Facts, Film};
use crate::Error;
use crate::ffmpeg::{Arguments, PictureStream, Process, SILENCE_TIMEOUT, picture_output};
use crate::frame::{Frame, FrameFormat, Pool, Transfer};

/// After a seek, a sound film may make the decoder complain of the frames that it has skipped, for this many frames.
const SETTLING_FRAMES: u64 = 32;
/// How far before a keyframe a seek aims, in a format whose seeks may land late.
const EARLY_SECONDS: f64 = 1.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct DecoderOptions {
    pub uses_hardware: bool,
    pub seeking: Seeking,
}

/// Where a seek aims. Each way is slower than the one before, and works for more films.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Seeking {
    #[default]
    AtTheFrame,
    BeforeItsKeyframe,
    /// For a film whose keyframes refresh only a part of the picture.
    BeforeTheKeyframeBefore,
}

impl Seeking {
    pub fn safer(self) -> Option<Self> {
        [Self::BeforeItsKeyframe, Self::BeforeTheKeyframeBefore].into_iter().find(|&other| other > self)
    }
}

/// The process, which ends when this is dropped or its thread ends.
pub(crate) struct Decoder {
    /// The frame after the last one that can be trusted. While the file arrives, that is not its last.
    pub end: u64,
    _process: Process,
    _input: Option<Input>,
}

/// A decoder's output.
pub(crate) struct FrameReader {
    film: Arc<Film>,
    pictures: PictureStream,
    first: u64,
    count: u64,
    /// How many frames must have come before an error means that the film is damaged.
    settling_frames: u64,
}

pub(crate) struct Decoded {
    pub number: u64,
    pub frame: Frame,
    /// What the decoder has complained of since the frame before.
    pub damage: Option<String>,
}

impl Decoder {
    /// Begins to decode at a frame that has arrived.
    pub fn start(
        film: &Arc<Film>,
        first: u64,
        options: DecoderOptions,
        pool: &Pool,
    ) -> Result<(Self, FrameReader), Error> {
        let (decoder, pictures) = start(&film.facts, &film.pictures, first, options, pool)?;
        // Only JPEG is decoded in spite of its errors. Any other numbered picture is then left out, and can be named.
        let leaves_damage_out = film.facts.container.is_none() && film.facts.video.codec != "mjpeg";
        let settling_frames = match decoder.end == film.facts.index.frames() && !leaves_damage_out {
            true if first == 0 && !options.uses_hardware && film.facts.container.as_deref() != Some("mpegts") => 0,
            true => SETTLING_FRAMES,
            false => u64::MAX,
        };
        Ok((decoder, FrameReader { film: film.clone(), pictures, first, count: 0, settling_frames }))
    }
}

impl FrameReader {
    /// Returns `None` once the decoder has ended without complaint.
    pub fn next(&mut self) -> Result<Option<Decoded>, Error> {
        let index = &self.film.facts.index;
        loop {
            let Some(mut picture) = self.pictures.next(SILENCE_TIMEOUT)? else {
                return self.pictures.errors.take().map_or(Ok(None), |error| Err(Error::Ffmpeg(error)));
            };
            let counted = index.is_counted.then_some(self.first + self.count);
            let Some(number) = counted.or_else(|| index.frame_with(picture.timestamp?)) else { continue };
            let damage = self.pictures.errors.take().filter(|_| self.count >= self.settling_frames);
            self.count += 1;
            picture.frame.format = corrected(picture.frame.format, &self.film.facts);
            return Ok(Some(Decoded { number, frame: picture.frame, damage }));
        }
    }
}

/// The format of a film's first frame, and its frames in a second as FFmpeg guesses them.
pub(super) fn first_frame(
    facts: &Facts,
    file: &FilmFile,
    options: DecoderOptions,
) -> Result<(FrameFormat, Option<f64>), Error> {
    let (_decoder, mut pictures) = start(facts, file, 0, options, &Pool::default())?;
    match (pictures.next(SILENCE_TIMEOUT)?, pictures.errors.take()) {
        (Some(picture), _) => Ok((corrected(picture.frame.format, facts), pictures.frame_rate)),
        (None, Some(error)) => {
            Err(Error::Unsuitable(format!("none of its frames can be decoded; {}", Error::Ffmpeg(error))))
        }
        (None, None) => Err(Error::Unsuitable("none of its frames can be decoded".into())),
    }
}

/// OpenEXR always holds linear light, which FFmpeg does not always say.
fn corrected(mut format: FrameFormat, facts: &Facts) -> FrameFormat {
    if facts.video.codec == "exr" {
        format.colors.transfer = Transfer::Linear;
    }
    format
}

fn start(
    facts: &Facts,
    file: &FilmFile,
    first: u64,
    options: DecoderOptions,
    pool: &Pool,
) -> Result<(Decoder, PictureStream), Error> {
    let index = &facts.index;
    let mut arguments = Arguments::default().words("-copyts -noautorotate");
    match &facts.video.decoder {
        Some(decoder) => arguments = arguments.option("-codec:v", decoder),
        None if options.uses_hardware => arguments = arguments.words("-hwaccel auto"),
        None => {}
    }
    let Some(container) = &facts.container else { return start_numbered(facts, file, first, arguments, pool) };

    let keyframe = index.keyframe_of(first);
    let seconds = match options.seeking {
        Seeking::AtTheFrame => index.seconds_in_file(first),
        Seeking::BeforeItsKeyframe => index.seconds_in_file(keyframe) - EARLY_SECONDS,
        Seeking::BeforeTheKeyframeBefore => {
            index.seconds_in_file(index.keyframe_of(keyframe.saturating_sub(1))) - EARLY_SECONDS
        }
    };
    if keyframe > 0 && seconds > index.seconds_in_file(0) {
        arguments = arguments.words("-seek_timestamp 1 -noaccurate_seek").option("-ss", format!("{seconds:.6}"));
    }
    let input = file.input(container, &facts.tail)?;
    let selection = match index.is_counted {
        true => format!("select=gte(n\\,{first}),"),
        false => format!("select=gte(pts\\,{}),", index.timestamp(first)),
    };
    let output = picture_output(&format!("0:{}", facts.video.stream), &selection, |_| true);
    let (process, pipes) = Process::ffmpeg("info", arguments.then(input.arguments.clone()).then(output))?;
    let end = if input.is_whole { index.frames() } else { index.frames_within(input.arrived_bytes) };
    Ok((Decoder { end, _process: process, _input: Some(input) }, PictureStream::new(pipes, pool.clone(), None)))
}

/// Numbered pictures are written into FFmpeg's pipe, so it opens no file at all.
fn start_numbered(
    facts: &Facts,
    file: &FilmFile,
    first: u64,
    arguments: Arguments,
    pool: &Pool,
) -> Result<(Decoder, PictureStream), Error> {
    let end = facts.index.frames_within(file.arrived_bytes());
    let offset = facts.files[..first as usize].iter().map(|picture| picture.bytes).sum();
    let source = file.reader(offset)?;
    let pictures =
        Vec::from_iter((first..end).map(|frame| (facts.index.timestamp(frame), facts.files[frame as usize].bytes)));

    // All pictures get the pixel format of the first, which may be grey only because it is black.
    let is_jpeg = facts.video.codec == "mjpeg";
    let output = picture_output("0:0", "", |layout| {
        is_jpeg || layout.rgb_order.is_some() && (layout.has_alpha || !facts.video.needs_alpha)
    });
    // FFmpeg's parser would join a picture that is cut short with the next ones.
    let input = arguments.words("-protocol_whitelist pipe -probesize 32 -fflags +noparse -f ivf -i pipe:0");
    let (process, mut pipes) = Process::ffmpeg("info", input.then(output))?;
    let pipe = pipes.input.take().expect("nothing else writes to it");
    // Without this tag, FFmpeg adds each PNG to the one before.
    let tag = if facts.video.codec == "png" { *b"MPNG" } else { [0; 4] };
    std::thread::spawn(move || write_ivf(pipe, tag, source, &pictures));
    Ok((Decoder { end, _process: process, _input: None }, PictureStream::new(pipes, pool.clone(), None)))
}

/// IVF is the simplest container that gives each picture a length and a timestamp. `pictures` has those two.
fn write_ivf(pipe: ChildStdin, tag: [u8; 4], mut source: impl Read, pictures: &[(i64, u64)]) -> io::Result<()> {
    let mut pipe = BufWriter::with_capacity(256 << 10, pipe);
    // The signature, version 0 and the header's length. The size is left out, and a tick is 1/25 second.
    pipe.write_all(b"DKIF\0\0\x20\0")?;
    pipe.write_all(&tag)?;
    pipe.write_all([0, 25, 1, 0, 0].map(u32::to_le_bytes).as_flattened())?;
    for &(timestamp, bytes) in pictures {
        pipe.write_all(&(bytes as u32).to_le_bytes())?;
        pipe.write_all(&timestamp.to_le_bytes())?;
        if io::copy(&mut source.by_ref().take(bytes), &mut pipe)? < bytes {
            break;
        }
    }
    pipe.flush()
}
