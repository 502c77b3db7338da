//! A program's link to the generic renderer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use ciborium::Value;
use cyclorama_cluster::service::Connection;
use cyclorama_cluster::{Cluster, ClusterError};

use super::messages::{self, Answer, Message, Request};
use super::{FrameInfo, Graph};

const RETRY: Duration = Duration::from_millis(100);
/// A longer wait would overflow the clock.
const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);

/// Why the generic renderer did not do as it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// It gave this reason. If it refused a commit, the edits since the last one have been taken back.
    #[error("the renderer refused: {0}")]
    Refused(String),
    /// Another client has sent its graph since. A further commit takes the wall back.
    #[error("another application has taken the wall over")]
    Displaced,
    /// It cannot be reached, or did not answer in time. A further commit tries again.
    #[error("{0}")]
    Unreachable(String),
}

impl From<ClusterError> for ClientError {
    fn from(error: ClusterError) -> Self {
        Self::Unreachable(error.to_string())
    }
}

struct Line {
    connection: Connection,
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
    line: Option<Line>,
}

impl Client {
    /// For the renderer with that `--name`, which by default is `graph`: this user's on this machine or, given a
    /// folder of credentials, that cluster's. It is dialled at the first commit.
    pub fn new(name: &str, cluster: Option<&Path>) -> Result<Self, ClientError> {
        let (patience, cluster) = (Duration::from_secs(60), cluster.map(Cluster::open).transpose()?);
        Ok(Self { patience, graph: Graph::for_client(), name: name.to_owned(), cluster, line: None })
    }

    /// The graph, for editing.
    pub fn graph(&mut self) -> &mut Graph {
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
        match self.ask(|_, _| Request::Parameters { host: host.map(Into::into), group: group.into() })? {
            Answer::Parameters { values } => Ok(values),
            other => Err(refusal(other)),
        }
    }

    fn send(&mut self, wait: bool) -> Result<FrameInfo, ClientError> {
        let answer = self.ask(|graph, has_graph| {
            let edits = if has_graph { Cow::Borrowed(graph.unsent()) } else { Cow::Owned(graph.whole()) };
            Request::Commit { edits, wait }
        })?;
        if !matches!(answer, Answer::Refused { .. }) {
            self.line.iter_mut().for_each(|line| line.has_graph = matches!(answer, Answer::Accepted { .. }));
        }
        if !matches!(answer, Answer::Displaced {}) {
            self.graph.settle(matches!(answer, Answer::Accepted { .. }));
        }
        match answer {
            Answer::Accepted { frame } => Ok(frame),
            other => Err(refusal(other)),
        }
    }

    /// A line is kept only if it has answered, so no answer is ever taken for that of a later request.
    fn ask(&mut self, request: impl Fn(&Graph, bool) -> Request<'_>) -> Result<Answer, ClientError> {
        let begun = Instant::now();
        loop {
            let line = match self.line.take().map_or_else(|| self.dial(), Ok) {
                Ok(line) => line,
                Err(error @ (ClusterError::Unreachable { .. } | ClusterError::Silent(_))) => {
                    if begun.elapsed() >= self.patience {
                        return Err(ClientError::Unreachable(format!("{error}; \"cyclorama graph view\" starts it")));
                    }
                    std::thread::sleep(RETRY);
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            line.connection.send(&Message::new(request(&self.graph, line.has_graph)))?;
            match line.answers.recv_timeout(self.patience.min(FOR_EVER)) {
                Ok(Some(answer)) => {
                    let answer = messages::read(&answer).map_err(ClientError::Unreachable)?;
                    self.line = Some(line);
                    return Ok(answer);
                }
                Ok(None) if begun.elapsed() < self.patience => {}
                _ => return Err(ClusterError::Silent(format!("the renderer \"{}\"", self.name)).into()),
            }
        }
    }

    fn dial(&self) -> Result<Line, ClusterError> {
        let (sender, answers) = flume::bounded(2);
        let connection = Connection::dial(&self.name, self.cluster.as_ref(), move |heard| _ = sender.try_send(heard))?;
        Ok(Line { connection, answers, has_graph: false })
    }
}

fn refusal(answer: Answer) -> ClientError {
    match answer {
        Answer::Refused { message } => ClientError::Refused(message),
        Answer::Displaced {} => ClientError::Displaced,
        _ => ClientError::Refused("it answered another question".into()),
    }
}
