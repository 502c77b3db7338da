//! A node process: it joins a show, opens its GPU and its windows, and serves the show. If the coordinator is lost, a
//! node with windows keeps them, dark, for that coordinator or the next.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cyclorama_cluster::{SupervisorLink, Uplink};
use cyclorama_gpu::{Gpu, PeerRings};
use cyclorama_plan::NodeId;

use super::driver::{Driver, Incoming};
use super::exit::{exit, tell_and_exit};
use super::joiner::{Joined, Joiner};
use super::machine::Node;
use super::render_thread::{self, RenderThread};
use super::renderer::open_gpu;
use super::watchdog::{Lane, Watchdog};
use super::windows::{self, DisplayWindow, Surfaces};
use crate::clock::Clock;
use crate::delivery::chunks::Fetcher;
use crate::erased::RendererFactory;
use crate::error::Error;
use crate::protocol::{FromNode, Show, Snapshot, ToNode};

/// How long a new process waits for its coordinator. The coordinator gives up sooner, and can say why.
const FIRST_JOIN_TIMEOUT: Duration = Duration::from_secs(120);
/// How long dark windows wait for a coordinator to take them over.
const TAKEOVER_TIMEOUT: Duration = Duration::from_secs(60);
/// A window that was uncovered is black again within this time.
const REPAINT_EVERY: Duration = Duration::from_millis(200);

/// `factories` are the program's renderers. This returns only if the process cannot join a show.
pub(crate) fn run(factories: &[RendererFactory]) -> Result<(), Error> {
    let supervisor = SupervisorLink::open()?;
    let uplink = supervisor.uplink.clone();
    exit_on_panic(uplink.clone());
    let joiner = Joiner::start(supervisor);
    let Ok(joined) = joiner.join().recv_timeout(FIRST_JOIN_TIMEOUT) else { exit(&uplink, Ok(())) };
    let joined = joined?;

    let node = NodeId(joined.member.node);
    let has_coordinator = Arc::new(AtomicBool::new(true));
    if !joined.show.has_windows || !joined.show.owns_displays(node) {
        exit(&uplink, serve(joined, &joiner, factories, &[], &has_coordinator));
    }
    // The windows need the main thread.
    let site = joined.show.site.clone();
    let factories = factories.to_vec();
    let on_open = |windows: Vec<Arc<DisplayWindow>>| {
        let uplink = uplink.clone();
        let has_coordinator = has_coordinator.clone();
        std::thread::spawn(move || exit(&uplink, serve(joined, &joiner, &factories, &windows, &has_coordinator)));
    };
    exit(&uplink, windows::run(&site, node.0, uplink.clone(), &has_coordinator, on_open))
}

/// A panic on any thread must end the node, or the wall would wait for it.
fn exit_on_panic(uplink: Uplink) {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        exit(&uplink, Err(format!("it {panic}").replace('\n', " ").into()))
    }));
}

/// Serves one show after another, for as long as there are windows to keep and a coordinator comes for them.
fn serve(
    mut joined: Joined,
    joiner: &Joiner,
    factories: &[RendererFactory],
    windows: &[Arc<DisplayWindow>],
    has_coordinator: &AtomicBool,
) -> Result<(), Error> {
    let node = NodeId(joined.member.node);
    let uplink = joiner.uplink.clone();
    let show = &joined.show;
    let gpu = std::thread::scope(|scope| -> Result<Gpu, Error> {
        let opening = render_thread::spawn(scope, &show.site, node, || open_gpu(show, node, windows))?;
        Ok(opening.join().expect("a panic ends the process")?)
    })?;
    let mut surfaces = Mutex::new(Surfaces::new(&gpu, windows, &joined.show.site)?);
    loop {
        let last_show = Show::clone(&joined.show);
        let factory = factories.iter().find(|factory| factory.name == last_show.renderer);
        let factory =
            factory.ok_or_else(|| format!("its program's \"node\" subcommand lacks {}", last_show.renderer))?;
        let next = serve_show(joined, &gpu, *factory, &surfaces, &uplink, || {
            if windows.is_empty() {
                exit(&uplink, Ok(()));
            }
            has_coordinator.store(false, Ordering::Relaxed);
            joiner.join()
        })?;

        let surfaces = surfaces.get_mut().unwrap_or_else(PoisonError::into_inner);
        let give_up_at = Instant::now() + TAKEOVER_TIMEOUT;
        joined = loop {
            surfaces.show_black(&gpu);
            match next.recv_timeout(REPAINT_EVERY) {
                Ok(joined) => break joined?,
                Err(_) if Instant::now() < give_up_at => {}
                Err(_) => exit(&uplink, Ok(())),
            }
        };
        has_coordinator.store(true, Ordering::Relaxed);
        if !last_show.keeps_process(&joined.show, node) {
            tell_and_exit(&uplink, &FromNode::NeedsRestart);
        }
    }
}

/// Serves a show on this thread and on a render thread. When its coordinator is lost, this calls `on_lost`, and returns
/// once the render thread has ended.
fn serve_show<T>(
    Joined { member, sender, inputs, show, snapshot }: Joined,
    gpu: &Gpu,
    factory: RendererFactory,
    surfaces: &Mutex<Surfaces>,
    uplink: &Uplink,
    on_lost: impl FnOnce() -> T,
) -> Result<T, Error> {
    let node = NodeId(member.node);
    if show.has_windows && show.owns_displays(node) {
        let from_windows = sender.clone();
        let on_event = move |event| drop(from_windows.send(Incoming::Surface(event)));
        surfaces.lock().unwrap_or_else(PoisonError::into_inner).report_to(on_event);
    }

    let (jobs, to_do) = flume::unbounded();
    let render = RenderThread {
        gpu,
        node,
        factory,
        surfaces,
        uplink,
        is_near: member.is_near,
        to_control: sender,
        lane: Lane::default(),
        gpu_lane: Lane::default(),
    };
    let fetcher = Fetcher::start({
        let uplink = uplink.clone();
        let render_lane = render.lane.clone();
        move |id| {
            // Drawing that asks for one chunk after another has not hung.
            if std::thread::current().name() == Some(render_thread::NAME) {
                render_lane.note_progress();
            }
            uplink.send(&FromNode::WantsChunk(id)).ok();
        }
    });
    let control = Driver {
        machine: Node::new(node),
        jobs,
        surfaces,
        member: &member,
        uplink,
        rings: PeerRings::new(gpu),
        clock: Clock::new(show.began),
        lane: Lane::default(),
        fetcher,
    };
    let lanes = vec![control.lane.clone(), render.lane.clone(), render.gpu_lane.clone()];
    let _watchdog = Watchdog::start(lanes, show.deadline.min(show.stall_timeout), uplink.clone());

    std::thread::scope(|scope| {
        let for_renderer = Show::clone(&show);
        render_thread::spawn(scope, &show.site, node, move || render.run(for_renderer, snapshot, &to_do))?;
        // After a fault the GPU may have hung, and the render thread with it. So an error ends the process in place.
        if let Err(error) = control.run(ToNode::Join(show, Snapshot::default()), &inputs) {
            exit(uplink, Err(error));
        }
        Ok(on_lost())
    })
}
