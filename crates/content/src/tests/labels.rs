//! Text.

use cyclorama_scene::{Align, Facing, Id, Label, Node, VerticalAlign};
use glam::{DMat4, UVec2, Vec3};

use super::fixture::*;
use crate::Options;

const RED: [u8; 3] = [255, 0, 0];
const BLUE: [u8; 3] = [0, 0, 255];

fn label(text: &str, height: f32, change: impl FnOnce(&mut Label)) -> Node {
    let mut label = Label::new(text);
    label.height = height;
    change(&mut label);
    label.into()
}

fn picture_of(node: Node) -> Pixels {
    let mut fixture = Fixture::new(Options::default());
    fixture.chain(Id::ROOT, [node]);
    fixture.picture()
}

/// The least and the greatest pixel that is not black.
fn extent(pixels: &Pixels) -> [UVec2; 2] {
    let inked = (0..).zip(pixels).filter(|(_, pixel)| **pixel != BLACK).map(|(at, _)| UVec2::new(at % SIDE, at / SIDE));
    inked.fold([UVec2::MAX, UVec2::ZERO], |[min, max], at| [min.min(at), max.max(at)])
}

#[test]
fn text_reads_from_the_left_and_faces_the_viewer_on_its_board() {
    let mut fixture = Fixture::new(Options::default());
    let matrix = DMat4::from_rotation_y(2.0) * DMat4::from_rotation_x(1.0);
    let [color, background] = [[255, 0, 0, 255], [0, 0, 255, 255]];
    let text = Node::Billboard { text: "▄  ".into(), position: Vec3::ZERO, height: 1.0, color, background };
    fixture.chain(Id::ROOT, [Node::Transform { matrix }, text]);
    let places = [(-0.3, -0.35), (0.4, -0.35), (-0.3, 0.35), (0.95, 0.), (0., 0.6)];
    assert_eq!(fixture.at(places), [RED, BLUE, BLUE, BLACK, BLACK]);
    fixture.assert_tasks_match();
    assert!(fixture.picture() == fixture.newcomer().picture());
}

#[test]
fn each_pixel_is_covered_as_another_rasteriser_says_at_any_size() {
    let linear = |encoded: u8| {
        let value = f32::from(encoded) / 255.0;
        if value <= 0.040_45 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
    };
    for (text, line_px) in [("g", 120.0), ("Süß Ωμ", 24.0), ("the quick brown fox", 9.0), ("שלום سلام", 20.0)]
    {
        let pixels = picture_of(label(text, line_px * 2.0 / SIDE as f32, |label| label.facing = Facing::Wall));
        let shaped = cyclorama_assets::text::shape(text, 0.5);
        let expected =
            shaped.rasterise(UVec2::splat(SIDE), (SIDE as f32 - shaped.layout.size * line_px) / 2.0, line_px);
        let errors = pixels.iter().zip(&expected).map(|(pixel, expected)| (linear(pixel[0]) - expected).abs());
        let worst = errors.fold(0.0, f32::max);
        assert!(worst < 0.3 && expected.iter().sum::<f32>() > 50.0, "{text}: {worst}");
    }
}

#[test]
fn a_label_is_aligned_to_its_position() {
    let aligned = |align, vertical_align| {
        extent(&picture_of(label("HH\nH", 0.3, |label| {
            label.align = align;
            label.vertical_align = vertical_align;
        })))
    };
    let middle = SIDE / 2;
    let [min, _] = aligned(Align::Left, VerticalAlign::Top);
    assert!(min.cmpge(UVec2::splat(middle)).all() && min.max_element() < middle + 6, "{min}");
    let [_, max] = aligned(Align::Right, VerticalAlign::Bottom);
    assert!(max.cmplt(UVec2::splat(middle)).all() && max.min_element() > middle - 7, "{max}");
    let [min, max] = aligned(Align::Center, VerticalAlign::Middle);
    assert!((min + max).as_ivec2().map(|sum| (sum - SIDE as i32).abs()).max_element() <= 2, "{min} {max}");
}

#[test]
fn a_label_on_the_wall_stays_in_front_and_still_and_others_are_hidden_by_what_is_nearer() {
    let mut fixture = Fixture::new(Options::default());
    fixture.show(&plate([0.0, 0.0, 1.0]), item_at(0.0, 0.0, 1.0));
    fixture.chain(Id::ROOT, [label("█", 0.5, |_| ())]);
    assert_eq!(fixture.at([(0.0, 0.0)]), [BLUE]);
    fixture.chain(Id::ROOT, [label("█", 0.2, |label| label.facing = Facing::Wall)]);
    for distance in [1.5, 2.0, 9.0] {
        assert_eq!(at(&fixture.task(&ahead(distance), WHOLE).0, 0.03, 0.08), [255; 3]);
    }
}
