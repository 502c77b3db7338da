//! The sky, the sun's shadows, ambient occlusion and the ground.

use cyclorama_assets::model::{Alpha, Material, Mesh, Model, Texture, Wrap};
use cyclorama_scene::{Background, Edit, Id, Item, Node, Scenery};
use cyclorama_site::Effects;
use glam::{Affine2, DAffine3, DMat4, DVec3, Vec3, Vec4};

use super::fixture::*;
use crate::{Options, PreparedAsset};

/// A fixture with the sky's light, and with the further effects that `choose` turns on.
pub(super) fn lit(choose: fn(&mut Effects)) -> Fixture {
    let mut effects = Effects::NONE;
    effects.lighting = true;
    choose(&mut effects);
    Fixture::new(Options { effects, ..Options::default() })
}

pub(super) fn matt() -> Material {
    Material { base_color: Some(Vec4::new(0.5, 0.5, 0.5, 1.0)), roughness: 1.0, ..Material::default() }
}

/// The rectangle from a corner along two edges, which faces along their cross product.
pub(super) fn rectangle(corner: Vec3, right: Vec3, up: Vec3, material: Material) -> PreparedAsset {
    let positions = vec![corner, corner + right, corner + right + up, corner + up];
    asset(Model::from_meshes(vec![Mesh { positions, ..square(0.0, 0) }], vec![material]))
}

/// It fills the picture at Z = 0.
pub(super) fn wall() -> PreparedAsset {
    rectangle(Vec3::new(-1.0, -1.0, 0.0), Vec3::X * 2.0, Vec3::Y * 2.0, matt())
}

pub(super) fn set_scenery(fixture: &mut Fixture, choose: impl FnOnce(&mut Scenery)) {
    let mut scenery = Scenery::default();
    choose(&mut scenery);
    fixture.chain(Id::ROOT, [scenery.into()]);
}

/// A wall, with the sun 45 degrees above the viewer. What stands at a height of y and a depth of z shades it at y - z.
pub(super) fn sunlit_wall(choose: fn(&mut Effects)) -> Fixture {
    let mut fixture = lit(choose);
    set_scenery(&mut fixture, |scenery| scenery.sun = Some([0.0, 45.0]));
    fixture.show(&wall(), Item::default());
    fixture
}

/// It lies above the picture, and shades the wall from -0.5 to 0.5 in X and in Y.
pub(super) fn awning(fixture: &mut Fixture, asset: &PreparedAsset) -> Id {
    fixture.show(asset, item_at(0.0, 1.5, 1.5))
}

#[test]
fn a_shadow_falls_where_the_sun_is_hidden_and_follows_its_caster() {
    let [sunny] = sunlit_wall(|_| ()).at([(0.0, 0.0)]);
    let mut fixture = sunlit_wall(|effects| effects.shadows = true);
    let id = awning(&mut fixture, &plate([1.0; 3]));
    let pixels = fixture.picture();
    let shady = at(&pixels, 0.0, 0.0);
    assert!(shady[1] > 80 && shady[1] + 30 < sunny[1], "{shady:?} and {sunny:?}");
    for (x, y) in
        (0..40).flat_map(|row| (0..40).map(move |column| (column as f32 / 20.0 - 0.98, row as f32 / 20.0 - 0.98)))
    {
        let beyond_edge = x.abs().max(y.abs()) - 0.5;
        let expected = if beyond_edge < 0.0 { shady } else { sunny };
        assert!(beyond_edge.abs() < 0.04 || difference(at(&pixels, x, y), expected) <= 3, "at {x}, {y}");
    }
    fixture.assert_tasks_match();

    fixture.edit(&[Edit::Set { id, node: item_at(0.9, 1.5, 1.5).into() }]);
    let [left, right] = fixture.at([(0.0, 0.0), (0.8, 0.0)]);
    assert!(difference(left, sunny) <= 1 && difference(right, shady) <= 3);
}

#[test]
fn light_passes_through_glass_and_through_what_is_cut_out() {
    let [sunny] = sunlit_wall(|_| ()).at([(0.0, 0.0)]);
    let texture =
        Texture { image: 0, wrap: [Wrap::Clamp; 2], nearest: true, image_from_uv: Affine2::IDENTITY, uv_set: 0 };
    let half_clear = image::RgbaImage::from_fn(2, 1, |x, _| image::Rgba([255, 255, 255, 255 * x as u8]));
    for (alpha, shades) in [(Alpha::Mask(0.5), [false, true]), (Alpha::Blend, [false, false])] {
        let material = Material { alpha, base_color_texture: Some(texture), ..matt() };
        let model =
            Model { images: vec![half_clear.clone()], ..Model::from_meshes(vec![square(0.0, 0)], vec![material]) };
        let mut fixture = sunlit_wall(|effects| effects.shadows = true);
        awning(&mut fixture, &asset(model));
        assert_eq!(fixture.at([(-0.25, 0.0), (0.25, 0.0)]).map(|pixel| difference(pixel, sunny) > 20), shades);
    }
}

#[test]
fn a_corner_darkens_smoothly_and_an_open_surface_not_at_all() {
    let side = rectangle(Vec3::new(-1.0, -1.0, 0.0), Vec3::Y * 2.0, Vec3::Z, matt());
    let [with, without] = [|effects: &mut Effects| effects.occlusion = true, |_: &mut Effects| ()].map(|choose| {
        let mut fixture = sunlit_wall(choose);
        fixture.show(&side, Item::default());
        let pixels = fixture.picture();
        Vec::from_iter(pixels[(SIDE * SIDE / 2) as usize..][1..SIDE as usize].iter().map(|pixel| i32::from(pixel[1])))
    });
    let darkening = Vec::from_iter(std::iter::zip(with, without).map(|(with, without)| without - with));
    assert!(darkening[0] > 8, "{darkening:?}");
    assert!(darkening.windows(2).all(|pair| pair[1] <= pair[0] + 1), "{darkening:?}");
    assert!(darkening[SIDE as usize / 2..].iter().all(|step| step.abs() <= 1), "{darkening:?}");
}

#[test]
fn a_small_shadow_near_the_head_is_sharp_in_a_large_scene_wherever_the_viewer_has_been() {
    let new = || {
        let mut fixture = sunlit_wall(|effects| *effects = Effects::ALL);
        fixture.show(&plate([1.0; 3]), item_at(400.0, 0.0, -400.0));
        awning(&mut fixture, &plate([1.0; 3]));
        fixture
    };
    let pixels = new().picture();
    assert!(at(&pixels, 0.44, 0.0)[1] + 25 < at(&pixels, 0.56, 0.0)[1]);

    let mut travelled = new();
    travelled.task(&placed(DAffine3::from_rotation_y(1.0) * DAffine3::from_translation(DVec3::X * 3.0)), WHOLE);
    travelled.task(&ahead(2.1), WHOLE);
    assert_eq!(worst_difference(&travelled.picture(), &pixels), 0);
}

#[test]
fn the_sky_shows_behind_surfaces_unless_a_colour_is_chosen() {
    let mut fixture = lit(|_| ());
    assert_eq!(covered(&fixture.picture()), 0);
    fixture.show(&plate([1.0, 0.0, 0.0]), Item::default());
    let [above, middle, below] = fixture.at([(0.0, 0.95), (0.0, 0.0), (0.0, -0.95)]);
    assert!(above[2] > above[0] + 20 && above[2] > below[2] + 40 && below != BLACK, "{above:?} and {below:?}");
    assert_eq!(middle, [255, 0, 0], "an unlit surface keeps its colour");

    fixture.edit(&[Edit::Set { id: Id::ROOT, node: Node::Root { background: [9, 8, 7, 255] } }]);
    assert_eq!(fixture.at([(0.0, 0.95)]), [[9, 8, 7]]);
    set_scenery(&mut fixture, |scenery| scenery.background = Some(Background::Color([0, 0, 0, 255])));
    assert_eq!(fixture.at([(0.0, 0.95)]), [BLACK]);
    set_scenery(&mut fixture, |scenery| scenery.background = Some(Background::Sky));
    assert_eq!(fixture.at([(0.0, 0.95)]), [above]);
}

#[test]
fn a_stop_of_exposure_doubles_the_light() {
    let [darker, brighter] = [-1.0, 0.0].map(|exposure| {
        let mut fixture = sunlit_wall(|_| ());
        set_scenery(&mut fixture, |scenery| scenery.exposure = exposure);
        let light = ((f32::from(fixture.at([(0.0, 0.0)])[0][1]) / 255.0 + 0.055) / 1.055).powf(2.4);
        // The tone map takes this much away.
        light + 0.04
    });
    assert!((brighter / darker - 2.0).abs() < 0.05, "{darker} and {brighter}");
}

#[test]
fn the_ground_lies_under_the_items_and_takes_their_shadows() {
    let mut fixture = lit(|effects| effects.shadows = true);
    set_scenery(&mut fixture, |scenery| {
        scenery.background = Some(Background::Color([255; 4]));
        scenery.ground = true;
        scenery.sun = Some([180.0, 45.0]);
    });
    let mut item = Item::default();
    item.matrix = DMat4::from_scale(DVec3::new(0.5, 1.0, 1.0));
    fixture.show(&plate([1.0, 0.0, 0.0]), item);
    let [sky, shadow, beside] = fixture.at([(0.0, 0.8), (0.0, -0.7), (0.7, -0.7)]);
    assert_eq!(sky, [255; 3]);
    assert!(shadow[1] + 25 < beside[1] && beside[1] < 240, "{shadow:?} and {beside:?}");
    fixture.assert_tasks_match();
}
