//! A node process: it joins a show, opens its GPU and its windows, and serves the show. If the coordinator is lost, a
//! node with windows keeps them, dark, for that coordinator or the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cyclorama_cluster::{SupervisorLink, Uplink};
use cyclorama_plan::NodeId;
use cyclorama_platform::{Priority, lower_thread_priority};
use cyclorama_site::Site;

use super::driver::{Driver, Incoming};
use super::exit::{exit, tell_and_exit};
use super::joiner::{Joined, Joiner};
use super::renderer::{NodeRenderer, open_gpu};
use super::windows::{self, DisplayWindow, Surfaces};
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

/// Whether the nodes of this node's host leave no core free for their links.
fn nodes_fill_cores(site: &Site, node: NodeId) -> bool {
    let nodes_here = site.nodes.iter().filter(|other| other.host == site.nodes[node].host).count();
    nodes_here > 1 && std::thread::available_parallelism().is_ok_and(|cores| nodes_here >= cores.get())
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
    // After a fault the GPU may have hung, and dropping anything of it would wait. So errors end the process in place.
    let or_exit = |result: Result<(), Error>| result.unwrap_or_else(|error| exit(&uplink, Err(error)));
    // A release that is on its way matters more than the next frame. The GPU driver's threads inherit the lower
    // priority, and the links' threads do not.
    if nodes_fill_cores(&joined.show.site, node) {
        lower_thread_priority(Priority::BelowNormal);
    }
    let gpu = open_gpu(&joined.show, node)?;
    let mut surfaces = Surfaces::new(&gpu, windows, &joined.show.site)?;
    loop {
        let Joined { member, sender, inputs, show, snapshot } = joined;
        let factory = factories.iter().find(|factory| factory.name == show.renderer);
        let factory = factory.ok_or_else(|| format!("its program's \"node\" subcommand lacks {}", show.renderer))?;
        let on_finished = move |finished| {
            sender.send(Incoming::Gpu(finished)).ok();
        };
        let mut renderer =
            NodeRenderer::new(&gpu, Show::clone(&show), Some(node), *factory, &snapshot, uplink.clone(), on_finished)?;
        drop(snapshot);
        let first_message = ToNode::Join(show, Snapshot::default());
        or_exit(Driver::new(&mut renderer, &mut surfaces, &member, &uplink).run(first_message, &inputs));
        if windows.is_empty() {
            exit(&uplink, Ok(()));
        }

        // The coordinator is lost.
        has_coordinator.store(false, Ordering::Relaxed);
        let next = joiner.join();
        let last_show = renderer.show().clone();
        drop((member, inputs, renderer));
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
