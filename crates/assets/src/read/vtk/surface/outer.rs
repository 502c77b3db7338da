//! Finds the faces of solid cells that no other cell shares.

use rayon::prelude::*;

use super::{CellView, Face, Visibility};
use crate::Location;
use crate::mix::mix;
use crate::read::error::Result;
use crate::read::limits;
use crate::read::vtk::cell_types::{CellType, MOST_FACES};
use crate::read::vtk::cells::Cells;
use crate::read::vtk::dataset::{Extent, Geometry};
use crate::read::vtk::maxima;
use crate::read::vtk::numbers::{push, zeros};

/// The points whose faces one thread compares at a time.
const POINTS_PER_JOB: usize = 4096;

/// A face that may be an outer one.
struct Candidate {
    key: u64,
    /// Which way it faces, if its cell is curved.
    winding: Option<bool>,
    face: Face,
}

/// The outer faces, in the order of their cells.
pub(super) fn faces(view: &CellView) -> Result<Vec<Face>> {
    match &view.dataset.geometry {
        Geometry::Unstructured { cells, .. } => unshared_faces(view, cells),
        Geometry::Grid { extent, .. } if extent.is_solid() => grid_faces(view, extent.of(Location::Cells)),
        Geometry::Grid { .. } => Ok(Vec::new()),
    }
}

fn grid_faces(view: &CellView, cells: Extent) -> Result<Vec<Face>> {
    let strides = cells.strides();
    let mut faces = Vec::new();
    for row in (0..cells.count()).step_by(cells.size.x) {
        let mut place = cells.place(row);
        // Of a row that runs through the inside of a grid without holes, only the ends can show.
        let is_inside =
            view.visibility.is_empty() && (1..3).all(|axis| (1..cells.size[axis] - 1).contains(&place[axis]));
        for x in (0..cells.size.x).step_by(if is_inside { (cells.size.x - 1).max(1) } else { 1 }) {
            place.x = x;
            let cell = row + x;
            if view.visibility(cell as u32) != Visibility::Shown {
                continue;
            }
            for axis in 0..3 {
                let below = (place[axis] > 0).then(|| cell - strides[axis]);
                let above = (place[axis] + 1 < cells.size[axis]).then(|| cell + strides[axis]);
                for (side, neighbor) in [below, above].into_iter().enumerate() {
                    if neighbor.is_none_or(|neighbor| view.visibility(neighbor as u32) == Visibility::Hidden) {
                        push(&mut faces, Face { cell: cell as u32, number: (2 * axis + side) as u32 })?;
                    }
                }
            }
        }
    }
    Ok(faces)
}

/// Groups the faces by their least corner, with a counting sort, and compares those of each group. That takes four bytes
/// for each face and for each point.
fn unshared_faces(view: &CellView, cells: &Cells) -> Result<Vec<Face>> {
    maxima::FACES.check(MOST_FACES * view.count + cells.faces.len())?;
    let point_count = view.dataset.geometry.count(Location::Points);
    let mut starts = zeros::<u32>(point_count + 1)?;
    for_each_face(view, cells, |_, least| starts[least] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    if total == 0 {
        return Ok(Vec::new());
    }
    // Each group is filled from its end, which leaves its start.
    let mut ids = zeros::<u32>(total as usize)?;
    for_each_face(view, cells, |id, least| {
        starts[least] -= 1;
        ids[starts[least] as usize] = id as u32;
    });

    let compare = |first_point: usize| {
        let mut outer = Vec::new();
        let mut group = Vec::new();
        let mut corners = Vec::new();
        for point in first_point..point_count.min(first_point + POINTS_PER_JOB) {
            group.clear();
            for &id in &ids[starts[point] as usize..starts[point + 1] as usize] {
                let face = face_with_id(cells, id as usize);
                view.corners(face, &mut corners);
                let is_curved =
                    CellType::of(cells.types[face.cell as usize], usize::MAX).is_some_and(CellType::is_curved);
                let winding = is_curved.then(|| winding(&corners));
                push(&mut group, Candidate { key: key(&corners, u64::from), winding, face })?;
            }
            group.sort_unstable_by_key(|candidate| candidate.key);
            for same in group.chunk_by(|one, other| one.key == other.key).filter(|same| !cover_each_other(same)) {
                for candidate in
                    same.iter().filter(|candidate| view.visibility(candidate.face.cell) == Visibility::Shown)
                {
                    push(&mut outer, candidate.face)?;
                }
            }
        }
        Ok(outer)
    };
    let jobs = (0..point_count).into_par_iter().step_by(POINTS_PER_JOB);
    let mut faces = Vec::new();
    for found in jobs.map(compare).collect::<Result<Vec<_>>>()? {
        limits::append(&mut faces, &found)?;
    }
    faces.par_sort_unstable();
    Ok(faces)
}

/// Calls `take` with the id and the least corner of each face. The faces of polyhedra have the highest ids.
fn for_each_face(view: &CellView, cells: &Cells, mut take: impl FnMut(usize, usize)) {
    let mut room = [0; 8];
    for cell in (0..view.count).filter(|&cell| view.visibility(cell as u32) != Visibility::Hidden) {
        let (cell_type, points) = view.cell(cell as u32, &mut room);
        for (number, corners) in cell_type.solid().map_or(&[][..], |shape| shape.faces).iter().enumerate() {
            let least = corners.iter().fold(u32::MAX, |least, &corner| least.min(points[usize::from(corner)]));
            take(MOST_FACES * cell + number, least as usize);
        }
    }
    for (number, &cell) in cells.face_owners.iter().enumerate() {
        if let Some(&least) = cells.faces.get(number).iter().min()
            && matches!(view.cell(cell, &mut room).0, CellType::Polyhedron)
            && view.visibility(cell) != Visibility::Hidden
        {
            take(MOST_FACES * view.count + number, least as usize);
        }
    }
}

fn face_with_id(cells: &Cells, id: usize) -> Face {
    match id.checked_sub(MOST_FACES * cells.types.len()) {
        Some(number) => Face { cell: cells.face_owners[number], number: number as u32 },
        None => Face { cell: (id / MOST_FACES) as u32, number: (id % MOST_FACES) as u32 },
    }
}

/// A hash of some points, whatever their order.
#[inline]
fn key(points: &[u32], identity: impl Fn(u32) -> u64) -> u64 {
    points.iter().fold(0, |sum, &point| sum.wrapping_add(mix(identity(point).wrapping_add(1))))
}

/// Whether the corner after the least is less than the one before it, which tells a face's two sides apart.
fn winding(corners: &[u32]) -> bool {
    let count = corners.len();
    let least = (0..count).min_by_key(|&at| corners[at]).unwrap_or(0);
    corners[(least + 1) % count] < corners[(least + count - 1) % count]
}

/// Whether faces that have the same corners lie inside. As in VTK, those of two curved cells must face each other, so a
/// curved cell that is inside out among others keeps its faces.
fn cover_each_other(faces: &[Candidate]) -> bool {
    match faces {
        [_] => false,
        [one, other] => one.winding.is_none() || one.winding != other.winding,
        _ => true,
    }
}

/// Pieces share no points, so a face lies between two of them if both have it at exactly the same place. Where two pieces
/// hold the very same cell, the first keeps its faces.
pub(super) fn drop_faces_between_pieces(views: &[CellView], faces: &mut [Vec<Face>]) -> Result<()> {
    #[derive(Clone, Copy)]
    struct Placed {
        key: u64,
        /// The same for the corners of its cell.
        cell_key: u64,
        piece: usize,
        index: usize,
    }

    let mut placed = Vec::new();
    let mut corners = Vec::new();
    for (piece, view) in views.iter().enumerate() {
        // Adding zero makes the two zeros one.
        let identity = |point| {
            let position = view.dataset.geometry.position(point) + 0.0;
            position.to_array().into_iter().fold(1, |hash, coordinate| mix(hash ^ coordinate.to_bits()))
        };
        let mut index = 0;
        for of_cell in faces[piece].chunk_by(|one, other| one.cell == other.cell) {
            let cell_key = key(view.cell(of_cell[0].cell, &mut [0; 8]).1, identity);
            for &face in of_cell {
                view.corners(face, &mut corners);
                push(&mut placed, Placed { key: key(&corners, identity), cell_key, piece, index })?;
                index += 1;
            }
        }
    }
    placed.par_sort_unstable_by_key(|face| (face.key, face.piece, face.index));
    for same in placed.chunk_by(|one, other| one.key == other.key) {
        let is_between = same.iter().any(|face| face.piece != same[0].piece && face.cell_key != same[0].cell_key);
        for face in same.iter().filter(|face| is_between || face.piece != same[0].piece) {
            faces[face.piece][face.index].cell = u32::MAX;
        }
    }
    faces.iter_mut().for_each(|faces| faces.retain(|face| face.cell != u32::MAX));
    Ok(())
}
