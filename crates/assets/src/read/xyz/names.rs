//! The line that names the columns of a table, as ParaView, CloudCompare, surveyors' programs and people write it.

use super::columns::{Columns, list};
use super::rows::{self, Rows, Separator};
use super::sample::Sample;
use crate::read::error::{Result, invalid};

/// Words that may end a name, as in "x_m" or "Easting in ft".
const UNITS: [&str; 17] = [
    "m", "mm", "cm", "km", "um", "µm", "nm", "ft", "usft", "feet", "in", "meters", "metres", "meter", "metre", "px",
    "deg",
];
/// What may stand before or after the axis in the name of a coordinate. ParaView's "Points" comes first, because its
/// tables may also have data called x.
const POSITION_STEMS: [&str; 12] = [
    "points",
    "",
    "point",
    "pos",
    "position",
    "coord",
    "coords",
    "coordinate",
    "coordinates",
    "location",
    "vertex",
    "p",
];
const NORMAL_STEMS: [&str; 4] = ["n", "normal", "normals", "norm"];
const COLOR_STEMS: [&str; 9] = ["", "rgb", "rgba", "color", "colors", "colour", "colours", "diffuse", "f"];

const EASTINGS: [&str; 5] = ["easting", "east", "e", "x", "eastings"];
const NORTHINGS: [&str; 5] = ["northing", "north", "n", "y", "northings"];
const LONGITUDES: [&str; 4] = ["longitude", "lon", "long", "lng"];
const LATITUDES: [&str; 2] = ["latitude", "lat"];
const HEIGHTS: [&str; 13] =
    ["z", "elevation", "elev", "height", "altitude", "alt", "level", "rl", "el", "h", "ht", "up", "u"];

pub(super) struct Names<'a> {
    /// The line itself, trimmed.
    pub line: &'a [u8],
    pub is_remark: bool,
    pub separator: Separator,
    /// In lower case, and without units, spaces and punctuation.
    names: Vec<String>,
    /// Each reading of the position that is as good as the first.
    positions: Vec<Position>,
}

#[derive(Clone, Copy)]
struct Position {
    x: usize,
    y: usize,
    z: Option<usize>,
    is_certain: bool,
}

impl<'a> Names<'a> {
    /// `None` unless the row that starts `text` names coordinates.
    pub fn of(text: &'a [u8]) -> Option<Self> {
        let line = rows::first_line(text).trim_ascii();
        let text = &text[text.iter().take_while(|byte| b"#/% ".contains(byte)).count()..];
        // A word may introduce the names, as in "Columns: x y z".
        let introduction = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let text = text[introduction..].strip_prefix(b": ").unwrap_or(text);
        // Spaces also occur within names, and are the last separator to be tried.
        Separator::ALL.into_iter().find_map(|separator| {
            let names = split(text, separator);
            let positions = positions(&names);
            let is_remark = rows::is_remark(line);
            // Prose may well mention an x and a y.
            let is_clear = |position: &Position| position.z.is_some() || !is_remark && separator != Separator::Space;
            positions.first().is_some_and(is_clear).then_some(Self { line, is_remark, separator, names, positions })
        })
    }

    pub fn position_columns(&self) -> impl Iterator<Item = usize> {
        let Position { x, y, z, .. } = self.positions[0];
        [x, y].into_iter().chain(z)
    }

    /// Whether each name stands over one cell of rows that are split at every tab.
    pub fn fits_tabs(&self, sample: &Sample) -> bool {
        let named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let has_gaps = self.names[..named].iter().skip(1).any(String::is_empty);
        let is_split = |row: &Vec<_>| row.len() > self.position_columns().max().unwrap_or(0);
        let is_exact = sample.rows.iter().all(|row| row.len() == self.names.len());
        let is_close = !has_gaps && sample.width() <= self.names.len() && sample.rows.iter().all(is_split);
        self.separator == Separator::Tab && (is_exact || is_close)
    }

    /// `None` for a comment that turns out not to describe the rows.
    pub fn columns(
        mut self,
        sample: &Sample,
        separator: Separator,
        first_row: &[u8],
        warnings: &mut Vec<String>,
    ) -> Result<Option<Columns>> {
        if self.separator == Separator::Tab && separator == Separator::Space {
            self.names.retain(|name| !name.is_empty());
            self.positions = positions(&self.names);
        }
        let width = sample.width();
        let has_row_name = first_row.trim_ascii_start().starts_with(b"\"") && self.line.starts_with(b"\"");
        if has_row_name && width == self.names.len() + 1 {
            // R writes a name for each row, and no name for that column.
            self.names.insert(0, String::new());
        } else if self.separator == Separator::Space && self.names.len() > width {
            // Words that are no names may come first, as in "the columns are x y z".
            let excess = self.names.len() - width;
            let first = self.position_columns().min().unwrap_or(0);
            if first >= excess && self.position_columns().max() >= Some(width) {
                self.names.drain(..excess);
            } else if first > 0 && self.is_remark {
                return Ok(None);
            }
        }

        let positions = positions(&self.names);
        let Some(&Position { x, y, z, is_certain }) = positions.first() else { return Ok(None) };
        let holds_numbers = |&index: &usize| Some(sample.column(index)).is_some_and(|it| !it.is_text && !it.is_empty);
        let Some(height) = z.or_else(|| Some(x.max(y) + 1).filter(holds_numbers)) else {
            return Err(invalid!("it names two coordinates and no height; add a column named z"));
        };
        if let Some(Position { x: other_x, y: other_y, z: Some(other_z), .. }) = positions.get(1) {
            return Err(invalid!(
                "the position could be in columns {} or in columns {}; name the right ones x, y and z",
                list([x, y, height]),
                list([*other_x, *other_y, *other_z])
            ));
        }
        let columns = Columns {
            position: [x, y, height],
            normal: NORMAL_STEMS.iter().find_map(|stem| vector(&self.names, stem, &[XYZ, INDICES])),
            color: COLOR_STEMS.iter().find_map(|stem| vector(&self.names, stem, &[RGB, RED_GREEN_BLUE, INDICES])),
        };
        let is_repeated = |column: usize| self.names.iter().filter(|name| **name == self.names[column]).count() > 1;
        if !is_certain || z.is_none() || is_repeated(x) {
            warnings.push(columns.guess_warning());
        }
        if LONGITUDES.contains(&&*self.names[x]) {
            warnings.push("its degrees are drawn as lengths; export eastings and northings for the true shape".into());
        }
        Ok(Some(columns))
    }
}

fn split(text: &[u8], separator: Separator) -> Vec<String> {
    let cells = Rows::first(text, separator);
    let mut names: Vec<_> = cells.iter().map(|cell| bare(cell)).collect();
    if separator == Separator::Space {
        // What was only a unit, as in "x (m)", is no column. Nor is the second word of "Point ID".
        let mut is_quoted_empty = cells.iter().map(|cell| cell.is_empty());
        names.retain(|name| is_quoted_empty.next() == Some(true) || !name.is_empty());
        names.dedup_by(|second, first| first == "point" && ["id", "number", "no", "name"].contains(&&**second));
    }
    names
}

fn bare(cell: &[u8]) -> String {
    let name = String::from_utf8_lossy(cell).to_lowercase();
    // A number in brackets is a component, as in "Points[0]". Anything else there is a unit.
    let is_unit = |&(at, _): &(usize, &str)| !name[at + 1..].starts_with(|next: char| next.is_ascii_digit());
    let name = &name[..name.match_indices(['(', '[']).find(is_unit).map_or(name.len(), |(at, _)| at)];
    let mut words: Vec<_> = name.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    while words.len() > 1 && words.last().is_some_and(|word| UNITS.contains(word)) {
        words.pop();
    }
    words.concat()
}

type Components = [&'static str; 3];
const XYZ: Components = ["x", "y", "z"];
const INDICES: Components = ["0", "1", "2"];
const RGB: Components = ["r", "g", "b"];
const RED_GREEN_BLUE: Components = ["red", "green", "blue"];

/// The columns whose names are `stem` before or after each of three components.
fn vector(names: &[String], stem: &str, spellings: &[Components]) -> Option<[usize; 3]> {
    // Bare digits are numbers, not names.
    spellings.iter().filter(|&&components| components != INDICES || !stem.is_empty()).find_map(|components| {
        let [first, second, third] = components.map(|component| {
            let is_it =
                |name: &String| [name.strip_suffix(component), name.strip_prefix(component)].contains(&Some(stem));
            names.iter().position(is_it)
        });
        Some([first?, second?, third?])
    })
}

fn positions(names: &[String]) -> Vec<Position> {
    let whole = |[x, y, z]: [usize; 3], is_certain| Position { x, y, z: Some(z), is_certain };
    // "p0" is as likely a pressure.
    let known = |stem: &&str| vector(names, stem, if *stem == "p" { &[XYZ] } else { &[XYZ, INDICES] });
    if let Some(columns) = POSITION_STEMS.iter().find_map(known) {
        return vec![whole(columns, true)];
    }

    let exactly = |spellings: &[&str]| spellings.iter().find_map(|wanted| names.iter().position(|name| name == wanted));
    let ending = |endings: &[&str]| names.iter().position(|name| endings.iter().any(|ending| name.ends_with(ending)));
    let east = exactly(&EASTINGS).or_else(|| ending(&["easting"]));
    let north = exactly(&NORTHINGS).or_else(|| ending(&["northing"]));
    if let Some((x, y)) = east.zip(north).or_else(|| exactly(&LONGITUDES).zip(exactly(&LATITUDES))) {
        let named = exactly(&HEIGHTS).or_else(|| ending(&["elevation"]));
        return vec![Position { x, y, z: named.or_else(|| ending(&["height"])), is_certain: named.is_some() }];
    }

    // Any other vector may be the position, as "centroid_x" is.
    let stems = names.iter().filter_map(|name| name.strip_suffix('x').or(name.strip_prefix('x')));
    let others =
        stems.filter(|stem| !NORMAL_STEMS.contains(stem)).take(16).filter_map(|stem| vector(names, stem, &[XYZ]));
    let mut others: Vec<_> = others.collect();
    others.dedup();
    others.into_iter().map(|columns| whole(columns, false)).collect()
}
