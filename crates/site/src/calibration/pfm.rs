//! Portable float maps, and the warps that they hold.

use glam::{UVec2, Vec2, Vec3};

use super::Outcome;
use super::grid::{self, flip, node};
use crate::{Eye, WarpMesh, WarpValues};

/// A map with a sample for each pixel is thinned to this many cells each way.
const MAX_CELLS: u32 = 512;

/// Samples in the file's order of rows.
#[derive(Clone, Copy)]
pub struct Pfm<'a> {
    pub size: UVec2,
    words: &'a [[u8; 4]],
    channels: usize,
    /// Samples from one row to the next.
    stride: usize,
    is_little_endian: bool,
}

/// What a map's samples mean.
#[derive(Clone, Copy)]
pub struct Layout {
    pub values: WarpValues,
    /// Whether the first row is the bottom.
    pub flip_rows: bool,
    /// Whether the y of sources and positions counts from the bottom. That of offsets is always upwards.
    pub y_is_up: bool,
    /// Whether samples lie at the middles of equal cells, not from edge to edge. `None` is so for positions only.
    pub is_centred: Option<bool>,
}

impl Layout {
    /// A file of its own, as SGCT reads it.
    pub const LOOSE: Self = Self { values: WarpValues::Sources, flip_rows: false, y_is_up: true, is_centred: None };
}

impl<'a> Pfm<'a> {
    pub fn read(bytes: &'a [u8]) -> Outcome<Self> {
        let mut rest = bytes;
        let [kind, width, height, scale] = [(); 4].map(|()| {
            rest = rest.trim_ascii_start();
            let length = rest.iter().take(64).take_while(|byte| !byte.is_ascii_whitespace()).count();
            str::from_utf8(rest.split_off(..length).unwrap_or_default()).unwrap_or_default()
        });
        let channels = match kind {
            "PF" => 3,
            "Pf" => 1,
            _ => return Err("it does not begin with \"PF\"".into()),
        };
        let (Ok(width @ 1..), Ok(height @ 1..), Ok(scale)) =
            (width.parse::<u32>(), height.parse::<u32>(), scale.parse::<f32>())
        else {
            return Err("its header needs a width, a height and a scale".into());
        };
        let length = (width as usize).saturating_mul(height as usize).saturating_mul(4 * channels);
        // One byte ends the header, or two if it was written as text on Windows.
        let start = if rest.starts_with(b"\r\n") && rest.len() - 2 >= length { 2 } else { 1 };
        let Some(samples) = rest.get(start..).and_then(|samples| samples.get(..length)) else {
            return Err(format!("it is cut short: {width} by {height} samples need {length} bytes"));
        };
        let (size, words) = (UVec2::new(width, height), samples.as_chunks().0);
        Ok(Self { size, words, channels, stride: width as usize, is_little_endian: scale < 0.0 })
    }

    /// The right half for the right eye, and otherwise the left.
    pub fn half(self, eye: Eye) -> Outcome<Self> {
        if self.size.x % 2 == 1 {
            return Err(format!("its {} columns cannot be halved for two eyes", self.size.x));
        }
        let size = UVec2::new(self.size.x / 2, self.size.y);
        let first = if eye == Eye::Right { size.x as usize * self.channels } else { 0 };
        Ok(Self { size, words: &self.words[first..], ..self })
    }

    pub fn sample(&self, at: UVec2) -> Vec3 {
        let first = (at.y as usize * self.stride + at.x as usize) * self.channels;
        let real = if self.is_little_endian { f32::from_le_bytes } else { f32::from_be_bytes };
        Vec3::from(std::array::from_fn(|channel| real(self.words[first + channel % self.channels])))
    }

    /// The samples that a mesh is made of: for each, its place from the top left in fractions, and its value. Also
    /// how many are in a row.
    pub fn nodes(&self, flip_rows: bool, is_centred: bool) -> Outcome<(Vec<(Vec2, Vec3)>, usize)> {
        if self.size.min_element() < 2 || self.channels < 3 {
            return Err("a warp needs three channels, and two samples each way".into());
        }
        // Each stop is the way from one sample to another. Centred samples are extended to the edges.
        let [columns, rows] = self.size.to_array().map(|count| {
            let last = count - 1;
            let kept = (0..last).step_by(last.div_ceil(MAX_CELLS) as usize).chain([last]).map(|at| (at, at, 0.0));
            let edge = |stop: (u32, u32, f32)| is_centred.then_some(stop);
            edge((0, 1, -0.5)).into_iter().chain(kept).chain(edge((last, last - 1, -0.5))).collect::<Vec<_>>()
        });
        let value = |x: u32, y: u32| self.sample(UVec2::new(x, if flip_rows { self.size.y - 1 - y } else { y }));
        let mut nodes = Vec::with_capacity(columns.len() * rows.len());
        for &(y, next_y, down) in &rows {
            for &(x, next_x, across) in &columns {
                let along = |y: u32| value(x, y).lerp(value(next_x, y), across);
                let (from, to) = (UVec2::new(x, y).as_vec2(), UVec2::new(next_x, next_y).as_vec2());
                let (at, size) = (from + (to - from) * Vec2::new(across, down), self.size.as_vec2());
                nodes.push((
                    if is_centred { (at + 0.5) / size } else { at / (size - 1.0) },
                    along(y).lerp(along(next_y), down),
                ));
            }
        }
        Ok((nodes, columns.len()))
    }

    /// A sample that is not a number is unused.
    pub fn warp(&self, layout: Layout) -> Outcome<WarpMesh> {
        let is_centred = layout.is_centred.unwrap_or(layout.values == WarpValues::Positions);
        let (nodes, columns) = self.nodes(layout.flip_rows, is_centred)?;
        let nodes = nodes.into_iter().map(|(regular, value)| {
            let value = value.truncate();
            let place = if layout.y_is_up { flip(value) } else { value };
            value.is_finite().then(|| match layout.values {
                WarpValues::Sources => node(regular, place),
                WarpValues::Positions => node(place, regular),
                WarpValues::Offsets => node(regular + Vec2::new(value.x, -value.y), regular),
            })
        });
        Ok(grid::mesh(&nodes.collect::<Vec<_>>(), columns))
    }
}
