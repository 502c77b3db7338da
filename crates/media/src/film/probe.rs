//! Finding a film's facts. `ffprobe` lists its streams and its packets, and `ffmpeg` decodes its first frame.

use std::collections::HashSet;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use cyclorama_assets::{Orientation, Progress};
use cyclorama_site::Sound;
use glam::{DQuat, Vec2};

use super::decoder::{DecoderOptions, first_frame};
use super::file::{FilmFile, Input, format_options};
use super::index::{Index, MAX_FRAMES, Packet};
use super::tags::{Stream, Tags};
use super::{Facts, FileFacts, SoundTrack, Video, numbered};
use crate::Error;
use crate::ffmpeg::{self, ratio};
use crate::frame::{FrameFormat, MAX_SIDE};

const DEFAULT_FPS: f64 = 30.0;
const FRAME_RATES: std::ops::RangeInclusive<f64> = 0.001..=1000.0;
/// A film with a longer tail can begin only when all of it has arrived.
const MAX_TAIL_BYTES: u64 = 32 << 20;
/// Sound and pictures whose ends are no farther apart than this count as equally long.
const LENGTH_TOLERANCE_SECONDS: f64 = 0.5;
/// What `ffprobe` says of a file's streams is not read beyond this.
const MAX_TAGS_BYTES: usize = 16 << 20;

pub(super) fn film(path: &Path, progress: &dyn Fn(Progress)) -> Result<Facts, Error> {
    progress(Progress { stage: "reading", fraction: 0.0 });
    let (file, input, tags) = open(path)?;
    let stream = tags.stream("video").ok_or_else(|| Error::Unsuitable("it holds no pictures".into()))?;
    if stream.width.max(stream.height) > MAX_SIDE {
        let Stream { width, height, .. } = stream;
        return Err(Error::Unsuitable(format!("it has {width}x{height} pixels, and may have {MAX_SIDE} along a side")));
    }
    let container = tags.container();
    let listing = list_packets(&input, container, stream.index, progress)?;
    let seconds_per_tick = ratio(&stream.time_base).unwrap_or(1.0 / DEFAULT_FPS);
    let rate = ratio(&stream.r_frame_rate).filter(|rate| FRAME_RATES.contains(rate)).unwrap_or(DEFAULT_FPS);
    let mut index = Index::new(&listing.packets, seconds_per_tick, rate)?;

    let mut tail = Vec::new();
    let tail_bytes = file.bytes.saturating_sub(listing.end_of_frames);
    if container == "mov" && tail_bytes <= MAX_TAIL_BYTES {
        tail.resize(tail_bytes as usize, 0);
        cyclorama_files::open(path)?.read_exact_at(&mut tail, file.bytes - tail_bytes)?;
    }
    // Without timestamps of use, all that is known is when the file says that the pictures begin.
    let start_seconds = if index.is_counted { stream.start_seconds() } else { index.seconds_in_file(0) };
    let sound = tags.stream("audio").and_then(|sound| sound_track(&tags, sound, start_seconds));
    let is_whole = listing.error.is_none() && !index.is_counted;
    let mut warnings = warnings(&tags, stream, &index, listing.error);
    if lacks_its_end(path, container, file.bytes)? {
        warnings.insert(0, format!("it is cut short, so only {:.1} s are played", index.seconds()));
    }
    let sound_end = sound.as_ref().and_then(|sound| sound.end_seconds);
    if let Some(end) = sound_end.filter(|end| is_whole && *end > index.seconds() + LENGTH_TOLERANCE_SECONDS) {
        index.hold_last_frame_until(end);
    }
    let mut facts = Facts {
        video: video(stream),
        sound,
        warnings,
        index,
        container: Some(container.into()),
        files: vec![file],
        tail: tail.into(),
    };

    // A file's own claim may count fields in place of frames, which FFmpeg finds out as it decodes.
    if let Some(rate) =
        decode_first_frame(&mut facts)?.filter(|rate| facts.index.is_counted && FRAME_RATES.contains(rate))
    {
        facts.index = Index::new(&listing.packets, seconds_per_tick, rate)?;
    }
    Ok(facts)
}

pub(super) fn numbered(pictures: &[(u32, PathBuf)], fps: Option<f64>) -> Result<Facts, Error> {
    let fps = fps.unwrap_or(DEFAULT_FPS);
    if !FRAME_RATES.contains(&fps) {
        return Err(Error::Unsuitable(format!("it may have from 0.001 to 1000 frames in a second, not {fps}")));
    }
    // People write 29.97 for television's 30000/1001.
    let television_fps = (fps * 1.001).round() / 1.001;
    let fps = if fps.fract() != 0.0 && (fps - television_fps).abs() < 0.005 { television_fps } else { fps };

    let mut files = Vec::new();
    let mut packets = Vec::new();
    let decoder = numbered::decoder(&pictures[0].1).expect("only such pictures are numbered");
    let mut needed_bytes = 0;
    let mut needs_alpha = false;
    let mut empty = None;
    for (number, path) in pictures {
        let named = |cause| Error::Unsuitable(format!("{}: {cause}", path.display()));
        let file = cyclorama_files::open(path).map_err(named)?;
        let bytes = file.metadata().map_err(named)?.len();
        if bytes == 0 {
            empty.get_or_insert(path);
            continue;
        }
        needs_alpha |= decoder == "png" && png_may_have_alpha(&file);
        if bytes > i32::MAX as u64 {
            return Err(named(std::io::ErrorKind::FileTooLarge.into()));
        }
        needed_bytes += bytes;
        files.push(FileFacts { path: std::path::absolute(path)?.into(), bytes });
        packets.push(Packet {
            timestamp: Some((*number).into()),
            is_keyframe: true,
            needed_bytes,
            ..Packet::default()
        });
    }
    let gap = pictures.windows(2).find(|pair| pair[1].0 != pair[0].0 + 1);
    let missing = gap.map(|pair| format!("picture {} is missing", pair[0].0 + 1));
    let faults = missing.into_iter().chain(empty.map(|path| format!("{} is empty", path.display())));
    let mut facts = Facts {
        video: Video {
            codec: decoder.into(),
            decoder: Some(decoder.into()),
            chroma_place: Vec2::splat(0.5),
            needs_alpha,
            ..video(&Stream::default())
        },
        index: Index::new(&packets, 1.0 / fps, fps)?,
        sound: None,
        warnings: faults.map(|fault| format!("{fault}, so the picture before it stays for longer")).collect(),
        container: None,
        files,
        tail: Vec::new().into(),
    };
    decode_first_frame(&mut facts)?;
    Ok(facts)
}

pub(super) fn sound_file(path: &Path) -> Result<SoundTrack, Error> {
    let (file, _, tags) = open(path)?;
    let track = tags.stream("audio").and_then(|stream| sound_track(&tags, stream, stream.start_seconds()));
    let track = track.ok_or_else(|| Error::Unsuitable("it holds no sound".into()))?;
    Ok(SoundTrack { file: Some((file, tags.container().into())), ..track })
}

/// A warning, if sound from a file of its own is not as long as the pictures.
pub(super) fn unlike_lengths(index: &Index, sound: &SoundTrack) -> Option<String> {
    let pictures = index.seconds();
    let sound = sound.end_seconds.filter(|end| (end - pictures).abs() > LENGTH_TOLERANCE_SECONDS)?;
    Some(format!("its pictures last {pictures:.1} s, but its file of sound lasts {sound:.1} s"))
}

/// Programs that shrink PNG files leave alpha out of those that are opaque.
fn png_may_have_alpha(file: &std::fs::File) -> bool {
    const COLOR_TYPE_OFFSET: u64 = 25;
    const PALETTE_OR_ALPHA: [u8; 3] = [3, 4, 6];
    let mut color_type = [0];
    file.read_exact_at(&mut color_type, COLOR_TYPE_OFFSET).is_ok() && PALETTE_OR_ALPHA.contains(&color_type[0])
}

/// FFmpeg reads these formats to any end without complaint. An AVI begins with its length, and a GIF ends in a semicolon.
fn lacks_its_end(path: &Path, container: &str, bytes: u64) -> std::io::Result<bool> {
    let mut word = [0; 4];
    let mut read_at = |offset: u64| cyclorama_files::open(path)?.read_exact_at(&mut word, offset).map(|()| word);
    Ok(match container {
        // One that was written to a pipe has no length.
        "avi" => (bytes..u32::MAX.into()).contains(&u32::from_le_bytes(read_at(4)?).into()),
        "gif" => !read_at(bytes.saturating_sub(4))?.contains(&b';'),
        _ => false,
    })
}

fn open(path: &Path) -> Result<(FileFacts, Input, Tags), Error> {
    let input = Input::of_unknown(cyclorama_files::open(path)?)?;
    if input.arrived_bytes == 0 {
        return Err(Error::Unsuitable("the file is empty".into()));
    }
    let mut json = String::new();
    let error = ffmpeg::probe(input.arguments.clone().words("-show_streams -show_format -of json"), |line| {
        json += line;
        if json.len() > MAX_TAGS_BYTES {
            Err(Error::Unsuitable("it has too many streams or tags".into()))
        } else {
            Ok(())
        }
    })?;
    let tags = serde_json::from_str(&json).map_err(|cause| match error {
        Some(error) if error.contains("not on whitelist") => Error::Unsuitable(
            "it is a playlist, or has another format that is not read because it can name other files".into(),
        ),
        Some(error) if error.contains("moov atom not found") => {
            Error::Unsuitable("it is cut short or unfinished, and lacks the index that belongs at its end".into())
        }
        Some(error) => Error::Unsuitable(format!("it is damaged, or no film; {}", Error::Ffmpeg(error))),
        None => Error::Unsuitable(format!("what ffprobe says of it cannot be read: {cause}")),
    })?;
    Ok((FileFacts { path: std::path::absolute(path)?.into(), bytes: input.arrived_bytes }, input, tags))
}

struct Listing {
    packets: Vec<Packet>,
    /// Where the last of them ends in the file.
    end_of_frames: u64,
    /// What `ffprobe` has complained of.
    error: Option<String>,
}

fn list_packets(input: &Input, container: &str, stream: u32, progress: &dyn Fn(Progress)) -> Result<Listing, Error> {
    let arguments = format_options(container).then(input.arguments.clone()).option("-select_streams", stream);
    let arguments = arguments.words("-show_entries packet=pts,duration,pos,size,flags -of compact=print_section=0");
    let mut packets = Vec::new();
    let mut end_of_frames = 0;
    let error = ffmpeg::probe(arguments, |line| {
        let field = |name: &str| line.split('|').find_map(|field| field.strip_prefix(name));
        let number = |name: &str| field(name).and_then(|digits| digits.parse::<i64>().ok());
        let Some(flags) = field("flags=") else { return Ok(()) };
        if packets.len() == MAX_FRAMES {
            return Err(Error::Unsuitable(format!("a film may have {MAX_FRAMES} frames")));
        }
        let end = number("pos=").zip(number("size=")).map(|(start, bytes)| start.saturating_add(bytes).max(0) as u64);
        end_of_frames = end_of_frames.max(end.unwrap_or(0));
        packets.push(Packet {
            timestamp: number("pts="),
            duration: number("duration="),
            is_keyframe: flags.contains('K'),
            is_hidden: flags.contains('D'),
            needed_bytes: end_of_frames,
        });
        if packets.len() % 64 == 0 {
            progress(Progress { stage: "reading", fraction: end_of_frames as f32 / input.arrived_bytes as f32 });
        }
        Ok(())
    })?;

    // A container may scatter a packet among others, and its parser may need the next in order to find the end.
    let ends = Vec::from_iter(packets.iter().map(|packet| packet.needed_bytes));
    for (place, packet) in packets.iter_mut().enumerate() {
        let later = ends.get(place + 2..).unwrap_or_default();
        let beyond = later.get(later.partition_point(|&end| end <= ends[place]));
        packet.needed_bytes = beyond.map_or(input.arrived_bytes, |&end| end.min(input.arrived_bytes));
    }
    // The second field of an interlaced frame is a packet without a timestamp.
    if container == "mpegts" && 3 * packets.iter().filter(|packet| packet.timestamp.is_some()).count() > packets.len() {
        packets.retain(|packet| packet.timestamp.is_some());
    }
    // A program stream times only the first frame in each of its packs, and FFmpeg may guess wrongly at the others.
    let has_twins = || HashSet::<_>::from_iter(packets.iter().map(|packet| packet.timestamp)).len() < packets.len();
    if container == "mpeg" && has_twins() {
        packets.iter_mut().for_each(|packet| packet.timestamp = None);
    }
    Ok(Listing { packets, end_of_frames, error })
}

/// The format is filled in when the first frame has been decoded.
fn video(stream: &Stream) -> Video {
    let stereo = stream.stereo();
    let panorama = stream.panorama();
    Video {
        codec: stream.codec_name.clone(),
        format: FrameFormat::srgb(glam::UVec2::ONE),
        orientation: if panorama.is_some() { Orientation::default() } else { stream.orientation() },
        chroma_place: stream.chroma_place(),
        pose: if panorama.is_some() { stream.pose() } else { DQuat::IDENTITY },
        panorama,
        stereo: stereo.map(|(layout, _)| layout),
        swaps_eyes: stereo.is_some_and(|(_, swaps_eyes)| swaps_eyes),
        stream: stream.index,
        decoder: stream.decoder().map(str::to_owned),
        needs_alpha: false,
    }
}

fn sound_track(tags: &Tags, stream: &Stream, start_seconds: f64) -> Option<SoundTrack> {
    let has_layout = stream.channels <= 2 || stream.channel_layout.as_ref().is_some_and(|name| name != "unknown");
    let track = SoundTrack {
        channels: stream.channels,
        has_layout,
        stream: stream.index,
        start_seconds,
        first_seconds: stream.start_seconds(),
        end_seconds: tags.end_seconds(stream).map(|end| end - start_seconds),
        file: None,
    };
    (1..=Sound::MAX_CHANNELS).contains(&stream.channels).then_some(track)
}

fn warnings(tags: &Tags, stream: &Stream, index: &Index, error: Option<String>) -> Vec<String> {
    let mut warnings = Vec::new();
    let lasts = index.seconds();
    match (error, tags.claimed_seconds(stream).filter(|&claimed| claimed > lasts + 0.1)) {
        (Some(_), Some(claimed)) => {
            warnings.push(format!("it is cut short, so only {lasts:.1} of its {claimed:.1} s are played"))
        }
        // A broadcast's recording begins between keyframes, which the decoder complains of.
        (Some(error), None) if tags.container() != "mpegts" => {
            warnings.push(format!("it is damaged; {}", Error::Ffmpeg(error)))
        }
        _ => {}
    }
    if let Some(projection) = stream.projection().filter(|_| stream.panorama().is_none()) {
        warnings
            .push(format!("its sphere is laid out as a {projection}, and only equirectangular ones are put together"));
    }
    if matches!(stream.field_order.as_str(), "tt" | "bb" | "tb" | "bt") {
        warnings.push("it is interlaced, and both fields of a frame are shown at once".into());
    }
    warnings
}

/// Fills in the format, and returns the frames in a second as FFmpeg guesses them.
fn decode_first_frame(facts: &mut Facts) -> Result<Option<f64>, Error> {
    let file = FilmFile::new(&facts.files, None);
    let (format, rate) = first_frame(facts, &file, DecoderOptions::default())?;
    facts.video.format = format;
    Ok(rate)
}
