//! Siemens' mosaics, in which the slices of a functional or a diffusion scan are the tiles of one picture.
//!
//! See <https://nipy.org/nibabel/dicom/dicom_mosaic.html>.

use glam::{DVec3, UVec2};

use super::frame::Frame;
use super::tags::{self, Attributes, decimal};
use crate::read::error::{Cause, Result, invalid};

/// Each slice is cut from the whole picture, so both of these bound the time.
const MOST_TILES: f64 = 256.0;
const MOST_SIDE: u32 = 4096;
/// In a CSA header, a field's name and five numbers come before its items, and four numbers before each item's text.
const FIELD_HEADER_BYTES: usize = 84;
const ITEM_HEADER_BYTES: usize = 16;

pub(super) struct Mosaic {
    count: u32,
    /// The direction from one slice to the next. It may be opposite to the normal that the rows and the columns give.
    normal: DVec3,
    stored_size: UVec2,
    pub tile_size: UVec2,
}

/// The number of tiles and the three numbers of their normal, from a CSA header.
pub(super) fn numbers(header: &[u8]) -> Option<Vec<f64>> {
    Some([items(header, b"NumberOfImagesInMosaic\0", 1)?, items(header, b"SliceNormalVector\0", 3)?].concat())
}

fn items(header: &[u8], name: &[u8], count: usize) -> Option<Vec<f64>> {
    let mut rest = header.get(memchr::memmem::find(header, name)? + FIELD_HEADER_BYTES..)?;
    let item = |_| {
        let length = u32::from_le_bytes(rest.split_off(..ITEM_HEADER_BYTES)?.as_chunks().0[1]) as usize;
        decimal(rest.split_off(..length.next_multiple_of(4))?.split(|&byte| byte == 0).next()?)
    };
    (0..count).map(item).collect()
}

fn undescribed() -> Cause {
    invalid!("it is a Siemens mosaic that does not say where its slices lie; try dcm2niix, which converts it to NIfTI")
}

impl Mosaic {
    pub fn of(attributes: &Attributes, stored_size: UVec2) -> Result<Self> {
        let Some(&[count @ 1.0..=MOST_TILES, x, y, z]) = attributes.numbers(tags::CSA_IMAGE_HEADER) else {
            return Err(undescribed());
        };
        let tile_size = stored_size / count.sqrt().ceil() as u32;
        if tile_size.min_element() == 0 || stored_size.max_element() > MOST_SIDE {
            return Err(undescribed());
        }
        let normal = DVec3::new(x, y, z).try_normalize().ok_or_else(undescribed)?;
        Ok(Self { count: count as u32, normal, stored_size, tile_size })
    }

    /// A frame for each tile.
    pub fn split(&self, whole: &Frame) -> Result<Vec<Frame>> {
        let Frame { position: Some(position), orientation: Some([along, down]), spacing: Some(spacing), .. } = *whole
        else {
            return Err(undescribed());
        };
        let across = self.normal * whole.thickness.ok_or_else(undescribed)?;
        // The file's position is that of a slice as large as the whole picture, around the same middle as the first tile.
        let margin = (self.stored_size - self.tile_size).as_dvec2() / 2.0 * spacing;
        let first = position + along * margin.x + down * margin.y;
        let side = f64::from(self.count).sqrt().ceil() as u32;
        let tile = |index: u32| Frame {
            corner: UVec2::new(index % side, index / side) * self.tile_size,
            position: Some(first + across * f64::from(index)),
            ..whole.clone()
        };
        Ok((0..self.count).map(tile).collect())
    }
}
