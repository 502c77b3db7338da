//! The second pass over an OBJ file: its faces, as triangles grouped by how they are drawn.

use std::collections::BTreeMap;

use super::attributes::{Attributes, Counts};
use super::statements;
use crate::read::error::{Result, invalid};
use crate::read::limits::{self, append, resize};
use crate::read::polygon::Triangulator;
use crate::read::text;

/// The index of a texture coordinate or normal that a corner lacks.
pub(super) const ABSENT: u32 = u32::MAX;
const LIST_NAMES: [&str; 3] = ["vertex", "texture coordinate", "normal"];

/// Indices into the positions, texture coordinates and normals. The last two stop where no more corners have any.
#[derive(Default)]
pub(super) struct Triangles(pub [Vec<[u32; 3]>; 3]);

impl Triangles {
    /// `more` has the indices into `list` of the triangles from number `first` on.
    #[inline]
    fn extend(&mut self, list: usize, first: usize, more: &[[u32; 3]]) -> Result<()> {
        if more.iter().all(|&corners| corners == [ABSENT; 3]) {
            return Ok(());
        }
        resize(&mut self.0[list], first, [ABSENT; 3])?;
        append(&mut self.0[list], more)
    }
}

/// `None` until a statement sets it, in the file or in one block of it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Style {
    pub material: Option<Vec<u8>>,
    pub is_smooth: Option<bool>,
}

#[derive(Default)]
pub(super) struct Groups {
    pub by_style: BTreeMap<Style, Triangles>,
    /// The arguments of each `mtllib`.
    pub libraries: Vec<String>,
    /// Lines, points, curves, surfaces and faces of fewer than three corners.
    pub left_out: usize,
}

#[derive(Default)]
struct Block {
    /// Each starts where a statement changes the style.
    runs: Vec<(Style, Triangles)>,
    libraries: Vec<String>,
    left_out: usize,
}

impl Groups {
    pub fn read(file: &[u8], blocks: &[&[u8]], attributes: &Attributes) -> Result<Self> {
        let (mut groups, mut style, mut total) = (Self::default(), Style::default(), 0);
        let take = |block: Block| {
            for (change, Triangles(lists)) in block.runs {
                style = Style {
                    material: change.material.or(style.material.take()),
                    is_smooth: change.is_smooth.or(style.is_smooth),
                };
                if lists[0].is_empty() {
                    continue;
                }
                total += lists[0].len() as u64;
                let group = groups.by_style.entry(style.clone()).or_default();
                let first = group.0[0].len();
                lists.iter().enumerate().try_for_each(|(list, more)| group.extend(list, first, more))?;
            }
            groups.libraries.extend(block.libraries);
            groups.libraries.dedup();
            groups.left_out += block.left_out;
            limits::SIDE_FILES.check(groups.libraries.len() as u64)?;
            limits::MATERIALS.check(groups.by_style.len() as u64)?;
            limits::TRIANGLES.check(total)
        };
        let blocks: Vec<_> = blocks.iter().zip(&attributes.counts_before).collect();
        text::in_order(&blocks, |&(block, &counts)| parse(file, block, counts, attributes), take)?;
        Ok(groups)
    }
}

fn parse(file: &[u8], block: &[u8], mut so_far: Counts, attributes: &Attributes) -> Result<Block> {
    let (mut parsed, mut run) = (Block::default(), (Style::default(), Triangles::default()));
    let (mut corners, mut triangulator) = (Vec::new(), Triangulator::default());
    let (counts, positions) = (attributes.counts(), &attributes.shared.positions);
    statements::each(file, block, |keyword, words| {
        let mut start = |style| parsed.runs.push(std::mem::replace(&mut run, (style, Triangles::default())));
        let argument = words.0.trim_ascii();
        match keyword {
            b"v" => so_far[0] += 1,
            b"vt" => so_far[1] += 1,
            b"vn" => so_far[2] += 1,
            b"usemtl" => start(Style { material: Some(argument.to_vec()), is_smooth: None }),
            b"s" => start(Style { material: None, is_smooth: Some(!matches!(argument, b"off" | b"0")) }),
            b"mtllib" => parsed.libraries.push(text::name(argument)),
            b"l" | b"p" | b"curv" | b"surf" => parsed.left_out += 1,
            b"f" => {
                corners.clear();
                for word in words.take_while(|word| word[0] != b'#') {
                    limits::CORNERS.check(corners.len() as u64 + 1)?;
                    corners.push(corner(word, so_far, counts)?);
                }
                parsed.left_out += usize::from(corners.len() < 3);
                for places in triangulator.cut(corners.iter().map(|corner| positions[corner[0] as usize]))? {
                    let first = run.1.0[0].len();
                    (0..3)
                        .try_for_each(|list| run.1.extend(list, first, &[places.map(|place| corners[place][list])]))?;
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    parsed.runs.push(run);
    Ok(parsed)
}

/// One of `v`, `v/vt`, `v//vn` and `v/vt/vn`, counted from 1, or backwards from the latest if negative.
#[inline]
fn corner(word: &[u8], so_far: Counts, counts: Counts) -> Result<[u32; 3]> {
    let mut corner = [ABSENT; 3];
    for (list, number) in word.splitn(3, |&byte| byte == b'/').enumerate() {
        // Exporters write a zero for "none", or keep the indices of a list that they leave out.
        if list > 0 && (number.is_empty() || number == b"0" || counts[list] == 0) {
            continue;
        }
        let written = text::integer(number)?;
        let index = if written < 0 { so_far[list] as i64 + written } else { written - 1 };
        if index as u64 >= counts[list] as u64 {
            let count = if written < 0 { so_far[list] } else { counts[list] };
            return Err(invalid!("{} index {written} is out of range: there are {count}", LIST_NAMES[list]));
        }
        corner[list] = index as u32;
    }
    Ok(corner)
}
