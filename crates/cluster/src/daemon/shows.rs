//! The shows that run nodes on this host.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::files::{Answer, CheckedFile, FetchError, Fetched, FileStream, Files, Route, make_private_folder};
use super::login::Login;
use super::logs::Logs;
use super::messages::{FromDaemon, ShowRequest, ToDaemon};
use super::programs::{AllowList, BuildError};
use crate::content::Content;
use crate::environment::{FILES_VARIABLE, HOST_VARIABLE};
use crate::link::{Link, LinkEvent};
use crate::supervisor::{Exit, Network, NodeSpec, Supervisor, SupervisorCommand, SupervisorEvent, SupervisorOptions};
use crate::util::{lock, random};

/// A show whose coordinator is out of reach is kept for this long. Its nodes with windows wait a minute for that
/// coordinator or for another, and then end by themselves.
const ORPHAN_TIMEOUT: Duration = Duration::from_secs(65);
/// How often the shows' files are looked at, in case somebody has deleted or changed one.
const FILE_CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// What the host gives every show.
pub(super) struct HostSetup {
    pub name: String,
    pub network: Network,
    pub allowed: AllowList,
    pub files: Files,
    pub logs: Logs,
    pub login: Login,
}

/// What came of fetching a show's files.
pub(super) struct FetchResult {
    id: u64,
    result: Result<Fetched, FetchError>,
}

/// A thread that fetches a show's files.
struct Fetch {
    id: u64,
    /// The one file that it fetches, if that is among those which nodes use while they arrive.
    later_file: Option<Content>,
    answers: flume::Sender<Answer>,
}

/// Why the host will not run a show.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error("display \"{display}\" is in use by the show {show}; end that first, with \"cyclorama stop\"")]
    DisplayInUse { display: String, show: String },
}

struct Show {
    request: ShowRequest,
    /// The id of the coordinator's present link.
    caller: u64,
    /// The coordinator's present link, which the supervisor's threads use too.
    link: Arc<Mutex<Link>>,
    supervisor: Supervisor,
    /// The show's files that this host has.
    files: Vec<CheckedFile>,
    fetch: Option<Fetch>,
    /// When the link to the coordinator closed, unless there is a new one.
    orphaned_at: Option<Instant>,
}

impl Show {
    fn start_nodes(&self) {
        lock(&self.link).notify(&FromDaemon::HasFiles(self.request.edition));
        self.supervisor.send(SupervisorCommand::Keep(self.request.nodes.clone()));
    }

    fn orphan(&mut self) {
        self.supervisor.send(SupervisorCommand::Pause);
        self.fetch = None;
        self.orphaned_at.get_or_insert_with(Instant::now);
    }

    /// Forgets the files that were deleted or changed, and returns whether there were any.
    fn forget_lost_files(&mut self, files: &Files) -> bool {
        let count = self.files.len();
        self.files.retain(|file| files.is_unchanged(file));
        self.files.len() < count
    }

    /// Returns the first display that this show and another both want.
    fn contested_display<'a>(&self, other: &'a ShowRequest) -> Option<&'a String> {
        if other.id == self.request.id {
            return None;
        }
        let is_ours = |display: &&String| self.request.nodes.iter().any(|node| node.spec.displays.contains(display));
        other.nodes.iter().flat_map(|node| &node.spec.displays).find(is_ours)
    }
}

pub(super) struct Shows {
    host: HostSetup,
    on_fetched: Arc<dyn Fn(FetchResult) + Send + Sync>,
    files_checked_at: Instant,
    shows: Vec<Show>,
}

impl Shows {
    /// `on_fetched` is called on other threads, and must have its argument passed to [`Self::on_fetched`].
    pub fn new(host: HostSetup, on_fetched: impl Fn(FetchResult) + Send + Sync + 'static) -> Self {
        Self { host, on_fetched: Arc::new(on_fetched), files_checked_at: Instant::now(), shows: Vec::new() }
    }

    pub fn on_link_event(&mut self, caller: u64, link: &Link, event: LinkEvent<ToDaemon>) {
        let show = self.shows.iter_mut().find(|show| show.caller == caller);
        match (event, show) {
            (LinkEvent::Message(ToDaemon::RunShow(request)), _) => {
                if let Err(refusal) = self.run(caller, link, request) {
                    let is_busy = matches!(refusal, Refusal::DisplayInUse { .. });
                    link.notify(&FromDaemon::Refused { cause: refusal.to_string(), is_busy });
                }
            }
            (LinkEvent::Message(ToDaemon::EndShow), _) => {
                self.end(|show| show.caller == caller, "has ended");
                link.notify(&FromDaemon::ShowEnded);
            }
            (LinkEvent::Message(ToDaemon::Echo(_)), _) => link.notify(&FromDaemon::Echo),
            (LinkEvent::Message(ToDaemon::Supervisor(command)), Some(show)) => show.supervisor.send(command),
            (LinkEvent::Message(ToDaemon::Chunk(chunk)), Some(Show { fetch: Some(fetch), .. })) => {
                fetch.answers.send(Answer::Chunk(chunk)).ok();
            }
            (LinkEvent::Message(ToDaemon::NoStream), Some(Show { fetch: Some(fetch), .. })) => {
                fetch.answers.send(Answer::NoStream).ok();
            }
            (LinkEvent::Closed, Some(show)) => show.orphan(),
            _ => {}
        }
    }

    pub fn on_stream(&self, show_id: u64, stream: FileStream) {
        if let Some(Show { fetch: Some(fetch), .. }) = self.shows.iter().find(|show| show.request.id == show_id) {
            fetch.answers.send(Answer::Stream(stream)).ok();
        }
    }

    pub fn on_fetched(&mut self, FetchResult { id, result }: FetchResult) {
        let awaits_it = |show: &Show| show.fetch.as_ref().is_some_and(|fetch| fetch.id == id);
        let Some(index) = self.shows.iter().position(awaits_it) else { return };
        let show = &mut self.shows[index];
        show.fetch = None;
        match result {
            Ok(fetched) => {
                show.files.extend(fetched.files);
                self.fetch_missing_files(index);
            }
            Err(error) => {
                let cause = format!("a file cannot be put in {}: {error}", self.host.files.folder.display());
                lock(&show.link).notify(&FromDaemon::FetchFailed(cause));
            }
        }
    }

    /// Does what is due with the passing of time.
    pub fn tick(&mut self) {
        for show in self.shows.iter_mut().filter(|show| lock(&show.link).is_closed()) {
            show.orphan();
        }
        self.end(|show| show.orphaned_at.is_some_and(|since| since.elapsed() > ORPHAN_TIMEOUT), "is out of reach");
        if self.files_checked_at.elapsed() >= FILE_CHECK_INTERVAL {
            self.replace_lost_files();
            self.files_checked_at = Instant::now();
        }
    }

    /// Nodes that run have their files open, but a node that is restarted must find them again.
    fn replace_lost_files(&mut self) {
        for index in 0..self.shows.len() {
            let show = &mut self.shows[index];
            if show.fetch.is_none() && show.orphaned_at.is_none() && show.forget_lost_files(&self.host.files) {
                let folder = self.host.files.folder.display();
                self.host.logs.info(format!("files in {folder} were deleted or changed, and are fetched again"));
                show.supervisor.send(SupervisorCommand::Pause);
                self.fetch_missing_files(index);
            }
        }
    }

    fn end(&mut self, should_end: impl Fn(&Show) -> bool, reason: &str) {
        for show in self.shows.extract_if(.., |show| should_end(show)) {
            self.host.logs.info(format!("the show {} {reason}, so its nodes end", show.request.title));
        }
    }

    /// Begins a show, or brings one that runs up to date with its request.
    fn run(&mut self, caller: u64, link: &Link, request: ShowRequest) -> Result<(), Refusal> {
        // A new show needs its program here, and any show needs displays that no show with a coordinator uses.
        let is_known = self.shows.iter().any(|show| show.request.id == request.id);
        let new_program = if is_known { None } else { Some(self.host.allowed.find_build(&request)?) };
        for show in self.shows.iter().filter(|show| show.orphaned_at.is_none()) {
            if let Some(display) = show.contested_display(&request) {
                return Err(Refusal::DisplayInUse { display: display.clone(), show: show.request.title.clone() });
            }
        }

        // Orphaned shows hand over their nodes, or else give up the displays.
        let has_taken_over = !is_known && self.take_over(&request);
        self.end(|show| show.contested_display(&request).is_some(), "is out of reach");
        if !has_taken_over && let Some(program) = new_program {
            self.host.logs.info(format!("the show {} begins", request.title));
            let link = Arc::new(Mutex::new(link.clone()));
            let supervisor = self.host.start_supervisor(program, &link, &request);
            let request = request.clone();
            self.shows.push(Show {
                request,
                caller,
                link,
                supervisor,
                files: Vec::new(),
                fetch: None,
                orphaned_at: None,
            });
        }

        let Some(index) = self.shows.iter().position(|show| show.request.id == request.id) else { return Ok(()) };
        let show = &mut self.shows[index];
        *lock(&show.link) = link.clone();
        show.request = request;
        show.caller = caller;
        show.orphaned_at = None;
        show.forget_lost_files(&self.host.files);
        self.fetch_missing_files(index);
        Ok(())
    }

    /// Gives a new show the nodes of an orphaned one, with their open windows, if it runs the same build on the same
    /// nodes. Returns whether there was such a show.
    fn take_over(&mut self, request: &ShowRequest) -> bool {
        let fits = |show: &&mut Show| {
            let old = &show.request;
            show.orphaned_at.is_some()
                && old.build == request.build
                && old.program == request.program
                && old.nodes == request.nodes
        };
        let Some(show) = self.shows.iter_mut().find(fits) else { return false };
        self.host.logs.info(format!("the show {} takes over the nodes of {}", request.title, show.request.title));
        show.request = request.clone();
        show.supervisor.change_coordinator();
        true
    }

    /// Fetches the files that a show lacks, on another thread. Its nodes are started when it has all but its later files.
    /// Those then come one by one, and give way whenever another file is needed.
    fn fetch_missing_files(&mut self, index: usize) {
        let requests = self.shows.iter().map(|show| &show.request);
        let in_use =
            Vec::from_iter(requests.flat_map(|request| request.files.iter().chain(&request.later_files)).copied());
        let show = &mut self.shows[index];
        let wanted = HashSet::<&Content>::from_iter(show.request.files.iter().chain(&show.request.later_files));
        // A file that the show has given up may be trimmed.
        show.files.retain(|file| wanted.contains(&file.content));
        let held = HashSet::<Content>::from_iter(show.files.iter().map(|file| file.content));

        let mut missing = Vec::from_iter(&HashSet::from_iter(show.request.files.iter().copied()) - &held);
        let mut later_file = None;
        if missing.is_empty() {
            show.start_nodes();
            later_file = show.request.later_files.iter().copied().find(|file| !held.contains(file));
            show.fetch.take_if(|fetch| later_file.is_none() || fetch.later_file != later_file);
            if later_file.is_none() || show.fetch.is_some() {
                return;
            }
            missing.extend(later_file);
        }

        let id = random();
        let (sender, answers) = flume::unbounded();
        show.fetch = Some(Fetch { id, later_file, answers: sender });
        let route = if show.request.streams_files { Route::Streams } else { Route::Chunks };
        let link = lock(&show.link).clone();
        let files = self.host.files.clone();
        let logs = self.host.logs.clone();
        let on_fetched = self.on_fetched.clone();
        std::thread::spawn(move || {
            files.trim(&in_use);
            let result = files.fetch(&missing, route, |message| link.notify(&message), &answers);
            if let Ok(fetched) = &result {
                let total: u64 = missing.iter().map(|content| content.len).sum();
                logs.info(format!("received {} of the show's {total} bytes", fetched.received_bytes));
            }
            on_fetched(FetchResult { id, result });
        });
    }
}

impl HostSetup {
    /// Starts a supervisor whose events, and whose nodes' output, go to the log and to the coordinator.
    fn start_supervisor(&self, program: PathBuf, link: &Arc<Mutex<Link>>, request: &ShowRequest) -> Supervisor {
        let prepare = Box::new({
            let host = self.name.clone();
            let folder = self.files.folder.clone();
            let logs = self.logs.clone();
            let login = self.login;
            let link = link.clone();
            move |node: &NodeSpec, command: &mut Command| {
                // The node's sockets go in this folder. If it cannot be made, the node says why.
                make_private_folder(&std::env::temp_dir()).ok();
                login.apply(command);
                command.env(HOST_VARIABLE, &host).env(FILES_VARIABLE, &folder);
                let name = node.name.clone();
                let link = link.clone();
                let on_line = move |line: &str| lock(&link).notify(&FromDaemon::Log(name.clone(), line.into()));
                logs.capture(&node.name, command, on_line)
            }
        });
        let options = SupervisorOptions { program, is_near: false, network: Some(self.network.clone()), prepare };

        let logs = self.logs.clone();
        let link = link.clone();
        let nodes = request.nodes.clone();
        Supervisor::start(options, move |event| {
            let name = nodes.iter().find(|node| node.index == event.node()).map_or("", |node| &node.spec.name);
            let what_happened = match &event {
                SupervisorEvent::Started { pid, .. } => format!("runs as process {pid}"),
                SupervisorEvent::Ended { exit: Exit::Silent, .. } => "was dismissed by its coordinator".into(),
                SupervisorEvent::Ended { exit, .. } => exit.to_string(),
            };
            logs.info(format!("node \"{name}\" {what_happened}"));
            lock(&link).notify(&FromDaemon::Supervisor(event));
        })
    }
}
