//! The driver of one incarnation of a real node: it feeds the state machine with what the links and the GPU report, and
//! carries its actions out.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

use cyclorama_cluster::{Delivery, Member, MemberEvent, Uplink};
use cyclorama_plan::NodeId;
use cyclorama_render::{Finished, GpuError};

use super::machine::{Action, Event, Node};
use super::pixels::Pixels;
use super::renderer::{NodeRenderer, Submission};
use super::watchdog::Watchdog;
use super::windows::Surfaces;
use crate::clock::{Clock, ms};
use crate::error::Error;
use crate::outputs::save_frame;
use crate::protocol::{Activity, Auxiliary, FromNode, ToNode};

/// What other threads report to the node's own.
pub(super) enum Incoming {
    /// An event of the links, and when it arrived.
    Cluster(MemberEvent<ToNode>, Instant),
    Gpu(Result<Finished<Submission>, GpuError>),
}

pub(super) struct Driver<'a> {
    machine: Node<Pixels>,
    renderer: &'a mut NodeRenderer,
    surfaces: &'a mut Surfaces,
    member: &'a Member,
    uplink: &'a Uplink,
    clock: Clock,
    watchdog: Watchdog,
    /// The actions that have yet to be carried out.
    actions: VecDeque<Action<Pixels>>,
}

impl<'a> Driver<'a> {
    pub fn new(
        renderer: &'a mut NodeRenderer,
        surfaces: &'a mut Surfaces,
        member: &'a Member,
        uplink: &'a Uplink,
    ) -> Self {
        Self {
            machine: Node::new(NodeId(member.node)),
            clock: Clock::new(renderer.show().began),
            watchdog: Watchdog::start(renderer.show().deadline.min(renderer.show().stall_timeout), uplink.clone()),
            actions: VecDeque::new(),
            renderer,
            surfaces,
            member,
            uplink,
        }
    }

    /// Serves the show from its first message until the coordinator is lost.
    pub fn run(mut self, join: ToNode, inputs: &flume::Receiver<Incoming>) -> Result<(), Error> {
        self.handle(Event::Message(join), Instant::now());
        loop {
            while let Some(action) = self.actions.pop_front() {
                if let Some(answer) = self.perform(action)? {
                    self.handle(answer, Instant::now());
                }
            }
            self.watchdog.set(self.renderer.frame_on_gpu().map(|frame| (Activity::WaitingForGpu, frame)));
            match inputs.recv()? {
                Incoming::Cluster(MemberEvent::CoordinatorLost, _) => return Ok(()),
                Incoming::Cluster(MemberEvent::Message(message), at) => self.handle(Event::Message(message), at),
                Incoming::Cluster(MemberEvent::PeerLost(peer), at) => self.handle(Event::PeerLost(peer), at),
                Incoming::Cluster(MemberEvent::Piece(Delivery { id, bytes, took, at }), _) => {
                    let size = bytes.len() as u64;
                    self.handle(Event::Piece { id, pixels: Pixels::from_piece(bytes), bytes: size, took }, at);
                }
                Incoming::Gpu(finished) => {
                    for (answer, at) in self.renderer.finish(finished?) {
                        self.handle(answer, at);
                    }
                }
            }
        }
    }

    fn handle(&mut self, event: Event<Pixels>, at: Instant) {
        let (step, frame) = match &event {
            Event::Message(message) => message.step_of_frame().unzip(),
            _ => (None, None),
        };
        let _span = tracing::trace_span!(target: "cyclorama::frame", "decide", step, frame).entered();
        let mut actions = Vec::new();
        self.machine.handle(event, self.clock.at(at), &mut actions);
        self.actions.extend(actions);
    }

    /// Returns the action's answer, if it has one at once.
    fn perform(&mut self, action: Action<Pixels>) -> Result<Option<Event<Pixels>>, Error> {
        match action {
            // The process has made the renderer from this very message.
            Action::Load(..) => return Ok(Some(self.renderer.loaded())),
            Action::Work(job) => {
                self.watchdog.set(job.activity());
                return self.renderer.run(job, self.surfaces);
            }
            Action::Send { to, id, pixels, crop } => {
                let _span = tracing::trace_span!(target: "cyclorama::frame", "offer", frame = id.frame).entered();
                let piece = Pixels::into_piece(pixels, crop);
                let bytes = piece.len() as u64;
                self.member.offer(to, id, piece);
                return Ok(Some(Event::Sent { frame: id.frame, bytes }));
            }
            Action::Present(frame) => self.present(frame)?,
            Action::FreePieces(frame) => self.member.retire(frame),
            Action::SendUp(mut message) => {
                let mut _span = None;
                if let FromNode::Ready(frame, report) = &mut message {
                    _span = Some(tracing::trace_span!(target: "cyclorama::frame", "ready", frame = *frame).entered());
                    // The barrier is timed from the moment of sending.
                    report.ready_ms = ms(self.clock.now());
                }
                // A link that fails has closed, which arrives as an input.
                self.uplink.send(&message).ok();
            }
        }
        Ok(None)
    }

    fn present(&mut self, frame: u64) -> Result<(), Error> {
        let _span = tracing::trace_span!(target: "cyclorama::frame", "present", frame).entered();
        self.watchdog.set(Some((Activity::Presenting, frame)));
        self.surfaces.present(frame);

        self.watchdog.set(Some((Activity::Writing, frame)));
        for picture in self.renderer.retire(frame) {
            let (display, png) = picture?;
            let show = self.renderer.show();
            match &show.out {
                Some(out) if self.member.is_near => {
                    save_frame(Path::new(out), &show.site.displays[display].name, frame, &png)?
                }
                _ => self.uplink.send(&FromNode::Auxiliary(Auxiliary::Picture { frame, display, png: png.into() }))?,
            }
        }
        Ok(())
    }
}
