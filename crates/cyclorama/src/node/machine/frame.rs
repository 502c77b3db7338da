//! One frame on one node, from its state to its "ready".

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::{Incarnation, PieceId};
use cyclorama_plan::{NodeId, StepId, Task, TaskId, Tile, TileId};

use super::events::{Action, Draw, DrawCost, Job, OperatorTraits, RunId, StepRef, Tint};
use super::role::Role;
use super::tile::{Setting, TileRun};
use crate::clock::{Time, ms};
use crate::protocol::{Assignment, FrameState};
use crate::report::{Phase, Report, Span};

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum FrameStatus {
    AwaitingPlan,
    Drawing,
    /// All of its work has been given to the renderer.
    Submitted,
    /// All of that work is done.
    Drawn,
    Ready,
}

/// A peer's piece, with what its transfer took.
pub(super) struct Piece<P> {
    pub id: PieceId,
    pub pixels: Option<P>,
    pub bytes: u64,
    pub took: Duration,
    pub arrived: Time,
}

pub(super) struct FrameInFlight<P> {
    pub state: FrameState,
    pub status: FrameStatus,
    pub report: Report,
    /// How many of the answers to its actions have yet to come.
    pub unanswered: usize,
    node: NodeId,
    role: Arc<Role>,
    assignment: Option<Arc<Assignment>>,
    /// How many of its tiles wait for the order of their tasks.
    unsorted_tiles: usize,
    runs: Vec<TileRun<P>>,
    /// The displays whose pictures have yet to be made.
    to_compose: Vec<usize>,
}

impl<P> FrameInFlight<P> {
    pub fn new(node: NodeId, role: Arc<Role>, state: FrameState) -> Self {
        Self {
            state,
            status: FrameStatus::AwaitingPlan,
            report: Report::default(),
            unanswered: 0,
            node,
            assignment: None,
            unsorted_tiles: 0,
            runs: Vec::new(),
            to_compose: role.displays.clone(),
            role,
        }
    }

    pub fn number(&self) -> u64 {
        self.state.frame
    }

    /// Whether any pixels of the frame travel between any nodes.
    pub fn has_pieces(&self) -> bool {
        self.assignment.as_ref().is_some_and(|assignment| assignment.plan.tasks.iter().any(Task::travels))
    }

    /// Takes in the plan, and begins a run for each tile in which this node has a part.
    pub fn assign(&mut self, assignment: Arc<Assignment>, operator: OperatorTraits, actions: &mut Vec<Action<P>>) {
        self.status = FrameStatus::Drawing;
        self.assignment = Some(assignment.clone());
        if assignment.only_loads {
            self.to_compose.clear();
        }
        for tile in assignment.plan.tiles() {
            if !tile.tasks.iter().any(|task| task.node == self.node || task.destination == self.node) {
                continue;
            }
            if operator.order_matters && tile.tasks.len() > 1 {
                self.unsorted_tiles += 1;
                actions.push(Action::Work(Job::Sort {
                    frame: self.number(),
                    tile: tile.id,
                    tasks: tile.tasks.to_vec(),
                }));
            } else {
                self.begin_run(&assignment, tile, (0..tile.tasks.len()).collect(), operator);
            }
        }
    }

    pub fn sorted(&mut self, tile: TileId, order: Vec<usize>, operator: OperatorTraits) {
        let Some(assignment) = self.assignment.clone() else { return };
        self.unsorted_tiles -= 1;
        if let Some(tile) = assignment.plan.tiles().nth(tile.0) {
            self.begin_run(&assignment, tile, order, operator);
        }
    }

    fn begin_run(&mut self, assignment: &Assignment, tile: Tile<'_>, order: Vec<usize>, operator: OperatorTraits) {
        let steps = assignment.plan.schedule(tile, &order, operator.is_associative);
        let mut run = TileRun::new(self.next_run_id(), self.setting(assignment), tile, order, steps);
        let above = self.runs.last().filter(|last| last.tasks[0].view == run.tasks[0].view);
        run.strip = above.filter(|_| self.role.strips_per_frame > 0).map_or(0, |above| above.strip + 1);
        self.runs.push(run);
    }

    fn setting(&self, assignment: &Assignment) -> Setting {
        Setting {
            node: self.node,
            routes: self.role.routes.clone(),
            is_sort_last: assignment.plan.sort_last.is_some(),
            allows_shaders: !assignment.has_software_node,
        }
    }

    fn next_run_id(&self) -> RunId {
        RunId { frame: self.number(), index: self.runs.len() }
    }

    /// Whether every tile has its run, so that pieces can be taken in.
    pub fn has_schedules(&self) -> bool {
        self.status > FrameStatus::AwaitingPlan && self.unsorted_tiles == 0
    }

    pub fn receive(&mut self, piece: Piece<P>) {
        let Some(run) = self.runs.iter_mut().find(|run| run.tile.0 == piece.id.tile) else { return };
        let to = StepId(piece.id.to_step);
        let has_pixels = piece.pixels.is_some();
        if !run.receive(StepId(piece.id.from_step), to, piece.pixels) || !has_pixels {
            return;
        }
        if run.shows_remote_pixels(to) {
            let received = run.received.get_or_insert_default();
            received.transfer_ms += ms(piece.took);
            received.bytes += piece.bytes;
        }
        self.add_span(Phase::Transfer, piece.arrived, piece.took);
    }

    /// The next task to draw. Those for other nodes come first, so that they travel while the rest is drawn. Before the
    /// frame's turn at the views, this node's own tasks are read back like any other.
    pub fn next_draw(&mut self, has_turn: bool) -> Option<Draw> {
        let is_sort_first = self.assignment.as_ref()?.plan.sort_last.is_none();
        let undrawn = self.runs.iter_mut().filter(|run| run.has_task_to_draw());
        let run = undrawn.min_by_key(|run| (run.strip, run.is_shown_here()))?;
        let in_place = has_turn && is_sort_first && run.is_shown_here();
        let draw = run.next_draw(in_place)?;
        self.unanswered += 1 + draw.bands.len();
        Some(draw)
    }

    /// Starts every step that has its inputs, and the recovery of every tile whose pixels will not all come.
    pub fn start_steps(&mut self, may_upload: bool, lost: &BTreeSet<Incarnation>, actions: &mut Vec<Action<P>>) {
        let Some(assignment) = self.assignment.clone() else { return };
        let before = actions.len();
        for index in 0..self.runs.len() {
            self.runs[index].start_steps(may_upload, &peers(&assignment, lost), actions);
            if self.runs[index].take_need_of_recovery() && !assignment.only_loads {
                let run = &self.runs[index];
                let tile = Tile { id: run.tile, first_task: run.first_task, tasks: &run.tasks };
                let steps = assignment.plan.recovery(tile, &run.order);
                let mut recovery =
                    TileRun::new(self.next_run_id(), self.setting(&assignment), tile, run.order.clone(), steps);
                recovery.is_recovery = true;
                self.runs.push(recovery);
            }
        }
        self.unanswered += actions.len() - before;
    }

    /// Whether all of the views' pixels have been given to the renderer.
    pub fn has_filled_views(&self) -> bool {
        self.has_schedules() && self.runs.iter().all(TileRun::is_all_started)
    }

    pub fn next_compose(&mut self) -> Option<Job<P>> {
        let plan = &self.assignment.as_ref()?.plan;
        let display = self.to_compose.pop()?;
        // The tasks of a sort-last frame cover each other, so their layers are tinted instead.
        let tinted = plan.tasks.iter().filter(|_| self.state.tint && plan.sort_last.is_none());
        let tints = tinted.map(|task| Tint { view: task.view, rect: task.rect, node: task.node }).collect();
        self.unanswered += 1;
        Some(Job::Compose { frame: self.number(), display, tints })
    }

    /// Takes in a task, or a band of one. If the GPU `works_apart`, it draws one while the processor records the next.
    pub fn drawn(&mut self, run: RunId, task: usize, cost: DrawCost, works_apart: bool, now: Time) {
        let drawn_at = now.saturating_sub(cost.pack);
        let overlap =
            if works_apart && self.role.overlaps_frames { cost.record.min(cost.draw) } else { Duration::ZERO };
        let took = cost.record + cost.draw - overlap;
        let run = &mut self.runs[run.index];
        let measured = run.costs[task].get_or_insert_default();
        measured.draw_ms += ms(took);
        measured.send_ms += ms(cost.pack);
        run.drawn_at_ms.insert(task, ms(drawn_at));
        self.report.triangles += cost.triangles;
        self.report.resident_bytes = cost.resident_bytes;
        self.report.stall_ms += ms(cost.pack);
        self.report.overlap_ms += ms(overlap);
        self.add_span(Phase::Draw, drawn_at, took);
        self.add_span(Phase::Readback, now, cost.pack);
    }

    /// `copy` is the GPU's time for a band, and `pack` the processor's.
    pub fn read_back(&mut self, step: StepRef, raw_bytes: u64, copy: Duration, pack: Duration, now: Time) {
        let run = &mut self.runs[step.run.index];
        let task = run.task_read_by(step.step);
        let cost = run.costs[task].get_or_insert_default();
        cost.send_ms += ms(copy + pack);
        cost.raw_bytes += raw_bytes;
        if let Some(drawn_at_ms) = run.drawn_at_ms.remove(&task) {
            self.report.latency_ms = self.report.latency_ms.max(ms(now) - drawn_at_ms);
        }
        self.report.stall_ms += ms(if self.role.blocks_on_readback { copy + pack } else { copy });
        self.add_span(Phase::Readback, now, copy + pack);
    }

    /// Hands the result of a step to the steps that take it.
    pub fn pass_on(
        &mut self,
        step: StepRef,
        pixels: Vec<P>,
        lost: &BTreeSet<Incarnation>,
        actions: &mut Vec<Action<P>>,
    ) {
        let Some(assignment) = &self.assignment else { return };
        let before = actions.len();
        self.runs[step.run.index].pass_on(step.step, pixels, &peers(assignment, lost), actions);
        self.unanswered += actions.len() - before;
    }

    pub fn uploaded(&mut self, step: StepRef, took: Duration, now: Time) {
        let run = &mut self.runs[step.run.index];
        if run.shows_remote_pixels(step.step) {
            run.received.get_or_insert_default().receive_ms += ms(took);
        }
        self.add_span(Phase::Compose, now, took);
    }

    pub fn add_span(&mut self, phase: Phase, ended: Time, took: Duration) {
        if !took.is_zero() {
            self.report.spans.push(Span { phase, start_ms: ms(ended) - ms(took), ms: ms(took) });
        }
    }

    /// Ends the frame's work. What was drawn to recover a tile says nothing of the plan, and is left out.
    pub fn finish(&mut self, now: Time) -> Report {
        self.status = FrameStatus::Ready;
        let mut report = std::mem::take(&mut self.report);
        for run in self.runs.drain(..).filter(|run| !run.is_recovery) {
            let ids = (run.first_task.0..).map(TaskId);
            report.drawn.extend(ids.zip(run.costs).filter_map(|(task, cost)| Some((task, cost?))));
            report.received.extend(run.received.map(|received| (run.first_task, received)));
        }
        Report { ready_ms: ms(now), ..report }
    }
}

fn peers<'a>(
    assignment: &'a Assignment,
    lost: &'a BTreeSet<Incarnation>,
) -> impl Fn(NodeId) -> Option<Incarnation> + 'a {
    |node| assignment.members[node].filter(|incarnation| !lost.contains(incarnation))
}
