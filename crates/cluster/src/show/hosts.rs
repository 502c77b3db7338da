//! Who starts each of a show's nodes: the coordinator's own supervisor, or a daemon's.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::agent::{Agent, Report};
use super::messages::{Network, NodeSpec, Program, ShowFile, SupervisorCommand};
use super::supervisor::{Premises, Supervisor};
use crate::daemon::Booking;
use crate::error::cannot;
use crate::hub::Registration;
use crate::{ClusterError, Content, Ports, random};

/// For all hosts to end their nodes.
const PARTING: Duration = Duration::from_millis(2500);

pub(super) struct Hosts {
    supervisor: Supervisor,
    agents: BTreeMap<String, Agent>,
}

impl Hosts {
    /// `tell` is called on other threads, with each host's name.
    pub fn start(
        seats: &[NodeSpec],
        program: &Program,
        registration: Option<&Registration>,
        tell: impl Fn(Option<String>, Report) + Clone + Send + 'static,
    ) -> Result<Self, ClusterError> {
        let path = std::env::current_exe().map_err(cannot("find this program's file"))?;
        let (mut agents, mut network) = (BTreeMap::new(), None);
        if let Some(registration) = registration.filter(|_| seats.iter().any(|seat| seat.host.is_some())) {
            let (id, build) = (random(), Content::of_this_program().map_err(cannot("read this program's file"))?);
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            for host in seats.iter().filter_map(|seat| seat.host.as_ref()) {
                let files = needed(seats, host, &program.files);
                let (title, seats) = (program.title.clone(), on(seats, Some(host), |_| true));
                let booking = Booking {
                    id,
                    edition: 0,
                    title,
                    program: name.clone(),
                    build,
                    seats,
                    files: files.keys().copied().collect(),
                };
                let (tell, named) = (tell.clone(), host.clone());
                let tell = move |report| tell(Some(named.clone()), report);
                agents.entry(host.clone()).or_insert_with(|| Agent::start(registration, host, (booking, files), tell));
            }
            if seats.iter().any(|seat| seat.host.is_none()) {
                let (cluster, host) = (registration.cluster.clone(), registration.cluster.own_address()?);
                cluster.identity(Some(&host))?;
                network = Some(Network { cluster, host, ports: Ports::default(), clear: None });
            }
        }
        // A show that a daemon started has its files where its coordinator says.
        let prepare = Box::new(|_: &NodeSpec, command: &mut std::process::Command| {
            command.env_remove(crate::content::FOLDER_VARIABLE);
            Ok(())
        });
        let premises = Premises { program: path, is_near: true, network, prepare };
        let supervisor = Supervisor::start(premises, move |notice| tell(None, Report::Supervisor(notice)));
        supervisor.tell(SupervisorCommand::Keep(on(seats, None, |_| true)));
        Ok(Self { supervisor, agents })
    }

    pub fn tell(&self, seat: &NodeSpec, duty: SupervisorCommand) {
        match seat.host.as_ref().and_then(|host| self.agents.get(host)) {
            Some(agent) => agent.tell(duty),
            None => self.supervisor.tell(duty),
        }
    }

    pub fn share(&self, seats: &[NodeSpec], edition: u64, files: &[ShowFile]) {
        self.agents.iter().for_each(|(host, agent)| agent.share(edition, needed(seats, host, files)));
    }

    pub fn keep(&self, seats: &[NodeSpec], wanted: impl Fn(usize) -> bool) {
        self.supervisor.tell(SupervisorCommand::Keep(on(seats, None, &wanted)));
        self.agents
            .iter()
            .for_each(|(host, agent)| agent.tell(SupervisorCommand::Keep(on(seats, Some(host), &wanted))));
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        let (deadline, cancelled) = (Instant::now() + PARTING, self.agents.values().filter_map(Agent::cancel));
        cancelled.collect::<Vec<_>>().iter().for_each(|cancelled| _ = cancelled.recv_deadline(deadline));
    }
}

fn needed(seats: &[NodeSpec], host: &String, files: &[ShowFile]) -> HashMap<Content, PathBuf> {
    let is_needed = |file: &&ShowFile| file.only_for.is_none_or(|node| seats[node].host.as_ref() == Some(host));
    files.iter().filter(is_needed).map(|file| (file.content, file.path.clone())).collect()
}

fn on(seats: &[NodeSpec], host: Option<&String>, wanted: impl Fn(usize) -> bool) -> Vec<(usize, NodeSpec)> {
    seats.iter().cloned().enumerate().filter(|(node, seat)| seat.host.as_ref() == host && wanted(*node)).collect()
}
