//! Coordinate reference systems.

use super::files::{OFFSET, las, las_header, slope};
use super::*;

const WKT: u16 = 2112;
const GEOTIFF_KEYS: u16 = 34735;
const US_SURVEY_FOOT: f64 = 1200.0 / 3937.0;
const WGS_84: &str =
    r#"GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],UNIT["degree",0.01745]]"#;

fn record(record_id: u16, data: impl Into<Vec<u8>>) -> ::las::Vlr {
    ::las::Vlr { user_id: "LASF_Projection".into(), record_id, data: data.into(), ..Default::default() }
}

fn keys(keys: &[[u16; 2]]) -> ::las::Vlr {
    let entries = keys.iter().flat_map(|&[key, value]| [key, 0, 1, value]);
    let numbers = [1, 1, 0, keys.len() as u16].into_iter().chain(entries);
    record(GEOTIFF_KEYS, Vec::from_iter(numbers.flat_map(u16::to_le_bytes)))
}

/// The file's first point has a height of 300.
#[track_caller]
fn assert_units(record: ::las::Vlr, units: f64, height: f64) {
    let mut header = las_header(1, false);
    header.vlrs.push(record);
    let model = model("a.las", las(header, &slope(2)));
    assert!((model.metadata.units.unwrap() - units).abs() < 1e-9, "{:?}", model.metadata);
    assert!((positions(&model)[0].z - height).abs() < 1e-3, "{}", positions(&model)[0]);
    assert_eq!(model.meshes[0].values[2][0], 300.0);
    assert_eq!(model.warnings.is_empty(), height == 300.0, "{:?}", model.warnings);
}

#[test]
fn geotiff_keys_give_units() {
    assert_units(keys(&[]), 1.0, 300.0);
    assert_units(keys(&[[1024, 1], [3076, 9002]]), 0.3048, 300.0);
    // California zone 3 in US survey feet, and then with heights in metres.
    assert_units(keys(&[[2048, 4269], [3072, 2227]]), US_SURVEY_FOOT, 300.0);
    assert_units(keys(&[[3072, 2227], [4099, 9001]]), US_SURVEY_FOOT, 984.25);
    // UTM zone 10, with NAVD88 in US survey feet.
    assert_units(keys(&[[3072, 26910], [4096, 6360]]), 1.0, 91.44);
}

#[test]
fn well_known_text_gives_units() {
    let projected =
        format!(r#"PROJCS["a [ft], UNIT[",{WGS_84},PARAMETER["b",5],UNIT["foot",0.3048,AUTHORITY["EPSG","9002"]]]"#);
    assert_units(record(WKT, format!("{projected}\0")), 0.3048, 300.0);
    let compound =
        |unit: f64| format!(r#"COMPD_CS["c",{projected},VERT_CS["d",VERT_DATUM["e",2005],UNIT["f",{unit}]]]"#);
    assert_units(record(WKT, compound(US_SURVEY_FOOT)), 0.3048, 300.0);
    assert_units(record(WKT, compound(1.0)), 0.3048, 984.252);
    assert_units(record(WKT, compound(1.0).replace(r#""f""#, r#""US survey foot""#)), 0.3048, 300.0);

    let second_version = r#"PROJCRS["a", BASEGEOGCRS["b", ELLIPSOID["c", 6378137, 298, LENGTHUNIT["metre", 1]],
        ANGLEUNIT["degree", 0.01745]], CONVERSION["d", PARAMETER["e", 0, LENGTHUNIT["metre", 1]]], CS[Cartesian, 2],
        AXIS["x", east, ORDER[1], LENGTHUNIT["foot", 0.3048]]]"#;
    assert_units(record(WKT, second_version), 0.3048, 300.0);
    assert_units(record(WKT, "[".repeat(60_000)), 1.0, 300.0);
}

#[test]
fn a_record_after_the_points_counts_too() {
    let mut header = las_header(6, true);
    header.evlrs.push(record(WKT, r#"LOCAL_CS["site",UNIT["foot",0.3048]]"#));
    assert_eq!(summary("a.laz", las(header, &slope(2))).metadata.units, Some(0.3048));
}

#[test]
fn degrees_are_drawn_in_their_utm_zone() {
    let point = |x, y| ::las::Point { x, y, z: 400.0, ..Default::default() };
    for record in [Some(record(WKT, WGS_84)), Some(keys(&[[1024, 2]])), None] {
        let mut header = las_header(1, false);
        // Without a record, only the fine steps tell of degrees.
        let steps = ::las::Transform { scale: if record.is_some() { 1e-5 } else { 1e-7 }, offset: 0.0 };
        header.transforms.x = steps;
        header.transforms.y = steps;
        header.vlrs.extend(record);
        let file = las(header, &[point(7.5, 47.25), point(7.51, 47.26)]);

        // These are PROJ's results for EPSG:32632.
        let expected = [DVec3::new(386495.6569, 5234037.4662, 400.0), DVec3::new(387273.5673, 5235134.2489, 400.0)];
        let model = model("a.las", &file);
        assert_near(&positions(&model), &expected, 1e-3);
        assert_warns(&model, "UTM zone 32");
        assert_near(&[summary("a.las", &file).min.into()], &[DVec3::new(7.5, 47.25, 400.0)], 1e-9);
    }
}

#[test]
fn lengths_that_claim_to_be_degrees_stay_lengths() {
    // A survey in a UTM zone, and one whose numbers are small but spread over a hundred units.
    for shift in [[0.0; 3], OFFSET] {
        let moved = |point: ::las::Point| ::las::Point { x: point.x - shift[0], y: point.y - shift[1], ..point };
        let points = Vec::from_iter(slope(100).into_iter().map(moved));
        let mut header = las_header(1, false);
        header.transforms.y.offset -= shift[1];
        header.vlrs.push(record(WKT, WGS_84));
        let model = model("a.las", las(header, &points));
        assert_near(&positions(&model), &Vec::from_iter(points.iter().map(position)), 1e-5);
        assert_warns(&model, "claims to be in degrees");
    }
}
