//! The header of a MetaImage file, as MetaIO reads it for ITK and VTK.

use glam::{DAffine3, DMat3, DVec3};

use super::fields::{self, Fields, Lines, Series, count, first_numbers, phrase};
use super::{Data, Encoding, Header, Sample, Skip, TimeAxis, even_times};
use crate::read::error::{Result, invalid};
use crate::read::text;

// Where a header has several keys of one list, MetaIO takes the one that comes first here.
const SPACING_KEYS: [&str; 2] = ["ElementSpacing", "ElementSize"];
const ORIGIN_KEYS: [&str; 5] = ["ElementOrigin", "ImagePosition", "Origin", "Position", "Offset"];
const DIRECTION_KEYS: [&str; 4] = ["ElementDirection", "TransformMatrix", "Rotation", "Orientation"];

pub(super) fn header(file: &[u8]) -> Result<Header> {
    let mut lines = Lines(file);
    let mut fields = Fields::of(file);
    for line in lines.by_ref().filter(|line| !line.is_empty() && !line.starts_with(b"#")) {
        fields.add(line, b"=:")?;
        // The data file ends the header, unless somebody typed more after its name.
        if fields.find("ElementDataFile").is_some_and(|value| is_local(value) || fields::is_list(value)) {
            break;
        }
    }

    let axes = fields.need("NDims", fields::dimension)?;
    let sizes = fields.need("DimSize", |value| fields::sizes(first_numbers(value, axes)?))?;
    let size = [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1));
    let sample = fields.need("ElementType", sample)?;
    let channels = fields.get(&["ElementNumberOfChannels"], count)?.unwrap_or(1);
    let time_axis = time_axis(&fields, &sizes)?;
    let is_flat = size[2] == 1 && time_axis.is_none();
    let is_picture = (3..=4).contains(&channels) && is_flat && matches!(sample, Sample::Unsigned(1 | 2));
    if channels != 1 && !is_picture || sizes.iter().skip(4).any(|&size| size > 1) {
        return Err(invalid!(
            "it has several channels or more than four axes, and only one value per voxel can be shown"
        ));
    }

    let data = fields.need("ElementDataFile", |value| match is_local(value) {
        true => Ok(fields.attached(lines.0)),
        false => data_files(value, lines.0, &sizes),
    })?;
    let mut skip = fields.get(&["HeaderSize"], fields::skip)?.unwrap_or(Skip::Leading(0));
    if let (Data::Attached { .. }, Skip::Leading(bytes)) = (&data, &mut skip) {
        // MetaIO counts from the start of the file. A size that ends within the header can only count from its end.
        *bytes = bytes.checked_sub((file.len() - lines.0.len()) as u64).unwrap_or(*bytes);
    }
    let flag = |keys: &[&str]| {
        fields.get(keys, |value| match &*phrase(value) {
            "true" | "t" | "1" => Ok(true),
            "false" | "f" | "0" => Ok(false),
            _ => Err(invalid!("expected True or False")),
        })
    };
    let mut warnings = Vec::new();
    Ok(Header {
        size: if is_picture { [channels, size[0], size[1]] } else { size },
        color_axis: is_picture.then_some(0),
        time_axis,
        sample,
        is_big_endian: flag(&["BinaryDataByteOrderMSB", "ElementByteOrderMSB"])? == Some(true),
        encoding: match (flag(&["BinaryData"])?, flag(&["CompressedData"])?) {
            (Some(false), _) => Encoding::Text,
            (_, Some(true)) => Encoding::Zlib,
            _ => Encoding::Raw,
        },
        scene_from_grid: scene_from_grid(&fields, axes, &mut warnings)?,
        data,
        skipped_lines: 0,
        skip,
        warnings,
    })
}

fn is_local(value: &[u8]) -> bool {
    value.eq_ignore_ascii_case(b"local")
}

/// The fourth axis, if it has several steps.
fn time_axis(fields: &Fields<'_>, sizes: &[u64]) -> Result<Option<TimeAxis>> {
    let Some(&steps) = sizes.get(3).filter(|&&steps| steps > 1) else { return Ok(None) };
    let fourth = |keys: &[&str]| fields.get(keys, |value| Ok(first_numbers(value, 4)?[3]));
    let first = fourth(&ORIGIN_KEYS)?.unwrap_or(0.0);
    let interval = fourth(&SPACING_KEYS)?.unwrap_or(1.0);
    Ok(Some(TimeAxis { place: 3, times: even_times(steps, first, interval)? }))
}

fn scene_from_grid(fields: &Fields<'_>, axes: usize, warnings: &mut Vec<String>) -> Result<DAffine3> {
    let list = |keys: &[&str], count| fields.get(keys, |value| first_numbers(value, count));
    let spacings = list(&SPACING_KEYS, axes)?.unwrap_or(vec![1.0; axes]);
    let origin = list(&ORIGIN_KEYS, axes)?.unwrap_or_default();
    let directions = list(&DIRECTION_KEYS, axes * axes)?;

    // ITK ignores these letters too. Some programs name where each axis starts and others where it ends, and the two
    // readings are mirror images. Under one or the other, RAI and LPS mean the directions that we take anyway.
    let letters = fields.find("AnatomicalOrientation").map(phrase).unwrap_or_default();
    if directions.is_none() && !["", "rai", "lps"].contains(&letters.trim_matches('?')) {
        let letters = text::quoted(letters.to_uppercase().as_bytes());
        warnings.push(format!(
            "its AnatomicalOrientation {letters} is not used, as programs disagree on which way the letters point; \
             add a TransformMatrix to be sure of left and right"
        ));
    }

    let vector = |numbers: &[f64]| DVec3::from([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0.0)));
    let [x, y, z] = [0, 1, 2].map(|axis| {
        let direction = directions.as_ref().filter(|_| axis < axes).map(|all| vector(&all[axis * axes..][..axes]));
        direction.unwrap_or(DVec3::AXES[axis]) * spacings.get(axis).unwrap_or(&spacings[0])
    });
    Ok(DAffine3::from_mat3_translation(DMat3::from_cols(x, y, z), vector(&origin)))
}

/// The files that a value names: one, those on the `following` lines, or a numbered series. Spare names are dropped.
fn data_files(value: &[u8], following: &[u8], sizes: &[u64]) -> Result<Data> {
    let slices = sizes[sizes.len() - 1];
    if value.is_empty() {
        Err(invalid!("it names no file"))
    } else if fields::is_list(value) {
        // "LIST 2D" says how many axes each file holds.
        let stated = value.iter().find(|byte| byte.is_ascii_digit()).map(|digit| usize::from(digit - b'0'));
        let file_axes = stated.filter(|axes| (1..sizes.len()).contains(axes)).unwrap_or(sizes.len() - 1);
        let files = sizes[file_axes..].iter().fold(1, |files: u64, &size| files.saturating_mul(size));
        let mut names = fields::list(following)?;
        names.truncate(files as usize);
        Ok(Data::Files(names))
    } else if let Some(series) = Series::of(value) {
        let more = slices.min(u32::MAX.into()) as i64 - 1;
        let numbers = match series.numbers[..] {
            [] => [1, 1 + more, 1],
            [first] => [first, first + more, 1],
            [first, last] => [first, last, ((last - first) / (more + 1)).max(1)],
            [.., first, last, step] => [first, last, step],
        };
        series.names(numbers, slices).map(Data::Files)
    } else {
        Ok(Data::FileOrCompressed(text::name(value)))
    }
}

/// MetaIO's long has 32 bits on every system.
fn sample(value: &[u8]) -> Result<Sample> {
    let name = phrase(value);
    let name = name.trim_start_matches("met_").trim_end_matches("_array");
    let integer = if name.starts_with('u') { Sample::Unsigned } else { Sample::Signed };
    Ok(match name.trim_start_matches('u') {
        "char" | "ascii_char" => integer(1),
        "short" => integer(2),
        "int" | "long" => integer(4),
        "long_long" => integer(8),
        "float" => Sample::Float(4),
        "double" => Sample::Float(8),
        _ => return Err(invalid!("{} is no type of number", text::quoted(value))),
    })
}
