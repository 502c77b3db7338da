//! From a point of a display back to the line of sight that it shows.

use glam::{DAffine3, DVec2, DVec3};

use crate::{Projection, Site, Stereo};

/// A ray from an eye, in the room.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SightLine {
    /// Where it begins.
    pub eye: DVec3,
    /// It has unit length.
    pub direction: DVec3,
}

impl Site {
    /// What a display shows at a point, which is in shares of its size from the top left. `None` where it shows nothing.
    ///
    /// Where both eyes' pictures lie over each other, the line begins between the eyes. A warp mesh is not followed.
    pub fn sight_line(&self, display: usize, at: DVec2, room_from_heads: &[DAffine3]) -> Option<SightLine> {
        let display = self.displays.get(display)?;
        let are_eyes_apart = matches!(display.stereo, Stereo::Off | Stereo::SideBySide | Stereo::TopBottom);
        // Later viewports cover earlier ones.
        for viewport in display.viewports.iter().rev() {
            for (slot, eye) in display.slots(viewport.eye) {
                let rect = display.packed(viewport.rect, slot);
                let shown = (at * display.size.as_dvec2() - rect.min().as_dvec2()) / rect.size().as_dvec2();
                if !(shown.cmpge(DVec2::ZERO).all() && shown.cmple(DVec2::ONE).all()) {
                    continue;
                }

                let upright = viewport.correction.upright_from_shown().transform_point2(shown);
                let eye = if are_eyes_apart { eye } else { viewport.eye };
                let viewer = &self.viewers[viewport.viewer];
                let room_from_head = *room_from_heads.get(viewport.viewer)?;
                let room_from_surface = if viewport.head_mounted { room_from_head } else { DAffine3::IDENTITY };
                let origin = room_from_head.transform_point3(eye.in_head(viewer.eye_separation));
                let way = match &viewport.projection {
                    Projection::Flat(screen) => room_from_surface.transform_point3(screen.at(upright)) - origin,
                    Projection::Curved(curved) => {
                        let in_whole = curved.tile.tile(viewport.sampled).at(upright);
                        let point = curved.shape.point(in_whole, viewport.aspect(curved))?;
                        let from_eye = point + viewport.to_center(curved, viewer, eye, room_from_head);
                        room_from_surface.transform_vector3(curved.rotation() * from_eye)
                    }
                };
                return Some(SightLine { eye: origin, direction: way.try_normalize()? });
            }
        }
        None
    }
}
