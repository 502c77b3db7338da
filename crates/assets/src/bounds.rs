//! Boxes and spheres.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, DAffine3, DMat3, DVec3, Vec3, Vec3A};
use serde::{Deserialize, Serialize};

/// An axis-aligned box around a model or a scene, in its own coordinates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The least coordinate on each axis.
    pub min: DVec3,
    /// The greatest coordinate on each axis.
    pub max: DVec3,
}

impl Bounds {
    /// The middle of the box.
    pub fn center(&self) -> DVec3 {
        (self.min + self.max) / 2.0
    }

    /// The lengths of its sides.
    pub fn size(&self) -> DVec3 {
        self.max - self.min
    }

    /// The box around some points, if there are any.
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Option<Self> {
        points.into_iter().map(|point| Self { min: point, max: point }).reduce(Self::union)
    }

    /// The box around this one after a transform.
    pub fn transformed(self, transform: &DAffine3) -> Self {
        Self::around(self.corners().map(|corner| transform.transform_point3(corner))).unwrap_or_default()
    }

    /// The box around both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// What both hold. It is inside out if they do not meet.
    pub fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    pub(crate) fn contains(&self, point: DVec3) -> bool {
        self.min.cmple(point).all() && point.cmple(self.max).all()
    }

    /// All eight.
    pub fn corners(self) -> [DVec3; 8] {
        std::array::from_fn(|i| DVec3::select(glam::BVec3::new(i & 1 != 0, i & 2 != 0, i & 4 != 0), self.max, self.min))
    }
}

/// An axis-aligned box in the form that culling wants.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
pub struct Extent {
    /// The middle of the box.
    pub center: Vec3,
    /// Half the length of each side.
    pub half: Vec3,
}

impl Extent {
    pub(crate) fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        let (min, max) =
            points.into_iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), point| (min.min(point), max.max(point)));
        if min.x > max.x {
            Self::default()
        } else {
            Self { center: min / 2.0 + max / 2.0, half: max / 2.0 - min / 2.0 }
        }
    }

    pub(crate) fn enclosing(extents: impl IntoIterator<Item = Self>) -> Self {
        Self::around(extents.into_iter().flat_map(|extent| [extent.center - extent.half, extent.center + extent.half]))
    }

    pub(crate) fn of(bounds: Bounds) -> Self {
        Self { center: bounds.center().as_vec3(), half: (bounds.size() / 2.0).as_vec3() }
    }

    pub(crate) fn bounds(&self) -> Bounds {
        let center = self.center.as_dvec3();
        Bounds { min: center - self.half.as_dvec3(), max: center + self.half.as_dvec3() }
    }

    /// The centre and half sides of the box around this one after a transform (Arvo 1990).
    pub fn transformed(&self, transform: &Affine3A) -> (Vec3A, Vec3A) {
        let axes = transform.matrix3;
        let half = axes.x_axis.abs() * self.half.x + axes.y_axis.abs() * self.half.y + axes.z_axis.abs() * self.half.z;
        (transform.transform_point3a(self.center.into()), half)
    }
}

/// How far a simplified surface strays from the original, and a sphere around the region where it does.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
pub struct Deviation {
    /// The middle of the sphere.
    pub center: Vec3,
    /// The radius of the sphere.
    pub radius: f32,
    /// How far the surface strays.
    pub error: f32,
}

impl Deviation {
    /// No error, anywhere in the box.
    pub(crate) fn none(extent: Extent) -> Self {
        Self { center: extent.center, radius: extent.half.length(), error: 0.0 }
    }

    /// A deviation that looks at least as large as each of `parts` from everywhere, even after rounding.
    /// That order is what keeps every choice of detail free of holes and overlaps.
    pub(crate) fn enclosing(parts: impl Iterator<Item = Self> + Clone) -> Self {
        const MARGIN: f32 = 1.001;
        let center = Extent::around(parts.clone().flat_map(|p| [p.center - p.radius, p.center + p.radius])).center;
        let radius = parts.clone().map(|part| part.center.distance(center) + part.radius).fold(0.0, f32::max);
        let error = parts.map(|part| part.error).fold(0.0, f32::max);
        Self { center, radius: radius * MARGIN + center.abs().max_element() * 1e-6, error: error * MARGIN }
    }
}

/// The most that `matrix` lengthens anything: Gershgorin's bound, which is exact unless it shears.
pub fn largest_stretch(matrix: DMat3) -> f32 {
    let gram = matrix.transpose() * matrix;
    (gram.x_axis.abs() + gram.y_axis.abs() + gram.z_axis.abs()).max_element().sqrt() as f32
}
