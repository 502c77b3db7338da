//! NRRD and MetaImage files that hold a colour picture.

use std::path::Path;

use glam::UVec3;
use image::{Rgba, RgbaImage};

use super::data::while_unchanged;
use super::{Sample, has_volume_header, read_header, voxels};
use crate::read::error::{Result, invalid};
use crate::read::files::SideFiles;
use crate::read::{Picture, ReadOptions, limits};
use crate::volume::index;

/// Whether a file has a volume's extension, but a header that says that it is a colour picture.
pub(in crate::read) fn holds_picture(path: &Path) -> bool {
    let header = || while_unchanged(path, |file| read_header(path, file, None));
    has_volume_header(path) && header().is_ok_and(|header| header.color_axis.is_some())
}

/// The picture, with the file's first row at the top.
pub(in crate::read) fn read_colors(path: &Path, options: &ReadOptions) -> Result<Picture> {
    while_unchanged(path, |file| {
        let header = read_header(path, file, None)?;
        let color_axis = header.color_axis.ok_or_else(|| invalid!("it is a volume, and --picture is for pictures"))?;
        let sample = header.sample;
        let volume = voxels::read(header, 0, file, SideFiles::of(path, options)?)?;
        let shape = volume.shape;

        let white = match sample {
            Sample::Unsigned(1) => 255.0,
            Sample::Unsigned(2) => 65_535.0,
            // Other types have no usual white, so the greatest value tells.
            _ => [1.0, 255.0].into_iter().find(|&white| shape.range[1] <= white).unwrap_or(shape.range[1]),
        };
        let [across, down] = [0, 1].map(|axis| if axis < color_axis { axis } else { axis + 1 });
        let pixel = |x: u32, y: u32| {
            let mut pixel = [255; 4];
            for channel in 0..shape.size[color_axis] {
                let at = UVec3::AXES[across] * x + UVec3::AXES[down] * y + UVec3::AXES[color_axis] * channel;
                let value = f64::from(volume.stored(index(shape.size, at))) + shape.offset;
                pixel[channel as usize] = (value / white * 255.0).round() as u8;
            }
            Rgba(pixel)
        };
        limits::probe_memory(4 * u64::from(shape.size[across]) * u64::from(shape.size[down]))?;
        let pixels = RgbaImage::from_fn(shape.size[across], shape.size[down], pixel);
        Ok(Picture { side_files: volume.side_files, warnings: volume.warnings, ..Picture::of_srgb(pixels) })
    })
}
