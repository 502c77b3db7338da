//! The frozen messages, which the Python package's tests read too. Samples are never changed, only added.

use std::fmt::Debug;

use ciborium::Value;
use glam::{DMat4, DVec3, Vec2, Vec3};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::graph::messages::{Answer, Message, Request, read};
use crate::graph::*;
use crate::input::{Button, Input};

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
        Request::Commit { edits: whole.as_slice().into(), wait: true },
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
        Request::Commit { edits: graph.unsent().into(), wait: false },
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
    let mut picture = Item::of(Source::Picture { width: 1, height: 1, pixels: [RED].into() });
    picture.reading.picture = Some(PictureKind::Panorama);
    let volume = |voxels| Item::of(Source::Volume { size: [2, 1, 1], voxels }).into();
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
        Item::of(Source::Unchanged {}).into(),
        label.into(),
        Node::PointColors { colors: [RED].into() },
        Node::PointNormals { normals: [Vec3::Z].into() },
    ];
    let edits = Vec::from_iter(nodes.map(|node| Edit::Set { id: Id(1), node }));
    let request = Request::Commit { edits: edits.into(), wait: true };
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
    assert_frozen(include_bytes!("../samples/accepted-v1.cbor"), Answer::Accepted { frame });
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
