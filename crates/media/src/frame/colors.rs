//! What a frame's samples mean, in the terms of ITU-T H.273.

use glam::{Mat3, Mat4, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::PixelLayout;

/// The white of all these colour spaces, as a chromaticity.
const D65: Vec2 = Vec2::new(0.3127, 0.3290);

/// What a frame's samples mean. The default is what FFmpeg takes a film without tags for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Colors {
    /// How Y', Cb and Cr were made from red, green and blue, if the film says so.
    pub matrix: Option<Matrix>,
    /// Whether they use all values. If not, black is 16 and white 235, at 8 bits.
    pub is_full_range: bool,
    /// The colours of red, green and blue.
    pub primaries: Primaries,
    /// How their light was encoded.
    pub transfer: Transfer,
}

/// How luma is made from red, green and blue.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are the standards' names")]
pub enum Matrix {
    Bt601,
    Bt709,
    Bt2020,
    Smpte240,
    Fcc,
}

/// The colours of red, green and blue.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Primaries {
    /// Those of sRGB. Television's older ones are so near that they count as these.
    #[default]
    Bt709,
    /// Those of HDR films.
    Bt2020,
    /// Those of Display P3, as phones record.
    P3,
}

/// How light is encoded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Transfer {
    /// For an ordinary display, which is to be sent these very values.
    #[default]
    Display,
    /// Not at all.
    Linear,
    /// The perceptual quantiser of SMPTE ST 2084.
    Pq,
    /// The hybrid log-gamma of ITU-R BT.2100.
    Hlg,
}

impl Colors {
    /// The tags have FFmpeg's names.
    pub(crate) fn of_tags(matrix: &str, primaries: &str, transfer: &str, is_full_range: bool) -> Self {
        let matrix = match matrix {
            "bt470bg" | "smpte170m" => Some(Matrix::Bt601),
            "bt709" => Some(Matrix::Bt709),
            "bt2020nc" | "bt2020c" => Some(Matrix::Bt2020),
            "smpte240m" => Some(Matrix::Smpte240),
            "fcc" => Some(Matrix::Fcc),
            _ => None,
        };
        let primaries = match primaries {
            "bt2020" => Primaries::Bt2020,
            "smpte432" => Primaries::P3,
            _ => Primaries::Bt709,
        };
        let transfer = match transfer {
            "smpte2084" => Transfer::Pq,
            "arib-std-b67" => Transfer::Hlg,
            "linear" => Transfer::Linear,
            _ => Transfer::Display,
        };
        Self { matrix, is_full_range, primaries, transfer }
    }

    /// From the first three components, as textures give them, to encoded red, green and blue from 0 to 1.
    pub fn rgb_from_texels(&self, layout: &PixelLayout) -> Mat4 {
        let samples_from_texels = Mat4::from_scale(Vec3::splat(layout.texture_scale()));
        let max = layout.max_sample();
        if let Some(order) = layout.rgb_order {
            let [red, green, blue] = order.map(|place| Vec3::AXES[usize::from(place)] / max);
            return Mat4::from_mat3(Mat3::from_cols(red, green, blue).transpose()) * samples_from_texels;
        }

        let step = (max + 1.0) / 256.0;
        let (black, span) =
            if self.is_full_range { (0.0, Vec3::splat(max)) } else { (16.0, Vec3::new(219.0, 224.0, 224.0) * step) };
        let signals_from_samples =
            Mat4::from_scale(span.recip()) * Mat4::from_translation(-Vec3::new(black, 128.0, 128.0) * step);

        let luma = self.matrix.unwrap_or(Matrix::Bt601).weights();
        let blue_difference = (Vec3::Z - luma) / (2.0 * (1.0 - luma.z));
        let red_difference = (Vec3::X - luma) / (2.0 * (1.0 - luma.x));
        let signals_from_rgb = Mat3::from_cols(luma, blue_difference, red_difference).transpose();
        Mat4::from_mat3(signals_from_rgb.inverse()) * signals_from_samples * samples_from_texels
    }
}

impl Matrix {
    /// The shares that red, green and blue have in luma.
    fn weights(self) -> Vec3 {
        let [red, blue] = match self {
            Self::Bt601 => [0.299, 0.114],
            Self::Bt709 => [0.2126, 0.0722],
            Self::Bt2020 => [0.2627, 0.0593],
            Self::Smpte240 => [0.212, 0.087],
            Self::Fcc => [0.30, 0.11],
        };
        Vec3::new(red, 1.0 - red - blue, blue)
    }
}

impl Primaries {
    /// From linear light in these primaries to that in sRGB's.
    pub fn to_srgb(self) -> Mat3 {
        if self == Self::Bt709 { Mat3::IDENTITY } else { Self::Bt709.to_xyz().inverse() * self.to_xyz() }
    }

    fn to_xyz(self) -> Mat3 {
        let chromaticities = match self {
            Self::Bt709 => [[0.640, 0.330], [0.300, 0.600], [0.150, 0.060]],
            Self::Bt2020 => [[0.708, 0.292], [0.170, 0.797], [0.131, 0.046]],
            Self::P3 => [[0.680, 0.320], [0.265, 0.690], [0.150, 0.060]],
        };
        let xyz = |at: Vec2| at.extend(1.0 - at.x - at.y) / at.y;
        let [red, green, blue] = chromaticities.map(|at| xyz(at.into()));
        let unscaled = Mat3::from_cols(red, green, blue);
        unscaled * Mat3::from_diagonal(unscaled.inverse() * xyz(D65))
    }
}
