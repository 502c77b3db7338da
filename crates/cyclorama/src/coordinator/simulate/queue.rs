//! What is going to happen in a simulated show, in the order of its simulated time.

use std::collections::BTreeMap;

use cyclorama_plan::NodeId;

use crate::clock::Time;
use crate::coordinator::machine::Event;
use crate::node::machine::Event as NodeEvent;
use crate::node::pixels::Pixels;

pub(super) enum Entry {
    Coordinator(Event),
    Node(NodeId, NodeEvent<Pixels>),
    /// The node's processor is free for its next action.
    Processor(NodeId),
    /// The node's GPU may have finished something.
    Gpu(NodeId),
}

#[derive(Default)]
pub(super) struct EventQueue {
    /// Entries of one time keep the order in which they were added.
    entries: BTreeMap<(Time, u64), Entry>,
    added: u64,
}

impl EventQueue {
    pub fn push(&mut self, at: Time, entry: Entry) {
        self.added += 1;
        self.entries.insert((at, self.added), entry);
    }

    /// The next entry, unless it comes after `limit`.
    pub fn pop_until(&mut self, limit: Time) -> Option<(Time, Entry)> {
        let first = self.entries.first_entry().filter(|first| first.key().0 <= limit)?;
        Some((first.key().0, first.remove()))
    }
}
