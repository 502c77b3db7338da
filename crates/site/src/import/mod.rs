//! Other systems' site files. They are only parsed: nothing that they name is run or contacted.

mod draft;
mod equalizer;
mod mpcdi;
mod ndisplay;
mod notes;
mod paraview;
mod seating;
mod sgct;
pub(crate) mod syntax;
mod syzygy;
#[cfg(test)]
pub(crate) mod tests;

use std::io;
use std::path::Path;

use self::draft::Draft;
use self::syntax::{Fault, Result};
use crate::files::{is_archive, locate, read_text};
use crate::{Site, SiteError};

/// A site, and what its owner should know of how it was read.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// Checked.
    pub site: Site,
    /// What was assumed or changed.
    pub warnings: Vec<String>,
    /// The entries of another system's file that were not carried over.
    pub left_out: Vec<String>,
}

impl Site {
    /// Reads and checks a site file, ours or another system's, and logs what [`Reading`] has to say of it.
    pub fn load(path: &Path) -> std::result::Result<Self, SiteError> {
        Reading::of(path).inspect(Reading::log).map(|reading| reading.site)
    }
}

impl Reading {
    /// Reads a site file of any format that we know.
    pub fn of(path: &Path) -> std::result::Result<Self, SiteError> {
        let unreadable = |cause| SiteError::Unreadable { path: path.into(), cause };
        if is_archive(path).map_err(unreadable)? {
            return mpcdi::archive(path);
        }
        let text = read_text(path).map_err(unreadable)?;
        let reading = match Format::of(path, &text) {
            None => ours(path, &text).map(|site| Self { site, warnings: Vec::new(), left_out: Vec::new() }),
            Some(format) => {
                let mut draft = Draft::new(path, &text);
                let outcome = format.read(&text, path, &mut draft);
                draft.finish(outcome)
            }
        };
        match reading {
            Ok(reading) => Ok(reading.warn_of_garbled_names(path)),
            Err(_) if text.contains('\0') => {
                Err(unreadable(io::Error::other("it holds binary data, and a site file is text, such as TOML")))
            }
            Err(error) => Err(error),
        }
    }

    /// A calibration file cannot be found if letters of its name were lost in decoding.
    fn warn_of_garbled_names(mut self, path: &Path) -> Self {
        let viewports = self.site.displays.iter_mut().flat_map(|display| &mut display.viewports);
        let mut files = viewports.flat_map(|viewport| viewport.correction.paths_mut());
        if let Some(file) = files.find(|file| file.to_string_lossy().contains('\u{fffd}') && !file.exists()) {
            let remedy = format!("save {} as UTF-8", path.display());
            self.warnings.push(format!("the name {} has letters that cannot be read; {remedy}", file.display()));
        }
        drop(files);
        self
    }

    /// Logs the warnings, and the list of what was left out.
    pub fn log(&self) {
        self.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        if !self.left_out.is_empty() {
            tracing::info!("not carried over: {}", self.left_out.join(", "));
        }
    }
}

/// Our own file at `path`, which holds `text`.
fn ours(path: &Path, text: &str) -> std::result::Result<Site, SiteError> {
    let mut site = Site::parse(&path.display().to_string(), text)?;
    let viewports = site.displays.iter_mut().flat_map(|display| &mut display.viewports);
    for file in viewports.flat_map(|viewport| viewport.correction.paths_mut()) {
        *file = locate(path.parent().unwrap_or(path), &file.to_string_lossy());
    }
    Ok(site)
}

#[derive(Clone, Copy)]
enum Format {
    Equalizer,
    Json,
    Xml,
    NdisplayCfg,
    Syzygy,
}

impl Format {
    /// By the contents, or failing that by the extension. `None` is our own.
    fn of(path: &Path, text: &str) -> Option<Self> {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let first = lines.clone().find(|line| !line.starts_with("//")).unwrap_or_default();
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        Some(match (first.split(['{', ' ', '\t']).next().unwrap_or_default(), extension.as_str()) {
            (_, "toml") => return None,
            _ if text.contains("<szg_config") => Self::Syzygy,
            _ if first.starts_with('<') => Self::Xml,
            ("global" | "server" | "config", _) | (_, "eqc") => Self::Equalizer,
            _ if first.starts_with('{') => Self::Json,
            _ if lines.any(|line| line.starts_with("[cluster_node]")) => Self::NdisplayCfg,
            (_, "json" | "ndisplay") => Self::Json,
            (_, "xml" | "pvx" | "mpcdi") => Self::Xml,
            (_, "cfg") => Self::NdisplayCfg,
            _ => return None,
        })
    }

    fn read(self, text: &str, path: &Path, draft: &mut Draft) -> Result<()> {
        let (file, warnings) = match self {
            _ if text.trim().is_empty() => return Err(Fault::new(0..0, "no display: the file is empty")),
            Self::Syzygy => return syzygy::read(text, draft),
            Self::Equalizer => syntax::eqc(text)?,
            Self::NdisplayCfg => syntax::cfg(text)?,
            Self::Json => (syntax::json(text)?, Vec::new()),
            Self::Xml => (syntax::xml(text, 0)?, Vec::new()),
        };
        warnings.into_iter().for_each(|warning| draft.notes.add(warning));
        match self {
            Self::Equalizer => equalizer::read(&file, draft),
            Self::NdisplayCfg => ndisplay::read_cfg(&file, draft),
            Self::Json if file.peek("nDisplay").is_some() => ndisplay::read_json(file.need("nDisplay")?, draft),
            Self::Xml if file.is("pvx") => paraview::read(&file, draft),
            Self::Xml if file.is("MPCDI") => mpcdi::read(&file, path, draft),
            Self::Xml if !file.is("Cluster") => {
                let known = "<Cluster>, <pvx>, <MPCDI> or <szg_config>";
                Err(file.fault(format!("no display: the root is <{}>, and a site has {known}", file.name)))
            }
            _ => sgct::read(&file, draft),
        }?;
        draft.notes.leave_unread(&file);
        Ok(())
    }
}
