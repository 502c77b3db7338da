//! What the columns of a table without names hold, judged by their values.

use glam::DVec3;

use super::colors;
use super::columns::{Columns, list};
use super::sample::{Column, Sample};
use crate::read::error::{Cause, Result, invalid};

/// Colours and normals are looked for in this many columns after the position.
const MOST_ATTRIBUTES: usize = 16;

/// `title` is the file's name and all that stands above its points, in upper case.
pub(super) fn columns(sample: &Sample, extension: &str, title: &str, warnings: &mut Vec<String>) -> Result<Columns> {
    let filled: Vec<_> = (0..sample.width()).map(|index| sample.column(index)).filter(|it| !it.is_empty).collect();
    let Some(first) = filled.windows(3).position(|three| three.iter().all(|column| !column.is_text)) else {
        // Reading the points then says which cell is wrong.
        return Ok(Columns { position: [0, 1, 2], normal: None, color: None });
    };
    // These formats fix the place of the position, and of what usually follows it.
    let is_fixed = ["pts", "xyzn", "xyzrgb"].contains(&extension);
    let order = ["PNEZ", "PENZ"].into_iter().find(|order| title.contains(order));
    let is_numbered = first == 0 && !is_fixed && starts_with_point_numbers(&filled, extension, order.is_some())?;
    let first = first + usize::from(is_numbered);

    let (position, rest) = filled[first..].split_at(3);
    let [mut x, mut y, z] = indices(position);
    if first > 0 && is_northing_first(position, rest, order)? {
        std::mem::swap(&mut x, &mut y);
    }
    let Attributes { normal, color, .. } = attributes(rest, position, extension)?;
    let at = |start: usize| indices(&rest[start..]);
    let columns = Columns { position: [x, y, z], normal: normal.map(at), color: color.map(at) };

    let is_standard = match (extension, rest.len()) {
        (_, 0) | ("pts", 1) => true,
        ("pts", 4) => color == Some(1),
        ("xyzn", 3) => normal.is_some(),
        ("xyzrgb", 3) => color.is_some(),
        _ => false,
    };
    if columns.position != [0, 1, 2] || !is_standard {
        warnings.push(columns.guess_warning());
    }
    Ok(columns)
}

fn indices(columns: &[Column]) -> [usize; 3] {
    [0, 1, 2].map(|place| columns[place].index)
}

/// Whether the first column numbers the points. If it may as well be x, that is an error.
fn starts_with_point_numbers(columns: &[Column], extension: &str, is_survey: bool) -> Result<bool> {
    let [numbers, x, y, z, rest @ ..] = columns else { return Ok(false) };
    if z.is_text {
        return Ok(false);
    }
    let has_description = rest.first().is_some_and(|column| column.is_text);
    let stands_out = !numbers.has_decimals && x.has_decimals && y.has_decimals;
    // A surveyor may use a number twice, but the x of a grid repeats all the time.
    let count = numbers.finite().count();
    let are_distinct = numbers.distinct() == count || stands_out && 2 * numbers.distinct() > count;
    if is_survey || has_description && !numbers.has_decimals && are_distinct {
        return Ok(true);
    }
    let counts_up = numbers.share_of_steps(|step| step == 1.0).is_some_and(|share| share >= 0.5);
    let ascends = numbers.share_of_steps(|step| step > 0.0) == Some(1.0);
    if !(counts_up && !numbers.has_decimals || ascends && stands_out && z.has_decimals) {
        return Ok(false);
    }
    // A colour or a normal that needs the fourth column shows that the position ends before it.
    let evidence = |columns: &[Column]| candidates(columns, "").iter().map(|reading| reading.evidence).max();
    if evidence(&columns[3..]) > evidence(rest) {
        return Ok(false);
    }
    // A height is written as the other coordinates are, so whole numbers there are the values along a line.
    let is_on_map = !x.lies_within(-1e4, 1e4) && !y.lies_within(-1e4, 1e4);
    let has_values = stands_out && !z.has_decimals && !z.is_constant() && !is_on_map;
    if has_values && (extension == "xyz" || numbers.finite().next() == Some(0.0)) {
        return Ok(false);
    }
    // Two rows whose x differs by one say nothing.
    if stands_out || numbers.values.len() < 3 {
        return Ok(stands_out);
    }
    Err(invalid!(
        "its first column could be x or hold point numbers; \
         name the columns in a line above the points, such as \"id x y z\" or \"x y z value\""
    ))
}

/// Surveyors follow a point's number with the easting and the northing, in either order.
fn is_northing_first(position: &[Column], rest: &[Column], stated_order: Option<&str>) -> Result<bool> {
    // In UTM and the grids like it, eastings have six digits, and northings seven outside the tropics.
    let is_grid = |east: &Column, north: &Column| east.lies_within(1e5, 9e5) && north.lies_within(1e6, 1e7);
    match stated_order {
        Some(order) => Ok(order == "PNEZ"),
        None if is_grid(&position[0], &position[1]) => Ok(false),
        None if is_grid(&position[1], &position[0]) => Ok(true),
        None if rest.first().is_some_and(|description| description.is_text) => Err(invalid!(
            "it could be PNEZD or PENZD, and one is the mirror image of the other; \
             name the columns in a line above the points, as \"P,N,E,Z,D\" or \"P,E,N,Z,D\""
        )),
        None => Ok(false),
    }
}

/// One reading of the columns after the position: where among them a normal and a colour start.
#[derive(Clone, Copy)]
struct Attributes {
    normal: Option<usize>,
    color: Option<usize>,
    /// The higher, the less likely it is that the values fit by chance.
    evidence: u32,
}

/// Every reading that fits, the one without attributes included.
fn candidates(columns: &[Column], extension: &str) -> Vec<Attributes> {
    let triples =
        || columns.windows(3).take(MOST_ATTRIBUTES).enumerate().filter(|(_, it)| !it.iter().any(|it| it.is_text));
    let found = |evidence: &dyn Fn(usize, &[Column]) -> Option<u32>| {
        let fitting = triples().filter_map(|(start, triple)| Some((Some(start), evidence(start, triple)?)));
        [(None, 0)].into_iter().chain(fitting).collect::<Vec<_>>()
    };
    let normals = found(&|_, triple| normal_evidence(triple).filter(|_| extension != "xyzrgb"));
    let has_black = triples().any(|(_, triple)| triple.iter().all(Column::is_zero));
    let colors = found(&|start, triple| {
        // Beside a colour of zeros, one scalar and two of those zeros are not a colour.
        let zeros = triple.iter().filter(|column| column.is_zero()).count();
        if has_black && zeros == 2 && !triple.iter().all(Column::is_constant) {
            return None;
        }
        let is_in_place = match extension {
            "xyzrgb" => start == 0,
            // PTS has an intensity before the colour.
            "pts" => start == 1 && matches!(columns.len(), 4 | 7),
            _ => false,
        };
        let evidence = colors::evidence(triple, is_in_place).filter(|_| extension != "xyzn" || start > 0)?;
        Some(evidence + if is_in_place { 5 } else { 0 })
    });

    let mut readings = Vec::new();
    for &(normal, for_normal) in &normals {
        for &(color, for_color) in &colors {
            if normal.zip(color).is_none_or(|(normal, color)| normal.abs_diff(color) >= 3) {
                readings.push(Attributes { normal, color, evidence: for_normal + for_color });
            }
        }
    }
    readings
}

fn attributes(columns: &[Column], position: &[Column], extension: &str) -> Result<Attributes> {
    let mut best = candidates(columns, extension);
    let most = best.iter().map(|reading| reading.evidence).max();
    best.retain(|reading| Some(reading.evidence) == most);
    best.sort_by_key(|reading| reading.color.unwrap_or(usize::MAX));
    best.dedup_by_key(|reading| reading.color);
    let mut starts: Vec<_> = best.iter().filter_map(|reading| reading.color).collect();
    if starts.len() < 2 {
        return Ok(best[0]);
    }

    // Among columns of nothing but ones and zeros, a colour is too unlikely to ask about.
    let is_flag = |column: &Column| column.is_whole() && column.lies_within(0.0, 1.0);
    if starts.iter().all(|&start| columns[start..][..3].iter().all(is_flag)) {
        return Ok(Attributes { color: None, ..best[0] });
    }
    colors::narrow(&mut starts, columns, position);
    if let [first, second, ..] = starts[..] {
        return Err(two_colors(&columns[first..], &columns[second..]));
    }
    best.retain(|reading| reading.color == Some(starts[0]));
    Ok(best[0])
}

fn two_colors(first: &[Column], second: &[Column]) -> Cause {
    invalid!(
        "the colour could be in columns {} or in columns {}; \
         name the columns in a line above the points, such as \"x y z r g b intensity\" or \"x y z intensity r g b\"",
        list(indices(first)),
        list(indices(second))
    )
}

/// `None` unless each row has unit length or is zero.
fn normal_evidence(triple: &[Column]) -> Option<u32> {
    let vector = |row: usize| DVec3::from([0, 1, 2].map(|axis| triple[axis].values[row]));
    let vectors = || (0..triple[0].values.len()).map(vector).filter(|it| it.is_finite() && *it != DVec3::ZERO);
    let fits = vectors().next().is_some() && vectors().all(|vector| (vector.length() - 1.0).abs() < 0.01);
    // Ones and zeros may as well be flags.
    fits.then(|| if triple.iter().all(Column::is_whole) { 3 } else { 6 })
}
