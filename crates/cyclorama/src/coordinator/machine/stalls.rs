//! What the coordinator does when a node's watchdog says that one thing takes it long.

use std::time::Duration;

use cyclorama_plan::NodeId;

use super::Coordinator;
use super::events::{Action, Context};
use super::faults::{Fault, node_name};
use super::membership::{JoinState, Member};
use crate::protocol::Activity;

/// A node whose watchdog has reported within this time counts as still being busy.
const REPORT_LASTS: Duration = Duration::from_millis(500);

impl Coordinator {
    /// A live wall goes on without a node far sooner than the deadline, unless the node may be loading something.
    pub(super) fn on_busy(
        &mut self,
        node: NodeId,
        frame: u64,
        activity: Activity,
        elapsed: Duration,
        context: &mut Context<'_>,
    ) {
        // A step may wait for a file that is still travelling, and so may a film in "render". Transfers have their own deadline.
        let awaits_file = match activity {
            Activity::Stepping => !self.hosts.has_all_files(node, context),
            Activity::Drawing => !context.show.has_windows && self.hosts.is_receiving(node, context),
            _ => false,
        };
        if awaits_file {
            self.frames.progressed_at = context.uptime;
            return;
        }
        let elapsed = match self.hosts.since_last_file(node, context) {
            Some(since_file) if activity == Activity::Stepping => elapsed.min(since_file),
            _ => elapsed,
        };
        let deadline = context.show.deadline;
        if elapsed >= deadline {
            return self.membership.lose(node, Fault::Stuck { timeout: deadline, activity, frame }, context);
        }
        if !context.show.has_windows || activity.may_be_slow() {
            return;
        }
        let timeout = self.frames.times.stall_timeout(frame, context.show.stall_timeout);
        let Some(timeout) = timeout.filter(|&timeout| elapsed >= timeout) else { return };
        if self.can_go_on_without(node, context) {
            return self.membership.lose(node, Fault::Stalled { timeout, activity, frame }, context);
        }

        // The next frames get the long deadline too, and show what is usual now.
        self.frames.times.expect_loading(frame);
        let name = node_name(&context.show.site, node);
        let warning = format!(
            "the wall stands still: {name} has been {activity} frame {frame} for {timeout:.1?}. The view may just be \
             heavy, so it gets {deadline:?}"
        );
        context.act(Action::Warn(Some(node), warning));
    }

    /// Dropping a node gains nothing if no other has a display. And if most nodes are slow at once, then the scene has
    /// become heavy, and no GPU has hung.
    fn can_go_on_without(&self, node: NodeId, context: &Context<'_>) -> bool {
        let active = || self.membership.members().filter(|(_, member)| member.state == JoinState::Active);
        let is_busy = |member: &Member| member.busy_reported_at.is_some_and(|at| context.since(at) < REPORT_LASTS);
        let busy_count = active().filter(|(_, member)| is_busy(member)).count();
        let has_other_display = active().any(|(other, _)| other != node && context.show.owns_displays(other));
        has_other_display && 2 * busy_count <= active().count()
    }
}
