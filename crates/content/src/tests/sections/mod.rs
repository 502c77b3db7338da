//! Sections through each kind of content.

mod caps;
pub mod shapes;

use cyclorama_assets::model::{Material, Mesh, Model};
use cyclorama_assets::volume::{Stored, Transfer};
use cyclorama_scene::{Anchor, Edit, Id, Isosurface, Item, Label, Node, Section, Slice};
use glam::{DAffine3, DVec3, UVec3, Vec3};

use self::shapes::cube;
use super::fixture::*;
use super::lighting::{awning, sunlit_wall};
use super::volumes::{self, LIT, clear, fog};
use crate::kinds::volume::asset_of_volume;
use crate::{Moment, Options, Selector};

pub fn cut(fixture: &mut Fixture, section: &Section) -> Id {
    fixture.chain(Id::ROOT, [section.clone().into()])[0]
}

/// The eye sees the scene's right, its top and its front.
fn oblique() -> Moment {
    placed(ahead(2.2).anchors.room_from_scene * DAffine3::from_rotation_x(0.45) * DAffine3::from_rotation_y(-0.55))
}

/// It hides the picture's right half.
fn halving() -> Section {
    Section::plane(DVec3::ZERO, DVec3::X)
}

/// Cuts the scene in halves, and checks that the left one is as it was and that the right one is empty.
#[track_caller]
fn assert_halved(fixture: &mut Fixture) {
    let mut expected = fixture.picture();
    let whole = covered(&expected);
    expected.chunks_mut(SIDE as usize).for_each(|row| row[SIDE as usize / 2..].fill(BLACK));
    assert!((50..whole - 50).contains(&covered(&expected)));
    cut(fixture, &halving());
    assert!(worst_difference(&fixture.picture(), &expected) <= 1);
    fixture.assert_tasks_match();
}

/// A square of points at each of these depths. They are many enough to be rasterised in compute if `side` is above 224.
fn cloud(side: u32, layers: &[(f32, [u8; 4])]) -> Model {
    let mut mesh = Mesh::default();
    for &(z, color) in layers {
        let place = |index: u32| (index as f32 + 0.5) / side as f32 - 0.5;
        mesh.positions.extend((0..side * side).map(|index| Vec3::new(place(index % side), place(index / side), z)));
        mesh.colors.resize(mesh.positions.len(), color);
    }
    Model::from_meshes(vec![mesh], vec![Material::default()])
}

#[test]
fn points_lines_and_shapes_end_at_the_plane() {
    let corners = [Vec3::new(-0.8, -0.6, 0.0), Vec3::new(0.8, -0.5, 0.1), Vec3::new(0.1, 0.7, 0.0)];
    let wire = Mesh { positions: corners.into(), lines: vec![[0, 1], [1, 2], [2, 0]], ..Mesh::default() };
    let wire = Model::from_meshes(vec![wire], vec![Material::default()]);
    for model in [cloud(40, &[(0.0, [200; 4])]), cloud(230, &[(0.0, [200; 4])]), wire] {
        let asset = asset(model);
        for selector in [Selector::Processor, Selector::Gpu] {
            let mut fixture = Fixture::new(Options { selector, ..Options::default() });
            fixture.show(&asset, Item::default());
            assert_halved(&mut fixture);
        }
    }
    let mut fixture = Fixture::new(Options::default());
    let paint = Node::ColoredTriangles { triangles: None, colors: [[0, 200, 0, 128]].into(), lit: false };
    let triangle = Node::Triangles { corners: [[0, 1, 2]].into() };
    fixture.chain(Id::ROOT, [Node::Points { positions: corners.into() }, triangle, paint]);
    assert_halved(&mut fixture);
}

#[test]
fn what_is_cut_away_hides_nothing_and_is_not_drawn() {
    let points = asset(cloud(170, &[(0.004, [255, 0, 0, 255]), (-0.004, [0, 0, 255, 255])]));
    let ball = shapes::Shape::Ball { center: DVec3::NEG_Z, radius: 0.5 }.mesh();
    let ball = asset(Model::from_meshes(vec![ball], vec![unlit([0.0, 1.0, 0.0, 1.0])]));
    // The wall reaches across the plane, though not where it is in sight.
    let mut wall = square(0.5, 0);
    wall.positions.iter_mut().for_each(|corner| *corner += Vec3::new(corner.x * 8.0, corner.y * 8.0, corner.x * 1.1));
    let wall = asset(Model::from_meshes(vec![wall], vec![Material::default()]));
    for selector in [Selector::Processor, Selector::Gpu, Selector::Fastest] {
        let options = Options { selector, exact: true, ..Options::default() };
        let mut fixture = Fixture::new(options);
        fixture.show(&points, Item::default());
        cut(&mut fixture, &Section::plane(DVec3::ZERO, DVec3::Z));
        assert_eq!(fixture.at([(0.1, 0.1), (-0.2, 0.3)]), [[0, 0, 255]; 2]);

        let mut fixture = Fixture::new(options);
        fixture.show(&ball, Item::default());
        let (alone, triangles) = fixture.task(&ahead(2.0), WHOLE);
        fixture.show(&wall, Item::default());
        let section = cut(&mut fixture, &Section::plane(DVec3::ZERO, DVec3::Z));
        assert!(fixture.picture() == alone && triangles > 1000, "{selector:?}");
        fixture.edit(&[Edit::Set { id: section, node: Section::plane(DVec3::NEG_Z * 2.0, DVec3::Z).into() }]);
        assert_eq!(fixture.task(&ahead(2.0), WHOLE).1, 0);
    }
}

#[test]
fn with_several_samples_nothing_shows_of_faces_that_are_cut_away_and_seen_edge_on() {
    // Fins of one mesh fan out from the eye. All but the far ends of their planes are cut away.
    let mut mesh = square(-0.5, 0);
    for fin in 0..40 {
        let first = mesh.positions.len() as u32;
        let height = 0.25 + fin as f32 * 0.0053;
        let corners = [[-0.5, height * 1.9, 0.1], [0.5, height * 1.9, 0.1], [0.0, height * 1.5 + 0.004, 0.5]];
        mesh.positions.extend(corners.map(Vec3::from));
        mesh.triangles.push([first, first + 1, first + 2]);
    }
    mesh.uvs.clear();
    let mut fixture = Fixture::new(Options { samples: 4, exact: true, ..Options::default() });
    fixture.show(&asset(Model::from_meshes(vec![mesh], vec![unlit([1.0; 4])])), Item::default());
    let top = ..(SIDE * SIDE / 4) as usize;
    assert!(fixture.picture()[top].iter().any(|&pixel| pixel != BLACK));
    cut(&mut fixture, &Section::plane(DVec3::ZERO, DVec3::Z));
    let pixels = fixture.picture();
    assert!(pixels[top].iter().all(|&pixel| pixel == BLACK) && covered(&pixels) > 2000);
}

#[test]
fn labels_and_what_is_fixed_to_the_room_are_not_cut_and_meet_a_cap_at_its_depth() {
    let mut fixture = Fixture::new(Options::default());
    let block = Model::from_meshes(vec![cube(DVec3::ZERO, 0.45).mesh()], vec![unlit([1.0, 0.0, 0.0, 1.0])]);
    fixture.show(&asset(block), Item::default());
    let green = plate([0.0, 1.0, 0.0]);
    for (x, z) in [(-0.6, -1.999), (0.6, -2.001)] {
        let mut item = item_at(x, 0.0, z);
        item.fixed_to = Some(Anchor::Room);
        fixture.show(&green, item);
    }
    let mut label = Label::new("     ");
    label.position = Vec3::new(0.0, 0.6, 0.4);
    label.background = [0, 0, 255, 255];
    fixture.chain(Id::ROOT, [label.into()]);
    cut(&mut fixture, &Section::plane(DVec3::ZERO, DVec3::Z));
    let [before, behind, on_label] = fixture.at([(-0.3, 0.0), (0.3, 0.0), (0.0, 0.75)]);
    assert!(before == [0, 255, 0] && behind[0] > 2 * behind[1] && on_label == [0, 0, 255], "{behind:?} {on_label:?}");
}

#[test]
fn what_is_cut_away_casts_no_shadow() {
    let new_fixture = || {
        sunlit_wall(|effects| {
            effects.shadows = true;
            effects.occlusion = true;
        })
    };
    let [sunny] = new_fixture().at([(0.0, 0.0)]);
    let mut fixture = new_fixture();
    awning(&mut fixture, &plate([1.0; 3]));
    assert!(difference(fixture.at([(0.0, 0.3)])[0], sunny) > 30);
    cut(&mut fixture, &Section::plane(DVec3::Y * 1.5, DVec3::Y));
    let [upper, lower] = fixture.at([(0.0, 0.3), (0.0, -0.3)]);
    assert!(difference(upper, sunny) <= 3 && difference(lower, sunny) > 30, "{upper:?} {lower:?} {sunny:?}");
}

#[test]
fn a_cut_volume_absorbs_as_the_thickness_that_is_left() {
    let mut fixture = Fixture::new(Options::default());
    fixture.show(&fog([1.0; 3], 0.01), Item::default());
    cut(&mut fixture, &Section::of_box(DVec3::new(-0.2, -1.0, -0.3), DVec3::new(1.0, 1.0, 0.1)));
    let [within, beside] = fixture.at([(0.0, 0.0), (-0.25, 0.0)]);
    assert_light(within, [LIT * (1.0 - clear(0.01, 0.4)); 3]);
    assert_eq!(beside, BLACK);
    fixture.assert_tasks_match();
}

#[test]
fn slices_and_isosurfaces_end_at_the_plane() {
    let ramp = volumes::cube(UVec3::splat(33), Stored::U8, 0.0, |at| 40 + 4 * at.z as u8);
    let transfer = Transfer { colors: vec![(0.0, [1.0; 3])], opacities: vec![(0.0, [0.0]), (200.0, [0.0])] };
    let asset = asset_of_volume(&ramp, transfer, false);
    let mut items = [Item::default(), Item::default()];
    items[0].volume.slices.push(Slice::default());
    let mut isosurface = Isosurface::default();
    isosurface.value = 101.0;
    items[1].volume.isosurfaces.push(isosurface);
    for item in items {
        let mut fixture = Fixture::new(Options::default());
        fixture.show(&asset, item);
        assert_halved(&mut fixture);
        cut(&mut fixture, &Section::plane(DVec3::NEG_Z * 0.1, DVec3::Z));
        assert_eq!(covered(&fixture.picture()), 0);
    }
}
