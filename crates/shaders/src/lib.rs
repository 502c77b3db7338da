//! The code that shaders share, and the build step that links them.
//!
//! Shaders are written in [WESL](https://wesl-lang.dev), which is WGSL with imports and conditional compilation. A shader
//! lies beside the Rust code that uses it. It imports from its own crate as `package::folder::file`, and from this one as
//! `common::file`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{env, fs};

use wesl::syntax::PathOrigin;
use wesl::{ManglerKind, ModulePath, ResolveError, Resolver, Wesl};

/// The modules of the package `common`.
const SHARED: [(&str, &str); 2] =
    [("geometry", include_str!("common/geometry.wesl")), ("srgb", include_str!("common/srgb.wesl"))];
/// Each form in which a shader is linked: the extension of its file, and whether it has the features `needs_finish` and
/// `in_volumes`. A feature can add bindings and inputs, which an override cannot.
const FORMS: [(&str, bool, bool); 3] =
    [("wgsl", false, false), ("in_cell.wgsl", true, false), ("in_volumes.wgsl", true, true)];

/// Call this from a build script. For each file `src/PATH.wesl` that has an entry point, it writes `PATH.wgsl`,
/// `PATH.in_cell.wgsl` and `PATH.in_volumes.wgsl` to `OUT_DIR`.
///
/// # Panics
///
/// If a shader has a mistake, which then fails the build.
pub fn link_all() {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("Cargo runs the build script"));
    let sources = folder("CARGO_MANIFEST_DIR").join("src");
    let out = folder("OUT_DIR");
    println!("cargo::rerun-if-changed={}", sources.display());

    let mut linker = Wesl::new(&sources).set_custom_resolver(Modules(sources.clone()));
    // Pipelines name entry points and overrides, so names must stay as they are.
    linker.set_mangler(ManglerKind::None);
    for file in shader_files(&sources).into_iter().filter(|file| has_entry_point(file)) {
        let name = file.strip_prefix(&sources).expect("the file was found there").with_extension("");
        let components = name.iter().map(|part| part.to_string_lossy().into_owned()).collect();
        let module = ModulePath { origin: PathOrigin::Absolute, components };
        for (extension, needs_finish, is_in_volumes) in FORMS {
            linker.set_feature("needs_finish", needs_finish);
            linker.set_feature("in_volumes", is_in_volumes);
            let linked = linker.compile(&module).unwrap_or_else(|mistake| panic!("{mistake}"));
            let path = out.join(&name).with_extension(extension);
            fs::create_dir_all(path.with_file_name("")).expect("OUT_DIR can be written");
            fs::write(path, linked.to_string()).expect("OUT_DIR can be written");
        }
    }
}

fn shader_files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().expect("the sources can be listed").flatten().map(|entry| entry.path());
    let files = paths.flat_map(|path| if path.is_dir() { shader_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "wesl")).collect()
}

fn has_entry_point(file: &Path) -> bool {
    let text = fs::read_to_string(file).expect("a shader can be read");
    ["@vertex", "@fragment", "@compute"].iter().any(|stage| text.contains(stage))
}

/// Finds the modules of the crate whose sources are in this folder, and the shared ones.
struct Modules(PathBuf);

impl Resolver for Modules {
    fn resolve_source<'a>(&'a self, module: &ModulePath) -> Result<Cow<'a, str>, ResolveError> {
        let name = module.components.join("/");
        let source = match &module.origin {
            PathOrigin::Package(package) if package == "common" => {
                SHARED.iter().find(|(known, _)| *known == name).map(|(_, source)| Cow::Borrowed(*source))
            }
            _ => fs::read_to_string(self.0.join(name).with_extension("wesl")).ok().map(Cow::Owned),
        };
        source.ok_or_else(|| ResolveError::ModuleNotFound(module.clone(), "there is no such file".into()))
    }
}
