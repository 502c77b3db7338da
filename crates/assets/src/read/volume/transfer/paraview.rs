//! ParaView's colour maps, as it exports them in JSON.

use serde::Deserialize;

use super::{TransferFile, add};
use crate::read::error::{Result, invalid};
use crate::volume::{Transfer, stretch};

#[derive(Deserialize)]
struct Map {
    /// A value and its colour, again and again.
    #[serde(rename = "RGBPoints")]
    colors: Vec<f64>,
    /// A value, its opacity and two numbers that bend the curve, which are not used.
    #[serde(rename = "Points", default)]
    opacities: Vec<f64>,
}

/// The first map of the file.
pub(super) fn read(text: &str, window: [f64; 2]) -> Result<TransferFile> {
    let maps = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text),
        false => serde_json::from_str(text).map(|map| vec![map]),
    };
    let not_a_map = |error: serde_json::Error| {
        invalid!("it is no colour map of ParaView's: {}", error.to_string().replace('`', "\""))
    };
    let maps: Vec<Map> = maps.map_err(not_a_map)?;
    let Some(((colors @ [_, ..], []), (opacities, []))) =
        maps.first().map(|map| (map.colors.as_chunks::<4>(), map.opacities.as_chunks::<4>()))
    else {
        return Err(invalid!("RGBPoints and Points must have four numbers for each point"));
    };
    let mut transfer = Transfer { colors: Vec::new(), opacities: Vec::new() };
    colors.iter().try_for_each(|&[value, color @ ..]| add(&mut transfer.colors, value, color))?;
    opacities.iter().try_for_each(|&[value, opacity, ..]| add(&mut transfer.opacities, value, [opacity]))?;

    let color_span = span(colors);
    if opacities.is_empty() {
        transfer.opacities = vec![(color_span[0], [0.0]), (color_span[1], [1.0])];
    }
    let opacity_span = if opacities.is_empty() { color_span } else { span(opacities) };

    // A list in the values of some volume places the other list too.
    let own_span = [color_span, opacity_span].into_iter().find(|&span| span[0] < span[1] && !is_unit(span));
    if is_unit(color_span) {
        stretch(&mut transfer.colors, color_span, own_span.unwrap_or(window));
    }
    if is_unit(opacity_span) {
        stretch(&mut transfer.opacities, opacity_span, own_span.unwrap_or(window));
    }
    Ok(TransferFile { transfer, follows_window: own_span.is_none() })
}

fn span(points: &[[f64; 4]]) -> [f64; 2] {
    [points[0][0], points[points.len() - 1][0]]
}

/// Presets that belong to no data run from 0 or -1 to 1, give or take a step of a table of 256 colours.
fn is_unit([first, last]: [f64; 2]) -> bool {
    let is_near = |value: f64, goal: f64| (value - goal).abs() < 0.01;
    (is_near(first, 0.0) || is_near(first, -1.0)) && is_near(last, 1.0)
}
