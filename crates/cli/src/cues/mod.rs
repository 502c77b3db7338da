//! Cue lists: what the viewer plays. One comes from a show file, from a folder, or from the files on a command line.

mod film_command;
mod folder;
mod hours;
mod mistakes;
mod paths;
mod resolve;
mod syntax;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use cyclorama::graph::{Axis, Item, Label, Source};
use cyclorama::tools::Markup;
use cyclorama::{NavigationMode, Viewpoint};
use cyclorama_media::LiveAddress;
use serde::{Deserialize, Serialize};

pub use self::film_command::FilmCommand;
pub use self::hours::Hours;
pub use self::mistakes::{Mistake, Mistakes};
pub use self::paths::with_forward_slashes;
pub use self::resolve::{CueScenery, check_sun, parse_background, parse_color, slice_across};

/// The largest show file.
pub const MAX_BYTES: u64 = 4 << 20;
const MAX_CUES: usize = 10_000;

/// Cues, and the rules by which they follow each other.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CueList {
    /// The show file or the folder that it was made from, if any.
    pub path: Option<PathBuf>,
    pub cues: Vec<Cue>,
    /// Whether the first cue follows the last.
    pub loops: bool,
    /// How long after a visitor has stopped steering the show goes on, if the show file says so.
    pub idle_seconds: Option<f64>,
    pub hours: Hours,
    /// Where commands are taken by OSC.
    pub osc: Option<SocketAddr>,
    /// What the wand's buttons do, if the show file says so.
    pub wand: Option<Vec<(u8, Action)>>,
}

/// One scene, and how it is shown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cue {
    /// Where it begins in its show file, or 0.
    pub line: usize,
    pub name: Option<String>,
    /// How long it lasts, or each of its pages does. Without this it waits for the operator.
    pub seconds: Option<f64>,
    /// Whether it ends when its longest film does, in place of that.
    pub ends_with_film: bool,
    pub fade_seconds: f64,
    pub items: Vec<CueItem>,
    /// Whether it shows the demo scene in place of items.
    pub is_demo: bool,
    pub title: Option<String>,
    pub caption: Option<String>,
    pub labels: Vec<Label>,
    /// Its sections, and its items' labels and hidden and ghosted parts.
    pub markup: Markup,
    pub scenery: CueScenery,
    /// The metres in one unit of its scene, which then has its true size.
    pub units: Option<f64>,
    pub navigate: Option<NavigationMode>,
    /// The file in which its viewpoints are kept.
    pub viewpoints: Option<PathBuf>,
    /// The viewpoints that stand in the show file itself.
    pub own_viewpoints: Vec<Viewpoint>,
    /// Where its view starts.
    pub view: Option<ViewpointName>,
    /// The name or the number of the camera of one of its models, at which its view starts in place of that.
    pub camera: Option<String>,
    /// The seconds for one turn of the scene.
    pub turntable: Option<f64>,
    pub flight: Vec<CueLeg>,
}

/// One file of a cue, or one live source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CueItem {
    /// The line of the show file that names the file, or 0.
    pub line: usize,
    /// Its up axis and its quality are not used.
    pub item: Item,
    /// These two are taken from the command line unless the show file has them.
    pub up: Option<Axis>,
    pub error_px: Option<f32>,
    /// Whether the show file has placed it, so that the viewer does not.
    pub is_placed: bool,
    /// The part of the front wall that it is fitted into: x, y, width and height as shares, from the top left.
    pub rect: Option<[f64; 4]>,
    /// The file of its film's subtitles.
    pub subtitles: Option<PathBuf>,
}

/// The name or the digit by which a cue refers to a viewpoint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ViewpointName {
    pub line: usize,
    pub text: String,
}

/// The part of a flight that leads to one viewpoint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CueLeg {
    pub to: ViewpointName,
    pub seconds: f64,
    pub hold_seconds: f64,
}

/// What a button does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Next,
    Back,
    /// Goes to the cue with that name or number.
    GoTo(String),
    TogglePause,
    ToggleBlackout,
    /// Opens or closes the menu of tools.
    ToggleMenu,
    Film(FilmCommand),
}

/// Whether a file is named as a show file is.
pub fn is_show_file(path: &Path) -> bool {
    path.to_string_lossy().to_lowercase().ends_with(".show.toml")
}

impl CueList {
    /// Reads a show file. Its paths are relative to the file itself, and not to a link that leads to it.
    pub fn load(path: &Path) -> Result<Self, Mistakes> {
        let unreadable = |cause| Mistakes::of_file(path, cause);
        let text = cyclorama_files::read_text(path, MAX_BYTES).map_err(unreadable)?;
        let real = if path.is_symlink() { path.canonicalize().map_err(unreadable)? } else { path.to_owned() };
        Self::parse(&text, &real)
    }

    /// Checks the text of the show file at `path`. The files that it names are not opened, and need not be there.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Mistakes> {
        resolve::cue_list(&with_forward_slashes(text), path)
    }

    /// The list of the show file or the folder among a command's files, if there is one. A folder's slides last `seconds`.
    pub fn of_show_among(files: &[PathBuf], seconds: f64) -> Result<Option<Self>, Mistakes> {
        match (files, files.iter().find(|file| is_show_file(file))) {
            ([folder], _) if folder.is_dir() && cyclorama_assets::read::kind_of(folder).is_none() => {
                Self::of_folder(folder, seconds).map(Some)
            }
            (_, None) => Ok(None),
            ([file], _) => Self::load(file).map(Some),
            (_, Some(file)) => {
                Err(Mistakes::of_file(file, "a show file must be given alone; name the other files in it"))
            }
        }
    }

    /// A list of one cue, which waits.
    pub fn of(cue: Cue) -> Self {
        Self { cues: vec![cue], ..Self::default() }
    }

    pub fn demo() -> Self {
        Self::of(Cue { is_demo: true, ..Cue::default() })
    }

    /// The place of the cue with that name, or else with that number from 1.
    pub fn find(&self, name: &str) -> Option<usize> {
        let name = name.trim();
        let by_name = self.cues.iter().position(|cue| cue.name.as_deref() == Some(name));
        let by_number = || name.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < self.cues.len());
        let by_likeness = || self.cues.iter().position(|cue| cue.name().to_lowercase() == name.to_lowercase());
        by_name.or_else(by_number).or_else(by_likeness)
    }

    /// Every file and folder that the cues name.
    pub fn named_paths(&self) -> Vec<&Path> {
        let mut paths = Vec::new();
        for cue in &self.cues {
            paths.extend(cue.viewpoints.as_deref());
            for CueItem { item, subtitles, .. } in &cue.items {
                paths.extend([item.path(), item.reading.sound.as_deref(), subtitles.as_deref()].into_iter().flatten());
                paths.extend(item.reading.transfer.as_deref().filter(|transfer| !paths::is_preset(transfer)));
                paths.extend(item.reading.allowed_folders.iter().map(PathBuf::as_path));
            }
        }
        paths
    }
}

impl Cue {
    /// A cue that shows these items together, and waits.
    pub fn of(items: impl IntoIterator<Item = Item>) -> Self {
        let items = items.into_iter().map(|item| CueItem { item, ..CueItem::default() }).collect();
        Self { items, ..Self::default() }
    }

    /// What people call it: its own name, its title, or the name of its first file.
    pub fn name(&self) -> String {
        let title = || self.title.as_ref()?.lines().next().map(str::to_owned);
        let file = || Some(self.items.first()?.file().file_name()?.to_string_lossy().into_owned());
        let live = || Some(self.items.first()?.live_address()?.to_string());
        let nameless = || if self.is_demo { "The demo scene" } else { "Black" }.to_owned();
        self.name.clone().or_else(title).or_else(file).or_else(live).unwrap_or_else(nameless)
    }

    /// All the text that it puts on the wall.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        let at_points = self.markup.items.iter().flat_map(|item| &item.labels).map(|label| &label.text);
        self.title.iter().chain(&self.caption).chain(self.labels.iter().map(|label| &label.text)).chain(at_points)
    }

    /// The place of the item through whose pages the cue steps, which is the first PDF file without a page.
    pub fn paged_item(&self) -> Option<usize> {
        let is_pdf = |file: &Path| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"));
        self.items.iter().position(|item| item.item.reading.page.is_none() && is_pdf(item.file()))
    }
}

impl CueItem {
    /// That of a live source is empty.
    pub fn file(&self) -> &Path {
        self.item.path().unwrap_or(Path::new(""))
    }

    pub fn live_address(&self) -> Option<LiveAddress> {
        match &self.item.source {
            Some(Source::Live(address)) => address.parse().ok(),
            _ => None,
        }
    }
}
