//! The thread of a real node on which the application's renderer lives. It does the machine's jobs in their order.

use std::path::Path;
use std::sync::Mutex;
use std::thread::{Builder, Scope, ScopedJoinHandle};
use std::time::Instant;

use cyclorama_cluster::Uplink;
use cyclorama_gpu::Gpu;
use cyclorama_plan::NodeId;
use cyclorama_platform::{Priority, lower_thread_priority};
use cyclorama_site::Site;

use super::driver::Incoming;
use super::machine::{Event, Job};
use super::pixels::Pixels;
use super::renderer::{GpuListener, NodeRenderer};
use super::watchdog::Lane;
use super::windows::Surfaces;
use crate::erased::RendererFactory;
use crate::error::Error;
use crate::outputs::save_frame;
use crate::protocol::{Auxiliary, FromNode, Show, Snapshot};

pub(super) const NAME: &str = "render";
/// As much as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Starts a thread that draws. Where the host's nodes leave no core free, it has a lower priority, since a release that
/// is on its way matters more than the next frame. The threads that the GPU's driver starts from it inherit that.
pub(super) fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    site: &Site,
    node: NodeId,
    work: impl FnOnce() -> T + Send + 'scope,
) -> std::io::Result<ScopedJoinHandle<'scope, T>> {
    let nodes_here = site.nodes.iter().filter(|other| other.host == site.nodes[node].host).count();
    let fills_cores =
        nodes_here > 1 && std::thread::available_parallelism().is_ok_and(|cores| nodes_here >= cores.get());
    Builder::new().name(NAME.into()).stack_size(STACK_BYTES).spawn_scoped(scope, move || {
        if fills_cores {
            lower_thread_priority(Priority::BelowNormal);
        }
        work()
    })
}

pub(super) struct RenderThread<'a> {
    pub gpu: &'a Gpu,
    pub node: NodeId,
    pub factory: RendererFactory,
    pub surfaces: &'a Mutex<Surfaces>,
    pub uplink: &'a Uplink,
    /// Whether the node shares the coordinator's files.
    pub is_near: bool,
    pub to_control: flume::Sender<Incoming>,
    pub lane: Lane,
    pub gpu_lane: Lane,
}

impl RenderThread<'_> {
    /// Makes the renderer, and does jobs until the control thread has let go of their sender.
    pub fn run(self, show: Show, snapshot: Snapshot, jobs: &flume::Receiver<Job<Pixels>>) {
        let to_control = self.to_control.clone();
        let listener = GpuListener::new(self.gpu_lane.clone(), move |answers| {
            to_control.send(answers.map_or_else(|error| Incoming::Failed(error.into()), Incoming::Answers)).ok();
        });
        let made =
            NodeRenderer::new(self.gpu, show, Some(self.node), self.factory, &snapshot, self.uplink.clone(), listener);
        drop(snapshot);
        let mut renderer = match made {
            Ok(renderer) => renderer,
            Err(error) => return self.tell_control(Incoming::Failed(error)),
        };
        self.answer(renderer.loaded());

        for job in jobs.iter().take_while(|_| !jobs.is_disconnected()) {
            match self.lane.watch(job.activity(), || self.perform(&mut renderer, job)) {
                Ok(Some(answer)) => self.answer(answer),
                Ok(None) => {}
                Err(error) => return self.tell_control(Incoming::Failed(error)),
            }
            if jobs.is_empty() {
                renderer.submit_uploads();
            }
        }
    }

    fn perform(&self, renderer: &mut NodeRenderer, job: Job<Pixels>) -> Result<Option<Event<Pixels>>, Error> {
        let out = renderer.show().out.clone().filter(|_| self.is_near);
        renderer.run(job, self.surfaces, &|site, frame, display, png| match &out {
            Some(out) => Ok(save_frame(Path::new(out), &site.displays[display].name, frame, &png)?),
            None => {
                Ok(self.uplink.send(&FromNode::Auxiliary(Auxiliary::Picture { frame, display, png: png.into() }))?)
            }
        })
    }

    fn answer(&self, event: Event<Pixels>) {
        self.tell_control(Incoming::Answers(vec![(event, Instant::now())]));
    }

    /// The control thread does not listen any more if the coordinator is lost.
    fn tell_control(&self, incoming: Incoming) {
        self.to_control.send(incoming).ok();
    }
}
