//! What a kind of content is told of one task.

use cyclorama_assets::{AnimationChoice, Bounds, Load};
use cyclorama_scene::{Anchor, Anchors, Entry, Placement};
use cyclorama_site::{DataRange, Detail, PixelRect, Surface, View};
use glam::{DAffine3, DVec3, DVec4, UVec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::asset::Opened;
use crate::draws::Phase;
use crate::{AssetId, Scene};

/// A line is drawn this many pixels nearer than it is, and a little more covers rounding.
pub(crate) const LIFT_PX: f32 = 3.0;
/// About how many boxes a kind's estimate has at most.
pub const MAX_LOADS: usize = 1000;

/// Where a scene stands in one frame, and when.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    /// The places that nodes can be fixed to.
    pub anchors: Anchors,
    /// The animation clock.
    pub seconds: f64,
}

/// One rectangle of one view, and one part of the data.
pub struct Task<'a> {
    pub scene: &'a Scene,
    pub moment: &'a Moment,
    pub view: View,
    pub rect: PixelRect,
    pub detail: Detail,
    pub part: DataPart,
    pub purpose: Purpose,
    /// The planes that cut what is fixed to the scene, in the room.
    pub section: Vec<DVec4>,
}

/// What a task is drawn for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// A display shows it.
    #[default]
    Picture,
    /// Its depth is a shadow map. It has only opaque faces, from both sides, to an error of one of its pixels.
    Shadows,
    /// The same faces fill a grid of voxels.
    Voxels,
}

/// The data that a task draws.
pub enum DataPart {
    All,
    /// Each kind divides its own data, and draws this range of it.
    Range(DataRange),
    /// All that lies in a box of space. Shaders leave out what lies beyond it, so kinds need only cull.
    Cell(Cell),
}

/// A box of space.
#[derive(Clone, Copy)]
pub struct Cell {
    /// In the scene's coordinates. The outer cells have no end.
    pub bounds: Bounds,
    pub scene_from_room: DAffine3,
}

/// A node that is shown.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub entry: &'a Entry,
    pub placement: Placement,
    /// The asset of an item.
    pub asset: Option<(AssetId, &'a Opened)>,
}

impl<'a> Shown<'a> {
    /// An item's asset, as its kind has opened it.
    pub fn opened<T: 'static>(&self) -> (AssetId, &'a T) {
        let (id, opened) = self.asset.expect("a kind that reads items is given only those");
        (id, opened.downcast_ref().expect("a kind is given only what it has opened"))
    }

    /// Which of a model's animations play.
    pub fn animation(&self) -> &'a AnimationChoice {
        match &self.entry.node {
            cyclorama_scene::Node::Item(item) => &item.animation,
            _ => &AnimationChoice::First,
        }
    }

    /// How fine an item is to be drawn, where 1 is usual.
    pub fn quality(&self) -> f32 {
        match &self.entry.node {
            cyclorama_scene::Node::Item(item) => item.quality,
            _ => 1.0,
        }
    }
}

impl<'a> Task<'a> {
    /// A task that draws all of the data for a display.
    pub fn new(scene: &'a Scene, moment: &'a Moment, view: View, rect: PixelRect, detail: Detail) -> Self {
        let section = scene.tree.section_planes(&moment.anchors);
        Self { scene, moment, view, rect, detail, part: DataPart::All, purpose: Purpose::Picture, section }
    }

    /// Whether a section cuts what is placed there.
    pub fn cuts(&self, placement: &Placement) -> bool {
        !self.section.is_empty() && placement.anchor == Anchor::Scene
    }

    /// The pixels in which it draws pictures and the sky. A range of the data has its share of the view's rows, and so of the
    /// texels.
    pub fn own_rect(&self) -> PixelRect {
        let DataPart::Range(range) = &self.part else { return self.rect };
        let rows = range.of(self.view.size.y as usize);
        let band = PixelRect::between(UVec2::new(0, rows.start as u32), self.view.size.with_y(rows.end as u32));
        band.intersect(self.rect)
    }

    /// Whether a box of the room can show in the task, if what is in it is drawn up to `padding_px` wider.
    pub fn sees(&self, placement: &Placement, center: DVec3, half: DVec3, padding_px: f32) -> bool {
        let planes = self.view.planes(self.rect, padding_px).map(|plane| plane.as_dvec4());
        planes.iter().all(|plane| plane.dot(center.extend(1.0)) + plane.truncate().abs().dot(half) >= 0.0)
            && self.holds(placement, center, half, padding_px)
    }

    /// The work of drawing what lies in a box of the room, unless that is out of sight.
    pub fn load(&self, center: DVec3, half: DVec3, triangles: u32, surface: Surface) -> Option<Load> {
        let [min, max] = self.view.project_box((center - half).as_vec3(), (center + half).as_vec3())?;
        Some(Load { min, max, triangles, surface })
    }

    /// The part of [`Self::sees`] that concerns the task's cell, if it has one.
    pub fn holds(&self, placement: &Placement, center: DVec3, half: DVec3, padding_px: f32) -> bool {
        let DataPart::Cell(cell) = &self.part else { return true };
        if Phase::of(placement.anchor, false) != Phase::Opaque {
            // The background and the overlay are drawn at other depths than their own.
            return true;
        }
        let farthest = center.distance(self.view.eye.as_dvec3()) + half.length();
        let padding = farthest * f64::from((padding_px + LIFT_PX) / self.view.focal_px().min_element());
        cell.meets(cell.scene_from_room.transform_point3(center), cell.scene_from_room.matrix3.abs() * (half + padding))
    }
}

impl Cell {
    /// Whether it meets the box of the scene that has this centre and these half sides.
    pub fn meets(&self, center: DVec3, half: DVec3) -> bool {
        (center + half).cmpge(self.bounds.min).all() && (center - half).cmple(self.bounds.max).all()
    }
}

/// The corners of the box that has this centre and these half sides.
pub fn corners(center: DVec3, half: DVec3) -> [Vec3; 8] {
    Bounds { min: center - half, max: center + half }.corners().map(|corner| corner.as_vec3())
}

/// How far beyond its points a disc or a line of that width may draw. A cube face stretches it at most four times.
pub fn reach_px(width_px: f32, view: &View) -> f32 {
    width_px * if view.is_cube_face { 4.0 } else { 1.0 } + 2.0
}
