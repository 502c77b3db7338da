//! The graph as every node has it, and what a frame changes in it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use cyclorama_content::{AssetId, Moment, Scene, Update};
use cyclorama_media::SoundOrders;
use cyclorama_scene::{Anchors, EditError};
use glam::DAffine3;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use crate::application::Frame;
use crate::delivery::{Announcements, SharedAsset};
use crate::films::FilmChanges;
use crate::shared::ShareError;

/// The nodes' copy of a [`Graph`](crate::graph::Graph).
///
/// The default one is empty, and has nodes compile the usual pipelines of shapes and labels before the first frame. With one
/// from [`Graph::replica`](crate::graph::Graph::replica), they do so in the first frame that has a shape or a label.
#[derive(Default, Serialize, Deserialize)]
pub struct Replica {
    pub(super) scene: Scene,
    /// The assets that nodes have open.
    pub(super) assets: BTreeMap<AssetId, SharedAsset>,
    /// Those of them that stay open even if the scene does not show them.
    held: BTreeSet<AssetId>,
    /// What is to be heard, once any film has had sound.
    pub(super) sound: Option<SoundOrders>,
    pub(super) compiles_on_demand: bool,
    pub(super) is_mask: bool,
    pub(super) memory_budget: Option<u64>,
    /// Why the last step's edits were not made.
    #[serde(skip)]
    pub(super) refusal: Option<EditError>,
}

impl Replica {
    pub(super) fn of(update: Update, announcements: Announcements) -> Result<Self, EditError> {
        let mut replica = Self { compiles_on_demand: true, ..Self::default() };
        replica.step(&update, &announcements);
        replica.refusal.take().map_or(Ok(replica), Err)
    }

    /// Sets the bytes of geometry, textures and voxels that each node may keep on its GPU. Without this, a node takes
    /// what its GPU has room for.
    #[must_use]
    pub fn with_memory_budget(self, bytes: Option<u64>) -> Self {
        Self { memory_budget: bytes, ..self }
    }

    /// Sets whether all is drawn in white, on both sides and at full detail.
    #[must_use]
    pub fn with_mask(self, is_mask: bool) -> Self {
        Self { is_mask, ..self }
    }

    /// Sets whether nodes compile the usual pipelines of shapes and labels before the first frame, so that the first frame
    /// which has one is not late.
    #[must_use]
    pub fn with_pipelines_ahead(self, is_ahead: bool) -> Self {
        Self { compiles_on_demand: !is_ahead, ..self }
    }

    /// Returns whether anything changed.
    pub(super) fn step(&mut self, update: &Update, announcements: &Announcements) -> bool {
        self.refusal = self.scene.apply(update).err();
        for id in &announcements.released {
            self.held.remove(id);
        }
        for (id, asset) in &announcements.held {
            self.held.insert(*id);
            self.assets.entry(*id).or_insert_with(|| asset.clone());
        }
        if self.held.len() < self.assets.len() {
            let shown = HashSet::<_>::from_iter(self.scene.assets());
            self.assets.retain(|id, _| self.held.contains(id) || shown.contains(id));
        }
        !update.edits.is_empty() || update.may_rebind() || update.playheads.is_some() || !announcements.is_empty()
    }
}

/// One frame of a scene graph: its edits, and where the user has moved it.
#[derive(Serialize, Deserialize)]
pub struct Changes {
    pub(super) moment: Moment,
    pub(super) update: Update,
    pub(super) announcements: Announcements,
    /// What is to be heard from now on, if that has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sound: Option<SoundOrders>,
}

impl Changes {
    /// If assets are delivered `ahead` of the frames that show them, those of the batches must be ready. Otherwise they
    /// must be wanted, and the nodes wait for them.
    pub(super) fn new(batches: Vec<Batch>, frame: &Frame<'_>, is_ahead: bool) -> Result<Self, ShareError> {
        let deliveries = &mut *frame.deliveries.borrow_mut();
        let shares = &mut *frame.shares.borrow_mut();
        let mut update = Update::default();
        for batch in batches {
            update.append(batch.update);
            deliveries.films.follow(batch.films);
            deliveries.steps.follow(batch.steps);
        }
        deliveries.advance_steps(frame.seconds, is_ahead, &mut update);
        let announcements =
            if is_ahead { deliveries.advance(shares, frame.number) } else { deliveries.announce_now(shares)? };
        let FilmChanges { playheads, sound } = deliveries.advance_films();
        update.playheads = playheads;
        // The planner knows a still scene by a state that does not change.
        let seconds = if deliveries.has_animation() { frame.seconds } else { 0.0 };
        let room_from_scene = frame.directions.borrow().navigation.settled(frame.room_from_scene);
        let anchors = Anchors { room_from_scene, ..frame.anchors };
        Ok(Self { moment: Moment { anchors, seconds }, update, announcements, sound })
    }

    /// A frame without edits, in a room where only the scene has a place.
    pub(super) fn still(room_from_scene: DAffine3) -> Self {
        let moment = Moment { anchors: Anchors::of_scene(room_from_scene), seconds: 0.0 };
        Self { moment, update: Update::default(), announcements: Announcements::default(), sound: None }
    }
}
