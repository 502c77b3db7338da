//! Casting rays at items of any kind, on the coordinator's processor.

use std::fmt;

use cyclorama_assets::ray::{Cast, PageCache, RayCaster, RayHit};
use cyclorama_assets::{Error, PictureKind, Prepared};
use cyclorama_scene::Item;
use glam::DVec2;

use crate::PreparedAsset;
use crate::kinds::volume::PickableVolume;
use crate::kinds::{model, volume};

/// An asset that has been opened for rays.
pub enum Pickable {
    /// Triangles, points and lines.
    Model(RayCaster),
    /// Voxels.
    Volume(Box<PickableVolume>),
    /// A flat picture or film of that size, whose middle is at the origin.
    Rectangle(DVec2),
    /// A panorama or a dome master, which has no place that could be hit.
    Nothing,
}

impl fmt::Debug for Pickable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Pickable")
    }
}

impl Pickable {
    /// Reads the asset's tables.
    pub fn open(PreparedAsset { description, span, .. }: &PreparedAsset) -> Result<Self, Error> {
        Ok(match span.clone() {
            _ if description.picture == Some(PictureKind::Flat) => {
                Self::Rectangle(description.bounds.size().truncate())
            }
            Some(span) if description.kind == model::KIND.name => Self::Model(RayCaster::new(Prepared::load(span)?)),
            Some(span) if description.kind == volume::KIND.name => {
                Self::Volume(Box::new(PickableVolume::open(description, span)?))
            }
            _ => Self::Nothing,
        })
    }

    /// The nearest hit on an item that shows it. `opacity` is the item's, with what it inherits.
    pub fn cast(
        &self,
        cast: &Cast<'_>,
        item: &Item,
        opacity: f32,
        pages: &mut PageCache,
    ) -> Result<Option<RayHit>, Error> {
        match self {
            Self::Model(model) => model.cast(cast, pages),
            Self::Volume(volume) => volume.cast(cast, item, opacity),
            &Self::Rectangle(size) => Ok(cast_at_rectangle(cast, size)),
            Self::Nothing => Ok(None),
        }
    }
}

fn cast_at_rectangle(cast: &Cast<'_>, size: DVec2) -> Option<RayHit> {
    let axes = cast.room_from_model.matrix3;
    let normal = axes.x_axis.cross(axes.y_axis).try_normalize()?;
    // The item's own Z may have no length.
    let mut room_from_plane = cast.room_from_model;
    room_from_plane.matrix3.z_axis = normal;
    let ray = cast.ray.transformed(&room_from_plane.inverse());
    let distance = -ray.origin.z / ray.direction.z;
    let is_inside = ray.at(distance).truncate().abs().cmple(size / 2.0).all();
    let normal = normal * ray.origin.z.signum();
    (is_inside && cast.span.contains(&distance)).then(|| RayHit::on(&cast.ray, distance, normal))
}
