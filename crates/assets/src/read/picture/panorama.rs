//! Which part of the sphere a panorama covers, by the GPano tags in its XMP.

use std::collections::HashMap;

use glam::{UVec2, Vec2};
use quick_xml::Reader;
use quick_xml::events::Event;
use serde::{Deserialize, Serialize};

use crate::read::error::{Result, invalid};

/// A rectangle of a whole panorama, whose sides count as 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Crop {
    /// From the top left.
    pub corner: Vec2,
    /// Across and down.
    pub size: Vec2,
}

impl Crop {
    /// All 360 by 180 degrees.
    pub const WHOLE: Self = Self { corner: Vec2::ZERO, size: Vec2::ONE };
}

/// The tags count in the pixels that the picture had when they were written, so a resized picture keeps its place.
pub(super) fn crop(xmp: &[u8], pixels: UVec2) -> Result<Option<Crop>> {
    let tags = numbers(&cyclorama_files::text(xmp));
    let tag = |name: &str| tags.get(name.as_bytes()).copied();
    let Some(full_width) = tag("FullPanoWidthPixels") else { return Ok(None) };
    let full = Vec2::new(full_width, tag("FullPanoHeightPixels").unwrap_or(full_width / 2.0));
    let size = Vec2::new(
        tag("CroppedAreaImageWidthPixels").unwrap_or(pixels.x as f32),
        tag("CroppedAreaImageHeightPixels").unwrap_or(pixels.y as f32),
    );
    let centred = (full - size) / 2.0;
    let corner =
        Vec2::new(tag("CroppedAreaLeftPixels").unwrap_or(centred.x), tag("CroppedAreaTopPixels").unwrap_or(centred.y));

    // It may reach round the back of the sphere, but not over a pole. Cameras are sometimes a few pixels out.
    let crop = Crop { corner: corner / full, size: size / full };
    let is_size = |side: f32| (1e-4..=1.01).contains(&side);
    let is_placed = crop.corner.x.abs() <= 1.0 && crop.corner.y >= -0.01 && crop.corner.y + crop.size.y <= 1.01;
    if is_size(crop.size.x) && is_size(crop.size.y) && is_placed {
        Ok(Some(crop))
    } else {
        Err(invalid!("its GPano tags name no part of a panorama, and are ignored"))
    }
}

/// The properties that are numbers, by their names without a prefix. XMP has them as attributes or as elements.
fn numbers(xmp: &str) -> HashMap<Vec<u8>, f32> {
    let mut numbers = HashMap::new();
    let mut add = |name: &[u8], value: &[u8]| {
        if let Ok(number) = fast_float2::parse(value.trim_ascii()) {
            numbers.insert(name.to_vec(), number);
        }
    };
    let mut reader = Reader::from_str(xmp);
    let mut open_element = Vec::new();
    loop {
        match reader.read_event() {
            Ok(Event::Start(element) | Event::Empty(element)) => {
                for attribute in element.attributes().with_checks(false).map_while(Result::ok) {
                    add(attribute.key.local_name().as_ref(), &attribute.value);
                }
                open_element = element.local_name().as_ref().to_vec();
            }
            Ok(Event::Text(text)) => add(&open_element, &text),
            Ok(Event::Eof) | Err(_) => return numbers,
            Ok(_) => {}
        }
    }
}
