//! The assets that a node has open. Those that no item shows yet are opened on another thread, while frames go on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::mpsc;

use cyclorama_assets::Span;
use cyclorama_media::{Copies, Dial};
use cyclorama_platform::{Priority, lower_thread_priority};

use crate::asset::Opened;
use crate::content::{Opening, Takes};
use crate::context::Context;
use crate::kinds::KINDS;
use crate::{AssetId, Description, Error};

/// An asset that a node is to open.
pub struct OpenRequest {
    /// The asset's id.
    pub id: AssetId,
    /// What the coordinator says of it.
    pub description: Description,
    /// Finds its bulk data on this host, if it has any. This may wait.
    pub find: Box<dyn FnOnce() -> Result<Option<Span>, Error> + Send>,
    /// How its frames reach this host, if it has any.
    pub route: FrameRoute,
}

/// How moving pictures reach a host. The default is that of the coordinator's machine.
#[derive(Default)]
pub struct FrameRoute {
    /// The host's name.
    pub host: Option<String>,
    /// Where the host has a film's files.
    pub copies: Copies,
    /// How the host calls the coordinator for live pictures.
    pub dial: Option<Dial>,
}

/// The requested assets that are not open.
pub struct Unopened<'a> {
    /// Those that other threads are still opening.
    pub pending: Vec<AssetId>,
    /// Those that cannot be opened.
    pub failures: Vec<(AssetId, &'a Error)>,
}

pub(crate) struct OpenAsset {
    /// Its kind's place among [`KINDS`].
    pub kind: usize,
    pub description: Description,
    pub opened: Box<Opened>,
}

type Outcome = (AssetId, Result<OpenAsset, Error>);

pub(crate) struct OpenAssets {
    open: HashMap<AssetId, OpenAsset>,
    /// Those that other threads are opening.
    pending: HashSet<AssetId>,
    failures: BTreeMap<AssetId, Error>,
    sender: mpsc::Sender<Outcome>,
    outcomes: mpsc::Receiver<Outcome>,
}

impl OpenRequest {
    fn open(self, context: &Context, is_ahead: bool) -> Result<OpenAsset, Error> {
        let kind = KINDS.iter().position(|kind| kind.name == self.description.kind);
        let Some((kind, Takes::Items(reader))) = kind.map(|kind| (kind, &KINDS[kind].takes)) else {
            unreachable!("a show's processes are one build");
        };
        let description = self.description;
        let opening = Opening { description: description.clone(), span: (self.find)()?, route: self.route, is_ahead };
        Ok(OpenAsset { kind, description, opened: (reader.open)(context, opening)? })
    }
}

impl OpenAssets {
    pub fn new() -> Self {
        let (sender, outcomes) = mpsc::channel();
        Self { open: HashMap::new(), pending: HashSet::new(), failures: BTreeMap::new(), sender, outcomes }
    }

    pub fn knows(&self, id: AssetId) -> bool {
        self.open.contains_key(&id) || self.pending.contains(&id) || self.failures.contains_key(&id)
    }

    pub fn get(&self, id: AssetId) -> Option<&OpenAsset> {
        self.open.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (AssetId, &Opened)> {
        self.open.iter().map(|(&id, asset)| (id, &*asset.opened))
    }

    /// Returns whether any open asset was closed.
    pub fn retain(&mut self, keeps: impl Fn(AssetId) -> bool) -> bool {
        self.pending.retain(|&id| keeps(id));
        self.failures.retain(|&id, _| keeps(id));
        self.open.extract_if(|&id, _| !keeps(id)).count() > 0
    }

    /// Returns once all that are `needed` are open. The other requests go on in the background.
    pub fn open(
        &mut self,
        context: &Context,
        requests: Vec<OpenRequest>,
        needed: &HashSet<AssetId>,
    ) -> Result<(), Error> {
        let (now, later): (Vec<_>, Vec<_>) = requests.into_iter().partition(|request| needed.contains(&request.id));
        if !later.is_empty() {
            self.pending.extend(later.iter().map(|request| request.id));
            let context = context.clone();
            let sender = self.sender.clone();
            std::thread::spawn(move || {
                lower_thread_priority(Priority::BelowNormal);
                later.into_iter().try_for_each(|request| sender.send((request.id, request.open(&context, true))).ok())
            });
        }
        for request in now {
            self.open.insert(request.id, request.open(context, false)?);
        }
        for id in needed {
            while self.pending.contains(id) {
                let outcome = self.outcomes.recv().expect("a sender is kept here");
                self.take_in(outcome);
            }
            if let Some(error) = self.failures.remove(id) {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Takes in what other threads have finished.
    pub fn poll(&mut self) -> Unopened<'_> {
        while let Ok(outcome) = self.outcomes.try_recv() {
            self.take_in(outcome);
        }
        let failures = self.failures.iter().map(|(&id, error)| (id, error)).collect();
        Unopened { pending: self.pending.iter().copied().collect(), failures }
    }

    /// The asset may have been given up meanwhile.
    fn take_in(&mut self, (id, result): Outcome) {
        match result {
            _ if !self.pending.remove(&id) => {}
            Ok(asset) => drop(self.open.insert(id, asset)),
            Err(error) => drop(self.failures.insert(id, error)),
        }
    }
}
