//! Cuts flat cells and outer faces into triangles, and curves into segments. Every point of a curved cell is used.

use glam::{DVec3, Vec3};

use super::lattice::{Lattice, Patch};
use super::{CellView, Face, Surface, Visibility};
use crate::Location;
use crate::read::error::Result;
use crate::read::limits;
use crate::read::polygon::Triangulator;
use crate::read::vtk::cell_types::{CellType, Shape};
use crate::read::vtk::dataset::{Array, Geometry, Role};

pub(super) struct Tessellator<'a> {
    view: &'a CellView<'a>,
    degrees: Option<&'a Array>,
    weights: Option<&'a Array>,
    triangulator: Triangulator,
    /// The points around the present face.
    ring: Vec<u32>,
    /// The cell that is being cut.
    cell: u32,
    surface: Surface,
}

impl<'a> Tessellator<'a> {
    pub fn run(view: &'a CellView, outer_faces: &[Face]) -> Result<Surface> {
        let dataset = view.dataset;
        let mut tessellator = Self {
            view,
            degrees: dataset.with_role(Role::Degrees, Location::Cells, 3),
            weights: dataset.with_role(Role::Weights, Location::Points, 1),
            triangulator: Triangulator::default(),
            ring: Vec::new(),
            cell: 0,
            surface: Surface::default(),
        };
        if !matches!(dataset.geometry, Geometry::Grid { extent, .. } if extent.is_solid()) {
            for cell in (0..view.count as u32).filter(|&cell| view.visibility(cell) == Visibility::Shown) {
                tessellator.cell = cell;
                tessellator.add_unless_solid().map_err(|cause| cause.at(format_args!("cell {cell}")))?;
            }
        }
        for faces in outer_faces.chunk_by(|one, other| one.cell == other.cell) {
            tessellator.cell = faces[0].cell;
            tessellator.add_outer_faces(faces).map_err(|cause| cause.at(format_args!("cell {}", faces[0].cell)))?;
        }
        // Many programs save a cloud of points without any cells.
        if view.count == 0 {
            for point in 0..dataset.geometry.count(Location::Points) as u32 {
                tessellator.surface.vertices.add([point], 0)?;
            }
        }
        Ok(tessellator.surface)
    }

    fn add_unless_solid(&mut self) -> Result<()> {
        let cell = self.cell;
        let mut room = [0; 8];
        let (cell_type, points) = self.view.cell(cell, &mut room);
        match cell_type {
            CellType::Vertices => points.iter().try_for_each(|&point| self.surface.vertices.add([point], cell)),
            CellType::Polyline => self.add_polyline(points),
            CellType::Curve { is_bezier } => {
                let points = [&points[..1], &points[2..], &points[1..2]].concat();
                let curve = Patch { degrees: [points.len() - 1, 0], is_triangle: false, points };
                if is_bezier {
                    self.surface.blends.add(&curve, self.weights)?;
                }
                self.add_polyline(&curve.points)
            }
            CellType::Polygon => self.add_polygon(points),
            CellType::QuadraticPolygon => {
                let (corners, middles) = points.split_at(points.len() / 2);
                let ring = Vec::from_iter(corners.iter().zip(middles).flat_map(|(&corner, &middle)| [corner, middle]));
                self.add_polygon(&ring)
            }
            CellType::Strip => points.array_windows().enumerate().try_for_each(|(index, &[a, b, c])| {
                self.add_triangle(if index % 2 == 0 { [a, b, c] } else { [b, a, c] })
            }),
            _ if cell_type.solid().is_some() => Ok(()),
            _ => self.add_face_of_shape(cell_type, points, 0),
        }
    }

    fn add_outer_faces(&mut self, faces: &[Face]) -> Result<()> {
        let mut room = [0; 8];
        let (cell_type, points) = self.view.cell(self.cell, &mut room);
        let first = self.surface.triangles.corners.len();
        for face in faces {
            match (cell_type, self.view.listed()) {
                (CellType::Polyhedron, Some(cells)) => self.add_polygon(cells.faces.get(face.number as usize))?,
                _ => self.add_face_of_shape(cell_type, points, face.number as usize)?,
            }
        }
        if cell_type.solid().is_some_and(|shape| self.is_inside_out(shape, points)) {
            self.surface.triangles.corners[first..].iter_mut().for_each(|corners| corners.swap(1, 2));
        }
        Ok(())
    }

    /// Whether its volume is negative, as in a left-handed grid or in the cells of many converters.
    fn is_inside_out(&self, shape: &Shape, points: &[u32]) -> bool {
        let geometry = &self.view.dataset.geometry;
        let origin = geometry.position(points[0]);
        let at = |corner: u8| geometry.position(points[usize::from(corner)]) - origin;
        let under = |face: &&[u8]| {
            at(face[0]).dot(face[1..].array_windows().map(|&[one, other]| at(one).cross(at(other))).sum())
        };
        shape.faces.iter().map(under).sum::<f64>() < 0.0
    }

    fn add_face_of_shape(&mut self, cell_type: CellType, points: &[u32], number: usize) -> Result<()> {
        match cell_type {
            CellType::Fixed { shape, points: count, centers } => {
                let center =
                    centers.get(number).filter(|&&center| center > 0).map(|&center| points[usize::from(center)]);
                self.add_fixed_face(shape, &points[..count], shape.faces[number], center)
            }
            CellType::Lattice { shape, is_bezier } => {
                let first = 3 * self.cell as usize;
                let degrees = self.degrees.map(|degrees| [0, 1, 2].map(|axis| degrees.numbers.get(first + axis)));
                let is_old = self.view.listed().is_some_and(|cells| cells.has_old_hexahedra);
                let patch = Lattice::new(shape, points.len(), degrees, is_old)?.face(number, points);
                if is_bezier {
                    self.surface.blends.add(&patch, self.weights)?;
                }
                self.add_patch(&patch)
            }
            _ => Ok(()),
        }
    }

    /// A face of a linear or quadratic cell.
    fn add_fixed_face(&mut self, shape: &Shape, points: &[u32], corners: &[u8], center: Option<u32>) -> Result<()> {
        let middles = &points[shape.corners..];
        let mut ring = std::mem::take(&mut self.ring);
        ring.clear();
        let mut last_middle = None;
        for (at, &corner) in corners.iter().enumerate() {
            ring.push(points[usize::from(corner)]);
            let next = corners[(at + 1) % corners.len()];
            let mut edges = shape.edges.iter().zip(middles);
            if let Some((_, &middle)) = edges.find(|(ends, _)| ends.contains(&corner) && ends.contains(&next)) {
                last_middle = Some(ring.len());
                ring.push(middle);
            }
        }

        match (center, last_middle) {
            (Some(center), _) => {
                ring.push(ring[0]);
                self.add_fan(center, &ring)?;
            }
            (None, Some(_)) if ring.len() == 2 * corners.len() => {
                for corner in (0..ring.len()).step_by(2) {
                    self.add_triangle([ring[(corner + ring.len() - 1) % ring.len()], ring[corner], ring[corner + 1]])?;
                }
                self.add_triangle([ring[1], ring[3], ring[5]])?;
                if let Some(&fourth) = ring.get(7) {
                    self.add_triangle([ring[1], ring[5], fourth])?;
                }
            }
            (None, Some(middle)) => {
                ring.rotate_left(middle);
                self.add_fan(ring[0], &ring[1..])?;
            }
            (None, None) => self.add_polygon(&ring)?,
        }
        self.ring = ring;
        Ok(())
    }

    fn add_patch(&mut self, patch: &Patch) -> Result<()> {
        let [columns, rows] = patch.degrees;
        for row in 0..rows {
            let length = if patch.is_triangle { columns - row } else { columns };
            for column in 0..length {
                let right = patch.at(column + 1, row);
                let above = patch.at(column, row + 1);
                self.add_triangle([patch.at(column, row), right, above])?;
                if !patch.is_triangle || column + 1 < length {
                    self.add_triangle([right, patch.at(column + 1, row + 1), above])?;
                }
            }
        }
        Ok(())
    }

    fn add_polyline(&mut self, points: &[u32]) -> Result<()> {
        points.array_windows().try_for_each(|&ends| self.surface.lines.add(ends, self.cell))
    }

    fn add_polygon(&mut self, ring: &[u32]) -> Result<()> {
        limits::CORNERS.check(ring.len() as u64)?;
        let geometry = &self.view.dataset.geometry;
        let origin = if ring.len() > 3 { geometry.position(ring[0]) } else { DVec3::ZERO };
        // The triangulator needs finite numbers. Triangles at any other corner are left out later.
        let outline = ring.iter().map(|&point| (geometry.position(point) - origin).as_vec3());
        for corners in self.triangulator.cut(outline.map(|at| if at.is_finite() { at } else { Vec3::ZERO }))? {
            self.surface.triangles.add(corners.map(|corner| ring[corner]), self.cell)?;
        }
        Ok(())
    }

    fn add_fan(&mut self, hub: u32, rim: &[u32]) -> Result<()> {
        rim.array_windows().try_for_each(|&[one, other]| self.add_triangle([hub, one, other]))
    }

    fn add_triangle(&mut self, corners: [u32; 3]) -> Result<()> {
        self.surface.triangles.add(corners, self.cell)
    }
}
