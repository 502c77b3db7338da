use cyclorama_assets::{Class, Field, Location};
use cyclorama_scene::{ColorMap, Coloring, Edit};

use super::*;
use crate::color_scale::MISSING_COLOR;

/// What Matplotlib 3.11 gives at 0.1, 0.3, 0.5, 0.7 and 0.9 of each map.
const MATPLOTLIB: [(&str, [u32; 5]); 4] = [
    ("viridis", [0x482475, 0x355f8d, 0x21918c, 0x44bf70, 0xbddf26]),
    ("turbo", [0x4559cb, 0x19d5cd, 0xa4fc3c, 0xfea431, 0xc32503]),
    ("coolwarm", [0x5977e3, 0x9ebeff, 0xdddcdc, 0xf7ac8e, 0xd65244]),
    ("RdBu_r", [0x2065ab, 0x90c4dd, 0xf7f6f6, 0xf3a481, 0xb1182b]),
];

/// A square from -1 to 1 with `side` cells each way, and a field for each function of a point.
fn sheet(side: u32, functions: &[fn(Vec2) -> f32]) -> Model {
    let point = |index: u32| UVec2::new(index % (side + 1), index / (side + 1)).as_vec2() * 2.0 / side as f32 - 1.0;
    let points = Vec::from_iter((0..(side + 1).pow(2)).map(point));
    let corners = (0..side * side).map(|cell| cell / side * (side + 1) + cell % side);
    let mesh = Mesh {
        positions: points.iter().map(|point| point.extend(0.0)).collect(),
        triangles: corners.flat_map(|at| [[at, at + 1, at + side + 2], [at, at + side + 2, at + side + 1]]).collect(),
        values: functions.iter().map(|function| points.iter().copied().map(function).collect()).collect(),
        ..Mesh::default()
    };
    let fields = (0..functions.len()).map(|index| Field::new(format!("f{index}"), Location::Points, 1)).collect();
    Model { fields, default_field: Some(0), ..Model::from_meshes(vec![mesh], vec![Material::default()]) }
}

fn colored(change: impl FnOnce(&mut Coloring)) -> Item {
    let mut item = Item::default();
    change(&mut item.coloring);
    item
}

fn showing_field(asset: &PreparedAsset, field: &str, item: Item, options: Options) -> Fixture {
    let mut fixture = Fixture::new(options);
    fixture.show(&asset.with_field(Some(field)).unwrap(), item);
    fixture
}

fn entry(map: &str, share: f32) -> [u8; 3] {
    map.parse::<ColorMap>().unwrap().colors()[((share * 256.0) as usize).min(255)]
}

#[test]
fn colours_are_matplotlibs_on_linear_and_logarithmic_scales_and_change_at_once() {
    // Five bands, each of one value.
    let share = |point: Vec2| (((point.x + 1.0) * 2.5).min(4.5).floor() + 0.5) / 5.0;
    let mut model = sheet(40, &[share, share]);
    model.meshes[0].values[0].iter_mut().for_each(|value| *value = 100.0 + 50.0 * (*value + 1e-4));
    model.meshes[0].values[1].iter_mut().for_each(|value| *value = 1e-3 * 1e5_f32.powf(*value + 1e-4));
    let asset = asset(model);
    for (field, range, log) in [("f0", [100.0, 150.0], false), ("f1", [1e-3, 100.0], true)] {
        let mut fixture = Fixture::new(Options::default());
        let id = fixture.show(&asset.with_field(Some(field)).unwrap(), Item::default());
        for (map, expected) in MATPLOTLIB {
            let mut item = colored(|coloring| coloring.map = map.parse().ok());
            item.coloring.range = Some(range);
            item.coloring.log = log;
            fixture.edit(&[Edit::Set { id, node: item.into() }]);
            let expected = expected.map(|color| [16, 8, 0].map(|shift| (color >> shift) as u8));
            let drawn = fixture.at([-0.8, -0.4, 0.0, 0.4, 0.8].map(|x| (x, 0.3)));
            assert!(worst_difference(&drawn, &expected) <= 1, "{map}: {drawn:?}, not {expected:?}");
        }
    }
}

#[test]
fn values_are_interpolated_and_not_colours_on_triangles_lines_and_points() {
    let mut lines = sheet(1, &[|point| point.x]);
    lines.meshes[0].positions.iter_mut().for_each(|position| position.y = 0.5 / 64.0);
    lines.meshes[0].triangles.clear();
    lines.meshes[0].lines = vec![[0, 1]];
    // The larger cloud is rasterised in compute where that can be done.
    let clouds = [150, 250].map(|side| {
        let mut cloud = sheet(side, &[|point| point.x]);
        cloud.meshes[0].triangles.clear();
        (cloud, 8)
    });
    for (model, tolerance) in [(sheet(1, &[|point| point.x]), 2), (lines, 4)].into_iter().chain(clouds) {
        let item = colored(|coloring| coloring.map = "jet".parse().ok());
        let mut fixture = showing_field(&asset(model), "f0", item, exact());
        let columns = [20.5, 50.5, 64.5, 100.5];
        let drawn = fixture.at(columns.map(|column| (column / 64.0 - 1.0, 0.5 / 64.0)));
        let expected = columns.map(|column| entry("jet", column / 128.0));
        assert!(worst_difference(&drawn, &expected) <= tolerance, "{drawn:?}, not {expected:?}");
        fixture.assert_tasks_match();
    }
}

#[test]
fn cells_vectors_classes_and_missing_values_each_have_their_colours() {
    let mut model = sheet(1, &[|_| f32::NAN]);
    let class = |value, color| Class { value, name: "class".into(), color };
    let classes = vec![class(2, [200, 100, 0]), class(9, [0, 0, 255])];
    model.fields.push(Field::new("velocity", Location::Cells, 3));
    model.fields.push(Field { classes, ..Field::new("kind", Location::Cells, 1) });
    model.meshes[0].values.extend([vec![3.0, 4.0, 0.0, 0.0, 1.0, 0.0], vec![2.0, 9.0]]);
    let asset = asset(model);
    let halves = |field| showing_field(&asset, field, Item::default(), Options::default()).at([(0.5, 0.4), (0.4, 0.5)]);
    let [low, high] = [0.0, 1.0].map(|share| entry("viridis", share));

    assert_eq!(asset.with_field(Some("velocity")).unwrap().description.field.unwrap().range, [1.0, 5.0]);
    assert_eq!(halves("velocity"), [high, low]);
    assert_eq!(halves("Velocity:Z"), [entry("viridis", 0.5); 2]);
    assert_eq!(halves("kind"), [[200, 100, 0], [0, 0, 255]]);
    assert_eq!(halves("f0"), [MISSING_COLOR; 2]);
    let hole = super::asset(sheet(8, &[|point| if point == Vec2::ZERO { f32::NAN } else { 1.0 }]));
    let pixels = showing_field(&hole, "f0", Item::default(), Options::default()).picture();
    let middle = crop(&pixels, PixelRect::from([40, 40, 48, 48]));
    assert!(middle.iter().all(|pixel| [MISSING_COLOR, entry("viridis", 0.5)].contains(pixel)));
    assert_eq!(at(&pixels, 0.1, 0.1), MISSING_COLOR);
    let plain = picture(Model { fields: Vec::new(), ..sheet(1, &[]) }, Options::default(), &ahead(2.0));
    assert_eq!(halves("none")[0], at(&plain, 0.5, 0.4));
    let refusal = asset.with_field(Some("speed")).unwrap_err().to_string();
    assert_eq!(refusal, r#"it has no field "speed"; it has "f0", "velocity", "kind""#);
}

#[test]
fn detail_keeps_every_field_of_a_flat_sheet_though_there_are_more_than_can_be_weighed() {
    fn bump(point: Vec2) -> f32 {
        (-(point - 0.3).length_squared() * 200.0).exp()
    }
    let mut functions: Vec<fn(Vec2) -> f32> = vec![|point| point.x + point.y; 30];
    functions.push(bump);
    functions.push(|point| 1e-6 + 1e-3 * bump(-point) + if point.x > 0.9 { 1.0 } else { 0.0 });
    let asset = asset(sheet(200, &functions));
    for (field, log) in [("f0", false), ("f30", false), ("f31", true)] {
        let [(whole, all), (coarse, some)] = [exact(), Options::default()].map(|options| {
            let mut item = colored(|coloring| coloring.map = "gray".parse().ok());
            item.coloring.log = log;
            showing_field(&asset, field, item, options).task(&ahead(2.0), WHOLE)
        });
        assert!(some < all / 4, "{some} of {all}");
        // The step at the right may move by a pixel.
        let left = PixelRect::from([0, 0, 119, SIDE]);
        let worst = worst_difference(&crop(&whole, left), &crop(&coarse, left));
        // At its steepest, the bump changes by this much in half a pixel.
        assert!(worst <= 24, "{field}: {worst}");
    }
}

#[test]
fn detail_keeps_the_length_of_an_even_vector_and_the_decades_of_a_field_that_has_a_zero() {
    let mut vector = sheet(200, &[|point| point.x, |point| point.y]);
    let mesh = &mut vector.meshes[0];
    mesh.values = vec![std::iter::zip(&mesh.values[0], &mesh.values[1]).flat_map(|(&x, &y)| [x, y]).collect()];
    vector.fields = vec![Field::new("f0", Location::Points, 2)];
    let decades = sheet(200, &[|point| if point == Vec2::NEG_ONE { 0.0 } else { 1e4_f32.powf(point.x) }]);
    for (model, log) in [(vector, false), (decades, true)] {
        let asset = asset(model);
        let [(whole, all), (coarse, some)] = [exact(), Options::default()].map(|options| {
            let mut item = colored(|coloring| coloring.map = "gray".parse().ok());
            item.coloring.log = log;
            showing_field(&asset, "f0", item, options).task(&ahead(2.0), WHOLE)
        });
        let worst = worst_difference(&whole, &coarse);
        assert!(some < all / 2 && worst <= 12, "{log}: {worst}, with {some} of {all}");
    }
}
