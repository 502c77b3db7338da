//! Every shader of the workspace is valid, and agrees with the structures that are sent to it.

use std::path::{Path, PathBuf};

use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::naga::{Module, TypeInner, front};

use crate::models::pipelines::SHADER;
use crate::models::uniforms::{Camera, Factors};
use crate::transfer::codec;
use crate::{blit, correct, graph};

/// The shaders that are made of several files.
const JOINED: [&str; 6] =
    [SHADER, graph::style::SHADER, blit::SHADER, correct::pipelines::SHADER, codec::ENCODER, codec::DECODER];

fn validate(source: &str, path: &Path) -> Module {
    let path = path.to_string_lossy();
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::default() | Capabilities::IMMEDIATES);
    let module =
        front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{path}: {}", error.emit_to_string(source)));
    validator.validate(&module).unwrap_or_else(|error| panic!("{path}: {}", error.emit_to_string(source)));
    module
}

fn shader_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { shader_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "wgsl")).collect()
}

#[test]
fn every_shader_is_valid() {
    let files = shader_files(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
    assert!(files.len() >= 5, "{files:?}");
    for path in files {
        let source = std::fs::read_to_string(&path).unwrap();
        let whole = JOINED.into_iter().find(|whole| whole.contains(&source));
        validate(whole.unwrap_or(&source), &path);
    }
}

#[test]
fn uniforms_are_as_large_as_the_shader_expects() {
    let module = validate(SHADER, Path::new("models"));
    for (name, bytes) in [("Camera", size_of::<Camera>()), ("Material", size_of::<Factors>())] {
        let (_, found) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(name)).unwrap();
        assert!(matches!(found.inner, TypeInner::Struct { span, .. } if span as usize == bytes), "{name}");
    }
}
