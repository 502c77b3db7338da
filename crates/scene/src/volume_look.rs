//! How an item's volume is drawn.

pub use cyclorama_assets::volume::Preset;
use serde::{Deserialize, Serialize};

/// No coordinate or value is as large as this.
const MAX_NUMBER: f64 = 1e30;

/// What is drawn of a volume. A change shows in the next frame, and prepares nothing again.
///
/// The volume's window is the range of its item's [`Coloring`](crate::Coloring). A volume that shows its maximum ignores
/// all of this.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct VolumeLook {
    /// The transfer function, in place of the one that the volume was read with.
    pub preset: Option<Preset>,
    /// Shares of the window with their sRGB colours, in place of the transfer function's. The shares never fall.
    pub colors: Vec<(f64, [u8; 3])>,
    /// Shares of the window with their opacities, in the same way. An opacity is that of a layer as thick as a 256th of
    /// the volume's longest side.
    pub opacities: Vec<(f64, f32)>,
    /// Planes that show the values in them.
    pub slices: Vec<Slice>,
    /// Surfaces on which the volume has one value.
    pub isosurfaces: Vec<Isosurface>,
    /// Whether the transfer function is drawn. Without this it is unless there is a slice or an isosurface.
    pub cloud: Option<bool>,
}

/// A plane through a volume, in the volume's own coordinates. It is opaque and unlit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Slice {
    /// The direction that it lies across. Its length does not matter.
    pub normal: [f64; 3],
    /// A point in it.
    pub point: Option<[f64; 3]>,
    /// Where it lies without a point, from 0 at one end of the volume to 1 at the end that the normal points to.
    pub share: f64,
}

/// A lit surface between a volume's values below one value and all others.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Isosurface {
    /// In the volume's own units.
    pub value: f64,
    /// In sRGB. Without this it is that of its value in the colours that the item gives, or else ivory.
    pub color: Option<[u8; 3]>,
    /// From 0 to 1.
    pub opacity: f32,
}

impl VolumeLook {
    /// How many slices a volume may have.
    pub const MAX_SLICES: usize = 8;
    /// How many isosurfaces a volume may have.
    pub const MAX_ISOSURFACES: usize = 4;
    /// How many colours a volume may have, and how many opacities.
    pub const MAX_POINTS: usize = 256;

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it has a slice or an isosurface.
    pub fn has_surfaces(&self) -> bool {
        !self.slices.is_empty() || !self.isosurfaces.is_empty()
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        check_count(self.slices.len(), Self::MAX_SLICES, "slices")?;
        check_count(self.isosurfaces.len(), Self::MAX_ISOSURFACES, "isosurfaces")?;
        check_points(&self.colors, "colours")?;
        check_points(&self.opacities, "opacities")?;
        self.opacities.iter().try_for_each(|&(_, opacity)| check_opacity(opacity))?;
        self.slices.iter().try_for_each(Slice::check)?;
        self.isosurfaces.iter().try_for_each(Isosurface::check)
    }
}

impl Default for Slice {
    fn default() -> Self {
        Self::at_share([0.0, 0.0, 1.0], 0.5)
    }
}

impl Slice {
    /// A slice that lies a share of the way through the volume.
    pub fn at_share(normal: [f64; 3], share: f64) -> Self {
        Self { normal, point: None, share }
    }

    /// A slice through a point.
    pub fn through(normal: [f64; 3], point: [f64; 3]) -> Self {
        Self { normal, point: Some(point), ..Self::default() }
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        if !self.normal.iter().chain(self.point.iter().flatten()).all(|number| number.abs() < MAX_NUMBER) {
            return Err("a slice's point and normal must be finite".into());
        }
        if self.normal.iter().all(|part| part.abs() < MAX_NUMBER.recip()) {
            return Err("a slice's normal must not be zero".into());
        }
        if !(0.0..=1.0).contains(&self.share) {
            return Err(format!("a slice lies from 0% to 100% of the way through, not at {}%", 100.0 * self.share));
        }
        Ok(())
    }
}

impl Default for Isosurface {
    fn default() -> Self {
        Self::at(0.0)
    }
}

impl Isosurface {
    /// An opaque isosurface.
    pub fn at(value: f64) -> Self {
        Self { value, color: None, opacity: 1.0 }
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        if !(-MAX_NUMBER..MAX_NUMBER).contains(&self.value) {
            return Err(format!("an isosurface's value must be finite, and is {}", self.value));
        }
        check_opacity(self.opacity)
    }
}

fn check_count(count: usize, max_count: usize, things: &str) -> Result<(), String> {
    if count > max_count { Err(format!("a volume may have {max_count} {things}, not {count}")) } else { Ok(()) }
}

fn check_points<T>(points: &[(f64, T)], things: &str) -> Result<(), String> {
    check_count(points.len(), VolumeLook::MAX_POINTS, things)?;
    if !points.iter().all(|(share, _)| share.abs() < 1e6) || !points.is_sorted_by_key(|(share, _)| *share) {
        return Err(format!("a volume's {things} must lie at shares of its window that never fall"));
    }
    Ok(())
}

fn check_opacity(opacity: f32) -> Result<(), String> {
    if (0.0..=1.0).contains(&opacity) { Ok(()) } else { Err(format!("an opacity is from 0 to 1, not {opacity}")) }
}
