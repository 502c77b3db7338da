//! A node process: it joins the show, opens its GPU and windows, and then does as it is told.

mod card;
mod displays;
mod frames;
mod layers;
mod studio;
mod thumbnails;
mod watchdog;
mod windows;

use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclorama_cluster::{Member, MemberEvent, Uplink};
use cyclorama_render::{Finished, GpuError};
use serde_bytes::ByteBuf;

pub(crate) use self::displays::{shown_rect, tint};
use self::frames::{Frames, Tag};
pub(crate) use self::layers::{Layers, Parcel, Stage};
pub(crate) use self::studio::{Studio, pack};
use self::windows::Pane;
use crate::Error;
use crate::protocol::{Down, Show, Up};
use crate::replica::Maker;

/// For the coordinator to call. It gives up sooner, and knows more.
const PATIENCE: Duration = Duration::from_secs(120);

enum Event {
    Cluster(MemberEvent<Down>),
    /// A frame's release, and when it came.
    Release(u64, Instant),
    Gpu(Result<Finished<Tag>, GpuError>),
}

struct Node {
    index: usize,
    show: Show,
    member: Member,
    sender: flume::Sender<Event>,
    events: flume::Receiver<Event>,
}

/// `makers` are the program's renderers.
pub(crate) fn run(makers: &[Maker]) -> Result<(), Error> {
    let (sender, events) = flume::unbounded();
    let from_cluster = sender.clone();
    let member = Member::join(move |event| {
        let event = match event {
            MemberEvent::Message(Down::Release(frame)) => Event::Release(frame, Instant::now()),
            other => Event::Cluster(other),
        };
        from_cluster.send(event).ok();
    })?;
    // A panic on any thread must end the node, or the wall would wait for it.
    let (print, uplink) = (std::panic::take_hook(), member.uplink.clone());
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        end(&uplink, Err(format!("it {panic}").replace('\n', " ").into()))
    }));
    let (show, world) = loop {
        match events.recv_timeout(PATIENCE) {
            Ok(Event::Cluster(MemberEvent::Message(Down::Join(show, world)))) => break (show, world),
            Ok(Event::Cluster(MemberEvent::CoordinatorLost)) | Err(_) => end(&member.uplink, Ok(())),
            Ok(_) => {}
        }
    };
    let Some(&maker) = makers.iter().find(|maker| maker.name == show.renderer) else {
        end(&member.uplink, Err(format!("its program's \"node\" subcommand lacks {}", show.renderer).into()))
    };
    // The node stays present after an error, so that its reason is heard before its loss is.
    let node = Arc::new(Node { index: member.node, show: *show, member, sender, events });
    let uplink = &node.member.uplink;
    if node.show.has_windows && node.show.site.displays.iter().any(|display| display.node == node.index) {
        let served = node.clone();
        let serve =
            |windows| drop(std::thread::spawn(move || end(&served.member.uplink, served.serve(maker, world, windows))));
        end(uplink, windows::run(&node.show.site, node.index, uplink.clone(), serve))
    } else {
        end(uplink, node.serve(maker, world, Vec::new()))
    }
}

/// Ending the process closes its windows, so that no display shows a stale picture.
fn end(uplink: &Uplink, result: Result<(), Error>) -> ! {
    if let Err(error) = &result {
        uplink.send(&Up::Failed(cyclorama_files::without_error_numbers(error))).ok();
        // The coordinator kills a node that has failed. Ending first could lose the message.
        std::thread::sleep(Duration::from_secs(2));
    }
    crate::stderr::flush();
    // Without exit handlers, which would pull the driver from under its own threads.
    signal_hook::low_level::exit(result.is_err().into())
}

impl Node {
    fn serve(&self, maker: Maker, world: ByteBuf, windows: Vec<Arc<Pane>>) -> Result<(), Error> {
        let from_gpu = self.sender.clone();
        let studio = Studio::<Tag>::open(&self.show, Some(self.index), (maker, &world), move |done| {
            drop(from_gpu.send(Event::Gpu(done)))
        })?;
        drop(world);
        let outputs =
            windows.iter().map(|pane| pane.output(studio.gpu(), self.show.site.vsync)).collect::<Result<_, _>>()?;
        self.member.uplink.send(&Up::Opened(studio.hardware()))?;

        let mut frames = Frames::new(self.index, &self.show, &self.member, studio, outputs);
        for event in &self.events {
            match event {
                Event::Cluster(MemberEvent::Message(message)) => frames.hear(message)?,
                Event::Cluster(MemberEvent::Piece(delivery)) => frames.receive(delivery),
                Event::Cluster(MemberEvent::PeerLost(node)) => frames.hear(Down::Lost(node))?,
                Event::Cluster(MemberEvent::CoordinatorLost) => break,
                Event::Release(frame, came) => frames.present(frame, came)?,
                Event::Gpu(finished) => frames.finish(finished?)?,
            }
            frames.advance()?;
        }
        Ok(())
    }
}
