//! The classes of points that ASPRS defines for LAS.

use crate::{Class, mix};

/// The name and the usual colour of each class from 0, as of LAS 1.4 R15. Classes 8 and 12 are from the earlier versions.
const STANDARD: [(&str, [u8; 3]); 23] = [
    ("never classified", [186, 186, 186]),
    ("unclassified", [150, 150, 150]),
    ("ground", [168, 112, 56]),
    ("low vegetation", [160, 220, 110]),
    ("medium vegetation", [70, 180, 70]),
    ("high vegetation", [20, 120, 40]),
    ("building", [230, 80, 60]),
    ("low noise", [255, 0, 255]),
    ("model key point", [255, 170, 0]),
    ("water", [50, 120, 240]),
    ("rail", [130, 70, 160]),
    ("road surface", [90, 90, 100]),
    ("overlap", [230, 220, 150]),
    ("guard wire", [255, 255, 130]),
    ("conductor wire", [255, 230, 0]),
    ("transmission tower", [240, 150, 170]),
    ("wire connector", [0, 220, 220]),
    ("bridge deck", [130, 140, 220]),
    ("high noise", [200, 0, 120]),
    ("overhead structure", [250, 190, 130]),
    ("ignored ground", [110, 80, 50]),
    ("snow", [240, 248, 255]),
    ("temporal exclusion", [0, 130, 130]),
];

/// A class that the standard leaves to its users gets a bright colour, which is the same in every file.
pub(super) fn class(value: u8) -> Class {
    match STANDARD.get(usize::from(value)) {
        Some(&(name, color)) => Class { value, name: name.into(), color },
        None => {
            let [red, green, blue, ..] = mix(value.into()).to_le_bytes();
            Class { value, name: format!("class {value}"), color: [red, green, blue].map(|part| part.max(64)) }
        }
    }
}
