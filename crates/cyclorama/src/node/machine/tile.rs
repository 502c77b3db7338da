//! One node's run through the schedule of one tile.
//!
//! A step starts as soon as its inputs are here. A step whose input was lost with its node passes the loss on in place
//! of pixels. So nobody waits for what cannot come, and the destination always learns that it must recover the tile.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use cyclorama_cluster::{Incarnation, PieceId};
use cyclorama_plan::{Measured, NodeId, Step, StepId, Task, TaskId, Tile, TileId, Work};

use super::events::{Action, Band, Composite, Draw, Job, Outlet, Region, Route, RunId, StepRef};

/// The incarnation of each node that can still send and take the pieces of a frame.
pub(super) type Peers<'a> = &'a dyn Fn(NodeId) -> Option<Incarnation>;

/// What a node's part in all tiles of a frame depends on.
#[derive(Clone)]
pub(super) struct Setting {
    pub node: NodeId,
    /// The way to each node.
    pub routes: Arc<[Route]>,
    pub is_sort_last: bool,
    pub allows_shaders: bool,
}

pub(super) struct TileRun<P> {
    pub id: RunId,
    pub tile: TileId,
    pub first_task: TaskId,
    pub tasks: Vec<Task>,
    /// The places of the tasks, from front to back.
    pub order: Vec<usize>,
    pub is_recovery: bool,
    /// Which strip of its view this is, where a strip of each view is drawn between two presents. Otherwise 0.
    pub strip: usize,
    /// What each task has taken on this node, if it was drawn here.
    pub costs: Vec<Option<Measured>>,
    /// When each task was drawn, until its first band is packed.
    pub drawn_at_ms: BTreeMap<usize, f64>,
    /// What the finished pixels of other nodes have taken to arrive and to upload.
    pub received: Option<Measured>,
    setting: Setting,
    steps: Vec<Step>,
    /// For each of this node's steps, the steps that take its result.
    consumers: BTreeMap<StepId, Vec<StepId>>,
    /// This node's steps that read a band which is not drawn yet, from the top.
    to_draw: VecDeque<StepId>,
    /// This node's steps that wait for their inputs.
    waiting: Vec<StepId>,
    /// The inputs that are here, by the steps that they go from and to. `None` is a loss.
    inputs: BTreeMap<(StepId, StepId), Option<P>>,
    recovery: Recovery,
}

#[derive(PartialEq)]
enum Recovery {
    Needless,
    Needed,
    Begun,
}

impl<P> TileRun<P> {
    pub fn new(id: RunId, setting: Setting, tile: Tile<'_>, order: Vec<usize>, steps: Vec<Step>) -> Self {
        let node = setting.node;
        let mut consumers: BTreeMap<StepId, Vec<StepId>> = BTreeMap::new();
        let mut to_draw = VecDeque::new();
        let mut waiting = Vec::new();
        for (step_id, step) in StepId::all(steps.len()).zip(&steps) {
            for input in step.inputs().filter(|&input| steps[input].node == node) {
                consumers.entry(input).or_default().push(step_id);
            }
            match step.work {
                _ if step.node != node => {}
                Work::Read(_) => to_draw.push_back(step_id),
                _ => waiting.push(step_id),
            }
        }
        Self {
            id,
            tile: tile.id,
            first_task: tile.first_task,
            tasks: tile.tasks.to_vec(),
            order,
            is_recovery: false,
            strip: 0,
            costs: vec![None; tile.tasks.len()],
            drawn_at_ms: BTreeMap::new(),
            received: None,
            setting,
            steps,
            consumers,
            to_draw,
            waiting,
            inputs: BTreeMap::new(),
            recovery: Recovery::Needless,
        }
    }

    pub fn is_shown_here(&self) -> bool {
        self.tasks[0].destination == self.setting.node
    }

    pub fn has_task_to_draw(&self) -> bool {
        !self.to_draw.is_empty()
    }

    /// Whether every step of this node has been started.
    pub fn is_all_started(&self) -> bool {
        self.to_draw.is_empty() && self.waiting.is_empty()
    }

    /// The place of the task that a step reads back.
    pub fn task_read_by(&self, step: StepId) -> usize {
        let Work::Read(task) = self.steps[step].work else { unreachable!("only a read gives a readback") };
        task
    }

    /// Whether a step shows pixels that another node has finished.
    pub fn shows_remote_pixels(&self, step: StepId) -> bool {
        matches!(self.steps[step].work, Work::Show(input) if self.steps[input].node != self.setting.node)
    }

    /// What to draw next. A task that is drawn `in_place`, straight into its view, needs none of its steps.
    pub fn next_draw(&mut self, in_place: bool) -> Option<Draw> {
        let task = self.task_read_by(*self.to_draw.front()?);
        let of_task = self.to_draw.iter().take_while(|&&step| self.task_read_by(step) == task).count();
        let is_untouched = of_task == self.steps.iter().filter(|step| step.work == Work::Read(task)).count();
        let mut bands = Vec::new();
        if in_place && is_untouched {
            self.to_draw.clear();
            self.waiting.clear();
        } else {
            let steps: Vec<StepId> =
                self.to_draw.drain(..if self.setting.is_sort_last { of_task } else { 1 }).collect();
            bands.extend(steps.into_iter().map(|step| Band {
                step,
                region: self.region(step),
                outlets: self.outlets(step),
            }));
        }
        let allows_shaders = self.setting.allows_shaders;
        Some(Draw { run: self.id, tasks: self.tasks.clone(), task, bands, is_held: false, allows_shaders })
    }

    /// Takes in a peer's piece. Returns false if no step waits for it any more.
    pub fn receive(&mut self, from: StepId, to: StepId, pixels: Option<P>) -> bool {
        let is_awaited = self.waiting.contains(&to);
        if is_awaited {
            self.inputs.insert((from, to), pixels);
        }
        is_awaited
    }

    /// Hands the result of one of this node's steps to the steps that take it. `pixels` is by outlet, and is empty if an
    /// input was lost.
    pub fn pass_on(&mut self, from: StepId, pixels: Vec<P>, peers: Peers<'_>, actions: &mut Vec<Action<P>>) {
        let mut pixels = pixels.into_iter();
        for to in self.consumers.remove(&from).unwrap_or_default() {
            let pixels = pixels.next();
            if self.steps[to].node == self.setting.node {
                self.inputs.insert((from, to), pixels);
            } else if let Some(peer) = peers(self.steps[to].node) {
                let id = PieceId { frame: self.id.frame, tile: self.tile.0, from_step: from.0, to_step: to.0 };
                actions.push(Action::Send { to: peer, id, pixels });
            }
        }
    }

    /// Starts every step that has its inputs. Pixels are put into the view only if `may_upload`.
    pub fn start_steps(&mut self, may_upload: bool, peers: Peers<'_>, actions: &mut Vec<Action<P>>) {
        let is_startable = |run: &Self, to: StepId| {
            let is_settled = |from| run.inputs.contains_key(&(from, to)) || peers(run.steps[from].node).is_none();
            (may_upload || !matches!(run.steps[to].work, Work::Show(_))) && run.steps[to].inputs().all(is_settled)
        };
        while let Some(index) = self.waiting.iter().position(|&step| is_startable(self, step)) {
            let step = self.waiting.remove(index);
            match self.job_for(step) {
                Some(job) => actions.push(Action::Work(job)),
                None if matches!(self.steps[step].work, Work::Show(_)) => {
                    if self.recovery == Recovery::Needless {
                        self.recovery = Recovery::Needed;
                    }
                }
                None => self.pass_on(step, Vec::new(), peers, actions),
            }
        }
    }

    /// Returns true once, when it turns out that some of the tile's pixels will never come.
    pub fn take_need_of_recovery(&mut self) -> bool {
        let is_needed = self.recovery == Recovery::Needed;
        if is_needed {
            self.recovery = Recovery::Begun;
        }
        is_needed
    }

    /// `None` if an input is lost.
    fn job_for(&mut self, to: StepId) -> Option<Job<P>> {
        let step = StepRef { run: self.id, step: to };
        let region = self.region(to);
        let outlets = self.outlets(to);
        let mut take = |from: &StepId| self.inputs.remove(&(*from, to))?;
        match &self.steps[to].work {
            Work::Read(_) => unreachable!("a read waits for no input"),
            Work::Show(from) => Some(Job::Upload { step, pixels: take(from)?, view: self.tasks[0].view, region }),
            work @ (Work::Combine(inputs) | Work::Finish(inputs)) => {
                let layers =
                    inputs.iter().map(|strips| strips.iter().map(&mut take).collect()).collect::<Option<_>>()?;
                let is_last_round = matches!(work, Work::Finish(_));
                let Setting { node, allows_shaders, .. } = self.setting;
                Some(Job::Composite(Composite { step, node, layers, region, is_last_round, outlets, allows_shaders }))
            }
        }
    }

    fn outlets(&self, from: StepId) -> Vec<Outlet> {
        let outlet = |&to: &StepId| {
            let [made, taken] = [from, to].map(|step| &self.steps[step].rows);
            let rows = made.start.max(taken.start)..made.end.min(taken.end);
            Outlet { region: Region { rows, ..self.region(from) }, route: self.setting.routes[self.steps[to].node.0] }
        };
        self.consumers.get(&from).into_iter().flatten().map(outlet).collect()
    }

    fn region(&self, step: StepId) -> Region {
        Region { tile: self.tasks[0].rect, rows: self.steps[step].rows.clone() }
    }
}
