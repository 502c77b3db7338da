//! The second pass over an OBJ file: its faces, lines and points, grouped by how they are drawn.

use std::collections::BTreeMap;

use super::attributes::{Attributes, Counts};
use super::parts::MAX_PARTS;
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

/// What is drawn in one style.
#[derive(Default)]
pub(super) struct Group {
    pub triangles: Triangles,
    /// Indices into the positions, as `points` are.
    pub lines: Vec<[u32; 2]>,
    pub points: Vec<u32>,
}

/// `None` until a statement sets it, in the file or in one block of it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Style {
    pub material: Option<Vec<u8>>,
    pub is_smooth: Option<bool>,
    pub object: Option<Vec<u8>>,
    pub group: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Groups {
    pub by_style: BTreeMap<Style, Group>,
    /// The arguments of each `mtllib`.
    pub libraries: Vec<String>,
    /// Curves, surfaces, and faces and lines with too few corners.
    pub left_out: usize,
    /// Those of lines and points that name no vertex.
    pub bad_indices: usize,
}

#[derive(Default)]
struct Block {
    /// Each starts where a statement changes the style.
    runs: Vec<(Style, Group)>,
    libraries: Vec<String>,
    left_out: usize,
    bad_indices: usize,
}

impl Groups {
    /// With `has_parts`, objects and groups are kept apart, as long as they are not far too many.
    pub fn read(file: &[u8], blocks: &[&[u8]], attributes: &Attributes, has_parts: bool) -> Result<Self> {
        let mut groups = Self::default();
        let mut style = Style::default();
        let mut all_triangles = 0;
        let mut all_lines = 0;
        let take = |block: Block| {
            for (change, Group { triangles: Triangles(lists), lines, points }) in block.runs {
                let keeps_names = has_parts && groups.by_style.len() <= 10 * MAX_PARTS;
                style = Style {
                    material: change.material.or(style.material.take()),
                    is_smooth: change.is_smooth.or(style.is_smooth),
                    object: change.object.or(style.object.take()).filter(|_| keeps_names),
                    group: change.group.or(style.group.take()).filter(|_| keeps_names),
                };
                if lists[0].is_empty() && lines.is_empty() && points.is_empty() {
                    continue;
                }
                all_triangles += lists[0].len() as u64;
                all_lines += lines.len() as u64;
                let group = groups.by_style.entry(style.clone()).or_default();
                let first = group.triangles.0[0].len();
                lists.iter().enumerate().try_for_each(|(list, more)| group.triangles.extend(list, first, more))?;
                append(&mut group.lines, &lines)?;
                append(&mut group.points, &points)?;
            }
            groups.libraries.extend(block.libraries);
            groups.libraries.dedup();
            groups.left_out += block.left_out;
            groups.bad_indices += block.bad_indices;
            limits::SIDE_FILES.check(groups.libraries.len() as u64)?;
            limits::MATERIALS.check(groups.by_style.len() as u64)?;
            limits::LINES.check(all_lines)?;
            limits::TRIANGLES.check(all_triangles)
        };
        let blocks: Vec<_> = blocks.iter().zip(&attributes.counts_before).collect();
        text::in_order(&blocks, |&(block, &counts)| parse(file, block, counts, attributes), take)?;
        Ok(groups)
    }
}

fn parse(file: &[u8], block: &[u8], mut so_far: Counts, attributes: &Attributes) -> Result<Block> {
    let mut parsed = Block::default();
    let mut run = (Style::default(), Group::default());
    let (mut corners, mut triangulator) = (Vec::new(), Triangulator::default());
    let (counts, positions) = (attributes.counts(), &attributes.shared.positions);
    statements::each(file, block, |keyword, words| {
        let mut start = |style| parsed.runs.push(std::mem::replace(&mut run, (style, Group::default())));
        let argument = words.0.trim_ascii();
        match keyword {
            b"v" => so_far[0] += 1,
            b"vt" => so_far[1] += 1,
            b"vn" => so_far[2] += 1,
            b"usemtl" => start(Style { material: Some(argument.to_vec()), ..Style::default() }),
            b"s" => start(Style { is_smooth: Some(!matches!(argument, b"off" | b"0")), ..Style::default() }),
            b"o" => start(Style { object: Some(argument.to_vec()), group: Some(Vec::new()), ..Style::default() }),
            b"g" => start(Style { group: Some(argument.to_vec()), ..Style::default() }),
            b"mtllib" => parsed.libraries.push(text::name(argument)),
            b"curv" | b"surf" => parsed.left_out += 1,
            b"p" => {
                for word in words.take_while(|word| word[0] != b'#') {
                    match corner(word, so_far, counts) {
                        Ok([point, ..]) => append(&mut run.1.points, &[point])?,
                        Err(_) => parsed.bad_indices += 1,
                    }
                }
            }
            b"l" => {
                let mut ends = 0;
                let mut previous = None;
                for word in words.take_while(|word| word[0] != b'#') {
                    let end = corner(word, so_far, counts).ok().map(|[vertex, ..]| vertex);
                    if let (Some(start), Some(end)) = (previous, end) {
                        append(&mut run.1.lines, &[[start, end]])?;
                    }
                    parsed.bad_indices += usize::from(end.is_none());
                    previous = end;
                    ends += 1;
                }
                parsed.left_out += usize::from(ends < 2);
            }
            b"f" => {
                corners.clear();
                for word in words.take_while(|word| word[0] != b'#') {
                    limits::CORNERS.check(corners.len() as u64 + 1)?;
                    corners.push(corner(word, so_far, counts)?);
                }
                parsed.left_out += usize::from(corners.len() < 3);
                for places in triangulator.cut(corners.iter().map(|corner| positions[corner[0] as usize]))? {
                    let triangles = &mut run.1.triangles;
                    let first = triangles.0[0].len();
                    let indices = |list: usize| places.map(|place| corners[place][list]);
                    (0..3).try_for_each(|list| triangles.extend(list, first, &[indices(list)]))?;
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
