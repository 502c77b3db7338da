//! The tools' changes to items. They outlast an application that sets an item again, unless it sets another value.

use std::collections::BTreeMap;

use cyclorama_scene::{Anchor, Id, Item, Node};
use glam::DMat4;

use super::command::{Part, ToolError};
use super::part_lists;
use super::scene::Scene;
use crate::graph::{GHOST_OPACITY, Graph};

/// All that the tools may change of an item.
#[derive(Clone, PartialEq)]
pub(super) struct ItemState {
    pub matrix: DMat4,
    pub visible: bool,
    pub opacity: f32,
    pub hidden: Vec<u32>,
    pub ghosted: Vec<u32>,
    pub highlighted: Vec<u32>,
}

impl ItemState {
    fn of(item: &Item) -> Self {
        Self {
            matrix: item.matrix,
            visible: item.visible,
            opacity: item.opacity,
            hidden: item.parts.hidden.clone(),
            ghosted: item.parts.ghosted.clone(),
            highlighted: item.parts.highlighted.clone(),
        }
    }

    /// Gives an item this state, unless it has it.
    fn apply(&self, graph: &mut Graph, id: Id) -> Result<(), ToolError> {
        let item = editable(graph, id)?;
        if Self::of(item) == *self {
            return Ok(());
        }
        let mut item = item.clone();
        item.matrix = self.matrix;
        item.visible = self.visible;
        item.opacity = self.opacity;
        item.parts.hidden.clone_from(&self.hidden);
        item.parts.ghosted.clone_from(&self.ghosted);
        item.parts.highlighted.clone_from(&self.highlighted);
        Ok(graph.set(id, item.into())?)
    }
}

/// An item as the application made it, and as the tools want it.
#[derive(Clone)]
pub(super) struct Edited {
    pub original: ItemState,
    pub own: ItemState,
}

impl Edited {
    pub fn is_ghosted(&self) -> bool {
        self.own.opacity != self.original.opacity
    }

    pub fn ghost(&mut self) {
        self.own.opacity = self.original.opacity * GHOST_OPACITY;
    }

    /// Takes over each value that the application has changed.
    fn follow(&mut self, now: ItemState) {
        fn follow<T: Clone + PartialEq>(original: &mut T, own: &mut T, now: T) {
            if now != *original && now != *own {
                original.clone_from(&now);
                *own = now;
            }
        }
        let Self { original, own } = self;
        follow(&mut original.matrix, &mut own.matrix, now.matrix);
        follow(&mut original.visible, &mut own.visible, now.visible);
        follow(&mut original.opacity, &mut own.opacity, now.opacity);
        follow(&mut original.hidden, &mut own.hidden, now.hidden);
        follow(&mut original.ghosted, &mut own.ghosted, now.ghosted);
        follow(&mut original.highlighted, &mut own.highlighted, now.highlighted);
    }
}

/// The items that the tools have changed.
#[derive(Default)]
pub(super) struct ItemEdits(BTreeMap<Id, Edited>);

impl ItemEdits {
    /// An item's present state, whether or not the tools have changed it.
    pub fn get(&self, graph: &Graph, id: Id) -> Result<Edited, ToolError> {
        let now = ItemState::of(editable(graph, id)?);
        let Some(mut edited) = self.0.get(&id).cloned() else { return Ok(Edited { original: now.clone(), own: now }) };
        edited.follow(now);
        Ok(edited)
    }

    pub fn edit(&mut self, graph: &mut Graph, id: Id, change: impl FnOnce(&mut Edited)) -> Result<(), ToolError> {
        let mut edited = self.get(graph, id)?;
        change(&mut edited);
        edited.own.apply(graph, id)?;
        match edited.own == edited.original {
            true => self.0.remove(&id),
            false => self.0.insert(id, edited),
        };
        Ok(())
    }

    /// Edits each item that the tools have changed, and forgets those that have gone.
    pub fn edit_all(&mut self, graph: &mut Graph, change: impl Fn(Id, &mut Edited)) -> Result<(), ToolError> {
        self.0.retain(|&id, _| editable(graph, id).is_ok());
        let ids = Vec::from_iter(self.0.keys().copied());
        ids.into_iter().try_for_each(|id| self.edit(graph, id, |edited| change(id, edited)))
    }

    pub fn hide(&mut self, graph: &mut Graph, Part { item, part }: Part) -> Result<(), ToolError> {
        let tree = graph.parts(item);
        self.edit(graph, item, |Edited { own, .. }| match part {
            Some(part) => own.hidden = part_lists::with(&tree, &own.hidden, part),
            None => own.visible = false,
        })
    }

    pub fn ghost(&mut self, graph: &mut Graph, Part { item, part }: Part) -> Result<(), ToolError> {
        let tree = graph.parts(item);
        self.edit(graph, item, |edited| match part {
            Some(part) => edited.own.ghosted = part_lists::with(&tree, &edited.own.ghosted, part),
            None => edited.ghost(),
        })
    }

    pub fn show(&mut self, graph: &mut Graph, Part { item, part }: Part) -> Result<(), ToolError> {
        let tree = graph.parts(item);
        let without = |list: &[u32]| part.map_or(Vec::new(), |part| part_lists::without(&tree, list, part));
        self.edit(graph, item, |edited| {
            // The rest of an item that is hidden or ghosted as a whole stays so.
            let hidden = if edited.own.visible { edited.own.hidden.clone() } else { part_lists::roots(&tree) };
            let ghosted = if edited.is_ghosted() { part_lists::roots(&tree) } else { edited.own.ghosted.clone() };
            edited.own.hidden = without(&hidden);
            edited.own.ghosted = without(&ghosted);
            edited.own.visible = true;
            edited.own.opacity = edited.original.opacity;
        })
    }

    /// Leaves what is fixed to the wall, the room or the sky.
    pub fn isolate(&mut self, scene: &mut Scene<'_>, target: Part) -> Result<(), ToolError> {
        let tree = scene.graph.parts(target.item);
        self.edit(scene.graph, target.item, |edited| {
            edited.own.hidden = part_lists::roots(&tree);
        })?;
        self.show(scene.graph, target)?;
        for id in scene.graph.item_ids() {
            let is_in_scene = scene.placement(id).is_some_and(|placement| placement.anchor == Anchor::Scene);
            // An item hides the nodes below it too.
            if is_in_scene && !scene.graph.lineage(target.item).contains(&id) && editable(scene.graph, id).is_ok() {
                self.hide(scene.graph, Part { item: id, part: None })?;
            }
        }
        Ok(())
    }

    /// An item that the application has hidden stays so.
    pub fn show_all(&mut self, graph: &mut Graph) -> Result<(), ToolError> {
        for id in graph.item_ids() {
            if editable(graph, id).is_ok() {
                self.edit(graph, id, |Edited { original, own }| {
                    own.hidden.clear();
                    own.ghosted.clear();
                    own.visible |= original.visible;
                    own.opacity = original.opacity;
                })?;
            }
        }
        Ok(())
    }
}

fn editable(graph: &Graph, id: Id) -> Result<&Item, ToolError> {
    match graph.get(id) {
        Some(Node::Item(item)) => Ok(item),
        Some(Node::Model { .. }) => Err(ToolError::NotEditable(id)),
        _ => Err(ToolError::UnknownItem(id)),
    }
}
