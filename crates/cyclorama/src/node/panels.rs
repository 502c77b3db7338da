//! The pictures of the notice and of the list of keys. They have the window's pixels, so they stay sharp in a preview.

use cyclorama_gpu::{Gpu, Picture};
use cyclorama_output::Inset;
use cyclorama_site::{PixelRect, Site};
use glam::{UVec2, Vec2};

use crate::notices::{Area, Panel, Panels, Role, sheet_rects};

#[derive(Default)]
pub(super) struct PanelPictures {
    panels: Panels,
    /// The size of the window that the insets were made for.
    window_size: Option<UVec2>,
    insets: Vec<Inset>,
}

impl PanelPictures {
    pub fn new(panels: Panels) -> Self {
        Self { panels, ..Self::default() }
    }

    /// What to lay over a display's window.
    pub fn of(&mut self, gpu: &Gpu, site: &Site, display: usize, window_size: impl FnOnce() -> UVec2) -> &[Inset] {
        if self.panels.is_empty() || self.panels.display != display {
            return &[];
        }
        let window_size = window_size();
        if self.window_size.replace(window_size) != Some(window_size) {
            self.insets.clear();
            for (role, panel) in [(Role::Keys, &self.panels.keys), (Role::Notice, &self.panels.notice)] {
                if let Some(panel) = panel {
                    self.insets.extend(insets(gpu, site, display, window_size, role, panel));
                }
            }
        }
        &self.insets
    }
}

fn insets(gpu: &Gpu, site: &Site, display: usize, window_size: UVec2, role: Role, panel: &Panel) -> Vec<Inset> {
    let in_window = |rect: PixelRect| rect.resized(site.displays[display].size, window_size);
    let viewport = &site.displays[display].viewports[0];
    let viewport_size = in_window(viewport.rect).size();
    if viewport_size.min_element() == 0 {
        return Vec::new();
    }

    // Draw the panel in the viewport's upright picture.
    let upright_size = viewport.correction.upright(viewport_size);
    let area = Area::of(role, viewport, upright_size);
    let upright = panel.rasterise(area.line_px.min((area.size / panel.size()).min_element()));
    let corner = (area.middle - upright.size.as_vec2() / 2.0).max(Vec2::ZERO).as_uvec2();

    // Turn and mirror the panel as that picture is.
    let upright_from_shown = viewport.correction.upright_from_shown();
    let [first, second] = [corner, corner + upright.size].map(|pixel| {
        let shown = upright_from_shown.inverse().transform_point2(pixel.as_dvec2() / upright_size.as_dvec2());
        (shown * viewport_size.as_dvec2()).round().as_uvec2()
    });
    let in_viewport = PixelRect::between(first.min(second), first.max(second));
    let size = viewport.correction.upright(upright.size);
    let picture = Picture::new(gpu, size);
    picture.upload(gpu, PixelRect::whole(size), &upright.turned(size, upright_from_shown).bytes);

    // Squeeze the panel into each eye's sheet.
    let inset = |sheet: PixelRect| {
        let rect = in_viewport.resized(viewport_size, sheet.size());
        Inset { rect: PixelRect::between(sheet.min() + rect.min(), sheet.min() + rect.end()), picture: picture.clone() }
    };
    sheet_rects(site, display).into_iter().map(in_window).map(inset).collect()
}
