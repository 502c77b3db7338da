//! The card that stands for a live source which sends nothing.

use std::io;

use cyclorama_assets::text::shape;
use glam::{UVec2, Vec2};

use super::{DEFAULT_SIZE, LiveAddress};
use crate::frame::{Frame, FrameFormat, Pool};

const LONGER_SIDE_PX: f32 = 1280.0;
const BACKGROUND: f32 = 32.0;
const INK: f32 = 200.0;

/// Draws the card in the shape of the source's last picture, if it has sent one.
pub(super) fn card(address: &LiveAddress, last: Option<FrameFormat>, pool: &Pool) -> io::Result<Frame> {
    let last = last.unwrap_or(FrameFormat::srgb(DEFAULT_SIZE));
    let shape_of_last = last.size.as_vec2() * Vec2::new(last.pixel_aspect as f32, 1.0);
    let size = (shape_of_last * LONGER_SIDE_PX / shape_of_last.max_element()).round().as_uvec2().max(UVec2::splat(2));

    let text = shape(&format!("No signal\n{address}"), 0.5);
    let line_px = (size.as_vec2() * Vec2::new(0.8, 0.2) / text.layout.size).min_element();
    let coverage = text.rasterise(size, (size.as_vec2() - text.layout.size * line_px) / 2.0, line_px);

    let mut frame = pool.frame(FrameFormat::srgb(size))?;
    for (pixel, covered) in frame.bytes_mut().chunks_exact_mut(4).zip(coverage) {
        pixel.fill((BACKGROUND + (INK - BACKGROUND) * covered) as u8);
    }
    Ok(frame)
}
