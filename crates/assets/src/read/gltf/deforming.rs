//! Keeping what an animation needs of a primitive's morph targets and skin. The mesh itself has them applied at rest.

use std::collections::BTreeMap;

use glam::{DAffine3, Vec3, Vec4Swizzles};

use super::buffers::Buffers;
use super::hierarchy::{Hierarchy, Shape};
use super::instances::copies;
use super::meshes::{Attributes, influences};
use super::skin::{self, Skin};
use crate::animation::table::{self, DISPLACEMENT_BYTES, ROOM_BYTES};
use crate::model::{self, Deformation, Displacement, Influence, Mesh, Model};
use crate::read::error::{Result, invalid};
use crate::read::limits::{self, collect, reserve};

/// A primitive that an animation deforms, as it is before that.
pub(super) struct Undeformed {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
}

/// Gives meshes their deformations, for as long as the GPU has room for those.
pub(super) struct Deformer<'a> {
    shapes: &'a [Shape<'a>],
    skins: &'a BTreeMap<usize, Skin>,
    /// How often each shape is drawn.
    copies: Vec<u64>,
    /// By the file's own index, the place in [`Model::skins`] of each skin that is there.
    kept_skins: BTreeMap<usize, u32>,
    room_bytes: u64,
    has_resting_marks: bool,
    has_resting_faces: bool,
}

impl Undeformed {
    pub fn of(mesh: &Mesh) -> Result<Self> {
        let positions = collect(mesh.positions.iter().copied())?;
        Ok(Self { positions, normals: collect(mesh.normals.iter().copied())? })
    }
}

impl<'a> Deformer<'a> {
    pub fn new(buffers: &Buffers, hierarchy: &'a Hierarchy, skins: &'a BTreeMap<usize, Skin>) -> Result<Self> {
        let mut counts = vec![0_u64; hierarchy.shapes.len()];
        for carrier in &hierarchy.carriers {
            let copies = copies(buffers.document, &buffers.document.nodes[carrier.node])?;
            counts[carrier.shape] = counts[carrier.shape].saturating_add(copies);
        }
        Ok(Self {
            shapes: &hierarchy.shapes,
            skins,
            copies: counts,
            kept_skins: BTreeMap::new(),
            room_bytes: ROOM_BYTES,
            has_resting_marks: false,
            has_resting_faces: false,
        })
    }

    /// `mesh` is the primitive at rest, in the shape that has this index. It stays so if it cannot deform.
    pub fn attach(
        &mut self,
        mesh: &mut Mesh,
        shape: usize,
        source: &Attributes,
        undeformed: Undeformed,
        model: &mut Model,
    ) -> Result<()> {
        if mesh.triangles.is_empty() {
            self.has_resting_marks = true;
            return Ok(());
        }
        let Undeformed { positions, mut normals } = undeformed;
        if positions.len() != mesh.positions.len() || !positions.iter().all(is_usable) {
            return Err(invalid!("a vertex that deforms has a position that is not a finite number below 1e18"));
        }
        normals.iter_mut().filter(|normal| !normal.is_finite()).for_each(|normal| *normal = Vec3::ZERO);
        let copies = self.copies[shape];
        let shape = &self.shapes[shape];
        let weight = |target: usize| shape.weights.get(target).copied().unwrap_or(0.0);
        let weights = collect((0..shape.moving_targets as usize).map(weight))?;
        let influences = if shape.skin.is_some() { list_influences(source, positions.len())? } else { Vec::new() };
        let skin = shape.skin.filter(|_| !influences.is_empty());

        let bone_count = skin.map_or(1, |skin| self.skins[&skin].bones.len());
        let pose_bytes = copies.saturating_mul(table::pose_bytes(bone_count, weights.len()));
        let bytes = pose_bytes.saturating_add(table::record_bytes(positions.len(), influences.len()));
        let displacements = match self.room_bytes.checked_sub(bytes) {
            Some(left) => list_displacements(source, weights.len(), (left / DISPLACEMENT_BYTES) as usize)?,
            None => None,
        };
        let Some(displacements) = displacements else {
            self.has_resting_faces = true;
            return Ok(());
        };
        self.room_bytes -= bytes + DISPLACEMENT_BYTES * displacements.len() as u64;

        let skin = skin.map(|index| {
            *self.kept_skins.entry(index).or_insert_with(|| {
                let bones = self.skins[&index].bones.clone();
                model.skins.push(model::Skin { bones, mesh_from_model: DAffine3::IDENTITY });
                model.skins.len() as u32 - 1
            })
        });
        mesh.deformation = Some(Box::new(Deformation { positions, normals, weights, displacements, skin, influences }));
        Ok(())
    }

    /// Says what stays at rest.
    pub fn warn(&self, warnings: &mut Vec<String>) {
        if self.has_resting_marks {
            warnings.push("points and lines do not follow skins or morph targets, and show their rest pose".into());
        }
        if self.has_resting_faces {
            warnings.push(table::NO_ROOM.into());
        }
    }
}

fn is_usable(vector: &Vec3) -> bool {
    vector.abs().cmple(Vec3::splat(limits::COORDINATE)).all()
}

/// This is empty if the primitive has no bones. Those that it has are known to be in range.
fn list_influences(source: &Attributes, vertex_count: usize) -> Result<Vec<Influence>> {
    let sets = influences(source)?;
    let mut listed = Vec::new();
    for vertex in (0..vertex_count).filter(|_| !sets.is_empty()) {
        let pulls = skin::pulls(&sets, vertex);
        let total: f64 = pulls.clone().map(|(_, weight)| weight).sum();
        reserve(&mut listed, 4 * sets.len())?;
        let vertex = vertex as u32;
        listed.extend(pulls.map(|(bone, weight)| Influence { vertex, bone, weight: (weight / total) as f32 }));
    }
    Ok(listed)
}

/// Those of the first targets that are not zero. Returns `None` if there are more than `most`.
fn list_displacements(source: &Attributes, target_count: usize, most: usize) -> Result<Option<Vec<Displacement>>> {
    let mut listed = Vec::new();
    for (number, target) in (0..).zip(source.primitive.targets.iter().flatten().take(target_count)) {
        let [positions, normals] = [target.positions, target.normals].map(|index| match index {
            Some(index) => source.elements(index, "morph target", &[3], false, |shift, _| shift.xyz()),
            None => Ok(Vec::new()),
        });
        let positions = positions?;
        // glTF asks for flat shading where a primitive has no normals, whatever its targets have.
        let normals = if source.has_normals() { normals? } else { Vec::new() };
        for vertex in 0..positions.len().max(normals.len()) {
            let position = positions.get(vertex).copied().unwrap_or_default();
            let normal = normals.get(vertex).copied().filter(is_usable).unwrap_or_default();
            if !is_usable(&position) {
                return Err(invalid!("morph target {number} is not made of finite numbers below 1e18"));
            }
            if position != Vec3::ZERO || normal != Vec3::ZERO {
                reserve(&mut listed, 1)?;
                listed.push(Displacement { vertex: vertex as u32, target: number, position, normal });
            }
        }
        if listed.len() > most {
            return Ok(None);
        }
    }
    listed.sort_unstable_by_key(|displacement| (displacement.vertex, displacement.target));
    Ok(Some(listed))
}
