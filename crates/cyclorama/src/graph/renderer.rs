//! The graph on every node.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use cyclorama_render::{Canvas, Gpu, ModelOptions, TreeRenderer};
use cyclorama_scene::graph::{Edit, EditError, Id, Node, Tree};
use cyclorama_scene::{Pose, Tolerance};
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use crate::application::{Estimate, Frame, Renderer, Settings};
use crate::error::Error;
use crate::shared::SharedModel;

/// How often a node looks for a file that is on its way to the node's host.
const TRANSIT_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The nodes' copy of a [`Graph`](crate::graph::Graph). Start a show with the default one, which is empty.
#[derive(Default, Serialize, Deserialize)]
pub struct Replica {
    tree: Tree,
    /// The prepared file of each model node.
    files: BTreeMap<Id, SharedModel>,
    /// Why the last step's edits were not made.
    #[serde(skip)]
    refusal: Option<EditError>,
}

impl Replica {
    fn file(&self, id: Id) -> PathBuf {
        self.files[&id].file.path()
    }
}

/// One frame of a scene graph: its edits, and where the user has moved it.
#[derive(Serialize, Deserialize)]
pub struct Changes {
    pose: Pose,
    edits: Vec<Edit>,
    /// The prepared file of each model node that the edits add or set.
    files: Vec<(Id, SharedModel)>,
    /// Whether a host may not have those files yet.
    may_be_in_transit: bool,
}

impl Changes {
    /// The models of the batches must have been shared.
    pub(super) fn new(batches: impl IntoIterator<Item = Batch>, frame: &Frame<'_>) -> Self {
        let pose = Pose { room_from_scene: frame.room_from_scene, seconds: frame.seconds };
        let mut changes = Self { pose, edits: Vec::new(), files: Vec::new(), may_be_in_transit: false };
        for batch in batches {
            changes.edits.extend(batch.edits);
            changes.files.extend(batch.models);
        }
        changes
    }

    /// Makes each node wait for the files before it draws this frame.
    pub(super) fn with_files_in_transit(self) -> Self {
        Self { may_be_in_transit: !self.files.is_empty(), ..self }
    }

    /// The show's deadline ends a node that waits here for too long.
    fn await_files(&self) {
        while self.may_be_in_transit && self.files.iter().any(|(_, model)| model.file.is_in_transit()) {
            std::thread::sleep(TRANSIT_POLL_INTERVAL);
        }
    }
}

/// The application has returned edits that do not fit the nodes' copy of the graph.
#[derive(Debug, thiserror::Error)]
#[error("{0}; every frame's changes must come from the graph that is shown")]
struct ForeignChanges(EditError);

/// Draws a [`Graph`](crate::graph::Graph), with balancing, on any site.
pub struct GraphRenderer(TreeRenderer);

impl Renderer for GraphRenderer {
    type World = Replica;
    type State = Changes;

    fn new(gpu: &Gpu, world: &Replica, settings: &Settings) -> Result<Self, Error> {
        let tolerance = if settings.exact { Tolerance::EXACT } else { Tolerance::default() };
        let options = ModelOptions { tolerance, samples: settings.samples, ..ModelOptions::default() };
        Ok(Self(TreeRenderer::new(gpu, &world.tree, options, |id| world.file(id))?))
    }

    fn step(world: &mut Replica, changes: &Changes) -> bool {
        world.refusal = world.tree.apply(&changes.edits).err();
        world.files.extend(changes.files.iter().cloned());
        world.files.retain(|&id, _| world.tree.get(id).is_ok_and(|entry| matches!(entry.node, Node::Model { .. })));
        !changes.edits.is_empty()
    }

    fn follow(&mut self, _: &Gpu, world: &Replica, changes: &Changes) -> Result<(), Error> {
        if let Some(refusal) = &world.refusal {
            return Err(ForeignChanges(refusal.clone()).into());
        }
        changes.await_files();
        Ok(self.0.follow(&world.tree, &changes.edits, |id| world.file(id))?)
    }

    fn digest(world: &Replica) -> u64 {
        world.tree.digest()
    }

    fn draw(&mut self, world: &Replica, changes: &Changes, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        Ok(self.0.draw(canvas, &world.tree, &changes.pose)?)
    }

    fn estimate(&self, world: &Replica, changes: &Changes, estimate: &mut Estimate) {
        let view = estimate.view;
        let detail = estimate.detail;
        self.0.loads(&world.tree, &changes.pose, &view, &detail, &mut |load| {
            estimate.add_projected([load.min, load.max], load.triangles, load.surface);
        });
    }
}
