//! What must hold of a show, whatever happens to it. The simulated renderer checks the pixels, and this checks the
//! rest.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use cyclorama_cluster::Incarnation;
use cyclorama_plan::{NodeId, Split};

use super::application::LARGE_STATE_BYTES;
use super::renderer::{Pixels, Violation, ensure};
use super::scenario::{DEADLINE, Fault, Scenario};
use crate::clock::Time;
use crate::coordinator::machine::{Action, Coordinator, Failure, Fault as NodeFault, FrameRecord};
use crate::node::machine::Event as NodeEvent;
use crate::protocol::{FromNode, ToNode};

/// How long a running show may release nothing and say nothing: its deadline, and the time that nodes get to report.
/// The deadline counts from when the frames in flight have come as far as they can.
const LONGEST_SILENCE: Duration = DEADLINE.saturating_add(Duration::from_millis(2500));
/// The same while it waits for nodes to load.
const LONGEST_START: Duration = Duration::from_secs(40);
const MAX_BACKLOG_BYTES: usize = (128 << 20) + LARGE_STATE_BYTES;

#[derive(Default)]
pub(super) struct Oracle {
    /// The frames that the present coordinator has recorded.
    pub records: Vec<FrameRecord>,
    /// The time that each of its frames was animated for.
    pub aims: Vec<Time>,
    pub warnings: Vec<(Time, String)>,
    pub ending: Option<Result<(), Failure>>,
    faults: Vec<Fault>,
    /// The owner of each display, on the site of the frames in flight.
    owners: Vec<NodeId>,
    /// The incarnations that a fault was aimed at.
    victims: BTreeSet<Incarnation>,
    /// Whether anything struck before the first frame, or while nodes were started anew.
    was_struck_while_starting: bool,
    is_starting: bool,
    /// When a frame was last released, something named, or the coordinator held up.
    last_sign_of_life: Time,
    /// Whether the show has said that it waits for a newcomer that has fallen behind.
    has_straggler: bool,
    /// The frames that each incarnation has said are ready, and has not presented.
    ready: BTreeSet<(Incarnation, u64)>,
    /// The displays that each incarnation has presented a frame on, until the frame is recorded.
    presented: BTreeMap<(u64, Incarnation), Vec<usize>>,
    /// When each incarnation's latest frame is on its screens.
    shown_at: BTreeMap<Incarnation, Time>,
    /// The bytes of the steps that each incarnation has been sent while it joins.
    backlogs: BTreeMap<Incarnation, usize>,
}

impl Oracle {
    pub fn on_fault(&mut self, fault: Fault, victims: impl Iterator<Item = Incarnation>, now: Time) {
        self.faults.push(fault);
        self.victims.extend(victims);
        self.was_struck_while_starting |= self.is_starting;

        if let Fault::StopCoordinator(duration) | Fault::Stop(_, duration) | Fault::Partition(_, duration) = fault {
            self.on_delay(now + duration);
        }
    }

    /// What a fault has held up until then arrives afterwards, and is progress that starts the deadline again.
    pub fn on_delay(&mut self, until: Time) {
        self.last_sign_of_life = self.last_sign_of_life.max(until);
    }

    pub fn on_new_coordinator(&mut self) {
        self.records.clear();
        self.aims.clear();
        self.presented.clear();
    }

    pub fn on_node_event(&mut self, incarnation: Incarnation, event: &NodeEvent<Pixels>) -> Result<(), Violation> {
        if let NodeEvent::Message(ToNode::Step(state)) = event {
            let backlog = self.backlogs.entry(incarnation).or_default();
            *backlog += state.len();
            ensure!(*backlog <= MAX_BACKLOG_BYTES, "a newcomer is owed {} MiB of steps", *backlog >> 20);
        }
        Ok(())
    }

    pub fn on_node_message(&mut self, incarnation: Incarnation, message: &FromNode) -> Result<(), Violation> {
        match message {
            FromNode::Ready(frame, _) => _ = self.ready.insert((incarnation, *frame)),
            FromNode::Failed(cause) => ensure!(self.has_dropped(), "a node has failed by itself: {cause}"),
            _ => {}
        }
        Ok(())
    }

    /// `outstanding` lasts from now until the frame is on the node's screens.
    pub fn on_present(
        &mut self,
        incarnation: Incarnation,
        frame: u64,
        displays: Vec<usize>,
        outstanding: Range<Time>,
    ) -> Result<(), Violation> {
        let last_shown_at = self.shown_at.insert(incarnation, outstanding.end).unwrap_or_default();
        ensure!(last_shown_at <= outstanding.start, "frame {frame} is presented before the last is on the screen");
        self.ready.remove(&(incarnation, frame));
        self.presented.insert((frame, incarnation), displays);
        Ok(())
    }

    pub fn check_files(has: u64, needs: u64) -> Result<(), Violation> {
        ensure!(has >= needs, "a node needs edition {needs} of the files, and its host has {has}");
        Ok(())
    }

    pub fn on_action(
        &mut self,
        action: &Action,
        coordinator: &Coordinator,
        scenario: &Scenario,
        now: Time,
    ) -> Result<(), Violation> {
        match action {
            Action::Send(to, ToNode::Release(frame)) => {
                ensure!(
                    to.iter().all(|&node| self.ready.contains(&(node, *frame))),
                    "frame {frame} is released before all are ready"
                );
            }
            Action::Record(record) => self.check_record(record, scenario)?,
            Action::Update(request) => {
                ensure!(self.aims.last().is_none_or(|&last| last <= request.shown_at), "the animation goes back");
                self.aims.push(request.shown_at);
                self.has_straggler = false;
                self.owners = coordinator.show().site.displays.iter().map(|display| NodeId(display.node)).collect();
            }
            Action::Dismiss(node, incarnation) => self.check_dismissal(*node, *incarnation, coordinator, scenario)?,
            Action::Warn(_, warning) => {
                self.has_straggler |= warning.contains("behind while it joins");
                self.warnings.push((now, warning.clone()));
            }
            Action::StartNodes => self.is_starting = true,
            Action::End(ending) => {
                self.check_ending(ending, scenario)?;
                self.ending = Some(ending.clone());
            }
            _ => {}
        }
        if matches!(
            action,
            Action::Send(_, ToNode::Release(_))
                | Action::Warn(..)
                | Action::StartNodes
                | Action::MembersChanged
                | Action::Reloaded(_)
        ) {
            self.last_sign_of_life = self.last_sign_of_life.max(now);
        }
        Ok(())
    }

    /// Something must be released or named before each deadline. A show without a display has said so, and waits.
    pub fn check_progress(
        &self,
        now: Time,
        is_running: bool,
        has_display: bool,
        scenario: &Scenario,
    ) -> Result<(), Violation> {
        let silence = now.saturating_sub(self.last_sign_of_life);
        let limit =
            if is_running && !self.has_straggler { LONGEST_SILENCE + 3 * scenario.draw_time } else { LONGEST_START };
        ensure!(silence <= limit || (is_running && !has_display), "nothing was released or named for {silence:?}");
        Ok(())
    }

    fn check_record(&mut self, record: &FrameRecord, scenario: &Scenario) -> Result<(), Violation> {
        let frame = record.frame;
        ensure!(frame == self.records.len() as u64, "frame {frame} follows {} frames", self.records.len());
        for (node, status) in NodeId::all(record.nodes.len()).zip(&record.nodes) {
            let Some(status) = status else { continue };
            let displays = self.presented.remove(&(frame, Incarnation(status.pid.into())));
            let owned: Vec<usize> = (0..self.owners.len()).filter(|&display| self.owners[display] == node).collect();
            ensure!(
                displays.as_ref() == Some(&owned),
                "{node:?} has shown frame {frame} on {displays:?}, and owns {owned:?}"
            );
        }
        if let (Some(every), Split::Screen | Split::Eye | Split::EyeAndScreen) = (scenario.unlike_every, scenario.split)
        {
            let is_odd = |node: NodeId| node.0.is_multiple_of(every);
            let unlike = record.plan.tasks.iter().find(|task| is_odd(task.node) != is_odd(task.destination));
            ensure!(unlike.is_none(), "unlike GPUs share a view: {unlike:?}");
        }
        self.is_starting = false;
        self.records.push(record.clone());
        Ok(())
    }

    /// Nobody is blamed for another's fault, and the coordinator has to guess only after a message has vanished.
    fn check_dismissal(
        &self,
        node: NodeId,
        incarnation: Incarnation,
        coordinator: &Coordinator,
        scenario: &Scenario,
    ) -> Result<(), Violation> {
        let trouble = coordinator.nodes().nth(node.0).and_then(|status| status.trouble);
        let is_guess = matches!(trouble, Some(Failure::Node { fault: NodeFault::Overdue { .. }, .. }));
        ensure!(!is_guess || self.has_dropped() || self.has_partition(scenario), "{node:?} is dropped on a guess");
        let strikes_one = |fault: &Fault| {
            matches!(
                fault,
                Fault::Kill(_)
                    | Fault::Stop(..)
                    | Fault::HangGpu(_)
                    | Fault::Desync(_)
                    | Fault::SlowLoad(..)
                    | Fault::CutLink(..)
                    | Fault::SetBalance(_)
            )
        };
        let is_innocent = self.faults.iter().all(strikes_one) && !self.victims.contains(&incarnation);
        ensure!(!is_innocent, "{node:?} is dropped for no fault of its own: {trouble:?}");
        Ok(())
    }

    /// A live show that has begun ends only if its application hangs, or a node keeps failing.
    fn check_ending(&self, ending: &Result<(), Failure>, scenario: &Scenario) -> Result<(), Violation> {
        let is_loss = |fault: &&Fault| {
            matches!(
                fault,
                Fault::Kill(_) | Fault::HangGpu(_) | Fault::Drop(..) | Fault::CutLink(..) | Fault::OrderStop(_)
            )
        };
        let losses = self.faults.iter().filter(is_loss).count();
        let has_lingering_fault =
            self.faults.iter().any(|fault| matches!(fault, Fault::Partition(..) | Fault::StopCoordinator(_)));
        let may_end = match ending {
            Ok(()) => false,
            Err(Failure::UpdateHung { .. }) => {
                self.faults.iter().any(|fault| matches!(fault, Fault::SlowUpdate(time) if *time > DEADLINE / 2))
            }
            Err(_) if self.is_starting && (self.was_struck_while_starting || has_lingering_fault) => true,
            Err(_) if scenario.is_live => losses >= 3 || self.has_dropped(),
            Err(_) => !self
                .faults
                .iter()
                .all(|fault| matches!(fault, Fault::Reload(_) | Fault::Desync(_) | Fault::SetBalance(_))),
        };
        ensure!(may_end, "the show has ended: {ending:?}");
        Ok(())
    }

    fn has_dropped(&self) -> bool {
        self.faults.iter().any(|fault| matches!(fault, Fault::Drop(..)))
    }

    /// Nodes that join during a partition have heartbeats that the simulation does not stop.
    fn has_partition(&self, scenario: &Scenario) -> bool {
        scenario.hosts > 0
            && self.faults.iter().any(|fault| matches!(fault, Fault::Partition(_, time) if *time > DEADLINE))
    }
}
