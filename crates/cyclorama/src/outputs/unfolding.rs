//! One picture of all displays, as the room would look unfolded.

use std::io::{self, Write};

use cyclorama_site::{Correction, Display, PixelRect, Site};
use glam::{DAffine2, UVec2};

use crate::raster::{Raster, write_mosaic};

/// Where one display's picture goes.
struct Place {
    rect: PixelRect,
    shown_from_upright: DAffine2,
}

/// The places of a site's displays. One that is turned or mirrored is shown as people in the room see it.
pub(crate) struct Unfolding {
    pub size: UVec2,
    places: Vec<Place>,
}

impl Unfolding {
    pub fn of(site: &Site) -> Self {
        let corrections: Vec<Correction> = site.displays.iter().map(common_correction).collect();
        let mut upright = site.clone();
        for (display, correction) in upright.displays.iter_mut().zip(&corrections) {
            display.size = correction.upright(display.size);
        }
        let layout = upright.layout();
        let place = |(&rect, correction): (&PixelRect, &Correction)| Place {
            rect,
            shown_from_upright: correction.upright_from_shown().inverse(),
        };
        Self {
            size: layout.iter().map(|rect| rect.end()).fold(UVec2::ZERO, UVec2::max),
            places: layout.iter().zip(&corrections).map(place).collect(),
        }
    }

    /// Writes the rows of the whole picture, given each display's.
    pub fn write(&self, displays: Vec<Raster>, out: &mut dyn Write) -> io::Result<()> {
        let place = |(raster, place): (Raster, &Place)| {
            (place.rect.min(), raster.turned(place.rect.size(), place.shown_from_upright))
        };
        let parts: Vec<_> = displays.into_iter().zip(&self.places).map(place).collect();
        write_mosaic(self.size, &parts, out)
    }
}

/// The correction of a display's first viewport, if all others are turned and mirrored as that one is.
fn common_correction(display: &Display) -> Correction {
    let first = &display.viewports[0].correction;
    let is_common =
        display.viewports.iter().all(|viewport| viewport.correction.upright_from_shown() == first.upright_from_shown());
    if is_common { first.clone() } else { Correction::default() }
}
