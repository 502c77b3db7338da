//! From viewports to views: a sheet for each eye, and for each sheet one view or some faces of a cube.

mod sight_line;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use glam::{DAffine3, DVec2, DVec3, UVec2};

pub use self::sight_line::SightLine;
use crate::camera::{Anchor, Camera};
use crate::cube::{Needs, face_side};
use crate::{
    Curved, Display, Eye, FACES, PixelRect, Projection, Screen, Shape, Site, Stereo, Tile, View, Viewer, Viewport,
};

/// One viewport's picture for one eye.
#[derive(Debug, Clone, PartialEq)]
pub struct Sheet {
    /// Index into [`Site::displays`].
    pub display: usize,
    /// Index into that display's viewports.
    pub viewport: usize,
    /// Whose picture it is.
    pub eye: Eye,
    /// Which eye's share of a stereo display it goes to. On other displays, the centre.
    pub slot: Eye,
    /// Its pixels in the display.
    pub rect: PixelRect,
    /// Indices into [`Site::views`]. The two sheets of sequential stereo share theirs.
    pub views: Range<usize>,
}

/// A view, and the place where its picture is shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SiteView {
    /// The image at full resolution, for the head at rest.
    pub view: View,
    /// Index into [`Site::displays`].
    pub display: usize,
    /// Index into that display's viewports.
    pub viewport: usize,
    /// Its sheet's pixels in the display. A face has a sixth of them, which is only good for reports.
    pub rect: PixelRect,
    /// The node that drives the display.
    pub owner: usize,
    /// Index into [`Site::viewers`].
    pub viewer: usize,
    /// Whose picture it is. The centre if the eyes take turns.
    pub eye: Eye,
    /// Which of [`FACES`] it is of a curved surface, and which part of that.
    pub face: Option<(usize, Tile)>,
    /// For even and odd frames.
    cameras: [Camera; 2],
}

impl SiteView {
    /// The image in that frame, given where each viewer's head is.
    pub fn seen(&self, room_from_heads: &[DAffine3], frame: u64) -> View {
        let view = self.cameras[frame as usize % 2].view(room_from_heads[self.viewer], self.view.size);
        View { id: self.view.id, is_cube_face: self.face.is_some(), ..view }
    }

    /// The view whose pixels show only that part of this one's picture.
    pub fn tile(self, tile: Tile) -> Self {
        Self { cameras: self.cameras.map(|camera| camera.tile(tile)), ..self }
    }
}

impl Viewport {
    /// The pixels that the whole of a curved picture would have, of which this shows a part.
    pub(crate) fn whole_size(&self, curved: &Curved) -> DVec2 {
        let size = self.correction.upright(self.rect.size()).as_dvec2() / (curved.tile.size * self.sampled.size);
        // A warp or a stretch takes a dome master, which is square whatever the display is.
        let is_master =
            (self.correction.warp.is_some() || curved.stretch) && matches!(curved.shape, Shape::Dome { .. });
        if is_master { DVec2::splat(size.max_element()) } else { size }
    }

    /// The width over the height of the whole of a curved picture.
    pub fn aspect(&self, curved: &Curved) -> f64 {
        let size = Self { sampled: Tile::WHOLE, ..self.clone() }.whole_size(curved);
        size.x / size.y
    }

    /// The pixels along a side of a whole cube face.
    pub(crate) fn face_side(&self, curved: &Curved) -> f64 {
        self.resolution
            .map_or_else(|| face_side(curved.shape, self.whole_size(curved)), |size| size.max_element().into())
    }

    /// From an eye to the centre of a curved surface, in that surface's own axes and radii.
    pub fn to_center(&self, curved: &Curved, viewer: &Viewer, eye: Eye, room_from_head: DAffine3) -> DVec3 {
        let Some(radius) = curved.radius else { return DVec3::ZERO };
        let eye = eye.in_head(viewer.eye_separation);
        let way = match self.head_mounted {
            true => curved.center.unwrap_or_default() - eye,
            false => curved.center.unwrap_or(viewer.position) - room_from_head.transform_point3(eye),
        };
        curved.rotation().inverse() * way / radius
    }

    fn needs(&self, curved: &Curved, viewer: &Viewer, eyes: [Eye; 2]) -> Needs {
        // From some place within the surface, any face is needed.
        if viewer.tracker.is_some() && curved.radius.is_some() && !self.head_mounted {
            return Needs::EVERYTHING;
        }
        let (mut needs, aspect, tile) = (Needs::NOTHING, self.aspect(curved), curved.tile.tile(self.sampled));
        for &eye in &eyes[..if eyes[0] == eyes[1] { 1 } else { 2 }] {
            let shift = self.to_center(curved, viewer, eye, viewer.room_from_head());
            let size = self.correction.upright(self.rect.size());
            needs.add(size, |at| Some(curved.shape.point(tile.at(at), aspect)? + shift));
        }
        needs
    }
}

impl Display {
    /// The slots that a viewport fills, and the eye that each shows.
    fn slots(&self, eye: Eye) -> Vec<(Eye, Eye)> {
        let swapped = |eye: Eye| if self.swap_eyes { eye.other() } else { eye };
        match (self.stereo, eye) {
            (Stereo::Off, _) => vec![(Eye::Center, swapped(eye))],
            (_, Eye::Center) => [Eye::Left, Eye::Right].map(|slot| (slot, swapped(slot))).into(),
            _ => vec![(swapped(eye), eye)],
        }
    }

    /// Where a viewport's pixels go in that slot.
    fn packed(&self, rect: PixelRect, slot: Eye) -> PixelRect {
        let axis = match self.stereo {
            Stereo::SideBySide => 0,
            Stereo::TopBottom => 1,
            _ => return rect,
        };
        let half = PixelRect::whole(self.size).split(axis, self.size[axis] / 2)[usize::from(slot == Eye::Right)];
        within(rect.resized(self.size, half.size()), half, self.size)
    }
}

/// `rect`, counted from the top left of `outer`, as at least one pixel of a display of `size`.
fn within(rect: PixelRect, outer: PixelRect, size: UVec2) -> PixelRect {
    let min = (outer.min() + rect.min()).min(size - 1);
    PixelRect::between(min, (outer.min() + rect.end()).max(min + 1))
}

impl Site {
    /// Every view, in the order of the displays and their viewports.
    pub fn views(&self) -> Vec<SiteView> {
        self.sheets().1
    }

    /// Every sheet in the order of the displays and their viewports, and the views that they are made from.
    pub fn sheets(&self) -> (Vec<Sheet>, Vec<SiteView>) {
        let (mut sheets, mut views) = (Vec::new(), Vec::new());
        for (display, of) in self.displays.iter().enumerate() {
            for (viewport, written) in of.viewports.iter().enumerate() {
                let (slots, mut first) = (of.slots(written.eye), views.len());
                let takes_turns = of.stereo == Stereo::Sequential && slots.len() == 2;
                for &(slot, eye) in &slots {
                    let rect = of.packed(written.rect, slot);
                    let sheet = Sheet { display, viewport, eye, slot, rect, views: 0..0 };
                    if !takes_turns {
                        first = views.len();
                        views.extend(self.views_of(&sheet, [eye; 2]));
                    } else if slot == Eye::Left {
                        views.extend(self.views_of(&sheet, [eye, eye.other()]));
                    }
                    sheets.push(Sheet { views: first..views.len(), ..sheet });
                }
            }
        }
        (sheets, views)
    }

    /// `eyes` are for even and odd frames.
    fn views_of(&self, sheet: &Sheet, eyes: [Eye; 2]) -> Vec<SiteView> {
        let display = &self.displays[sheet.display];
        let viewport = &display.viewports[sheet.viewport];
        let viewer = &self.viewers[viewport.viewer];
        let view = |camera: Camera, size: UVec2, rect: PixelRect, face: Option<(usize, Tile)>| {
            let cameras = eyes.map(|eye| camera.stereo(eye, viewer.eye_separation));
            let mut id = DefaultHasher::new();
            (&display.name, sheet.viewport, sheet.slot as u8, face.map(|(face, _)| face)).hash(&mut id);
            SiteView {
                view: View {
                    id: id.finish(),
                    is_cube_face: face.is_some(),
                    ..cameras[0].view(viewer.room_from_head(), size)
                },
                display: sheet.display,
                viewport: sheet.viewport,
                rect,
                owner: display.node,
                viewer: viewport.viewer,
                eye: if eyes[0] == eyes[1] { eyes[0] } else { Eye::Center },
                face,
                cameras,
            }
        };
        let curved = match &viewport.projection {
            Projection::Curved(curved) => curved,
            Projection::Flat(screen) => {
                let anchor = if viewport.head_mounted { Anchor::Head } else { Anchor::Room };
                let size = viewport.resolution.unwrap_or(viewport.correction.upright(sheet.rect.size()));
                return vec![view(Camera::default().projection(*screen, anchor), size, sheet.rect, None)];
            }
        };
        let anchor = if viewport.head_mounted { Anchor::EyeAndHead } else { Anchor::Eye };
        let face = |(face, tile, size): (usize, Tile, UVec2)| {
            let [right, up, ahead] = FACES[face].map(|axis| curved.rotation() * axis);
            let lower_left = ahead - right - up;
            let screen =
                Screen { lower_left, lower_right: lower_left + 2.0 * right, upper_left: lower_left + 2.0 * up };
            let cell = PixelRect::from([face as u32 % 3, face as u32 / 3, 1, 1]);
            let rect = within(cell.resized(UVec2::new(3, 2), sheet.rect.size()), sheet.rect, display.size);
            view(Camera::default().projection(screen, anchor).tile(tile), size, rect, Some((face, tile)))
        };
        viewport.needs(curved, viewer, eyes).faces(viewport.face_side(curved)).into_iter().map(face).collect()
    }
}

#[cfg(test)]
mod tests;
