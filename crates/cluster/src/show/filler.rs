//! Sending files to hosts ahead of the show that needs them. To a daemon, this is a show without nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::daemon_client::{DaemonClient, HostReport};
use super::messages::{HostEvent, ShowFile};
use super::supervisors::{end_shows, new_request};
use crate::error::ClusterError;
use crate::hub::Registration;

/// How long a host may say nothing. One that is sent a file reports its progress every second at least.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(40);

/// The hosts keep what they are sent, as they keep any show's files.
pub struct HostFiller {
    daemons: BTreeMap<String, DaemonClient>,
    events: flume::Receiver<(String, HostEvent)>,
    edition: u64,
    /// The daemons are found through this link to the hub.
    _registration: Registration,
}

impl HostFiller {
    /// Begins to dial the daemons of these hosts.
    pub fn start(registration: Registration, hosts: BTreeSet<String>) -> Result<Self, ClusterError> {
        let request = new_request(format!("\"prepare\" (process {})", std::process::id()))?;
        let (sender, events) = flume::unbounded();
        let on_report = move |report| {
            if let HostReport::Host { name, event } = report {
                sender.send((name, event)).ok();
            }
        };
        let start =
            |host: &str| DaemonClient::start(&registration, host, request.clone(), Vec::new(), on_report.clone());
        let daemons = hosts.into_iter().map(|host| (host.clone(), start(&host))).collect();
        Ok(Self { daemons, events, edition: 0, _registration: registration })
    }

    /// Returns once every host has these files. `on_progress` is given a host's name, and the share that it has.
    pub fn send(&mut self, files: &[ShowFile], on_progress: impl Fn(&str, f32)) -> Result<(), ClusterError> {
        self.edition += 1;
        for daemon in self.daemons.values() {
            daemon.set_files(self.edition, files.to_vec());
        }
        let mut lacking = BTreeSet::from_iter(self.daemons.keys());
        while let Some(first) = lacking.first() {
            let silent = |_| ClusterError::TimedOut(format!("the daemon of host \"{first}\""));
            let (host, event) = self.events.recv_timeout(SILENCE_TIMEOUT).map_err(silent)?;
            match event {
                HostEvent::HasFiles(edition) if edition == self.edition => _ = lacking.remove(&host),
                HostEvent::Fetching { done, total } => on_progress(&host, done as f32 / total.max(1) as f32),
                HostEvent::Unreachable(cause) | HostEvent::Refused(cause) => return Err(ClusterError::Refused(cause)),
                HostEvent::HasFiles(_) | HostEvent::Log { .. } => {}
            }
        }
        Ok(())
    }
}

impl Drop for HostFiller {
    fn drop(&mut self) {
        end_shows(self.daemons.values());
    }
}
