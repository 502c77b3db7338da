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
    let mut header = format!("{VERSION_LINE} {VERSION}\n");
    if let Some([min, max]) = framed {
        header += &format!("{FRAMED_LINE} {:?} {:?} {:?} {:?} {:?} {:?}\n", min.x, min.y, min.z, max.x, max.y, max.z);
    }
    header + NO_TURN + "\n"
}

/// The line of one frame. `head_from_centred` turns and moves, but does not scale.
pub(super) fn key(head_from_centred: DAffine3) -> String {
    let (_, rotation, place) = head_from_centred.to_scale_rotation_translation();
    let [x, y, z] = (rotation.inverse() * place).to_array();
    let (about_x, about_y, about_z) = rotation.to_euler(EulerRot::XYZ);
    let [u, v, w] = [about_y, -about_x, about_z].map(f64::to_degrees);
    format!("1 {}\n", [x, y, z, u, v, w].map(|number| format!("{number:.DECIMALS$}")).join(" "))
}

/// Whether every line is as a recording writes it. A path that somebody has written or edited is not.
pub(crate) fn is_recording(file: File) -> io::Result<bool> {
    let mut has_keys = false;
    for line in BufReader::new(file.take(MAX_BYTES)).lines() {
        let line = line?;
        if is_recorded_key(&line) {
            has_keys = true;
        } else if has_keys || !is_header_line(&line) {
            return Ok(false);
        }
    }
    Ok(has_keys)
}

fn is_header_line(line: &str) -> bool {
    line == NO_TURN || line.starts_with(VERSION_LINE) || line.starts_with(FRAMED_LINE)
}

fn is_recorded_key(line: &str) -> bool {
    let Some(numbers) = line.strip_prefix("1 ") else { return false };
    let is_as_recorded = |word: &str| word.parse::<f64>().is_ok_and(|number| format!("{number:.DECIMALS$}") == word);
    numbers.split(' ').count() == 6 && numbers.split(' ').all(is_as_recorded)
}
