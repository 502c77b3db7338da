//! Who takes part in the show. This is the only record of that: frames name the incarnations that they were planned
//! for, and ask here whether those are still members.
//!
//! A node joins by a three-way handshake (Schaeffer 2002, section 4). It is sent a snapshot of the world; it says that
//! it has loaded that; it draws the latest frame alone while the others go on. From the next frame it is in the
//! barrier.

use std::time::Duration;

use cyclorama_cluster::{Exit, Incarnation};
use cyclorama_plan::NodeId;

use super::events::{Action, Context};
use super::faults::{Failure, Fault};
use super::skew::Skew;
use crate::protocol::Hardware;

/// A process whose link has closed is given this long to end, so that its own exit status is the one reported.
const EXIT_GRACE: Duration = Duration::from_millis(100);
/// How long dialling a newcomer may take. Each node adds a tenth of this, since nodes may share their cores.
const DIAL_TIMEOUT: Duration = Duration::from_secs(3);
/// If neither end of a closed link between nodes has died by now, the fault lies between them.
const PEER_LINK_GRACE: Duration = Duration::from_millis(1500);
/// A node that has been in the barrier for this long is not one that keeps crashing.
const SETTLING: Duration = Duration::from_secs(1);

/// How far an incarnation has come. Each state leads to the next.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum JoinState {
    /// The coordinator dials it.
    Connecting,
    /// The other nodes dial it.
    Meshing,
    /// Its host lacks some of the show's files.
    AwaitingFiles,
    /// The application takes a snapshot for it.
    AwaitingSnapshot,
    /// It opens its GPU and loads the snapshot. From here on it is sent every step of the world.
    Loading,
    Loaded,
    /// It draws a frame alone.
    WarmingUp,
    /// It waits for the next frame to begin.
    WarmedUp,
    /// It is in the barrier.
    Active,
}

/// The present incarnation of a node.
pub(super) struct Member {
    pub incarnation: Incarnation,
    pub pid: u32,
    pub state: JoinState,
    /// When it entered that state.
    pub since: Duration,
    /// The bytes of the steps that it was sent while it joined.
    pub backlog_bytes: usize,
    pub skew: Skew,
    /// When its watchdog last said that one thing takes it long.
    pub busy_reported_at: Option<Duration>,
    /// The peers that have yet to dial it.
    awaited_callers: Vec<Incarnation>,
    link_closed_at: Option<Duration>,
    has_settled: bool,
}

/// A node of the site, through all of its incarnations.
#[derive(Default)]
pub(super) struct Slot {
    pub member: Option<Member>,
    /// Whether an order has stopped the node, which lasts until the next reload.
    pub is_stopped: bool,
    pub gpu: Option<Hardware>,
    /// What last kept the node away, until it has settled.
    pub trouble: Option<Trouble>,
    /// How often it has failed since it last settled.
    pub failures: u32,
    /// The reason that it gave itself when it failed in the barrier, until it has settled again.
    pub own_reason: Option<Fault>,
    /// How often its world has missed a digest.
    pub desyncs: u64,
    /// The last incarnation that was given up. Its end is no news.
    dismissed: Option<Incarnation>,
    /// The last warning about it, which is not repeated until it has settled.
    last_warning: Option<Failure>,
}

pub(super) struct Trouble {
    /// When the node's troubles began.
    pub since: Duration,
    pub failure: Failure,
    pub is_grave: bool,
}

/// A member is gone.
pub(super) struct Loss {
    pub node: NodeId,
    pub fault: Fault,
    pub was_active: bool,
}

pub(super) struct Membership {
    pub slots: Vec<Slot>,
    /// The losses that the rest of the machine has yet to act on.
    pub losses: Vec<Loss>,
    /// The links between nodes that have closed, and when.
    closed_peer_links: Vec<([Incarnation; 2], Duration)>,
}

impl Membership {
    pub fn new(node_count: usize) -> Self {
        let slots = std::iter::repeat_with(Slot::default).take(node_count).collect();
        Self { slots, losses: Vec::new(), closed_peer_links: Vec::new() }
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        NodeId::all(self.slots.len())
    }

    pub fn members(&self) -> impl Iterator<Item = (NodeId, &Member)> {
        self.nodes().zip(&self.slots).filter_map(|(node, slot)| Some((node, slot.member.as_ref()?)))
    }

    pub fn member(&self, node: NodeId) -> Option<&Member> {
        self.slots[node].member.as_ref()
    }

    pub fn member_mut(&mut self, node: NodeId) -> Option<&mut Member> {
        self.slots[node].member.as_mut()
    }

    pub fn state(&self, node: NodeId) -> Option<JoinState> {
        self.member(node).map(|member| member.state)
    }

    /// `None` if that incarnation has been given up.
    pub fn find(&self, incarnation: Incarnation) -> Option<NodeId> {
        self.members().find(|(_, member)| member.incarnation == incarnation).map(|(node, _)| node)
    }

    /// The node's incarnation, if it is in the barrier.
    pub fn active(&self, node: NodeId) -> Option<Incarnation> {
        self.member(node).filter(|member| member.state == JoinState::Active).map(|member| member.incarnation)
    }

    /// The incarnations that are in one of these states.
    pub fn incarnations_in(&self, states: impl std::ops::RangeBounds<JoinState>) -> Vec<Incarnation> {
        self.members()
            .filter(|(_, member)| states.contains(&member.state))
            .map(|(_, member)| member.incarnation)
            .collect()
    }

    pub fn has_display(&self, context: &Context<'_>) -> bool {
        context.show.site.displays.iter().any(|display| self.active(NodeId(display.node)).is_some())
    }

    pub fn enter(&mut self, node: NodeId, state: JoinState, context: &mut Context<'_>) {
        if let Some(member) = self.member_mut(node) {
            member.state = state;
            member.since = context.uptime;
        }
        if state == JoinState::Active {
            context.act(Action::MembersChanged);
        }
    }

    pub fn on_started(&mut self, node: NodeId, incarnation: Incarnation, pid: u32, context: &mut Context<'_>) {
        // Its host may have been away when it was dismissed.
        if self.slots[node].is_stopped || self.slots[node].dismissed == Some(incarnation) {
            return context.act(Action::Dismiss(node, incarnation));
        }
        if self.find(incarnation).is_some() {
            return;
        }
        if self.member(node).is_some() {
            self.lose(node, Fault::Ended(Exit::Silent), context);
        }
        self.slots[node].member = Some(Member {
            incarnation,
            pid,
            state: JoinState::Connecting,
            since: context.uptime,
            backlog_bytes: 0,
            skew: Skew::default(),
            busy_reported_at: None,
            awaited_callers: Vec::new(),
            link_closed_at: None,
            has_settled: false,
        });
        context.act(Action::Connect(incarnation, self.dial_timeout()));
    }

    pub fn on_ended(&mut self, node: NodeId, incarnation: Incarnation, exit: Exit, context: &mut Context<'_>) {
        let slot = &self.slots[node];
        let is_news = match &slot.member {
            Some(member) => member.incarnation == incarnation,
            None => !slot.is_stopped && slot.dismissed != Some(incarnation),
        };
        if is_news {
            self.lose(node, Fault::Ended(exit), context);
        }
    }

    /// Has every node that was connected earlier dial the newcomer.
    pub fn on_connected(&mut self, newcomer: Incarnation, result: Result<(), String>, context: &mut Context<'_>) {
        let Some(node) = self.find(newcomer) else { return };
        if let Err(cause) = result {
            return self.lose(node, Fault::Ended(Exit::Failed(cause)), context);
        }
        let callers = self.incarnations_in(JoinState::Meshing..);
        context.act(Action::Introduce { newcomer, callers: callers.clone() });
        self.enter(node, JoinState::Meshing, context);
        if let Some(member) = self.member_mut(node) {
            member.awaited_callers = callers;
        }
        self.stop_awaiting(node, newcomer, context);
    }

    pub fn on_peer_dialled(
        &mut self,
        caller: Incarnation,
        newcomer: Incarnation,
        result: Result<(), String>,
        context: &mut Context<'_>,
    ) {
        let (Some(calling_node), Some(node)) = (self.find(caller), self.find(newcomer)) else { return };
        match result {
            Ok(()) => self.stop_awaiting(node, caller, context),
            Err(cause) => {
                let cause = format!("node \"{}\" cannot reach it {cause}", context.show.site.nodes[calling_node].name);
                self.lose(node, Fault::Ended(Exit::Failed(cause)), context);
            }
        }
    }

    pub fn on_link_closed(&mut self, incarnation: Incarnation, context: &Context<'_>) {
        if let Some(member) = self.find(incarnation).and_then(|node| self.member_mut(node)) {
            member.link_closed_at.get_or_insert(context.uptime);
        }
    }

    pub fn on_peer_link_closed(&mut self, ends: [Incarnation; 2], context: &Context<'_>) {
        self.closed_peer_links.push((ends, context.uptime));
    }

    /// Gives a node's incarnation up for a fault. Its supervisor starts another.
    pub fn lose(&mut self, node: NodeId, fault: Fault, context: &mut Context<'_>) {
        let was_active = self.active(node).is_some();
        self.dismiss(node, context);
        if matches!(fault, Fault::Failed(_)) {
            self.slots[node].own_reason = Some(fault.clone());
        }
        if !fault.may_be_pause() {
            self.slots[node].failures += 1;
        }
        self.note_trouble(node, Failure::of_node(&context.show.site, node, fault.clone()), fault.is_grave(), context);
        if fault != Fault::Stopped {
            context.act(Action::Crashed(node, fault.clone()));
        }
        self.losses.push(Loss { node, fault, was_active });
    }

    /// Gives a node's incarnation up through no fault of its own. Nothing that it has still to say is heard.
    pub fn dismiss(&mut self, node: NodeId, context: &mut Context<'_>) {
        let Some(member) = self.slots[node].member.take() else { return };
        self.slots[node].dismissed = Some(member.incarnation);
        context.act(Action::Dismiss(node, member.incarnation));
        if member.state == JoinState::Active {
            context.act(Action::MembersChanged);
        }
        for other in self.nodes() {
            self.stop_awaiting(other, member.incarnation, context);
        }
    }

    /// Has the supervisors run every node but those that are stopped.
    pub fn keep_nodes(&self, context: &mut Context<'_>) {
        context.act(Action::KeepNodes(self.slots.iter().map(|slot| !slot.is_stopped).collect()));
    }

    pub fn note_trouble(&mut self, node: NodeId, failure: Failure, is_grave: bool, context: &Context<'_>) {
        let since = self.slots[node].trouble.as_ref().map_or(context.uptime, |trouble| trouble.since);
        self.slots[node].trouble = Some(Trouble { since, failure, is_grave });
    }

    /// Warns of what keeps these nodes away, unless that was the last warning about all of them.
    pub fn warn_once(&mut self, nodes: &[NodeId], failure: &Failure, context: &mut Context<'_>) {
        let mut is_news = nodes.is_empty();
        for &node in nodes {
            is_news |= self.slots[node].last_warning.replace(failure.clone()).as_ref() != Some(failure);
        }
        if is_news {
            context.act(Action::Warn(nodes.first().copied(), failure.to_string()));
        }
    }

    pub fn check_deadlines(&mut self, context: &mut Context<'_>) {
        for node in self.nodes() {
            if let Some(fault) = self.overdue(node, context) {
                self.lose(node, fault, context);
            }
            self.settle(node, context);
        }
        while self.closed_peer_links.first().is_some_and(|&(_, at)| context.since(at) > PEER_LINK_GRACE) {
            let ([one, other], _) = self.closed_peer_links.remove(0);
            let (Some(one), Some(other)) = (self.find(one), self.find(other)) else { continue };
            // The node that matters less goes.
            let mut ends = [one, other];
            ends.sort_by_key(|&node| (self.active(node).is_some(), context.show.owns_displays(node)));
            self.lose(ends[0], Fault::LostPeer(context.show.site.nodes[ends[1]].name.clone()), context);
        }
    }

    fn overdue(&self, node: NodeId, context: &Context<'_>) -> Option<Fault> {
        let member = self.member(node)?;
        if let Some(closed_at) = member.link_closed_at {
            return (context.since(closed_at) > EXIT_GRACE).then_some(Fault::Ended(Exit::Silent));
        }
        let waited = context.since(member.since);
        match member.state {
            JoinState::Meshing if waited > self.dial_timeout() => {
                let caller = &context.show.site.nodes[self.find(member.awaited_callers[0])?].name;
                Some(Fault::Ended(Exit::Failed(format!("node \"{caller}\" did not reach it; check the firewalls"))))
            }
            JoinState::Loading | JoinState::WarmingUp if waited > context.start_timeout() => {
                Some(Fault::SlowToLoad(context.start_timeout()))
            }
            _ => None,
        }
    }

    fn settle(&mut self, node: NodeId, context: &mut Context<'_>) {
        let slot = &mut self.slots[node];
        let Some(member) = slot.member.as_mut() else { return };
        if member.state == JoinState::Active && !member.has_settled && context.since(member.since) > SETTLING {
            member.has_settled = true;
            slot.trouble = None;
            slot.last_warning = None;
            slot.failures = 0;
            slot.own_reason = None;
            context.act(Action::Settle(node, member.incarnation));
        }
    }

    /// The node no longer waits to be dialled by that caller.
    fn stop_awaiting(&mut self, node: NodeId, caller: Incarnation, context: &mut Context<'_>) {
        let Some(member) = self.member_mut(node).filter(|member| member.state == JoinState::Meshing) else { return };
        member.awaited_callers.retain(|&other| other != caller);
        if member.awaited_callers.is_empty() {
            context.act(Action::EndIntroduction(member.incarnation));
            self.enter(node, JoinState::AwaitingFiles, context);
        }
    }

    fn dial_timeout(&self) -> Duration {
        DIAL_TIMEOUT + DIAL_TIMEOUT * self.slots.len() as u32 / 10
    }
}
