//! The scene graph, which holds the parts of one cue at a time.

use cyclorama::graph::{Edit, EditError, Graph, Id, Node};

use super::arrangement::Part;

#[derive(Default)]
pub(super) struct Stage {
    pub graph: Graph,
    parts: Vec<Part>,
    /// The top node of each part.
    ids: Vec<Id>,
    last_id: u64,
}

impl Stage {
    /// Shows these parts in place of the present ones, all in one frame. An error changes nothing.
    pub fn replace(&mut self, parts: Vec<Part>) -> Result<(), EditError> {
        if parts == self.parts {
            return Ok(());
        }
        let mut edits = Vec::from_iter(self.ids.iter().map(|&id| Edit::Remove { id }));
        let mut add = |parent, node: Node| {
            self.last_id += 1;
            edits.push(Edit::Add { id: Id(self.last_id), parent, name: String::new(), node });
            Id(self.last_id)
        };
        let mut ids = Vec::new();
        for part in parts.iter().cloned() {
            ids.push(match part {
                Part::Item(item) => add(Id::ROOT, item.into()),
                Part::Label(label) => add(Id::ROOT, label.into()),
                Part::OnWall { place, item } => {
                    let place = add(Id::ROOT, place.into());
                    add(place, Node::Item(item));
                    place
                }
            });
        }
        self.graph.edit(edits)?;
        self.parts = parts;
        self.ids = ids;
        Ok(())
    }
}
