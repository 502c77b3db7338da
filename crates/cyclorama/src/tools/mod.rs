//! Tools for working in a scene: picking, hiding and moving parts, sections, rulers, labels and teleporting.
//!
//! An application that keeps a [`Graph`] also keeps a [`Tools`]. It offers that each input, and calls [`Tools::update`] in
//! each update, after its own edits. The mouse, the keys, the wand and the gamepad all come down to a [`Command`], and
//! remote controls send the same commands to [`Tools::run`].
//!
//! The tools draw with ordinary nodes, whose ids begin at [`FIRST_ID`]. While nothing is picked, measured or labelled, and no
//! tool is in hand, they draw nothing. They edit the graph only when something has changed.

#![allow(missing_docs, reason = "the fields without a comment say no more than their names do")]

mod command;
mod cuts;
mod devices;
mod drawing;
mod hold;
mod items;
mod keys;
mod lengths;
mod markup;
mod menu;
mod part_lists;
mod run;
mod saving;
mod scene;
mod sections;
mod sketch;
mod status;
#[cfg(test)]
mod tests;

use cyclorama_scene::Id;

pub use self::command::{Aim, Command, Part, Point, Tool, ToolError};
use self::devices::Devices;
pub use self::devices::{MENU_BUTTON, TRIGGER_BUTTON};
use self::hold::Hold;
use self::items::ItemEdits;
pub use self::markup::{Cut, ItemMarkup, MAX_MARKS, Markup, SavedLabel, WHOLE_ITEM};
use self::menu::Menu;
use self::scene::Scene;
use self::sections::Sections;
use self::sketch::{Sketch, SketchNodes};
pub use self::status::{ItemStatus, Pick, PointLabel, Ruler, SectionStatus, Status};
use crate::application::Frame;
use crate::graph::Graph;

/// The tools' nodes have the ids from this one on.
pub const FIRST_ID: Id = Id(0xffff_ffff_0000_0000);

/// The tools of one scene.
#[derive(Default)]
pub struct Tools {
    tool: Option<Tool>,
    pick: Option<Pick>,
    items: ItemEdits,
    sections: Sections,
    rulers: Vec<Ruler>,
    ruler_start: Option<Point>,
    labels: Vec<PointLabel>,
    /// The id of the latest section, ruler or label.
    last_id: u32,
    menu: Option<Menu>,
    hold: Option<Hold>,
    /// Where the next update takes the viewer.
    destination: Option<Point>,
    devices: Devices,
    nodes: SketchNodes,
    /// Whether the application carries out [`Command::Save`].
    can_save: bool,
    /// Whether the menu leaves that command out all the same.
    is_save_hidden: bool,
    is_save_requested: bool,
    is_used: bool,
    /// Whether the user has heard that the labels cannot be drawn.
    has_warned: bool,
}

impl Tools {
    /// Tools for an application that carries out [`Command::Save`] itself. See [`Self::take_is_save_requested`].
    pub fn with_saving() -> Self {
        Self { can_save: true, ..Self::default() }
    }

    /// Leaves saving out of the menu, which any visitor with a wand or a gamepad can open, or puts it back.
    pub fn hide_save(&mut self, is_hidden: bool) {
        self.is_save_hidden = is_hidden;
    }

    /// Acts on the devices, and brings the graph up to date. What a user asks for in vain becomes a notice.
    pub fn update(&mut self, graph: &mut Graph, frame: &Frame<'_>) {
        let scene = &mut Scene { graph, frame };
        self.forget_what_has_gone(scene);
        self.follow_devices(scene);
        self.describe_tool_keys(frame);
        if let Some(destination) = self.destination.take().and_then(|point| scene.in_room(point)) {
            frame.teleport(destination);
        }
        if let Err(error) = self.show(scene) {
            frame.notify(error.to_string());
            self.clear(scene.graph);
        }
    }

    /// Carries out a command. What it draws appears with the next [`update`](Self::update).
    pub fn run(&mut self, command: Command, graph: &mut Graph, frame: &Frame<'_>) -> Result<Status, ToolError> {
        let lists_parts = command == Command::ListParts;
        let scene = &mut Scene { graph, frame };
        self.forget_what_has_gone(scene);
        self.carry_out(command, scene)?;
        self.measure_again(scene);
        let bounds = scene.bounds();
        let mut status = self.status(graph);
        status.bounds = (!status.items.is_empty()).then_some([bounds.min, bounds.max]);
        for item in status.items.iter_mut().filter(|_| lists_parts) {
            item.parts = Some(graph.parts(item.id));
        }
        Ok(status)
    }

    /// The state of the tools, without the items' trees of parts.
    pub fn status(&self, graph: &Graph) -> Status {
        let item_status = |id| {
            let edited = self.items.get(graph, id).ok();
            let own = edited.as_ref().map(|edited| &edited.own);
            ItemStatus {
                id,
                name: graph.item_name(id),
                is_hidden: own.is_some_and(|own| !own.visible),
                is_ghosted: edited.as_ref().is_some_and(|edited| edited.is_ghosted()),
                is_moved: edited.as_ref().is_some_and(|edited| edited.own.matrix != edited.original.matrix),
                hidden: own.map(|own| own.hidden.clone()).unwrap_or_default(),
                ghosted: own.map(|own| own.ghosted.clone()).unwrap_or_default(),
                part_count: graph.part_tree(id).len(),
                parts: None,
            }
        };
        Status {
            tool: self.tool,
            is_menu_open: self.menu.is_some(),
            pick: self.pick.clone(),
            items: graph.item_ids().into_iter().map(item_status).collect(),
            sections: self.sections.all().to_vec(),
            selected_section: self.sections.selected().map(|section| section.id),
            rulers: self.rulers.clone(),
            ruler_start: self.ruler_start,
            labels: self.labels.clone(),
            bounds: None,
        }
    }

    /// Undoes all that the tools have done, and puts them away.
    pub fn clear(&mut self, graph: &mut Graph) {
        // These edits only take back earlier ones, so the graph has no reason to refuse them.
        self.nodes.show(Sketch::default(), graph).ok();
        self.sections.clear(graph).ok();
        self.items.edit_all(graph, |_, edited| edited.own = edited.original.clone()).ok();
        let devices = std::mem::take(&mut self.devices);
        *self = Self {
            devices,
            last_id: self.last_id,
            can_save: self.can_save,
            is_save_hidden: self.is_save_hidden,
            ..Self::default()
        };
        self.devices.typing = None;
    }

    /// Whether a user has asked to save since the last call.
    pub fn take_is_save_requested(&mut self) -> bool {
        std::mem::take(&mut self.is_save_requested)
    }

    /// Whether anyone has worked with the tools since the last call.
    pub fn take_is_used(&mut self) -> bool {
        std::mem::take(&mut self.is_used)
    }

    fn next_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }

    /// Forgets what was on items that the application has removed.
    fn forget_what_has_gone(&mut self, scene: &Scene<'_>) {
        let is_there = |point: &Point| scene.check_point(*point).is_ok();
        self.pick.take_if(|pick| scene.check_part(Part { item: pick.item, part: pick.part }).is_err());
        self.ruler_start.take_if(|start| !is_there(start));
        self.rulers.retain(|ruler| is_there(&ruler.from) && is_there(&ruler.to));
        self.labels.retain(|label| is_there(&label.at));
    }

    /// A ruler between two items changes as those move. While one of them is hidden, it keeps its length.
    fn measure_again(&mut self, scene: &Scene<'_>) {
        for ruler in &mut self.rulers {
            if let Ok(measured) = Ruler::between(scene, ruler.id, ruler.from, ruler.to) {
                *ruler = measured;
            }
        }
    }

    /// The pick, if it is highlighted and named. The other tools would be hindered by that.
    fn shown_pick(&self) -> Option<&Pick> {
        self.pick.as_ref().filter(|_| matches!(self.tool, None | Some(Tool::Pick | Tool::Move)))
    }

    fn show(&mut self, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        self.highlight_pick(scene.graph)?;
        self.measure_again(scene);
        if !scene.can_draw() && !self.labels.is_empty() && !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!("the labels are left out: {}", ToolError::CannotDraw);
        }
        let sketch = if scene.can_draw() { self.sketch(scene) } else { Sketch::default() };
        Ok(self.nodes.show(sketch, scene.graph)?)
    }

    /// This also makes the tools' other changes again, to any item that the application has set.
    fn highlight_pick(&mut self, graph: &mut Graph) -> Result<(), ToolError> {
        let picked = self.shown_pick().map(|pick| Part { item: pick.item, part: pick.part });
        self.items.edit_all(graph, |id, edited| {
            if picked.is_none_or(|picked| picked.item != id) {
                edited.own.highlighted.clone_from(&edited.original.highlighted);
            }
        })?;
        let Some(Part { item, part }) = picked.filter(|picked| self.items.get(graph, picked.item).is_ok()) else {
            return Ok(());
        };
        let highlighted = part.map_or_else(|| part_lists::roots(graph.part_tree(item)), |part| vec![part]);
        self.items.edit(graph, item, |edited| edited.own.highlighted = highlighted)
    }
}
