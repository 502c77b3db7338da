//! The first pass over an OBJ file: the lists that faces refer to.

use glam::{DVec3, Vec2, Vec3};

use super::statements::{self, has_more};
use crate::model::Mesh;
use crate::read::error::Result;
use crate::read::limits::{self, append};
use crate::read::text::{self, Words};
use crate::read::vertices::{UNPAINTED, VertexBlock, Vertices};

/// How long the lists of positions, texture coordinates and normals are.
pub(super) type Counts = [usize; 3];

#[derive(Default)]
pub(super) struct Attributes {
    /// Positions and their colours.
    pub shared: Mesh,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Vec3>,
    /// At the start of each block, for its negative indices.
    pub counts_before: Vec<Counts>,
}

impl Attributes {
    pub fn read(file: &[u8], blocks: &[&[u8]]) -> Result<Self> {
        let (mut all, mut vertices) = (Self::default(), Vertices::default());
        let take = |mut block: VertexBlock| {
            all.counts_before.push([vertices.mesh.positions.len(), all.uvs.len(), all.normals.len()]);
            append(&mut all.uvs, &std::mem::take(&mut block.uvs))?;
            append(&mut all.normals, &std::mem::take(&mut block.normals))?;
            limits::VERTICES.check(all.uvs.len().max(all.normals.len()) as u64)?;
            vertices.append(&block)
        };
        text::in_order(blocks, |block| parse(file, block), take)?;
        Ok(Self { shared: vertices.mesh, ..all })
    }

    pub fn counts(&self) -> Counts {
        [self.shared.positions.len(), self.uvs.len(), self.normals.len()]
    }
}

fn parse(file: &[u8], block: &[u8]) -> Result<VertexBlock> {
    let mut parsed = VertexBlock::default();
    statements::each(file, block, |keyword, mut words| {
        match keyword {
            b"v" => {
                let position = words.vector()?;
                // One more number is a weight, which only curves use. Three more are a colour.
                if let [Some(red), Some(green), Some(blue)] = optional(words)? {
                    parsed.colors.resize(parsed.positions.len(), UNPAINTED);
                    parsed.colors.push(DVec3::new(red, green, blue).as_vec3());
                }
                parsed.positions.push(position);
            }
            b"vt" => {
                let (u, [v]) = (words.number()?, optional(words)?);
                parsed.uvs.push(Vec2::new(u as f32, (1.0 - v.unwrap_or(0.0)) as f32));
            }
            b"vn" => parsed.normals.push(words.vector()?.as_vec3()),
            _ => {}
        }
        Ok(())
    })?;
    Ok(parsed)
}

#[inline]
fn optional<const N: usize>(mut words: Words) -> Result<[Option<f64>; N]> {
    let mut numbers = [None; N];
    for number in &mut numbers {
        *number = has_more(&words).then(|| words.number()).transpose()?;
    }
    Ok(numbers)
}
