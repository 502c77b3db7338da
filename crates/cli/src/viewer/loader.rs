//! Loading a cue: its items, in the background, and its viewpoints.

use std::collections::HashMap;
use std::time::Duration;

use cyclorama::graph::{Graph, Item, LoadStatus, LoadedItem, Loading};
use cyclorama::{Error, Startup, Viewpoints};
use cyclorama_assets::{Prepared, generate};

use super::authored::ChosenCamera;
use super::films::CueFilms;
use super::options::Options;
use super::sequence::Position;
use super::views::{Views, viewpoints_of};
use crate::cues::{Cue, CueList};

/// A cue that can be put on the wall.
pub(super) struct LoadedCue {
    pub cue: Cue,
    /// The items as they were asked for.
    pub requested: Vec<Item>,
    pub loaded: Vec<LoadedItem>,
    /// `None` for the viewpoints of `--viewpoints`.
    pub viewpoints: Option<Viewpoints>,
    pub views: Views,
    /// Where its view starts, in place of the first of `views`.
    pub camera: Option<ChosenCamera>,
    pub films: CueFilms,
}

impl LoadedCue {
    pub fn pages(&self) -> u32 {
        self.cue.paged_item().map_or(1, |index| self.loaded[index].pages)
    }
}

/// How far a cue has come.
pub(super) enum Progress {
    Busy { doing: String, fraction: f32 },
    Ready(Vec<LoadedItem>),
    Failed(String),
}

/// A cue's items on their way.
pub(super) struct CueLoad {
    loading: Loading,
    is_live: bool,
}

impl CueLoad {
    /// In a live show, items are ready once every node has them. In `render` they need only be prepared, since the frame that
    /// shows them waits for the nodes. Only that case waits for `timeout`.
    pub fn progress(&self, timeout: Duration) -> Progress {
        let prepared = if self.is_live { None } else { self.loading.wait(timeout) };
        match prepared
            .map_or_else(|| self.loading.status(), |outcome| outcome.map_or_else(LoadStatus::Failed, LoadStatus::Ready))
        {
            LoadStatus::Busy { doing, fraction } => Progress::Busy { doing, fraction },
            LoadStatus::Ready(loaded) => Progress::Ready(loaded),
            LoadStatus::Failed(error) => Progress::Failed(error.to_string()),
        }
    }

    /// Waits for as long as the start of a show should.
    pub fn progress_at_start(&self, startup: &Startup) -> Progress {
        match self.loading.wait_at_start(startup) {
            Ok(Some(loaded)) => Progress::Ready(loaded),
            Ok(None) => Progress::Busy { doing: String::new(), fraction: 0.0 },
            Err(error) => Progress::Failed(error.to_string()),
        }
    }
}

pub(super) struct Loader {
    pub options: Options,
    pub is_live: bool,
    demo: Option<Item>,
    /// Those of the list's cues that have been loaded, so that what an operator saves lasts from loop to loop.
    viewpoints: HashMap<usize, Viewpoints>,
}

impl Loader {
    /// The demo scene is made now if it may be needed, so that no frame waits for that.
    pub fn new(options: Options, may_show_demo: bool, startup: &Startup) -> Result<Self, Error> {
        let make_demo =
            || Prepared::from_model(generate::demo(), &|done| startup.progress.show(done.stage, done.fraction));
        let demo = may_show_demo.then(make_demo).transpose()?.map(|model| LoadedItem::of_model(&model).item);
        Ok(Self { options, is_live: startup.is_live, demo, viewpoints: HashMap::new() })
    }

    /// Call it when another list begins.
    pub fn forget_viewpoints(&mut self) {
        self.viewpoints.clear();
    }

    /// The items that show one page of a cue.
    pub fn items(&self, cue: &Cue, page: u32) -> Vec<Item> {
        let mut items = self.options.items_of(cue, page);
        items.extend(self.demo.clone().filter(|_| cue.is_demo));
        items
    }

    pub fn begin(&self, graph: &mut Graph, items: Vec<Item>) -> CueLoad {
        CueLoad { loading: if self.is_live { graph.load(items) } else { graph.prepare(items) }, is_live: self.is_live }
    }

    /// Gives a cue whose items have loaded its viewpoints. A file of those that cannot be read fails the cue only if it
    /// needs one of them.
    pub fn finish(&mut self, list: &CueList, position: Position, loaded: Vec<LoadedItem>) -> Result<LoadedCue, String> {
        let cue = &list.cues[position.cue];
        let is_new = !self.viewpoints.contains_key(&position.cue);
        let viewpoints = self.viewpoints.entry(position.cue).or_insert_with(|| viewpoints_of(cue)).clone();
        let read = viewpoints.read();
        let views = match (Views::of(cue, &viewpoints), read) {
            (Ok(views), Err(error)) if is_new => {
                tracing::warn!("{error}");
                views
            }
            (Ok(views), _) => views,
            (Err(_), Err(error)) => return Err(error.to_string()),
            (Err(mistake), Ok(())) => return Err(mistake.message),
        };
        let has_own = list.cues.len() > 1 || cue.viewpoints.is_some() || !cue.own_viewpoints.is_empty();
        let requested = self.items(cue, position.page);
        let is_alone = list.cues.len() == 1;
        self.options.authored.check_animations(cue, &loaded, is_alone)?;
        let camera = self.options.authored.find_camera(cue, &loaded, is_alone)?;
        let films = CueFilms::of(cue, &loaded)?;
        Ok(LoadedCue {
            cue: cue.clone(),
            requested,
            loaded,
            viewpoints: has_own.then_some(viewpoints),
            views,
            camera,
            films,
        })
    }
}
