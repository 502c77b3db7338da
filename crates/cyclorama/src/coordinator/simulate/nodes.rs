//! The simulated nodes. Each has its own machine, and its own timeline for its processor and for its GPU. One real
//! renderer does the work of all.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use cyclorama_cluster::{Incarnation, PieceId, Uplink};
use cyclorama_gpu::{Gpu, GpuError};
use cyclorama_plan::{Factors, NodeId};
use cyclorama_site::Site;

use super::queue::{Entry, EventQueue};
use crate::clock::Time;
use crate::erased::{DynRenderer, RendererFactory};
use crate::error::Error;
use crate::node::machine::{Action, Event, Job, Node};
use crate::node::pixels::Pixels;
use crate::node::renderer::{GpuListener, NodeRenderer, open_gpu};
use crate::node::submission::Timed;
use crate::node::{Lane, Surfaces};
use crate::outputs::save_frame;
use crate::protocol::{FromNode, Show, Snapshot};

/// What leaves a node.
pub(super) enum Output {
    Message(FromNode),
    Piece { to: Incarnation, id: PieceId, pixels: Option<Pixels> },
}

struct SimulatedNode {
    machine: Node<Pixels>,
    /// Those that have yet to be carried out.
    actions: VecDeque<Action<Pixels>>,
    /// Whether the queue has its processor's next turn.
    is_working: bool,
    /// What its GPU is going to answer, and when.
    gpu_answers: VecDeque<(Time, Event<Pixels>)>,
    /// Its own copy of the application's renderer, if it needs one.
    app_renderer: Option<Box<dyn DynRenderer>>,
}

/// The real GPU.
struct Device {
    gpu: Gpu,
    renderer: NodeRenderer,
    /// The answers of each submission.
    answers: flume::Receiver<Result<Vec<Timed>, GpuError>>,
    first_world: Snapshot,
}

pub(super) struct Nodes {
    nodes: Vec<SimulatedNode>,
    factory: RendererFactory,
    /// How many times as fast as the real GPU the simulated ones draw, if that is given.
    gpu_speed: Option<f64>,
    /// After an error the GPU may have hung, and dropping would wait for it.
    device: ManuallyDrop<Option<Device>>,
}

impl Nodes {
    pub fn new(count: usize, factory: RendererFactory, gpu_speed: Option<f64>) -> Self {
        let node = |id| SimulatedNode {
            machine: Node::new(id),
            actions: VecDeque::new(),
            is_working: false,
            gpu_answers: VecDeque::new(),
            app_renderer: None,
        };
        Self { nodes: NodeId::all(count).map(node).collect(), factory, gpu_speed, device: ManuallyDrop::new(None) }
    }

    /// Call it after a show in which the GPU has not failed.
    pub fn close(&mut self) {
        self.nodes.clear();
        *self.device = None;
    }

    pub fn handle(&mut self, id: NodeId, event: Event<Pixels>, now: Time, queue: &mut EventQueue) {
        let node = &mut self.nodes[id];
        let mut actions = Vec::new();
        node.machine.handle(event, now, &mut actions);
        node.actions.extend(actions);
        if !std::mem::replace(&mut node.is_working, true) {
            queue.push(now, Entry::Processor(id));
        }
    }

    pub fn on_gpu_due(&mut self, id: NodeId, now: Time, queue: &mut EventQueue) {
        while let Some((_, answer)) = self.nodes[id].gpu_answers.pop_front_if(|(due, _)| *due <= now) {
            self.handle(id, answer, now, queue);
        }
        if let Some(&(due, _)) = self.nodes[id].gpu_answers.front() {
            queue.push(due, Entry::Gpu(id));
        }
    }

    /// Carries out a node's next action for real, and puts its answers in the queue.
    pub fn perform_next(&mut self, id: NodeId, now: Time, queue: &mut EventQueue) -> Result<Option<Output>, Error> {
        let Some(action) = self.nodes[id].actions.pop_front() else {
            self.nodes[id].is_working = false;
            return Ok(None);
        };
        let mut output = None;
        let mut took = Duration::ZERO;
        let mut answer = None;
        let mut gpu_answers = Vec::new();
        match action {
            Action::SendUp(message) => output = Some(Output::Message(message)),
            Action::Load(show, snapshot) => answer = Some(self.load(*show, snapshot)?),
            Action::Present(frame) => answer = Some(Event::Presented(frame)),
            Action::FreePieces(_) => {}
            Action::Send { to, id, pixels } => {
                answer = Some(Event::Sent { frame: id.frame, bytes: pixels.as_ref().map_or(0, Pixels::size) });
                output = Some(Output::Piece { to, id, pixels });
            }
            Action::Work(job) => Worked { took, answer, gpu_answers } = self.work(id, job)?,
        }

        // In software one core is both processor and GPU, so the one's work holds up the other's.
        let held_up_by =
            if self.gpu_speed.is_none() && self.device().gpu.is_software() { took } else { Duration::ZERO };
        let answers = &mut self.nodes[id].gpu_answers;
        for (due, _) in answers.iter_mut() {
            *due += held_up_by;
        }
        let was_idle = answers.is_empty();
        for mut answer in gpu_answers {
            speed_up(&mut answer, self.gpu_speed.unwrap_or(1.0));
            let begins = answers.back().map_or(now + took, |&(due, _)| due.max(now + took));
            answers.push_back((begins + gpu_time(&answer), answer));
        }
        if let Some(&(due, _)) = answers.front().filter(|_| was_idle) {
            queue.push(due, Entry::Gpu(id));
        }
        if let Some(answer) = answer {
            queue.push(now + took, Entry::Node(id, answer));
        }
        queue.push(now + took, Entry::Processor(id));
        Ok(output)
    }

    fn device(&mut self) -> &mut Device {
        self.device.as_mut().expect("a node's first action is to load")
    }

    fn load(&mut self, show: Show, first_world: Snapshot) -> Result<Event<Pixels>, Error> {
        if self.device.is_none() {
            let gpu = open_gpu(&show, NodeId(0), &[])?;
            let (sender, answers) = flume::unbounded();
            let listener = GpuListener::new(Lane::default(), move |answers| drop(sender.send(answers)));
            let renderer =
                NodeRenderer::new(&gpu, show, None, self.factory, &first_world, Uplink::default(), listener)?;
            *self.device = Some(Device { gpu, renderer, answers, first_world });
        }
        let mut loaded = self.device().renderer.loaded();
        if let (Event::Loaded(hardware), Some(speed)) = (&mut loaded, self.gpu_speed) {
            hardware.is_software = false;
            let Factors { task, constant, relative, pixel } = hardware.factors;
            hardware.factors = Factors {
                task: task / speed,
                constant: constant / speed,
                relative: relative / speed,
                pixel: pixel.map(|factor| factor / speed),
            };
        }
        Ok(loaded)
    }

    /// Nodes share one copy of the application's renderer, until they hold different data or may be at different steps.
    fn work(&mut self, id: NodeId, job: Job<Pixels>) -> Result<Worked, Error> {
        let device = self.device.as_mut().expect("a node's first action is to load");
        let app_renderer = &mut self.nodes[id].app_renderer;
        let show = device.renderer.show();
        let needs_own = show.split.is_sort_last() || matches!(&job, Job::Apply(state) if state.steps);
        if needs_own && app_renderer.is_none() {
            *app_renderer = Some((self.factory.make)(&device.gpu, &device.first_world, device.renderer.settings())?);
        }
        let mut swap =
            |device: &mut Device| app_renderer.as_mut().map_or(Ok(()), |own| device.renderer.swap_app_renderer(own));
        swap(device)?;
        let worked = device.work(job);
        swap(device)?;
        worked
    }
}

/// What a job took the processor, and its answers.
struct Worked {
    took: Duration,
    answer: Option<Event<Pixels>>,
    gpu_answers: Vec<Event<Pixels>>,
}

impl Device {
    /// Does a job, and waits until the GPU has done its part.
    fn work(&mut self, job: Job<Pixels>) -> Result<Worked, Error> {
        let is_retiring = matches!(job, Job::Retire(_));
        let out = self.renderer.show().out.clone().unwrap_or_default();
        let save = |site: &Site, frame, display: usize, png: Vec<u8>| {
            save_frame(Path::new(&out), &site.displays[display].name, frame, &png)
        };
        let submitted_before = self.renderer.submitted();
        let begun = Instant::now();
        let answer = self.renderer.run(job, &Mutex::new(Surfaces::default()), &save)?;
        self.renderer.submit_uploads();
        let elapsed = begun.elapsed();
        let gpu_answers = self.wait(self.renderer.submitted() - submitted_before)?;

        // The driver may begin to work before a submission returns, so only recording counts as the processor's. One
        // process writes the pictures of all nodes, so that is not counted at all.
        let took = match gpu_answers.first() {
            Some(Event::Drawn { cost, .. }) => cost.record,
            None if !is_retiring => elapsed,
            _ => Duration::ZERO,
        };
        Ok(Worked { took, answer, gpu_answers })
    }

    fn wait(&mut self, submissions: u64) -> Result<Vec<Event<Pixels>>, Error> {
        let deadline = self.renderer.show().deadline;
        let late =
            |_| format!("the GPU made no progress for {deadline:?}; if the scene is just heavy, raise --deadline");
        let mut answers = Vec::new();
        for _ in 0..submissions {
            answers.extend(self.answers.recv_timeout(deadline).map_err(late)??.into_iter().map(|(answer, _)| answer));
        }
        Ok(answers)
    }
}

/// Makes an answer that of a GPU which draws `speed` times as fast. Pieces cost what they do here.
fn speed_up(answer: &mut Event<Pixels>, speed: f64) {
    match answer {
        Event::Drawn { cost, .. } => cost.draw = cost.draw.div_f64(speed),
        Event::Composed { took, .. } => *took = took.div_f64(speed),
        _ => {}
    }
}

/// How long the GPU, and the thread that waits for it, worked for an answer.
fn gpu_time(answer: &Event<Pixels>) -> Duration {
    match answer {
        Event::Drawn { cost, .. } => cost.draw + cost.pack,
        Event::ReadBack { copy, pack, .. } => *copy + *pack,
        Event::Composited { took, .. } | Event::Uploaded { took, .. } | Event::Composed { took, .. } => *took,
        _ => Duration::ZERO,
    }
}
