//! Survey files, written by the libraries' own writers. The fuzzer takes its first inputs from here too.

use std::io::Cursor;

use e57::RecordValue::{self, Double, Integer, Single};
use e57::{E57Writer, Quaternion, Record, Transform, Translation};
use las::point::Format;

/// What coordinates count from: a place in a UTM zone.
pub const OFFSET: [f64; 3] = [512_000.0, 5_403_000.0, 0.0];
const E57_PAGE_BYTES: usize = 1024;

/// The header of a LAS 1.4 file whose coordinates are millimetres from [`OFFSET`].
pub fn las_header(format: u8, is_compressed: bool) -> las::Builder {
    let mut header = las::Builder::from((1, 4));
    header.point_format = Format { is_compressed, ..Format::new(format).unwrap() };
    let [x, y, z] = OFFSET.map(|offset| las::Transform { scale: 0.001, offset });
    header.transforms = las::Vector { x, y, z };
    header
}

/// Each point loses the attributes that the format lacks, and gets those that it needs.
pub fn las(header: las::Builder, points: &[las::Point]) -> Vec<u8> {
    let format = header.point_format;
    let mut writer = las::Writer::new(Cursor::new(Vec::new()), header.into_header().unwrap()).unwrap();
    for (index, point) in points.iter().enumerate() {
        let point = las::Point {
            gps_time: format.has_gps_time.then_some(point.gps_time.unwrap_or(index as f64)),
            color: format.has_color.then_some(point.color.unwrap_or_default()),
            nir: format.has_nir.then_some(index as u16),
            waveform: format.has_waveform.then(Default::default),
            extra_bytes: vec![index as u8; format.extra_bytes.into()],
            ..point.clone()
        };
        writer.write_point(point).unwrap();
    }
    writer.into_inner().unwrap().into_inner()
}

/// Points on a slope, in rows of a hundred, whose attributes all differ.
pub fn slope(count: u32) -> Vec<las::Point> {
    let point = |index: u32| las::Point {
        x: OFFSET[0] + f64::from(index % 100) * 1.001,
        y: OFFSET[1] + f64::from(index / 100) * 0.999,
        z: 300.0 + f64::from(index % 100 + index / 100) * 0.125,
        intensity: (7 * index) as u16,
        classification: las::point::Classification::new([2, 6, 31][index as usize % 3]).unwrap(),
        color: Some(las::Color::new((index << 8) as u16, 0x8000, 0xffff)),
        ..las::Point::default()
    };
    (0..count).map(point).collect()
}

/// One scan of an E57 file.
#[derive(Default)]
pub struct Scan {
    pub name: Option<&'static str>,
    pub pose: Option<Transform>,
    pub prototype: Vec<Record>,
    pub points: Vec<Vec<RecordValue>>,
}

impl Scan {
    /// Spherical coordinates with intensity and colour. Of its four points, one is only a direction and one is invalid.
    pub fn station() -> Self {
        let coordinates = [Record::SPHERICAL_RANGE_F64, Record::SPHERICAL_AZIMUTH_F64, Record::SPHERICAL_ELEVATION_F64];
        let colors = [Record::COLOR_RED_U8, Record::COLOR_GREEN_U8, Record::COLOR_BLUE_U8];
        let point = |azimuth: f64, elevation: f64, state: i64, red: i64| {
            let coordinates = [2.0, azimuth.to_radians(), elevation.to_radians()].map(Double);
            [&coordinates[..], &[Integer(state), Single(red as f32 / 256.0)], &[red, 0, 255].map(Integer)].concat()
        };
        // A quarter turn about Z, whose quaternion is not of unit length.
        let rotation = Quaternion { w: 1.0, x: 0.0, y: 0.0, z: 1.0 };
        Self {
            name: Some("hall"),
            pose: Some(Transform { rotation, translation: Translation { x: 100.0, y: 200.0, z: 3.0 } }),
            prototype: [&coordinates[..], &[Record::SPHERICAL_INVALID_STATE, Record::INTENSITY_UNIT_F32], &colors]
                .concat(),
            points: vec![
                point(0.0, 0.0, 0, 1),
                point(9.0, 0.0, 1, 2),
                point(9.0, 9.0, 2, 3),
                point(90.0, 30.0, 0, 128),
            ],
        }
    }

    /// Ten points along the X axis, which have nothing but their coordinates.
    pub fn line() -> Self {
        let point = |x: u8| [x.into(), 0.0, 0.0].map(Double).into();
        let prototype = vec![Record::CARTESIAN_X_F64, Record::CARTESIAN_Y_F64, Record::CARTESIAN_Z_F64];
        Self { prototype, points: (0..10).map(point).collect(), ..Self::default() }
    }
}

/// `edit` may change the XML.
pub fn e57(scans: Vec<Scan>, edit: impl Fn(String) -> String) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut writer = E57Writer::new(&mut file, "file").unwrap();
    for scan in scans {
        let mut cloud = writer.add_pointcloud("scan", scan.prototype).unwrap();
        cloud.set_name(scan.name.map(String::from));
        cloud.set_transform(scan.pose);
        scan.points.into_iter().for_each(|point| cloud.add_point(point).unwrap());
        cloud.finalize().unwrap();
    }
    writer.finalize_customized_xml(|xml| Ok(edit(xml))).unwrap();
    drop(writer);
    file.into_inner()
}

/// Puts the CRC-32C at the end of each page of an E57 file right, so that damage reaches what lies behind that check.
pub fn mend_checksums(file: &mut [u8]) {
    for page in file.chunks_exact_mut(E57_PAGE_BYTES) {
        let (data, checksum) = page.split_at_mut(E57_PAGE_BYTES - size_of::<u32>());
        let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0x82f6_3b78);
        let crc = data.iter().fold(u32::MAX, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift));
        checksum.copy_from_slice(&(!crc).to_be_bytes());
    }
}
