//! The syntax of a material library.

use std::collections::BTreeMap;

use glam::{Affine2, Vec2, Vec3};

use super::statements::has_more;
use crate::model::Wrap;
use crate::read::error::{Result, invalid};
use crate::read::text::{self, Words};

/// A material as its library states it.
#[derive(Default)]
pub(super) struct Definition {
    pub diffuse: Option<Vec3>,
    pub specular: Option<Vec3>,
    pub emissive: Option<Vec3>,
    pub shininess: Option<f32>,
    pub roughness: Option<f32>,
    pub metallic: Option<f32>,
    pub opacity: Option<f32>,
    pub transparency: Option<f32>,
    pub diffuse_map: Option<Map>,
    pub emissive_map: Option<Map>,
    pub opacity_map: Option<Map>,
    /// Heights by the standard, but Blender and many others put normals here.
    pub bump_map: Option<Map>,
    /// Whether it names maps of its gloss or its metalness, which are not read.
    pub has_other_maps: bool,
    /// Whether its model of illumination is one of the two that have no highlights.
    pub is_without_highlights: bool,
}

pub(super) struct Map {
    pub name: String,
    /// Of the library, relative to the model's, and empty or ending in a separator.
    pub folder: String,
    pub wrap: Wrap,
    pub image_from_uv: Affine2,
    pub bump_scale: f32,
}

/// Fills in those of `wanted` that the library defines. It reads on after a bad statement, and returns the first.
pub(super) fn parse(file: &[u8], folder: &str, wanted: &mut BTreeMap<Vec<u8>, Option<Definition>>) -> Result<()> {
    let decoded = cyclorama_files::text(file);
    let file = text::plain(decoded.as_bytes())?;
    let (mut current, mut outcome) = (None, Ok(()));
    for line in text::lines(file) {
        let mut words = Words(line);
        let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
        if keyword == b"newmtl" {
            current = wanted.get_mut(words.0.trim_ascii()).map(|found| found.insert(Definition::default()));
        } else if let Some(Err(cause)) = current.as_mut().map(|definition| definition.set(&keyword, words, folder)) {
            outcome = outcome.and_then(|()| Err(text::at_line(cause, file, line)));
        }
    }
    outcome
}

impl Definition {
    fn set(&mut self, keyword: &[u8], mut words: Words, folder: &str) -> Result<()> {
        match keyword {
            b"kd" => self.diffuse = Some(color(words)?),
            b"ks" => self.specular = color(words).ok(),
            b"ke" => self.emissive = Some(color(words)?),
            b"ns" => self.shininess = Some(factor(&mut words)?),
            b"pr" => self.roughness = Some(factor(&mut words)?),
            b"pm" => self.metallic = Some(factor(&mut words)?),
            b"d" => self.opacity = Some(factor(&mut words)?),
            b"tr" => self.transparency = Some(factor(&mut words)?),
            b"map_kd" => self.diffuse_map = map(words, folder)?,
            b"map_ke" => self.emissive_map = map(words, folder)?,
            b"map_d" => self.opacity_map = map(words, folder)?,
            b"norm" | b"map_bump" | b"bump" => self.bump_map = map(words, folder)?,
            b"map_ks" | b"map_ns" | b"map_pr" | b"map_pm" => self.has_other_maps = true,
            b"illum" => self.is_without_highlights = matches!(words.next(), Some(b"0" | b"1")),
            _ => {}
        }
        Ok(())
    }
}

fn factor(words: &mut Words) -> Result<f32> {
    let number = words.number()? as f32;
    if number.is_finite() { Ok(number) } else { Err(invalid!("expected a finite number, found {number}")) }
}

/// One number is a grey.
fn color(mut words: Words) -> Result<Vec3> {
    let red = factor(&mut words)?;
    Ok(if has_more(&words) { Vec3::new(red, factor(&mut words)?, factor(&mut words)?) } else { Vec3::splat(red) })
}

/// Options, then a name that may hold spaces. `None` without a name.
fn map(mut words: Words, folder: &str) -> Result<Option<Map>> {
    let (mut scale, mut offset, mut bump_scale, mut wrap) = (Vec2::ONE, Vec2::ZERO, 1.0, Wrap::Repeat);
    loop {
        let mut rest = words.clone();
        match rest.next().unwrap_or_default() {
            b"-s" => scale = vector(&mut rest, 1.0)?,
            b"-o" => offset = vector(&mut rest, 0.0)?,
            b"-t" | b"-mm" => _ = vector(&mut rest, 0.0)?,
            b"-bm" => bump_scale = factor(&mut rest)?,
            b"-clamp" => wrap = if rest.next() == Some(b"on") { Wrap::Clamp } else { Wrap::Repeat },
            b"-blendu" | b"-blendv" | b"-boost" | b"-cc" | b"-imfchan" | b"-texres" | b"-type" => _ = rest.next(),
            _ => break,
        }
        words = rest;
    }
    // OBJ's V points up, and ours down.
    let shift = Vec2::new(offset.x, 1.0 - scale.y - offset.y);
    if !shift.is_finite() {
        return Err(invalid!("the texture's offset is too large"));
    }
    let image_from_uv = Affine2::from_scale_angle_translation(scale, 0.0, shift);
    let name = text::name(words.0.trim_ascii());
    Ok((!name.is_empty()).then(|| Map { name, folder: folder.to_owned(), wrap, image_from_uv, bump_scale }))
}

/// The first two of one to three numbers.
fn vector(words: &mut Words, default: f32) -> Result<Vec2> {
    let mut numbers = [factor(words)?, default, default];
    for number in &mut numbers[1..] {
        let mut rest = words.clone();
        // A name may start with a number, but must end the statement.
        let Some(found) = factor(&mut rest).ok().filter(|_| has_more(&rest)) else { break };
        (*number, *words) = (found, rest);
    }
    Ok(Vec2::from_slice(&numbers))
}
