//! Text on a dark board: shaped by the coordinator, and turned into pixels by a node.

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclorama_assets::text::{Layout, Outline, OutlineId, Shaped, shape};
use glam::{UVec2, Vec2};
use serde::{Deserialize, Serialize};

use super::keys::{KeyLine, KeyList};
use crate::raster::Raster;

/// The board's margin around the text. Like all lengths here, it is in heights of a line.
const MARGIN: Vec2 = Vec2::new(0.7, 0.35);
/// From one line of the list of keys to the next.
const LINE_PITCH: f32 = 1.15;
/// Between a line's keys and their action.
const ACTION_GAP: f32 = 0.8;
const COLUMN_GAP: f32 = 1.5;
const MAX_COLUMNS: usize = 3;
const BOARD_SRGB: [u8; 3] = [28, 32, 40];
const TEXT_SRGB: [u8; 3] = [255, 255, 255];

/// All that is laid over the operator's window.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Panels {
    pub display: usize,
    pub notice: Option<Panel>,
    pub keys: Option<Panel>,
}

impl Panels {
    pub fn is_empty(&self) -> bool {
        self.notice.is_none() && self.keys.is_none()
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Panel {
    layout: Layout,
    outlines: BTreeMap<OutlineId, Outline>,
}

/// A line of the list of keys, once it is shaped.
struct ShapedLine {
    keys: Shaped,
    action: Shaped,
}

impl Panel {
    pub(super) fn of_notice(text: &str) -> Self {
        let mut panel = Self::default();
        panel.add(&shape(text, 0.5), Vec2::ZERO);
        panel
    }

    /// The list in as many columns as let its text be largest in an area of that size.
    pub(super) fn of_keys(list: &KeyList, area: Vec2) -> Self {
        let shape_line = |line: &KeyLine| ShapedLine { keys: shape(&line.keys, 0.0), action: shape(&line.action, 0.0) };
        let lines: Vec<ShapedLine> = list.0.iter().map(shape_line).collect();
        let line_px = |panel: &Self| (area / panel.size()).min_element();
        let panels = (1..=MAX_COLUMNS).map(|columns| Self::in_columns(&lines, columns));
        panels.max_by(|a, b| line_px(a).total_cmp(&line_px(b))).unwrap_or_default()
    }

    /// In each column the keys end, and the actions begin, on one vertical line.
    fn in_columns(lines: &[ShapedLine], columns: usize) -> Self {
        let mut panel = Self::default();
        let mut left = 0.0;
        for column in lines.chunks(lines.len().div_ceil(columns).max(1)) {
            let keys_end = left + column.iter().map(|line| line.keys.layout.size.x).fold(0.0, f32::max);
            for (row, line) in column.iter().enumerate() {
                let top = row as f32 * LINE_PITCH;
                panel.add(&line.keys, Vec2::new(keys_end - line.keys.layout.size.x, top));
                panel.add(&line.action, Vec2::new(keys_end + ACTION_GAP, top));
            }
            left = panel.layout.size.x + COLUMN_GAP;
        }
        panel
    }

    fn add(&mut self, text: &Shaped, corner: Vec2) {
        self.layout.size = self.layout.size.max(corner + text.layout.size);
        self.layout.glyphs.extend(text.layout.glyphs.iter().map(|&(outline, origin)| (outline, corner + origin)));
        for (&id, outline) in &text.outlines {
            self.outlines.entry(id).or_insert_with(|| Outline::clone(outline));
        }
    }

    /// The board's size.
    pub fn size(&self) -> Vec2 {
        self.layout.size + 2.0 * MARGIN
    }

    /// The board's RGBA pixels.
    pub fn rasterise(&self, line_px: f32) -> Raster {
        let size = (self.size() * line_px).as_uvec2().max(UVec2::ONE);
        let outlines = self.outlines.iter().map(|(&id, outline)| (id, Arc::new(outline.clone()))).collect();
        let text = Shaped { layout: self.layout.clone(), outlines, missing: None };
        let mix = |covered: f32, channel: usize| {
            (f32::from(BOARD_SRGB[channel]) * (1.0 - covered) + f32::from(TEXT_SRGB[channel]) * covered) as u8
        };
        let coverage = text.rasterise(size, (MARGIN * line_px).round(), line_px);
        let pixels = coverage.into_iter().map(|covered| [mix(covered, 0), mix(covered, 1), mix(covered, 2), 255]);
        Raster { size, channels: 4, bytes: pixels.collect::<Vec<_>>().into_flattened() }
    }
}
