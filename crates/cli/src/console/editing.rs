//! What a browser can ask of the open show. Each change is published to all browsers, and goes to the wall if that
//! shows this show.

use std::collections::HashSet;
use std::sync::{MutexGuard, PoisonError};

use cyclorama::{Error, Viewpoint, Viewpoints};
use serde::Deserialize;
use serde_json::{Value, json};

use super::catalogue::Entry;
use super::context::Context;
use super::document::{CueId, Document, Edit, NewItem};
use super::playback::Position;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum DocumentRequest {
    /// With `discard`, this and the next may drop changes that are not saved.
    New {
        discard: bool,
    },
    /// Open the catalogue's show of that name, and leave the wall as it is.
    Open {
        name: String,
        discard: bool,
    },
    /// Put a cue on the wall. Without `is_paused`, the show stays paused or running.
    Play {
        cue: CueId,
        is_paused: Option<bool>,
    },
    Edit(Edit<String>),
    Undo,
    Save,
    SaveAs {
        folder: String,
        name: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum EditingError {
    #[error("no show is open")]
    NotOpen,
    #[error("the open show has changes that are not saved")]
    Unsaved,
}

impl Context {
    pub fn lock_document(&self) -> MutexGuard<'_, Option<Document>> {
        self.document.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Answers with the id of a new cue, or with the name under which the show was saved.
    pub fn on_document_request(&self, request: DocumentRequest) -> Result<Value, Error> {
        let mut slot = self.lock_document();
        slot.iter_mut().for_each(Document::follow_saved_markup);
        let mut answer = Value::Null;
        match request {
            DocumentRequest::New { discard } => {
                check_may_close(slot.as_ref(), discard)?;
                *slot = Some(Document::new(&self.folders, &self.live)?);
            }
            DocumentRequest::Open { name, discard } => self.open(&mut slot, self.catalogue.find(&name)?, discard)?,
            DocumentRequest::Play { cue, is_paused } => self.play_cue(opened(&mut slot)?, cue, is_paused)?,
            DocumentRequest::Edit(edit) => {
                let edit = edit.with_file(|name| self.catalogue.find(&name).map(|entry| self.new_item(entry)))?;
                answer = json!(opened(&mut slot)?.edit(edit)?);
            }
            DocumentRequest::Undo => opened(&mut slot)?.undo()?,
            DocumentRequest::Save => {
                opened(&mut slot)?.save()?;
                answer = json!(opened(&mut slot)?.file_name());
            }
            DocumentRequest::SaveAs { folder, name } => {
                opened(&mut slot)?.save_as(&folder, &name)?;
                answer = json!(opened(&mut slot)?.file_name());
            }
        }
        self.publish_document(opened(&mut slot)?)?;
        Ok(answer)
    }

    /// Opens a show and plays it. If it is playing already, it goes on.
    pub fn play_show(&self, entry: Entry, discards: bool) -> Result<(), Error> {
        let mut slot = self.lock_document();
        slot.iter_mut().for_each(Document::follow_saved_markup);
        self.open(&mut slot, entry, discards)?;
        let document = opened(&mut slot)?;
        self.publish_document(document)?;
        self.play(document.program()?, None)
    }

    /// A show that is open already keeps its changes unless they are to be discarded, and otherwise follows its file.
    fn open(&self, slot: &mut Option<Document>, entry: Entry, discards: bool) -> Result<(), Error> {
        if let Some(same) = slot.as_ref().filter(|open| open.file_name() == Some(&entry.name))
            && if same.is_modified() { !discards } else { same.is_file_unchanged() }
        {
            return Ok(());
        }
        check_may_close(slot.as_ref(), discards)?;
        let mut document = Document::open(entry, &self.folders, &self.live)?;
        // If this file's show is on the wall, the new version takes its place there.
        if let Some(playing) = self.state.lock().playback.wanted()
            && playing.file.as_deref() == document.file_name()
            && let Some(played) = &playing.document
        {
            document.id = played.id;
        }
        *slot = Some(document);
        Ok(())
    }

    fn play_cue(&self, document: &Document, cue: CueId, is_paused: Option<bool>) -> Result<(), Error> {
        let program = document.program()?;
        let present = self.state.lock().playback.position_in(&program);
        let is_paused = is_paused.or(present.map(|present| present.is_paused)).unwrap_or(false);
        let cue = document.index_of(cue)?;
        let page = present.filter(|present| present.cue == cue).map_or(1, |present| present.page);
        self.play(program, Some(Position { cue, page, is_paused }))
    }

    pub fn publish_document(&self, document: &Document) -> Result<(), Error> {
        let jobs = document.preview_jobs();
        let description = document.describe(&jobs);
        self.previews.offer(jobs.into_iter().flatten().collect());
        self.state.lock().publish("document", description);
        self.update_playing(document.program()?);
        Ok(())
    }

    /// A file takes the options, the look and the viewpoints that are kept for it into the show, which then needs no `--keep`.
    pub fn new_item(&self, entry: Entry) -> NewItem {
        let kept = Viewpoints::in_file(self.storage.viewpoints_file(Some(&entry.name)));
        if let Err(error) = kept.read() {
            tracing::warn!("{error}");
        }
        let mut names = HashSet::new();
        let mut viewpoints: Vec<Viewpoint> = Vec::new();
        for (digit, mut viewpoint) in kept.all() {
            if names.insert(viewpoint.name.get_or_insert_with(|| format!("View {digit}")).clone()) {
                viewpoints.push(viewpoint);
            }
        }
        let look = Some(self.storage.look(&entry.name)).filter(|look| look.check(entry.kind).is_ok());
        NewItem { options: self.options_of(&entry), look: look.unwrap_or_default(), viewpoints, entry }
    }
}

pub fn opened(slot: &mut Option<Document>) -> Result<&mut Document, EditingError> {
    slot.as_mut().ok_or(EditingError::NotOpen)
}

pub fn check_may_close(open: Option<&Document>, discards: bool) -> Result<(), EditingError> {
    if !discards && open.is_some_and(Document::is_modified) { Err(EditingError::Unsaved) } else { Ok(()) }
}
