//! IFC, which IfcOpenShell turns into triangles.

use std::path::{Path, PathBuf};

use super::conversions::Conversions;
use super::converter::{Converter, Input};
use super::{exchange, step};
use crate::read::error::Result;
use crate::read::files::SideFiles;
use crate::read::{Contents, ReadOptions};

const SCRIPT: Input = Input { name: "convert.py", bytes: include_bytes!("convert.py") };

pub(in crate::read) fn read(path: &Path, _: &ReadOptions, files: &mut SideFiles) -> Result<Contents> {
    let text = exchange::load(path)?;
    if exchange::is_ifc(&text) { convert(&text, files) } else { step::convert(path, text, files) }
}

pub(super) fn convert(text: &[u8], files: &mut SideFiles) -> Result<Contents> {
    exchange::scan(text, |_| Ok(()))?;
    let inputs = [Input { name: "model.ifc", bytes: exchange::statements(text) }, SCRIPT];
    let conversion = ifc_open_shell().convert(&inputs, &Conversions::user())?;
    let mut model = conversion.model(files)?;
    let units = conversion.notes("units").find_map(|metres| metres.parse().ok());
    model.metadata.units = units.filter(|metres| (1e-12..=1e6).contains(metres));
    Ok(Contents { model, listed_vertices: None })
}

/// Debian has no package of it, and lets pip install only into a virtual environment.
fn ifc_open_shell() -> Converter {
    let environment = dirs::data_dir().map(|folder| folder.join("cyclorama/ifcopenshell"));
    let install_command = match &environment {
        Some(folder) => format!("python3 -m venv {folder:?} && {:?} install ifcopenshell", folder.join("bin/pip")),
        None => "python3 -m pip install ifcopenshell".into(),
    };
    let mut programs = Vec::from_iter(environment.map(|folder| folder.join("bin/python")));
    programs.push(PathBuf::from("python3"));
    Converter {
        name: "IfcOpenShell",
        programs,
        arguments: &[SCRIPT.name],
        install_command,
        least_timeout: Converter::LEAST_TIMEOUT,
    }
}
