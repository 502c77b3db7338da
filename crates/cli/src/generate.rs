//! `generate`: made models for benchmarks.

use std::path::PathBuf;

use clap::{Args, value_parser};
use cyclorama::Error;
use cyclorama_assets::generate;
use cyclorama_assets::model::Model;
use cyclorama_files::OutputKind;
use glam::Vec3;

#[derive(Args)]
pub struct Generate {
    /// The PLY file to write
    file: PathBuf,
    /// About how many triangles
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(12..=200_000_000))]
    triangles: u64,
    /// Put nine tenths of them in one small place, as in a plant or a building
    #[arg(long)]
    clumped: bool,
    /// Another number gives another shape
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Replace the file even if this command did not write it
    #[arg(long)]
    force: bool,
}

const GENERATED: OutputKind =
    OutputKind { earlier: "a generated model", recognise: generate::is_written_ply, force_option: "--force" };

impl Generate {
    pub fn run(self) -> Result<(), Error> {
        if !self.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ply")) {
            return Err(format!("{}: only .ply files can be written", self.file.display()).into());
        }
        let unwritable = |cause| format!("cannot write {}: {cause}", self.file.display());
        GENERATED.check(&self.file, self.force).map_err(unwritable)?;
        let mut model = generate::rock(if self.clumped { self.triangles / 10 } else { self.triangles }, self.seed);
        if self.clumped {
            let mut clump = generate::rock(self.triangles / 10 * 9, self.seed).meshes;
            for position in clump.iter_mut().flat_map(|mesh| &mut mesh.positions) {
                *position = *position * 0.12 + Vec3::new(-0.6, 0.5, 0.6);
            }
            model = Model::from_meshes([model.meshes, clump].concat(), model.materials);
        }
        // A large model takes a while, in which another file may have been put there.
        GENERATED.check(&self.file, self.force).map_err(unwritable)?;
        Ok(generate::write_ply(&model, &self.file).map_err(unwritable)?)
    }
}
