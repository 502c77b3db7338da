//! `site`: the installer's tools.

mod draw;
mod new;
mod show;
mod site_output;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use cyclorama::Error;
use cyclorama_files::{OutputKind, note_input};
use cyclorama_site::{Eye, Reading, Site, calibration};

use self::site_output::SiteOutput;
use crate::output;
use crate::print::print;

const DRAWING: OutputKind =
    OutputKind { earlier: "an earlier drawing of a site", recognise: is_drawing, force_option: "--force" };

#[derive(Subcommand)]
pub enum Command {
    /// Check a site file and its calibration, and print what it resolves to
    Show {
        /// Our TOML, or a file of Equalizer, SGCT, OpenSpace, ParaView, nDisplay, Syzygy or MPCDI
        site: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Turn another system's site file into our TOML
    Import {
        /// A file of Equalizer, SGCT, OpenSpace, ParaView, nDisplay, Syzygy or MPCDI
        site: PathBuf,
        #[command(flatten)]
        site_output: SiteOutput,
    },
    /// Write the site file of a wall, a CAVE or a dome
    #[command(subcommand)]
    New(new::Preset),
    /// Draw the room as SVG: in the round, from above and from behind the viewer
    Draw {
        /// Any file that "site show" reads
        site: PathBuf,
        /// Write this file, and print nothing
        #[arg(long, short, value_name = "FILE.svg", value_parser = svg_path)]
        out: Option<PathBuf>,
        /// Replace the file even if it is not an earlier drawing
        #[arg(long, requires = "out")]
        force: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Show { site, json } => {
                let site = Site::load(&site)?;
                check_calibration(&site);
                if json { print(show::as_json(&site)) } else { print(show::as_text(&site)) }
            }
            Self::Import { site, site_output } => import(&site, &site_output),
            Self::New(preset) => preset.write(),
            Self::Draw { site, out, force } => {
                note_input(&site);
                let picture = draw::svg(&Site::load(&site)?);
                match out {
                    Some(out) => output::write(&out, &DRAWING, force, picture.as_bytes()),
                    None => print(picture),
                }
            }
        }
    }
}

fn import(path: &Path, site_output: &SiteOutput) -> Result<(), Error> {
    note_input(path);
    let reading = Reading::of(path)?;
    reading.log();
    check_calibration(&reading.site);

    let name = path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, " ");
    let mut comments = format!("# Imported from {name}.\n");
    for (heading, lines) in [("Warnings", &reading.warnings), ("Not carried over", &reading.left_out)] {
        if !lines.is_empty() {
            comments += &format!("#\n# {heading}:\n#   {}\n", lines.join("\n#   "));
        }
    }
    site_output.write(&comments, reading.site)
}

/// A picture that was edited is not recognised, because a drawing program lays its elements out anew.
fn is_drawing(file: File) -> std::io::Result<bool> {
    let text = output::beginning(file)?;
    Ok(text.starts_with(r#"<svg xmlns="http://www.w3.org/2000/svg" width="#) && text.contains(">The room</text>"))
}

fn svg_path(text: &str) -> Result<PathBuf, String> {
    let is_svg = Path::new(text).extension().is_none_or(|extension| extension.eq_ignore_ascii_case("svg"));
    if is_svg { Ok(text.into()) } else { Err("the picture is SVG, so name it FILE.svg".into()) }
}

/// The files are often on another machine, so one that cannot be used is only a warning here.
fn check_calibration(site: &Site) {
    let mut faults = BTreeSet::new();
    for viewport in site.displays.iter().flat_map(|display| &display.viewports) {
        let mut correction = viewport.correction.clone();
        let missing: Vec<_> = correction.paths_mut().filter(|path| !path.exists()).collect();
        faults.extend(missing.iter().map(|path| format!("the calibration file {} is missing", path.display())));
        if missing.is_empty()
            && let Err(error) = calibration::load(&viewport.correction, viewport.rect.size(), Eye::Center)
        {
            faults.insert(error.to_string());
        }
    }
    for fault in faults {
        tracing::warn!("{fault}");
    }
}
