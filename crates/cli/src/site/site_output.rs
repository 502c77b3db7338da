//! Where `site new` and `site import` put the site file that they make.

use std::path::PathBuf;

use clap::Args;
use cyclorama::Error;
use cyclorama_files::{OutputKind, note_input};
use cyclorama_site::Site;

use crate::output;
use crate::print::print;

/// People edit their site files, so none counts as an earlier output.
const SITE: OutputKind = OutputKind { earlier: "empty", recognise: |_| Ok(false), force_option: "--force" };

#[derive(Args)]
pub struct SiteOutput {
    /// Write this file, and print nothing
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "out")]
    force: bool,
}

impl SiteOutput {
    /// Paths below the file's folder are made relative to it, so that the folder can be moved.
    pub fn write(&self, comments: &str, mut site: Site) -> Result<(), Error> {
        let Some(out) = &self.out else { return print(format!("{comments}\n{}", site.to_toml().trim_end())) };
        let folder = std::path::absolute(out)?.with_file_name("");
        let viewports = site.displays.iter_mut().flat_map(|display| &mut display.viewports);
        for path in viewports.flat_map(|viewport| viewport.correction.paths_mut()) {
            note_input(path);
            *path = path.strip_prefix(&folder).unwrap_or(path).to_owned();
        }
        output::write(out, &SITE, self.force, format!("{comments}\n{}", site.to_toml()).as_bytes())
    }
}
