//! The requests to the application, and their deadline. The application runs beside the machine, so the frames in
//! flight go on while it is busy.

use std::time::Duration;

use cyclorama_cluster::Incarnation;

use super::events::{Action, Context, UpdateRequest};
use super::faults::Failure;

/// People who watch a wall stand still for this long are told why.
const NOTICEABLE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Updates {
    pub next_frame: u64,
    /// Whether the application has yet to answer for the next frame.
    pub is_updating: bool,
    /// Whether a node was admitted since the last frame, whose world must be checked.
    pub needs_digest: bool,
    /// How many updates and snapshots are owed.
    unanswered: usize,
    /// When the application began on the oldest of those.
    busy_since: Duration,
    has_warned: bool,
}

impl Updates {
    pub fn request_update(&mut self, request: UpdateRequest, context: &mut Context<'_>) {
        self.is_updating = true;
        self.request(Action::Update(request), context);
    }

    pub fn request_snapshot(&mut self, incarnation: Incarnation, exact: bool, context: &mut Context<'_>) {
        self.request(Action::Snapshot { incarnation, exact }, context);
    }

    pub fn on_updated(&mut self, context: &Context<'_>) {
        self.next_frame += 1;
        self.needs_digest = false;
        self.on_not_ready(context);
    }

    pub fn on_not_ready(&mut self, context: &Context<'_>) {
        self.is_updating = false;
        self.on_answer(context);
    }

    pub fn on_answer(&mut self, context: &Context<'_>) {
        self.unanswered -= 1;
        self.busy_since = context.uptime;
        self.has_warned = false;
    }

    pub fn check_deadline(&mut self, context: &mut Context<'_>) -> Result<(), Failure> {
        let frame = self.next_frame;
        let waited = if self.unanswered > 0 { context.since(self.busy_since) } else { Duration::ZERO };
        let timeout = if frame == 0 { context.start_timeout() } else { context.show.deadline };
        if waited > timeout {
            return Err(Failure::UpdateHung { frame, timeout });
        }
        if waited > NOTICEABLE && context.show.has_windows && !std::mem::replace(&mut self.has_warned, true) {
            context.act(Action::Warn(None, format!(
                "the wall stands still, because the program's update of frame {frame} has not returned for {NOTICEABLE:?}"
            )));
        }
        Ok(())
    }

    fn request(&mut self, action: Action, context: &mut Context<'_>) {
        if self.unanswered == 0 {
            self.busy_since = context.uptime;
        }
        self.unanswered += 1;
        context.act(action);
    }
}
