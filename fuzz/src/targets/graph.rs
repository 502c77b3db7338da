//! A client's commits to a scene graph, with their arrays, one after another in CBOR.

use cyclorama_scene::{Anchors, Chunks, Edit, Field, Id, Item, Label, Node, Source, Tree, Values};
use glam::{DAffine3, DMat4, Vec2, Vec3};

pub fn apply(mut input: &[u8]) {
    let (mut tree, mut chunks) = (Tree::default(), Chunks::default());
    while let Ok(edits) = ciborium::from_reader::<Vec<Edit>, _>(&mut input) {
        let before = tree.digest();
        let is_accepted = tree.apply(&edits).map(|undo| tree.undo(undo)).is_ok();
        assert_eq!(tree.digest(), before, "a commit that is refused or taken back leaves nothing");
        if is_accepted {
            tree.apply(&edits).unwrap();
            follow(&tree, &edits, &mut chunks);
        }
    }
}

/// As the renderer does, which trusts every index.
fn follow(tree: &Tree, edits: &[Edit], chunks: &mut Chunks) {
    let is_replaced =
        |at: Id| edits.iter().any(|of| matches!(*of, Edit::Add { id, .. } | Edit::Set { id, .. } if id == at));
    chunks.retain(tree);
    tree.subtree(Id::ROOT).filter(|entry| is_replaced(entry.id)).for_each(|entry| chunks.load(entry));
    for edit in edits {
        if let Edit::Change { id, ids, values } = edit
            && let (Ok(entry), false) = (tree.get(*id), is_replaced(*id))
        {
            chunks.change(entry, Field::of(values), ids);
        }
    }
    let visit = |entry, _| {
        assert_eq!(chunks.of(tree, entry).map(|(run, _)| run.len()).sum::<usize>(), tree.drawn(entry));
        let indices = match entry.node {
            Node::ColoredLines { .. } => entry.array(Field::Ends),
            Node::ColoredTriangles { .. } | Node::TexturedTriangles { .. } => {
                tree.array(entry.sources.triangles, Field::Corners)
            }
            _ => &[],
        };
        let points = tree.array(entry.sources.points, Field::Positions).len() / Field::Positions.stride();
        assert!(indices.as_chunks().0.iter().all(|&index| (u32::from_ne_bytes(index) as usize) < points));
    };
    tree.walk(&Anchors::of_scene(DAffine3::IDENTITY), |_, _| true, false, visit);
}

pub fn commits() -> Vec<Vec<u8>> {
    let (white, points) = (|| [[255; 4]].into(), || Node::Points { positions: Vec3::AXES.into() });
    let label =
        Node::Billboard { text: "a\nb".into(), position: Vec3::X, height: 1.0, color: [9; 4], background: [0; 4] };
    let nodes = [
        (0, points()),
        (1, Node::Triangles { corners: [[0, 1, 2]].into() }),
        (2, Node::Normals { normals: [Vec3::Z].into() }),
        (3, Node::ColoredTriangles { triangles: Some([0].into()), colors: white(), lit: true }),
        (1, Node::ColoredLines { ends: [[0, 2]].into(), colors: white(), width: 2.0 }),
        (2, Node::Texture { width: 1, height: 1, pixels: white() }),
        (6, Node::TexturedTriangles { triangles: None, coordinates: [Vec2::X; 3].into(), lit: false }),
        (1, Node::ColoredPoints { colors: white(), width: 3.0 }),
        (0, Node::Transform { matrix: DMat4::IDENTITY }),
        (9, Node::BoundingSphere { center: Vec3::Y, radius: 1.0 }),
        (10, Node::Visibility { visible: true }),
        (11, Node::Room {}),
        (12, label),
        (0, Node::Model { path: "a.ply".into() }),
        (0, Item::of(Source::Picture { width: 1, height: 1, pixels: white() }).into()),
        (15, Label::new("a").into()),
        (2, Node::PointColors { colors: [[9; 4]; 3].into() }),
        (17, Node::PointNormals { normals: Vec3::AXES.into() }),
        (18, Node::ColoredTriangles { triangles: None, colors: white(), lit: true }),
    ];
    let add = |(id, (parent, node))| Edit::Add { id: Id(id), parent: Id(parent), name: format!("n{id}"), node };
    let adds: Vec<Edit> = (1..).zip(nodes).map(add).collect();
    let change = |id, values| Edit::Change { id: Id(id), ids: [0].into(), values };
    let later = [
        vec![change(1, Values::Positions([Vec3::ONE].into())), change(2, Values::Corners([[2, 1, 0]].into()))],
        vec![change(5, Values::Ends([[1, 2]].into())), change(4, Values::Colors(white()))],
        vec![Edit::Set { id: Id(1), node: points() }, Edit::Remove { id: Id(3) }],
        vec![Edit::Clear {}, adds[0].clone()],
    ];
    let stream = |count: usize| {
        let mut bytes = Vec::new();
        let commits = [&adds[..count]].into_iter().chain(later.iter().map(Vec::as_slice));
        commits.for_each(|edits| ciborium::into_writer(edits, &mut bytes).unwrap());
        bytes
    };
    [5, 8, adds.len()].map(stream).into()
}
