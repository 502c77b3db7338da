//! Passing a browser's commands to the show's tools, and taking what those have left in the scene into a show.
//!
//! The player can write show files itself, but a browser never makes it do so. Its markup comes here, and is saved as any other
//! edit is, under the console's rules for paths.

use cyclorama::remote::Request;
use cyclorama::tools::{self, Markup};
use cyclorama::{Error, Viewpoint};
use serde::Deserialize;
use serde_json::{Value, json};

use super::catalogue::Kind;
use super::context::Context;
use super::document::{Document, Edit, Setting};
use super::editing::check_may_close;
use super::playback::Program;
use crate::viewer::control::{Command, CueMarkup};

/// The name of the view at which a show begins that was made from one file.
const START_VIEW: &str = "Start";

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ToolsRequest {
    /// It is answered with the tools' status.
    Run(tools::Command),
    /// Makes the markup on the wall an edit of its cue. A file that plays alone becomes a new show, which with `discard` may
    /// take the place of one that is not saved. It is answered with the show's file, if it has one.
    Keep { discard: bool },
}

#[derive(Debug, thiserror::Error)]
enum ToolsError {
    #[error("a browser cannot have the show write a file itself")]
    Forbidden,
    #[error(
        "the console cannot save a show that was started elsewhere; press F9 in its window, or use the wand's menu"
    )]
    Attached,
    #[error("the demo scene has no file, so nothing can be saved with it")]
    NoFile,
    #[error("the show on the wall is not the open one; open it with its pencil under Files, and save again")]
    NotOpen,
}

impl Context {
    pub fn on_tools_request(&self, request: ToolsRequest) -> Result<Value, Error> {
        match request {
            ToolsRequest::Run(tools::Command::Save) => Err(ToolsError::Forbidden.into()),
            ToolsRequest::Run(command) => Ok(self.ask(Request::Application(json!(Command::Tools(command))))?),
            ToolsRequest::Keep { discard } => self.keep_markup(discard),
        }
    }

    fn keep_markup(&self, discards: bool) -> Result<Value, Error> {
        let mut slot = self.lock_document();
        let (program, CueMarkup { cue, markup }) = self.markup_on_wall()?;
        let document = if let Some(played) = &program.document {
            let document = slot.as_mut().filter(|open| open.id == played.id).ok_or(ToolsError::NotOpen)?;
            let cue = *played.cues.get(cue).ok_or(ToolsError::NotOpen)?;
            document.follow_saved_markup();
            document.edit(Edit::SetMarkup { cue, old: document.cue(cue)?.markup.clone(), new: markup })?;
            document
        } else {
            let file = program.file.as_deref().ok_or(ToolsError::NoFile)?;
            check_may_close(slot.as_ref(), discards)?;
            let document = self.show_of_file(file, markup)?;
            self.play(document.program()?, None)?;
            slot.insert(document)
        };
        self.publish_document(document)?;
        Ok(json!({"file": document.file_name()}))
    }

    /// The player gets its commands in order, so it answers for the program that was sent last.
    fn markup_on_wall(&self) -> Result<(Program, CueMarkup), Error> {
        let mut state = self.state.lock();
        if state.is_attached() {
            return Err(ToolsError::Attached.into());
        }
        let answer = state.link()?.ask(Request::Application(json!(Command::Markup)))?;
        let program = state.playback.wanted().cloned().ok_or(ToolsError::NoFile)?;
        drop(state);
        Ok((program, serde_json::from_value(answer.wait()?)?))
    }

    /// A show of one cue, which waits for the operator. It begins at the present view, so the wall stays as it is.
    fn show_of_file(&self, file: &str, markup: Markup) -> Result<Document, Error> {
        let mut item = self.new_item(self.catalogue.find(file)?);
        let has_views = matches!(item.entry.kind, Kind::Model | Kind::Volume);
        if has_views {
            let mut present: Viewpoint = serde_json::from_value(self.ask(Request::Viewpoint)?)?;
            present.name = Some(START_VIEW.into());
            item.viewpoints.retain(|viewpoint| viewpoint.name != present.name);
            item.viewpoints.push(present);
        }

        let mut document = Document::new(&self.folders, &self.live)?;
        let cue = document.edit(Edit::AddCue { file: Some(item) })?.expect("the edit adds a cue");
        document.edit(Edit::SetCue { cue, setting: Setting::Seconds(None) })?;
        if has_views {
            document.edit(Edit::SetCue { cue, setting: Setting::View(START_VIEW.into()) })?;
        }
        document.edit(Edit::SetMarkup { cue, old: Markup::default(), new: markup })?;
        Ok(document)
    }
}
