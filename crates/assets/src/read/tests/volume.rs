//! Volumes in each format, and transfer functions.

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use glam::DVec3;

use super::Folder;
use crate::read::{ReadOptions, TransferFile, VolumeOptions, read_transfer, read_volume};
use crate::volume::{Transfer, Volume};

const VALUES: [i16; 12] = [-300, 10, 13, 3, 4, 5, 6, 7, 8, 9, 2570, 1000];
const NRRD: &str = "NRRD0004\n# a: b\nunits:=mm\ndimension: 3\nsizes: 3 2 2\nspacings: 1 2 0.5\n";
const META: &str = "ObjectType = Image\nNDims = 3\nDimSize = 3 2 2\nElementSpacing = 1 2 0.5\n";

fn open(path: &Path) -> Result<Volume, String> {
    read_volume(path, &ReadOptions::default(), &VolumeOptions::default()).map_err(|error| error.to_string())
}

pub(super) fn values(volume: &Volume) -> Vec<f64> {
    let mut values = Vec::new();
    volume.shape.stored.each(&volume.voxels, |voxel| values.push(f64::from(voxel) + volume.shape.offset));
    values
}

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

#[test]
fn every_format_type_and_encoding_gives_the_same_voxels() {
    let (folder, little) = (Folder::new(), VALUES.map(i16::to_le_bytes).concat());
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    let zlib = zlib.write_all(&little).and_then(|()| zlib.finish()).unwrap();
    folder.write("my data.bin", [b"two\nlines\n123", &little[..]].concat());
    folder.write("s01.raw", &little[..12]);
    folder.write("s02.raw", &little[12..]);
    folder.write("packed.raw.gz", gzip(&little));
    let hex: String = little.iter().map(|byte| format!("{byte:02X}\n")).collect();
    let meta = format!("{META}ElementType = MET_SHORT\n");
    let short = format!("{NRRD}type: signed short int\nendian: little\n");
    let files: [(&str, String, Vec<u8>); 23] = [
        ("nrrd", format!("{short}encoding: hex\n\n"), hex.into()),
        ("nhdr", format!("{short}encoding: raw\n\n"), little.clone()),
        ("nrrd", format!("{short}encoding: gzip\nbyte skip: -1\n\n"), gzip(&[&[7; 99], &little[..]].concat())),
        ("nrrd", format!("{short}encoding: gzip\nbyte skip: -3\n\n"), gzip(&[&[7], &little[..], &[7; 2]].concat())),
        ("mhd", format!("{meta}ElementDataFile = s%02d.raw\n"), vec![]),
        ("mhd", format!("{meta}ElementDataFile = s%02i.raw 1\n"), vec![]),
        ("mhd", format!("{meta}ElementDataFile = s%02d.raw 1 9 1\n"), vec![]),
        ("mhd", format!("{meta}ElementDataFile = LIST\ns01.raw\ns02.raw\nspare.raw\n"), vec![]),
        ("mhd", format!("{meta}ElementDataFile = packed.raw\n"), vec![]),
        ("mha", format!("{meta}ElementDataFile = Local\n").replace(" =", ":"), little.clone()),
        (
            "mha",
            format!("{meta}DimSize = 3 2 2 1\nElementSpacing = 1 2 0.5 9\nElementDataFile = LOCAL\n"),
            little.clone(),
        ),
        ("nrrd", format!("{short}encoding: raw\n\n"), little.clone()),
        ("nrrd", format!("{short}encoding: gz\nbyte skip: 1\n\n"), gzip(&[&[7], &little[..]].concat())),
        (
            "nrrd",
            format!("{NRRD}type: double\nendian: big\nencoding: raw\n\n"),
            VALUES.map(|v| f64::from(v).to_be_bytes()).concat(),
        ),
        ("nrrd", format!("{NRRD}type: int32_t\nencoding: ASCII\n\n"), VALUES.map(|v| format!("{v} ")).concat().into()),
        ("nhdr", format!("{short}encoding: raw\nlineskip: 2\nbyteskip: 3\ndata file: ./my data.bin\n"), vec![]),
        ("nhdr", format!("{short}encoding: raw\n\ndatafile: s%02d.raw 1 2 1\n"), vec![]),
        ("nhdr", format!("{short}encoding: raw\ndata file: LIST\ns01.raw\ns02.raw\n"), vec![]),
        ("mhd", format!("{META}ElementType = MET_SHORT\nHeaderSize = -1\nElementDataFile = my data.bin\n"), vec![]),
        ("mhd", format!("{META}ElementType = MET_SHORT\nElementDataFile = LIST 2D\ns01.raw\nS02.RAW"), vec![]),
        ("mha", format!("{META}ElementType = MET_SHORT\nCompressedData = True\nElementDataFile = LOCAL\n"), zlib),
        (
            "mha",
            format!("{META}ElementType = MET_FLOAT\nElementDataFile = LOCAL\n"),
            VALUES.map(|v| f32::from(v).to_le_bytes()).concat(),
        ),
        (
            "mha",
            format!("{META}ElementType = MET_LONG\nElementByteOrderMSB = True\nElementDataFile = LOCAL\n"),
            VALUES.map(|v| i32::from(v).to_be_bytes()).concat(),
        ),
    ];
    for (extension, header, body) in files {
        for header in [header.clone(), format!("\u{feff}{}", header.replace('\n', " \r\n"))] {
            let volume = open(&folder.write(&format!("a.{extension}"), [header.as_bytes(), &body].concat())).unwrap();
            assert_eq!(
                (values(&volume), volume.shape.range),
                (VALUES.map(f64::from).into(), [-300.0, 2570.0]),
                "{header}"
            );
            assert_eq!((volume.shape.bounds().max, volume.warnings.len()), (DVec3::new(2.0, 2.0, 0.5), 0), "{header}");
        }
    }
    assert_eq!(values(&open(&folder.write("big_3x2x2_int16.raw", &little)).unwrap()), VALUES.map(f64::from));
    let given = VolumeOptions {
        raw: "3x2x2,uint16,big".parse().ok(),
        spacing: Some([1.0, 1.0, 4.0]),
        ..VolumeOptions::default()
    };
    let volume = read_volume(&folder.write("scan.dat", &little), &ReadOptions::default(), &given).unwrap();
    assert_eq!((values(&volume)[1], volume.shape.bounds().max), (2560.0, DVec3::new(2.0, 1.0, 4.0)));
}

#[test]
fn directions_and_the_origin_place_the_grid_and_gaps_in_floats_are_filled() {
    let headers = [
        (
            "a.nrrd",
            "NRRD0005\ntype: float\nendian: little\nencoding: raw\ndimension: 4\nsizes: 1 2 1 1\n\
          space directions: none (0, 2,0) (-3,0,0) (0,0,1)\nspace origin: (5,6,7)\n\n",
        ),
        (
            "a.mha",
            "NDims = 3\nDimSize = 2 1 1\nTransformMatrix = 0 1 0 -1 0 0 0 0 1\nElementSpacing = 2 3 1\n\
          Offset = 5 6 7\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n",
        ),
    ];
    for (name, header) in headers {
        let file = [header.as_bytes(), &f32::NAN.to_le_bytes(), &1.5_f32.to_le_bytes()].concat();
        let volume = open(&Folder::new().write(name, file)).unwrap();
        assert_eq!(volume.shape.scene_from_grid.transform_point3(DVec3::ONE), DVec3::new(2.0, 8.0, 8.0));
        assert_eq!(values(&volume), [volume.missing.unwrap().into(), 1.5]);
        assert!(volume.shape.range == [1.5; 2] && volume.warnings[0].contains("1 voxels"));
    }
}

/// A volume of 5 by 5 by 5 bytes with further `fields`, which are MetaImage's if they hold an equals sign.
fn with_fields(fields: &str) -> Result<Volume, String> {
    let (name, header) = match fields.contains('=') {
        true => (
            "a.mha",
            format!("NDims = 3\nDimSize = 5 5 5\nElementType = MET_UCHAR\n{fields}\nElementDataFile = LOCAL\n"),
        ),
        false => ("a.nrrd", format!("NRRD0005\ntype: uchar\nencoding: raw\ndimension: 3\nsizes: 5 5 5\n{fields}\n\n")),
    };
    open(&Folder::new().write(name, [header.as_bytes(), &[1; 125]].concat()))
}

#[test]
fn one_body_lies_alike_in_every_space() {
    let directions = |space: &str, [x, y, z]: [i32; 3]| {
        format!("space: {space}\nspace directions: (0,{y},0) ({x},0,0) (0,0,{z})\nspace origin: ({x},{y},{z})")
    };
    for fields in [
        directions("left-posterior-superior", [2, 3, 4]),
        directions("right-anterior-superior", [-2, -3, 4]),
        directions("left anterior superior", [2, -3, 4]),
        directions("LAS", [2, -3, 4]),
        directions("RAST", [-2, -3, 4]),
        directions("3D-right-handed", [2, 3, 4]),
        directions("3D-left-handed-time", [2, 3, -4]),
        "TransformMatrix = 0 1 0 1 0 0 0 0 1\nElementSpacing = 3 2 4\nOffset = 2 3 4\nAnatomicalOrientation = ARI"
            .into(),
        "ElementDirection = 0 1 0 1 0 0 0 0 1\nTransformMatrix = 1 0 0 0 1 0 0 0 1\nElementSpacing = 3 2 4\n\
         ElementOrigin = 2 3 4\nOffset = 0 0 0"
            .into(),
        "Orientation = 0 -1 0 1 0 0 0 0 1\nElementSpacing = -3 2 4\nImagePosition = 2 3 4".into(),
    ] {
        let volume = with_fields(&fields).unwrap();
        let point = volume.shape.scene_from_grid.transform_point3(DVec3::new(1.0, 2.0, 3.0));
        assert_eq!((point, volume.warnings), (DVec3::new(6.0, 6.0, 16.0), vec![]), "{fields}");
    }
    assert!(with_fields("AnatomicalOrientation = RAS").unwrap().warnings[0].contains("TransformMatrix"));
    assert!(with_fields("space: sideways").unwrap_err().contains("none of NRRD's spaces"));
}

#[test]
fn units_and_extents_give_the_spacing() {
    let cases = [
        ("spacings: 500 500 2\nunits: \"um\" \"\u{b5}m\" \"mm\"", [0.5, 0.5, 2.0]),
        ("spacings: 500 500 2\nunits: \"microns\" \"um\" \"um\"", [500.0, 500.0, 2.0]),
        ("space directions: (0,0,1) (0,1,0) (1,0,0)\nspace units: \"mm\" \"cm\" \"m\"", [1000.0, 10.0, 1.0]),
        ("axis mins: 0 0 0\naxis maxs: 4 4 16\ncenters: node node node", [1.0, 1.0, 4.0]),
        ("axismins: 0 -5 0\naxismaxs: 5 5 nan\ncenterings: cell ??? node", [1.0, 2.0, 1.0]),
        ("axis mins: 0 0 0\naxis maxs: 5 5 5\nspacings: nan nan 3\nkinds: domain space list", [1.0, 1.0, 3.0]),
    ];
    for (fields, spacing) in cases {
        let volume = with_fields(fields).unwrap();
        assert_eq!((volume.shape.spacing(), volume.warnings), (spacing.into(), vec![]), "{fields}");
    }
    let backwards = with_fields("axis mins: 8 0 0\naxis maxs: 0 4 4\ncenters: node node node").unwrap();
    assert_eq!(backwards.shape.scene_from_grid.transform_point3(DVec3::X), DVec3::X * 6.0);
    assert!(with_fields("units: \"mm\" \"mm\" \"cubits\"").unwrap().warnings[0].contains("--spacing"));
}

#[test]
fn an_axis_of_components_is_never_taken_for_one_of_space() {
    let cases = [
        ("sizes: 3 5 5\nkinds: RGB-color domain domain", "colour picture"),
        ("sizes: 5 5 2\nkinds: space space complex", "of the kind \"complex\""),
        ("sizes: 3 5 5\nspace directions: none (1,0) (0,1)", "no direction"),
        ("dimension: 4\nsizes: 3 2 2 2\nkinds: RGB-color domain domain domain", "only one value per voxel"),
    ];
    for (fields, cause) in cases {
        assert!(with_fields(fields).unwrap_err().contains(cause), "{fields}");
    }
    assert_eq!(with_fields("sizes: 1 5 25\nkinds: scalar domain domain").unwrap().shape.size.to_array(), [5, 25, 1]);
}

#[test]
fn a_header_may_be_utf_16_and_metaimage_counts_its_header_size_from_the_start() {
    let folder = Folder::new();
    let utf_16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let numbers = VALUES.map(|value| format!("{value}\r\n")).concat();
    folder.write("h\u{e9}ad.raw", VALUES.map(i16::to_le_bytes).concat());
    let padded =
        format!("{:200}", format!("{META}ElementType = MET_SHORT\nHeaderSize = 200\nElementDataFile = LOCAL\n"));
    for (name, file) in [
        ("a.nrrd", utf_16(format!("\u{feff}{NRRD}type: int\nencoding: text\n\n{numbers}"))),
        ("a.mhd", utf_16(format!("\u{feff}{META}ElementType = MET_SHORT\nElementDataFile = h\u{e9}ad.raw\n"))),
        ("a.mha", [padded.into(), VALUES.map(i16::to_le_bytes).concat()].concat()),
    ] {
        assert_eq!(values(&open(&folder.write(name, file)).unwrap()), VALUES.map(f64::from), "{name}");
    }
}

#[test]
fn data_that_is_short_missing_or_damaged_is_named_and_no_header_panics() {
    let (folder, packed) = (Folder::new(), gzip(&[5; 12]));
    folder.write("short.raw", [0; 11]);
    folder.write("short.gz", gzip(&[0; 11]));
    folder.write("wrong.gz", [&packed[..packed.len() - 8], &[0; 8]].concat());
    let header = |rest: &str| format!("{NRRD}type: uchar\n{rest}\n");
    let cases = [
        (header("encoding: raw\ndata file: short.raw"), "short.raw: the file is truncated: it holds 11 of the 12"),
        (header("encoding: gzip\ndata file: short.gz"), "short.gz: the file is truncated"),
        (header("encoding: gzip\ndata file: wrong.gz"), "wrong.gz: it is damaged"),
        (header("encoding: raw\ndata file: gone.raw"), "gone.raw: No such file"),
        (header("encoding: bzip2\ndata file: short.raw"), "line 8: encoding: \"bzip2\" cannot be read"),
        (header("encoding: raw\ndata file: short.raw\nsizes: 16000 16000 16000"), "too many bytes"),
        (header("encoding: raw\ndata file: short.raw\nspacings: 1 0 1"), "span no volume"),
        (header("encoding: raw\ndata file: short.raw\nspacings: 1e-99 1e-99 1e-99"), "not within 1e-18 to 1e18"),
        (header("encoding: raw\ndata file: short.raw\nspace origin: (1e30,0,0)"), "more than 1e12 voxels away"),
        (header("encoding: raw\ndata file: short.raw\ntype: ushort"), "lacks \"endian\""),
        (header("encoding: raw\ndata file: short.raw\nsizes: 4000 4000 4000"), "it holds 11 of the"),
        (header("encoding: gzip\ndata file: short.gz\nsizes: 4000 4000 4000"), "compressed bytes cannot hold"),
        (header("encoding: raw\ndata file: ."), "it is a folder"),
    ];
    for (header, cause) in &cases {
        let message = open(&folder.write("a.nhdr", header)).unwrap_err();
        assert!(message.contains("a.nhdr") && message.contains(cause), "{message}");
    }
    assert!(open(&folder.write("a_3x2x2_uint8.raw", [0; 13])).unwrap_err().contains("13 bytes"));
    let meta = format!("{META}ElementType = MET_UCHAR\nHeaderSize = 0\nElementDataFile = short.raw\n");
    for (name, header) in [("b.nhdr", &cases[0].0), ("b.mhd", &meta)] {
        for (at, with) in (0..header.len()).flat_map(|at| ["", "0", "-9", "\n", "99999999999"].map(|with| (at, with))) {
            open(&folder.write(name, [&header[..at], with, &header[at + 1..]].concat())).ok();
        }
    }
}

fn transfer(text: &str) -> Result<TransferFile, String> {
    read_transfer(&Folder::new().write("map", text), [100.0, 300.0]).map_err(|error| error.to_string())
}

#[test]
fn a_paraview_preset_that_belongs_to_no_data_spans_the_window() {
    let cases = [
        (r#"{"RGBPoints": [0, 0, 0, 1, 1, 1, 0, 0]}"#, [100.0, 300.0], true),
        (r#"{"RGBPoints": [-1, 0, 0, 1, 1, 1, 0, 0], "Points": [0, 0, 0.5, 0, 1, 1, 0.5, 0]}"#, [100.0, 300.0], true),
        (r#"{"RGBPoints": [0, 0, 0, 1, 150, 1, 0, 0], "Points": [0, 0, 0.5, 0, 1, 1, 0.5, 0]}"#, [0.0, 150.0], false),
    ];
    for (text, [low, high], follows_window) in cases {
        let colors = vec![(low, [0.0, 0.0, 1.0]), (high, [1.0, 0.0, 0.0])];
        let expected = Transfer { colors, opacities: vec![(low, [0.0]), (high, [1.0])] };
        assert_eq!(transfer(text), Ok(TransferFile { transfer: expected, follows_window }), "{text}");
    }
}

#[test]
fn a_transfer_function_reads_alike_from_a_table_and_from_paraview() {
    let read = |text: &str| transfer(text).map(|file| file.transfer);
    let plain = read("100 0 0 1 0\n200 1 0.5 0 0.75\n").unwrap();
    assert_eq!(
        plain.table(0.5)[crate::volume::TABLE_ENTRIES - 1].map(|x| (x * 100.0).round()),
        [100.0, 21.0, 0.0, 50.0]
    );
    for text in [
        "\u{feff}value,r,g,b,a\r\n0%,0,0,1,0 # air\r\n,,,,\r\n50%, 1, 0.5, 0, 75%",
        "100;0;0;1;0\n200;1;0,5;0;0,75\n",
        "opacity,blue,green,red,value\n0,1,0,0,100\n0.75,0,0.5,1,200",
        "A map for bone\n# R G B A HU\n0 0 1 0 100\n1 0.5 0 0.75 200",
        "Tissue\tRed value\tGreen value\tBlue value\tScalar\tAlpha (0-1)\nsoft fat\t0\t0\t1\t100\t0\nbone\t1\t0.5\t0\t200\t0.75",
        ",x,o,r,g,b,name\n0,100,0,0,0,1,\"air, dry\"\n1,200,\"0,75\",1,\"0,5\",0,bone",
        "o,r,g,b,temperature\n0,0,0,1,100\n0.75,1,0.5,0,200",
        r#"[{"Name": "a", "RGBPoints": [100, 0, 0, 1, 200, 1, 0.5, 0], "Points": [100, 0, 0.5, 0, 200, 0.75, 0.5, 0]}]"#,
    ] {
        assert_eq!(read(text), Ok(plain.clone()), "{text}");
    }
    let refused = [
        ("1 0 0 0 0\n2 255 0 0 1", "line 2: colours"),
        ("2 0 0 0 0\n1 0 0 0 1", "never fall"),
        ("1 0 0 0 0", "two"),
        ("[]", "four"),
        ("red,green,blue,one,two\n0,0,0,0,0", "cannot be told apart"),
        ("\"1,000\",0.5,0,0,0", "thousands or decimals"),
    ];
    refused.iter().for_each(|(text, cause)| assert!(read(text).unwrap_err().contains(cause), "{text}"));
}

#[test]
fn a_damaged_transfer_function_is_refused_or_stays_within_its_levels() {
    let folder = Folder::new();
    for intact in
        ["0% 0 0 1 0\n200;1;0,5;0;75%\n", r#"{"RGBPoints": [1, 0, 0, 1, 2, 1, 0.5, 0], "Points": [1, 0, 0, 0]}"#]
    {
        for bytes in cyclorama_testbed::damaged(intact.as_bytes()).take(1000) {
            if let Ok(TransferFile { transfer, .. }) = read_transfer(&folder.write("map", bytes), [100.0, 300.0]) {
                assert!(transfer.table(0.5).as_flattened().iter().all(|level| (0.0..=1.001).contains(level)));
            }
        }
    }
}

#[test]
fn the_sample_volumes_have_their_sizes_ranges_and_sums() {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/models");
    let Ok(table) = std::fs::read_to_string(models.join("volumes/expected.tsv")) else {
        assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "../shared is missing");
        return eprintln!("skipped: ../shared is missing");
    };
    for row in table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>()) {
        let volume = open(&models.join(row[0])).unwrap();
        let found =
            [&volume.shape.size.as_dvec3().to_array()[..], &volume.shape.range, &[values(&volume).iter().sum()]];
        assert_eq!(volume.levels().window, volume.shape.range, "{}", row[0]);
        assert_eq!(
            found.concat(),
            row[1..7].iter().map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>(),
            "{}",
            row[0]
        );
    }
}
