//! The header of an NRRD file, versions 1 to 5: <https://teem.sourceforge.net/nrrd/format.html>.

use super::fields::{self, Fields, Lines, Series, count, phrase};
use super::{Data, Encoding, Header, Sample, Skip, axes};
use crate::read::error::{Result, invalid};
use crate::read::text;

/// A file that `may_be_detached` needs no blank line to end its header, and may hold some.
pub(super) fn header(file: &[u8], may_be_detached: bool) -> Result<Header> {
    let mut lines = Lines(file);
    if !lines.find(|line| !line.is_empty()).is_some_and(|line| line.starts_with(b"NRRD")) {
        return Err(invalid!("it does not start with NRRD"));
    }
    let names_data = |line: &[u8]| line.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"data"));
    let is_detached = may_be_detached && Lines(file).any(names_data);
    let mut fields = Fields::of(file);
    for line in lines.by_ref().take_while(|line| is_detached || !line.is_empty()) {
        let is_own_pair = memchr::memchr(b':', line).is_some_and(|colon| line.get(colon + 1) == Some(&b'='));
        if !line.is_empty() && !line.starts_with(b"#") && !is_own_pair {
            fields.add(line, b":")?;
            if names_data(line) && fields.find("data file").is_some_and(fields::is_list) {
                break;
            }
        }
    }

    let sample = fields.need("type", sample)?;
    let encoding = fields.need("encoding", encoding)?;
    let grid = axes::grid(&fields, sample)?;
    let is_big_endian = |value| match &*phrase(value) {
        order @ ("big" | "little") => Ok(order == "big"),
        _ => Err(invalid!("expected little or big")),
    };
    let data = match fields.get(&["data file"], |value| data_files(value, lines.0))? {
        Some(names) => Data::Files(names),
        None if may_be_detached && lines.0.trim_ascii().is_empty() => {
            return Err(invalid!("its header lacks \"data file\""));
        }
        None => fields.attached(lines.0),
    };
    Ok(Header {
        size: grid.size,
        color_axis: grid.color_axis,
        time_axis: grid.time_axis,
        sample,
        is_big_endian: sample.bytes() > 1 && encoding != Encoding::Text && fields.need("endian", is_big_endian)?,
        encoding,
        scene_from_grid: grid.scene_from_grid,
        data,
        skipped_lines: fields.get(&["line skip"], count)?.unwrap_or(0),
        skip: fields.get(&["byte skip"], fields::skip)?.unwrap_or(Skip::Leading(0)),
        warnings: grid.warnings,
    })
}

/// The files that a value names: one, those on the `following` lines, or a numbered series.
fn data_files(value: &[u8], following: &[u8]) -> Result<Vec<String>> {
    if value.is_empty() {
        Err(invalid!("it names no file"))
    } else if fields::is_list(value) {
        fields::list(following)
    } else if let Some(series) = Series::of(value)
        && let Some(&numbers) = series.numbers.first_chunk()
    {
        series.names(numbers, u64::MAX)
    } else {
        Ok(vec![text::name(value)])
    }
}

fn sample(value: &[u8]) -> Result<Sample> {
    let name = phrase(value);
    let bare = name.trim_start_matches("unsigned ").trim_start_matches("signed ").trim_start_matches('u');
    let integer = if name.starts_with('u') { Sample::Unsigned } else { Sample::Signed };
    Ok(match bare.trim_end_matches("_t").trim_end_matches(" int") {
        "char" | "int8" => integer(1),
        "short" | "int16" => integer(2),
        "int" | "int32" => integer(4),
        "longlong" | "long long" | "int64" => integer(8),
        "float" => Sample::Float(4),
        "double" => Sample::Float(8),
        _ => return Err(invalid!("{} is no type of number", text::quoted(value))),
    })
}

fn encoding(value: &[u8]) -> Result<Encoding> {
    match &*phrase(value) {
        "raw" => Ok(Encoding::Raw),
        "gzip" | "gz" => Ok(Encoding::Gzip),
        "ascii" | "text" | "txt" => Ok(Encoding::Text),
        "hex" => Ok(Encoding::Hex),
        _ => Err(invalid!("{} cannot be read; save the volume as raw, gzip or ascii", text::quoted(value))),
    }
}
