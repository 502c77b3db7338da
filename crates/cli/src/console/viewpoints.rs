//! Saving, naming, removing and visiting the viewpoints of what is on the wall.
//!
//! A cue of the open show keeps its viewpoints in the show itself, unless it names a file for them. All other viewpoints
//! are the player's, under their digits.

use cyclorama::remote::{Request, SavedViewpoint};
use cyclorama::{Error, Viewpoint};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::document::{CueId, Document, Edit};
use super::link::LinkError;
use crate::cues::Cue;

const MAX_NAME_LETTERS: usize = 100;
/// In the order in which new viewpoints get them.
const DIGITS: [u8; 10] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 0];

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Address {
    /// One of the player's.
    Digit(u8),
    /// One that stands in a cue of the open show.
    InCue { cue: CueId, index: usize },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ViewpointRequest {
    /// Save the present view under this name, which may be empty.
    Save(String),
    Visit(Address),
    Rename {
        viewpoint: Address,
        name: String,
    },
    Remove(Address),
}

/// Where a new viewpoint is, which says how long it lasts.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Kept {
    File,
    /// In the open show, which has yet to be saved.
    Document,
    /// In the console's temporary folder.
    Console,
    /// In the show's process, or wherever a show that was started elsewhere keeps it.
    Show,
}

#[derive(Debug, thiserror::Error)]
enum ViewpointError {
    #[error("a view's name is one line of 1 to {MAX_NAME_LETTERS} letters")]
    BadName,
    #[error("another view is named \"{0}\"")]
    NameTaken(String),
    #[error("there are ten views already; remove one first")]
    Full,
    #[error("that view is gone")]
    Gone,
    #[error("this cue starts at that view or flies to it; change that first")]
    InUse,
    #[error("nothing is on the wall yet")]
    NothingShown,
}

impl Context {
    pub fn on_viewpoint_request(&self, request: ViewpointRequest) -> Result<Value, Error> {
        let mut slot = self.lock_document();
        let shown = slot.as_ref().and_then(|document| self.state.lock().shown_cue_of(document.id));
        let edited = slot.as_mut().zip(shown).filter(|(document, cue)| document.cue(*cue).is_ok());
        let changes_cue = edited.is_some() && !matches!(request, ViewpointRequest::Visit(_));
        let answer = match (request, edited) {
            (ViewpointRequest::Save(name), Some((document, cue))) if document.cue(cue)?.viewpoints.is_none() => {
                self.save_in_cue(document, cue, name.trim())?
            }
            (ViewpointRequest::Save(name), _) => self.save_in_player(name.trim())?,
            (ViewpointRequest::Visit(address), edited) => {
                self.visit(address, edited.map(|(document, _)| &*document))?
            }
            (ViewpointRequest::Rename { viewpoint, name }, edited) => {
                self.rename(viewpoint, Some(name.trim()), edited)?
            }
            (ViewpointRequest::Remove(viewpoint), edited) => self.rename(viewpoint, None, edited)?,
        };
        // The names that the cue's editor offers have changed, in the show or in the cue's file.
        if let Some(document) = slot.as_ref().filter(|_| changes_cue) {
            self.publish_document(document)?;
        }
        Ok(answer)
    }

    /// Makes a request of the show that the page steers, and waits for its answer.
    pub fn ask(&self, request: Request) -> Result<Value, LinkError> {
        let answer = self.state.lock().link()?.ask(request)?;
        answer.wait()
    }

    fn save_in_cue(&self, document: &mut Document, cue: CueId, name: &str) -> Result<Value, Error> {
        let taken = own_names(document.cue(cue)?);
        let mut defaults = (1..).map(|number| format!("View {number}")).filter(|name| !taken.contains(name));
        let name = if name.is_empty() { defaults.next().unwrap_or_default() } else { name.to_owned() };
        check_name(&name, &taken)?;
        let mut viewpoint: Viewpoint = serde_json::from_value(self.ask(Request::Viewpoint)?)?;
        viewpoint.name = Some(name.clone());
        document.edit(Edit::AddViewpoint { cue, viewpoint })?;
        Ok(json!({"name": name, "kept": Kept::Document}))
    }

    fn save_in_player(&self, name: &str) -> Result<Value, Error> {
        let kept = self.where_player_keeps()?;
        let saved = self.saved_in_player()?;
        let digit = DIGITS.into_iter().find(|&digit| saved.iter().all(|other| other.digit != digit));
        let digit = digit.ok_or(ViewpointError::Full)?;
        if !name.is_empty() {
            check_name(name, &Vec::from_iter(saved.into_iter().filter_map(|other| other.name)))?;
        }
        self.ask(Request::Save(digit))?;
        if !name.is_empty() {
            self.ask(Request::Rename { digit, name: name.to_owned() })?;
        }
        let name = if name.is_empty() { format!("View {digit}") } else { name.to_owned() };
        Ok(json!({"name": name, "kept": kept}))
    }

    /// The show is asked, since its last status may lack a viewpoint that has just been saved.
    fn saved_in_player(&self) -> Result<Vec<SavedViewpoint>, Error> {
        Ok(serde_json::from_value(self.ask(Request::Viewpoints)?)?)
    }

    fn where_player_keeps(&self) -> Result<Kept, ViewpointError> {
        let state = self.state.lock();
        if state.is_attached() {
            return Ok(Kept::Show);
        }
        let shown = state.playback.shown().ok_or(ViewpointError::NothingShown)?;
        let cue = state.playback.position_in(shown).and_then(|position| shown.list.cues.get(position.cue));
        Ok(match cue.and_then(|cue| cue.viewpoints.as_ref()) {
            Some(_) if shown.list.path.is_none() && !self.storage.outlasts_console => Kept::Console,
            Some(_) => Kept::File,
            None if shown.list.path.is_none() => Kept::File,
            None => Kept::Show,
        })
    }

    fn visit(&self, address: Address, document: Option<&Document>) -> Result<Value, Error> {
        let request = match address {
            Address::Digit(digit) => Request::Visit(digit),
            Address::InCue { cue, index } => {
                let viewpoints = &document.ok_or(ViewpointError::Gone)?.cue(cue)?.own_viewpoints;
                Request::SetViewpoint(viewpoints.get(index).ok_or(ViewpointError::Gone)?.clone())
            }
        };
        Ok(self.ask(request)?)
    }

    /// Without a name, the viewpoint is removed. `edited` is the open show and its cue on the wall.
    fn rename(
        &self,
        address: Address,
        name: Option<&str>,
        edited: Option<(&mut Document, CueId)>,
    ) -> Result<Value, Error> {
        let digit = match address {
            Address::Digit(digit) => digit,
            Address::InCue { cue, index } => {
                let (document, _) = edited.ok_or(ViewpointError::Gone)?;
                if let Some(name) = name {
                    check_name(name, &own_names(document.cue(cue)?))?;
                }
                document.edit(Edit::RenameViewpoint { cue, index, name: name.map(str::to_owned) })?;
                return Ok(Value::Null);
            }
        };
        if let Some((document, cue)) = edited {
            let saved = self.saved_in_player()?.into_iter().find(|saved| saved.digit == digit);
            let names = [saved.and_then(|saved| saved.name), name.is_none().then(|| digit.to_string())];
            let cue = document.cue(cue)?;
            let mut used = cue.view.iter().chain(cue.flight.iter().map(|leg| &leg.to));
            if used.any(|used| names.contains(&Some(used.text.clone()))) {
                return Err(ViewpointError::InUse.into());
            }
        }
        Ok(self.ask(match name {
            Some(name) => Request::Rename { digit, name: name.to_owned() },
            None => Request::Forget(digit),
        })?)
    }
}

fn own_names(cue: &Cue) -> Vec<String> {
    cue.own_viewpoints.iter().filter_map(|viewpoint| viewpoint.name.clone()).collect()
}

fn check_name(name: &str, taken: &[String]) -> Result<(), ViewpointError> {
    if !(1..=MAX_NAME_LETTERS).contains(&name.chars().count()) || name.contains(char::is_control) {
        return Err(ViewpointError::BadName);
    }
    if taken.iter().any(|other| other == name) { Err(ViewpointError::NameTaken(name.to_owned())) } else { Ok(()) }
}
