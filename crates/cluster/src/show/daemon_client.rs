//! The coordinator's dealings with one host's daemon, on a thread of its own: finding the daemon, asking it to run the
//! show's nodes, serving it files, and doing all that again whenever the host has been away.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cyclorama_files::JoinedFiles;
use serde_bytes::ByteBuf;

use super::messages::{HostEvent, ShowFile};
use crate::address::Address;
use crate::content::Content;
use crate::credentials::Cluster;
use crate::daemon::{self, CHUNK_BYTES, Chunk, FromDaemon, ShowRequest, StreamRequest, ToDaemon};
use crate::error::{ClusterError, LastError};
use crate::hub::{ClientSource, Registration};
use crate::link::{Link, LinkEvent};
use crate::stream::upload;
use crate::supervisor::{SupervisorCommand, SupervisorEvent};

const RETRY_INTERVAL: Duration = Duration::from_millis(200);
/// The wait after a failure that is unlikely to pass by itself.
const SLOW_RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// A show that was just killed holds its displays until its heartbeat lapses.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(2);

/// What a daemon's client, or the coordinator's own supervisor, reports.
pub(super) enum HostReport {
    Supervisor(SupervisorEvent),
    Host { name: String, event: HostEvent },
}

enum Event {
    /// Something happened on the link that this attempt to dial made.
    Link {
        attempt: u64,
        event: LinkEvent<FromDaemon>,
    },
    /// The last bytes of that file are about to go into its stream.
    StreamEnding(Content),
    /// A stream for a file cannot be opened, for this reason.
    NoStream(ClusterError),
    Supervisor(SupervisorCommand),
    SetFiles {
        edition: u64,
        files: Vec<ShowFile>,
    },
    /// The sender is dropped when the host has ended its nodes.
    EndShow(flume::Sender<()>),
}

/// Why a host's daemon cannot be dialled.
#[derive(Debug, thiserror::Error)]
enum DialError {
    #[error("the hub knows no daemon on host \"{0}\"; start \"cyclorama daemon --name {0}\" there, or read its log")]
    Unknown(String),
    #[error(transparent)]
    Link(#[from] ClusterError),
}

/// Why a file cannot be sent to a host.
#[derive(Debug, thiserror::Error)]
enum FileError {
    #[error("the show no longer has it")]
    NotShared,
    #[error("the coordinator's {} has changed since the show began; start the show again", .0.display())]
    Changed(PathBuf),
    #[error("the coordinator cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
}

impl FileError {
    fn changed(path: &Path) -> Self {
        // A prepared model is shared by its descriptor, which is a link to its name.
        Self::Changed(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }
}

pub(super) struct DaemonClient {
    events: flume::Sender<Event>,
    is_connected: Arc<AtomicBool>,
}

impl DaemonClient {
    /// `on_report` is called on another thread.
    pub fn start(
        registration: &Registration,
        host: &str,
        request: ShowRequest,
        files: Vec<ShowFile>,
        on_report: impl Fn(HostReport) + Send + 'static,
    ) -> Self {
        let (sender, events) = flume::unbounded();
        let is_connected = Arc::new(AtomicBool::new(false));
        let mut worker = Worker {
            cluster: registration.cluster.clone(),
            hub: registration.client_source(),
            host: host.to_owned(),
            address: None,
            request,
            sources: HashMap::new(),
            on_report,
            sender: sender.clone(),
            events,
            is_connected: is_connected.clone(),
            last_error: LastError::default(),
            last_stream_error: LastError::default(),
        };
        worker.set_files(0, files);
        std::thread::spawn(move || worker.run());
        Self { events: sender, is_connected }
    }

    /// Sends a command to the show's supervisor on that host.
    pub fn send(&self, command: SupervisorCommand) {
        self.events.send(Event::Supervisor(command)).ok();
    }

    pub fn set_files(&self, edition: u64, files: Vec<ShowFile>) {
        self.events.send(Event::SetFiles { edition, files }).ok();
    }

    /// Returns a receiver that disconnects once the host has ended its nodes, or `None` for a host that is away. Such a
    /// host ends its nodes by itself.
    pub fn end_show(&self) -> Option<flume::Receiver<()>> {
        let (sender, ended) = flume::bounded(0);
        self.events.send(Event::EndShow(sender)).ok();
        self.is_connected.load(Ordering::Acquire).then_some(ended)
    }
}

struct Worker<F> {
    cluster: Cluster,
    hub: ClientSource,
    host: String,
    /// The daemon's last known address, for when the hub is down.
    address: Option<Address>,
    request: ShowRequest,
    /// Where the coordinator has each of the files that the host needs.
    sources: HashMap<Content, JoinedFiles>,
    on_report: F,
    sender: flume::Sender<Event>,
    events: flume::Receiver<Event>,
    is_connected: Arc<AtomicBool>,
    last_error: LastError,
    last_stream_error: LastError,
}

/// The state of one link to the daemon.
struct Connection {
    link: Link,
    opened_at: Instant,
    /// When to send the show's request, or to send it again.
    request_at: Option<Instant>,
    /// The file that was asked for last, if it has been sent to its end.
    last_whole_file: Option<Content>,
}

impl<F: Fn(HostReport)> Worker<F> {
    /// Runs until the show ends.
    fn run(mut self) {
        for attempt in 0.. {
            match self.dial(attempt) {
                Ok(link) => {
                    self.is_connected.store(true, Ordering::Release);
                    let flow = self.serve(link, attempt);
                    self.is_connected.store(false, Ordering::Release);
                    if flow.is_break() {
                        return;
                    }
                }
                Err(error) if self.last_error.replace(&error) => self.report(HostEvent::Unreachable(error.to_string())),
                Err(_) => {}
            }

            // Keep the request up to date until the next attempt.
            let retry_at = Instant::now() + RETRY_INTERVAL;
            while let Ok(event) = self.events.recv_deadline(retry_at) {
                match event {
                    Event::EndShow(_) => return,
                    Event::Supervisor(SupervisorCommand::Keep(nodes)) => self.request.nodes = nodes,
                    Event::SetFiles { edition, files } => self.set_files(edition, files),
                    Event::Supervisor(_) | Event::Link { .. } | Event::StreamEnding(_) | Event::NoStream(_) => {}
                }
            }
        }
    }

    fn dial(&mut self, attempt: u64) -> Result<Link, DialError> {
        let components = self.hub.client().and_then(|hub| hub.components().ok()).unwrap_or_default();
        let mut on_host = components.into_iter().filter(|(_, component)| component.host == self.host);
        if let Some(listed) = on_host.find_map(|(_, component)| component.address) {
            self.address = Some(listed);
        }
        let address = self.address.as_ref().ok_or_else(|| DialError::Unknown(self.host.clone()))?;
        let sender = self.sender.clone();
        Ok(daemon::dial(&self.cluster, &self.host, address, move |event| {
            sender.send(Event::Link { attempt, event }).ok();
        })?)
    }

    /// Serves one link until it closes. Breaks if the show has ended.
    fn serve(&mut self, link: Link, attempt: u64) -> ControlFlow<()> {
        let opened_at = Instant::now();
        let mut connection = Connection { link, opened_at, request_at: Some(opened_at), last_whole_file: None };
        let mut ending = None;
        loop {
            let is_due = connection.request_at.take_if(|at| *at <= Instant::now()).is_some();
            if is_due && ending.is_none() {
                connection.link.notify(&ToDaemon::RunShow(self.request.clone()));
            }
            let Ok(event) = self.events.recv_timeout(RETRY_INTERVAL) else { continue };
            match event {
                Event::Link { attempt: earlier, .. } if earlier != attempt => {}
                Event::Link { event: LinkEvent::Message(message), .. } => self.on_message(&mut connection, message)?,
                Event::Link { event: LinkEvent::Closed, .. } if ending.is_some() => return ControlFlow::Break(()),
                Event::Link { event: LinkEvent::Closed, .. } => return ControlFlow::Continue(()),
                Event::StreamEnding(file) => connection.last_whole_file = Some(file),
                Event::NoStream(error) => {
                    if self.last_stream_error.replace(&error) {
                        tracing::warn!("files travel more slowly than they could: {error}");
                    }
                    connection.link.notify(&ToDaemon::NoStream);
                }
                Event::Supervisor(SupervisorCommand::Keep(nodes)) => {
                    self.request.nodes = nodes;
                    connection.request_at = Some(Instant::now());
                }
                Event::Supervisor(command) => connection.link.notify(&ToDaemon::Supervisor(command)),
                Event::SetFiles { edition, files } => {
                    self.set_files(edition, files);
                    connection.request_at = Some(Instant::now());
                }
                Event::EndShow(sender) => {
                    ending = Some(sender);
                    connection.link.notify(&ToDaemon::EndShow);
                }
            }
        }
    }

    /// Breaks if the show has ended.
    fn on_message(&mut self, connection: &mut Connection, message: FromDaemon) -> ControlFlow<()> {
        match message {
            FromDaemon::Refused { cause, is_busy } => {
                connection.request_at =
                    Some(Instant::now() + if is_busy { RETRY_INTERVAL } else { SLOW_RETRY_INTERVAL });
                let may_pass = is_busy && connection.opened_at.elapsed() <= HANDOVER_TIMEOUT;
                if !may_pass && self.last_error.replace(&cause) {
                    self.report(HostEvent::Refused(format!("host \"{}\" refuses the show: {cause}", self.host)));
                }
            }
            FromDaemon::FetchFailed(cause) => {
                // A host that fails on a whole file may have found another hash, and then the cause lies here.
                let changed = connection.last_whole_file.take().and_then(|file| self.check_unchanged(file).err());
                let cause = changed.map_or(cause, |error| error.to_string());
                self.report(HostEvent::Unreachable(format!("on host \"{}\", {cause}", self.host)));
                connection.request_at = Some(Instant::now() + SLOW_RETRY_INTERVAL);
            }
            FromDaemon::RequestChunk(file, offset) => {
                connection.last_whole_file = (file.len.saturating_sub(offset) <= CHUNK_BYTES).then_some(file);
                let bytes = self.read_chunk(file, offset).map_err(|error| error.to_string());
                connection.link.notify(&ToDaemon::Chunk(Chunk { file, offset, bytes }));
            }
            FromDaemon::RequestStream(file, offset) => {
                connection.last_whole_file = None;
                self.stream_file(connection, file, offset);
            }
            FromDaemon::Fetching(done, total) => self.report(HostEvent::Fetching { done, total }),
            FromDaemon::HasFiles(edition) => {
                self.last_error.clear();
                self.report(HostEvent::HasFiles(edition));
            }
            FromDaemon::Supervisor(event) => (self.on_report)(HostReport::Supervisor(event)),
            FromDaemon::Log(node, line) => self.report(HostEvent::Log { node, line }),
            FromDaemon::ShowEnded => {
                connection.link.close();
                return ControlFlow::Break(());
            }
            FromDaemon::Echo => {}
        }
        ControlFlow::Continue(())
    }

    fn report(&self, event: HostEvent) {
        (self.on_report)(HostReport::Host { name: self.host.clone(), event });
    }

    fn set_files(&mut self, edition: u64, files: Vec<ShowFile>) {
        let listed = |is_used_early: bool| {
            files.iter().filter(|file| file.is_used_early == is_used_early).map(|file| file.content).collect()
        };
        self.request.edition = edition;
        self.request.files = listed(false);
        self.request.later_files = listed(true);
        self.sources = files.into_iter().map(|file| (file.content, file.source)).collect();
    }

    /// Uploads the rest of one of the show's own files, on another thread. After any failure the host asks for chunks,
    /// and so learns of a cause that lies here.
    fn stream_file(&self, connection: &Connection, file: Content, offset: u64) {
        let (Some(source), Some(address)) = (self.sources.get(&file), self.address.clone()) else {
            return connection.link.notify(&ToDaemon::NoStream);
        };
        let rest = source.reader(offset).take(file.len.saturating_sub(offset));
        let cluster = self.cluster.clone();
        let host = self.host.clone();
        let request = StreamRequest::File { show: self.request.id, file, offset };
        let events = self.sender.clone();
        std::thread::spawn(move || match daemon::dial_stream(&cluster, &host, &address, &request) {
            Ok(stream) => drop(upload(stream, FileReader { rest, file, events })),
            Err(error) => drop(events.send(Event::NoStream(error))),
        });
    }

    /// Only the show's own files are served.
    fn read_chunk(&self, file: Content, offset: u64) -> Result<ByteBuf, FileError> {
        let source = self.sources.get(&file).ok_or(FileError::NotShared)?;
        let mut bytes = vec![0; file.len.saturating_sub(offset).min(CHUNK_BYTES) as usize];
        let path = source.path_at(offset);
        match source.reader(offset).read_exact(&mut bytes) {
            Ok(()) => Ok(bytes.into()),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(FileError::changed(path)),
            Err(cause) => Err(FileError::Unreadable { path: path.to_owned(), cause }),
        }
    }

    /// Fails if a file can be read, and no longer has the hash with which it was shared.
    fn check_unchanged(&self, file: Content) -> Result<(), FileError> {
        match self.sources.get(&file) {
            Some(source) if Content::of_reader(source.reader(0)).is_ok_and(|now| now != file) => {
                Err(FileError::changed(source.path_at(0)))
            }
            _ => Ok(()),
        }
    }
}

/// Reads a file for its stream, up to the length with which it was shared.
struct FileReader<R> {
    rest: io::Take<R>,
    file: Content,
    events: flume::Sender<Event>,
}

impl<R: Read> Read for FileReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.rest.read(buffer)?;
        if len > 0 && self.rest.limit() == 0 {
            self.events.send(Event::StreamEnding(self.file)).ok();
        }
        Ok(len)
    }
}
