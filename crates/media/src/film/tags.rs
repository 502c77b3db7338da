//! What `ffprobe` says of a file's streams, as JSON.

use cyclorama_assets::read::Crop;
use cyclorama_assets::{Orientation, StereoLayout};
use glam::{DQuat, EulerRot, UVec2, Vec2};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Tags {
    #[serde(default)]
    streams: Vec<Stream>,
    pub format: Format,
}

#[derive(Deserialize)]
pub(super) struct Format {
    format_name: String,
    duration: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Stream {
    pub index: u32,
    codec_type: String,
    pub codec_name: String,
    pub width: u32,
    pub height: u32,
    pub time_base: String,
    pub r_frame_rate: String,
    start_time: String,
    duration: Option<String>,
    chroma_location: String,
    pub field_order: String,
    pub channels: u32,
    pub channel_layout: Option<String>,
    disposition: Disposition,
    tags: StreamTags,
    side_data_list: Vec<SideData>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Disposition {
    default: u8,
    attached_pic: u8,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StreamTags {
    #[serde(alias = "ALPHA_MODE")]
    alpha_mode: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SideData {
    side_data_type: String,
    /// Three lines, each a row's number, a colon and three whole numbers.
    displaymatrix: String,
    #[serde(rename = "type")]
    packing: String,
    inverted: i64,
    projection: String,
    /// These three are degrees.
    yaw: f64,
    pitch: f64,
    roll: f64,
    /// These four are the pixels that a whole panorama has beyond the film's sides.
    bound_left: f32,
    bound_top: f32,
    bound_right: f32,
    bound_bottom: f32,
}

impl Tags {
    /// The stream of that type which is marked as the default, or else the first. A cover picture is no video.
    pub fn stream(&self, codec_type: &str) -> Option<&Stream> {
        let streams = self
            .streams
            .iter()
            .filter(|stream| stream.codec_type == codec_type && stream.disposition.attached_pic == 0);
        streams.min_by_key(|stream| stream.disposition.default == 0)
    }

    /// FFmpeg's name for the file's format.
    pub fn container(&self) -> &str {
        self.format.format_name.split(',').next().unwrap_or_default()
    }

    /// How long the file claims that a stream lasts.
    pub fn claimed_seconds(&self, stream: &Stream) -> Option<f64> {
        stream.duration.as_ref().or(self.format.duration.as_ref())?.parse().ok()
    }

    /// The time in the file at which a stream ends. Matroska says only when its longest one does.
    pub fn end_seconds(&self, stream: &Stream) -> Option<f64> {
        let end = match stream.duration {
            Some(_) => stream.start_seconds() + self.claimed_seconds(stream)?,
            None => self.claimed_seconds(stream).filter(|_| self.container() == "matroska")?,
        };
        end.is_finite().then_some(end)
    }
}

impl Stream {
    pub fn start_seconds(&self) -> f64 {
        self.start_time.parse().unwrap_or(0.0)
    }

    /// FFmpeg's own decoders of VP8 and VP9 leave out alpha.
    pub fn decoder(&self) -> Option<&'static str> {
        match (self.tags.alpha_mode.as_str(), self.codec_name.as_str()) {
            ("1", "vp8") => Some("libvpx"),
            ("1", "vp9") => Some("libvpx-vp9"),
            _ => None,
        }
    }

    /// See [`Video::chroma_place`](super::Video::chroma_place).
    pub fn chroma_place(&self) -> Vec2 {
        match self.chroma_location.as_str() {
            "center" => Vec2::new(0.5, 0.5),
            "topleft" => Vec2::new(0.0, 0.0),
            "top" => Vec2::new(0.5, 0.0),
            "bottomleft" => Vec2::new(0.0, 1.0),
            "bottom" => Vec2::new(0.5, 1.0),
            _ => Vec2::new(0.0, 0.5),
        }
    }

    /// The display matrix takes a stored point (x, y) to (a x + c y, b x + d y). It is rounded to quarter turns.
    pub fn orientation(&self) -> Orientation {
        let Some(data) = self.side_data("Display Matrix") else { return Orientation::default() };
        let numbers = Vec::from_iter(data.displaymatrix.split_whitespace().filter_map(|word| word.parse::<i32>().ok()));
        let [a, b, _, c, d, ..] = numbers[..] else { return Orientation::default() };
        // These are the numbers of EXIF.
        Orientation::of_tag(match (a.unsigned_abs() >= b.unsigned_abs(), a >= 0, d >= 0, b >= 0, c >= 0) {
            (true, true, true, ..) => 1,
            (true, false, true, ..) => 2,
            (true, false, false, ..) => 3,
            (true, true, false, ..) => 4,
            (false, .., true, true) => 5,
            (false, .., true, false) => 6,
            (false, .., false, false) => 7,
            (false, .., false, true) => 8,
        })
    }

    /// FFmpeg's name for the way in which a sphere is laid out, if the film is of one.
    pub fn projection(&self) -> Option<&str> {
        self.side_data("Spherical Mapping").map(|data| data.projection.as_str()).filter(|&name| name != "rectilinear")
    }

    pub fn panorama(&self) -> Option<Crop> {
        let data = self.side_data("Spherical Mapping")?;
        match data.projection.as_str() {
            "equirectangular" => Some(Crop::WHOLE),
            "half equirectangular" => Some(Crop { corner: Vec2::new(0.25, 0.0), size: Vec2::new(0.5, 1.0) }),
            "tiled equirectangular" => {
                let size = UVec2::new(self.width, self.height).max(UVec2::ONE).as_vec2();
                let before = Vec2::new(data.bound_left, data.bound_top).max(Vec2::ZERO);
                let whole = before + size + Vec2::new(data.bound_right, data.bound_bottom).max(Vec2::ZERO);
                Some(Crop { corner: before / whole, size: size / whole })
            }
            _ => None,
        }
    }

    /// As FFmpeg defines it, yaw moves what is ahead to the right, pitch moves it up, and roll moves what is on the right up.
    pub fn pose(&self) -> DQuat {
        let Some(data) = self.side_data("Spherical Mapping") else { return DQuat::IDENTITY };
        DQuat::from_euler(EulerRot::YXZ, -data.yaw.to_radians(), data.pitch.to_radians(), data.roll.to_radians())
    }

    /// How the film holds both eyes' pictures, and whether the right eye's comes first.
    pub fn stereo(&self) -> Option<(StereoLayout, bool)> {
        let data = self.side_data("Stereo 3D")?;
        let layout = match data.packing.as_str() {
            "side by side" => StereoLayout::SideBySide,
            "top and bottom" => StereoLayout::TopBottom,
            _ => return None,
        };
        Some((layout, data.inverted != 0))
    }

    fn side_data(&self, kind: &str) -> Option<&SideData> {
        self.side_data_list.iter().find(|data| data.side_data_type == kind)
    }
}
