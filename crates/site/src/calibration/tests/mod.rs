mod samples;

use std::io::{Cursor, Write};

use glam::{UVec2, Vec2};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::load;
use crate::import::tests::Folder;
use crate::{Correction, Eye, MaskFile, SiteError, WarpAndBlend, WarpFile, WarpFormat, WarpValues};

const SIZE: UVec2 = UVec2::new(200, 100);

pub fn pfm(width: usize, samples: &[[f32; 3]]) -> Vec<u8> {
    let header = format!("PF\n{width} {}\n-1.0\n", samples.len() / width);
    header.bytes().chain(samples.as_flattened().iter().flat_map(|value| value.to_le_bytes())).collect()
}

pub fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// One column: a quarter of white above white.
fn png() -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let image = image::ImageBuffer::<image::Luma<u16>, _>::from_raw(1, 2, vec![16_384, 65_535]).unwrap();
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn read_with(name: &str, bytes: &[u8], eye: Eye, change: impl Fn(&mut WarpFile)) -> Result<WarpAndBlend, SiteError> {
    let folder = Folder::new();
    let mut warp = WarpFile::new(folder.write(name, bytes));
    change(&mut warp);
    load(&Correction { warp: Some(warp), ..Correction::default() }, SIZE, eye)
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<WarpAndBlend, SiteError> {
    read_with(name, bytes.as_ref(), Eye::Center, |_| ())
}

/// The point of the picture that a point of the viewport shows.
fn source(calibration: &WarpAndBlend, at: [f32; 2]) -> Option<Vec2> {
    let mesh = calibration.warp.as_ref().unwrap();
    mesh.triangles.iter().find_map(|triangle| {
        let [a, b, c] = triangle.map(|index| mesh.vertices[index as usize]);
        let edges = glam::Mat2::from_cols(b.position - a.position, c.position - a.position);
        let weights = edges.try_inverse()? * (Vec2::from(at) - a.position);
        let is_inside = weights.min_element() >= -1e-5 && weights.element_sum() <= 1.0 + 1e-5;
        is_inside.then(|| a.source + (b.source - a.source) * weights.x + (c.source - a.source) * weights.y)
    })
}

#[track_caller]
fn assert_shows(calibration: &WarpAndBlend, at: [f32; 2], expected: [f32; 2]) {
    let found = source(calibration, at);
    assert!(found.is_some_and(|found| found.abs_diff_eq(expected.into(), 1e-5)), "{found:?} is not {expected:?}");
}

const BOURKE: &str = "2\n2 2\n-2 0 0 0 1\n0 0 1 0 1\n-2 1 0 1 1\n0 1 1 1 0.5\n";
const OBJ: &str =
    "v -1 0 0\nv 0 0 0\nv 0 1 0\nv -1 1 0\nvt 1 0\nvt 1 1\nvt 0 1\nvt 0 0\nf 1/4 2/1/1 -2/-3 4/3 # a quad\n";
const CSV: &str = "x;y;u;v;column;row\n0;0;0;0;0;0\n0.5;0;1;0;1;0\n0;0.5;0;1;0;1\n0.5;0.5;1;1;1;1\n";
const SIMCAD: &str = r#"<GeometryFile><GeometryDefinition><X-FlatParameters range="10">0 -5 0 -5</X-FlatParameters>
<Y-FlatParameters range="10">0 0 -5 -5</Y-FlatParameters></GeometryDefinition></GeometryFile>"#;
const DARK_MPCDI: &str = "<MPCDI><display><buffer><region/></buffer></display><files><fileset>\
    <alphaMap><path>a.png</path><gammaEmbedded>1e300</gammaEmbedded></alphaMap></fileset></files></MPCDI>";

fn sciss(version: u8, sizes: [u32; 2], indices: &[u32]) -> Vec<u8> {
    let reals = |reals: &[f32]| reals.iter().flat_map(|real| real.to_le_bytes()).collect::<Vec<u8>>();
    let wholes = |wholes: &[u32]| wholes.iter().flat_map(|whole| whole.to_le_bytes()).collect::<Vec<u8>>();
    let view = reals(&[0.0, -0.5, 0.0, 0.5, 0.0, 0.0, 0.0, 10.0, -20.0, -30.0, 40.0]);
    let nodes = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(|[x, y]| [x / 2.0, y / 2.0, 0.0, x, 1.0 - y, 0.0]);
    let head = vec![b'S', b'G', b'C', version, 0, 0, 0, 0];
    [head, view, wholes(&sizes), reals(nodes.as_flattened()), wholes(&[indices.len() as u32]), wholes(indices)].concat()
}

fn mpcdi(profile: &str, warp: &[u8]) -> Vec<u8> {
    let files = "<geometryWarpFile><path>maps\\W.pfm</path><geometricUnit>cm</geometricUnit></geometryWarpFile>\
        <alphaMap><path>a.png</path><gammaEmbedded>2.2</gammaEmbedded></alphaMap><betaMap><path>a.png</path></betaMap>";
    let xml = format!(
        "\u{feff}<MPCDI profile='{profile}'><display><buffer><region id='r' xResolution='3' yResolution='2'/></buffer></display>\
         <files><fileset region='r'>{files}</fileset></files></MPCDI>"
    );
    archive(&[("__MACOSX/._set.xml", b""), ("set.xml", xml.as_bytes()), ("maps/w.pfm", warp), ("a.png", &png())])
}

/// Each puts the whole picture, upright, into the top left quarter of the viewport.
fn quarters() -> Vec<(&'static str, Vec<u8>)> {
    let offsets = pfm(2, &[[0.0, 0.0, f32::NAN], [-0.5, 0.0, f32::NAN], [0.0, 0.5, f32::NAN], [-0.5, 0.5, f32::NAN]]);
    vec![
        ("a.data", BOURKE.into()),
        ("a.OBJ", OBJ.into()),
        ("a.csv", CSV.into()),
        ("a.simcad", SIMCAD.into()),
        ("a.sgc", sciss(1, [2, 2], &[0, 2, 1, 3, 3])),
        ("a.sgc", sciss(b'2', [4, 4], &[0, 2, 1, 1, 2, 3])),
        ("a.mpcdi", mpcdi("3d", &offsets)),
    ]
}

#[test]
fn every_format_has_its_own_way_up() {
    for (name, bytes) in quarters() {
        let calibration = read(name, &bytes).unwrap();
        assert_shows(&calibration, [0.1, 0.05], [0.2, 0.1]);
        assert_shows(&calibration, [0.3, 0.45], [0.6, 0.9]);
        assert_eq!((source(&calibration, [0.6, 0.2]), calibration.warp.unwrap().triangles.len()), (None, 2), "{name}");
    }
    let wide = read_with("a.obj", OBJ.as_bytes(), Eye::Center, |warp| warp.format = Some(WarpFormat::MirrorObj));
    assert_shows(&wide.unwrap(), [0.3, 0.05], [0.2, 0.1]);
}

#[test]
fn text_reads_the_same_as_people_save_it() {
    for (name, text) in [("a.data", BOURKE), ("a.obj", OBJ), ("a.csv", CSV), ("a.simcad", SIMCAD)] {
        let saved = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n").replace(' ', "\t"));
        assert_eq!(read(name, saved).unwrap(), read(name, text).unwrap());
    }
    for saved in [
        CSV.replace('.', ","),
        CSV.replace(';', ","),
        CSV.replace('\n', "\r"),
        format!("Channel 1\n{CSV};;;;;\n"),
        CSV[19..].into(),
    ] {
        assert_eq!(read("a.csv", saved).unwrap(), read("a.csv", CSV).unwrap());
    }
}

#[test]
fn a_bourke_mesh_may_be_polar_or_transposed_and_drops_unused_nodes() {
    let triangles = |text: &str| read("a.data", text).unwrap().warp.unwrap().triangles.len();
    assert_eq!(read("a.data", BOURKE).unwrap().warp.unwrap().vertices[3].intensity, 0.5);
    let by_columns = "2\n3 2\n-2 -1 0 0 1\n-2 1 0 1 1\n0 -1 .5 0 1\n0 1 .5 1 1\n2 -1 1 0 1\n2 1 1 1 1\n";
    assert_shows(&read("a.data", by_columns).unwrap(), [0.9, 0.2], [0.9, 0.2]);
    assert_eq!(
        [by_columns, &by_columns.replace("1 1 1 1", "1 1 1 -1"), &by_columns.replace("1 1 1 1", "1 2 1 1")]
            .map(triangles),
        [4, 2, 2]
    );
    let ring = |radius: f32| (0..8).map(move |at| Vec2::from_angle(at as f32 * 0.785) * radius);
    let rings: String = ring(0.1).chain(ring(1.0)).map(|at| format!("{} {} 0 0 1\n", at.x, at.y)).collect();
    assert_eq!([1, 2].map(|kind| triangles(&format!("{kind}\n8 2\n{rings}"))), [16, 14]);
}

#[test]
fn a_loose_pfm_begins_at_the_top_and_a_pair_has_a_half_for_each_eye() {
    let map = pfm(2, &[[0.0, 1.0, 0.0], [0.5, 1.0, 0.0], [0.0, 0.5, 0.0], [0.5, 0.5, 0.0]]);
    assert_shows(&read("a.pfm", &map).unwrap(), [0.4, 0.2], [0.2, 0.1]);
    assert_shows(&read_with("a.pfm", &map, Eye::Center, |warp| warp.flip_rows = true).unwrap(), [0.4, 0.2], [0.2, 0.4]);
    let big_endian =
        [b"PF\r\n2 2\r\n1\r\n".to_vec(), map[12..].chunks(4).flat_map(|word| word.iter().rev()).copied().collect()];
    assert_eq!(read("a.pfm", big_endian.concat()).unwrap(), read("a.pfm", &map).unwrap());
    // The left half leaves the middles of the picture's quarters in place, and the right moves them by 0.1.
    let pair = pfm(4, [0.75, 0.25].map(|y| [0.25, 0.75, 0.35, 0.85].map(|x| [x, y, 0.0])).as_flattened());
    for (eye, x) in [(Eye::Left, 0.2), (Eye::Right, 0.1)] {
        assert_shows(
            &read_with("a.pfm", &pair, eye, |warp| warp.format = Some(WarpFormat::PfmPair)).unwrap(),
            [0.2, 0.05],
            [x, 0.05],
        );
    }
}

#[test]
fn mpcdi_holds_sources_or_points_and_two_masks() {
    let per_pixel = pfm(3, [0.25, 0.75].map(|y| [1.0, 3.0, 5.0].map(|x| [x / 6.0, y, 0.0])).as_flattened());
    for profile in ["2d", "3d"] {
        let calibration = read("a.mpcdi", mpcdi(profile, &per_pixel)).unwrap();
        assert_shows(&calibration, [0.01, 0.98], [0.01, 0.98]);
        let mask = calibration.blend.unwrap();
        assert_eq!((&mask.texels[..], mask.gamma), (&[[16_384; 3], [65_535; 3]][..], Some(2.2)));
        assert_eq!(calibration.black_level, Some(mask));
    }
    let told =
        read_with("a.mpcdi", &mpcdi("3d", &per_pixel), Eye::Center, |warp| warp.values = Some(WarpValues::Offsets));
    assert_shows(&told.unwrap(), [1.0 / 6.0, -0.25], [0.0, 0.0]);

    // A wall on the right, two metres away and four wide, that the projector lights mirrored.
    let wall =
        pfm(2, &[[200.0, 200.0, 200.0], [200.0, 200.0, -200.0], [200.0, -200.0, 200.0], [200.0, -200.0, -200.0]]);
    let calibration = read("a.mpcdi", mpcdi("a3", &wall)).unwrap();
    assert_shows(&calibration, [0.1, 0.2], [0.9, 0.2]);
    let frustum = calibration.frustum.unwrap();
    assert_eq!([frustum.orientation.yaw, frustum.left, frustum.up].map(f64::round), [90.0, -45.0, 45.0]);
}

#[test]
fn views_come_from_sciss_and_from_beside_a_csv() {
    let angles = |calibration: WarpAndBlend| {
        calibration
            .frustum
            .map(|view| [view.orientation.yaw, view.left, view.right, view.down, view.up].map(f64::round))
    };
    let expected = Some([90.0, -30.0, 40.0, -20.0, 10.0]);
    assert_eq!(angles(read("a.sgc", sciss(1, [2, 2], &[0, 1, 2])).unwrap()), expected);
    assert_eq!(
        angles(
            read_with("a.sgc", &sciss(1, [2, 2], &[0, 1, 2]), Eye::Center, |warp| warp.use_frustum = false).unwrap()
        ),
        None
    );
    let folder = Folder::new();
    let correction =
        Correction { warp: Some(WarpFile::new(folder.write("warpmap_1.csv", CSV))), ..Correction::default() };
    for row in ["-30;40;-20;10;1.4", "30;40;20;10;0"] {
        folder.write(
            "frustum_1.csv",
            format!("x;y;z;heading;pitch;bank;left;right;bottom;top;width\n0;0;0;90;0;0;{row}"),
        );
        assert_eq!(angles(load(&correction, SIZE, Eye::Center).unwrap()), expected);
    }
}

#[test]
fn masks_begin_at_the_top() {
    let folder = Folder::new();
    let [blend, black_level] = [png(), pfm(1, &[[1.0; 3], [0.25; 3]])].map(|bytes| (bytes.len().to_string(), bytes));
    let [blend, black_level] =
        [blend, black_level].map(|(name, bytes)| Some(MaskFile::new(folder.write(&name, bytes))));
    let loaded = load(&Correction { blend, black_level, ..Correction::default() }, SIZE, Eye::Center).unwrap();
    for (mask, gamma) in [(loaded.blend.unwrap(), None), (loaded.black_level.unwrap(), Some(1.0))] {
        assert_eq!((mask.size.to_array(), mask.texels, mask.gamma), ([1, 2], vec![[16_384; 3], [65_535; 3]], gamma));
    }
}

#[test]
fn errors_name_the_file_and_the_line_or_the_entry() {
    for (name, bytes, expected) in [
        (
            "a.data",
            BOURKE.replace("0 0 1 0 1", "0 0 one 0 1").into_bytes(),
            "line 4: expected x y u v intensity, but found \"one\"",
        ),
        ("a.data", BOURKE.replace("2 2", "2 3").into(), "line 2: the grid is 2 by 3, but 4 nodes follow"),
        ("a.obj", OBJ.replace("4/3", "4/9").into(), "line 9: the corner \"4/9\" has no texture coordinate"),
        ("a.csv", CSV.replace("0;1\n", "0;0\n").into(), "line 4: column 0 of row 0 is there twice"),
        ("a.csv", CSV.replace("0.5;0;", "#REF!;0;").into(), "line 3: expected x;y;u;v;column;row, but found \"#REF!\""),
        ("a.sgc", sciss(1, [2, 2], &[0, 1, 4]), "index 3 names vertex 4 of 4"),
        ("a.sgc", sciss(1, [u32::MAX; 2], &[]), "it ends within its vertices"),
        ("a.pfm", b"PF 4000000000 4000000000 -1 ".into(), "it is cut short"),
        ("a.mpcdi", mpcdi("2d", b"P6"), "maps\\W.pfm: it does not begin with \"PF\""),
        ("a.xml", DARK_MPCDI.into(), "\"gammaEmbedded\" is 0.1 to 10, not 1e300"),
        ("a.vwf", Vec::new(), "a warp is .mpcdi"),
    ] {
        let error = read(name, bytes).unwrap_err().to_string();
        assert!(error.contains(&format!("{name}: {expected}")), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1500, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_gives_a_sound_mesh(file in 0..8usize, at in 0.0..1.0, byte: u8, cut in 0..10u8) {
        let (name, mut bytes) = quarters().into_iter().nth(file).unwrap_or(("a.pfm", pfm(2, &[[0.5; 3]; 4])));
        let at = (at * bytes.len() as f64) as usize;
        if cut == 0 { bytes.truncate(at) } else { bytes[at] = byte }
        if let Ok(WarpAndBlend { warp: Some(mesh), .. }) = read(name, bytes) {
            prop_assert!(mesh.triangles.as_flattened().iter().all(|&index| mesh.vertices[index as usize].source.is_finite()));
        }
    }
}
