//! What an NRRD header says of its axes: which of them run through space, and where.

use glam::{DAffine3, DMat3, DVec3, DVec4};

use super::fields::{self, Fields, numbers, phrase};
use super::{Sample, TimeAxis, even_times};
use crate::read::error::{Result, invalid};
use crate::read::text;

pub(super) struct Grid {
    pub size: [u64; 3],
    pub color_axis: Option<usize>,
    pub time_axis: Option<TimeAxis>,
    pub scene_from_grid: DAffine3,
    pub warnings: Vec<String>,
}

struct Axis {
    size: u64,
    /// In lower case, and empty if unknown.
    kind: String,
    /// From one sample to the next. It is zero if the header gives directions, but none to this axis.
    direction: Option<DVec3>,
    /// For an axis without a direction, as is `first`.
    spacing: f64,
    /// Where the first sample lies along it.
    first: f64,
    unit: String,
}

impl Axis {
    /// Whether it runs through the parts of one value, such as a colour's, and not from place to place.
    fn is_components(&self) -> bool {
        match &*self.kind {
            _ if self.direction == Some(DVec3::ZERO) => true,
            "" | "???" | "none" | "domain" | "space" | "time" => false,
            // A stack of slices is often saved as a list.
            "list" => self.direction.is_none() && self.size <= 4,
            _ => true,
        }
    }

    /// Whether it may run from one volume to the next. 3D Slicer saves a sequence of volumes as a list.
    fn may_be_time(&self) -> bool {
        matches!(&*self.kind, "" | "???" | "none" | "domain" | "list" | "time")
            && self.direction.is_none_or(|direction| direction == DVec3::ZERO)
    }

    fn is_color(&self, sample: Sample) -> bool {
        let is_named = matches!(self.kind.trim_end_matches("color").trim_end_matches('-'), "rgb" | "rgba" | "3" | "4");
        // ITK saves a picture's channels as a vector.
        let is_bytes = self.kind == "vector" && sample == Sample::Unsigned(1);
        (3..=4).contains(&self.size) && (is_named || is_bytes)
    }
}

pub(super) fn grid(fields: &Fields<'_>, sample: Sample) -> Result<Grid> {
    let mut axes = read_axes(fields)?;
    let sizes: Vec<_> = axes.iter().map(|axis| axis.size).collect();

    // An axis of one sample may stand for the channels or the time.
    axes.retain(|axis| axis.size > 1 || !axis.is_components());
    let mut time_axis = None;
    while axes.len() > 3 {
        let single = (0..axes.len()).filter(|&at| axes[at].size == 1).min_by_key(|&at| axes[at].kind != "time");
        if let Some(at) = single {
            axes.remove(at);
        } else if let Some(at) = find_time(&axes) {
            let axis = axes.remove(at);
            time_axis = Some(TimeAxis { place: at, times: even_times(axis.size, axis.first, axis.spacing)? });
        } else {
            return Err(invalid!("its sizes are {sizes:?}, and only one value per voxel can be shown"));
        }
    }
    let size = [0, 1, 2].map(|at| axes.get(at).map_or(1, |axis| axis.size));
    let mut grid =
        Grid { size, color_axis: None, time_axis, scene_from_grid: DAffine3::IDENTITY, warnings: Vec::new() };

    if let Some(at) = axes.iter().position(Axis::is_components) {
        let axis = &axes[at];
        if axis.is_color(sample) {
            return Ok(Grid { color_axis: Some(at), ..grid });
        }
        let reason = match axis.direction {
            Some(DVec3::ZERO) => "has no direction in space".to_owned(),
            _ => format!("is of the kind {}", text::quoted(axis.kind.as_bytes())),
        };
        return Err(invalid!("its axis of {} values {reason}, and only one value per voxel can be shown", axis.size));
    }

    let space_units = fields.get(&["space units"], quoted_words)?.unwrap_or_default();
    let axis_units: Vec<_> = axes.iter().map(|axis| axis.unit.clone()).collect();
    let axis_scale = common_unit(&axis_units, &mut grid.warnings);
    let scene_from_space =
        common_unit(&space_units, &mut grid.warnings) * fields.get(&["space"], scene_from_space)?.unwrap_or(DVec3::ONE);

    let mut steps = DVec3::AXES;
    let mut first = DVec3::ZERO;
    for (at, axis) in axes.iter().enumerate() {
        steps[at] = axis.direction.unwrap_or(steps[at] * axis.spacing * axis_scale[at]);
        first[at] = axis.first * axis_scale[at];
    }
    let [x, y, mut z] = steps.map(|step| step * scene_from_space);
    if axes.len() < 3 {
        z = x.cross(y).normalize_or_zero() * x.length();
    }
    let origin = fields.get(&["space origin"], |value| vectors(value, 1))?.map(|origin| origin[0].truncate());
    let origin = origin.filter(|origin| origin.is_finite()).unwrap_or(first);
    grid.scene_from_grid = DAffine3::from_mat3_translation(DMat3::from_cols(x, y, z), origin * scene_from_space);
    Ok(grid)
}

/// The one of four axes that runs through time. Unless one says so, that is the last that may.
fn find_time(axes: &[Axis]) -> Option<usize> {
    let candidates = (0..axes.len()).filter(|&at| axes[at].may_be_time());
    let time = candidates.max_by_key(|&at| (axes[at].kind == "time", axes[at].kind == "list"))?;
    let is_rest_space = (0..axes.len()).all(|at| at == time || !axes[at].is_components());
    (axes.len() == 4 && is_rest_space).then_some(time)
}

fn read_axes(fields: &Fields<'_>) -> Result<Vec<Axis>> {
    let count = fields.need("dimension", fields::dimension)?;
    let sizes = fields.need("sizes", |value| fields::sizes(numbers(value, count)?))?;
    let directions = fields.get(&["space directions"], |value| vectors(value, count))?;
    let units = fields.get(&["units"], quoted_words)?.unwrap_or_default();
    let numbers = |key| fields.get(&[key], |value| numbers(value, count));
    let spacings = numbers("spacings")?;
    let mins = numbers("axis mins")?;
    let maxs = numbers("axis maxs")?;
    let kinds = fields.find("kinds").unwrap_or_default();
    let centers = fields.find("centers").or(fields.find("centerings")).unwrap_or_default();

    let axis = |at: usize| {
        let known = |all: &Option<Vec<f64>>| all.as_ref().map(|all| all[at]).filter(|number| !number.is_nan());
        let word = |all: &[u8]| text::Words(all).nth(at).map(phrase).unwrap_or_default();
        // Samples lie on the ends of a node-centred axis, and half a step inside those of any other.
        let is_on_nodes = word(centers) == "node";
        let steps = if is_on_nodes { sizes[at] - 1 } else { sizes[at] };
        let by_extent = known(&mins).zip(known(&maxs)).map(|(min, max)| (max - min) / steps as f64);
        let direction = directions.as_ref().map(|all| all[at]);
        // In a space of four dimensions, the last one is time.
        let interval = direction.map(|direction| direction.w).filter(|interval| interval.is_normal());
        let spacing = known(&spacings).or(by_extent.filter(|spacing| spacing.is_normal())).or(interval).unwrap_or(1.0);
        Axis {
            size: sizes[at],
            kind: word(kinds),
            direction: direction.map(DVec4::truncate),
            spacing,
            first: known(&mins).map_or(0.0, |min| if is_on_nodes { min } else { min + spacing / 2.0 }),
            unit: units.get(at).cloned().unwrap_or_default(),
        }
    };
    Ok((0..count).map(axis).collect())
}

/// The sign of each of a space's axes in the scene, which is right-handed.
///
/// Every patient's space becomes DICOM's left-posterior-superior, which is also MetaImage's.
fn scene_from_space(value: &[u8]) -> Result<DVec3> {
    let name = phrase(value).replace(|letter: char| !letter.is_ascii_alphanumeric(), "");
    Ok(match name.trim_end_matches("time") {
        "rightanteriorsuperior" | "ras" | "rast" => DVec3::new(-1.0, -1.0, 1.0),
        "leftanteriorsuperior" | "las" | "last" | "rightdown" => DVec3::new(1.0, -1.0, 1.0),
        "leftposteriorsuperior" | "lps" | "lpst" | "scannerxyz" | "scannerxyzt" => DVec3::ONE,
        "3drighthanded" | "rightup" => DVec3::ONE,
        "3dlefthanded" => DVec3::new(1.0, 1.0, -1.0),
        _ => return Err(invalid!("{} is none of NRRD's spaces, such as left-posterior-superior", text::quoted(value))),
    })
}

/// The factors that bring three axes to one unit. That is the millimetre, unless they agree already.
fn common_unit(units: &[String], warnings: &mut Vec<String>) -> DVec3 {
    let units = &units[..units.len().min(3)];
    let named: Vec<_> = units.iter().filter(|unit| !unit.is_empty()).collect();
    let lengths: Vec<_> = named.iter().filter_map(|unit| millimetres(unit)).collect();
    if lengths.len() < named.len() && named.iter().any(|unit| *unit != named[0]) {
        warnings.push(format!("its units {units:?} are not all known lengths; if it looks stretched, give --spacing"));
    }
    if lengths.iter().all(|&length| length == lengths[0]) {
        return DVec3::ONE;
    }
    DVec3::from([0, 1, 2].map(|at| units.get(at).and_then(|unit| millimetres(unit)).unwrap_or(1.0)))
}

/// The length of a unit that has that name.
pub(in crate::read) fn millimetres(unit: &str) -> Option<f64> {
    let unit = unit.trim().to_lowercase().replace("metre", "meter");
    let singular = if unit.len() > 3 { unit.trim_end_matches('s') } else { &unit };
    Some(match singular {
        "pm" | "picometer" => 1e-9,
        "å" | "angstrom" | "ångström" => 1e-7,
        "nm" | "nanometer" => 1e-6,
        // The micro sign and the Greek letter are two characters.
        "um" | "\u{b5}m" | "\u{3bc}m" | "micron" | "micrometer" => 1e-3,
        "mm" | "millimeter" => 1.0,
        "cm" | "centimeter" => 10.0,
        "dm" | "decimeter" => 100.0,
        "m" | "meter" => 1e3,
        "km" | "kilometer" => 1e6,
        "in" | "inch" | "inche" => 25.4,
        "ft" | "foot" | "feet" => 304.8,
        _ => return None,
    })
}

/// Words in double quotes, which may be empty. People who type a header often leave the quotes out.
fn quoted_words(value: &[u8]) -> Result<Vec<String>> {
    let value = String::from_utf8_lossy(value);
    Ok(match value.contains('"') {
        true => value.split('"').skip(1).step_by(2).map(str::to_owned).collect(),
        false => value.split_whitespace().map(str::to_owned).collect(),
    })
}

/// `count` of `(x,y,z)`, `(x,y,z,t)` or of `none`, which is zero. A vector in the plane lies at z = 0.
fn vectors(mut value: &[u8], count: usize) -> Result<Vec<DVec4>> {
    let mut vectors = Vec::new();
    while !value.is_empty() && vectors.len() <= count {
        let mut vector = DVec4::ZERO;
        let rest = match (value.strip_prefix(b"none"), memchr::memchr(b')', value)) {
            (Some(rest), _) => rest,
            (None, Some(end)) if value[0] == b'(' => {
                for (axis, word) in value[1..end].split(|&byte| byte == b',').take(4).enumerate() {
                    vector[axis] = text::number(word.trim_ascii())?;
                }
                &value[end + 1..]
            }
            _ => return Err(invalid!("expected a vector such as (1,0,0), found {}", text::quoted(value))),
        };
        // Some writers spell "none" as a vector of NaN.
        vectors.push(if vector.truncate().is_nan() { DVec4::ZERO } else { vector });
        value = rest.trim_ascii();
    }
    if vectors.len() == count { Ok(vectors) } else { Err(invalid!("expected {count} vectors")) }
}
