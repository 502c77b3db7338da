//! Who starts each of a show's nodes: the coordinator's own supervisor, or a daemon's.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::{Duration, Instant};

use super::daemon_client::{DaemonClient, HostReport};
use super::messages::{Program, ShowFile};
use crate::address::Ports;
use crate::content::Content;
use crate::daemon::ShowRequest;
use crate::environment::FILES_VARIABLE;
use crate::error::{ClusterError, cannot};
use crate::hub::Registration;
use crate::supervisor::{IndexedNode, Network, NodeSpec, Supervisor, SupervisorCommand, SupervisorOptions};
use crate::util::random;

/// How long the end of a show waits for all hosts to end their nodes.
const END_TIMEOUT: Duration = Duration::from_millis(2500);

pub(super) struct Supervisors {
    /// The supervisor of the nodes that name no host.
    supervisor: Supervisor,
    /// The clients of the hosts' daemons, by host.
    daemons: BTreeMap<String, DaemonClient>,
}

impl Supervisors {
    /// `on_report` is called on other threads.
    pub fn start(
        specs: &[NodeSpec],
        program: &Program,
        registration: Option<&Registration>,
        on_report: impl Fn(HostReport) + Clone + Send + 'static,
    ) -> Result<Self, ClusterError> {
        let path = std::env::current_exe().map_err(cannot("find this program's file"))?;
        let hosts: BTreeSet<&String> = specs.iter().filter_map(|spec| spec.host.as_ref()).collect();
        let mut daemons = BTreeMap::new();
        let mut network = None;
        if !hosts.is_empty()
            && let Some(registration) = registration
        {
            // This machine's nodes must listen for the other hosts' nodes, so check that the certificate allows it before
            // any host is asked.
            if specs.iter().any(|spec| spec.host.is_none()) {
                let cluster = registration.cluster.clone();
                let host = cluster.own_address()?;
                cluster.identity(Some(&host))?;
                network = Some(Network { cluster, host, ports: Ports::default(), clear: None });
            }

            // Ask each host to run its nodes.
            let request = new_request(program.title.clone())?;
            for host in hosts {
                let files = files_for(specs, host, &program.files);
                let nodes = nodes_on(specs, Some(host), |_| true);
                let request = ShowRequest { nodes, ..request.clone() };
                daemons
                    .insert(host.clone(), DaemonClient::start(registration, host, request, files, on_report.clone()));
            }
        }

        // This machine's nodes open the coordinator's own files, also if a daemon started the coordinator.
        let prepare = Box::new(|_: &NodeSpec, command: &mut Command| {
            command.env_remove(FILES_VARIABLE);
            Ok(())
        });
        let options = SupervisorOptions { program: path, is_near: true, network, prepare };
        let supervisor = Supervisor::start(options, move |event| on_report(HostReport::Supervisor(event)));
        supervisor.send(SupervisorCommand::Keep(nodes_on(specs, None, |_| true)));
        Ok(Self { supervisor, daemons })
    }

    /// Sends a command to the supervisor of that node.
    pub fn send(&self, node: &NodeSpec, command: SupervisorCommand) {
        match node.host.as_ref().and_then(|host| self.daemons.get(host)) {
            Some(daemon) => daemon.send(command),
            None => self.supervisor.send(command),
        }
    }

    pub fn share(&self, specs: &[NodeSpec], edition: u64, files: &[ShowFile]) {
        for (host, daemon) in &self.daemons {
            daemon.set_files(edition, files_for(specs, host, files));
        }
    }

    pub fn keep(&self, specs: &[NodeSpec], is_wanted: impl Fn(usize) -> bool) {
        self.supervisor.send(SupervisorCommand::Keep(nodes_on(specs, None, &is_wanted)));
        for (host, daemon) in &self.daemons {
            daemon.send(SupervisorCommand::Keep(nodes_on(specs, Some(host), &is_wanted)));
        }
    }
}

impl Drop for Supervisors {
    fn drop(&mut self) {
        end_shows(self.daemons.values());
    }
}

/// The request for a new show of this program, as yet without nodes or files.
pub(super) fn new_request(title: String) -> Result<ShowRequest, ClusterError> {
    let path = std::env::current_exe().map_err(cannot("find this program's file"))?;
    Ok(ShowRequest {
        id: random(),
        edition: 0,
        title,
        program: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        build: Content::of_this_program().map_err(cannot("read this program's file"))?,
        nodes: Vec::new(),
        files: Vec::new(),
        later_files: Vec::new(),
        streams_files: true,
    })
}

/// Asks all hosts at once to end their part of a show, and waits a moment for that.
pub(super) fn end_shows<'a>(daemons: impl Iterator<Item = &'a DaemonClient>) {
    let deadline = Instant::now() + END_TIMEOUT;
    let endings: Vec<_> = daemons.filter_map(DaemonClient::end_show).collect();
    for ended in endings {
        ended.recv_deadline(deadline).ok();
    }
}

/// The files that a host's nodes need.
fn files_for(specs: &[NodeSpec], host: &String, files: &[ShowFile]) -> Vec<ShowFile> {
    let is_needed = |file: &&ShowFile| file.only_for.is_none_or(|node| specs[node].host.as_ref() == Some(host));
    files.iter().filter(is_needed).cloned().collect()
}

/// The wanted nodes of a host, or of the coordinator's machine.
fn nodes_on(specs: &[NodeSpec], host: Option<&String>, is_wanted: impl Fn(usize) -> bool) -> Vec<IndexedNode> {
    let nodes = specs.iter().cloned().enumerate().map(IndexedNode::from);
    nodes.filter(|node| node.spec.host.as_ref() == host && is_wanted(node.index)).collect()
}
