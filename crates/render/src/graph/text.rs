//! Billboards: a grid of letters that faces the viewer's head, so that all screens and both eyes agree on it.

use font8x8::{BASIC_FONTS, GREEK_FONTS, LATIN_FONTS, UnicodeFonts};
use glam::{DAffine3, DVec3, UVec2, Vec3};

/// A letter's width in heights of a line.
const ASPECT: f64 = 0.8;
/// The glyph for a letter that the font lacks.
const BOX: [u8; 8] = [0x7e, 0x42, 0x42, 0x42, 0x42, 0x42, 0x7e, 0];

/// The size of the grid: the letters of the longest line, and the number of lines.
pub(super) fn size(text: &str) -> UVec2 {
    let columns = text.lines().map(|line| line.chars().count()).max().unwrap_or(0);
    UVec2::new(columns as u32, text.lines().count() as u32)
}

/// The dots of each cell of the grid.
pub(super) fn glyphs(text: &str) -> Vec<[u8; 8]> {
    let glyph = |letter| BASIC_FONTS.get(letter).or(LATIN_FONTS.get(letter)).or(GREEK_FONTS.get(letter)).unwrap_or(BOX);
    let columns = size(text).x as usize;
    text.lines().flat_map(|line| line.chars().chain(std::iter::repeat(' ')).take(columns)).map(glyph).collect()
}

/// Places the grid in the room. The grid's coordinates count letters and lines from the top left.
pub(super) fn room_from_grid(
    size: UVec2,
    position: Vec3,
    height: f32,
    room_from_node: &DAffine3,
    head: Vec3,
) -> DAffine3 {
    let center = room_from_node.transform_point3(position.into());
    let axes = room_from_node.matrix3;
    let height = f64::from(height) * (axes.x_axis.length() + axes.y_axis.length() + axes.z_axis.length()) / 3.0;
    let front = (head.as_dvec3() - center).normalize_or(DVec3::Z);
    let right = DVec3::Y.cross(front).normalize_or(DVec3::X);
    let across = right * height * ASPECT;
    let down = right.cross(front) * height;
    DAffine3::from_cols(across, down, front, center - (across * f64::from(size.x) + down * f64::from(size.y)) / 2.0)
}
