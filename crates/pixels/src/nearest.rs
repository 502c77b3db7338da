//! Compositing by depth straight from the planes that a GPU has written, without making layers of them first.

use crate::pixel::opaque;
use crate::rows::{Rows, RowsMut};

/// A rectangle of [`Solid`](crate::Solid) pixels whose colour and depth lie apart.
#[derive(Debug, Clone, Copy)]
pub struct Planes<'a> {
    /// Four bytes of sRGB and alpha for each pixel.
    pub color: Rows<'a>,
    /// A 32-bit float for each pixel, which is zero where the pixel is empty.
    pub depth: Rows<'a>,
    /// Where its first pixel lies in the result, which holds all of it.
    pub corner: [u32; 2],
}

/// Gives each pixel of `result` the colour that [`Nearest`](crate::Nearest) leaves of `strips`, which are in the order
/// of their ranges, or else the background.
pub fn finish_nearest(strips: &[Planes<'_>], background: [f32; 3], mut result: RowsMut<'_>) {
    let background = opaque(background);
    let mut nearest = vec![0.0; result.width as usize];
    for y in 0..result.height {
        let colors = result.row::<4>(y);
        colors.fill(background);
        nearest.fill(0.0);
        for Planes { color, depth, corner: [left, top] } in strips {
            if let Some(row) = y.checked_sub(*top).filter(|&row| row < color.height) {
                let left = *left as usize;
                keep_nearer(&mut colors[left..], &mut nearest[left..], color.row(row), depth.row(row));
            }
        }
    }
}

/// This has no branch, so that the compiler vectorises it.
fn keep_nearer(colors: &mut [[u8; 4]], depths: &mut [f32], new_colors: &[[u8; 4]], new_depths: &[[u8; 4]]) {
    let kept = std::iter::zip(colors, depths);
    for ((color, depth), (new_color, new_depth)) in kept.zip(std::iter::zip(new_colors, new_depths)) {
        let new_depth = f32::from_le_bytes(*new_depth);
        let is_nearer = new_depth > *depth;
        let mask = u32::from(is_nearer).wrapping_neg();
        *color = (u32::from_ne_bytes(*new_color) & mask | u32::from_ne_bytes(*color) & !mask).to_ne_bytes();
        *depth = if is_nearer { new_depth } else { *depth };
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{Compositing, Layer, Nearest, finish};

    #[test]
    fn planes_give_the_picture_that_their_layers_give() {
        let [width, height] = [37, 9];
        let background = [0.2, 0.0, 1.0];
        // Depths of 0, 0.25 and 0.5 make empty pixels and ties.
        let planes_of = |range: u32| {
            let colors: Vec<u8> = (0..900).flat_map(|at: u32| [at as u8, range as u8, 3, 255]).collect();
            let depth = |at: u32| ((at * (range + 2) / 5 + range) % 3) as f32 * 0.25;
            (colors, (0..900).flat_map(|at| depth(at).to_le_bytes()).collect::<Vec<u8>>())
        };
        let pictures = [0, 1, 2].map(planes_of);
        let rects = [[0, 0, 30, 9], [5, 2, 32, 6], [11, 4, 3, 5]];
        let strips = std::array::from_fn::<_, 3, _>(|range| {
            let [x, y, width, height] = rects[range];
            let rows = |bytes| Rows { bytes, stride: 160, width, height };
            Planes { color: rows(&pictures[range].0), depth: rows(&pictures[range].1), corner: [x, y] }
        });

        let mut direct = vec![[9; 4]; (width * height) as usize];
        finish_nearest(&strips, background, RowsMut::tight(&mut direct, width));
        let layers = strips.map(|strip| vec![Arc::new(Layer::of_planes(strip, width).with_background(background))]);
        let mut expected = vec![[0; 4]; direct.len()];
        finish(&Compositing::by(Nearest), &layers, 0..width * height).expand(0, RowsMut::tight(&mut expected, width));
        assert_eq!(direct, expected);
    }
}
