//! Makes a volume of one field of an image.

use glam::{DAffine3, DVec3};

use super::dataset::{Array, DataSet, Geometry, GridPoints, HIDDEN_CELL, HIDDEN_POINT};
use super::numbers::Numbers;
use crate::read::error::{Cause, Result, invalid};
use crate::read::{Sample, VolumeOptions, limits, volume};
use crate::volume::Volume;
use crate::{Channel, Field, Location};

fn fields(arrays: &[Array]) -> Vec<Field> {
    arrays.iter().filter(|array| !array.is_bookkeeping()).map(|array| array.field.clone()).collect()
}

/// The field that the user has chosen, or else the default one. Its index is one into `arrays`.
pub(super) fn choose(arrays: &[Array], given: &VolumeOptions) -> Result<Channel> {
    let indices = Vec::from_iter((0..arrays.len()).filter(|&index| !arrays[index].is_bookkeeping()));
    if let Some(choice) = &given.field {
        let channel = choice.among(&fields(arrays)).map_err(Cause::Invalid)?;
        return Ok(Channel { field: indices[channel.field], ..channel });
    }
    let default = indices.into_iter().min_by_key(|&index| arrays[index].default_rank().unwrap_or(u8::MAX));
    Ok(Channel { field: default.ok_or_else(|| invalid!("its image has no values"))?, component: None })
}

pub(super) fn into_volume(mut image: DataSet, given: &VolumeOptions) -> Result<Volume> {
    let Geometry::Grid { extent, points: GridPoints::Image(scene_from_extent) } = image.geometry else {
        return Err(invalid!("this step holds no image, although the first does"));
    };
    let fields = fields(&image.arrays);
    let channel = choose(&image.arrays, given)?;
    let usual = &image.arrays[choose(&image.arrays, &VolumeOptions::default())?.field].field;
    let default_field = fields.iter().position(|field| field == usual).unwrap_or(0);
    let array = image.arrays.swap_remove(channel.field);
    let location = array.field.location;
    let voxels = extent.of(location);
    voxels.size.to_array().into_iter().try_for_each(|side| limits::VOLUME_SIDE.check(side as u64))?;
    if array.numbers.len() != voxels.count() * array.components() {
        return Err(invalid!("its pieces do not all have the same arrays"));
    }

    let hidden = if location == Location::Cells { HIDDEN_CELL } else { HIDDEN_POINT };
    let is_hidden = |ghosts: &Array, voxel| ghosts.ghost_bits(voxel) & hidden != 0;
    let ghosts = image.ghosts(location).filter(|ghosts| (0..voxels.count()).any(|voxel| is_hidden(ghosts, voxel)));
    let numbers = if array.components() == 1 && ghosts.is_none() {
        array.numbers
    } else {
        let mut numbers = Numbers::empty(Sample::Float(4));
        limits::reserve(&mut numbers.bytes, 4 * voxels.count())?;
        let mut value = vec![0.0; array.components()];
        for voxel in 0..voxels.count() {
            for (component, number) in value.iter_mut().enumerate() {
                *number = array.numbers.get(voxel * array.components() + component) as f32;
            }
            let is_missing = ghosts.is_some_and(|ghosts| is_hidden(ghosts, voxel));
            numbers.push(if is_missing { f64::NAN } else { channel.of(&value).into() });
        }
        numbers
    };

    // The value of a cell lies at its centre.
    let shift = if location == Location::Cells { DVec3::splat(0.5) } else { DVec3::ZERO };
    let scene_from_grid = scene_from_extent * DAffine3::from_translation(extent.first.as_dvec3() + shift);
    let volume = volume::decode(voxels.size.as_uvec3(), scene_from_grid, numbers.sample, numbers.bytes)?;
    Ok(Volume { fields, default_field, ..volume })
}
