//! What separates the columns of a table of points, and what each holds. No standard says either.

use glam::DVec3;

use super::is_remark;
use crate::read::error::Result;
use crate::read::text::{self, Words};

/// Rows that decide what unnamed columns hold.
const SAMPLE_ROWS: usize = 1000;
/// Columns after these are never looked at.
const MOST_COLUMNS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Space,
    Comma,
    Semicolon,
}

impl Separator {
    /// A comma is a decimal point if the line has three columns without it, as "1,5 2,5 3,5" has.
    pub fn of(line: &[u8]) -> Self {
        let stands_alone = |word: &&[u8]| {
            let is_decimal = || Self::Space.number(word).is_ok() && !word.starts_with(b",") && !word.ends_with(b",");
            !word.contains(&b',') || is_decimal()
        };
        if line.contains(&b';') {
            Self::Semicolon
        } else if line.contains(&b',') && Words(line).take(3).filter(stands_alone).count() < 3 {
            Self::Comma
        } else {
            Self::Space
        }
    }

    #[inline]
    pub fn fields(self, line: &[u8]) -> impl Iterator<Item = &[u8]> {
        let fields = line.split(move |&byte| match self {
            Self::Space => byte.is_ascii_whitespace(),
            Self::Comma => byte == b',',
            Self::Semicolon => byte == b';',
        });
        fields.filter(move |field| self != Self::Space || !field.is_empty()).map(|field| match field.trim_ascii() {
            [b'"', inner @ .., b'"'] => inner,
            bare => bare,
        })
    }

    #[inline]
    pub fn number(self, field: &[u8]) -> Result<f64> {
        if let Ok(number) = fast_float2::parse(field) {
            return Ok(number);
        }
        let dotted: Vec<u8> = field.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
        fast_float2::parse(dotted).or_else(|_| text::number(field))
    }
}

pub(super) struct Columns {
    pub separator: Separator,
    pub position: [usize; 3],
    pub normal: Option<[usize; 3]>,
    pub color: Option<[usize; 3]>,
}

impl Columns {
    /// `body` starts with a point, and `above` is the line before it.
    pub fn of(above: Option<&[u8]>, body: &[u8], extension: &str, warnings: &mut Vec<String>) -> Self {
        let separator = Separator::of(text::lines(body).next().unwrap_or_default());
        above
            .and_then(|line| Self::named(line, separator))
            .unwrap_or_else(|| Self::guessed(body, separator, extension, warnings))
    }

    /// `None` unless `line` names the three coordinates.
    pub fn named(line: &[u8], separator: Separator) -> Option<Self> {
        let line = &line[line.iter().take_while(|byte| b"#/ ".contains(byte)).count()..];
        // A unit may follow the name, as in "X (m)" or "x[mm]".
        let bare = |field: &[u8]| {
            field.split(|byte| b"([".contains(byte)).next().map(|name| name.trim_ascii().to_ascii_lowercase())
        };
        let names = separator.fields(line).take(MOST_COLUMNS).filter_map(bare);
        let names: Vec<_> = names.filter(|name| separator != Separator::Space || !name.is_empty()).collect();
        let triple = |spellings: &[[&str; 3]]| {
            spellings.iter().find_map(|spelling| {
                let [x, y, z] = spelling.map(|wanted| names.iter().position(|name| name == wanted.as_bytes()));
                Some([x?, y?, z?])
            })
        };
        Some(Self {
            separator,
            position: triple(&[
                ["x", "y", "z"],
                ["easting", "northing", "elevation"],
                ["easting", "northing", "height"],
            ])?,
            normal: triple(&[
                ["nx", "ny", "nz"],
                ["normal_x", "normal_y", "normal_z"],
                ["normalx", "normaly", "normalz"],
            ]),
            color: triple(&[["r", "g", "b"], ["red", "green", "blue"], ["rf", "gf", "bf"]]),
        })
    }

    /// After the position, three columns of unit length are a normal, and three in a range of colours are a colour.
    fn guessed(body: &[u8], separator: Separator, extension: &str, warnings: &mut Vec<String>) -> Self {
        let row =
            |line| separator.fields(line).take(MOST_COLUMNS).map_while(|field| separator.number(field).ok()).collect();
        let rows = text::lines(body).filter(|line| !is_remark(line)).take(SAMPLE_ROWS).map(row);
        let rows: Vec<Vec<f64>> = rows.filter(|row: &Vec<f64>| row.len() >= 3).collect();
        let width = rows.first().map_or(0, Vec::len);
        if width > 3 && rows.len() > 2 && rows.windows(2).all(|pair| pair[1][0] == pair[0][0] + 1.0) {
            warnings.push("its first column is read as x, but counts up like point numbers; name the columns".into());
        }
        // Short rows are reported when they are parsed, and rows of holes say nothing.
        let triples = |first: usize| {
            rows.iter()
                .filter_map(move |row| Some(DVec3::from_slice(row.get(first..first + 3)?)))
                .filter(|triple| triple.is_finite())
        };
        let starts = || 3..width.saturating_sub(2);

        let is_unit = |triple: DVec3| (triple.length() - 1.0).abs() < 0.01;
        let is_normal = |&first: &usize| {
            triples(first).any(is_unit) && triples(first).all(|triple| is_unit(triple) || triple == DVec3::ZERO)
        };
        let normal = starts().filter(|_| extension != "xyzrgb").find(is_normal);

        let is_color = |&first: &usize| {
            let within =
                |white: f64| triples(first).all(|triple| triple.min_element() >= 0.0 && triple.max_element() <= white);
            let is_free = normal.is_none_or(|normal| normal.abs_diff(first) >= 3);
            is_free && (within(1.0) || within(65_535.0) && triples(first).all(|triple| triple == triple.round()))
        };
        // Scanners put an intensity before the colour; other programs put an alpha, which does not vary, after it.
        let ends_in_alpha = rows.iter().all(|row| row.get(6) == rows[0].get(6));
        let has_intensity = width == 7 && (extension == "pts" || !ends_in_alpha);
        let color = has_intensity.then_some(4).into_iter().chain(starts()).find(is_color);

        let triple = |first: usize| [first, first + 1, first + 2];
        Self { separator, position: triple(0), normal: normal.map(triple), color: color.map(triple) }
    }

    /// How many columns a row must have.
    #[inline]
    pub fn needed(&self) -> usize {
        let used = [Some(self.position), self.normal, self.color].into_iter().flatten().flatten();
        used.max().map_or(0, |last| last + 1)
    }
}
