//! From the records of one scan to points in the file's coordinates.

use e57::{PointCloud, RecordDataType, RecordName, RecordValue, Transform};
use glam::{DAffine3, DQuat, DVec3};

use crate::read::error::{Result, invalid};
use crate::read::limits::Limit;
use crate::read::survey::point::Point;

/// The crate unpacks a whole packet of each at once.
const ATTRIBUTES: Limit = Limit { what: "attributes of a point", most: 64 };

pub(super) struct Scan {
    pub cloud: PointCloud,
    pub name: String,
    /// What each point takes in the file.
    pub record_bits: u64,
    file_from_scan: DAffine3,
    cartesian: Option<Columns<3>>,
    /// Range, azimuth and elevation.
    spherical: Option<Columns<3>>,
    intensity: Option<Columns<1>>,
    color: Option<Columns<3>>,
    /// The values of no red, green and blue.
    black: DVec3,
    /// The values of full red, green and blue.
    white: DVec3,
}

/// Where some numbers that belong together lie in a record.
struct Columns<const N: usize> {
    values: [usize; N],
    /// The number that is zero where they are valid.
    invalid: Option<usize>,
}

impl Scan {
    /// `index` is its place among the file's scans.
    pub fn new(cloud: PointCloud, index: usize) -> Result<Self> {
        use RecordName::*;

        let name = cloud.name.clone().filter(|name| !name.trim().is_empty());
        let name = name.unwrap_or_else(|| format!("scan {}", index + 1));
        ATTRIBUTES.check(cloud.prototype.len() as u64)?;
        let cartesian = Columns::find(&cloud, [CartesianX, CartesianY, CartesianZ], CartesianInvalidState);
        let spherical =
            Columns::find(&cloud, [SphericalRange, SphericalAzimuth, SphericalElevation], SphericalInvalidState);
        let record_bits = cloud.prototype.iter().map(|record| bits(&record.data_type)).sum();
        // The crate would make points without end from records that take no room.
        if cartesian.is_none() && spherical.is_none() || record_bits == 0 {
            return Err(invalid!("{name:?} stores no coordinates"));
        }
        let file_from_scan = cloud.transform.as_ref().map_or(DAffine3::IDENTITY, pose);
        if !file_from_scan.is_finite() {
            return Err(invalid!("the pose of {name:?} is not made of numbers"));
        }

        let intensity = Columns::find(&cloud, [Intensity], IsIntensityInvalid);
        let color = Columns::find(&cloud, [ColorRed, ColorGreen, ColorBlue], IsColorInvalid);
        let [black, white] = color.as_ref().map_or([DVec3::ZERO, DVec3::ONE], |color| color_limits(&cloud, color));
        Ok(Self { cloud, name, record_bits, file_from_scan, cartesian, spherical, intensity, color, black, white })
    }

    /// Returns `None` for a point that is not valid, such as a ray that met nothing.
    pub fn point(&self, record: &[RecordValue]) -> Option<Point> {
        let cartesian = self.numbers(&self.cartesian, record).map(DVec3::from_array);
        let position = cartesian.or_else(|| self.numbers(&self.spherical, record).map(from_spherical))?;
        let intensity = self.numbers(&self.intensity, record).map(|[intensity]| intensity as f32);
        let color = self.numbers(&self.color, record).map(|color| {
            let shares = (DVec3::from_array(color) - self.black) / (self.white - self.black);
            shares.to_array().map(|share| (share * f64::from(u16::MAX) + 0.5) as u16)
        });
        Some(Point {
            position: self.file_from_scan.transform_point3(position),
            intensity: intensity.filter(|intensity| intensity.is_finite()).unwrap_or(f32::NAN),
            color: color.unwrap_or_default(),
            class: 0,
            flags: color.map_or(0, |_| Point::HAS_COLOR),
        })
    }

    /// Returns `None` if the scan lacks these columns, or if they are not valid in this record.
    fn numbers<const N: usize>(&self, columns: &Option<Columns<N>>, record: &[RecordValue]) -> Option<[f64; N]> {
        let number = |column: usize| record[column].to_f64(&self.cloud.prototype[column].data_type).unwrap_or(f64::NAN);
        let columns = columns.as_ref()?;
        columns.invalid.is_none_or(|invalid| number(invalid) == 0.0).then(|| columns.values.map(number))
    }
}

impl<const N: usize> Columns<N> {
    fn find(cloud: &PointCloud, names: [RecordName; N], invalid: RecordName) -> Option<Self> {
        let column = |name: &RecordName| cloud.prototype.iter().position(|record| record.name == *name);
        let values = names.iter().map(column).collect::<Option<Vec<_>>>()?;
        Some(Self { values: values.try_into().ok()?, invalid: column(&invalid) })
    }
}

fn bits(data_type: &RecordDataType) -> u64 {
    match *data_type {
        RecordDataType::Single { .. } => 32,
        RecordDataType::Double { .. } => 64,
        RecordDataType::ScaledInteger { min, max, .. } | RecordDataType::Integer { min, max } => {
            (u64::BITS - max.abs_diff(min).leading_zeros()).into()
        }
    }
}

fn pose(Transform { rotation, translation }: &Transform) -> DAffine3 {
    let rotation = DQuat::from_xyzw(rotation.x, rotation.y, rotation.z, rotation.w);
    // Some programs write four zeros for a scan that is not turned.
    let rotation = if rotation.length() == 0.0 { DQuat::IDENTITY } else { rotation / rotation.length() };
    DAffine3::from_rotation_translation(rotation, DVec3::new(translation.x, translation.y, translation.z))
}

fn from_spherical([range, azimuth, elevation]: [f64; 3]) -> DVec3 {
    range * DVec3::new(elevation.cos() * azimuth.cos(), elevation.cos() * azimuth.sin(), elevation.sin())
}

/// The values of black and of white: those that the scan names, or else the limits of their type.
fn color_limits(cloud: &PointCloud, color: &Columns<3>) -> [DVec3; 2] {
    let named = cloud.color_limits.as_ref().map(|limits| {
        [
            [&limits.red_min, &limits.red_max],
            [&limits.green_min, &limits.green_max],
            [&limits.blue_min, &limits.blue_max],
        ]
    });
    let limits = [0, 1, 2].map(|channel| {
        let data_type = &cloud.prototype[color.values[channel]].data_type;
        let number = |value: &Option<RecordValue>| value.as_ref()?.to_f64(data_type).ok();
        let named = named.and_then(|named| Some([number(named[channel][0])?, number(named[channel][1])?]));
        named.filter(|[least, most]| least < most).unwrap_or_else(|| limits_of_type(data_type))
    });
    [0, 1].map(|end| DVec3::from_array(limits.map(|limits| limits[end])))
}

/// A type without useful limits is taken to have 16 bits, or to run from 0 to 1 if it is one of fractions.
fn limits_of_type(data_type: &RecordDataType) -> [f64; 2] {
    const MAX_WHITE: f64 = u16::MAX as f64;
    let white = match *data_type {
        RecordDataType::Single { max, .. } => max.map(f64::from).filter(|&max| max <= MAX_WHITE),
        RecordDataType::Double { max, .. } => max.filter(|&max| max <= MAX_WHITE),
        RecordDataType::ScaledInteger { max, scale, offset, .. } => Some((max as f64 * scale + offset).min(MAX_WHITE)),
        RecordDataType::Integer { max, .. } => Some((max as f64).min(MAX_WHITE)),
    };
    [0.0, white.unwrap_or(1.0)]
}
