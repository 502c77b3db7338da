//! The application's copy of the graph.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Weak;
use std::time::Duration;

use cyclorama_assets::NamedPart;
use cyclorama_assets::ray::Ray;
use cyclorama_scene::{Array, Edit, EditError, Id, Item, Node, Source, Tree, Values};
use glam::DAffine3;

use super::batch::{Batch, Touched};
use super::items::Items;
use super::labels::Labels;
use super::loading::{Job, LoadError, Loading};
use super::picking::{Hit, SharedPages, Targets};
use super::replica::{Changes, Replica};
use crate::application::{Frame, Startup};
use crate::delivery::{Asset, Deliveries, Readiness};
use crate::error::Error;
use crate::films::FilmTime;
use crate::shared::Shares;

/// A scene graph that remembers its edits until they are sent. An edit that returns an error has changed nothing.
///
/// To start over, put a new one in its place: its first changes clear what is shown.
pub struct Graph {
    pub(super) tree: Tree,
    greatest_id: u64,
    pub(super) items: Items,
    labels: Labels,
    unsent: Batch,
    /// Earlier edits that wait until every node has their items, the oldest first. The unsent edits wait behind them.
    delayed: VecDeque<Batch>,
    /// What is being prepared in the background.
    loadings: Vec<Weak<Job>>,
    /// A client's edits go to its renderer as they are, since that reads the files and has the fonts.
    is_for_client: bool,
    /// Whether frames are being drawn of it, which preparing must not hold up.
    has_begun: bool,
    /// Whether those frames are split by data.
    is_split_by_data: bool,
    pages: SharedPages,
}

impl Default for Graph {
    fn default() -> Self {
        Self {
            tree: Tree::default(),
            greatest_id: 0,
            items: Items::default(),
            labels: Labels::default(),
            unsent: Batch::clearing(),
            delayed: VecDeque::new(),
            loadings: Vec::new(),
            is_for_client: false,
            has_begun: false,
            is_split_by_data: false,
            pages: SharedPages::default(),
        }
    }
}

impl Graph {
    /// Makes a node. Its name must be unique, or empty.
    pub fn add(&mut self, parent: Id, name: &str, node: Node) -> Result<Id, EditError> {
        let id = Id(self.greatest_id.wrapping_add(1));
        self.edit(vec![Edit::Add { id, parent, name: name.to_owned(), node }])?;
        Ok(id)
    }

    /// Replaces all that a node holds. Its kind cannot change.
    pub fn set(&mut self, id: Id, node: Node) -> Result<(), EditError> {
        self.edit(vec![Edit::Set { id, node }])
    }

    /// Replaces some elements of one of a node's arrays, at a cost in proportion to their number.
    pub fn change(&mut self, id: Id, ids: impl Into<Array<u32>>, values: Values) -> Result<(), EditError> {
        self.edit(vec![Edit::Change { id, ids: ids.into(), values }])
    }

    /// Has an item's film or time steps go on from that many seconds after its start.
    pub fn seek(&mut self, id: Id, seconds: f64) -> Result<(), EditError> {
        self.edit(vec![Edit::Seek { id, seconds }])
    }

    /// Where an item's film or time steps are in this frame, before any edit that has not been shown yet. `None` if the item has
    /// neither.
    pub fn film_time(&self, id: Id, frame: &Frame<'_>) -> Option<FilmTime> {
        let deliveries = frame.deliveries.borrow();
        let seconds = match self.items.film(id) {
            Some(film) => deliveries.films.seconds(film),
            None => deliveries.steps.seconds(id),
        };
        Some(FilmTime { seconds: seconds.unwrap_or(0.0), duration: self.items.duration(id)? })
    }

    /// Removes a node and all that is below it.
    pub fn remove(&mut self, id: Id) -> Result<(), EditError> {
        self.edit(vec![Edit::Remove { id }])
    }

    /// Makes all of these edits or none. Nodes must agree with each other only after the last, so arrays that belong
    /// together can change their sizes together.
    ///
    /// An item's file or array is prepared before this returns, which for a large one takes seconds. To keep frames coming,
    /// [`load`](Self::load) it first.
    pub fn edit(&mut self, mut edits: Vec<Edit>) -> Result<(), EditError> {
        let undo = self.tree.apply(&edits)?;
        let touched = Touched::by(&edits);
        let mut batch = Batch { undo, ..Batch::default() };
        let mut followed = if self.is_for_client {
            self.check_sendable(&touched.replaced)
        } else {
            self.items.follow(&mut self.tree, &touched, self.has_begun, &mut batch)
        };
        if self.is_split_by_data {
            followed = followed.and_then(|()| self.items.check_divisible(&self.tree));
        }
        if let Err(error) = followed {
            self.take_back(batch);
            return Err(error);
        }
        for edit in &mut edits {
            if let Edit::Add { id, .. } = edit
                && *id < crate::tools::FIRST_ID
            {
                self.greatest_id = self.greatest_id.max(id.0);
            }
            if let Edit::Add { id, node: Node::Item(item), .. } | Edit::Set { id, node: Node::Item(item) } = edit
                && !self.is_for_client
            {
                self.items.strip(*id, item);
            }
        }
        if !self.is_for_client {
            self.labels.follow(&self.tree, &touched.replaced, &mut batch.update);
            self.labels.follow_legends(&self.tree, &self.items, &touched.replaced, &mut batch.update);
            batch.steps = self.items.step_edits(&self.tree, &edits);
            batch.films = self.items.film_edits(&self.tree, &edits);
        }
        batch.update.edits = edits;
        self.unsent.append(batch);
        Ok(())
    }

    fn check_sendable(&self, touched: &BTreeSet<Id>) -> Result<(), EditError> {
        let mut entries = touched.iter().filter_map(|&id| self.tree.get(id).ok());
        match entries
            .find(|entry| matches!(&entry.node, Node::Item(item) if matches!(item.source, Some(Source::Loaded(_)))))
        {
            Some(entry) => Err(entry.invalid("a client's item must have a file or an array for its source")),
            None => Ok(()),
        }
    }

    /// Begins to load items in the background: they are prepared, sent to the hosts and opened by every node, while frames
    /// keep their pace. Dropping the result gives them up, though a file that is being prepared still goes into the cache.
    ///
    /// A [`Client`](crate::graph::Client) needs none of this, since its renderer loads all that it is sent like that.
    pub fn load(&mut self, items: Vec<Item>) -> Loading {
        let loading = self.prepare(items);
        self.loadings.push(loading.job());
        loading
    }

    /// Begins to prepare items in the background. Unlike [`load`](Self::load), this sends nothing to the nodes, and no frame
    /// of `render` waits for it. Take the items with [`Loading::wait`].
    pub fn prepare(&self, items: Vec<Item>) -> Loading {
        if self.is_for_client {
            return Loading::refused("a client's items are loaded by its renderer; add them as they are");
        }
        Loading::start(items, self.has_begun)
    }

    /// What a node holds. An item that was given an array has the loaded data for its source.
    pub fn get(&self, id: Id) -> Option<&Node> {
        self.tree.get(id).ok().map(|entry| &entry.node)
    }

    /// The named parts of an item's model, which [`Item::parts`] refers to by their indices. Other nodes have none, nor
    /// has any in a [`Client`](crate::graph::Client)'s graph.
    pub fn parts(&self, id: Id) -> Vec<NamedPart> {
        self.items.part_tree(id).to_vec()
    }

    /// The first item that a ray of the room meets in this frame, at its full detail and after all edits so far.
    ///
    /// The ray passes through shapes, labels, the sky, hidden and ghosted parts, and all that a section cuts away. The first
    /// ray that comes near an item reads its tables.
    pub fn pick(&self, frame: &Frame<'_>, ray: Ray) -> Option<Hit> {
        let reach = frame.directions.borrow().navigation.pick_reach();
        self.targets(frame).pick(ray, reach)
    }

    pub(super) fn targets(&self, frame: &Frame<'_>) -> Targets {
        let steps = &frame.deliveries.borrow().steps;
        let assets = self.items.assets().filter_map(|(id, first)| Some((id, steps.shown(id, first)?)));
        Targets::new(&self.tree, assets, &|entry| self.items.as_shown(entry), frame, self.pages.clone())
    }

    /// The node with that name.
    pub fn find(&self, name: &str) -> Option<Id> {
        self.tree.find(name)
    }

    /// The graph as it is now, for [`Application::start`](crate::Application::start) to return. Nodes have its items
    /// before the first frame.
    pub fn replica(&mut self, startup: &mut Startup) -> Result<Replica, Error> {
        startup.shot.is_in_metres |= self.items.any_has_units(&self.tree);
        self.first_replica(&mut startup.deliveries, &mut startup.shares)
    }

    fn first_replica(&mut self, deliveries: &mut Deliveries, shares: &mut Shares) -> Result<Replica, Error> {
        let batch = std::mem::take(&mut self.unsent);
        batch.assets.iter().for_each(|asset| deliveries.want(asset));
        deliveries.films.follow(batch.films);
        deliveries.steps.follow(batch.steps);
        Ok(Replica::of(batch.update, deliveries.announce_at_start(shares)?)?)
    }

    /// The graph and a frame for each of these places of it, as [`calibrate`](crate::calibrate) takes them.
    #[doc(hidden)]
    pub fn into_still_frames(mut self, room_from_scenes: &[DAffine3]) -> Result<(Replica, Vec<Changes>), Error> {
        let replica = self.first_replica(&mut Deliveries::new(None, None), &mut Shares::new(false))?;
        Ok((replica, room_from_scenes.iter().copied().map(Changes::still).collect()))
    }

    /// The edits since the last call, for [`Application::update`](crate::Application::update) to return. They appear
    /// on all displays at once.
    ///
    /// In `view`, edits that show an item are held back until every node has it, and so are all later ones. Frames go on
    /// meanwhile, and a later call returns those edits. If a node cannot show the item, that call returns a
    /// [`LoadError`] and takes all of them back. The next call goes on from the graph that is shown.
    pub fn changes(&mut self, frame: &Frame<'_>) -> Result<Changes, Error> {
        // In "render" a frame must be the same on every site, so it is the frame that waits.
        let is_ahead = frame.is_live;
        self.has_begun = true;
        self.is_split_by_data = frame.is_split_by_data;
        let unsent = std::mem::take(&mut self.unsent);
        self.delayed.push_back(unsent);
        {
            let deliveries = &mut *frame.deliveries.borrow_mut();
            self.delayed.back().iter().flat_map(|batch| &batch.assets).for_each(|asset| deliveries.want(asset));
            self.loadings.retain(|job| {
                let timeout = if is_ahead { Duration::ZERO } else { Duration::MAX };
                let Some(job) = job.upgrade().filter(|job| !job.is_given_up()) else { return false };
                let outcome = job.await_assets(timeout);
                outcome.iter().flatten().flatten().for_each(|asset| deliveries.want(asset));
                outcome.is_none()
            });
        }

        let mut batches = Vec::new();
        while let Some(oldest) = self.delayed.front() {
            match Asset::readiness(&oldest.assets) {
                Readiness::Waiting if is_ahead => break,
                // What was ready before it must not be lost with the error.
                Readiness::Failed(_) if !batches.is_empty() => break,
                Readiness::Failed(cause) => {
                    self.take_back_delayed();
                    return Err(LoadError(cause).into());
                }
                _ => batches.extend(self.delayed.pop_front()),
            }
        }
        self.offer_obstacles(frame);
        Ok(Changes::new(batches, frame, is_ahead)?)
    }

    fn take_back_delayed(&mut self) {
        while let Some(batch) = self.delayed.pop_back() {
            self.take_back(batch);
        }
    }

    /// Takes back the latest edits, which will not be shown.
    pub(super) fn take_back(&mut self, batch: Batch) {
        self.tree.undo(batch.undo);
        for (id, asset) in batch.earlier_assets.into_iter().rev() {
            self.items.replace(id, asset);
        }
        self.labels.forget_sent();
        // What a new graph replaces must still be cleared.
        if batch.is_first {
            self.unsent = Batch::clearing();
        }
    }

    pub(super) fn for_client() -> Self {
        Self { is_for_client: true, ..Self::default() }
    }

    pub(super) fn for_running_show(is_split_by_data: bool) -> Self {
        Self { has_begun: true, is_split_by_data, ..Self::default() }
    }

    /// Makes it a client's graph, if the program has put a new one in place of that.
    pub(super) fn adopt_for_client(&mut self) {
        if !std::mem::replace(&mut self.is_for_client, true) {
            self.unsent.update.edits = self.edits_from_scratch();
        }
    }

    pub(super) fn take_unsent(&mut self) -> Batch {
        std::mem::take(&mut self.unsent)
    }

    pub(super) fn unsent(&self) -> &[Edit] {
        &self.unsent.update.edits
    }

    /// The edits that turn any graph into this one.
    pub(super) fn edits_from_scratch(&self) -> Vec<Edit> {
        let mut edits = vec![Edit::Clear {}];
        for entry in self.tree.subtree(Id::ROOT) {
            let node = entry.node.clone();
            edits.push(match entry.id {
                Id::ROOT => Edit::Set { id: Id::ROOT, node },
                id => Edit::Add { id, parent: entry.parent, name: entry.name.clone(), node },
            });
        }
        edits
    }

    /// Keeps a client's unsent edits for good, since the renderer has accepted them.
    pub(super) fn accept_unsent(&mut self) {
        self.unsent = Batch::default();
    }

    /// Takes a client's unsent edits back, since the renderer has refused them.
    pub(super) fn undo_unsent(&mut self) {
        let batch = self.take_unsent();
        self.take_back(batch);
    }
}
