//! The colours and textures of a 3MF model part, as its core and its materials extension define them.

use std::collections::BTreeMap;

use glam::{Vec2, Vec4};

use super::document::push;
use super::xml::{self, Element};
use crate::model::Wrap;
use crate::read::error::{Result, invalid};
use crate::read::text::{self, quoted};

/// sRGB and alpha.
pub(super) type Color = [u8; 4];

/// What a triangle's corners are given: one entry of a group each.
#[derive(Clone, Copy)]
pub(super) struct Property {
    pub group: u32,
    pub indices: [u32; 3],
}

/// What a [`Property`] comes to.
pub(super) enum Appearance {
    Colors([Color; 3]),
    Texture { id: u32, uvs: [Vec2; 3] },
}

pub(super) struct TextureFile {
    pub member: String,
    pub wrap: [Wrap; 2],
    pub nearest: bool,
}

enum Group {
    Colors(Vec<Color>),
    Coordinates {
        texture: u32,
        uvs: Vec<Vec2>,
    },
    /// Each colour is a mixture of the `ingredients`.
    Mixtures {
        ingredients: Vec<Color>,
        colors: Vec<Color>,
    },
    /// Only one of the layers is drawn. `indices` has each entry's index in that layer's `group`.
    Layers {
        layer: usize,
        group: u32,
        indices: Vec<u32>,
    },
}

#[derive(Default)]
pub(super) struct Properties {
    groups: BTreeMap<u32, Group>,
    pub textures: BTreeMap<u32, TextureFile>,
    /// The group whose entries are being read.
    open_group: u32,
}

impl Properties {
    /// Ignores the elements that are no properties.
    pub fn take(&mut self, element: &Element) -> Result<()> {
        if element.parent != b"resources" {
            return self.add_entry(element);
        }
        let group = match element.name() {
            b"basematerials" | b"colorgroup" => Group::Colors(Vec::new()),
            b"texture2dgroup" => Group::Coordinates { texture: element.index("texid")?, uvs: Vec::new() },
            b"compositematerials" => self.mixtures(element)?,
            b"multiproperties" => self.layers(element)?,
            b"texture2d" => {
                self.textures.insert(element.index("id")?, texture_file(element)?);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.open_group = element.index("id")?;
        self.groups.insert(self.open_group, group);
        Ok(())
    }

    fn mixtures(&self, element: &Element) -> Result<Group> {
        let group = element.index("matid")?;
        let ingredient = |index| self.color(group, index).unwrap_or([255; 4]);
        let ingredients = element.list("matindices", xml::whole_number)?.into_iter().map(ingredient).collect();
        Ok(Group::Mixtures { ingredients, colors: Vec::new() })
    }

    /// Chooses the uppermost texture, or else the uppermost layer.
    fn layers(&self, element: &Element) -> Result<Group> {
        let groups = element.list("pids", xml::whole_number)?;
        let top = groups.len().checked_sub(1).ok_or_else(|| element.lacks("pids"))?;
        let is_texture = |group| matches!(self.groups.get(group), Some(Group::Coordinates { .. }));
        let layer = groups.iter().rposition(is_texture).unwrap_or(top);
        Ok(Group::Layers { layer, group: groups[layer], indices: Vec::new() })
    }

    fn add_entry(&mut self, element: &Element) -> Result<()> {
        match (self.groups.get_mut(&self.open_group), element.name()) {
            (Some(Group::Colors(colors)), b"base") => push(colors, color_of(element, "displaycolor")?),
            (Some(Group::Colors(colors)), b"color") => push(colors, color_of(element, "color")?),
            (Some(Group::Coordinates { uvs, .. }), b"tex2coord") => {
                let [u, v] = element.numbers(["u", "v"])?;
                // In 3MF, V points up.
                push(uvs, Vec2::new(u as f32, 1.0 - v as f32))
            }
            (Some(Group::Mixtures { ingredients, colors }), b"composite") => {
                push(colors, mix(ingredients, &element.list("values", text::number)?))
            }
            (Some(Group::Layers { layer, indices, .. }), b"multi") => {
                push(indices, element.list("pindices", xml::whole_number)?.get(*layer).copied().unwrap_or(0))
            }
            _ => Ok(()),
        }
    }

    /// Returns `None` if the property refers to something that is not there.
    pub fn resolve(&self, mut property: Property) -> Option<Appearance> {
        if let Group::Layers { group, indices, .. } = self.groups.get(&property.group)? {
            property = Property { group: *group, indices: entries(indices, property.indices)? };
        }
        match self.groups.get(&property.group)? {
            Group::Colors(colors) | Group::Mixtures { colors, .. } => {
                entries(colors, property.indices).map(Appearance::Colors)
            }
            Group::Coordinates { texture, uvs } if self.textures.contains_key(texture) => {
                Some(Appearance::Texture { id: *texture, uvs: entries(uvs, property.indices)? })
            }
            _ => None,
        }
    }

    fn color(&self, group: u32, index: u32) -> Option<Color> {
        match self.resolve(Property { group, indices: [index; 3] })? {
            Appearance::Colors([color, ..]) => Some(color),
            Appearance::Texture { .. } => None,
        }
    }
}

fn entries<T: Copy>(all: &[T], indices: [u32; 3]) -> Option<[T; 3]> {
    let [a, b, c] = indices.map(|index| all.get(index as usize).copied());
    Some([a?, b?, c?])
}

fn mix(ingredients: &[Color], shares: &[f64]) -> Color {
    let weighted = |(color, &share): (&Color, &f64)| Vec4::from(color.map(f32::from)) * share as f32;
    let total = shares.iter().take(ingredients.len()).sum::<f64>() as f32;
    if total <= 0.0 {
        return ingredients.first().copied().unwrap_or([255; 4]);
    }
    let mixture = ingredients.iter().zip(shares).map(weighted).sum::<Vec4>() / total;
    mixture.to_array().map(|channel| (channel + 0.5) as u8)
}

fn texture_file(element: &Element) -> Result<TextureFile> {
    let wrap = |attribute| {
        element.text(attribute).map(|style| match style.as_str() {
            "mirror" => Wrap::Mirror,
            "clamp" | "none" => Wrap::Clamp,
            _ => Wrap::Repeat,
        })
    };
    Ok(TextureFile {
        member: element.text("path")?,
        wrap: [wrap("tilestyleu")?, wrap("tilestylev")?],
        nearest: element.text("filter")? == "nearest",
    })
}

fn color_of(element: &Element, attribute: &str) -> Result<Color> {
    let text = element.text(attribute)?;
    if text.is_empty() {
        return Ok([255; 4]);
    }
    parse_color(&text).ok_or_else(|| invalid!("{} is no colour", quoted(text.as_bytes())))
}

/// Reads `#RRGGBB` or `#RRGGBBAA`.
pub(super) fn parse_color(text: &str) -> Option<Color> {
    let digits = text.trim().trim_start_matches('#');
    let number = u32::from_str_radix(digits, 16).ok()?;
    match digits.len() {
        6 => Some((number << 8 | 0xff).to_be_bytes()),
        // SolidWorks writes an alpha of zero for an opaque part.
        8 if number & 0xff == 0 => Some((number | 0xff).to_be_bytes()),
        8 => Some(number.to_be_bytes()),
        _ => None,
    }
}
