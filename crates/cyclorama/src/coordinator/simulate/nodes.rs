//! The simulated nodes. Each has its own machine, and its own timeline for its processor and for its GPU. One real
//! renderer does the work of all.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::time::{Duration, Instant};

use cyclorama_cluster::{Incarnation, PieceId, Uplink};
use cyclorama_plan::NodeId;
use cyclorama_render::{Finished, Gpu, GpuError};

use super::queue::{Entry, EventQueue};
use crate::clock::Time;
use crate::erased::{DynRenderer, RendererFactory};
use crate::error::Error;
use crate::node::Surfaces;
use crate::node::machine::{Action, Event, Job, Node};
use crate::node::pixels::Pixels;
use crate::node::renderer::{NodeRenderer, Submission, open_gpu};
use crate::outputs::save_frame;
use crate::protocol::{FromNode, Show, Snapshot};

/// What leaves a node.
pub(super) enum Output {
    Message(FromNode),
    Piece { to: Incarnation, id: PieceId, piece: Vec<u8> },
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
    finished: flume::Receiver<Result<Finished<Submission>, GpuError>>,
    first_world: Snapshot,
}

pub(super) struct Nodes {
    nodes: Vec<SimulatedNode>,
    factory: RendererFactory,
    /// After an error the GPU may have hung, and dropping would wait for it.
    device: ManuallyDrop<Option<Device>>,
}

impl Nodes {
    pub fn new(count: usize, factory: RendererFactory) -> Self {
        let node = |id| SimulatedNode {
            machine: Node::new(id),
            actions: VecDeque::new(),
            is_working: false,
            gpu_answers: VecDeque::new(),
            app_renderer: None,
        };
        Self { nodes: NodeId::all(count).map(node).collect(), factory, device: ManuallyDrop::new(None) }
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
            Action::Load(show, snapshot) => answer = Some(self.load(*show, snapshot)?.renderer.loaded()),
            Action::Present(frame) => self.device().save_pictures(frame)?,
            Action::FreePieces(_) => {}
            Action::Send { to, id, pixels, crop } => {
                let begun = Instant::now();
                let piece = Pixels::into_piece(pixels, crop);
                took = begun.elapsed();
                answer = Some(Event::Sent { frame: id.frame, bytes: piece.len() as u64 });
                output = Some(Output::Piece { to, id, piece });
            }
            Action::Work(job) => Worked { took, answer, gpu_answers } = self.work(id, job)?,
        }

        // In software one core is both processor and GPU, so the one's work holds up the other's.
        let held_up_by = if self.device().gpu.is_software() { took } else { Duration::ZERO };
        let answers = &mut self.nodes[id].gpu_answers;
        for (due, _) in answers.iter_mut() {
            *due += held_up_by;
        }
        let was_idle = answers.is_empty();
        for answer in gpu_answers {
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

    fn load(&mut self, show: Show, first_world: Snapshot) -> Result<&Device, Error> {
        if self.device.is_none() {
            let gpu = open_gpu(&show, NodeId(0))?;
            let (sender, finished) = flume::unbounded();
            let on_finished = move |finished| {
                sender.send(finished).ok();
            };
            let renderer =
                NodeRenderer::new(&gpu, show, None, self.factory, &first_world, Uplink::default(), on_finished)?;
            *self.device = Some(Device { gpu, renderer, finished, first_world });
        }
        Ok(self.device())
    }

    /// Nodes share one copy of the application's renderer, until they hold different data or may be at different steps.
    fn work(&mut self, id: NodeId, job: Job<Pixels>) -> Result<Worked, Error> {
        let device = self.device.as_mut().expect("a node's first action is to load");
        let app_renderer = &mut self.nodes[id].app_renderer;
        let show = device.renderer.show();
        let needs_own = show.split.is_sort_last() || matches!(&job, Job::Apply(state) if state.steps);
        if needs_own && app_renderer.is_none() {
            *app_renderer = Some((self.factory.make)(&device.gpu, &device.first_world, &show.settings)?);
        }
        let mut swap = |device: &mut Device| {
            if let Some(app_renderer) = app_renderer {
                device.renderer.swap_app_renderer(app_renderer);
            }
        };
        swap(device);
        let worked = device.work(job);
        swap(device);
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
        let begun = Instant::now();
        let mut answer = self.renderer.run(job, &mut Surfaces::default())?;
        let mut took = begun.elapsed();

        // An upload runs with the next submission, which would charge it to the wrong node.
        if let Some(Event::Uploaded { step, took: reported }) = &mut answer {
            self.renderer.submit_uploads(step.run.frame);
            self.wait()?;
            took = begun.elapsed();
            *reported = took;
        }
        let gpu_answers = self.wait()?;
        // The driver may begin to draw before a submission returns, so only the recording counts as the processor's.
        if let Some(Event::Drawn { cost, .. }) = gpu_answers.first() {
            took = cost.record;
        }
        Ok(Worked { took, answer, gpu_answers })
    }

    fn wait(&mut self) -> Result<Vec<Event<Pixels>>, Error> {
        let deadline = self.renderer.show().deadline;
        let late =
            |_| format!("the GPU made no progress for {deadline:?}; if the scene is just heavy, raise --deadline");
        let mut answers = Vec::new();
        while self.renderer.frame_on_gpu().is_some() {
            let finished = self.finished.recv_timeout(deadline).map_err(late)??;
            answers.extend(self.renderer.finish(finished).into_iter().map(|(answer, _)| answer));
        }
        Ok(answers)
    }

    fn save_pictures(&mut self, frame: u64) -> Result<(), Error> {
        for picture in self.renderer.retire(frame) {
            let (display, png) = picture?;
            let show = self.renderer.show();
            save_frame(
                Path::new(show.out.as_deref().unwrap_or_default()),
                &show.site.displays[display].name,
                frame,
                &png,
            )?;
        }
        Ok(())
    }
}

/// How long the GPU worked for an answer.
fn gpu_time(answer: &Event<Pixels>) -> Duration {
    match answer {
        Event::Drawn { cost, .. } => cost.draw + cost.pack,
        Event::ReadBack { took, .. } | Event::Composed { took, .. } => *took,
        _ => Duration::ZERO,
    }
}
