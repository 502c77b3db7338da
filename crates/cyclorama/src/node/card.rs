//! The card that says which display this is.

use cyclorama_assets::text::{Shaped, shape};
use cyclorama_gpu::{Gpu, Picture};
use cyclorama_site::{Eye, PixelRect, Sheet, Site};
use glam::{UVec2, Vec2};

use crate::tint::tint;

/// The display's name is this many times as large as the rest.
const NAME_SCALE: f32 = 3.0;
/// The room around the text, in heights of a small line.
const MARGIN: f32 = 1.0;
/// A larger sheet's card is enlarged.
const MAX_SIDE: f32 = 1024.0;
/// The border takes this share of the card's shorter side.
const BORDER: f32 = 0.012;

/// A picture in the sheet's proportions. It has the display's name, node, host, size and eye inside a white border.
pub(super) fn card(gpu: &Gpu, site: &Site, sheet: &Sheet) -> Picture {
    let viewport = &site.displays[sheet.display].viewports[sheet.viewport];
    let shape = viewport.correction.upright(viewport.rect.size()).as_vec2();
    let size = (shape * (MAX_SIDE / shape.max_element()).min(1.0)).as_uvec2().max(UVec2::ONE);

    // The text is as large as fits.
    let lines = lines(site, sheet);
    let text_width = lines.iter().map(|line| line.size().x).fold(0.0, f32::max);
    let text_height = lines.iter().map(|line| line.size().y).sum();
    let px_per_unit = (size.as_vec2() / (Vec2::new(text_width, text_height) + 2.0 * MARGIN)).min_element();
    let mut top = (size.y as f32 - text_height * px_per_unit) / 2.0;
    let mut whiteness = vec![0.0; size.element_product() as usize];
    for line in &lines {
        let corner = Vec2::new((size.x as f32 - line.size().x * px_per_unit) / 2.0, top);
        let covered = line.text.rasterise(size, corner, line.scale * px_per_unit);
        whiteness.iter_mut().zip(covered).for_each(|(white, covered)| *white += covered);
        top += line.size().y * px_per_unit;
    }

    let border = (size.min_element() as f32 * BORDER).ceil() as u32;
    let background = tint(sheet.display).map(|channel| f32::from(channel / 2));
    let pixel = |(index, white): (u32, f32)| {
        let at = UVec2::new(index % size.x, index / size.x);
        let white = if at.min(size - 1 - at).min_element() < border { 1.0 } else { white };
        let [red, green, blue] = background.map(|channel| (channel + (255.0 - channel) * white) as u8);
        [red, green, blue, 255]
    };
    let pixels = Vec::from_iter((0..).zip(whiteness).map(pixel));
    let picture = Picture::new(gpu, size);
    picture.upload(gpu, PixelRect::whole(size), pixels.as_flattened());
    picture
}

struct Line {
    text: Shaped,
    scale: f32,
}

impl Line {
    fn new(text: &str, scale: f32) -> Self {
        Self { text: shape(text, 0.5), scale }
    }

    /// In heights of a small line.
    fn size(&self) -> Vec2 {
        self.text.layout.size * self.scale
    }
}

fn lines(site: &Site, sheet: &Sheet) -> Vec<Line> {
    let display = &site.displays[sheet.display];
    let node = &site.nodes[display.node];
    let host = node.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    let mut lines = vec![
        Line::new(&display.name, NAME_SCALE),
        Line::new(&format!("node {}{host}", node.name), 1.0),
        Line::new(&format!("{} x {}", display.size.x, display.size.y), 1.0),
    ];
    if sheet.eye != Eye::Center {
        lines.push(Line::new(&format!("{:?} eye", sheet.eye), 1.0));
    }
    lines
}
