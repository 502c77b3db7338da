//! What the routes and the console's threads share, and playing the operator's files.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cyclorama::Error;
use cyclorama::graph::{ColorMap, Item};
use serde_json::{Value, json};

use super::catalogue::{Catalogue, Entry, Kind};
use super::document::{Document, LookKeys};
use super::folders::Folders;
use super::hub::Hub;
use super::live::LiveAddresses;
use super::options::{Options, Scope};
use super::playback::{Position, Program};
use super::previews::Previews;
use super::room::{self, SiteFile};
use super::runner::{Event, RunnerHandle};
use super::state::SharedState;
use super::storage::{Owner, Storage, StorageError};
use super::template::CommandTemplate;

#[derive(Debug, thiserror::Error)]
#[error("{0}. The option holds only until the console ends")]
struct OptionNotKept(StorageError);

#[derive(Debug, thiserror::Error)]
#[error("the name of that file or of its folder is not UTF-8; rename it")]
struct NotUnicode;

pub struct Context {
    pub state: SharedState,
    pub site: SiteFile,
    pub folders: Folders,
    pub live: LiveAddresses,
    pub catalogue: Catalogue,
    pub storage: Storage,
    pub previews: Previews,
    pub template: CommandTemplate,
    pub runner: RunnerHandle,
    pub hub: Option<Hub>,
    /// The show that is open for editing. Its lock is held while disks are read, and is taken before the state's.
    pub document: Mutex<Option<Document>>,
}

impl Context {
    /// Lays the page out as the site file is now. If that has a mistake, the show says so.
    pub fn read_site_again(&self) {
        if let Ok(site) = self.site.load() {
            self.previews.set_site(room::preview_site(&site));
            self.state.lock().room = room::describe(&site);
        }
    }

    /// The page's `Catalogue`.
    pub fn describe_catalogue(&self) -> Value {
        let scopes = [
            ("show", Scope::Process),
            ("model", Scope::File(Kind::Model)),
            ("volume", Scope::File(Kind::Volume)),
            ("picture", Scope::File(Kind::Picture)),
            ("film", Scope::File(Kind::Film)),
            ("live", Scope::File(Kind::Live)),
        ];
        json!({
            "listing": self.catalogue.list(),
            "folders": Vec::from_iter(self.folders.iter().map(|(name, _)| name)),
            "choices": BTreeMap::from(scopes.map(|(name, scope)| (name, self.template.open_choices(scope)))),
            "color_maps": Vec::from_iter(ColorMap::names()),
            "has_cluster": self.hub.is_some(),
        })
    }

    /// Puts a program on the wall, in the process that runs or else in a new one.
    pub fn play(&self, program: Program, position: Option<Position>) -> Result<(), Error> {
        // The player is sent the list as JSON, which has no way to write a path that is not UTF-8.
        serde_json::to_writer(std::io::sink(), &*program.list).map_err(|_| NotUnicode)?;
        let mut state = self.state.lock();
        self.runner.try_send(Event::Start)?;
        state.detach();
        state.play(program, position);
        Ok(())
    }

    /// Plays the catalogue's file of that name, or the demo scene. `discards` lets a show take the place of one with
    /// changes that are not saved.
    pub fn play_file(&self, name: Option<&str>, discards: bool) -> Result<(), Error> {
        match name.map(|name| self.catalogue.find(name)).transpose()? {
            Some(entry) if entry.kind == Kind::Show => self.play_show(entry, discards),
            entry => self.play(self.program_of(entry.as_ref())?, None),
        }
    }

    pub fn options_of(&self, entry: &Entry) -> Options {
        self.template.usable(Scope::File(entry.kind), self.storage.options(&Owner::File(entry.name.clone())))
    }

    /// One file as a list of one cue, with the options, the look and the viewpoints that are kept for it.
    fn program_of(&self, entry: Option<&Entry>) -> Result<Program, Error> {
        let name = entry.map(|entry| entry.name.as_str());
        let options = entry.map(|entry| self.options_of(entry)).unwrap_or_default();
        let mut list = self.template.list(entry.map(|entry| entry.path.as_path()), &options)?;
        if let [cue] = &mut list.cues[..]
            && list.path.is_none()
            && !self.template.has_option("viewpoints")
        {
            cue.viewpoints = Some(self.storage.viewpoints_file(name));
        }
        if let Some(entry) = entry
            && let Some(written) = list.cues.first_mut().and_then(|cue| cue.items.first_mut())
            && let Err(error) = self.storage.look(&entry.name).apply(entry.kind, &mut written.item)
        {
            tracing::warn!("the look that is kept for {} is not used: {error}", entry.name);
        }
        Ok(Program {
            title: name.and_then(|name| name.rsplit('/').next()).unwrap_or("Demo scene").to_owned(),
            file: name.map(str::to_owned),
            document: None,
            list: Arc::new(list),
            modified: entry.and_then(|entry| entry.path.metadata().ok()?.modified().ok()),
        })
    }

    /// Keeps an option, and applies it to what is playing.
    pub fn set_option(&self, owner: &Owner, name: &str, value: Option<&str>) -> Result<(), Error> {
        let entry = match owner {
            Owner::Show => None,
            Owner::File(file) => Some(self.catalogue.find(file)?),
        };
        self.template.check(entry.as_ref().map_or(Scope::Process, |entry| Scope::File(entry.kind)), name, value)?;
        let is_change = self.storage.options(owner).get(name).map(String::as_str) != value;
        let kept = self.storage.set_option(owner, name, value);
        self.publish_options();
        match entry {
            Some(entry) => self.update_playing(self.program_of(Some(&entry))?),
            None if is_change => self.runner.try_send(Event::Restart)?,
            None => {}
        }
        Ok(kept.map_err(OptionNotKept)?)
    }

    /// Keeps a change to a file's look, and applies it to what is playing.
    pub fn change_look(&self, file: &str, changes: &LookKeys) -> Result<(), Error> {
        let entry = self.catalogue.find(file)?;
        let mut look = self.storage.look(file);
        look.change(changes);
        look.apply(entry.kind, &mut Item::default())?;
        let kept = self.storage.change_look(file, changes);
        self.update_playing(self.program_of(Some(&entry))?);
        Ok(kept.map_err(OptionNotKept)?)
    }

    pub fn publish_options(&self) {
        let options = json!(self.storage.all_options());
        self.state.lock().publish("options", options);
    }

    /// Has a new version of a program take the old one's place, if that is what plays.
    pub fn update_playing(&self, program: Program) {
        let mut state = self.state.lock();
        if state.playback.wanted().is_some_and(|wanted| wanted.has_source_of(&program)) {
            state.play(program, None);
        }
    }
}
