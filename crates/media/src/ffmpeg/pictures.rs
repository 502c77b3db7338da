//! The pictures that an `ffmpeg` process writes to its pipe, as they were decoded. Their colours are left to the GPU.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use glam::UVec2;

use super::log::{self, ColorLine, PictureLine};
use super::{Arguments, Errors, Pipes, lines};
use crate::Error;
use crate::frame::{Colors, Frame, FrameFormat, MAX_SIDE, PixelLayout, Pool};

/// The output's arguments for the stream that `-map` names. `first_filters` is empty, or ends in a comma. FFmpeg converts
/// pictures only if their pixel format is none of `layouts`.
pub(crate) fn picture_output(stream: &str, first_filters: &str, layouts: impl Fn(&PixelLayout) -> bool) -> Arguments {
    let names = Vec::from_iter(PixelLayout::all().filter(|(_, layout)| layouts(layout)).map(|(name, _)| name));
    let filters = format!("{first_filters}format=pix_fmts={},showinfo=checksum=0", names.join("|"));
    let arguments = Arguments::default().option("-map", stream).option("-filter:v", filters);
    // With more threads, the encoder that only copies pictures would hold several back.
    arguments.words(
        "-map_metadata -1 -map_chapters -1 -fps_mode passthrough -threads 1 -f rawvideo -avioflags direct pipe:1",
    )
}

enum Description {
    Picture(PictureLine),
    Colors(ColorLine),
    FrameRate(f64),
}

/// A picture from the pipe.
pub(crate) struct Picture {
    /// In the ticks of its stream.
    pub timestamp: Option<i64>,
    pub frame: Frame,
}

pub(crate) struct PictureStream {
    output: UnixStream,
    descriptions: flume::Receiver<Description>,
    pub errors: Errors,
    /// That of the first picture. FFmpeg gives all later ones its size and its layout.
    format: Option<FrameFormat>,
    /// The frames in a second, as FFmpeg guesses them. It is known with the first picture.
    pub frame_rate: Option<f64>,
    pool: Pool,
}

impl PictureStream {
    /// No error repeats the `secret`.
    pub fn new(Pipes { output, log, .. }: Pipes, pool: Pool, secret: Option<String>) -> Self {
        let errors = Errors::default();
        let (sender, descriptions) = flume::unbounded();
        let logged = errors.clone();
        std::thread::spawn(move || {
            let mut is_at_work = false;
            for line in lines(log) {
                logged.note(&secret.as_ref().map_or_else(|| line.clone(), |secret| line.replace(secret, "the source")));
                if let Some(description) = describe(&line).filter(|_| is_at_work) {
                    sender.send(description).ok();
                }
                is_at_work |= line == log::START_OF_WORK;
            }
        });
        Self { output, descriptions, errors, format: None, frame_rate: None, pool }
    }

    /// Returns `None` at the end. After [`Error::Silent`], a later call may still bring the picture.
    pub fn next(&mut self, timeout: Duration) -> Result<Option<Picture>, Error> {
        let line = loop {
            match self.next_description(timeout)? {
                Some(Description::Picture(line)) => break line,
                Some(Description::FrameRate(rate)) => self.frame_rate = Some(rate),
                Some(Description::Colors(_)) => {}
                None => return Ok(None),
            }
        };
        let format = match self.format {
            Some(format) => format,
            None => {
                let format = self.first_format(&line)?;
                *self.format.insert(format)
            }
        };
        let mut frame = self.pool.frame(format)?;
        Ok(self.output.read_exact(frame.bytes_mut()).ok().map(|()| Picture { timestamp: line.timestamp, frame }))
    }

    fn first_format(&self, line: &PictureLine) -> Result<FrameFormat, Error> {
        let size = UVec2::from(line.size);
        if size.min_element() == 0 || size.max_element() > MAX_SIDE {
            return Err(Error::Unsuitable(format!(
                "it has {}x{} pixels, and may have {MAX_SIDE} along a side",
                size.x, size.y
            )));
        }
        let unexpected = || Error::Unsuitable("this FFmpeg does not describe its pictures as 5.1 and later do".into());
        let (_, layout) = PixelLayout::all().find(|(name, _)| *name == line.pixel_format).ok_or_else(unexpected)?;
        let Some(Description::Colors(tags)) = self.next_description(super::SILENCE_TIMEOUT)? else {
            return Err(unexpected());
        };
        let is_full_range = tags.range == "pc" || line.pixel_format.starts_with("yuvj");
        let colors = Colors::of_tags(&tags.matrix, &tags.primaries, &tags.transfer, is_full_range);
        let pixel_aspect = line.pixel_aspect.filter(|aspect| (0.01..=100.0).contains(aspect)).unwrap_or(1.0);
        Ok(FrameFormat { size, layout, colors, pixel_aspect })
    }

    fn next_description(&self, timeout: Duration) -> Result<Option<Description>, Error> {
        match self.descriptions.recv_timeout(timeout) {
            Ok(description) => Ok(Some(description)),
            Err(flume::RecvTimeoutError::Disconnected) => Ok(None),
            Err(flume::RecvTimeoutError::Timeout) => Err(Error::Silent(timeout)),
        }
    }
}

fn describe(line: &str) -> Option<Description> {
    let colors = || log::colors(line).map(Description::Colors);
    let frame_rate = || log::frame_rate(line).map(Description::FrameRate);
    log::picture(line).map(Description::Picture).or_else(colors).or_else(frame_rate)
}
