//! A film: what the coordinator finds out about it once, and how any host then decodes it from any frame on.
//!
//! The file itself is never copied or converted, so the cache holds only its [`Facts`].

mod decoder;
mod file;
mod index;
mod numbered;
mod probe;
mod tags;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cyclorama_assets::read::Crop;
use cyclorama_assets::{Cache, Orientation, Progress, Record, Span, StereoLayout};
use cyclorama_files::JoinedFiles;
use glam::{DQuat, Vec2};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub(crate) use self::decoder::{Decoded, Decoder, DecoderOptions, FrameReader, Seeking};
pub use self::file::CopyPaths;
use self::file::FilmFile;
pub(crate) use self::file::Input;
pub use self::index::Index;
#[cfg(test)]
pub(crate) use self::index::Packet;
pub use self::numbered::numbered_pictures;
use crate::Error;
use crate::frame::FrameFormat;

/// Raise this whenever probing finds other facts for the same file.
const FACTS_VERSION: u32 = 2;

/// Whether a path is that of a film, or stands for numbered pictures.
pub fn is_film(path: &Path) -> bool {
    cyclorama_assets::read::is_film(path) || numbered::is_pattern(path)
}

/// How a film is read.
#[derive(Debug, Clone, Copy, Default)]
pub struct FilmOptions<'a> {
    /// The frames in a second of numbered pictures.
    pub fps: Option<f64>,
    /// A file whose sound the film has in place of its own.
    pub sound: Option<&'a Path>,
}

/// All that is known of a film without decoding it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Facts {
    /// Its pictures.
    pub video: Video,
    /// When each frame is shown, and where it lies.
    pub index: Index,
    /// Its sound, if it has any.
    pub sound: Option<SoundTrack>,
    /// What the user should hear.
    pub warnings: Vec<String>,
    /// FFmpeg's name for the format of its file. Numbered pictures have none.
    container: Option<String>,
    /// Its file, or each of its pictures, on the coordinator's machine.
    files: Vec<FileFacts>,
    /// What follows its last frame, where a file may have its own index. With that, it can be read before all has arrived.
    tail: ByteBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct FileFacts {
    path: OsString,
    bytes: u64,
}

/// A film's pictures.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Video {
    /// FFmpeg's name for its codec.
    pub codec: String,
    /// That of its first frame.
    pub format: FrameFormat,
    /// How it must be turned.
    pub orientation: Orientation,
    /// Where the first sample of Cb and Cr lies among the pixels that share it: 0 is on the first, and 1 on the last.
    pub chroma_place: Vec2,
    /// The part of a sphere that it covers, if its tags say that it is equirectangular.
    pub panorama: Option<Crop>,
    /// How that sphere is turned.
    pub pose: DQuat,
    /// How it holds both eyes' pictures, if its tags say so.
    pub stereo: Option<StereoLayout>,
    /// Whether the right eye's comes first.
    pub swaps_eyes: bool,
    /// Its place among its file's streams.
    stream: u32,
    /// The decoder that it needs, if FFmpeg would not choose that.
    decoder: Option<String>,
    /// Whether some of its numbered pictures have alpha, even if the first has none.
    needs_alpha: bool,
}

/// A film's sound.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SoundTrack {
    /// How many channels it has.
    pub channels: u32,
    /// Whether its file says which loudspeaker each channel is for.
    pub has_layout: bool,
    pub(crate) stream: u32,
    /// The time in its file that goes with the film's start.
    pub(crate) start_seconds: f64,
    /// The time in its file of its first sample.
    pub(crate) first_seconds: f64,
    /// The film's time at which it ends, if its file says that.
    end_seconds: Option<f64>,
    /// Its own file and that file's format, unless it lies in the film's.
    file: Option<(FileFacts, String)>,
}

impl SoundTrack {
    /// How many channels a card needs in order to play all of it.
    pub fn wanted_channels(&self) -> u32 {
        crate::sound::wanted_channels(self)
    }
}

/// Where a host has its copies of a film's files. On the coordinator's machine there are none.
#[derive(Debug, Clone, Default)]
pub struct Copies {
    /// The film's file, or its numbered pictures one after another.
    pub pictures: Option<CopyPaths>,
    /// Its file of sound, if it has one.
    pub sound: Option<CopyPaths>,
}

/// A film, as one process can decode it.
#[derive(Debug)]
pub struct Film {
    /// All that is known of it.
    pub facts: Facts,
    /// Where those facts lie.
    pub span: Span,
    pictures: FilmFile,
    sound: Option<FilmFile>,
}

impl Film {
    /// Reads a film from end to end in order to find its frames, unless the cache knows them.
    pub fn prepare(
        path: &Path,
        options: FilmOptions<'_>,
        cache: &Cache,
        progress: &dyn Fn(Progress),
    ) -> Result<Self, cyclorama_assets::Error> {
        let pictures = numbered_pictures(path).map_err(unreadable(path))?;
        let mut files = Vec::from_iter(pictures.iter().flatten().map(|(_, picture)| picture.as_path()));
        if pictures.is_none() {
            files.push(path);
        }
        files.extend(options.sound);

        let find_out = || {
            let sound = options.sound.map(|file| probe::sound_file(file).map_err(unreadable(file))).transpose()?;
            let facts = match &pictures {
                Some(pictures) => probe::numbered(pictures, options.fps),
                None => probe::film(path, progress),
            };
            let mut facts = facts.map_err(unreadable(path))?;
            facts.warnings.extend(sound.as_ref().and_then(|sound| probe::unlike_lengths(&facts.index, sound)));
            Ok(Facts { sound: sound.or(facts.sound), ..facts })
        };
        let sound = options.sound.map(|file| std::path::absolute(file).ok());
        let variant = format!("film {FACTS_VERSION} {:?} {:?} {sound:?}", path.file_name(), options.fps);
        let Record { value: mut facts, span, warning, .. } = cache.remember::<Facts>(&files, &variant, &find_out)?;
        facts.warnings.extend(warning);
        Ok(Self::new(facts, span, Copies::default()))
    }

    /// Opens a film that the coordinator has prepared.
    pub fn open(span: Span, copies: Copies) -> Result<Self, cyclorama_assets::Error> {
        let Record { value, span, .. } = Record::load(span)?;
        Ok(Self::new(value, span, copies))
    }

    fn new(facts: Facts, span: Span, copies: Copies) -> Self {
        let pictures = FilmFile::new(&facts.files, copies.pictures);
        let sound_file = facts.sound.as_ref().and_then(|sound| sound.file.as_ref());
        let sound = sound_file.map(|(file, _)| FilmFile::new(std::slice::from_ref(file), copies.sound));
        Self { facts, span, pictures, sound }
    }

    /// The bytes of its pictures on the coordinator's machine.
    pub fn pictures_source(&self) -> &JoinedFiles {
        &self.pictures.original
    }

    /// The same for its file of sound, if it has one.
    pub fn sound_source(&self) -> Option<&JoinedFiles> {
        self.sound.as_ref().map(|sound| &sound.original)
    }

    /// The paths of its file, or of its numbered pictures, on the coordinator's machine.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.facts.files.iter().map(|file| file.path.clone().into()).collect()
    }

    /// The name of a frame's file, if it has one of its own.
    pub(crate) fn picture_name(&self, frame: u64) -> Option<impl std::fmt::Display> {
        let file = self.facts.files.get(frame as usize).filter(|_| self.facts.container.is_none())?;
        Some(Path::new(&file.path).file_name()?.display())
    }

    /// Whether its sound lies in a file whose timestamps are of no use.
    pub(crate) fn counts_samples(&self) -> bool {
        self.facts.index.is_counted && self.sound.is_none()
    }

    /// The size of its pictures on disk.
    pub fn bytes(&self) -> u64 {
        self.pictures.bytes
    }

    /// How many frames, from the first on, this host has all the bytes for.
    pub(crate) fn arrived_frames(&self) -> u64 {
        self.facts.index.frames_within(self.pictures.arrived_bytes())
    }

    /// The input of its sound, and for how many seconds that has arrived, unless all has. `None` if none can be read yet.
    pub(crate) fn sound_input(&self) -> Result<Option<(Input, Option<f64>)>, Error> {
        /// Sound may lie this much later in a file than the pictures that go with it.
        const INTERLEAVING_SECONDS: f64 = 1.0;
        let own_file = self.facts.sound.as_ref().and_then(|sound| sound.file.as_ref()).zip(self.sound.as_ref());
        if let Some(((_, container), file)) = own_file {
            let input = (file.arrived_bytes() == file.bytes).then(|| file.input(container, &[])).transpose()?;
            return Ok(input.map(|input| (input, None)));
        }
        if self.arrived_frames() == 0 {
            return Ok(None);
        }
        let input = self.pictures.input(self.facts.container.as_deref().unwrap_or_default(), &self.facts.tail)?;
        let index = &self.facts.index;
        let seconds = index.seconds_of(index.frames_within(input.arrived_bytes)) - INTERLEAVING_SECONDS;
        let seconds = (!input.is_whole).then_some(seconds);
        Ok(Some((input, seconds)))
    }
}

fn unreadable(path: &Path) -> impl Fn(Error) -> cyclorama_assets::Error {
    move |cause| cyclorama_assets::Error::Unsuitable(format!("cannot read {}: {cause}", path.display()))
}
