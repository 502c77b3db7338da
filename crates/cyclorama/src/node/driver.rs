//! The control thread of one incarnation of a real node. It feeds the state machine with what the links, the render
//! thread, the GPU and the windows report, and carries its actions out. Jobs go to the render thread, so neither a
//! piece nor a release ever waits for drawing.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use cyclorama_cluster::{Delivery, Member, MemberEvent, Uplink};
use cyclorama_gpu::PeerRings;

use super::machine::{Action, Event, Job, Node};
use super::pixels::Pixels;
use super::submission::Timed;
use super::watchdog::Lane;
use super::windows::{self, SurfaceEvent, Surfaces};
use crate::clock::{Clock, ms};
use crate::delivery::chunks::Fetcher;
use crate::error::Error;
use crate::protocol::{Activity, FromNode, Shown, ToNode};

/// What other threads report to the control thread.
pub(super) enum Incoming {
    /// An event of the links, and when it arrived.
    Cluster(MemberEvent<ToNode>, Instant),
    /// Answers of the render thread or of the GPU.
    Answers(Vec<Timed>),
    Surface(SurfaceEvent),
    /// The render thread or the GPU cannot go on.
    Failed(Error),
}

pub(super) struct Driver<'a> {
    pub machine: Node<Pixels>,
    pub jobs: flume::Sender<Job<Pixels>>,
    pub surfaces: &'a Mutex<Surfaces>,
    pub member: &'a Member,
    pub uplink: &'a Uplink,
    pub rings: PeerRings,
    pub clock: Clock,
    pub lane: Lane,
    pub fetcher: Fetcher,
}

impl Driver<'_> {
    /// Serves the show from its first message until the coordinator is lost.
    pub fn run(mut self, join: ToNode, inputs: &flume::Receiver<Incoming>) -> Result<(), Error> {
        self.handle(Event::Message(join), Instant::now())?;
        loop {
            match inputs.recv()? {
                Incoming::Cluster(MemberEvent::CoordinatorLost, _) => return Ok(()),
                Incoming::Cluster(MemberEvent::Message(ToNode::Chunk(chunk)), _) => self.fetcher.deliver(chunk),
                Incoming::Cluster(MemberEvent::Message(message), at) => self.handle(Event::Message(message), at)?,
                Incoming::Cluster(MemberEvent::PeerLost(peer), at) => {
                    self.rings.clear();
                    self.handle(Event::PeerLost(peer), at)?;
                }
                Incoming::Cluster(MemberEvent::Piece(Delivery { id, bytes, took, at }), _) => {
                    let pixels = Pixels::from_piece(bytes, &mut self.rings)?;
                    let bytes = pixels.as_ref().map_or(0, Pixels::size);
                    self.handle(Event::Piece { id, pixels, bytes, took }, at)?;
                }
                Incoming::Answers(answers) => {
                    for (answer, at) in answers {
                        self.handle(answer, at)?;
                    }
                }
                Incoming::Surface(SurfaceEvent::Shown(frame, shown)) => {
                    let shown = shown.iter().map(|shown| self.on_show_clock(shown)).collect();
                    self.handle(Event::Shown { frame, shown }, Instant::now())?;
                }
                Incoming::Surface(SurfaceEvent::Trouble(cause)) => self.send_up(FromNode::Warning(cause)),
                Incoming::Failed(error) => return Err(error),
            }
        }
    }

    /// Takes in an event, and then the answers that its actions have at once.
    fn handle(&mut self, event: Event<Pixels>, at: Instant) -> Result<(), Error> {
        let mut events = VecDeque::from([(event, at)]);
        while let Some((event, at)) = events.pop_front() {
            for action in self.decide(event, at) {
                events.extend(self.perform(action)?.map(|answer| (answer, Instant::now())));
            }
        }
        Ok(())
    }

    fn decide(&mut self, mut event: Event<Pixels>, at: Instant) -> Vec<Action<Pixels>> {
        let (step, frame) = match &mut event {
            Event::Message(message) => message.step_of_frame().unzip(),
            Event::Loaded(hardware) => {
                hardware.network_gbit = self.member.network_gbit();
                (None, None)
            }
            _ => (None, None),
        };
        let _span = tracing::trace_span!(target: "cyclorama::frame", "decide", step, frame).entered();
        let mut actions = Vec::new();
        self.machine.handle(event, self.clock.at(at), &mut actions);
        actions
    }

    /// Returns the action's answer, if it has one at once.
    fn perform(&mut self, action: Action<Pixels>) -> Result<Option<Event<Pixels>>, Error> {
        match action {
            // The render thread is making its renderer from this very message.
            Action::Load(..) => {}
            // A render thread that has ended has said why.
            Action::Work(job) => drop(self.jobs.send(job)),
            Action::Send { to, id, pixels } => {
                let _span = tracing::trace_span!(target: "cyclorama::frame", "offer", frame = id.frame).entered();
                let bytes = pixels.as_ref().map_or(0, Pixels::size);
                self.member.offer(to, id, Pixels::into_piece(pixels)?);
                return Ok(Some(Event::Sent { frame: id.frame, bytes }));
            }
            Action::Present(frame) => {
                let _span = tracing::trace_span!(target: "cyclorama::frame", "present", frame).entered();
                let present = || self.surfaces.lock().unwrap_or_else(PoisonError::into_inner).present(frame);
                self.lane.watch(Some((Activity::Presenting, frame)), present);
                return Ok(Some(Event::Presented(frame)));
            }
            Action::FreePieces(frame) => self.member.retire(frame),
            Action::SendUp(message) => self.send_up(message),
        }
        Ok(None)
    }

    fn send_up(&self, mut message: FromNode) {
        let mut _span = None;
        if let FromNode::Ready(frame, report) = &mut message {
            _span = Some(tracing::trace_span!(target: "cyclorama::frame", "ready", frame = *frame).entered());
            // The barrier is timed from the moment of sending.
            report.ready_ms = ms(self.clock.now());
        }
        // A link that fails has closed, which arrives as an input.
        self.uplink.send(&message).ok();
    }

    fn on_show_clock(&self, shown: &windows::Shown) -> Shown {
        Shown { at_ms: ms(self.clock.at(shown.at)), refresh_ms: ms(shown.refresh) }
    }
}
