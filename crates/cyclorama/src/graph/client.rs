//! A program's link to the generic renderer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use ciborium::Value;
use cyclorama_cluster::service::Connection;
use cyclorama_cluster::{Cluster, ClusterError};

use super::editor::Graph;
use super::messages::{self, Answer, FrameInfo, Message, Request};
use crate::tools;

const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// A longer wait would overflow the clock.
const MAX_TIMEOUT: Duration = Duration::from_secs(u32::MAX as u64);

/// Why the generic renderer did not do as it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The renderer gave this reason. If it refused a commit, the edits since the last one have been taken back.
    #[error("the renderer refused: {0}")]
    Refused(String),
    /// Another client has sent its graph since. A further commit takes the wall back.
    #[error("another application has taken the wall over")]
    Displaced,
    /// The renderer cannot be reached, or did not answer in time. A further commit tries again.
    #[error("{0}")]
    Unreachable(String),
}

impl From<ClusterError> for ClientError {
    fn from(error: ClusterError) -> Self {
        Self::Unreachable(error.to_string())
    }
}

/// A connection to one run of the renderer.
struct Session {
    connection: Connection,
    /// `None` says that the connection has closed.
    answers: flume::Receiver<Option<Value>>,
    /// Whether the renderer shows what was last committed.
    has_graph: bool,
}

/// A [`Graph`] that is shown by the generic renderer, `cyclorama graph view`.
///
/// It waits for a renderer that is not there yet, and sends the whole graph to one that has been restarted.
pub struct Client {
    /// How long a call waits for a renderer to appear, and then for its answer. At first a minute.
    pub patience: Duration,
    graph: Graph,
    name: String,
    cluster: Option<Cluster>,
    session: Option<Session>,
}

impl Client {
    /// For the renderer with that `--name`, which by default is `graph`: this user's on this machine or, given a
    /// folder of credentials, that cluster's. It is dialled at the first commit.
    pub fn new(name: &str, cluster: Option<&Path>) -> Result<Self, ClientError> {
        let patience = Duration::from_secs(60);
        let cluster = cluster.map(Cluster::open).transpose()?;
        Ok(Self { patience, graph: Graph::for_client(), name: name.to_owned(), cluster, session: None })
    }

    /// The graph, for editing.
    pub fn graph(&mut self) -> &mut Graph {
        self.graph.adopt_for_client();
        &mut self.graph
    }

    /// Sends the edits since the last commit, and returns the frame in which they all appear. So a loop of edits and
    /// commits runs at the wall's pace.
    pub fn commit(&mut self) -> Result<FrameInfo, ClientError> {
        self.send(true)
    }

    /// As [`Client::commit`], but returns once the edits are queued, with the latest frame. A frame takes all that are
    /// queued, and this waits only while 64 commits or 16 MiB are.
    pub fn commit_ahead(&mut self) -> Result<FrameInfo, ClientError> {
        self.send(false)
    }

    /// A group of the cluster's parameters, over those of the renderer's `--parameter`. Without a `host`, they are
    /// those of the renderer's host.
    pub fn parameters(&mut self, host: Option<&str>, group: &str) -> Result<BTreeMap<String, String>, ClientError> {
        match self.request(|_, _| Request::Parameters { host: host.map(Into::into), group: group.into() })? {
            Answer::Parameters { values } => Ok(values),
            other => Err(refusal(other)),
        }
    }

    /// Has the renderer's [tools](crate::tools) carry out a command, after all commits so far. In `render` that takes a
    /// frame, as a commit does.
    pub fn tools(&mut self, command: tools::Command) -> Result<tools::Status, ClientError> {
        match self.request(|_, _| Request::Tools { command: command.clone() })? {
            Answer::Tools { status } => Ok(status),
            other => Err(refusal(other)),
        }
    }

    fn send(&mut self, wait: bool) -> Result<FrameInfo, ClientError> {
        self.graph.adopt_for_client();
        let answer = self.request(|graph, has_graph| {
            let edits = if has_graph { Cow::Borrowed(graph.unsent()) } else { Cow::Owned(graph.edits_from_scratch()) };
            Request::Commit { edits, wait, camera: None }
        })?;
        match answer {
            Answer::Accepted { frame, .. } => {
                self.set_has_graph(true);
                self.graph.accept_unsent();
                return Ok(frame);
            }
            Answer::Refused { .. } => self.graph.undo_unsent(),
            // The edits are kept, and the next commit sends the whole graph.
            Answer::Displaced {} => self.set_has_graph(false),
            Answer::Parameters { .. } | Answer::Camera { .. } | Answer::Screenshot { .. } | Answer::Tools { .. } => {
                self.set_has_graph(false);
                self.graph.undo_unsent();
            }
        }
        Err(refusal(answer))
    }

    fn set_has_graph(&mut self, has_graph: bool) {
        if let Some(session) = &mut self.session {
            session.has_graph = has_graph;
        }
    }

    /// Sends the request that `make` builds from the graph and from whether the renderer has it, and awaits the answer.
    ///
    /// A session is kept only if it has answered, so no answer is ever taken for that of a later request.
    fn request(&mut self, make: impl Fn(&Graph, bool) -> Request<'_>) -> Result<Answer, ClientError> {
        let began = Instant::now();
        loop {
            let session = match self.session.take().map_or_else(|| self.connect(), Ok) {
                Ok(session) => session,
                Err(error @ (ClusterError::Unreachable { .. } | ClusterError::TimedOut(_))) => {
                    if began.elapsed() >= self.patience {
                        return Err(ClientError::Unreachable(format!("{error}; \"cyclorama graph view\" starts it")));
                    }
                    std::thread::sleep(RETRY_INTERVAL);
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            session.connection.send(&Message::new(make(&self.graph, session.has_graph)))?;
            match session.answers.recv_timeout(self.patience.min(MAX_TIMEOUT)) {
                Ok(Some(answer)) => {
                    let answer =
                        messages::read(&answer).map_err(|error| ClientError::Unreachable(error.to_string()))?;
                    self.session = Some(session);
                    return Ok(answer);
                }
                // The renderer has ended, and another may take its place.
                Ok(None) if began.elapsed() < self.patience => {}
                _ => return Err(ClusterError::TimedOut(format!("the renderer \"{}\"", self.name)).into()),
            }
        }
    }

    fn connect(&self) -> Result<Session, ClusterError> {
        // The channel has room for one answer and for the connection's end. A renderer that sends more is ignored.
        let (sender, answers) = flume::bounded(2);
        let receive = move |answer| {
            sender.try_send(answer).ok();
        };
        let connection = Connection::dial(&self.name, self.cluster.as_ref(), receive)?;
        Ok(Session { connection, answers, has_graph: false })
    }
}

fn refusal(answer: Answer) -> ClientError {
    match answer {
        Answer::Refused { message } => ClientError::Refused(message),
        Answer::Displaced {} => ClientError::Displaced,
        _ => ClientError::Refused("it answered another question".into()),
    }
}
