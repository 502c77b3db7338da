//! STEP, which Open CASCADE turns into triangles.

mod copies;
mod units;

use std::path::Path;

use self::copies::Copies;
use super::conversions::Conversions;
use super::converter::{Converter, Input};
use super::{exchange, ifc};
use crate::model::Model;
use crate::read::error::Result;
use crate::read::files::SideFiles;
use crate::read::{Contents, ReadOptions};

const SCRIPT: Input = Input { name: "convert.tcl", bytes: include_bytes!("convert.tcl") };
/// Open CASCADE takes the lengths of a file without units for millimetres.
const DEFAULT_UNITS: f64 = 0.001;

pub(in crate::read) fn read(path: &Path, _: &ReadOptions, files: &mut SideFiles) -> Result<Contents> {
    let text = exchange::load(path)?;
    if exchange::is_ifc(&text) { ifc::convert(&text, files) } else { convert(path, text, files) }
}

pub(super) fn convert(path: &Path, text: Vec<u8>, files: &mut SideFiles) -> Result<Contents> {
    let copies = Copies::of(path, text, files)?;
    let inputs = Vec::from_iter(copies.inputs().chain([SCRIPT]));
    let mut model = open_cascade().convert(&inputs, &Conversions::user())?.model(files)?;

    for name in &mut model.joint_names {
        *name = copies.original_name(name);
    }
    model.metadata.units = units::of(copies.main());
    let units = model.metadata.units.unwrap_or(DEFAULT_UNITS);
    scale(&mut model, units.recip());
    model.warnings.splice(..0, copies.warnings);
    Ok(Contents { model, listed_vertices: None })
}

fn open_cascade() -> Converter {
    Converter {
        name: "Open CASCADE",
        // Debian renames the program.
        programs: vec!["occt-draw".into(), "DRAWEXE".into()],
        arguments: &["-b", "-f", SCRIPT.name],
        // The program finds its plug-ins by links that only the second package has.
        install_command: "sudo apt install occt-draw libocct-draw-dev".into(),
        least_timeout: Converter::LEAST_TIMEOUT,
    }
}

/// Takes the converter's metres back to the file's units.
fn scale(model: &mut Model, factor: f64) {
    for mesh in &mut model.meshes {
        mesh.origin *= factor;
        mesh.positions.iter_mut().for_each(|position| *position = (position.as_dvec3() * factor).as_vec3());
    }
    model.joints.iter_mut().for_each(|joint| joint.translation *= factor);
}
