//! The frozen messages, which the Python package's tests read too. Samples are never changed, only added.

use std::fmt::Debug;

use ciborium::Value;
use glam::{DMat4, DVec3, UVec2, Vec2, Vec3};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::camera::{CameraInfo, CameraPose};
use crate::graph::messages::{Answer, FieldInfo, ItemInfo, Message, Request, read};
use crate::graph::*;
use crate::input::{Button, Input};
use crate::screenshot::DisplayPicture;

const RED: Color = [255, 0, 0, 255];

fn moved() -> DMat4 {
    DMat4::from_translation(DVec3::X * 2.0)
}

/// The sample is read as `body`, also with fields from a later release, and `body` is written as the sample.
#[track_caller]
fn assert_frozen<T: Serialize + DeserializeOwned + PartialEq + Debug>(sample: &[u8], body: T) {
    fn extend(value: &mut Value, is_struct: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| extend(item, false)),
            Value::Map(fields) => {
                for (name, field) in fields.iter_mut().filter(|field| field.0.as_text() != Some("values")) {
                    extend(field, !is_struct || name.as_text() == Some("frame"));
                }
                fields.extend(is_struct.then(|| ("later".into(), Value::Tag(85, Value::Bytes(vec![0; 4]).into()))));
            }
            _ => {}
        }
    }
    let mut sample: Value = ciborium::from_reader(sample).unwrap();
    assert_eq!(Value::serialized(&Message::new(&body)).unwrap(), sample);
    assert_eq!(read::<T>(&sample).unwrap(), body);
    extend(&mut sample, true);
    assert_eq!(read::<T>(&sample).unwrap(), body);
}

#[test]
fn requests_are_as_frozen() {
    let mut graph = Graph::for_client();
    let colors = || [RED].into();
    let triangles = || Some([0].into());
    graph.set(Id::ROOT, Node::Root { background: [0, 0, 255, 255] }).unwrap();
    let top = graph.add(Id::ROOT, "moved", Node::Transform { matrix: moved() }).unwrap();
    let chain = [
        Node::Room {},
        Node::Visibility { visible: true },
        Node::BoundingSphere { center: Vec3::ZERO, radius: 2.0 },
        Node::Points { positions: Vec3::AXES.into() },
        Node::Triangles { corners: [[0, 1, 2]].into() },
        Node::Normals { normals: [Vec3::Z].into() },
        Node::Texture { width: 2, height: 1, pixels: [[255; 4], [0, 0, 0, 255]].into() },
        Node::ColoredPoints { colors: colors(), width: 2.0 },
        Node::ColoredLines { ends: [[0, 1]].into(), colors: colors(), width: 1.0 },
        Node::ColoredTriangles { triangles: triangles(), colors: colors(), lit: true },
        Node::TexturedTriangles {
            triangles: triangles(),
            coordinates: [Vec2::ZERO, Vec2::X, Vec2::Y].into(),
            lit: false,
        },
        Node::Billboard { text: "π".into(), position: Vec3::X, height: 0.5, color: RED, background: [0; 4] },
        Node::Model { path: "/rock.ply".into() },
    ];
    let last = chain.into_iter().fold(top, |parent, node| graph.add(parent, "", node).unwrap());
    let whole = graph.edits_from_scratch();
    assert_frozen(
        include_bytes!("../samples/graph-v1.cbor"),
        Request::Commit { edits: whole.as_slice().into(), wait: true, camera: None },
    );

    graph.accept_unsent();
    graph.change(Id(5), [2], Values::Positions([Vec3::X].into())).unwrap();
    graph.change(Id(6), [0], Values::Corners([[2, 1, 0]].into())).unwrap();
    graph.change(Id(7), [0], Values::Normals([Vec3::X].into())).unwrap();
    graph.change(Id(10), [0], Values::Ends([[1, 2]].into())).unwrap();
    graph.change(Id(10), [0], Values::Colors([[255; 4]].into())).unwrap();
    graph.change(Id(12), [1], Values::Coordinates([Vec2::ONE].into())).unwrap();
    graph.remove(last).unwrap();
    assert_eq!(graph.remove(last), Err(EditError::UnknownId(last)));
    assert_frozen(
        include_bytes!("../samples/changes-v1.cbor"),
        Request::Commit { edits: graph.unsent().into(), wait: false, camera: None },
    );
    graph.undo_unsent();
    assert_eq!(graph.edits_from_scratch(), whole);

    let parameters = Request::Parameters { host: Some("desk".into()), group: "plot".into() };
    assert_frozen(include_bytes!("../samples/parameters-v1.cbor"), parameters);
}

#[test]
fn items_and_labels_are_as_frozen() {
    let mut file = Item::file("/head.raw");
    file.reading.allowed_folders = vec!["/data".into()];
    file.reading.raw = Some("2x1x1_uint8".into());
    file.reading.spacing = Some([1.0, 1.0, 2.0]);
    file.reading.transfer = Some("ct".into());
    file.reading.window = Some([0.0, 9.0]);
    file.reading.maximum = true;
    file.fixed_to = Some(Anchor::Room);
    file.matrix = moved();
    file.units = Some(0.5);
    file.up = Some(Axis::NegativeZ);
    file.visible = false;
    file.opacity = 0.25;
    file.quality = 2.0;
    // An item that names no up axis now takes its file's, so the sample's items name theirs.
    let upright = |source| {
        let mut item = Item::of(source);
        item.up = Some(Axis::Y);
        item
    };
    let mut picture = upright(Source::Picture { width: 1, height: 1, pixels: [RED].into() });
    picture.reading.picture = Some(PictureKind::Panorama);
    let volume = |voxels| upright(Source::Volume { size: [2, 1, 1], voxels }).into();
    let mut label = Label::new("π");
    label.facing = Facing::Wall;
    label.align = Align::Left;
    label.vertical_align = VerticalAlign::Top;
    let nodes = [
        file.into(),
        picture.into(),
        volume(Voxels::U8([0, 9].into())),
        volume(Voxels::U16([0, 9].into())),
        volume(Voxels::I16([-9, 9].into())),
        volume(Voxels::F32([0.0, 9.0].into())),
        upright(Source::Unchanged {}).into(),
        label.into(),
        Node::PointColors { colors: [RED].into() },
        Node::PointNormals { normals: [Vec3::Z].into() },
    ];
    let edits = Vec::from_iter(nodes.map(|node| Edit::Set { id: Id(1), node }));
    let request = Request::Commit { edits: edits.into(), wait: true, camera: None };
    let sample: Value = ciborium::from_reader(&include_bytes!("../samples/items-v1.cbor")[..]).unwrap();
    assert_eq!(Value::serialized(&Message::new(&request)).unwrap(), sample);
    assert_eq!(read::<Request<'_>>(&sample).unwrap(), request);
}

#[test]
fn answers_are_as_frozen() {
    let keys = [Input::Key("a".into()), Input::Release("a".into())];
    let frame = FrameInfo {
        number: 30,
        seconds: 0.5,
        room_from_scene: moved(),
        room_from_heads: vec![moved()],
        room_from_wand: Some(moved()),
        buttons: 5,
        stick: Vec2::Y,
        inputs: [keys, [Input::Drag(Button::Primary, Vec2::X), Input::Scroll(-1.0)]].concat(),
    };
    assert_frozen(include_bytes!("../samples/accepted-v1.cbor"), Answer::Accepted { frame, items: Vec::new() });
    assert_frozen(
        include_bytes!("../samples/values-v1.cbor"),
        Answer::Parameters { values: [("tone".into(), "2.5".into())].into() },
    );
    assert_frozen(
        include_bytes!("../samples/refused-v1.cbor"),
        Answer::Refused { message: "no node has the id 9".into() },
    );
    assert_frozen(include_bytes!("../samples/displaced-v1.cbor"), Answer::Displaced {});
}

fn read_sample<T: DeserializeOwned>(sample: &[u8]) -> T {
    read(&ciborium::from_reader(sample).unwrap()).unwrap()
}

#[test]
fn the_camera_and_screenshots_are_as_frozen() {
    let pose = CameraPose { position: DVec3::Z * 5.0, focal_point: DVec3::ZERO, up: DVec3::Y };
    let commit = Request::Commit { edits: Vec::new().into(), wait: true, camera: Some(pose) };
    assert_eq!(read_sample::<Request<'_>>(include_bytes!("../samples/move-camera-v1.cbor")), commit);
    assert_frozen(include_bytes!("../samples/ask-camera-v1.cbor"), Request::Camera {});
    assert_frozen(include_bytes!("../samples/ask-screenshot-v1.cbor"), Request::Screenshot {});

    let camera = Some(CameraInfo { pose, view_angle: 30.0, aspect: 2.0, units: None });
    assert_frozen(include_bytes!("../samples/camera-v1.cbor"), Answer::Camera { camera });
    let red_pixel = vec![120, 156, 251, 207, 192, 0, 0, 3, 0, 1, 0];
    let display =
        DisplayPicture { name: "right".into(), position: UVec2::X, size: UVec2::ONE, pixels: red_pixel.into() };
    assert_frozen(include_bytes!("../samples/screenshot-v1.cbor"), Answer::Screenshot { displays: vec![display] });
}

#[test]
fn meshes_and_what_is_told_of_items_are_as_frozen() {
    let mut part = MeshPart::default();
    part.origin = DVec3::X;
    part.positions = Vec3::AXES.into();
    part.triangles = [[0, 1, 2]].into();
    part.normals = Vec3::AXES.into();
    part.colors = [RED; 3].into();
    part.coordinates = [Vec2::ZERO; 3].into();
    part.texture = Some(0);
    part.color = Some(RED);
    part.values = vec![[9.0].into()];
    part.matrices = [DMat4::IDENTITY].into();
    let mut field = MeshField::default();
    field.name = "heat".into();
    field.by_cell = true;
    field.components = 1;
    let mut texture = MeshTexture::default();
    texture.width = 1;
    texture.height = 1;
    texture.pixels = [RED].into();
    let mut mesh = Mesh::default();
    mesh.parts = vec![part];
    mesh.fields = vec![field];
    mesh.textures = vec![texture];
    let mut item = Item::of(Source::Mesh(mesh.into()));
    item.reading.field = Some("heat".into());
    item.coloring.map = Some(ColorMap::Colors(vec![[255, 0, 0]]));
    item.coloring.range = Some([1.0, 9.0]);
    item.coloring.log = true;
    item.coloring.legend = Some(false);
    let edits = vec![Edit::Set { id: Id(1), node: item.into() }];
    let commit = Request::Commit { edits: edits.into(), wait: true, camera: None };
    assert_eq!(read_sample::<Request<'_>>(include_bytes!("../samples/mesh-v1.cbor")), commit);

    let info = ItemInfo {
        id: Id(1),
        kind: "model".into(),
        bounds: [DVec3::ZERO, DVec3::ONE],
        picture: None,
        fixed_to: None,
        units: Some(0.5),
        up: Some(Axis::Z),
        duration: Some(0.5),
        steps: 5,
        fields: vec![FieldInfo { name: "heat".into(), by_cell: true, components: 1 }],
        field: Some("heat".into()),
        range: Some([0.0, 9.0]),
        warnings: vec!["a texture is missing".into()],
    };
    let Answer::Accepted { frame, .. } = read_sample(include_bytes!("../samples/accepted-v1.cbor")) else { panic!() };
    assert_frozen(include_bytes!("../samples/described-v1.cbor"), Answer::Accepted { frame, items: vec![info] });
}

#[test]
fn a_later_version_is_refused_as_such() {
    let later = Value::Map(vec![("version".into(), 2.into()), ("body".into(), "unheard of".into())]);
    assert!(read::<Request<'_>>(&later).unwrap_err().to_string().contains("version 2"));
}

#[test]
fn a_new_graph_takes_the_place_of_the_one_that_is_shown() {
    let mut shown = cyclorama_scene::Tree::default();
    for name in ["first", "second"] {
        let mut graph = Graph::default();
        let id = graph.add(Id::ROOT, name, Node::Room {}).unwrap();
        shown.apply(&graph.take_unsent().update.edits).unwrap();
        assert_eq!((shown.find(name), shown.subtree(Id::ROOT).count()), (Some(id), 2));
    }

    let mut refused = Graph::default();
    refused.add(Id::ROOT, "third", Node::Room {}).unwrap();
    refused.undo_unsent();
    assert_eq!((refused.find("third"), refused.unsent()), (None, &[Edit::Clear {}][..]));
}
