//! What the coordinator does about deadlines that pass and nodes that are lost.

use cyclorama_plan::NodeId;

use super::events::{Action, Context};
use super::faults::{Failure, Fault};
use super::membership::Loss;
use super::{Coordinator, MAX_FAILURES, REPORT_GRACE, RunState};

impl Coordinator {
    pub(super) fn check_deadlines(&mut self, context: &mut Context<'_>) -> Result<(), Failure> {
        self.deadlines_checked_at = context.uptime;
        self.membership.check_deadlines(context);
        self.hosts.check_deadlines(&mut self.membership, context);
        self.updates.check_deadline(context)?;

        let timeout = context.show.deadline;
        if context.since(self.frames.progressed_at) <= timeout + REPORT_GRACE || !self.membership.losses.is_empty() {
            return Ok(());
        }
        match self.frames.slowest(&self.membership) {
            Some((node, frame)) => self.membership.lose(node, Fault::Overdue { timeout, frame }, context),
            // A wall that people look at waits for its nodes for as long as it takes.
            None if context.show.has_windows || !self.is_running() || self.membership.has_display(context) => {}
            None => return Err(Failure::NoDisplays(timeout)),
        }
        Ok(())
    }

    pub(super) fn on_loss(
        &mut self,
        Loss { node, fault, was_active }: Loss,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
        let failure = Failure::of_node(&context.show.site, node, fault.clone());
        if matches!(self.run_state, RunState::Starting(..)) {
            if context.show.has_windows && fault.may_be_pause() {
                self.membership.warn_once(&[node], &failure, context);
                return Ok(());
            }
            return self.on_trouble(&[node], failure, fault.is_grave(), context);
        }
        if self.ends_show(node, &fault, context) {
            // That a node cannot start again follows from what made it fail, such as the end of its desktop.
            let root_cause = self.membership.slots[node].own_reason.take().unwrap_or(fault);
            return Err(Failure::of_node(&context.show.site, node, root_cause));
        }
        if !was_active {
            return self.on_trouble(&[node], failure, fault.is_grave(), context);
        }

        self.frames.progressed_at = context.uptime;
        if context.show.split.is_sort_last() {
            self.frames.times.expect_loading(self.updates.next_frame);
        }
        let displays = &context.show.site.displays;
        let dark: Vec<&str> = context.show.displays_of(node).map(|display| displays[display].name.as_str()).collect();
        let warning = match dark[..] {
            [] => format!("{failure}. The other nodes take over its work"),
            _ => format!("{failure}. The show goes on without its displays: {}", dark.join(", ")),
        };
        context.act(Action::Warn(Some(node), warning));
        Ok(())
    }

    /// Whether a show on one machine ends with this loss. `render` does when its last display is gone, and `view` when
    /// none is likely to come back.
    pub(super) fn ends_show(&self, node: NodeId, fault: &Fault, context: &Context<'_>) -> bool {
        if !context.is_on_one_machine() || !context.show.owns_displays(node) || self.membership.has_display(context) {
            return false;
        }
        let has_never_worked = fault.is_grave() && !self.frames.has_recorded_any;
        let keeps_failing =
            matches!(fault, Fault::CannotStart(_)) || self.membership.slots[node].failures >= MAX_FAILURES;
        let is_another_joining = self.membership.members().any(|(other, _)| context.show.owns_displays(other));
        !context.show.has_windows || has_never_worked || (keeps_failing && !is_another_joining)
    }

    /// Something keeps these nodes out of the barrier.
    pub(super) fn on_trouble(
        &mut self,
        nodes: &[NodeId],
        failure: Failure,
        is_grave: bool,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
        if let RunState::Starting(wait, _) = &self.run_state
            && wait.is_ended_by(nodes, is_grave, &self.membership, context)
        {
            return Err(failure);
        }
        self.membership.warn_once(nodes, &failure, context);
        Ok(())
    }
}
