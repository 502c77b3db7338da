//! Colour maps: the colours that stand for a field's values, from the lowest to the highest.

use std::str::FromStr;

use glam::Vec3;
use serde::{Deserialize, Serialize};

const NAMED_MAPS: &str = include_str!("color_maps.txt");

/// A colour map. In messages it is a name, or a list of colours.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ColorMap {
    /// One of [`ColorMap::names`], in any case. With `_r` at its end it is reversed.
    Named(String),
    /// From 1 to 256 sRGB colours, each for an equal part of the range.
    Colors(Vec<[u8; 3]>),
}

impl Default for ColorMap {
    fn default() -> Self {
        Self::Named("viridis".into())
    }
}

impl ColorMap {
    /// How many colours a map has at most.
    pub const ENTRIES: usize = 256;

    /// The names of the maps that are built in. They are Matplotlib's.
    pub fn names() -> impl Iterator<Item = &'static str> {
        named_maps().map(|(name, _)| name)
    }

    /// Its sRGB colours, each for an equal part of the range. A map that fails [`Self::check`] has none.
    pub fn colors(&self) -> Vec<[u8; 3]> {
        match self {
            Self::Named(name) => named_colors(name).unwrap_or_default(),
            Self::Colors(colors) => colors.clone(),
        }
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        match self {
            Self::Named(name) if named_colors(name).is_none() => {
                let names = Vec::from_iter(Self::names()).join(", ");
                Err(format!("there is no colour map {name:?}; there are {names}, and each with _r added is reversed"))
            }
            Self::Colors(colors) if !(1..=Self::ENTRIES).contains(&colors.len()) => {
                Err(format!("a colour map has from 1 to {} colours, not {}", Self::ENTRIES, colors.len()))
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for ColorMap {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let map = Self::Named(name.trim().into());
        map.check().map(|()| map)
    }
}

/// The name and the stops of each map.
fn named_maps() -> impl Iterator<Item = (&'static str, &'static str)> {
    NAMED_MAPS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
}

fn named_colors(name: &str) -> Option<Vec<[u8; 3]>> {
    let name = name.to_lowercase().replace("grey", "gray");
    let forward = name.strip_suffix("_r").unwrap_or(&name);
    let (_, stops) = named_maps().find(|(known, _)| known.eq_ignore_ascii_case(forward))?;
    let stops: Vec<_> = stops.split(' ').map(parse_stop).collect::<Option<_>>()?;

    let mut colors = Vec::new();
    for &[(first, from), (last, to)] in stops.array_windows() {
        let between = |entry: u8| from.lerp(to, f32::from(entry - first) / f32::from(last - first));
        colors.truncate(first.into());
        colors.extend((first..=last).map(|entry| between(entry).round().as_u8vec3().to_array()));
    }
    if forward != name {
        colors.reverse();
    }
    Some(colors)
}

/// Reads an entry's number and its colour, as in `255:fde725`.
fn parse_stop(text: &str) -> Option<(u8, Vec3)> {
    let (entry, color) = text.split_once(':')?;
    let [_, channels @ ..] = u32::from_str_radix(color, 16).ok()?.to_be_bytes();
    Some((entry.parse().ok()?, channels.map(f32::from).into()))
}
