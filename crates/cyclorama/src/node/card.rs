//! The card that says which display this is.

use cyclorama_render::{Gpu, Picture};
use cyclorama_site::{Eye, PixelRect, Sheet, Site};
use font8x8::{BASIC_FONTS, GREEK_FONTS, LATIN_FONTS, UnicodeFonts};
use glam::UVec2;

use crate::tint::tint;

const GLYPH: u32 = 8;
const LINE: u32 = 12;
/// The display's name is this many times as large as the rest.
const NAME_SCALE: u32 = 3;

/// A small picture in the sheet's proportions, to be enlarged: its display, node, host, size and eye, in a frame.
pub(super) fn card(gpu: &Gpu, site: &Site, sheet: &Sheet) -> Picture {
    let display = &site.displays[sheet.display];
    let (node, viewport) = (&site.nodes[display.node], &display.viewports[sheet.viewport]);
    let host = node.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    let mut lines = vec![(display.name.clone(), NAME_SCALE), (format!("node {}{host}", node.name), 1)];
    lines.push((format!("{} x {}", display.size.x, display.size.y), 1));
    lines.extend((sheet.eye != Eye::Center).then(|| (format!("{:?} eye", sheet.eye), 1)));

    let extent = |(text, scale): &(String, u32)| UVec2::new(text.chars().count() as u32 * GLYPH, LINE) * *scale;
    let text = lines.iter().map(extent).fold(UVec2::ZERO, |all, line| UVec2::new(all.x.max(line.x), all.y + line.y));
    let (least, shape) = (text + 4 * GLYPH, viewport.correction.upright(viewport.rect.size()).as_dvec2());
    let size =
        (shape * (least.as_dvec2() / shape).max_element()).as_uvec2().clamp(least, least.max(UVec2::splat(2048)));

    let [red, green, blue] = tint(sheet.display).map(|channel| channel / 2);
    let mut pixels = vec![[255; 4]; size.element_product() as usize];
    let mut fill = |min: UVec2, end: UVec2, color: [u8; 4]| {
        (min.y..end.y).for_each(|y| pixels[(y * size.x + min.x) as usize..(y * size.x + end.x) as usize].fill(color));
    };
    fill(UVec2::ONE, size - 1, [red, green, blue, 255]);
    let mut top = (size.y - text.y) / 2;
    for line @ (text, scale) in &lines {
        for (letter, left) in text.chars().zip(((size.x - extent(line).x) / 2..).step_by((GLYPH * scale) as usize)) {
            let rows =
                BASIC_FONTS.get(letter).or(LATIN_FONTS.get(letter)).or(GREEK_FONTS.get(letter)).unwrap_or([0x7e; 8]);
            for dot in (0..64).filter(|dot| rows[*dot as usize / 8] >> (dot % 8) & 1 == 1) {
                let min = UVec2::new(left, top) + UVec2::new(dot % 8, dot / 8) * *scale;
                fill(min, min + *scale, [255; 4]);
            }
        }
        top += LINE * scale;
    }
    let picture = Picture::new(gpu, size);
    picture.upload(gpu, PixelRect::whole(size), pixels.as_flattened());
    picture
}
