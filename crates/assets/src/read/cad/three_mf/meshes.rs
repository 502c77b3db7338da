//! A 3MF object's triangles into one mesh for each kind of surface that they have.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3, Vec4};

use super::document::{Object, Triangle, push};
use super::properties::{Appearance, Color, Properties};
use super::slicer::Project;
use crate::model::{Alpha, Material, Mesh, Model, Texture};
use crate::read::error::Result;
use crate::read::faces::Seams;
use crate::read::limits::{self, collect};
use crate::read::vertices::make_finite;
use crate::srgb;

/// Triangles of one kind can share a material.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Surface {
    Plain,
    Colored { is_blended: bool },
    Textured { id: u32 },
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Corner {
    color: Color,
    uv: Vec2,
}

/// What decides how an object's triangles look.
pub(super) struct Palette<'a> {
    pub properties: &'a Properties,
    /// Those that could be read, by their ids.
    pub textures: &'a BTreeMap<u32, Texture>,
    pub project: &'a Project,
    /// That of the triangles that have no property and no paint.
    pub filament: u8,
}

/// Adds the meshes to `model`, and returns their indices.
pub(super) fn add(object: &Object, triangles: &[Triangle], palette: &Palette, model: &mut Model) -> Result<Vec<u32>> {
    let mut by_surface = BTreeMap::<Surface, Vec<&Triangle>>::new();
    for triangle in triangles {
        push(by_surface.entry(palette.look(triangle).0).or_default(), triangle)?;
    }
    if triangles.iter().filter_map(|triangle| triangle.property).any(|own| palette.properties.resolve(own).is_none()) {
        model.warnings.push("some colours are left out: triangles refer to properties that are not there".into());
    }

    let mut seams = Seams::new(&object.vertices);
    let mut indices = Vec::new();
    for (surface, triangles) in by_surface {
        let corners = triangles.into_iter().map(|triangle| {
            let (_, corners) = palette.look(triangle);
            [0, 1, 2].map(|corner| (triangle.vertices[corner], corners[corner]))
        });
        let (mut mesh, triangles, corners) = seams.split(corners)?;
        mesh.triangles = triangles;
        let mut material = Material::default();
        match surface {
            Surface::Plain => {}
            Surface::Colored { is_blended } => {
                material.alpha = if is_blended { Alpha::Blend } else { Alpha::Opaque };
                if corners.iter().all(|corner| corner.color == corners[0].color) {
                    material.base_color = Some(linear(corners[0].color));
                } else {
                    mesh.colors = collect(corners.iter().map(|corner| corner.color))?;
                }
            }
            Surface::Textured { id } => {
                material.base_color_texture = palette.textures.get(&id).copied();
                mesh.uvs = collect(corners.iter().map(|corner| corner.uv))?;
            }
        }
        indices.push(add_mesh(mesh, material, model)?);
    }
    Ok(indices)
}

/// Adds the beams of a lattice as lines.
pub(super) fn add_beams(object: &Object, model: &mut Model) -> Result<u32> {
    let beams = object.beams.iter().map(|ends| ends.map(|end| (end, ())));
    let (mesh, lines, _) = Seams::new(&object.vertices).split(beams)?;
    model.warnings.push("the beams of a lattice are drawn as lines".into());
    add_mesh(Mesh { lines, ..mesh }, Material::default(), model)
}

fn add_mesh(mut mesh: Mesh, material: Material, model: &mut Model) -> Result<u32> {
    /// Most files have a few materials. The search is bounded for those that have very many.
    const MOST_COMPARISONS: usize = 64;
    make_finite(&mut mesh)?;
    let known = model.materials.iter().take(MOST_COMPARISONS).position(|known| *known == material);
    mesh.material = known.unwrap_or(model.materials.len()) as u32;
    if known.is_none() {
        limits::MATERIALS.check(model.materials.len() as u64 + 1)?;
        push(&mut model.materials, material)?;
    }
    push(&mut model.meshes, mesh)?;
    Ok(model.meshes.len() as u32 - 1)
}

impl Palette<'_> {
    fn look(&self, triangle: &Triangle) -> (Surface, [Corner; 3]) {
        let of_filament = |filament| self.project.color(filament).map(|color| Appearance::Colors([color; 3]));
        let painted = Some(triangle.filament).filter(|&filament| filament > 0).and_then(of_filament);
        let stated = || self.properties.resolve(triangle.property?);
        match painted.or_else(stated).or_else(|| of_filament(self.filament)) {
            Some(Appearance::Colors(colors)) => {
                let is_blended = colors.iter().any(|color| color[3] < 255);
                (Surface::Colored { is_blended }, colors.map(|color| Corner { color, ..Corner::default() }))
            }
            Some(Appearance::Texture { id, uvs }) => {
                (Surface::Textured { id }, uvs.map(|uv| Corner { uv, ..Corner::default() }))
            }
            None => (Surface::Plain, [Corner::default(); 3]),
        }
    }
}

fn linear(color: Color) -> Vec4 {
    let [red, green, blue, alpha] = color.map(|channel| f32::from(channel) / 255.0);
    srgb::decode(Vec3::new(red, green, blue)).extend(alpha)
}
