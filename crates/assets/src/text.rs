//! Shaping text into glyphs and their outlines.
//!
//! Only the coordinator shapes, and nodes are sent the result. So every host draws the same text, whichever fonts it has.
//! All lengths are in heights of a line. X runs to the right, and Y down.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cosmic_text::skrifa::instance::Size;
use cosmic_text::skrifa::outline::{DrawSettings, OutlinePen};
use cosmic_text::skrifa::{FontRef, GlyphId, MetadataProvider};
use cosmic_text::{Attrs, Buffer, Family, FontSystem, LayoutGlyph, Metrics, Shaping, Wrap, fontdb};
use glam::{UVec2, Vec2};
use serde::{Deserialize, Serialize};

const BUILT_IN_FAMILY: &str = "DejaVu Sans";
/// The shaper works in these units, which are small enough for its rounding not to show.
const UNITS_PER_LINE: f32 = 1000.0;
/// The built-in font's ascent and descent together fill a line at this size.
const EM: f32 = 0.85;
/// The glyph that a font has for letters that it lacks.
const MISSING_GLYPH: u16 = 0;
/// Unicode ends a paragraph at these too, but the shaper begins no line there.
const OTHER_PARAGRAPH_ENDS: [char; 5] = ['\u{1c}', '\u{1d}', '\u{1e}', '\u{85}', '\u{2029}'];
/// A cubic curve becomes this many quadratic ones.
const QUADRATICS_PER_CUBIC: u32 = 4;

static BUILT_IN: LazyLock<Mutex<Fonts>> = LazyLock::new(|| Fonts::new(false).into());
/// Listing a machine's fonts takes long, so this is made only for text that the built-in font cannot show.
static INSTALLED: LazyLock<Mutex<Fonts>> = LazyLock::new(|| Fonts::new(true).into());

/// A hash of an [`Outline`].
pub type OutlineId = u64;

/// The shape of a glyph, around its origin on the baseline.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// Quadratic Bézier curves that form closed contours. None of them turns back along Y.
    pub curves: Vec<[Vec2; 3]>,
}

impl Outline {
    /// The least and the greatest corner of a box around it.
    pub fn bounds(&self) -> [Vec2; 2] {
        let points = || self.curves.as_flattened().iter().copied();
        [points().fold(Vec2::MAX, Vec2::min), points().fold(Vec2::MIN, Vec2::max)]
    }
}

/// Text as glyphs in their places.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The width of the longest line, and the number of lines.
    pub size: Vec2,
    /// Each glyph that shows, with its origin from the top left of the text.
    pub glyphs: Vec<(OutlineId, Vec2)>,
}

/// What shaping gives.
#[derive(Debug, Default)]
pub struct Shaped {
    /// The glyphs in their places.
    pub layout: Layout,
    /// The outlines of those glyphs.
    pub outlines: BTreeMap<OutlineId, Arc<Outline>>,
    /// A letter that no font has, if there is one. It shows as a box.
    pub missing: Option<char>,
}

/// Shapes text in any script and direction. `alignment` is the share of a line's spare room that lies left of it.
pub fn shape(text: &str, alignment: f32) -> Shaped {
    let with = |fonts: &Mutex<Fonts>| fonts.lock().unwrap_or_else(PoisonError::into_inner).shape(text, alignment);
    let shaped = with(&BUILT_IN);
    if shaped.missing.is_none() { shaped } else { with(&INSTALLED) }
}

impl Shaped {
    /// The share of each pixel that the text covers in a picture of that size, whose first pixel has the text's top left
    /// at `corner_px`.
    pub fn rasterise(&self, size: UVec2, corner_px: Vec2, line_px: f32) -> Vec<f32> {
        let mut rasterizer = ab_glyph_rasterizer::Rasterizer::new(size.x as usize, size.y as usize);
        for (outline, origin) in &self.layout.glyphs {
            for curve in &self.outlines[outline].curves {
                let in_pixels = curve.map(|point| corner_px + (origin + point) * line_px);
                // The rasteriser must not be given a point outside the picture.
                let [start, control, end] =
                    in_pixels.map(|point| point.clamp(Vec2::ZERO, size.as_vec2() - 1.0).to_array().into());
                rasterizer.draw_quad(start, control, end);
            }
        }
        let mut coverage = Vec::with_capacity(size.element_product() as usize);
        rasterizer.for_each_pixel(|_, covered| coverage.push(covered.min(1.0)));
        coverage
    }
}

struct Fonts {
    system: FontSystem,
    outlines: HashMap<(fontdb::ID, u16), (OutlineId, Arc<Outline>)>,
}

impl Fonts {
    fn new(has_installed_fonts: bool) -> Self {
        let mut database = fontdb::Database::new();
        database.load_font_source(fontdb::Source::Binary(Arc::new(dejavu::sans::regular())));
        if has_installed_fonts {
            database.load_system_fonts();
        }
        Self { system: FontSystem::new_with_locale_and_db("en".into(), database), outlines: HashMap::new() }
    }

    fn shape(&mut self, text: &str, alignment: f32) -> Shaped {
        let mut buffer = Buffer::new_empty(Metrics::new(EM * UNITS_PER_LINE, UNITS_PER_LINE));
        buffer.set_wrap(Wrap::None);
        // A line break at the very end begins no further line.
        let text = text.replace(OTHER_PARAGRAPH_ENDS, "\n").lines().collect::<Vec<_>>().join("\n");
        buffer.set_text(&text, &Attrs::new().family(Family::Name(BUILT_IN_FAMILY)), Shaping::Advanced, None);
        buffer.shape_until_scroll(&mut self.system, false);

        let width = buffer.layout_runs().map(|line| line.line_w).fold(0.0, f32::max);
        let line_count = if text.is_empty() { 0 } else { buffer.layout_runs().count() };
        let mut shaped = Shaped::default();
        shaped.layout.size = Vec2::new(width / UNITS_PER_LINE, line_count as f32);
        for line in buffer.layout_runs() {
            let left = line.glyphs.iter().map(|glyph| glyph.x).fold(f32::MAX, f32::min);
            let indent = (width - line.line_w) * alignment - left;
            for glyph in line.glyphs {
                if glyph.glyph_id == MISSING_GLYPH {
                    shaped.missing = line.text[glyph.start..].chars().next();
                }
                let (id, outline) = self.outline(glyph);
                if !outline.curves.is_empty() {
                    let pen = Vec2::new(glyph.x + indent, line.line_y + glyph.y) / UNITS_PER_LINE;
                    shaped.layout.glyphs.push((id, pen + Vec2::new(glyph.x_offset, -glyph.y_offset) * EM));
                    shaped.outlines.insert(id, outline);
                }
            }
        }
        shaped
    }

    fn outline(&mut self, glyph: &LayoutGlyph) -> (OutlineId, Arc<Outline>) {
        let traced = || {
            let curves = self.system.db().with_face_data(glyph.font_id, |data, index| trace(data, index, glyph));
            let curves = curves.flatten().unwrap_or_default();
            let id = crate::format::checksum(blake3::Hasher::new().update(bytemuck::cast_slice(&curves)));
            (id, Arc::new(Outline { curves }))
        };
        self.outlines.entry((glyph.font_id, glyph.glyph_id)).or_insert_with(traced).clone()
    }
}

/// Returns `None` for a glyph without an outline, as in a font of bitmaps.
fn trace(font_file: &[u8], index: u32, glyph: &LayoutGlyph) -> Option<Vec<[Vec2; 3]>> {
    let font = FontRef::from_index(font_file, index).ok()?;
    let location = font.axes().location([("wght", f32::from(glyph.font_weight.0))]);
    let units_per_em = font.metrics(Size::unscaled(), &location).units_per_em;
    let mut pen = Pen { scale: Vec2::new(EM, -EM) / f32::from(units_per_em.max(1)), ..Pen::default() };
    let outline = font.outline_glyphs().get(GlyphId::from(glyph.glyph_id))?;
    outline.draw(DrawSettings::unhinted(Size::unscaled(), &location), &mut pen).ok()?;
    Some(pen.curves)
}

#[derive(Default)]
struct Pen {
    /// From the font's units to heights of a line.
    scale: Vec2,
    contour_start: Vec2,
    at: Vec2,
    curves: Vec<[Vec2; 3]>,
}

impl Pen {
    fn point(&self, x: f32, y: f32) -> Vec2 {
        Vec2::new(x, y) * self.scale
    }

    fn add_line(&mut self, end: Vec2) {
        if end != self.at {
            self.add_quadratic(self.at.midpoint(end), end);
        }
    }

    /// Cuts the curve in two where it turns back along Y.
    fn add_quadratic(&mut self, control: Vec2, end: Vec2) {
        let start = std::mem::replace(&mut self.at, end);
        let turn = (start.y - control.y) / (start.y - 2.0 * control.y + end.y);
        if turn > 0.0 && turn < 1.0 {
            let before = start.lerp(control, turn);
            let after = control.lerp(end, turn);
            let tip = before.lerp(after, turn);
            self.curves.extend([[start, before.with_y(tip.y), tip], [tip, after.with_y(tip.y), end]]);
        } else {
            self.curves.push([start, control, end]);
        }
    }
}

impl OutlinePen for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.close();
        self.at = self.point(x, y);
        self.contour_start = self.at;
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.add_line(self.point(x, y));
    }

    fn quad_to(&mut self, control_x: f32, control_y: f32, x: f32, y: f32) {
        self.add_quadratic(self.point(control_x, control_y), self.point(x, y));
    }

    /// Each part becomes the quadratic curve that shares its ends and its middle.
    fn curve_to(&mut self, first_x: f32, first_y: f32, second_x: f32, second_y: f32, x: f32, y: f32) {
        let [a, b, c, d] = [self.at, self.point(first_x, first_y), self.point(second_x, second_y), self.point(x, y)];
        let along = |parts: f32| {
            let t = parts / QUADRATICS_PER_CUBIC as f32;
            let s = 1.0 - t;
            a * (s * s * s) + b * (3.0 * s * s * t) + c * (3.0 * s * t * t) + d * (t * t * t)
        };
        for part in 1..=QUADRATICS_PER_CUBIC {
            let end = along(part as f32);
            self.add_quadratic(2.0 * along(part as f32 - 0.5) - self.at.midpoint(end), end);
        }
    }

    fn close(&mut self) {
        self.add_line(self.contour_start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outlines_from_the_left(text: &str) -> Vec<OutlineId> {
        let mut glyphs = shape(text, 0.0).layout.glyphs;
        glyphs.sort_by(|a, b| a.1.x.total_cmp(&b.1.x));
        glyphs.into_iter().map(|(outline, _)| outline).collect()
    }

    #[test]
    fn text_is_kerned_joined_and_runs_in_its_own_direction() {
        let width = |text| shape(text, 0.0).layout.size.x;
        assert!(width("AV") < width("A") + width("V") - 0.03);

        let [alef, bet] = ["א", "ב"].map(|letter| outlines_from_the_left(letter)[0]);
        assert_eq!(outlines_from_the_left("אב"), [bet, alef]);

        // An Arabic letter has another form at the start, in the middle and at the end of a word.
        let mut forms = [outlines_from_the_left("ببب"), outlines_from_the_left("ب")].concat();
        forms.sort_unstable();
        forms.dedup();
        assert_eq!(forms.len(), 4);
    }

    #[test]
    fn lines_are_aligned_and_a_last_break_adds_none() {
        let [left, centre, right] = [0.0, 0.5, 1.0].map(|alignment| shape("i\r\nwide\n", alignment).layout);
        let spare = left.size.x - shape("i", 0.0).layout.size.x;
        for (layout, indent) in [(left, 0.0), (centre, spare / 2.0), (right, spare)] {
            assert!(layout.size.y == 2.0 && (layout.glyphs[0].1.x - indent).abs() < 1e-3, "{layout:?}");
        }
        assert_eq!(shape("", 0.0).layout, Layout::default());
    }

    #[test]
    fn every_end_of_a_paragraph_begins_a_line_which_has_its_own_direction() {
        for end in OTHER_PARAGRAPH_ENDS.into_iter().chain(['\r']) {
            assert_eq!(shape(&format!("a{end}א"), 0.0).layout, shape("a\nא", 0.0).layout, "{end:?}");
        }
    }

    #[test]
    fn an_installed_font_supplies_what_the_built_in_one_lacks() {
        assert_eq!(BUILT_IN.lock().unwrap().shape("a漢", 0.0).missing, Some('漢'));
        assert_eq!(shape("a\u{10fffd}", 0.0).missing, Some('\u{10fffd}'));
        let shaped = shape("a漢", 0.0);
        if shaped.missing.is_some() {
            assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "no font has Chinese letters");
            return eprintln!("skipped: no font has Chinese letters");
        }
        assert_eq!(shaped.layout.glyphs[0].0, outlines_from_the_left("a")[0]);
        assert!(shaped.outlines[&shaped.layout.glyphs[1].0].curves.len() > 40);
    }

    #[test]
    fn a_cubic_circle_keeps_its_radius_in_curves_that_never_turn_back() {
        let mut pen = Pen { scale: Vec2::ONE, ..Pen::default() };
        let turned = |point: Vec2| Vec2::from_angle(0.9).rotate(point);
        let [start, first, second, end] = [(1., 0.), (1., 0.5523), (0.5523, 1.), (0., 1.)].map(|at| turned(at.into()));
        pen.move_to(start.x, start.y);
        pen.curve_to(first.x, first.y, second.x, second.y, end.x, end.y);
        assert_eq!(pen.curves.len(), 5);
        for [start, control, end] in pen.curves {
            assert!((control.y - start.y) * (end.y - control.y) >= 0.0);
            assert!((start.lerp(control, 0.3).lerp(control.lerp(end, 0.3), 0.3).length() - 1.0).abs() < 2e-3);
        }
    }
}
