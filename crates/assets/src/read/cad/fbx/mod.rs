//! FBX, binary and ASCII, as ufbx reads it.

mod animation;
mod materials;
mod meshes;
mod skins;
mod textures;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use cyclorama_files::InputFile;
use glam::{DAffine3, DQuat, DVec3, DVec4};
use ufbx::{AllocatorOpts, CoordinateAxis, ElementType, ErrorType, LoadOpts, Node, Scene, SceneRoot};

use self::materials::Materials;
use self::skins::Skinning;
use super::tree;
use crate::Axis;
use crate::model::{Joint, Model};
use crate::read::error::{Cause, Result, invalid};
use crate::read::files::{self, SideFiles};
use crate::read::gltf::allowance::Allowance;
use crate::read::{Contents, ReadOptions, limits};

/// What has become of a node of the file.
#[derive(Clone, Copy)]
struct Placed {
    /// The root has none, unless it mirrors.
    joint: Option<u32>,
    is_visible: bool,
}

pub(in crate::read) fn read(path: &Path, _: &ReadOptions, files: &mut SideFiles) -> Result<Contents> {
    check_ends(path)?;
    let bytes = files::read(path)?;
    let file_bytes = bytes.len();
    let scene = load(&bytes)?;
    drop(bytes);

    let mut model = Model::default();
    model.metadata.units = Some(scene.settings.unit_meters).filter(|metres| (1e-12..=1e6).contains(metres));
    model.metadata.up = axis(scene.settings.axes.up).map(|(axis, _)| axis);
    let placed = add_nodes(&scene, &mut model)?;
    let drawn = drawn_nodes(&scene, &placed);
    let materials = Materials::read(&scene, &drawn, path, files, &mut model)?;
    let allowance = Allowance(file_bytes as u64);
    let listed_vertices =
        add_meshes(&drawn, &placed, &materials, !scene.anim_curves.is_empty(), allowance, &mut model)?;
    tree::check(&model, allowance)?;
    skins::check_room(&mut model);
    animation::read(&scene, &placed, file_bytes, &mut model)?;
    if model.tracks.is_empty() {
        skins::remove(&mut model);
    }
    add_warnings(&scene, &mut model.warnings);
    Ok(Contents { model, listed_vertices: Some(listed_vertices) })
}

/// A scene takes many times its file's size, since the arrays there are compressed.
fn allocator(file_bytes: usize) -> AllocatorOpts {
    AllocatorOpts { memory_limit: (64 << 20) + 64 * file_bytes, ..AllocatorOpts::default() }
}

/// ufbx takes an ASCII file that is cut short, or a binary one that ends in zeros, for a whole one with fewer parts.
fn check_ends(path: &Path) -> Result<()> {
    const END_BYTES: u64 = 4096;
    let file = InputFile::open(path, limits::FILE_BYTES)?;
    let start = file.read(0..END_BYTES)?;
    let end = file.read(file.bytes().saturating_sub(END_BYTES)..file.bytes())?;
    if memchr::memmem::find(&start, b"FBX").is_none() {
        return Err(invalid!("it is not an FBX file"));
    }
    let is_whole = if start.starts_with(b"Kaydara FBX Binary") {
        end.iter().any(|&byte| byte != 0)
    } else {
        let mut lines = end.rsplit(|byte| b"\r\n\0".contains(byte)).map(<[u8]>::trim_ascii);
        lines.find(|line| !line.is_empty() && !line.starts_with(b";")).is_some_and(|line| line.ends_with(b"}"))
    };
    if is_whole { Ok(()) } else { Err(cut_short()) }
}

fn cut_short() -> Cause {
    Cause::Truncated("it was cut short within a record".into())
}

fn load(bytes: &[u8]) -> Result<SceneRoot> {
    let options = LoadOpts {
        temp_allocator: allocator(bytes.len()),
        result_allocator: allocator(bytes.len()),
        file_format: ufbx::FileFormat::Fbx,
        node_depth_limit: limits::NESTING.most as u32,
        evaluate_skinning: true,
        use_blender_pbr_material: true,
        // A joint always inherits its parent's whole transform, which a node need not.
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        ..LoadOpts::default()
    };
    ufbx::load_memory(bytes, options).map_err(|error| match error.type_ {
        ErrorType::TruncatedFile => cut_short(),
        ErrorType::MemoryLimit => invalid!("it asks for far more memory than a file of {} bytes should", bytes.len()),
        ErrorType::UnsupportedVersion => invalid!("it is damaged, or its version of FBX is not read"),
        ErrorType::OutOfMemory => invalid!("there is not enough memory for it"),
        ErrorType::NodeDepthLimit => invalid!("its nodes are nested more than {} deep", limits::NESTING.most),
        ErrorType::Unknown => invalid!("it is damaged or cut short"),
        _ => invalid!("it is damaged: {}", error.description.to_lowercase()),
    })
}

fn index(node: &Node) -> usize {
    node.element.typed_id as usize
}

/// Adds a joint for each node. ufbx lists a parent before its children, and the root first.
fn add_nodes(scene: &Scene, model: &mut Model) -> Result<Vec<Placed>> {
    let mut placed: Vec<Placed> = Vec::new();
    let root = Placed { joint: add_mirror(scene, model)?, is_visible: true };
    for node in &scene.nodes {
        let Some(parent_node) = &node.parent else {
            placed.push(root);
            continue;
        };
        let parent = *placed.get(index(parent_node)).ok_or_else(|| invalid!("a node is its own ancestor"))?;
        let ufbx::Transform { translation, rotation, scale } = node.local_transform;
        let joint = Joint {
            parent: parent.joint,
            translation: vector(translation),
            rotation: quaternion(rotation),
            scale: vector(scale),
        };
        // The children of such a group are the same object, each in less detail than the last.
        let is_coarser_copy =
            parent_node.attrib_type == ElementType::LodGroup && index(&parent_node.children[0]) != index(node);
        placed.push(Placed {
            joint: Some(tree::add_joint(model, &node.element.name, joint)?),
            is_visible: parent.is_visible && node.visible && !is_coarser_copy,
        });
    }
    Ok(placed)
}

/// Gives a left-handed file a root that reverses its front axis, since it would look mirrored otherwise.
fn add_mirror(scene: &Scene, model: &mut Model) -> Result<Option<u32>> {
    let axes = &scene.settings.axes;
    let [right, up, front] = [axes.right, axes.up, axes.front].map(|own| axis(own).map_or(DVec3::ZERO, |(_, to)| to));
    if right.cross(up).dot(front) >= 0.0 {
        return Ok(None);
    }
    let scale = DVec3::ONE - 2.0 * front.abs();
    tree::add_joint(model, "", Joint { parent: None, translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale })
        .map(Some)
}

/// The visible nodes that have meshes. If all are hidden, as in the oldest files, all are drawn.
fn drawn_nodes<'a>(scene: &'a Scene, placed: &[Placed]) -> Vec<&'a Node> {
    let mut nodes = Vec::from_iter((&scene.nodes).into_iter().filter(|node| node.mesh.is_some()));
    if nodes.iter().any(|node| placed[index(node)].is_visible) {
        nodes.retain(|node| placed[index(node)].is_visible);
    }
    nodes
}

/// Returns how many vertices the file lists for what is drawn.
fn add_meshes(
    drawn: &[&Node],
    placed: &[Placed],
    materials: &Materials,
    is_animated: bool,
    allowance: Allowance,
    model: &mut Model,
) -> Result<u64> {
    // Nodes share meshes only if they give them the same materials.
    let mut converted = HashMap::new();
    let mut converted_corners = 0;
    let mut listed_vertices = 0;
    for node in drawn {
        let Some(mesh) = &node.mesh else { continue };
        let materials = materials.of(node);
        let meshes = match converted.entry((mesh.element.typed_id, materials.clone())) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                converted_corners += mesh.num_indices.max(mesh.num_vertices) as u64;
                allowance.check_geometry(converted_corners)?;
                let at_part = |cause: Cause| cause.at(tree::part_name(&node.element.name));
                let skinning = is_animated.then(|| Skinning::add(node, placed, model)).flatten();
                entry.insert(meshes::add(mesh, &materials, skinning.as_ref(), model).map_err(at_part)?)
            }
        };
        let joint = placed[index(node)].joint;
        if mesh.skinned_is_local {
            tree::add_instances(model, meshes, joint, affine(&node.geometry_to_node), allowance)?;
        } else {
            // Its bones have placed it already, so its node's transform is undone.
            match Some(affine(&node.node_to_world).inverse()).filter(DAffine3::is_finite) {
                Some(node_from_world) => tree::add_instances(model, meshes, joint, node_from_world, allowance)?,
                None => tree::add_instances(model, meshes, placed[0].joint, DAffine3::IDENTITY, allowance)?,
            }
        }
        listed_vertices += mesh.num_vertices as u64;
    }
    Ok(listed_vertices)
}

fn add_warnings(scene: &Scene, warnings: &mut Vec<String>) {
    if !(scene.line_curves.is_empty() && scene.nurbs_curves.is_empty()) {
        warnings.push("curves are left out".into());
    }
    if scene.meshes.iter().any(|mesh| mesh.num_triangles == 0 && mesh.num_vertices > 0) {
        warnings.push("meshes without faces are left out".into());
    }
    if !scene.nurbs_surfaces.is_empty() {
        warnings.push("NURBS surfaces are left out; export them as polygons".into());
    }
    if scene.metadata.warnings.iter().any(|warning| warning.type_ == ufbx::WarningType::IndexClamped) {
        warnings.push("some of its indices are out of range, so it may be damaged".into());
    }
}

/// An axis, and its direction.
fn axis(axis: CoordinateAxis) -> Option<(Axis, DVec3)> {
    match axis {
        CoordinateAxis::PositiveX => Some((Axis::X, DVec3::X)),
        CoordinateAxis::PositiveY => Some((Axis::Y, DVec3::Y)),
        CoordinateAxis::PositiveZ => Some((Axis::Z, DVec3::Z)),
        CoordinateAxis::NegativeX => Some((Axis::NegativeX, DVec3::NEG_X)),
        CoordinateAxis::NegativeY => Some((Axis::NegativeY, DVec3::NEG_Y)),
        CoordinateAxis::NegativeZ => Some((Axis::NegativeZ, DVec3::NEG_Z)),
        CoordinateAxis::Unknown => None,
    }
}

fn vector(ufbx::Vec3 { x, y, z }: ufbx::Vec3) -> DVec3 {
    DVec3::new(x, y, z)
}

fn quaternion(ufbx::Quat { x, y, z, w }: ufbx::Quat) -> DQuat {
    DQuat::from_vec4(DVec4::new(x, y, z, w).normalize_or(DVec4::W))
}

fn affine(m: &ufbx::Matrix) -> DAffine3 {
    let columns = [[m.m00, m.m10, m.m20], [m.m01, m.m11, m.m21], [m.m02, m.m12, m.m22], [m.m03, m.m13, m.m23]];
    DAffine3::from_cols_array_2d(&columns)
}
