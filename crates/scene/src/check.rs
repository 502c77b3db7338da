//! What must hold of a tree after edits. Only what they may have broken is looked at.

use std::collections::BTreeSet;

use glam::{DMat4, DVec4};

use crate::{
    EditError, Entry, Field, Id, Item, Label, MAX_ARRAY_BYTES, MAX_GRAPH_BYTES, MAX_NODES, MAX_TEXT_SIDE,
    MAX_TEXTURE_SIDE, MAX_WIDTH_PX, Node, Source, Tree,
};

#[derive(Default)]
pub(crate) struct Doubts<'a> {
    pub nodes: BTreeSet<Id>,
    /// The tops of those whose data has changed its size or its meaning.
    pub subtrees: BTreeSet<Id>,
    /// Elements that now name other points.
    pub indices: Vec<(Id, Field, &'a [u32])>,
}

impl Doubts<'_> {
    /// Later edits may have removed what earlier ones put in doubt.
    pub fn settle(mut self, tree: &Tree) -> Result<(), EditError> {
        let root = tree.get(Id::ROOT)?;
        if tree.entries.len() > MAX_NODES || tree.bytes > MAX_GRAPH_BYTES {
            let limits = format!("a graph holds at most {MAX_NODES} nodes and {} MiB", MAX_GRAPH_BYTES >> 20);
            return Err(root.invalid(limits));
        }
        self.nodes.extend(self.subtrees.iter().flat_map(|&top| tree.subtree(top)).map(|entry| entry.id));
        for entry in self.nodes.iter().filter_map(|&id| tree.get(id).ok()) {
            alone(entry).map_err(|problem| entry.invalid(problem))?;
            in_place(tree, entry)?;
        }
        tree.check_section_planes().map_err(|problem| root.invalid(problem))?;
        for (id, field, ids) in self.indices {
            let (words, each) = (words(tree.array(Some(id), field)), field.stride() / 4);
            let greatest = ids.iter().filter_map(|&at| words.get(at as usize * each..)?.get(..each)).flatten().max();
            let is_user = |user: &&Entry| user.id == id || user.sources.triangles == Some(id) && draws_triangles(user);
            for user in tree.subtree(id).filter(is_user) {
                within(user, greatest, count(tree, user.sources.points, Field::Positions), "points")?;
            }
        }
        Ok(())
    }
}

fn words(bytes: &[u8]) -> &[u32] {
    if bytes.is_empty() { &[] } else { bytemuck::cast_slice(bytes) }
}

fn count(tree: &Tree, source: Option<Id>, field: Field) -> usize {
    tree.array(source, field).len() / field.stride()
}

fn draws_triangles(entry: &Entry) -> bool {
    matches!(entry.node, Node::ColoredTriangles { .. } | Node::TexturedTriangles { .. })
}

fn within(entry: &Entry, greatest: Option<&u32>, count: usize, of: &str) -> Result<(), EditError> {
    match greatest.filter(|&&index| index as usize >= count) {
        Some(&index) => Err(EditError::OutOfRange { node: entry.title(), index, count, of: of.into() }),
        None => Ok(()),
    }
}

fn alone(entry: &Entry) -> Result<(), String> {
    if let Some((field, _)) = entry.arrays().find(|array| array.1.len() > MAX_ARRAY_BYTES) {
        return Err(format!("it may have at most {} {}", MAX_ARRAY_BYTES / field.stride(), field.name()));
    }
    Err(match entry.node {
        Node::Scenery(scenery) => return Ok(scenery.check()?),
        Node::Transform { matrix } => return affine(matrix),
        Node::Item(ref item) => return item_alone(item),
        Node::Section(ref section) => return section.check(),
        Node::BoundingSphere { center, radius } if !center.is_finite() || !is_length(radius) => {
            "its centre and radius must be finite, and its radius not negative".into()
        }
        Node::Texture { width, height, .. } if width.min(height) == 0 || width.max(height) > MAX_TEXTURE_SIDE => {
            format!("it is {width} by {height}, and a side must have from 1 to {MAX_TEXTURE_SIDE} pixels")
        }
        Node::Texture { width, height, ref pixels } if pixels.len() != (width * height) as usize => {
            format!("it is {width} by {height}, but has {} pixels", pixels.len())
        }
        Node::ColoredPoints { width, .. } | Node::ColoredLines { width, .. }
            if !(width > 0.0 && width <= MAX_WIDTH_PX) =>
        {
            format!("its width is {width}, and must be above 0 and at most {MAX_WIDTH_PX} pixels")
        }
        _ => return entry.node.as_label().map_or(Ok(()), |label| label_alone(&label)),
    })
}

fn is_length(length: f32) -> bool {
    length.is_finite() && length >= 0.0
}

fn affine(matrix: DMat4) -> Result<(), String> {
    if !matrix.is_finite() {
        return Err("its matrix is not finite".into());
    }
    // Inverting a matrix leaves rounding errors in its last row.
    if !matrix.row(3).abs_diff_eq(DVec4::W, 1e-5) {
        return Err(format!("the last row of its matrix is {}, not {}; is it transposed?", matrix.row(3), DVec4::W));
    }
    Ok(())
}

fn item_alone(item: &Item) -> Result<(), String> {
    if item.source == Some(Source::Unchanged {}) {
        return Err("it is new, so its source cannot be unchanged".into());
    }
    if let Some(units) = item.units.filter(|units| !(1e-30..1e30).contains(units)) {
        return Err(format!("its units are {units}, and must be a length in metres"));
    }
    if !(0.0..=1.0).contains(&item.opacity) {
        return Err(format!("its opacity is {}, and must be from 0 to 1", item.opacity));
    }
    if item.quality.is_nan() || item.quality <= 0.0 {
        return Err(format!("its quality is {}, and must be above 0", item.quality));
    }
    item.coloring.check()?;
    item.volume.check()?;
    item.playback.check()?;
    affine(item.matrix)
}

fn label_alone(label: &Label) -> Result<(), String> {
    if !label.position.is_finite() || !is_length(label.height) {
        return Err("its position and height must be finite, and its height not negative".into());
    }
    if label.text.lines().enumerate().any(|(row, line)| line.chars().count().max(row + 1) > MAX_TEXT_SIDE) {
        return Err(format!("its text may have at most {MAX_TEXT_SIDE} lines of {MAX_TEXT_SIDE} letters"));
    }
    Ok(())
}

fn in_place(tree: &Tree, entry: &Entry) -> Result<(), EditError> {
    let (sources, drawn) = (entry.sources, tree.drawn(entry));
    let need =
        |source: Option<Id>, needs| source.ok_or_else(|| EditError::MissingAncestor { node: entry.title(), needs });
    let points = || need(sources.points, "points").map(|id| count(tree, Some(id), Field::Positions));
    let indices = |source, field| words(tree.array(source, field)).iter().max();
    let has = |field: Field, found: usize, fitting: &[usize]| {
        let counts: Vec<String> = BTreeSet::from_iter(fitting).iter().map(ToString::to_string).collect();
        let problem = format!("it needs {} {}, and has {found}", counts.join(" or "), field.name());
        if fitting.contains(&found) { Ok(()) } else { Err(entry.invalid(problem)) }
    };
    if draws_triangles(entry) {
        let above = tree.get(need(sources.triangles, "triangles")?)?;
        let all = above.count(Field::Corners);
        if above.sources.points != sources.points {
            within(entry, indices(sources.triangles, Field::Corners), points()?, "points")?;
        }
        within(entry, indices(Some(entry.id), Field::Triangles), all, "triangles")?;
        if let Some(normals) = sources.normals {
            let is_by_point = matches!(tree.get(normals)?.node, Node::PointNormals { .. });
            let fitting = if is_by_point { [points()?; 2] } else { [all, 3 * all] };
            has(Field::Normals, count(tree, sources.normals, Field::Normals), &fitting)?;
        }
    }
    let draws_marks = matches!(entry.node, Node::ColoredPoints { .. } | Node::ColoredLines { .. });
    if sources.colors.is_some() && (draws_marks || draws_triangles(entry)) {
        has(Field::Colors, count(tree, sources.colors, Field::Colors), &[points()?])?;
    }
    match &entry.node {
        Node::Triangles { .. } => within(entry, indices(Some(entry.id), Field::Corners), points()?, "points"),
        Node::ColoredPoints { colors, .. } => has(Field::Colors, colors.len(), &[1, points()?]),
        Node::ColoredLines { colors, .. } => {
            within(entry, indices(Some(entry.id), Field::Ends), points()?, "points")?;
            has(Field::Colors, colors.len(), &[1, drawn, 2 * drawn])
        }
        Node::ColoredTriangles { colors, .. } => has(Field::Colors, colors.len(), &[1, drawn, 3 * drawn]),
        Node::TexturedTriangles { coordinates, .. } => {
            need(sources.texture, "texture")?;
            has(Field::Coordinates, coordinates.len(), &[3 * drawn])
        }
        _ => Ok(()),
    }
}
