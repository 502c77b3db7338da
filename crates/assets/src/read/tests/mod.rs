//! Each reader is tested through the public functions, on files that the tests write.

mod cad;
mod damage;
mod gltf;
mod medical;
mod obj;
mod photographs;
mod picture;
mod ply;
mod samples;
mod stl;
mod survey;
mod volume;
mod vtk;
mod xyz;

use std::fs;
use std::io::Cursor;
use std::path::PathBuf;

use glam::{DVec3, Vec3};
use image::{ImageFormat, Rgba, RgbaImage};
use tempfile::TempDir;

use super::{ReadOptions, Summary, inspect, read};
use crate::model::{Mesh, Model};

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    #[track_caller]
    fn model(&self, name: &str, bytes: impl AsRef<[u8]>) -> Model {
        let model = read(&self.write(name, bytes), &ReadOptions::default()).unwrap();
        assert_sound(&model);
        model
    }
}

#[track_caller]
fn model(name: &str, bytes: impl AsRef<[u8]>) -> Model {
    Folder::new().model(name, bytes)
}

#[track_caller]
fn summary(name: &str, bytes: impl AsRef<[u8]>) -> Summary {
    inspect(&Folder::new().write(name, bytes), &ReadOptions::default()).unwrap()
}

#[track_caller]
fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, cause: &str) {
    let message = inspect(&Folder::new().write(name, bytes), &ReadOptions::default()).unwrap_err().to_string();
    assert!(message.contains(name) && message.contains(cause), "expected {cause:?} in {message:?}");
}

#[track_caller]
fn assert_warns(model: &Model, text: &str) {
    assert!(model.warnings.iter().any(|warning| warning.contains(text)), "no {text:?} in {:?}", model.warnings);
}

fn png(width: u32, color: [u8; 4]) -> Vec<u8> {
    let mut encoded = Cursor::new(Vec::new());
    RgbaImage::from_pixel(width, 1, Rgba(color)).write_to(&mut encoded, ImageFormat::Png).unwrap();
    encoded.into_inner()
}

/// Every drawn triangle, in the model's coordinates.
fn triangles(model: &Model) -> Vec<[DVec3; 3]> {
    let placed = model.placements().flat_map(|(instance, model_from_mesh)| {
        let mesh = &model.meshes[instance.mesh as usize];
        let place = move |corner: u32| {
            model_from_mesh.transform_point3(mesh.origin + mesh.positions[corner as usize].as_dvec3())
        };
        mesh.triangles.iter().map(move |corners| corners.map(place))
    });
    placed.collect()
}

/// The ends of every line, in its mesh's coordinates.
fn lines(model: &Model) -> Vec<[Vec3; 2]> {
    let of =
        |mesh: &Mesh| mesh.lines.iter().map(|ends| ends.map(|end| mesh.positions[end as usize])).collect::<Vec<_>>();
    model.meshes.iter().flat_map(of).collect()
}

/// The area of a model in the XY plane, none of whose triangles may face away from +Z.
#[track_caller]
fn front_area(model: &Model) -> f64 {
    let areas: Vec<_> = triangles(model).iter().map(|[a, b, c]| (b - a).cross(c - a).z / 2.0).collect();
    assert!(areas.iter().all(|&area| area >= 0.0), "a triangle faces backwards: {areas:?}");
    areas.iter().sum()
}

/// What [`Model`] guarantees.
fn assert_sound(model: &Model) {
    let within = |index: u32, count: usize| assert!((index as usize) < count);
    assert!(!model.instances.is_empty());
    for mesh in &model.meshes {
        let count = mesh.positions.len();
        assert!(count > 0 && mesh.origin.is_finite());
        assert!([mesh.normals.len(), mesh.colors.len(), mesh.uvs.len()].iter().all(|n| [0, count].contains(n)));
        assert!(mesh.positions.iter().chain(&mesh.normals).all(|vector| vector.is_finite()));
        assert!(mesh.uvs.iter().all(|uv| uv.is_finite()));
        mesh.triangles.as_flattened().iter().for_each(|&corner| within(corner, count));
        let ends: std::collections::BTreeSet<_> = mesh.lines.as_flattened().iter().map(|&end| end as usize).collect();
        assert!(ends.is_empty() || mesh.triangles.is_empty() && ends.into_iter().eq(0..count));
        within(mesh.material, model.materials.len());
        assert!(mesh.more_uvs.iter().all(|uvs| uvs.len() == count && uvs.iter().all(|uv| uv.is_finite())));
        if let Some(deformation) = &mesh.deformation {
            assert!(deformation.positions.len() == count && [0, count].contains(&deformation.normals.len()));
            assert!(deformation.positions.iter().chain(&deformation.normals).all(|vector| vector.is_finite()));
            for displacement in &deformation.displacements {
                within(displacement.vertex, count);
                within(displacement.target, deformation.weights.len());
                assert!(displacement.position.is_finite() && displacement.normal.is_finite());
            }
            let bone_count = deformation.skin.map_or(0, |skin| model.skins[skin as usize].bones.len());
            for influence in &deformation.influences {
                within(influence.vertex, count);
                within(influence.bone, bone_count);
                assert!((0.0..=1.0).contains(&influence.weight));
            }
        }
    }
    for material in &model.materials {
        assert!(material.base_color.is_none_or(|color| color.is_finite()) && material.emissive.is_finite());
        assert!([material.metallic, material.roughness].iter().all(|factor| (0.0..=1.0).contains(factor)));
        assert!(material.normal_scale.is_finite());
        for texture in material.textures().iter().flatten() {
            within(texture.image, model.images.len());
            assert!(texture.image_from_uv.is_finite());
        }
    }
    for (own, joint) in model.joints.iter().enumerate() {
        joint.parent.into_iter().for_each(|parent| within(parent, own));
        assert!(joint.translation.is_finite() && joint.scale.is_finite() && joint.rotation.is_normalized());
    }
    for (instance, model_from_mesh) in model.placements() {
        within(instance.mesh, model.meshes.len());
        assert!(model_from_mesh.is_finite());
    }
    for track in &model.tracks {
        within(track.joint, model.joints.len());
        let per_key = if track.interpolation == crate::model::Interpolation::CubicSpline { 3 } else { 1 };
        assert!(!track.times.is_empty() && track.times.is_sorted() && track.times.iter().all(|time| time.is_finite()));
        assert_eq!(track.values.len(), per_key * track.property.width() * track.times.len());
        assert!(track.values.iter().all(|key| key.is_finite()));
    }
    let bones = model.skins.iter().flat_map(|skin| &skin.bones).map(|bone| &bone.joint);
    bones.chain(&model.hidden_joints).for_each(|&joint| within(joint, model.joints.len()));
    for camera in &model.cameras {
        assert!(camera.position.is_finite() && camera.direction.is_normalized() && camera.up.is_normalized());
    }
}

/// The same text as other systems and editors save it, under names as people give them.
#[track_caller]
fn assert_spelling_is_ignored(extension: &str, text: &str) {
    let plain = summary(&format!("plain.{extension}"), text);
    let name = format!("pièce à façon.{}", extension.to_uppercase());
    let spellings = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', " \n\n"),
        text.replace(' ', "\t"),
        format!("\u{feff}{text}"),
        text.trim_end().to_owned(),
    ];
    for spelling in spellings {
        assert_eq!(summary(&name, &spelling), plain, "{spelling:?}");
    }
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect();
        assert_eq!(summary(&name, utf16), plain, "UTF-16");
    }
}
