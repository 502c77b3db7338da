//! Where on a display the panels go. They lie in its first viewport, upright, and once for each eye.

use cyclorama_site::{PixelRect, Projection, Shape, Site, Tile, Viewport};
use glam::{UVec2, Vec2};

/// Text is no smaller than this, unless it would not fit.
const LEAST_LINE_PX: f32 = 18.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Notice,
    Keys,
}

/// The part of an upright picture in whose middle a panel lies, in pixels.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Area {
    pub middle: Vec2,
    pub size: Vec2,
    /// The height of a line, where there is room for that.
    pub line_px: f32,
}

impl Area {
    /// `picture_size` is that of the viewport's upright picture.
    pub fn of(role: Role, viewport: &Viewport, picture_size: UVec2) -> Self {
        let picture_size = picture_size.as_vec2();
        let shorter_side = picture_size.min_element();
        // A dome master's areas lie within its circle. Its lower edge is ahead of the audience, so text is upright there.
        let (below_middle, share) = match (role, is_dome_master(viewport)) {
            (Role::Notice, false) => (-0.445, Vec2::new(0.96, 0.09)),
            (Role::Keys, false) => (0.04, Vec2::new(0.96, 0.86)),
            (Role::Notice, true) => (0.335, Vec2::new(0.62, 0.07)),
            (Role::Keys, true) => (0.0, Vec2::new(0.76, 0.58)),
        };
        let whole = if is_dome_master(viewport) { Vec2::splat(shorter_side) } else { picture_size };
        let lines_per_side = if role == Role::Notice { 22.0 } else { 34.0 };
        Self {
            middle: picture_size / 2.0 + Vec2::Y * below_middle * whole.y,
            size: share * whole,
            line_px: (shorter_side / lines_per_side).max(LEAST_LINE_PX),
        }
    }
}

fn is_dome_master(viewport: &Viewport) -> bool {
    let Projection::Curved(curved) = &viewport.projection else { return false };
    matches!(curved.shape, Shape::Dome { .. }) && curved.tile == Tile::WHOLE
}

/// The rectangles of a display that show its first viewport's surface. There are two if the eyes lie side by side.
pub(crate) fn sheet_rects(site: &Site, display: usize) -> Vec<PixelRect> {
    let viewports = &site.displays[display].viewports;
    let mut rects = Vec::new();
    for sheet in site.sheets().0.into_iter().filter(|sheet| sheet.display == display) {
        if viewports[sheet.viewport].projection == viewports[0].projection && !rects.contains(&sheet.rect) {
            rects.push(sheet.rect);
        }
    }
    rects
}
