//! The card that says which display this is.

use cyclorama_render::{Gpu, Picture};
use cyclorama_site::{Eye, PixelRect, Sheet, Site};
use font8x8::{BASIC_FONTS, GREEK_FONTS, LATIN_FONTS, UnicodeFonts};
use glam::UVec2;

use crate::tint::tint;

/// The width and height of a letter, in the font's dots.
const GLYPH_SIZE: u32 = 8;
const LINE_HEIGHT: u32 = 12;
const MARGIN: u32 = 2 * GLYPH_SIZE;
/// The display's name is this many times as large as the rest.
const NAME_SCALE: u32 = 3;
const MAX_SIZE: UVec2 = UVec2::splat(2048);
/// A block stands for a letter that the font lacks.
const MISSING_GLYPH: [u8; 8] = [0x7e; 8];
const WHITE: [u8; 4] = [255; 4];

/// A small picture in the sheet's proportions, to be enlarged. It has the display's name, node, host, size and eye
/// inside a white border.
pub(super) fn card(gpu: &Gpu, site: &Site, sheet: &Sheet) -> Picture {
    let lines = lines(site, sheet);
    let text_width = lines.iter().map(|line| line.size().x).max().unwrap_or(0);
    let text_height = lines.iter().map(|line| line.size().y).sum();

    // The smallest picture of the sheet's shape that holds the text.
    let viewport = &site.displays[sheet.display].viewports[sheet.viewport];
    let shape = viewport.correction.upright(viewport.rect.size()).as_dvec2();
    let min_size = UVec2::new(text_width, text_height) + 2 * MARGIN;
    let scale = (min_size.as_dvec2() / shape).max_element();
    let size = (shape * scale).as_uvec2().clamp(min_size, min_size.max(MAX_SIZE));

    let [red, green, blue] = tint(sheet.display).map(|channel| channel / 2);
    let mut bitmap = Bitmap { size, pixels: vec![WHITE; size.element_product() as usize] };
    bitmap.fill(UVec2::ONE, size - 1, [red, green, blue, 255]);
    let mut top = (size.y - text_height) / 2;
    for line in &lines {
        bitmap.write(line, UVec2::new((size.x - line.size().x) / 2, top));
        top += line.size().y;
    }

    let picture = Picture::new(gpu, size);
    picture.upload(gpu, PixelRect::whole(size), bitmap.pixels.as_flattened());
    picture
}

struct Line {
    text: String,
    /// The side of one of the font's dots, in pixels.
    scale: u32,
}

impl Line {
    fn size(&self) -> UVec2 {
        UVec2::new(self.text.chars().count() as u32 * GLYPH_SIZE, LINE_HEIGHT) * self.scale
    }
}

fn lines(site: &Site, sheet: &Sheet) -> Vec<Line> {
    let display = &site.displays[sheet.display];
    let node = &site.nodes[display.node];
    let host = node.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    let mut lines = vec![
        Line { text: display.name.clone(), scale: NAME_SCALE },
        Line { text: format!("node {}{host}", node.name), scale: 1 },
        Line { text: format!("{} x {}", display.size.x, display.size.y), scale: 1 },
    ];
    if sheet.eye != Eye::Center {
        lines.push(Line { text: format!("{:?} eye", sheet.eye), scale: 1 });
    }
    lines
}

struct Bitmap {
    size: UVec2,
    pixels: Vec<[u8; 4]>,
}

impl Bitmap {
    fn fill(&mut self, min: UVec2, end: UVec2, color: [u8; 4]) {
        for y in min.y..end.y {
            let row = &mut self.pixels[(y * self.size.x) as usize..];
            row[min.x as usize..end.x as usize].fill(color);
        }
    }

    fn write(&mut self, line: &Line, mut top_left: UVec2) {
        for letter in line.text.chars() {
            for (y, row) in (0..).zip(glyph(letter)) {
                for x in (0..GLYPH_SIZE).filter(|x| row >> x & 1 == 1) {
                    let dot = top_left + UVec2::new(x, y) * line.scale;
                    self.fill(dot, dot + line.scale, WHITE);
                }
            }
            top_left.x += GLYPH_SIZE * line.scale;
        }
    }
}

/// A letter's rows from the top. The lowest bit of each is its leftmost dot.
fn glyph(letter: char) -> [u8; 8] {
    BASIC_FONTS.get(letter).or(LATIN_FONTS.get(letter)).or(GREEK_FONTS.get(letter)).unwrap_or(MISSING_GLYPH)
}
