//! Recording the camera as a path, with a key for each frame.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use glam::{DAffine3, DVec3, EulerRot};

use super::path::{FRAMED_LINE, MAX_BYTES, VERSION, VERSION_LINE};

/// The angles with which a path begins. A recording has every turn in its keys.
const NO_TURN: &str = "0 0 0";
const DECIMALS: usize = 9;

/// The lines before the keys. `framed` is the box that centres and scales the scene, unless that is its whole box.
pub(super) fn header(framed: Option<[DVec3; 2]>) -> String {
    let framed = framed.map(|[min, max]| {
        format!("{FRAMED_LINE} {:?} {:?} {:?} {:?} {:?} {:?}\n", min.x, min.y, min.z, max.x, max.y, max.z)
    });
    format!("{VERSION_LINE} {VERSION}\n{}{NO_TURN}\n", framed.unwrap_or_default())
}

/// The line of one frame. `head_from_centred` turns and moves, but does not scale.
pub(super) fn key(head_from_centred: DAffine3) -> String {
    let (_, turn, place) = head_from_centred.to_scale_rotation_translation();
    let [x, y, z] = (turn.inverse() * place).to_array();
    let (about_x, about_y, about_z) = turn.to_euler(EulerRot::XYZ);
    let [u, v, w] = [about_y, -about_x, about_z].map(f64::to_degrees);
    format!("1 {}\n", [x, y, z, u, v, w].map(|number| format!("{number:.DECIMALS$}")).join(" "))
}

/// Whether every line is as it is written here. A path that somebody has written or edited is not.
pub(crate) fn is_recording(file: File) -> io::Result<bool> {
    let is_recorded_number =
        |word: &str| word.parse::<f64>().is_ok_and(|number| format!("{number:.DECIMALS$}") == word);
    let mut has_keys = false;
    for line in BufReader::new(file.take(MAX_BYTES)).lines() {
        let line = line?;
        match line.strip_prefix("1 ").map(|numbers| numbers.split(' ').collect::<Vec<_>>()) {
            Some(numbers) if numbers.len() == 6 && numbers.iter().all(|word| is_recorded_number(word)) => {
                has_keys = true
            }
            None if !has_keys
                && (line == NO_TURN || line.starts_with(VERSION_LINE) || line.starts_with(FRAMED_LINE)) => {}
            _ => return Ok(false),
        }
    }
    Ok(has_keys)
}
