//! The text that the player itself puts on the wall: titles, captions, subtitles and the progress of loading.

use cyclorama::graph::{Color, Facing, Label, VerticalAlign};
use cyclorama_assets::text::shape;
use glam::Vec3;

use crate::cues::{Cue, CueList};
use crate::films::read_subtitles;

/// All lengths here are the wall's, whose height is 2.
const MARGIN: f32 = 0.08;
const BOARD: Color = [0, 0, 0, 200];

/// How one kind of text is set.
struct Style {
    line_height: f32,
    /// Text that would be higher than this in all is made smaller.
    max_height: f32,
    y: f32,
    align: VerticalAlign,
}

const LONE_TITLE: Style = Style { line_height: 0.26, max_height: 1.0, y: 0.0, align: VerticalAlign::Middle };
const TITLE: Style = Style { line_height: 0.15, max_height: 0.4, y: 1.0 - MARGIN, align: VerticalAlign::Top };
const CAPTION: Style = Style { line_height: 0.09, max_height: 0.36, y: MARGIN - 1.0, align: VerticalAlign::Bottom };

/// A title stands at the top, or in the middle of a cue that has no items. A caption stands at the bottom. `z` brings both
/// in front of the items on the wall.
pub(super) fn titles(cue: &Cue, wall_aspect: f64, z: f32) -> Vec<Label> {
    let title_style = if cue.items.is_empty() { &LONE_TITLE } else { &TITLE };
    let background = if cue.items.is_empty() { Label::new("").background } else { BOARD };
    let texts = [(&cue.title, title_style), (&cue.caption, &CAPTION)];
    let label =
        |(text, style): (&Option<String>, &Style)| Some(on_wall(text.as_ref()?, style, background, wall_aspect, z));
    texts.into_iter().filter_map(label).collect()
}

/// A subtitle stands where a caption does, or above that if the cue has one.
pub(super) fn subtitle(text: &str, cue: &Cue, wall_aspect: f64, z: f32) -> Label {
    let y = if cue.caption.is_some() { CAPTION.y + CAPTION.max_height } else { CAPTION.y };
    on_wall(text, &Style { y, ..CAPTION }, BOARD, wall_aspect, z)
}

fn on_wall(text: &str, style: &Style, background: Color, wall_aspect: f64, z: f32) -> Label {
    let mut label = fit(text.trim(), style, 2.0 * (wall_aspect as f32 - MARGIN).max(MARGIN));
    label.facing = Facing::Wall;
    label.position = Vec3::new(0.0, style.y, z);
    label.vertical_align = style.align;
    label.background = background;
    label
}

/// Finds the fonts of all the list's texts, which for some scripts takes long.
pub(super) fn load_fonts(list: &CueList) {
    for text in list.cues.iter().flat_map(Cue::texts) {
        shape(text, 0.0);
    }
    // A file that cannot be read fails its cue when that is loaded.
    let files = list.cues.iter().flat_map(|cue| &cue.items).filter_map(|item| item.subtitles.as_ref());
    for subtitles in files.filter_map(|file| read_subtitles(file).ok()) {
        shape(&subtitles.letters(), 0.0);
    }
}

pub(super) fn progress(doing: &str, fraction: f32) -> Label {
    let mut label = Label::new(format!("{doing}\n{:.0}%", 100.0 * fraction));
    label.facing = Facing::Wall;
    label.height = 0.12;
    label.color = [200, 200, 200, 255];
    label
}

/// Breaks the text into lines at its spaces, and makes it smaller until all of it fits.
fn fit(text: &str, style: &Style, max_width: f32) -> Label {
    let width_of = |text: &str| shape(text, 0.0).layout.size.x;
    let space = width_of("x x") - width_of("xx");
    let paragraphs: Vec<Vec<(&str, f32)>> =
        text.lines().map(|line| line.split_whitespace().map(|word| (word, width_of(word))).collect()).collect();

    let mut height = style.line_height;
    loop {
        let lines = Vec::from_iter(paragraphs.iter().flat_map(|words| wrap(words, space, max_width / height)));
        if lines.len() as f32 * height <= style.max_height && lines.iter().all(|(_, width)| width * height <= max_width)
        {
            let mut label = Label::new(Vec::from_iter(lines.into_iter().map(|(line, _)| line)).join("\n"));
            label.height = height;
            return label;
        }
        height *= 0.9;
    }
}

/// Returns at least one line, each with its width. A word that is too wide has a line of its own.
fn wrap(words: &[(&str, f32)], space: f32, max_width: f32) -> Vec<(String, f32)> {
    let mut lines: Vec<(String, f32)> = Vec::new();
    for &(word, word_width) in words {
        match lines.last_mut() {
            Some((line, width)) if *width + space + word_width <= max_width => {
                *line += " ";
                *line += word;
                *width += space + word_width;
            }
            _ => lines.push((word.into(), word_width)),
        }
    }
    lines.resize(lines.len().max(1), Default::default());
    lines
}
