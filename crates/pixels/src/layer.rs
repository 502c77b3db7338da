//! The piece of a range of the data: only the pixels that are not empty, in runs.
//!
//! Pixels are numbered along the rows of their tile. On its way, a layer is its pixels, then each run's first pixel
//! and length, then the number of runs, and then its background, in little-endian words.

use std::ops::Range;

use bytemuck::{cast, cast_slice, cast_slice_mut};

use crate::pixel::{opaque, srgb};
use crate::{Blend, Compositing, DamagedPiece, Operator, Planes, Rows, RowsMut, Solid, Translucent};

/// This many pixels are copied and then worked on, while they are in the nearest cache.
const BATCH: usize = 2048;

/// The number of its first pixel, and its pixels.
pub(crate) type Run<'a, const N: usize> = (u32, &'a [[u8; N]]);

/// Runs of pixels of `N` bytes, in order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Layer<const N: usize = 8> {
    bytes: Vec<u8>,
    runs: Vec<[u32; 2]>,
    /// What goes behind all ranges, in linear light.
    background: [f32; 3],
}

/// A finished layer, in opaque sRGB.
pub type OpaqueLayer = Layer<4>;

impl<const N: usize> Layer<N> {
    /// With room for the list of a few runs too, so that sending it seldom moves it.
    pub(crate) fn with_capacity(pixels: usize) -> Self {
        Self { bytes: Vec::with_capacity(pixels * N + 4096), runs: Vec::new(), background: [0.0; 3] }
    }

    /// Says what goes behind all ranges, in linear light. At first that is black.
    pub fn with_background(self, background: [f32; 3]) -> Self {
        Self { background, ..self }
    }

    /// What goes behind all ranges, in linear light.
    pub fn background(&self) -> [f32; 3] {
        self.background
    }

    /// A copy of the pixels within `span`.
    pub fn crop(&self, span: Range<u32>) -> Self {
        Self::of_runs(self.runs(span.clone()), self.len().min(span.len())).with_background(self.background)
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len() / N
    }

    /// Notes a run, whose pixels the caller adds.
    fn open(&mut self, start: u32, len: usize) {
        match self.runs.last_mut() {
            Some([first, count]) if *first + *count == start => *count += len as u32,
            _ => self.runs.push([start, len as u32]),
        }
    }

    pub(crate) fn push(&mut self, (start, pixels): Run<'_, N>) {
        self.open(start, pixels.len());
        self.bytes.extend_from_slice(pixels.as_flattened());
    }

    /// Adds pixels through a buffer, which the compiler fills with vector instructions.
    fn extend(&mut self, buffer: &mut [[u8; N]; BATCH], pixels: impl ExactSizeIterator<Item = [u8; N]>) {
        let buffer = &mut buffer[..pixels.len()];
        std::iter::zip(&mut *buffer, pixels).for_each(|(to, pixel)| *to = pixel);
        self.bytes.extend_from_slice(buffer.as_flattened());
    }

    /// Its runs, cut to the pixels of `span`.
    pub(crate) fn runs(&self, span: Range<u32>) -> impl Iterator<Item = Run<'_, N>> {
        let mut rest = self.bytes.as_chunks().0;
        self.runs.iter().filter_map(move |&[start, len]| {
            let pixels = rest.split_off(..len as usize)?;
            let (from, to) = (start.max(span.start), (start + len).min(span.end));
            (from < to).then(|| (from, &pixels[(from - start) as usize..(to - start) as usize]))
        })
    }

    pub(crate) fn of_runs<'a>(runs: impl Iterator<Item = Run<'a, N>>, most_pixels: usize) -> Self {
        let mut layer = Self::with_capacity(most_pixels);
        runs.for_each(|run| layer.push(run));
        layer
    }

    fn expand_over(&self, empty: [u8; N], first: u32, mut rows: RowsMut<'_>) {
        let width = rows.width;
        for y in 0..rows.height {
            rows.row(y).fill(empty);
        }
        for (start, mut pixels) in self.runs(first..first + width * rows.height) {
            let mut at = start - first;
            while !pixels.is_empty() {
                let row = &mut rows.row(at / width)[(at % width) as usize..];
                let (in_row, rest) = pixels.split_at(pixels.len().min(row.len()));
                row[..in_row.len()].copy_from_slice(in_row);
                at += in_row.len() as u32;
                pixels = rest;
            }
        }
    }

    /// The layer as it travels.
    pub fn into_bytes(mut self) -> Vec<u8> {
        let words = self.runs.as_flattened().iter().copied().chain([self.runs.len() as u32]);
        let words = words.chain(self.background.map(f32::to_bits));
        self.bytes.extend(words.flat_map(u32::to_le_bytes));
        self.bytes
    }

    /// Takes a layer that must lie within `span`.
    pub fn from_bytes(mut bytes: Vec<u8>, span: Range<u32>) -> Result<Self, DamagedPiece> {
        let (rest, &background) = bytes.split_last_chunk::<12>().ok_or(DamagedPiece)?;
        let background = cast::<_, [[u8; 4]; 3]>(background).map(f32::from_le_bytes);
        let (rest, &count) = rest.split_last_chunk().ok_or(DamagedPiece)?;
        let pixel_bytes = rest.len().checked_sub(u32::from_le_bytes(count) as usize * 8).ok_or(DamagedPiece)?;
        let words = rest[pixel_bytes..].as_chunks::<4>().0.as_chunks::<2>().0;
        let runs: Vec<[u32; 2]> = words.iter().map(|run| run.map(u32::from_le_bytes)).collect();
        let end =
            runs.iter().try_fold(span.start, |end, &[start, len]| start.checked_add(len).filter(|_| start >= end));
        if end.is_none_or(|end| end > span.end)
            || runs.iter().map(|run| run[1] as usize * N).sum::<usize>() != pixel_bytes
        {
            return Err(DamagedPiece);
        }
        bytes.truncate(pixel_bytes);
        Ok(Self { bytes, runs, background })
    }
}

impl Layer {
    /// Fills whole rows of its tile, from the pixel numbered `first` on. Empty pixels are zero.
    pub fn expand(&self, first: u32, rows: RowsMut<'_>) {
        self.expand_over([0; 8], first, rows);
    }

    /// Mixes a colour in linear RGB into every pixel, to show which node has drawn it.
    pub fn tint(&mut self, color: [u8; 3], is_translucent: bool) {
        const STRENGTH: f32 = 0.5;
        let linear = color.map(|channel| f32::from(channel) / 255.0);
        let mix = |own: f32, tint: f32| own + (tint - own) * STRENGTH;
        if is_translucent {
            for pixel in cast_slice_mut::<_, Translucent>(&mut self.bytes) {
                let mut rgba = pixel.rgba();
                for channel in 0..3 {
                    rgba[channel] = mix(rgba[channel], linear[channel] * rgba[3]);
                }
                *pixel = Translucent::new(rgba);
            }
        } else {
            let encoded = linear.map(srgb);
            for pixel in cast_slice_mut::<_, Solid>(&mut self.bytes) {
                let mut rgba = pixel.color();
                for channel in 0..3 {
                    rgba[channel] = mix(rgba[channel].into(), encoded[channel].into()) as u8;
                }
                *pixel = Solid::new(rgba, pixel.depth());
            }
        }
    }

    /// From a rectangle of either kind of pixel, whose `corner` lies in a view of `view_width`. Empty pixels are zero.
    pub fn of_rows(rows: Rows<'_>, corner: [u32; 2], view_width: u32) -> Self {
        let mut layer = Self::with_capacity((rows.width * rows.height) as usize);
        for y in 0..rows.height {
            let row = rows.row::<8>(y);
            let is_filled = |pixel| matches!(cast::<[u8; 8], [u32; 2]>(pixel), [low, high] if low | high != 0);
            for run in filled(row, is_filled) {
                layer.push(((corner[1] + y) * view_width + corner[0] + run.start as u32, &row[run]));
            }
        }
        layer
    }

    /// The same from [`Solid`] pixels whose colour and depth lie apart. A pixel is empty where its depth is zero.
    pub fn of_planes(Planes { color, depth, corner }: Planes<'_>, view_width: u32) -> Self {
        let (mut layer, mut buffer) = (Self::with_capacity((color.width * color.height) as usize), [[0; 8]; BATCH]);
        for y in 0..color.height {
            let (colors, depths) = (color.row::<4>(y), depth.row::<4>(y));
            for run in filled(depths, |depth| u32::from_ne_bytes(depth) != 0) {
                layer.open((corner[1] + y) * view_width + corner[0] + run.start as u32, run.len());
                for (colors, depths) in colors[run.clone()].chunks(BATCH).zip(depths[run].chunks(BATCH)) {
                    let word = |half: &[u8; 4]| u64::from(u32::from_le_bytes(*half));
                    let pixels = colors.iter().zip(depths).map(|(color, depth)| word(color) | word(depth) << 32);
                    layer.extend(&mut buffer, pixels.map(u64::to_le_bytes));
                }
            }
        }
        layer
    }
}

/// Combines two layers, and gives the result to `take` in order. The operator sees only the pixels that both have.
pub(crate) fn merge<'a, 'b>(
    compositing: &Compositing,
    mut front: impl Iterator<Item = Run<'a, 8>>,
    mut back: impl Iterator<Item = Run<'b, 8>>,
    mut take: impl FnMut(Run<'_, 8>),
) {
    let (mut buffer, mut heads) = ([[0; 8]; BATCH], [front.next(), back.next()]);
    while heads.iter().any(Option::is_some) {
        let [a, b] = heads.map(|head| head.unwrap_or((u32::MAX, &[])));
        let (start, len);
        if a.0 == b.0 {
            (start, len) = (a.0, a.1.len().min(b.1.len()).min(BATCH));
            buffer[..len].copy_from_slice(&a.1[..len]);
            (compositing.combine)(&mut buffer[..len], &b.1[..len]);
            take((start, &buffer[..len]));
        } else {
            let (side, lone, other) = if a.0 < b.0 { (0, a, b) } else { (1, b, a) };
            (start, len) = (lone.0, lone.1.len().min((other.0 - lone.0) as usize));
            if compositing.keeps_lone[side] {
                take((start, &lone.1[..len]));
            }
        }
        for (side, head) in heads.iter_mut().enumerate() {
            *head = match *head {
                Some((at, pixels)) if at == start && pixels.len() > len => Some((at + len as u32, &pixels[len..])),
                Some((at, _)) if at == start && side == 0 => front.next(),
                Some((at, _)) if at == start => back.next(),
                ahead => ahead,
            };
        }
    }
}

impl OpaqueLayer {
    /// Adds runs without their depth, or if they are translucent, over the background.
    pub(crate) fn finisher(&mut self, is_translucent: bool) -> impl FnMut(Run<'_, 8>) {
        let [red, green, blue] = self.background;
        let mut buffer = [[0; 4]; BATCH];
        let mut blended = Vec::new();
        let behind = (self.background != [0.0; 3]).then(|| vec![Translucent::new([red, green, blue, 1.0]); BATCH]);
        move |(start, pixels)| {
            self.open(start, pixels.len());
            for batch in pixels.chunks(BATCH) {
                match (is_translucent, &behind) {
                    (false, _) => {
                        self.extend(&mut buffer, cast_slice::<_, Solid>(batch).iter().map(|pixel| pixel.color()))
                    }
                    (true, None) => self.extend(&mut buffer, Translucent::shown(cast_slice(batch))),
                    (true, Some(behind)) => {
                        cast_slice::<_, Translucent>(batch).clone_into(&mut blended);
                        Blend::Over.combine_runs(&mut blended, &behind[..batch.len()]);
                        self.extend(&mut buffer, Translucent::shown(&blended));
                    }
                }
            }
        }
    }

    /// Fills whole rows of its tile, from the pixel numbered `first` on. Empty pixels get the background.
    pub fn expand(&self, first: u32, rows: RowsMut<'_>) {
        self.expand_over(opaque(self.background), first, rows);
    }
}

/// The runs of `row` that are filled.
fn filled<P: Copy>(row: &[P], is_filled: impl Fn(P) -> bool + Copy) -> impl Iterator<Item = Range<usize>> {
    let pass = move |from: usize, over: bool| {
        // No early exit within a chunk, so that the compiler vectorises it.
        let is_even = |chunk: &&[P; 32]| chunk.iter().fold(true, |all, &pixel| all & (is_filled(pixel) == over));
        let from = from + 32 * row[from..].as_chunks().0.iter().take_while(is_even).count();
        from + row[from..].iter().take_while(|&&pixel| is_filled(pixel) == over).count()
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = pass(end, false);
        end = pass(start, true);
        (start < end).then_some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_layer_is_refused_or_stays_within_its_span() {
        let layer = OpaqueLayer::of_runs([(12, &[[1; 4]; 2][..]), (20, &[[2; 4]; 3])].into_iter(), 5);
        let intact = layer.clone().into_bytes();
        assert_eq!(OpaqueLayer::from_bytes(intact.clone(), 10..30).unwrap(), layer);
        for layer in
            cyclorama_testbed::damaged(&intact).take(5000).flat_map(|bytes| OpaqueLayer::from_bytes(bytes, 10..30))
        {
            assert_eq!(layer.runs(10..30).map(|run| run.1.len()).sum::<usize>(), layer.len());
            layer.expand(10, RowsMut::tight(&mut [[0; 4]; 20], 5));
        }
    }
}
