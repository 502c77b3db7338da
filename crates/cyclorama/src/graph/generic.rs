//! The generic renderer: a show whose coordinator takes its graph from one client after another.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cyclorama_cluster::ClusterError;
use cyclorama_cluster::service::Service;
use cyclorama_scene::{Edit, EditError, MAX_GRAPH_BYTES, Node, Source, Undo, bytes_of};

use super::batch::Batch;
use super::commit_queue::{CheckedCommit, CommitQueue, PendingRequest, Reply, ToolCall};
use super::editor::Graph;
use super::messages::{self, Answer, Message, MessageError, Request};
use super::renderer::GraphRenderer;
use super::replica::{Changes, Replica};
use super::shown::ShownGraph;
use crate::application::{Application, Frame, Startup};
use crate::camera::CameraChange;
use crate::delivery::Readiness;
use crate::error::Error;
use crate::input::Input;
use crate::screenshot::MissingDisplay;
use crate::tools;

/// How long a screenshot may take, with the frames that are queued before it.
const SCREENSHOT_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a renderer whose standard input has closed may take to end in good order.
const END_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Options {
    /// What applications know this renderer by
    #[arg(long, default_value = "graph")]
    name: String,
    /// A parameter for applications to read, unless the cluster's store has it
    #[arg(long, value_name = "GROUP.KEY=VALUE", value_parser = DefaultParameter::parse)]
    parameter: Vec<DefaultParameter>,
    /// Let "render" run on as "view" does, instead of drawing one frame for each commit
    #[arg(long)]
    free_running: bool,
    /// Leave the mouse and all keys but Escape to applications
    #[arg(long)]
    no_controls: bool,
    /// The geometry, textures or voxels that each node may keep on its GPU [default: what the GPU has room for]
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u32).range(4..))]
    memory_budget: Option<u32>,
    /// End when standard input is closed, and so with the program that holds it open
    #[arg(long)]
    end_with_stdin: bool,
}

/// A parameter from the command line.
#[derive(Clone)]
struct DefaultParameter {
    group: String,
    key: String,
    value: String,
}

impl DefaultParameter {
    fn parse(text: &str) -> Result<Self, &'static str> {
        const EXPECTED: &str = "expected GROUP.KEY=VALUE";
        let (name, value) = text.split_once('=').ok_or(EXPECTED)?;
        let (group, key) = name.rsplit_once('.').ok_or(EXPECTED)?;
        Ok(Self { group: group.into(), key: key.into(), value: value.into() })
    }
}

/// The application behind `cyclorama graph`.
pub struct Generic {
    service: Arc<Service>,
    queue: Arc<CommitQueue>,
    /// Whether each commit gets one frame, and no frame is drawn without one.
    is_in_lockstep: bool,
    /// How many commits the next frame takes. The camera has been moved for these, and for no later ones.
    due_count: usize,
    shown: ShownGraph,
    has_controls: bool,
}

/// What a remote control may ask of the generic renderer. The viewer's commands have the same form.
#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum RemoteCommand {
    Tools(tools::Command),
}

impl Application for Generic {
    type Options = Options;
    type Renderer = GraphRenderer;

    fn start(options: Options, startup: &mut Startup) -> Result<(Self, Replica), Error> {
        if options.end_with_stdin {
            std::thread::spawn(end_with_stdin);
        }
        startup.has_controls = !options.no_controls;
        startup.settings.smooths_edges = true;
        let registration = startup.registration.as_deref();
        let queue = Arc::<CommitQueue>::default();
        let for_links = queue.clone();
        let receive = move |caller, message| for_links.receive(caller, message);
        let service = Arc::new(Service::open(&options.name, registration, receive)?);

        let is_in_lockstep = !startup.is_live && !options.free_running;
        let handler = RequestHandler {
            service: Arc::downgrade(&service),
            queue: queue.clone(),
            graph: Graph::for_running_show(startup.settings.is_split_by_data),
            is_in_lockstep,
            host: registration.map(|registration| registration.cluster.host_name()),
            default_parameters: options.parameter,
        };
        std::thread::spawn(move || handler.run());
        startup.progress.suspend(|| tracing::info!("the renderer \"{}\" waits for an application", options.name));

        let mut shown = ShownGraph::new(startup.settings.is_split_by_data);
        match startup.has_controls {
            true => shown.tools.describe_keys(startup),
            false => shown.tools.set_menu_buttons(0),
        }

        let memory_budget = options.memory_budget.map(|megabytes| u64::from(megabytes) * 1_000_000);
        Ok((
            Self { service, queue, is_in_lockstep, due_count: 0, shown, has_controls: startup.has_controls },
            Replica::default().with_memory_budget(memory_budget),
        ))
    }

    fn is_ready(&mut self, timeout: Duration) -> bool {
        !self.is_in_lockstep || self.queue.has_commit(timeout)
    }

    fn change_camera(&mut self) -> Option<CameraChange> {
        let due = self.queue.due(if self.is_in_lockstep { 1 } else { usize::MAX });
        self.due_count = due.count;
        due.camera
    }

    fn update(&mut self, _: &Replica, frame: &Frame<'_>) -> Result<Changes, Error> {
        let commits = self.queue.take_for(frame, self.due_count);
        for Reply { caller, answer } in commits.replies {
            self.service.send(caller, &Message::new(answer));
        }
        commits.batches.into_iter().for_each(|batch| self.shown.follow(batch));
        if let Some(ToolCall { caller, command }) = commits.tool_call {
            let answer = match self.shown.run(command, frame) {
                Ok(status) => Answer::Tools { status },
                Err(error) => Answer::Refused { message: error.to_string() },
            };
            self.service.send(caller, &Message::new(answer));
        }
        Ok(Changes::new(self.shown.finish_frame(frame), frame, !self.is_in_lockstep)?)
    }

    fn takes_input(&mut self, input: &Input) -> bool {
        self.has_controls && self.shown.tools.takes_input(input)
    }

    fn obey(&mut self, command: serde_json::Value, _: bool, frame: &Frame<'_>) -> Result<serde_json::Value, Error> {
        if command.get("tools").is_none() {
            return Err("this show has no cues".into());
        }
        let RemoteCommand::Tools(command) =
            serde_json::from_value(command).map_err(cyclorama_files::with_plain_quotes)?;
        Ok(serde_json::to_value(self.shown.run(command, frame)?)?)
    }
}

impl Drop for Generic {
    fn drop(&mut self) {
        self.queue.close();
    }
}

/// The first signal stops the show, and the second ends a process that is still there.
fn end_with_stdin() {
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
    loop {
        signal_hook::low_level::raise(signal_hook::consts::SIGTERM).ok();
        std::thread::sleep(END_TIMEOUT);
    }
}

/// Why a request is refused. The client is sent the message.
#[derive(Debug, thiserror::Error)]
enum RequestError {
    #[error("a request came before the last one was answered")]
    Overlapping,
    #[error("a commit holds at most {} MiB", MAX_GRAPH_BYTES >> 20)]
    TooLarge,
    #[error("the renderer cannot reach the hub, which has the parameters")]
    NoHub,
    #[error("a client may not name a live address; give it to \"cyclorama view\", or in a show file")]
    Live,
    #[error("the ids from {} on are those of the tools; choose lower ones", tools::FIRST_ID)]
    ReservedId,
    #[error("{0}")]
    NotDelivered(String),
    #[error("{0}")]
    Camera(&'static str),
    #[error("the renderer has drawn no frame for the screenshot; it has ended, hangs, or only simulates its nodes")]
    NoScreenshot,
    #[error(transparent)]
    MissingDisplay(#[from] MissingDisplay),
    #[error(transparent)]
    Unreadable(#[from] MessageError),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
}

/// Checks requests and prepares their items off the frames' thread, against a copy of the graph that is ahead of the
/// frames' copy.
struct RequestHandler {
    service: Weak<Service>,
    queue: Arc<CommitQueue>,
    graph: Graph,
    is_in_lockstep: bool,
    /// What the cluster calls this machine. `None` without a cluster.
    host: Option<String>,
    default_parameters: Vec<DefaultParameter>,
}

impl RequestHandler {
    fn run(mut self) {
        while let Some(request) = self.queue.next_request() {
            let caller = request.caller;
            let answer = match self.handle(request) {
                Ok(Some(answer)) => answer,
                Ok(None) => continue,
                Err(error) => Answer::Refused { message: cyclorama_files::without_error_numbers(error) },
            };
            if let Some(service) = self.service.upgrade() {
                service.send(caller, &Message::new(answer));
            }
        }
    }

    /// Returns `None` if a frame is to give the answer.
    fn handle(&mut self, PendingRequest { caller, message }: PendingRequest) -> Result<Option<Answer>, RequestError> {
        let message = message.ok_or(RequestError::Overlapping)?;
        let (edits, wait, camera) = match messages::read(&message)? {
            Request::Parameters { host, group } => return self.parameters(host, &group).map(Some),
            Request::Camera {} => return Ok(Some(Answer::Camera { camera: self.queue.camera() })),
            Request::Screenshot {} => return self.screenshot().map(Some),
            Request::Tools { command } => {
                self.queue.push_tool_call(ToolCall { caller, command });
                return Ok(None);
            }
            Request::Commit { edits, wait, camera } => (edits.into_owned(), wait, camera),
        };
        drop(message);

        let takes_over = matches!(edits.first(), Some(Edit::Clear {}));
        if !takes_over && !self.queue.is_owner(caller) {
            return Ok(Some(Answer::Displaced {}));
        }
        let bytes = bytes_of(&edits);
        if bytes > MAX_GRAPH_BYTES {
            return Err(RequestError::TooLarge);
        }
        if edits.iter().any(names_live_address) {
            return Err(RequestError::Live);
        }
        if edits.iter().any(|edit| matches!(edit, Edit::Add { id, .. } if *id >= tools::FIRST_ID)) {
            return Err(RequestError::ReservedId);
        }
        if let Some(pose) = camera {
            pose.check().map_err(RequestError::Camera)?;
        }
        self.graph.edit(edits)?;

        let mut batch = self.graph.take_unsent();
        if let Err(error) = self.deliver(&batch) {
            self.graph.take_back(batch);
            return Err(error);
        }
        // It can no longer be taken back, so the arrays that it replaces need not wait in the queue.
        batch.undo = Undo::default();
        Ok(self.queue.push(caller, CheckedCommit { batch, bytes, camera, waits_for_frame: wait }))
    }

    fn screenshot(&self) -> Result<Answer, RequestError> {
        let (sender, receiver) = flume::bounded(1);
        self.queue.push_screenshot(sender);
        let displays = receiver.recv_timeout(SCREENSHOT_TIMEOUT).map_err(|_| RequestError::NoScreenshot)??;
        Ok(Answer::Screenshot { displays })
    }

    /// Waits until every node has the batch's items. In lockstep no frame is drawn meanwhile, so the nodes open them in the
    /// frame that shows them.
    fn deliver(&self, batch: &Batch) -> Result<(), RequestError> {
        if self.is_in_lockstep || batch.assets.is_empty() {
            return Ok(());
        }
        match self.queue.deliver(&batch.assets) {
            Some(Readiness::Failed(cause)) => Err(RequestError::NotDelivered(cause)),
            _ => Ok(()),
        }
    }

    /// The cluster's parameters, over those of the command line.
    fn parameters(&self, host: Option<String>, group: &str) -> Result<Answer, RequestError> {
        let mut values = BTreeMap::new();
        for parameter in self.default_parameters.iter().filter(|parameter| parameter.group == group) {
            values.insert(parameter.key.clone(), parameter.value.clone());
        }
        if let Some(own_host) = &self.host {
            let hub = self.service.upgrade().and_then(|service| service.hub()).ok_or(RequestError::NoHub)?;
            for parameter in hub.get(&[host.as_ref().unwrap_or(own_host), group])? {
                if let Some(value) = parameter.value {
                    values.insert(parameter.key, value);
                }
            }
        }
        Ok(Answer::Parameters { values })
    }
}

/// A live address would let a client call any address from this machine, and look at its screens and its cameras.
fn names_live_address(edit: &Edit) -> bool {
    let (Edit::Add { node: Node::Item(item), .. } | Edit::Set { node: Node::Item(item), .. }) = edit else {
        return false;
    };
    matches!(item.source, Some(Source::Live(_)))
}
