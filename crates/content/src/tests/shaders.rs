//! Every shader is valid in each of its forms, and agrees with the structures that are sent to it.

use std::path::{Path, PathBuf};

use encase::ShaderType;
use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::naga::{Module, TypeInner, front};

use crate::view::ViewUniforms;

fn validate(path: &Path) -> Module {
    let source = std::fs::read_to_string(path).unwrap();
    let path = path.display();
    let module =
        front::wgsl::parse_str(&source).unwrap_or_else(|error| panic!("{path}: {}", error.emit_to_string(&source)));
    let capabilities =
        Capabilities::IMMEDIATES | Capabilities::SHADER_INT64 | Capabilities::SHADER_INT64_ATOMIC_MIN_MAX;
    let capabilities = capabilities | Capabilities::default();
    let mut validator = Validator::new(ValidationFlags::all(), capabilities);
    validator.validate(&module).unwrap_or_else(|error| panic!("{path}: {}", error.emit_to_string(&source)));
    module
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

#[test]
fn every_shader_is_valid_and_has_the_view_that_it_is_sent() {
    let modules = Vec::from_iter(files_below(Path::new(env!("OUT_DIR"))).iter().map(|path| validate(path)));
    let views =
        modules.iter().flat_map(|module| module.types.iter()).filter(|(_, ty)| ty.name.as_deref() == Some("View"));
    let bytes = ViewUniforms::min_size().get();
    let fits = |inner: &TypeInner| matches!(inner, TypeInner::Struct { span, .. } if u64::from(*span) == bytes);
    let views = Vec::from_iter(views);
    assert!(views.len() > 30 && views.iter().all(|(_, ty)| fits(&ty.inner)));
}
