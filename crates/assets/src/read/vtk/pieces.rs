//! Joins the pieces of a grid into one, by their extents.

use std::ops::Range;

use glam::{DAffine3, I64Vec3};

use super::dataset::{Array, DUPLICATE, DataSet, Extent, GHOSTS, Geometry, GridPoints, HIDDEN_CELL, Role};
use super::numbers::{BYTE, DOUBLE, Numbers, zeros};
use crate::read::error::{Result, invalid};
use crate::read::limits;
use crate::{Field, Location};

/// The whole may have this many times the points of its pieces. The rest is left empty.
const MOST_SPARSENESS: usize = 16;

/// Gives a grid the extent under which a parallel file lists it. Legacy files and some programs start each piece at zero.
pub(super) fn renumber(piece: &mut DataSet, listed: Extent) {
    if let Geometry::Grid { extent, points } = &mut piece.geometry
        && extent.size == listed.size
    {
        if let GridPoints::Image(scene_from_extent) = points {
            *scene_from_extent *= DAffine3::from_translation((extent.first - listed.first).as_dvec3());
        }
        *extent = listed;
    }
}

/// Pieces that are no grids are returned as they are.
pub(super) fn join_grids(pieces: Vec<DataSet>) -> Result<Vec<DataSet>> {
    let grids = Vec::from_iter(pieces.iter().filter_map(Piece::of));
    if grids.len() < pieces.len().max(2) {
        return Ok(pieces);
    }
    let first = grids.iter().fold(I64Vec3::MAX, |first, grid| first.min(grid.extent.first));
    let end = grids.iter().fold(first, |end, grid| end.max(grid.extent.first + grid.extent.size.as_i64vec3()));
    let whole = Extent::new(first, (end - first).as_usizevec3())?;
    let given: usize = grids.iter().map(|grid| grid.extent.count()).sum();
    if whole.count() / MOST_SPARSENESS > given {
        return Err(invalid!("its pieces have only {given} of the {} points in their extent", whole.count()));
    }
    if grids.iter().any(|grid| grid.extent.size.map(|side| side.min(2)) != whole.size.map(|side| side.min(2))) {
        return Err(invalid!("one of its pieces is flat where the whole is not"));
    }

    let points = join_points(&grids, whole)?;
    let mut arrays = Vec::new();
    let mut warnings = Vec::new();
    for Array { field, role, numbers } in pieces[0].arrays.iter().filter(|array| !array.is_ghosts()) {
        let alike =
            |array: &&Array| array.field == *field && array.numbers.bytes.is_empty() == numbers.bytes.is_empty();
        let parts: Option<Vec<_>> =
            pieces.iter().map(|piece| piece.arrays.iter().find(alike).map(|array| &array.numbers)).collect();
        match parts.filter(|parts| parts.iter().all(|part| part.sample == numbers.sample)) {
            Some(parts) => {
                let numbers = join_values(&grids, &parts, whole, field.location, field.components as usize)?;
                arrays.push(Array { field: field.clone(), role: *role, numbers });
            }
            None => warnings.push(format!("the array {:?} is left out: it differs between the pieces", field.name)),
        }
    }
    // Without values or listed points, nothing in the files bounds the size of the grid.
    if arrays.iter().any(|array| !array.numbers.bytes.is_empty()) || matches!(points, GridPoints::Structured(_)) {
        arrays.extend(join_ghosts(&grids, whole, Location::Cells)?);
        arrays.extend(join_ghosts(&grids, whole, Location::Points)?);
    }
    Ok(vec![DataSet { geometry: Geometry::Grid { extent: whole, points }, arrays, warnings }])
}

struct Piece<'a> {
    dataset: &'a DataSet,
    extent: Extent,
    points: &'a GridPoints,
}

/// One row of a piece's points or cells.
struct Row {
    in_piece: Range<usize>,
    start_in_whole: usize,
}

impl<'a> Piece<'a> {
    fn of(dataset: &'a DataSet) -> Option<Self> {
        let Geometry::Grid { extent, points } = &dataset.geometry else { return None };
        Some(Self { dataset, extent: *extent, points })
    }

    fn rows(&self, whole: Extent, location: Location) -> impl Iterator<Item = Row> {
        let own = self.extent.of(location);
        let corner = (own.first - whole.first).as_usizevec3();
        (0..own.count()).step_by(own.size.x).map(move |start| Row {
            in_piece: start..start + own.size.x,
            start_in_whole: (corner + own.place(start)).dot(whole.of(location).strides()),
        })
    }
}

fn join_points(grids: &[Piece], whole: Extent) -> Result<GridPoints> {
    let mixed = || invalid!("its pieces are grids of different types");
    match grids[0].points {
        GridPoints::Image(scene_from_extent) => {
            let are_images = grids.iter().all(|grid| matches!(grid.points, GridPoints::Image(_)));
            are_images.then_some(GridPoints::Image(*scene_from_extent)).ok_or_else(mixed)
        }
        GridPoints::Structured(first) => {
            let parts = grids.iter().map(|grid| match grid.points {
                GridPoints::Structured(points) if points.sample == first.sample => Ok(points),
                _ => Err(mixed()),
            });
            let parts = parts.collect::<Result<Vec<_>>>()?;
            join_values(grids, &parts, whole, Location::Points, 3).map(GridPoints::Structured)
        }
        GridPoints::Rectilinear(_) => {
            let join_axis = |axis: usize| {
                let mut coordinates = zeros::<[u8; 8]>(whole.size[axis])?;
                for grid in grids {
                    let GridPoints::Rectilinear(axes) = grid.points else { return Err(mixed()) };
                    let start = (grid.extent.first - whole.first)[axis] as usize;
                    for (joined, own) in coordinates[start..].iter_mut().zip(axes[axis].iter()) {
                        *joined = own.to_le_bytes();
                    }
                }
                Ok(Numbers { sample: DOUBLE, bytes: coordinates.into_flattened() })
            };
            Ok(GridPoints::Rectilinear([join_axis(0)?, join_axis(1)?, join_axis(2)?]))
        }
    }
}

fn join_values(
    grids: &[Piece],
    parts: &[&Numbers],
    whole: Extent,
    location: Location,
    components: usize,
) -> Result<Numbers> {
    let sample = parts[0].sample;
    if parts[0].bytes.is_empty() {
        return Ok(Numbers::empty(sample));
    }
    let width = components * sample.bytes();
    let mut bytes = zeros(whole.of(location).count() * width)?;
    let mut copy = |part: &Numbers, from: Range<usize>, to: usize| {
        bytes[to * width..][..from.len() * width].copy_from_slice(&part.bytes[from.start * width..from.end * width]);
    };
    for (grid, part) in grids.iter().zip(parts) {
        grid.rows(whole, location).for_each(|row| copy(part, row.in_piece, row.start_in_whole));
    }
    // Where pieces overlap, the owner's value holds.
    for (grid, part) in grids.iter().zip(parts) {
        let Some(ghosts) = grid.dataset.ghosts(location) else { continue };
        for (index, to) in grid.rows(whole, location).flat_map(|row| row.in_piece.zip(row.start_in_whole..)) {
            if ghosts.ghost_bits(index) & DUPLICATE == 0 {
                copy(part, index..index + 1, to);
            }
        }
    }
    Ok(Numbers { sample, bytes })
}

/// Cells that no piece owns are hidden.
fn join_ghosts(grids: &[Piece], whole: Extent, location: Location) -> Result<Option<Array>> {
    let mut bytes = Vec::new();
    let unowned = if location == Location::Cells { HIDDEN_CELL } else { 0 };
    limits::resize(&mut bytes, whole.of(location).count(), unowned)?;
    for grid in grids {
        let ghosts = grid.dataset.ghosts(location);
        for (index, to) in grid.rows(whole, location).flat_map(|row| row.in_piece.zip(row.start_in_whole..)) {
            let bits = ghosts.map_or(0, |ghosts| ghosts.ghost_bits(index));
            if bits & DUPLICATE == 0 {
                bytes[to] = bits;
            }
        }
    }
    let is_needed = bytes.iter().any(|&bits| bits != 0);
    let numbers = Numbers { sample: BYTE, bytes };
    Ok(is_needed.then(|| Array { field: Field::new(GHOSTS, location, 1), role: Role::None, numbers }))
}
