//! The units in the well-known text of a coordinate reference system: OGC's versions 1 and 2, and Esri's dialect.

use super::{Crs, FOOT_M, Plane, US_SURVEY_FOOT_M, plausible};

const PLANAR: [&str; 8] =
    ["PROJCS", "PROJCRS", "PROJECTEDCRS", "LOCAL_CS", "ENGCRS", "ENGINEERINGCRS", "GEOCCS", "GEODCRS"];
const GEOGRAPHIC: [&str; 3] = ["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS"];
const VERTICAL: [&str; 4] = ["VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"];
/// No real text nests deeper.
const MAX_DEPTH: usize = 32;

/// Text that is cut short or malformed gives what it has said until there.
pub fn parse(text: &str) -> Crs {
    let bare = without_names(&text.to_ascii_uppercase());
    let mut crs = Crs::default();
    let mut keywords: Vec<&str> = Vec::new();
    for token in bare.split_inclusive(['[', '(', ']', ')', ',']) {
        let word = token.trim_end_matches(['[', '(', ']', ')', ',']).trim();
        if token.ends_with(['[', '(']) {
            keywords.push(word);
        } else if let Ok(number) = word.parse() {
            crs = crs.or(of_number(&keywords, number));
        }
        if token.ends_with([']', ')']) {
            keywords.pop();
        }
        if keywords.len() > MAX_DEPTH {
            break;
        }
    }
    crs
}

/// Removes what is in quotes, which may hold any character. The name of a foot becomes its size, and so precedes the size
/// that the text gives: Global Mapper writes 1 there for heights in feet.
fn without_names(text: &str) -> String {
    let replace = |(index, piece): (usize, &str)| match piece {
        _ if index % 2 == 0 => piece.to_owned(),
        "FOOT" | "FEET" | "INTERNATIONAL FOOT" => FOOT_M.to_string(),
        "US SURVEY FOOT" | "US SURVEY FEET" | "FOOT_US" => US_SURVEY_FOOT_M.to_string(),
        _ => String::new(),
    };
    text.split('"').enumerate().map(replace).collect()
}

/// What a number says of the units. `keywords` are those of the brackets around it, the outermost first.
fn of_number(keywords: &[&str], number: f64) -> Crs {
    let ([outer @ .., system, "AXIS", unit] | [outer @ .., system, unit]) = keywords else { return Crs::default() };
    let is_unit = matches!(*unit, "UNIT" | "LENGTHUNIT" | "ANGLEUNIT");
    // Other systems than the file's own are named as the base of its projection, and as the target of a transformation.
    let is_other = outer.contains(&"TARGETCRS") || outer.iter().any(|keyword| PLANAR.contains(keyword));
    let plane = |plane| Crs { plane, height_units: None };
    match *unit {
        _ if !is_unit => Crs::default(),
        // Esri puts the vertical system inside the projected one.
        _ if VERTICAL.contains(system) => Crs { plane: None, height_units: plausible(number) },
        _ if is_other => Crs::default(),
        "ANGLEUNIT" => plane((GEOGRAPHIC.contains(system) || *system == "GEODCRS").then_some(Plane::Degrees)),
        "UNIT" if GEOGRAPHIC.contains(system) => plane(Some(Plane::Degrees)),
        _ if GEOGRAPHIC.contains(system) => Crs { plane: None, height_units: plausible(number) },
        _ if PLANAR.contains(system) => plane(plausible(number).map(Plane::Lengths)),
        _ => Crs::default(),
    }
}
