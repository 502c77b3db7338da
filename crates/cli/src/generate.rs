//! The commands that work on files without showing them.

use std::path::PathBuf;

use clap::{Args, value_parser};
use cyclorama::Error;
use cyclorama_assets::generate;
use cyclorama_assets::model::Model;
use cyclorama_assets::read::{self, Summary};
use cyclorama_files::OutputKind;
use glam::Vec3;

use crate::print::{log_warnings, print};
use crate::sources::ReadArgs;
use crate::volumes::VolumeFormat;

#[derive(Args)]
pub struct Inspect {
    /// A glTF, GLB, OBJ, STL, PLY or point file; an NRRD, MetaImage or raw volume; a picture or a PDF file; or a film
    model: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    volume_format: VolumeFormat,
}

impl Inspect {
    pub fn run(self) -> Result<(), Error> {
        if cyclorama_media::LiveAddress::is_meant_by(&self.model.to_string_lossy()) {
            return Err("only files can be inspected; \"cyclorama view\" shows live pictures".into());
        }
        if cyclorama_media::is_film(&self.model) {
            self.volume_format.refuse_if_given()?;
            return crate::films::inspect(&self.model, self.json);
        }
        if read::is_picture(&self.model) {
            self.volume_format.refuse_if_given()?;
            return crate::pictures::inspect(&self.model, &self.reading.options(), self.json);
        }
        if self.volume_format.is_volume(&self.model) {
            return inspect_volume(&self.model, &self.reading.options(), &self.volume_format.options(), self.json);
        }
        self.volume_format.refuse_if_given()?;
        let summary = read::inspect(&self.model, &self.reading.options())?;
        let Summary { triangles, lines, points, min, max, warnings } = &summary;
        log_warnings(&self.model, warnings);
        if self.json {
            return print(serde_json::to_string(&summary)?);
        }
        let [min, max] = [min, max].map(|corner| corner.map(|coordinate| format!("{coordinate:.6}")).join(" "));
        let lines = if *lines > 0 { format!("lines      {lines}\n") } else { String::new() };
        print(format_args!("triangles  {triangles}\n{lines}points     {points}\nmin        {min}\nmax        {max}"))
    }
}

fn inspect_volume(
    path: &std::path::Path,
    options: &read::ReadOptions,
    given: &read::VolumeOptions,
    as_json: bool,
) -> Result<(), Error> {
    let cyclorama_assets::volume::Volume { shape, warnings, .. } = read::read_volume(path, options, given)?;
    log_warnings(path, &warnings);
    let [x, y, z] = shape.size.to_array();
    let [least, most] = shape.range;
    let spacing = shape.spacing().to_array();
    if as_json {
        return print(serde_json::json!({ "size": [x, y, z], "range": [least, most], "spacing": spacing }));
    }
    let spacing = spacing.map(|step| (step as f32).to_string()).join(" ");
    print(format_args!("size     {x} {y} {z}\nrange    {least} {most}\nspacing  {spacing}"))
}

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
