//! What goes into the coordinator's state machine, and what comes out.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::{GroupEvent, Incarnation};
use cyclorama_plan::{Balance, Link, NodeId, Plan, Quality, Strategy};
use cyclorama_site::Effects;

use super::faults::{Failure, Fault};
use crate::clock::Time;
use crate::delivery::LoadReports;
use crate::delivery::chunks::ChunkId;
use crate::protocol::{Auxiliary, FrameState, FromNode, Show, Snapshot, ToNode};
use crate::report::Report;
use crate::stats::ScreenStats;

/// The choices that last for the whole show.
#[derive(Clone)]
pub(crate) struct Config {
    pub strategy: Strategy,
    /// Whether unlike GPUs may share a view.
    pub mixes_gpus: bool,
    pub target_fps: Option<f64>,
    /// `None` for a show without an end.
    pub frame_count: Option<u64>,
    /// What is believed of the network until it is measured.
    pub between_hosts: Link,
    /// Whether nodes that name no host are planned for as if each had a machine of its own.
    pub separates_nodes: bool,
}

/// Something that has happened.
pub(crate) enum Event {
    /// Nothing but time has passed. Send it at [`Coordinator::wake_at`](super::Coordinator::wake_at).
    Tick,
    /// Something happened to a node process or its host.
    Group(GroupEvent<FromNode>),
    /// Answers [`Action::StartNodes`], if no node could even be asked for.
    CannotStartNodes(Failure),

    /// Answers [`Action::Update`]. The machine fills in the frame's quality, its effects and its estimators.
    Updated(FrameState),
    /// Answers [`Action::Update`]: the application lacks something for that frame, and is to be asked again.
    NotReady,
    /// Answers [`Action::Snapshot`].
    Snapshot(Incarnation, Snapshot),
    /// The show's files have changed, and this is their new edition.
    FilesChanged(u64),

    SetBalance(Balance),
    StopNode(NodeId),
    /// [`Action::Reloaded`] answers. Send none until it has.
    Reload(Reload),
    Quit,
}

/// A change to another site, or to the same site as it is now.
pub(crate) struct Reload {
    pub show: Arc<Show>,
    /// Whether the nodes and their hosts are the same, so that the running processes can serve.
    pub keeps_nodes: bool,
}

/// Something for the driver to do. It must begin actions in the order in which they come, and wait for none.
pub(crate) enum Action {
    /// End all node processes, and start those of the reload that is under way or else of the present site. Nothing
    /// more must be heard from the old ones.
    StartNodes,
    /// From now on run only the nodes whose places in the site are true here.
    KeepNodes(Vec<bool>),
    Connect(Incarnation, Duration),
    /// Have the callers dial the newcomer for pieces.
    Introduce {
        newcomer: Incarnation,
        callers: Vec<Incarnation>,
    },
    EndIntroduction(Incarnation),
    /// Kill the process, and tell the other nodes that it is gone.
    Dismiss(NodeId, Incarnation),
    /// Tell the supervisor that the node works.
    Settle(NodeId, Incarnation),
    Send(Vec<Incarnation>, ToNode),

    /// Have the application make a frame's state. It must answer this and [`Self::Snapshot`] in their order.
    Update(UpdateRequest),
    /// Take a snapshot of the world for that node. One that is `exact` is of the coordinator's own copy, and does not
    /// depend on the application's step giving the same result twice.
    Snapshot {
        incarnation: Incarnation,
        exact: bool,
    },

    /// The planner has run in this call of the machine, whose time therefore counts as planning.
    Planned,
    /// A frame has been presented.
    Record(Box<FrameRecord>),
    Auxiliary(Auxiliary),
    /// The set of nodes in the barrier has changed.
    MembersChanged,
    /// How much of their files the hosts have, from 0 to 1, or `None` when they have all.
    FileProgress(Option<f32>),
    /// A node has been lost through a fault, and not by an order.
    Crashed(NodeId, Fault),
    /// A line for the log, and the node that it is about.
    Warn(Option<NodeId>, String),
    Inform(Option<NodeId>, String),
    /// Read a chunk, and send it to the node that has asked for it.
    SendChunk(Incarnation, ChunkId),
    Reloaded(Result<(), Failure>),
    /// The show is over, and the machine does nothing more.
    End(Result<(), Failure>),
}

pub(crate) struct UpdateRequest {
    pub frame: u64,
    /// When the frame is expected on the screens, which is the time to animate it for. It never goes back.
    pub shown_at: Time,
    /// Whether the state must have the world's digest even if the world does not change.
    pub needs_digest: bool,
    /// The newest edition of the files that every node's host has, or `None` if the site has no other hosts.
    pub delivered_edition: Option<u64>,
    /// The frames that nodes may still draw, or `None` while a node is joining, since it may work from any earlier one.
    pub unfinished: Option<RangeInclusive<u64>>,
    pub load_reports: LoadReports,
}

/// All that is known of a frame that is over.
#[derive(Clone)]
pub(crate) struct FrameRecord {
    pub frame: u64,
    pub quality: Quality,
    pub effects: Effects,
    /// As in the frame's state.
    pub planned_guard_px: u32,
    pub plan: Arc<Plan>,
    /// Each node's record, if the node presented the frame.
    pub nodes: Vec<Option<NodeRecord>>,
    pub released_ms: f64,
    pub frame_ms: f64,
    pub barrier_ms: f64,
    pub screen: Option<ScreenStats>,
}

#[derive(Clone)]
pub(crate) struct NodeRecord {
    pub pid: u32,
    pub report: Report,
}

/// What the parts of the machine share during one call.
pub(super) struct Context<'a> {
    pub show: Arc<Show>,
    /// The time on the show's clock, which serves the stats and pacing.
    pub now: Time,
    /// How long the coordinator has run, which serves the deadlines. It stands still while the coordinator is paused,
    /// so that nobody else is blamed for that.
    pub uptime: Duration,
    pub actions: &'a mut Vec<Action>,
}

impl Context<'_> {
    pub fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub fn send(&mut self, to: impl IntoIterator<Item = Incarnation>, message: ToNode) {
        let to = Vec::from_iter(to);
        if !to.is_empty() {
            self.act(Action::Send(to, message));
        }
    }

    /// The uptime that has passed since then.
    pub fn since(&self, then: Duration) -> Duration {
        self.uptime.saturating_sub(then)
    }

    /// Starting takes longer than a frame, however short the deadline is.
    pub fn start_timeout(&self) -> Duration {
        self.show.deadline.max(Duration::from_secs(30))
    }

    pub fn is_on_one_machine(&self) -> bool {
        self.show.site.nodes.iter().all(|node| node.host.is_none())
    }
}
