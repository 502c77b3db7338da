//! Transfer functions: the colour and opacity of each value.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Levels;
use crate::srgb;

/// Of the table that a function becomes.
pub const TABLE_ENTRIES: usize = 4096;

/// Linear between its points, and level beyond them. Each list has a point, and its values never fall.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    /// Values of the file, and their sRGB from 0 to 1.
    pub colors: Vec<(f64, [f32; 3])>,
    /// Values, and the opacity of a layer as thick as a 256th of the volume's longest side.
    pub opacities: Vec<(f64, [f32; 1])>,
}

/// The functions that come with the viewer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// A faint blue haze around amber and white solids: a first look at anything.
    Amber,
    /// Grey, and more opaque as it brightens.
    Grey,
    /// Only what is dense, in ivory.
    Bone,
    /// A translucent glow from red to white, for simulations.
    Fire,
    /// Negative values in blue and positive ones in red, with zero clear.
    Diverging,
    /// Green leaves on brown wood.
    Plant,
    /// CT in Hounsfield units: translucent flesh, and solid bone.
    Ct,
}

impl Preset {
    /// With their names.
    pub const ALL: [(&str, Self); 7] = [
        ("amber", Self::Amber),
        ("grey", Self::Grey),
        ("bone", Self::Bone),
        ("fire", Self::Fire),
        ("diverging", Self::Diverging),
        ("plant", Self::Plant),
        ("ct", Self::Ct),
    ];

    /// The one that is meant by a transfer function's name, unless that names a file.
    pub fn named(name: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|(known, _)| name.as_os_str().eq_ignore_ascii_case(known)).map(|(_, preset)| preset)
    }

    /// The one that a volume has if none is chosen. `is_hounsfield` is whether its file says that it has those units.
    pub fn usual(is_hounsfield: bool) -> Self {
        if is_hounsfield { Self::Ct } else { Self::Amber }
    }

    /// The values that it spans in a volume, unless it is given a window.
    pub fn window(self, levels: &Levels, is_hounsfield: bool) -> [f64; 2] {
        if self != Self::Ct {
            return levels.window;
        }
        let scale = if is_hounsfield { CtScale::Hounsfield } else { CtScale::of(levels) };
        self.transfer(levels.window).window().map(|units| scale.value(units))
    }

    /// Across the values in `window`, which rise. `Ct` is in Hounsfield units whatever that is: see [`CtScale`].
    pub fn transfer(self, window: [f64; 2]) -> Transfer {
        let points: &[(f64, u32, f32)] = match self {
            Self::Amber => &[
                (0.1, 0x1c3f8f, 0.0),
                (0.2, 0x3f8fc0, 0.015),
                (0.35, 0xe09a3c, 0.06),
                (0.6, 0xffd890, 0.35),
                (1.0, 0xffffff, 0.9),
            ],
            Self::Grey => &[(0.0, 0x000000, 0.0), (0.08, 0x141414, 0.0), (1.0, 0xffffff, 0.4)],
            Self::Bone => &[(0.3, 0xa08060, 0.0), (0.45, 0xe8dcc0, 0.6), (1.0, 0xffffff, 0.95)],
            Self::Fire => &[(0.02, 0x500000, 0.0), (0.25, 0xd03000, 0.02), (0.6, 0xffb000, 0.08), (1.0, 0xffffff, 0.3)],
            Self::Diverging => {
                &[(0.0, 0x2040d0, 0.4), (0.45, 0xb0c8f0, 0.0), (0.55, 0xf0c0a8, 0.0), (1.0, 0xd02020, 0.4)]
            }
            Self::Plant => &[
                (0.13, 0x2f7020, 0.0),
                (0.18, 0x58a830, 0.25),
                (0.26, 0x789030, 0.2),
                (0.36, 0x80522c, 0.6),
                (1.0, 0xe0c8a0, 0.9),
            ],
            Self::Ct => &[
                (-500.0, 0x8c4030, 0.0),
                (0.0, 0xd08868, 0.008),
                (150.0, 0xc03828, 0.03),
                (300.0, 0xe8dcc0, 0.5),
                (1200.0, 0xffffff, 0.95),
            ],
        };
        let reach = window[0].abs().max(window[1].abs());
        let [low, high] = if self == Self::Diverging { [-reach, reach] } else { window };
        let value = |at: f64| if self == Self::Ct { at } else { low + (high - low) * at };
        let color = |rgb: u32| [16, 8, 0].map(|shift| f32::from((rgb >> shift) as u8) / 255.0);
        Transfer {
            colors: points.iter().map(|point| (value(point.0), color(point.1))).collect(),
            opacities: points.iter().map(|point| (value(point.0), [point.2])).collect(),
        }
    }
}

/// How a CT's values stand for Hounsfield units, which its file does not say.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CtScale {
    /// They are Hounsfield units.
    Hounsfield,
    /// That much was added, so that they need no sign.
    Offset(f64),
    /// They were squeezed or stretched, as into 8 bits.
    Rescaled {
        /// The value of air.
        air: f64,
        /// The value of soft tissue.
        flesh: f64,
    },
}

impl CtScale {
    const AIR: f64 = -1000.0;
    const FLESH: f64 = 40.0;

    /// The scale under which a volume's values make sense as a CT.
    pub fn of(levels: &Levels) -> Self {
        let [low, high] = levels.window;
        // It starts at padding, air or flesh, and most of it lies between lung and the densest bone.
        let fits = |offset: &f64| {
            (-3100.0..200.0).contains(&(low - offset)) && (-700.0..3100.0).contains(&(levels.typical - offset))
        };
        if (-3100.0..-300.0).contains(&low) {
            Self::Hounsfield
        } else if let Some(offset) = [1024.0, 32_768.0].into_iter().find(fits).filter(|_| low >= -300.0) {
            Self::Offset(offset)
        } else if low < -20.0 && high < 32_000.0 {
            Self::Hounsfield
        } else {
            // The densest part is taken for bone, even where nothing is less dense.
            Self::Rescaled { air: low, flesh: levels.typical.min(low + 0.6 * (high - low)) }
        }
    }

    /// The volume's value for that many Hounsfield units.
    pub fn value(self, units: f64) -> f64 {
        match self {
            Self::Hounsfield => units,
            Self::Offset(offset) => units + offset,
            Self::Rescaled { air, flesh } => air + (flesh - air) * (units - Self::AIR) / (Self::FLESH - Self::AIR),
        }
    }
}

impl Transfer {
    /// The same, with its first point and its last moved to the ends of `window`.
    pub fn across(self, window: [f64; 2]) -> Self {
        let own = self.window();
        self.stretched(own, window)
    }

    /// The same, with its points moved so that the values `from` become the values `to`.
    pub fn stretched(mut self, from: [f64; 2], to: [f64; 2]) -> Self {
        stretch(&mut self.colors, from, to);
        stretch(&mut self.opacities, from, to);
        self
    }

    /// The sRGB of a value.
    pub fn color(&self, value: f64) -> [f32; 3] {
        at(&self.colors, value)
    }

    /// The opacity of a value.
    pub fn opacity(&self, value: f64) -> f32 {
        at(&self.opacities, value)[0]
    }

    /// What stands for empty space among the values in `window`: the lowest, or zero if that is clearer.
    pub fn empty_value(&self, [low, high]: [f64; 2]) -> f64 {
        let zero = 0.0_f64.clamp(low, high);
        if at(&self.opacities, zero) < at(&self.opacities, low) { zero } else { low }
    }

    /// The least and the greatest value that it has a point for.
    pub fn window(&self) -> [f64; 2] {
        let values = || self.colors.iter().map(|point| point.0).chain(self.opacities.iter().map(|point| point.0));
        [values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max)]
    }

    /// Linear light and opacity across its window, for samples that stand for `thickness` layers each.
    pub fn table(&self, thickness: f32) -> Vec<[f32; 4]> {
        self.table_across(self.window(), thickness)
    }

    /// The same across other values.
    pub fn table_across(&self, [least, most]: [f64; 2], thickness: f32) -> Vec<[f32; 4]> {
        let entry = |index: usize| {
            let value = least + (most - least) * index as f64 / (TABLE_ENTRIES - 1) as f64;
            let (color, [opacity]) = (srgb::decode(at(&self.colors, value).into()), at(&self.opacities, value));
            color.extend(1.0 - (1.0 - opacity).max(0.0).powf(thickness)).into()
        };
        (0..TABLE_ENTRIES).map(entry).collect()
    }
}

/// Moves points so that the values `from` become the values `to`.
pub(crate) fn stretch<T>(points: &mut [(f64, T)], from: [f64; 2], to: [f64; 2]) {
    for (value, _) in points {
        *value = to[0] + (to[1] - to[0]) * ((*value - from[0]) / (from[1] - from[0]));
    }
}

fn at<const N: usize>(points: &[(f64, [f32; N])], value: f64) -> [f32; N] {
    let after = points.partition_point(|point| point.0 < value);
    let (below, above) = (points[after.saturating_sub(1)], points[after.min(points.len() - 1)]);
    let part = if above.0 > below.0 { ((value - below.0) / (above.0 - below.0)) as f32 } else { 0.0 };
    std::array::from_fn(|channel| below.1[channel] + (above.1[channel] - below.1[channel]) * part)
}
