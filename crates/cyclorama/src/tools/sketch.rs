//! Lines, dots, boards and texts in the room, and the nodes that draw them.
//!
//! No section cuts these nodes, since they are not fixed to the scene. All but the lines that the model may hide are fixed to
//! the wall, by a matrix that gives them the room's coordinates again. So they are drawn in front of all else, but each eye
//! sees them at their true distance.

use std::collections::{BTreeMap, BTreeSet};

use cyclorama_scene::{Anchor, Color, Edit, EditError, Id, Item, Label, Node};
use glam::{DAffine3, DVec3, Vec3};

use super::FIRST_ID;
use crate::graph::Graph;

const LINE_WIDTH_PX: f32 = 2.0;
const DOT_WIDTH_PX: f32 = 9.0;
/// A dark rim sets the lines and dots in front off from a light model. It is a wider copy that lies a little behind them.
const RIM_PX: f32 = 1.0;
const RIM_COLOR: Color = [16, 18, 22, 255];
const RIM_DISTANCE_FACTOR: f32 = 1.005;

/// Each group of nodes always has the same ids, which begin this far after the first of the tools.
const ROOM: u64 = 1;
const LINES_IN_DEPTH: u64 = 2;
const FRONT: u64 = 4;
const BOARDS: u64 = 5;
const LINES: u64 = 8;
const DOTS: u64 = 10;
const LINE_RIMS: u64 = 12;
const DOT_RIMS: u64 = 14;
const TEXTS: u64 = 16;

/// The corners of some points, lines or quadrilaterals, with a colour for each of those.
#[derive(Default)]
struct Shapes {
    corners: Vec<Vec3>,
    colors: Vec<Color>,
}

impl Shapes {
    fn add(&mut self, corners: &[DVec3], color: Color) {
        let corners = corners.iter().map(|corner| corner.as_vec3());
        // What is not finite is unequal to itself, and would be sent again in every frame.
        if corners.clone().all(Vec3::is_finite) {
            self.corners.extend(corners);
            self.colors.push(color);
        }
    }

    fn points(&self) -> Node {
        Node::Points { positions: self.corners.clone().into() }
    }

    fn rims(&self, head: Vec3) -> Self {
        let corners = self.corners.iter().map(|&corner| head.lerp(corner, RIM_DISTANCE_FACTOR)).collect();
        Self { corners, colors: vec![RIM_COLOR; self.colors.len()] }
    }

    fn lines(&self, width: f32) -> Vec<Node> {
        let ends = Vec::from_iter((0..self.colors.len() as u32).map(|line| [2 * line, 2 * line + 1]));
        let lines = Node::ColoredLines { ends: ends.into(), colors: self.colors.clone().into(), width };
        vec![self.points(), lines]
    }

    fn dots(&self, width: f32) -> Vec<Node> {
        vec![self.points(), Node::ColoredPoints { colors: self.colors.clone().into(), width }]
    }

    fn boards(&self) -> Vec<Node> {
        let halves = |board: u32| [[0, 1, 2], [0, 2, 3]].map(|half| half.map(|corner| 4 * board + corner));
        let corners = Vec::from_iter((0..self.colors.len() as u32).flat_map(halves));
        let colors = Vec::from_iter(self.colors.iter().flat_map(|&color| [color; 2]));
        let painted = Node::ColoredTriangles { triangles: None, colors: colors.into(), lit: false };
        vec![self.points(), Node::Triangles { corners: corners.into() }, painted]
    }
}

/// All that the tools draw in one frame, in the room's coordinates.
#[derive(Default)]
pub(super) struct Sketch {
    wall_from_room: DAffine3,
    head: Vec3,
    lines_in_depth: Shapes,
    lines: Shapes,
    dots: Shapes,
    boards: Shapes,
    /// Each text's nodes. A transform places the text, so that it is not shaped again when it moves.
    texts: Vec<Vec<Node>>,
}

impl Sketch {
    pub fn new(room_from_wall: DAffine3, head: DVec3) -> Self {
        Self { wall_from_room: room_from_wall.inverse(), head: head.as_vec3(), ..Self::default() }
    }

    /// Adds a line that the model may hide.
    pub fn add_line_in_depth(&mut self, ends: [DVec3; 2], color: Color) {
        self.lines_in_depth.add(&ends, color);
    }

    pub fn add_line(&mut self, ends: [DVec3; 2], color: Color) {
        self.lines.add(&ends, color);
    }

    pub fn add_dot(&mut self, position: DVec3, color: Color) {
        self.dots.add(&[position], color);
    }

    pub fn add_board(&mut self, corners: [DVec3; 4], color: Color) {
        self.boards.add(&corners, color);
    }

    pub fn add_text(&mut self, label: Label, room_from_label: DAffine3) {
        if room_from_label.is_finite() {
            self.texts.push(vec![Node::Transform { matrix: room_from_label.into() }, label.into()]);
        }
    }

    fn into_nodes(self) -> BTreeMap<Id, Child> {
        let mut nodes = BTreeMap::new();
        if !self.lines_in_depth.colors.is_empty() {
            add_chain(&mut nodes, Id::ROOT, ROOM, vec![Node::Room {}]);
            add_chain(&mut nodes, id(ROOM), LINES_IN_DEPTH, self.lines_in_depth.lines(LINE_WIDTH_PX));
        }

        let mut in_front = Vec::from_iter((TEXTS..).step_by(2).zip(self.texts));
        if !self.boards.colors.is_empty() {
            in_front.push((BOARDS, self.boards.boards()));
        }
        if !self.lines.colors.is_empty() {
            in_front.push((LINES, self.lines.lines(LINE_WIDTH_PX)));
            in_front.push((LINE_RIMS, self.lines.rims(self.head).lines(LINE_WIDTH_PX + 2.0 * RIM_PX)));
        }
        if !self.dots.colors.is_empty() {
            in_front.push((DOTS, self.dots.dots(DOT_WIDTH_PX)));
            in_front.push((DOT_RIMS, self.dots.rims(self.head).dots(DOT_WIDTH_PX + 2.0 * RIM_PX)));
        }
        if !in_front.is_empty() {
            let mut front = Item::default();
            front.fixed_to = Some(Anchor::Wall);
            front.matrix = self.wall_from_room.into();
            add_chain(&mut nodes, Id::ROOT, FRONT, vec![front.into()]);
        }
        for (first, chain) in in_front {
            add_chain(&mut nodes, id(FRONT), first, chain);
        }
        nodes
    }
}

/// A node with its parent, whose id is less than its own.
struct Child {
    parent: Id,
    node: Node,
}

fn id(offset: u64) -> Id {
    Id(FIRST_ID.0 + offset)
}

/// Adds nodes of which each is the child of the one before.
fn add_chain(nodes: &mut BTreeMap<Id, Child>, mut parent: Id, first: u64, chain: Vec<Node>) {
    for (offset, node) in (first..).zip(chain) {
        nodes.insert(id(offset), Child { parent, node });
        parent = id(offset);
    }
}

/// The nodes that the latest sketch has in the graph.
#[derive(Default)]
pub(super) struct SketchNodes(BTreeSet<Id>);

impl SketchNodes {
    /// Shows a sketch in place of the last, and edits only the nodes that differ.
    pub fn show(&mut self, sketch: Sketch, graph: &mut Graph) -> Result<(), EditError> {
        let nodes = sketch.into_nodes();
        let ids = BTreeSet::from_iter(nodes.keys().copied());
        // Children are removed before their parents.
        let gone = self.0.iter().rev().filter(|&&id| !ids.contains(&id) && graph.get(id).is_some());
        let mut edits = Vec::from_iter(gone.map(|&id| Edit::Remove { id }));
        for (id, Child { parent, node }) in nodes {
            match graph.get(id) {
                Some(shown) if *shown == node => {}
                Some(_) => edits.push(Edit::Set { id, node }),
                None => edits.push(Edit::Add { id, parent, name: String::new(), node }),
            }
        }
        if !edits.is_empty() {
            graph.edit(edits)?;
        }
        self.0 = ids;
        Ok(())
    }
}
