//! The tools in a made-up show, with a made-up wand, mouse and gamepad.

mod commands;
mod devices;

use std::cell::RefCell;

use cyclorama_assets::Prepared;
use cyclorama_assets::read::{ReadOptions, read};
use cyclorama_scene::Anchors;
use cyclorama_site::Site;
use glam::{DAffine3, DQuat, DVec3, Vec2};

use super::*;
use crate::application::Directions;
use crate::delivery::Deliveries;
use crate::graph::{Item, LoadedItem, Node};
use crate::input::{Input, Wand};
use crate::shared::Shares;

const FRAME: u32 = 0;
const LEFT_BOLT: u32 = 1;
const MIDDLE_BOLT: u32 = 2;
const LID: u32 = 3;

/// Three cubes whose sides are 1 long, at X = -2, 0 and 2.
fn cubes() -> Item {
    let folder = tempfile::tempdir().unwrap();
    let corners = (0..8).flat_map(|corner| [0, 1, 2].map(|axis| (corner >> axis & 1) as f32 - 0.5));
    let faces: [[u8; 4]; 6] = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let indices = faces.into_iter().flat_map(|[a, b, c, d]| [a, b, c, a, c, d]);
    let bytes = Vec::from_iter(corners.flat_map(f32::to_le_bytes).chain(indices));
    let gltf = serde_json::json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 3] }],
        "nodes": [
            { "name": "Frame", "children": [1, 2] },
            { "name": "Bolt", "mesh": 0, "translation": [-2, 0, 0] },
            { "name": "Bolt", "mesh": 0 },
            { "name": "Lid", "mesh": 0, "translation": [2, 0, 0] },
        ],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1 }] }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 8, "type": "VEC3", "min": ([-0.5; 3]), "max": ([0.5; 3]) },
            { "bufferView": 0, "byteOffset": 96, "componentType": 5121, "count": 36, "type": "SCALAR" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
        "buffers": [{ "uri": "cube.bin", "byteLength": bytes.len() }],
    });
    let path = folder.path().join("cubes.gltf");
    std::fs::write(&path, gltf.to_string()).unwrap();
    std::fs::write(folder.path().join("cube.bin"), bytes).unwrap();
    let model = read(&path, &ReadOptions::default()).unwrap();
    LoadedItem::of_model(&Prepared::from_model(model, &|_| ()).unwrap()).item
}

/// The head is at the room's origin, and the wall is 1 m ahead.
struct Show {
    graph: Graph,
    tools: Tools,
    cubes: Id,
    room_from_scene: DAffine3,
    scene_units: Option<f64>,
    wand: Option<Wand>,
    directions: RefCell<Directions>,
}

impl Show {
    /// The cubes stand 2 m ahead, at a quarter of their size.
    fn new() -> Self {
        let mut graph = Graph::default();
        let cubes = graph.add(Id::ROOT, "cubes", cubes().into()).unwrap();
        let room_from_scene =
            DAffine3::from_scale_rotation_translation(DVec3::splat(0.25), DQuat::IDENTITY, DVec3::NEG_Z * 2.0);
        let tools = Tools::default();
        let directions = RefCell::default();
        let mut show = Self { graph, tools, cubes, room_from_scene, scene_units: None, wand: None, directions };
        show.update();
        show
    }

    fn with_frame<T>(&mut self, call: impl FnOnce(&mut Tools, &mut Graph, &Frame<'_>) -> T) -> T {
        let room_from_wall = DAffine3::from_translation(DVec3::NEG_Z) * DAffine3::from_scale(DVec3::splat(0.5));
        let metres_per_scene_unit = self.scene_units.unwrap_or(1.0);
        let frame = Frame {
            number: 0,
            seconds: 0.0,
            room_from_scene: self.room_from_scene,
            inputs: &[],
            room_from_heads: &[DAffine3::IDENTITY],
            wand: self.wand,
            seed: 0,
            is_steered: false,
            anchors: Anchors { room_from_wall, metres_per_scene_unit, ..Anchors::of_scene(self.room_from_scene) },
            site: &Site::small_wall(),
            scene_units: self.scene_units,
            shares: &Shares::new(false).into(),
            deliveries: &Deliveries::new(None, None).into(),
            directions: &self.directions,
            is_live: false,
            is_split_by_data: false,
        };
        call(&mut self.tools, &mut self.graph, &frame)
    }

    /// Makes a frame, and returns how many edits it has.
    fn update(&mut self) -> usize {
        self.with_frame(|tools, graph, frame| tools.update(graph, frame));
        self.graph.take_edit_count()
    }

    fn try_run(&mut self, command: Command) -> Result<Status, ToolError> {
        self.with_frame(|tools, graph, frame| tools.run(command, graph, frame))
    }

    #[track_caller]
    fn run(&mut self, command: Command) -> Status {
        let status = self.try_run(command).unwrap();
        self.update();
        status
    }

    fn status(&self) -> Status {
        self.tools.status(&self.graph)
    }

    fn item(&self) -> Item {
        self.graph.get(self.cubes).unwrap().as_item().unwrap().into_owned()
    }

    fn part(&self, part: u32) -> Option<Part> {
        Some(Part { item: self.cubes, part: Some(part) })
    }

    /// The nodes of the tools.
    fn nodes(&self) -> Vec<&Node> {
        (0..200).filter_map(|offset| self.graph.get(Id(FIRST_ID.0 + offset))).collect()
    }

    /// The texts that are drawn, each with its place in the room.
    fn texts(&self) -> Vec<(String, DVec3)> {
        let text = |pair: &[&Node]| match pair {
            [Node::Transform { matrix }, Node::Label(label)] => Some((label.text.clone(), matrix.w_axis.truncate())),
            _ => None,
        };
        self.nodes().windows(2).filter_map(text).collect()
    }

    #[track_caller]
    fn place_of(&self, text: &str) -> DVec3 {
        self.texts().into_iter().find(|(shown, _)| shown == text).expect(text).1
    }

    /// Offers inputs to the tools, makes a frame, and returns whether they took the last.
    fn input(&mut self, inputs: &[Input]) -> bool {
        let taken = Vec::from_iter(inputs.iter().map(|input| self.tools.takes_input(input)));
        self.update();
        taken.last() == Some(&true)
    }

    /// Makes a frame in which the wand points from one point of the room to another.
    fn point_wand(&mut self, from: DVec3, to: DVec3, buttons: u32) {
        let rotation = DQuat::from_rotation_arc(DVec3::NEG_Z, (to - from).normalize());
        let room_from_wand = DAffine3::from_rotation_translation(rotation, from);
        self.wand = Some(Wand { room_from_wand, buttons, stick: Vec2::ZERO });
        self.update();
    }
}

/// A ray of the scene that runs along -Z.
fn from_front(x: f64, y: f64) -> Aim {
    Aim::Scene { origin: DVec3::new(x, y, 5.0), direction: DVec3::NEG_Z }
}

#[track_caller]
fn assert_near(found: DVec3, expected: [f64; 3]) {
    assert!(found.abs_diff_eq(expected.into(), 1e-3), "{found} is not {expected:?}");
}
