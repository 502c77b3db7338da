//! The sections that are in force. One node of the graph has the planes of them all.

use cyclorama_scene::{Edit, EditError, Id, Section};

use super::FIRST_ID;
use super::command::ToolError;
use super::markup::Cut;
use super::status::SectionStatus;
use crate::graph::Graph;

const NODE: Id = FIRST_ID;

#[derive(Default)]
pub(super) struct Sections {
    all: Vec<SectionStatus>,
    selected: Option<u32>,
}

impl Sections {
    pub fn all(&self) -> &[SectionStatus] {
        &self.all
    }

    /// The one that was last added, selected or changed, or else the latest.
    pub fn selected(&self) -> Option<SectionStatus> {
        self.all.iter().find(|section| Some(section.id) == self.selected).or(self.all.last()).copied()
    }

    /// The section with that id, or else the selected one.
    pub fn find(&self, id: Option<u32>) -> Result<SectionStatus, ToolError> {
        let Some(id) = id else { return self.selected().ok_or(ToolError::NoneYet("section")) };
        self.all.iter().find(|section| section.id == id).copied().ok_or(ToolError::Unknown { kind: "section", id })
    }

    /// The one after the selected one, or else the first.
    pub fn next(&self) -> Option<u32> {
        let selected = self.selected()?.id;
        self.all.iter().skip_while(|section| section.id != selected).nth(1).or(self.all.first()).map(|next| next.id)
    }

    /// Adds or changes a section, and selects it.
    pub fn set(&mut self, graph: &mut Graph, id: u32, cut: Cut) -> Result<(), ToolError> {
        cut.check().map_err(ToolError::BadNumber)?;
        let mut all = self.all.clone();
        match all.iter_mut().find(|section| section.id == id) {
            Some(section) => section.cut = cut,
            None => all.push(SectionStatus { id, cut }),
        }
        if !Cut::fit_together(all.iter().map(|section| &section.cut)) {
            return Err(ToolError::TooManyPlanes);
        }
        self.replace(graph, all)?;
        self.selected = Some(id);
        Ok(())
    }

    pub fn remove(&mut self, graph: &mut Graph, id: u32) -> Result<(), EditError> {
        self.replace(graph, self.all.iter().filter(|section| section.id != id).copied().collect())
    }

    pub fn clear(&mut self, graph: &mut Graph) -> Result<(), EditError> {
        self.replace(graph, Vec::new())
    }

    fn replace(&mut self, graph: &mut Graph, all: Vec<SectionStatus>) -> Result<(), EditError> {
        let node = Section::of_planes(all.iter().flat_map(|section| section.cut.planes()).collect()).into();
        match graph.get(NODE) {
            None if all.is_empty() => {}
            None => graph.edit(vec![Edit::Add { id: NODE, parent: Id::ROOT, name: String::new(), node }])?,
            Some(_) if all.is_empty() => graph.remove(NODE)?,
            Some(shown) if *shown == node => {}
            Some(_) => graph.set(NODE, node)?,
        }
        self.all = all;
        Ok(())
    }
}
