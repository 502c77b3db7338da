//! A window's `mirrorx` and `mirrory`. SGCT mirrors the picture of the whole window before any mesh, and each mask.

use crate::{Display, Flip, PixelRect, Stereo, WarpFormat};

/// Mirrors an unmirrored display. Returns what its owner should be warned of.
pub fn mirror(display: &mut Display, flip: Flip) -> Option<&'static str> {
    for correction in display.viewports.iter_mut().map(|viewport| &mut viewport.correction) {
        correction.blend.iter_mut().chain(&mut correction.black_level).for_each(|mask| mask.mirror = flip);
    }

    match display.stereo {
        Stereo::Off | Stereo::Sequential | Stereo::QuadBuffer => {}
        // The halves are parts of the window's picture, so they change places.
        Stereo::SideBySide => display.swap_eyes ^= flip.x(),
        Stereo::TopBottom => display.swap_eyes ^= flip.y(),
        Stereo::Rows | Stereo::Columns | Stereo::Checkerboard | Stereo::Anaglyph | Stereo::AmberBlue => {
            return Some("in this kind of stereo SGCT mirrors only the masks, so the picture is not mirrored");
        }
    }

    let mut warning = None;
    for viewport in &mut display.viewports {
        let rect = viewport.rect;
        let x = if flip.x() { display.size.x - rect.end().x } else { rect.x };
        let y = if flip.y() { display.size.y - rect.end().y } else { rect.y };
        viewport.rect = PixelRect { x, y, ..rect };

        let correction = &mut viewport.correction;
        if viewport.rect != rect && correction.has_files() {
            warning = Some("a mirrored viewport takes its mesh and masks to its new place; SGCT leaves them behind");
        }
        match &mut correction.warp {
            // The meshes of a spherical mirror make the window's picture, so they come before the mirroring.
            Some(warp) if warp.format == Some(WarpFormat::MirrorObj) => warp.mirror = flip,
            _ => {
                correction.mirror_x = flip.x();
                correction.mirror_y = flip.y();
            }
        }
    }
    warning
}
