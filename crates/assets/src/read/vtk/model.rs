//! Gathers the surfaces of datasets into one model, with its fields and its parts.

use std::collections::HashMap;

use glam::{DAffine3, DQuat, DVec3, I64Vec3, USizeVec3};

use super::dataset::{Array, DataSet, Extent, Geometry, GridPoints};
use super::loader::Outline;
use super::maxima;
use super::mesh::MeshMaker;
use super::numbers::{DOUBLE, Numbers};
use super::surface::{self, Primitives, Surface};
use crate::model::{Alpha, Instance, Joint, Material, Mesh, Model};
use crate::read::Contents;
use crate::read::error::Result;
use crate::{Field, Location};

/// A grid without values or listed points costs its file next to nothing. Beyond this many points of such grids in
/// one model, only their boxes are kept.
const MOST_BARE_POINTS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct ModelBuilder {
    model: Model,
    /// The model's fields, by the names that the files give them.
    fields_by_name: HashMap<String, Vec<usize>>,
    /// The best [rank](Array::default_rank) so far, which is that of the default field.
    default_rank: Option<u8>,
    listed_points: u64,
    bare_points: usize,
    /// How many triangles, lines and points have a corner at no finite place.
    unplaced: usize,
}

impl ModelBuilder {
    /// Adds the pieces of one dataset.
    pub fn add(&mut self, mut pieces: Vec<DataSet>, part: Option<u32>) -> Result<()> {
        for piece in &mut pieces {
            self.listed_points += piece.geometry.count(Location::Points) as u64;
            piece.arrays.retain(|array| array.numbers.len() > 0);
            if piece.arrays.is_empty() && matches!(piece.geometry, Geometry::Grid { .. }) {
                self.bare_points += piece.geometry.count(Location::Points);
                if self.bare_points > MOST_BARE_POINTS {
                    reduce_to_box(&mut piece.geometry);
                }
            }
        }
        let surfaces = surface::of_pieces(&pieces)?;
        for (dataset, surface) in pieces.into_iter().zip(surfaces) {
            let Surface { triangles, lines, vertices, blends } = surface;
            let fields = dataset.arrays.iter().map(|array| self.field_of(array)).collect::<Result<Vec<_>>>()?;
            let maker = MeshMaker { dataset: &dataset, blends: &blends, fields: &fields };
            self.add_mesh(&maker, triangles, part, |mesh, triangles| mesh.triangles = triangles)?;
            self.add_mesh(&maker, lines, part, |mesh, lines| mesh.lines = lines)?;
            self.add_mesh(&maker, vertices, part, |_, _| ())?;
        }
        Ok(())
    }

    fn add_mesh<const N: usize>(
        &mut self,
        maker: &MeshMaker,
        mut primitives: Primitives<N>,
        joint: Option<u32>,
        set_corners: fn(&mut Mesh, Vec<[u32; N]>),
    ) -> Result<()> {
        self.unplaced += maker.drop_unplaced(&mut primitives);
        if primitives.corners.is_empty() {
            return Ok(());
        }
        let mut mesh = maker.make(&mut primitives)?;
        set_corners(&mut mesh, primitives.corners);
        let Model { meshes, instances, .. } = &mut self.model;
        instances.push(Instance { mesh: meshes.len() as u32, joint, joint_from_mesh: DAffine3::IDENTITY });
        meshes.push(mesh);
        Ok(())
    }

    /// Arrays of one name, location and size in several datasets are one field.
    fn field_of(&mut self, array: &Array) -> Result<Option<usize>> {
        if array.is_bookkeeping() {
            return Ok(None);
        }
        let Field { name, location, components, .. } = &array.field;
        let fields = &mut self.model.fields;
        let namesakes = self.fields_by_name.entry(name.clone()).or_default();
        let mut rivals = namesakes.iter().copied().filter(|&field| fields[field].location == *location).peekable();
        let is_name_taken = rivals.peek().is_some();
        let field = rivals.find(|&field| fields[field].components == *components).unwrap_or(fields.len());
        if field == fields.len() {
            maxima::FIELDS.check(field + 1)?;
            let name = if is_name_taken { format!("{name} ({components})") } else { name.clone() };
            fields.push(Field::new(name, *location, *components));
            namesakes.push(field);
        }
        if let Some(rank) = array.default_rank().filter(|&rank| self.default_rank.is_none_or(|best| rank < best)) {
            self.default_rank = Some(rank);
            self.model.default_field = Some(field).filter(|_| !array.is_colors());
        }
        Ok(Some(field))
    }

    pub fn finish(self, outline: Outline) -> Contents {
        let mut model = self.model;
        model.materials.push(Material::default());
        let is_see_through = |mesh: &&mut Mesh| {
            mesh.colors.iter().any(|color| color[3] < 255) && mesh.colors.iter().any(|color| color[3] > 0)
        };
        model.meshes.iter_mut().filter(is_see_through).for_each(|mesh| mesh.material = 1);
        if model.meshes.iter().any(|mesh| mesh.material == 1) {
            model.materials.push(Material { alpha: Alpha::Blend, ..Material::default() });
        }
        for part in outline.parts {
            let joint =
                Joint { parent: part.parent, translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE };
            model.joints.push(joint);
            model.joint_names.push(part.name);
        }
        model.metadata.times = outline.times;
        model.warnings = outline.warnings;
        if self.unplaced > 0 {
            let cause = "a coordinate is not a finite number";
            model.warnings.push(format!("{} triangles, lines or points are left out: {cause}", self.unplaced));
        }
        Contents { model, listed_vertices: Some(self.listed_points) }
    }
}

/// Leaves an image or a rectilinear grid with one cell that fills it.
fn reduce_to_box(geometry: &mut Geometry) {
    let Geometry::Grid { extent, points } = geometry else { return };
    let size = extent.size.min(USizeVec3::splat(2));
    match points {
        GridPoints::Structured(_) => return,
        GridPoints::Image(scene_from_extent) => {
            *scene_from_extent *= DAffine3::from_translation(extent.first.as_dvec3())
                * DAffine3::from_scale((extent.size - 1).as_dvec3());
        }
        GridPoints::Rectilinear(axes) => {
            for axis in axes {
                let mut ends = Numbers::empty(DOUBLE);
                ends.push(axis.get(0));
                ends.push(axis.get(axis.len() - 1));
                *axis = ends;
            }
        }
    }
    *extent = Extent { first: I64Vec3::ZERO, size };
}
