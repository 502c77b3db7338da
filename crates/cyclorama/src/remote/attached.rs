//! A remote control's connection to a show that it has not started.

use std::time::{Duration, Instant};

use cyclorama_cluster::Cluster;
use cyclorama_cluster::service::{Connection, RunningShow};

use super::messages::{Call, FromShow, Request};
use crate::error::Error;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// The connection closes when this is dropped.
pub struct Attached(Connection);

impl Attached {
    /// `on_message` is called with each of the show's messages, and with `None` when the show has gone. It must only
    /// enqueue. The show sends nothing but answers until it gets [`Request::Watch`].
    pub fn dial(
        show: &RunningShow,
        cluster: Option<&Cluster>,
        on_message: impl Fn(Option<FromShow>) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Ok(Self(Connection::dial_show(show, cluster, on_message)?))
    }

    pub fn send(&self, call: &Call) -> Result<(), Error> {
        Ok(self.0.send(call)?)
    }

    /// Dials a show, makes one request, and waits for its answer.
    pub fn ask(show: &RunningShow, cluster: Option<&Cluster>, request: Request) -> Result<serde_json::Value, Error> {
        let (sender, messages) = flume::bounded(16);
        let attached = Self::dial(show, cluster, move |message| drop(sender.try_send(message)))?;
        attached.send(&Call { id: 1, request })?;
        let deadline = Instant::now() + ANSWER_TIMEOUT;
        loop {
            match messages.recv_deadline(deadline) {
                Ok(Some(FromShow::Answer { outcome, .. })) => return Ok(outcome?),
                Ok(Some(_)) => {}
                Ok(None) => return Err(format!("{show} has ended").into()),
                Err(_) => return Err(format!("{show} has not answered within {ANSWER_TIMEOUT:?}").into()),
            }
        }
    }
}
