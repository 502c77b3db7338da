use glam::{DAffine3, DMat4, DVec3, Vec2, Vec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::*;

const WHITE: Color = [255; 4];

fn add(id: u64, parent: u64, node: Node) -> Edit {
    Edit::Add { id: Id(id), parent: Id(parent), name: format!("n{id}"), node }
}

fn set(id: u64, node: Node) -> Edit {
    Edit::Set { id: Id(id), node }
}

fn change(id: u64, ids: &[u32], values: Values) -> Edit {
    Edit::Change { id: Id(id), ids: ids.into(), values }
}

fn points(count: usize) -> Node {
    Node::Points { positions: (0..count).map(|at| Vec3::X * at as f32).collect() }
}

fn colored(triangles: Option<u32>, colors: usize) -> Node {
    Node::ColoredTriangles { triangles: triangles.map(|id| [id].into()), colors: vec![WHITE; colors].into(), lit: true }
}

fn lines(ends: impl IntoIterator<Item = [u32; 2]>) -> Node {
    Node::ColoredLines { ends: ends.into_iter().collect(), colors: [WHITE].into(), width: 1.0 }
}

fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    bytes
}

/// Node 5 draws the triangles of node 2 with the fewer points of node 4.
fn mesh() -> Tree {
    let (mut tree, triangles) = (Tree::default(), Node::Triangles { corners: [[0, 1, 2], [1, 2, 3]].into() });
    let nodes = [(0, points(6)), (1, triangles), (2, colored(None, 2)), (2, points(4)), (4, colored(None, 1))];
    let edits = (1..).zip(nodes.into_iter().chain([(1, lines([[0, 5]]))])).map(|(id, (up, node))| add(id, up, node));
    tree.apply(&edits.collect::<Vec<_>>()).unwrap();
    tree
}

#[test]
fn a_bad_edit_names_its_cause_and_takes_back_those_before_it() {
    let textured = Node::TexturedTriangles { triangles: None, coordinates: [Vec2::ZERO; 6].into(), lit: true };
    let transposed = Node::Transform { matrix: DMat4::from_translation(DVec3::X).transpose() };
    let one = || Values::Positions([Vec3::ONE].into());
    let cases = [
        (vec![set(9, points(1))], "no node has the id 9"),
        (vec![add(7, 9, points(1))], "no node has the id 9"),
        (vec![Edit::Remove { id: Id(2) }, change(4, &[0], one())], "no node has the id 4"),
        (vec![Edit::Clear {}, Edit::Remove { id: Id(1) }], "no node has the id 1"),
        (vec![change(1, &[6], one())], "(\"n1\"): the index 6 is out of range, since there are 6 positions"),
        (vec![change(6, &[0], Values::Ends([[0, 6]].into()))], "(\"n6\"): the index 6 is out of range"),
        (vec![change(2, &[0], Values::Corners([[0, 1, 4]].into()))], "(\"n5\"): the index 4 is out of range"),
        (vec![set(1, points(5))], "(\"n6\"): the index 5 is out of range, since there are 5 points"),
        (vec![set(4, points(3))], "(\"n5\"): the index 3 is out of range"),
        (vec![add(7, 2, colored(Some(2), 1))], "since there are 2 triangles"),
        (vec![add(7, 0, lines([]))], "needs a \"points\" node"),
        (vec![add(7, 1, colored(None, 1))], "needs a \"triangles\" node"),
        (vec![add(7, 2, textured)], "needs a \"texture\" node"),
        (vec![add(7, 2, colored(None, 3))], "it needs 1 or 2 or 6 colors, and has 3"),
        (vec![add(7, 2, Node::Normals { normals: [Vec3::Z].into() }), add(8, 7, colored(None, 1))], "2 or 6 normals"),
        (vec![change(1, &[0, 1], one())], "2 ids came with 1 positions"),
        (vec![change(2, &[0], one())], "it has no positions"),
        (vec![add(3, 0, points(1))], "its id is taken"),
        (vec![Edit::Add { id: Id(7), parent: Id(0), name: "n1".into(), node: points(1) }], "its name is taken"),
        (vec![set(1, lines([]))], "cannot become"),
        (vec![Edit::Remove { id: Id::ROOT }], "cannot be removed"),
        (vec![add(7, 0, transposed)], "transposed"),
        (vec![add(7, 0, Node::Texture { width: 2, height: 2, pixels: [WHITE].into() })], "has 1 pixels"),
        (vec![add(7, 1, Node::ColoredPoints { colors: [WHITE].into(), width: f32::NAN })], "its width"),
        (vec![add(7, 2, Node::PointColors { colors: [WHITE].into() }), add(8, 7, colored(None, 1))], "needs 6 colors"),
        (
            vec![add(7, 2, Node::PointNormals { normals: [Vec3::Z; 2].into() }), add(8, 7, colored(None, 1))],
            "needs 6 normals",
        ),
        (vec![add(7, 0, Item { opacity: 1.5, ..Item::default() }.into())], "its opacity is 1.5"),
        (vec![add(7, 0, Item { quality: 0.0, ..Item::default() }.into())], "its quality is 0"),
        (vec![add(7, 0, Item { units: Some(-1.0), ..Item::default() }.into())], "its units are -1"),
        (vec![add(7, 0, Item::of(Source::Unchanged {}).into())], "its source cannot be unchanged"),
        (vec![add(7, 0, Label { height: f32::NAN, ..Label::new("a") }.into())], "height must be finite"),
    ];
    for (bad, cause) in cases {
        let (mut tree, twice) = (mesh(), Values::Positions([Vec3::Y, Vec3::Z].into()));
        let edits = [vec![change(1, &[2, 2], twice), set(0, Node::Root { background: WHITE })], bad].concat();
        let error = tree.apply(&edits).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(tree, mesh(), "{cause}");
    }
}

#[test]
fn arrays_that_belong_together_change_their_sizes_together() {
    let (mut tree, fewer) = (mesh(), set(2, Node::Triangles { corners: [[0, 1, 2]; 3].into() }));
    assert!(tree.apply(std::slice::from_ref(&fewer)).is_err());
    tree.apply(&[fewer, set(3, colored(None, 9))]).unwrap();
    assert_eq!(tree.drawn(tree.get(tree.find("n3").unwrap()).unwrap()), 3);
}

#[test]
fn an_item_that_is_set_can_keep_its_source() {
    let mut tree = Tree::default();
    let hidden = |source| Item { visible: false, ..Item::of(source) }.into();
    tree.apply(&[add(1, 0, Item::file("scan.ply").into()), set(1, hidden(Source::Unchanged {}))]).unwrap();
    assert_eq!(tree.get(Id(1)).unwrap().node, hidden(Source::File("scan.ply".into())));
}

#[test]
fn changing_a_hundredth_of_a_million_points_sends_under_a_fiftieth() {
    let (mut tree, ids) = (Tree::default(), Vec::from_iter((0..10_000).map(|at| at * 100)));
    tree.apply(&[add(1, 0, points(1_000_000))]).unwrap();
    let edit = change(1, &ids, Values::Positions(vec![Vec3::ONE; ids.len()].into()));
    assert!(encode(&edit).len() * 50 < encode(&tree).len() && encode(&tree).len() < 12_001_000);
}

#[test]
fn a_deep_tree_is_walked_and_removed_without_recursion() {
    let (mut tree, step) = (Tree::default(), Node::Transform { matrix: DMat4::from_translation(DVec3::X) });
    let chain = (1..50_000).map(|id| add(id, id - 1, step.clone())).chain([add(50_000, 49_999, points(0))]);
    tree.apply(&chain.collect::<Vec<_>>()).unwrap();
    let mut last = DVec3::ZERO;
    tree.walk(
        &Anchors::of_scene(DAffine3::IDENTITY),
        |_, _| true,
        false,
        |_, place| last = place.room_from_node.translation,
    );
    assert_eq!(last.x, 49_999.0);
    tree.apply(&[Edit::Remove { id: Id(1) }]).unwrap();
    assert_eq!(tree, Tree::default());
}

#[test]
fn a_damaged_commit_is_refused_whole_or_can_be_drawn_and_taken_back() {
    let corners = Values::Corners([[3, 2, 1]].into());
    let edits = [change(2, &[1], corners), add(7, 2, colored(Some(1), 3)), set(6, lines([[1, 2]])), set(4, points(5))];
    let mut outcomes = [0; 2];
    for bytes in cyclorama_testbed::damaged(&encode(&edits)).take(10_000) {
        let Ok(edits) = ciborium::from_reader::<Vec<Edit>, _>(&bytes[..]) else { continue };
        let (mut tree, mut chunks) = (mesh(), Chunks::default());
        let applied = tree.apply(&edits);
        outcomes[usize::from(applied.is_ok())] += 1;
        tree.subtree(Id::ROOT).for_each(|entry| chunks.load(entry));
        for entry in tree.subtree(Id::ROOT) {
            assert_eq!(chunks.of(&tree, entry).map(|(run, _)| run.len()).sum::<usize>(), tree.drawn(entry));
        }
        tree.undo(applied.unwrap_or_default());
        assert_eq!(tree, mesh());
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn the_digest_and_the_boxes_follow_changes(
        moves in prop::collection::vec((0..3000_u32, -1e4_f32..1e4, 0..3000_u32), 1..600),
    ) {
        let (mut tree, mut chunks) = (Tree::default(), Chunks::default());
        tree.apply(&[add(1, 0, points(3000)), add(2, 1, lines((1..3000).map(|at| [at - 1, at])))]).unwrap();
        tree.subtree(Id::ROOT).for_each(|entry| chunks.load(entry));
        for (at, y, end) in moves {
            let (before, line) = (tree.digest(), at % 2999);
            let moved = change(1, &[at], Values::Positions([Vec3::Y * y].into()));
            tree.apply(&[moved, change(2, &[line], Values::Ends([[at, end]].into()))]).unwrap();
            prop_assert_ne!(tree.digest(), before);
            chunks.change(tree.get(Id(1)).unwrap(), Field::Positions, &[at]);
            chunks.change(tree.get(Id(2)).unwrap(), Field::Ends, &[line]);
        }
        prop_assert!(ciborium::from_reader::<Tree, _>(&encode(&tree)[..]).unwrap() == tree);
        let positions: &[Vec3] = bytemuck::cast_slice(tree.array(Some(Id(1)), Field::Positions));
        let ends: &[[u32; 2]] = bytemuck::cast_slice(tree.array(Some(Id(2)), Field::Ends));
        for (run, bounds) in chunks.of(&tree, tree.get(Id(2)).unwrap()) {
            let mut touched = ends[run].as_flattened().iter().map(|&end| positions[end as usize]);
            prop_assert!(touched.all(|point| point.clamp(bounds.0, bounds.1) == point));
        }
    }
}

#[test]
fn sections_follow_their_parents_and_have_at_most_eight_planes_in_force() {
    let mut tree = Tree::default();
    let matrix = DMat4::from_translation(DVec3::X) * DMat4::from_scale(DVec3::splat(2.0));
    let cube = || Section::of_box(DVec3::ZERO, DVec3::ONE).into();
    let plane = Section::plane(DVec3::X, DVec3::X * 5.0).into();
    let hidden = Node::Visibility { visible: false };
    tree.apply(&[add(1, 0, Node::Transform { matrix }), add(2, 1, plane), add(3, 0, hidden), add(4, 3, cube())])
        .unwrap();
    let anchors = Anchors::of_scene(DAffine3::from_translation(DVec3::X));
    assert_eq!(tree.section_planes(&anchors), [DVec3::NEG_X.extend(4.0)]);
    assert_eq!(tree.section_planes_in_scene(&anchors), [DVec3::NEG_X.extend(3.0)]);

    tree.apply(&[add(5, 0, cube())]).unwrap();
    let refusal = tree.apply(&[set(3, Node::Visibility { visible: true })]).err().unwrap().to_string();
    assert!(refusal.contains("13 planes") && tree.section_planes(&anchors).len() == 7, "{refusal}");
    for normal in [DVec3::ZERO, DVec3::NAN] {
        assert!(tree.apply(&[set(2, Section::plane(DVec3::X, normal).into())]).is_err());
    }
}
