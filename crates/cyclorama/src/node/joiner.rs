//! The thread on which a node process becomes a new incarnation and waits for a coordinator. The links' threads descend
//! from it, and so keep the ordinary priority that the drawing thread may give up.

use std::time::Instant;

use cyclorama_cluster::{ClusterError, Member, MemberEvent, SupervisorLink, Uplink};

use super::driver::Incoming;
use crate::protocol::{Show, Snapshot, ToNode};

/// An incarnation that a coordinator has sent its first message.
pub(super) struct Joined {
    pub member: Member,
    pub sender: flume::Sender<Incoming>,
    pub inputs: flume::Receiver<Incoming>,
    pub show: Box<Show>,
    pub snapshot: Snapshot,
}

type Outcome = Result<Joined, ClusterError>;

pub(super) struct Joiner {
    /// The way to whichever coordinator the node has.
    pub uplink: Uplink,
    requests: flume::Sender<flume::Sender<Outcome>>,
}

impl Joiner {
    pub fn start(mut supervisor: SupervisorLink) -> Self {
        let uplink = supervisor.uplink.clone();
        let (requests, received) = flume::unbounded::<flume::Sender<Outcome>>();
        std::thread::spawn(move || {
            for reply in received {
                reply.send(await_coordinator(&mut supervisor)).ok();
            }
        });
        Self { uplink, requests }
    }

    /// Leaves the present show, if there is one. The outcome arrives when a coordinator has called.
    pub fn join(&self) -> flume::Receiver<Outcome> {
        let (reply, outcome) = flume::bounded(1);
        self.requests.send(reply).ok();
        outcome
    }
}

/// A coordinator that is lost before its first message does not count.
fn await_coordinator(supervisor: &mut SupervisorLink) -> Outcome {
    loop {
        let (sender, inputs) = flume::unbounded();
        let from_cluster = sender.clone();
        let member = supervisor.join(move |event| {
            from_cluster.send(Incoming::Cluster(event, Instant::now())).ok();
        })?;
        loop {
            match inputs.recv() {
                Ok(Incoming::Cluster(MemberEvent::Message(ToNode::Join(show, snapshot)), _)) => {
                    return Ok(Joined { member, sender, inputs, show, snapshot });
                }
                Ok(Incoming::Cluster(MemberEvent::CoordinatorLost, _)) | Err(_) => break,
                Ok(_) => {}
            }
        }
    }
}
