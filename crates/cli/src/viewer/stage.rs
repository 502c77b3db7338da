//! The scene graph, which holds the parts of one cue at a time.

use cyclorama::graph::{Edit, EditError, Graph, Id, Item, Label, Node, Playback};
use cyclorama::tools::{Markup, Tools};

use super::arrangement::Part;

pub(super) struct Stage {
    pub graph: Graph,
    pub tools: Tools,
    parts: Vec<Part>,
    /// The top node of each part.
    ids: Vec<Id>,
    /// The node that shows each part.
    own_ids: Vec<Id>,
    subtitle: Option<Id>,
    last_id: u64,
}

impl Stage {
    pub fn new() -> Self {
        Self {
            graph: Graph::default(),
            tools: Tools::with_saving(),
            parts: Vec::new(),
            ids: Vec::new(),
            own_ids: Vec::new(),
            subtitle: None,
            last_id: 0,
        }
    }

    /// Shows these parts, and clears the tools for this markup. Without one, the present markup stays.
    pub fn show(&mut self, parts: Vec<Part>, markup: Option<Markup>) -> Result<(), EditError> {
        let keeps_nodes = parts == self.parts || self.edits_in_place(&parts).is_some();
        let Some(markup) = markup.or_else(|| (!keeps_nodes).then(|| self.markup())) else { return self.replace(parts) };
        self.tools.clear(&mut self.graph);
        self.replace(parts)?;
        let items = self.item_ids();
        for warning in self.tools.restore(&mut self.graph, &items, &markup) {
            tracing::warn!("{warning}");
        }
        Ok(())
    }

    /// What the tools have left in the scene.
    pub fn markup(&self) -> Markup {
        self.tools.markup(&self.graph, &self.item_ids())
    }

    /// The nodes of the cue's items.
    fn item_ids(&self) -> Vec<Id> {
        let is_item = |part: &Part| matches!(part, Part::Item(_) | Part::OnWall { .. });
        self.parts.iter().zip(&self.own_ids).filter(|(part, _)| is_item(part)).map(|(_, &id)| id).collect()
    }

    /// Shows these parts in place of the present ones, all in one frame. An error changes nothing.
    pub fn replace(&mut self, parts: Vec<Part>) -> Result<(), EditError> {
        if parts == self.parts {
            return Ok(());
        }
        if let Some(edits) = self.edits_in_place(&parts) {
            self.graph.edit(edits)?;
            self.parts = parts;
            return Ok(());
        }
        let mut edits = Vec::from_iter(self.ids.iter().chain(&self.subtitle).map(|&id| Edit::Remove { id }));
        let mut add = |parent, node: Node| {
            self.last_id += 1;
            edits.push(Edit::Add { id: Id(self.last_id), parent, name: String::new(), node });
            Id(self.last_id)
        };
        let mut ids = Vec::new();
        let mut own_ids = Vec::new();
        for part in parts.iter().cloned() {
            let (place, node) = match part {
                Part::Item(item) => (None, item.into()),
                Part::Scenery(scenery) => (None, scenery.into()),
                Part::Label(label) => (None, label.into()),
                Part::OnWall { place, item } => (Some(add(Id::ROOT, place.into())), Node::Item(item)),
            };
            let own = add(place.unwrap_or(Id::ROOT), node);
            ids.push(place.unwrap_or(own));
            own_ids.push(own);
        }
        self.graph.edit(edits)?;
        self.parts = parts;
        self.ids = ids;
        self.own_ids = own_ids;
        self.subtitle = None;
        Ok(())
    }

    /// `None` unless the parts differ only within items that keep their data. Time steps then go on where they are.
    fn edits_in_place(&self, parts: &[Part]) -> Option<Vec<Edit>> {
        let mut edits = Vec::new();
        for ((old, new), &id) in self.parts.iter().zip(parts).zip(&self.own_ids) {
            let (old, new) = match (old, new) {
                _ if old == new => continue,
                (Part::Item(old), Part::Item(new)) => (old, new),
                (Part::OnWall { place: was, item: old }, Part::OnWall { place, item }) if was == place => {
                    (&**old, &**item)
                }
                _ => return None,
            };
            edits.push((old.source == new.source).then(|| Edit::Set { id, node: new.clone().into() })?);
        }
        (parts.len() == self.parts.len()).then_some(edits)
    }

    /// The node that shows the part at that place.
    pub fn id(&self, part: usize) -> Option<Id> {
        self.own_ids.get(part).copied()
    }

    /// Gives an item's film these controls, unless it has them.
    pub fn set_playback(&mut self, id: Id, playback: Playback) -> Result<(), EditError> {
        let Some(Node::Item(item)) = self.graph.get(id) else { return Ok(()) };
        if item.playback == playback {
            return Ok(());
        }
        let mut item = item.clone();
        item.playback = playback;
        self.graph.set(id, Node::Item(item))
    }

    /// Changes the item of the part at that place, and returns what `change` does. A label is left as it is.
    pub fn change_item<T>(&mut self, part: usize, change: impl FnOnce(&mut Item) -> T) -> Result<Option<T>, EditError> {
        let Some(id) = self.id(part) else { return Ok(None) };
        let Some(Node::Item(item)) = self.graph.get(id) else { return Ok(None) };
        let mut item = item.clone();
        let outcome = change(&mut item);
        self.graph.set(id, Node::Item(item)).map(|()| Some(outcome))
    }

    pub fn has_subtitle(&self) -> bool {
        self.subtitle.is_some()
    }

    /// Shows a subtitle in place of the last one, until the parts are replaced.
    pub fn set_subtitle(&mut self, label: Option<Label>) -> Result<(), EditError> {
        let mut edits = Vec::from_iter(self.subtitle.take().map(|id| Edit::Remove { id }));
        if let Some(label) = label {
            self.last_id += 1;
            let id = *self.subtitle.insert(Id(self.last_id));
            edits.push(Edit::Add { id, parent: Id::ROOT, name: String::new(), node: label.into() });
        }
        self.graph.edit(edits)
    }
}
