//! The generic renderer: a show whose coordinator takes its graph from one client after another.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ciborium::Value;
use cyclorama_cluster::service::{Caller, Service};
use cyclorama_scene::graph::{MAX_GRAPH_BYTES, bytes_of};

use super::desk::Desk;
use super::messages::{self, Answer, Message, Request};
use super::{Changes, Edit, Graph, GraphRenderer, Replica};
use crate::{Application, Error, Frame, Startup};

/// A group, a key and a value.
type Preset = (String, String, String);

#[derive(clap::Args)]
pub struct Options {
    /// What applications know this renderer by
    #[arg(long, default_value = "graph")]
    name: String,
    /// A parameter for applications to read, unless the cluster's store has it
    #[arg(long, value_name = "GROUP.KEY=VALUE", value_parser = preset)]
    parameter: Vec<Preset>,
    /// Let "render" run on as "view" does, instead of drawing one frame for each commit
    #[arg(long)]
    free_running: bool,
    /// Leave the mouse and all keys but Escape to applications
    #[arg(long)]
    no_controls: bool,
}

fn preset(text: &str) -> Result<Preset, &'static str> {
    let parts = text.split_once('=').and_then(|(name, value)| Some((name.rsplit_once('.')?, value)));
    parts.map(|((group, key), value)| (group.into(), key.into(), value.into())).ok_or("expected GROUP.KEY=VALUE")
}

/// The application behind `cyclorama graph`.
pub struct Generic {
    service: Arc<Service>,
    desk: Arc<Desk>,
    is_in_lockstep: bool,
}

impl Application for Generic {
    type Options = Options;
    type Renderer = GraphRenderer;

    fn start(options: Options, startup: &mut Startup) -> Result<(Self, Replica), Error> {
        startup.has_controls = !options.no_controls;
        let (desk, presence) = (Arc::<Desk>::default(), startup.presence.as_deref());
        let heard = desk.clone();
        let service = Arc::new(Service::open(&options.name, presence, move |from, request| heard.hear(from, request))?);
        let clerk = Clerk {
            service: Arc::downgrade(&service),
            desk: desk.clone(),
            graph: Graph::default(),
            host: presence.map(|presence| presence.cluster.host_name()),
            presets: options.parameter,
        };
        std::thread::spawn(move || clerk.serve());
        startup.progress.suspend(|| tracing::info!("the renderer \"{}\" waits for an application", options.name));
        Ok((Self { service, desk, is_in_lockstep: !startup.is_live && !options.free_running }, Replica::default()))
    }

    fn is_ready(&self, patience: Duration) -> bool {
        !self.is_in_lockstep || self.desk.has_commit(patience)
    }

    fn update(&mut self, _: &Replica, frame: &Frame<'_>) -> Result<Changes, Error> {
        let (batches, answers) = self.desk.take(frame, if self.is_in_lockstep { 1 } else { usize::MAX });
        answers.into_iter().for_each(|(caller, answer)| self.service.tell(caller, &Message::new(answer)));
        Changes::of(batches, frame)
    }
}

impl Drop for Generic {
    fn drop(&mut self) {
        self.desk.close();
    }
}

/// Checks requests off the frames' thread, against a copy of the graph that is ahead of theirs.
struct Clerk {
    service: Weak<Service>,
    desk: Arc<Desk>,
    graph: Graph,
    /// What a cluster calls this machine.
    host: Option<String>,
    presets: Vec<Preset>,
}

impl Clerk {
    fn serve(mut self) {
        while let Some((caller, request)) = self.desk.next_request() {
            let answer = self.answer(caller, request);
            let answer = answer.unwrap_or_else(|error| {
                Some(Answer::Refused { message: cyclorama_files::without_error_numbers(error) })
            });
            if let (Some(answer), Some(service)) = (answer, self.service.upgrade()) {
                service.tell(caller, &Message::new(answer));
            }
        }
    }

    /// `None` if a frame gives the answer.
    fn answer(&mut self, caller: Caller, request: Option<Value>) -> Result<Option<Answer>, Error> {
        let request = messages::read(&request.ok_or("a request came before the last one was answered")?)?;
        let (edits, wait) = match request {
            Request::Parameters { host, group } => return self.parameters(host, &group).map(Some),
            Request::Commit { edits, wait } => (edits.into_owned(), wait),
        };
        if !matches!(edits.first(), Some(Edit::Clear {})) && !self.desk.is_owner(caller) {
            return Ok(Some(Answer::Displaced {}));
        } else if bytes_of(&edits) > MAX_GRAPH_BYTES {
            return Err(format!("a commit holds at most {} MiB", MAX_GRAPH_BYTES >> 20).into());
        }
        self.graph.edit(edits)?;
        Ok(self.desk.queue(caller, self.graph.take(), wait))
    }

    fn parameters(&self, host: Option<String>, group: &str) -> Result<Answer, Error> {
        let presets = self.presets.iter().filter(|preset| preset.0 == group);
        let mut values: BTreeMap<_, _> = presets.map(|(_, key, value)| (key.clone(), value.clone())).collect();
        if let Some(own) = &self.host {
            let hub = self.service.upgrade().and_then(|service| service.hub());
            let hub = hub.ok_or("the renderer cannot reach the hub, which has the parameters")?;
            let stored = hub.get(&[host.as_ref().unwrap_or(own), group])?;
            values.extend(stored.into_iter().filter_map(|found| Some((found.key, found.value?))));
        }
        Ok(Answer::Parameters { values })
    }
}
