//! 3MF: a zip archive of XML, with its extensions for materials and for production.

mod build;
mod document;
mod meshes;
mod paint;
mod properties;
mod slicer;
mod xml;

use std::collections::BTreeMap;
use std::path::Path;

use self::document::{Document, Object, ObjectId};
use self::slicer::Project;
use super::archive::{self, Archive};
use super::{part_name, tree};
use crate::Axis;
use crate::model::{Model, Texture};
use crate::read::error::{Cause, Result, invalid};
use crate::read::files::SideFiles;
use crate::read::gltf::allowance::Allowance;
use crate::read::{Contents, ReadOptions, images};

const RELATIONSHIPS: &str = "_rels/.rels";
const USUAL_MAIN_MEMBER: &str = "3d/3dmodel.model";

/// All that an archive says.
struct Package {
    /// The name of the model part that has the build.
    main: String,
    /// By their names.
    parts: BTreeMap<String, ModelPart>,
    project: Project,
}

struct ModelPart {
    document: Document,
    /// Those that could be read, by their ids.
    textures: BTreeMap<u32, Texture>,
}

pub(in crate::read) fn read(path: &Path, _: &ReadOptions, _: &mut SideFiles) -> Result<Contents> {
    let mut archive = Archive::open(path)?;
    let mut model = Model::default();
    let package = Package::read(&mut archive, &mut model)?;
    model.metadata.units = package.parts[&package.main].document.units;
    model.metadata.up = Some(Axis::Z);
    let allowance = Allowance(archive.unpacked_bytes);
    let listed_vertices = build::place(&package, allowance, &mut model)?;
    tree::check(&model, allowance)?;
    images::drop_unused(&mut model);
    if model.instances.is_empty() && archive.names().any(|name| name.ends_with(".gcode")) {
        return Err(invalid!("it holds a printer's G-code and no model; save the project, not the sliced plate"));
    }
    Ok(Contents { model, listed_vertices: Some(listed_vertices) })
}

impl Package {
    /// Adds the textures' images to `model`.
    fn read(archive: &mut Archive, model: &mut Model) -> Result<Self> {
        let main = main_member(archive)?;
        let mut parts = BTreeMap::new();
        let mut waiting = vec![main.clone()];
        while let Some(member) = waiting.pop() {
            if parts.contains_key(&member) {
                continue;
            }
            let document = Document::read(archive, &member)?;
            let references = document.objects.values().flat_map(|object| &object.components).chain(&document.build);
            waiting.extend(references.map(|reference| &reference.object.member).filter(|own| **own != member).cloned());
            if document.has_booleans {
                model.warnings.push("boolean operations are left out: only their base shapes are drawn".into());
            }
            let textures = load_textures(&document, archive, model)?;
            parts.insert(member, ModelPart { document, textures });
        }
        let project = Project::read(archive).unwrap_or_else(|cause| {
            model.warnings.push(format!("the slicer's names and colours are left out: {cause}"));
            Project::default()
        });
        Ok(Self { main, parts, project })
    }

    fn object(&self, id: &ObjectId) -> Result<&Object> {
        let object = self.parts.get(&id.member).and_then(|part| part.document.objects.get(&id.number));
        object.ok_or_else(|| archive::in_member(&id.member)(invalid!("it has no object {}", id.number)))
    }
}

fn main_member(archive: &mut Archive) -> Result<String> {
    let mut main = None;
    if archive.has(RELATIONSHIPS) {
        xml::read(archive, RELATIONSHIPS, |element| {
            if main.is_none() && element.text("Type")?.ends_with("/3dmodel") {
                main = Some(archive::key(&element.text("Target")?));
            }
            Ok(())
        })?;
    }
    let main = main.or_else(|| archive.has(USUAL_MAIN_MEMBER).then(|| USUAL_MAIN_MEMBER.into()));
    main.ok_or_else(|| invalid!("its archive holds no 3MF model"))
}

fn load_textures(document: &Document, archive: &mut Archive, model: &mut Model) -> Result<BTreeMap<u32, Texture>> {
    let files = &document.properties.textures;
    let mut sources = Vec::new();
    for file in files.values() {
        match archive.read(&file.member) {
            Err(cause @ Cause::OutOfProportion { .. }) => return Err(cause),
            bytes => sources.push((part_name(&file.member), bytes)),
        }
    }
    let loaded = files.iter().zip(images::load(model, sources)?);
    let textures = loaded.filter_map(|((&id, file), texture)| {
        Some((id, Texture { wrap: file.wrap, nearest: file.nearest, ..texture? }))
    });
    Ok(textures.collect())
}
