//! A graph and a camera that make frames as the coordinator's do, with no nodes.

use std::cell::RefCell;

use cyclorama_assets::Prepared;
use cyclorama_assets::model::{Instance, Joint, Material, Mesh, Model};
use cyclorama_site::Site;
use glam::{DAffine3, DQuat, DVec3};

use crate::application::{Directions, Frame};
use crate::camera::Camera;
use crate::delivery::Deliveries;
use crate::graph::*;
use crate::options::CameraOptions;
use crate::shared::Shares;
use crate::shot::Shot;

pub(super) struct Show {
    pub graph: Graph,
    pub camera: Camera,
    /// Where the latest frame has drawn the scene.
    pub room_from_scene: DAffine3,
    shares: RefCell<Shares>,
    deliveries: RefCell<Deliveries>,
    next_frame: u64,
}

impl Show {
    /// It is drawn on the small wall, whose viewer has the eyes at the origin and the floor 1.6 m below.
    pub fn new(graph: Graph, shot: Shot, options: &CameraOptions) -> Self {
        Self {
            graph,
            camera: Camera::new(&Site::small_wall(), None, shot, options).unwrap(),
            room_from_scene: DAffine3::IDENTITY,
            shares: Shares::new(false).into(),
            deliveries: Deliveries::new(None, None).into(),
            next_frame: 0,
        }
    }

    /// Makes a frame of `render`, with that update.
    pub fn frame<T>(&mut self, update: impl FnOnce(&mut Graph, &Frame<'_>) -> T) -> T {
        let number = self.next_frame;
        self.next_frame += 1;
        let seconds = number as f64 / 60.0;
        let room_from_scene = self.camera.advance(number, seconds);
        let directions = RefCell::new(Directions { navigation: self.camera.link(), ..Directions::default() });
        let frame = Frame {
            number,
            seconds,
            room_from_scene,
            inputs: &[],
            room_from_heads: &[],
            wand: None,
            seed: 0,
            anchors: self.camera.anchors(),
            site: &Site::small_wall(),
            scene_units: self.camera.metres_per_unit(),
            shares: &self.shares,
            deliveries: &self.deliveries,
            directions: &directions,
            is_steered: false,
            is_live: false,
            is_split_by_data: false,
        };
        let outcome = update(&mut self.graph, &frame);
        self.room_from_scene = self.graph.changes(&frame).unwrap().moment.anchors.room_from_scene;
        self.camera.follow(directions.into_inner().navigation);
        outcome
    }
}

/// A box with a name, its least corner and its greatest.
pub(super) type Block = (&'static str, [f64; 3], [f64; 3]);

/// A model of closed boxes, each of which is a named part.
pub(super) fn model_of(blocks: &[Block]) -> Model {
    let corners = cyclorama_assets::Bounds { min: DVec3::ZERO, max: DVec3::ONE }.corners();
    let faces = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
    let cube = Mesh {
        positions: corners.map(|corner| corner.as_vec3()).into(),
        triangles: faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect(),
        faceted: true,
        ..Mesh::default()
    };
    let mut model = Model { meshes: vec![cube], materials: vec![Material::default()], ..Model::default() };
    for (index, &(name, min, max)) in (0..).zip(blocks) {
        let scale = DVec3::from(max) - DVec3::from(min);
        model.joints.push(Joint { parent: None, translation: min.into(), rotation: DQuat::IDENTITY, scale });
        model.joint_names.push(name.into());
        model.instances.push(Instance { mesh: 0, joint: Some(index), joint_from_mesh: DAffine3::IDENTITY });
    }
    model
}

pub(super) fn loaded(model: Model) -> LoadedItem {
    LoadedItem::of_model(&Prepared::from_model(model, &|_| ()).unwrap())
}

#[track_caller]
pub(super) fn assert_near(found: DVec3, expected: [f64; 3], tolerance: f64) {
    assert!(found.abs_diff_eq(expected.into(), tolerance), "{found} is not {expected:?}");
}
