//! A show's dealings with its cluster's hub: its place in the registry, the parameters that change its displays, and
//! the orders that it is sent. A show without `--cluster` has an office in which nothing happens.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::hub::{Client, Component, DAEMON, Ordered, Parameter, Presence, SHOW};
use cyclorama_cluster::{Cluster, ClusterError};
use cyclorama_site::{Node, Site};

use crate::Error;
use crate::error::ShowError;

pub(super) struct Office {
    pub presence: Option<Arc<Presence>>,
    orders: flume::Receiver<Ordered>,
    /// What this machine is called.
    host: String,
}

impl Office {
    pub fn open(cluster: Option<&std::path::Path>) -> Result<Self, ClusterError> {
        let (cluster, (sender, orders)) = (cluster.map(Cluster::open).transpose()?, flume::unbounded());
        let host = cluster.as_ref().map(Cluster::host_name).unwrap_or_default();
        let presence = cluster.map(|cluster| Presence::start(&cluster, move |ordered| drop(sender.send(ordered))));
        let office = Self { presence: presence.map(Arc::new), orders, host };
        office.list(Vec::new());
        Ok(office)
    }

    /// Waits for the hub, which may be about to start. A site of this machine alone can do without it.
    pub fn await_hub(&self, site: &Site, patience: Duration) -> Result<(), Error> {
        match (&self.presence, site.nodes.iter().find_map(|node| Some((&node.name, node.host.as_ref()?)))) {
            (None, None) => {}
            (None, Some((node, host))) => Err(ShowError::OtherHost { node: node.clone(), host: host.clone() })?,
            (Some(presence), None) => drop(presence.wait(Duration::ZERO)),
            (Some(presence), Some(_)) => drop(presence.wait(patience)?),
        }
        Ok(())
    }

    fn hub(&self) -> Option<Client> {
        self.presence.as_ref()?.client()
    }

    fn host_of<'a>(&'a self, node: &'a Node) -> &'a str {
        node.host.as_ref().unwrap_or(&self.host)
    }

    /// Whether that node is the site's, or that daemon has one of them.
    pub fn has(&self, site: &Site, host: &str, name: &str) -> bool {
        site.nodes.iter().any(|node| self.host_of(node) == host && (node.name == name || name == DAEMON))
    }

    /// Applies each display's group `display.NAME` of its node's host.
    pub fn override_displays(&self, site: &mut Site) -> Result<(), Error> {
        let Some(hub) = self.hub() else { return Ok(()) };
        let mut groups: BTreeMap<(String, String), Vec<(String, String)>> = BTreeMap::new();
        for host in site.nodes.iter().map(|node| self.host_of(node)).collect::<BTreeSet<_>>() {
            for Parameter { host, group, key, value } in hub.get(&[host])? {
                if let Some(display) = group.strip_prefix("display.") {
                    groups.entry((display.to_owned(), host)).or_default().push((key, value.unwrap_or_default()));
                }
            }
        }
        for ((display, host), keys) in groups {
            if !site.displays.iter().any(|of| of.name == display && self.host_of(&site.nodes[of.node]) == host) {
                let name = &display;
                tracing::warn!(
                    "host \"{host}\" has parameters for display \"{name}\", which this site does not put there"
                );
                continue;
            }
            let remedy = format!("mend it with \"cyclorama set\", or \"unset {host} display.{display} KEY\"");
            let fault = |error| format!("the parameters of display \"{display}\" are wrong: {error}; {remedy}");
            site.override_display(&display, &keys).map_err(fault)?;
        }
        Ok(())
    }

    /// A show that runs is not given up for a site that cannot.
    pub fn check_hosts(&self, site: &Site) -> Result<(), Error> {
        let running = self.hub().map(|hub| hub.components()).transpose()?.unwrap_or_default();
        let has_daemon = |host: &&String| running.iter().any(|(_, it)| it.host == **host && it.address.is_some());
        let absent = site.nodes.iter().filter_map(|node| node.host.as_ref()).find(|host| !has_daemon(host));
        absent.map_or(Ok(()), |host| Err(format!("the hub knows no daemon on host \"{host}\"").into()))
    }

    /// Registers the coordinator, and these nodes by host, name and process.
    pub fn list(&self, nodes: Vec<(Option<String>, String, u32)>) {
        let all = [(None, SHOW.to_owned(), std::process::id())].into_iter().chain(nodes);
        let component = |(host, name, pid): (Option<String>, _, _)| Component {
            host: host.unwrap_or_else(|| self.host.clone()),
            name,
            pid,
            address: None,
        };
        self.presence.as_ref().inspect(|presence| presence.list(all.map(component).collect()));
    }

    pub fn next_order(&self) -> Option<Ordered> {
        self.orders.try_recv().ok()
    }

    /// The node that an order is for, unless it is for the show.
    pub fn addressee(&self, ordered: &Ordered, site: &Site) -> Option<usize> {
        let Component { host, name, pid, .. } = &ordered.to;
        let is_show = (host, name.as_str(), *pid) == (&self.host, SHOW, std::process::id());
        site.nodes.iter().position(|node| !is_show && node.name == *name)
    }

    /// Tells people which show this is.
    pub fn title(&self) -> String {
        let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
        let words = program.file_name().map(Into::into).into_iter().chain(std::env::args_os().skip(1));
        let words = words.map(|word: std::ffi::OsString| word.to_string_lossy().into_owned());
        let call: Vec<String> = words.take_while(|word| !word.starts_with('-')).take(3).collect();
        format!("\"{}\" (process {} on \"{}\")", call.join(" "), std::process::id(), self.host)
    }
}
