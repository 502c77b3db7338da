//! The two kinds of pixel that ranges of the data give. Each has eight bytes, and needs no alignment.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use half::f16;

/// [`Solid`] or [`Translucent`].
pub trait Pixel: Pod + sealed::Sealed {}

pub(crate) mod sealed {
    pub trait Sealed {
        const IS_TRANSLUCENT: bool;
    }
}

/// A colour and its depth. The pixel is empty where nothing wrote depth.
#[repr(transparent)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
pub struct Solid([[u8; 4]; 2]);

impl Solid {
    /// Takes what [`Self::color`] and [`Self::depth`] give.
    #[inline]
    pub fn new(color: [u8; 4], depth: f32) -> Self {
        Self([color, depth.to_le_bytes()])
    }

    /// sRGB and alpha.
    #[inline]
    pub fn color(self) -> [u8; 4] {
        self.0[0]
    }

    /// Reversed: the greater is nearer.
    #[inline]
    pub fn depth(self) -> f32 {
        f32::from_le_bytes(self.0[1])
    }
}

/// Linear light, premultiplied by alpha, and alpha, as 16-bit floats. The pixel is empty where all four are zero.
#[repr(transparent)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
pub struct Translucent([[u8; 2]; 4]);

impl Translucent {
    /// Rounds red, green, blue and alpha to the nearest 16-bit floats.
    #[inline]
    pub fn new(rgba: [f32; 4]) -> Self {
        Self(rgba.map(|channel| f16::from_f32(channel).to_le_bytes()))
    }

    /// Red, green, blue and alpha.
    #[inline]
    pub fn rgba(self) -> [f32; 4] {
        self.0.map(|channel| f16::from_le_bytes(channel).to_f32())
    }

    /// As they show over black.
    pub(crate) fn shown(pixels: &[Self]) -> impl ExactSizeIterator<Item = [u8; 4]> {
        static SRGB: LazyLock<[u8; 1 << 16]> =
            LazyLock::new(|| std::array::from_fn(|bits| srgb(f16::from_bits(bits as u16).to_f32())));
        let table = &*SRGB;
        let look_up = move |channel| table[usize::from(u16::from_le_bytes(channel))];
        pixels.iter().map(move |&Self([red, green, blue, _])| [look_up(red), look_up(green), look_up(blue), 255])
    }
}

/// A colour in linear light, as an opaque pixel of a view.
pub fn opaque(linear: [f32; 3]) -> [u8; 4] {
    let [red, green, blue] = linear.map(srgb);
    [red, green, blue, 255]
}

/// IEC 61966-2-1.
pub(crate) fn srgb(linear: f32) -> u8 {
    let encoded = if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
    (encoded * 255.0).round() as u8
}

impl Pixel for Solid {}
impl Pixel for Translucent {}

impl sealed::Sealed for Solid {
    const IS_TRANSLUCENT: bool = false;
}

impl sealed::Sealed for Translucent {
    const IS_TRANSLUCENT: bool = true;
}
