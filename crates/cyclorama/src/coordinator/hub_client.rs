//! A show's dealings with its cluster's hub: its place in the registry, the parameters that change its displays, and
//! the orders that it is sent. Without `--cluster`, none of this does anything.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cyclorama_cluster::hub::{Client, Component, DAEMON, Parameter, PendingOrder, Registration, SHOW};
use cyclorama_cluster::{Address, Cluster, ClusterError};
use cyclorama_plan::NodeId;
use cyclorama_site::{Node, Site};

use crate::error::{Error, ShowError};

pub(super) struct HubClient {
    pub registration: Option<Arc<Registration>>,
    pub orders: flume::Receiver<PendingOrder>,
    /// What this machine is called.
    host: String,
    /// Where remote controls reach the show.
    control: OnceLock<Address>,
}

impl HubClient {
    pub fn open(cluster: Option<&Path>) -> Result<Self, ClusterError> {
        let cluster = cluster.map(Cluster::open).transpose()?;
        let host = cluster.as_ref().map(Cluster::host_name).unwrap_or_default();
        let (sender, orders) = flume::unbounded();
        let on_order = move |order| {
            sender.send(order).ok();
        };
        let registration = cluster.map(|cluster| Arc::new(Registration::start(&cluster, on_order)));
        let client = Self { registration, orders, host, control: OnceLock::new() };
        client.register([]);
        Ok(client)
    }

    /// Waits for the hub, which may be about to start. A site of this machine alone can do without it.
    pub fn await_hub(&self, site: &Site, timeout: Duration) -> Result<(), Error> {
        let remote_node = site.nodes.iter().find_map(|node| Some((&node.name, node.host.as_ref()?)));
        match (&self.registration, remote_node) {
            (None, None) => {}
            (None, Some((node, host))) => {
                return Err(ShowError::OtherHost { node: node.clone(), host: host.clone() }.into());
            }
            (Some(registration), None) => _ = registration.wait(Duration::ZERO),
            (Some(registration), Some(_)) => registration.wait(timeout)?,
        }
        Ok(())
    }

    /// Whether the site has the node of that name on that host, or any node there if the name is a daemon's.
    pub fn concerns(&self, site: &Site, host: &str, name: &str) -> bool {
        site.nodes.iter().any(|node| self.host_of(node) == host && (node.name == name || name == DAEMON))
    }

    /// Applies each display's group `display.NAME` of its node's host.
    pub fn override_displays(&self, site: &mut Site) -> Result<(), Error> {
        let Some(hub) = self.hub() else { return Ok(()) };
        let mut groups: BTreeMap<(String, String), Vec<(String, String)>> = BTreeMap::new();
        for host in site.nodes.iter().map(|node| self.host_of(node)).collect::<BTreeSet<_>>() {
            for Parameter { host, group, key, value } in hub.get(&[host])? {
                if let Some(name) = group.strip_prefix("display.") {
                    groups.entry((name.to_owned(), host)).or_default().push((key, value.unwrap_or_default()));
                }
            }
        }
        for ((name, host), keys) in groups {
            if !site
                .displays
                .iter()
                .any(|display| display.name == name && self.host_of(&site.nodes[display.node]) == host)
            {
                tracing::warn!(
                    "host \"{host}\" has parameters for display \"{name}\", which this site does not put there"
                );
                continue;
            }
            let remedy = format!("mend it with \"cyclorama set\", or \"unset {host} display.{name} KEY\"");
            let fault = |error| format!("the parameters of display \"{name}\" are wrong: {error}; {remedy}");
            site.override_display(&name, &keys).map_err(fault)?;
        }
        Ok(())
    }

    /// Refuses a site that names a host without a daemon, so that a show that runs is not given up for one that cannot.
    pub fn check_hosts(&self, site: &Site) -> Result<(), Error> {
        let running = self.hub().map(|hub| hub.components()).transpose()?.unwrap_or_default();
        let has_daemon =
            |host: &String| running.iter().any(|(_, component)| component.host == *host && component.address.is_some());
        match site.nodes.iter().filter_map(|node| node.host.as_ref()).find(|host| !has_daemon(host)) {
            Some(host) => Err(format!("the hub knows no daemon on host \"{host}\"").into()),
            None => Ok(()),
        }
    }

    /// Tells the hub where remote controls reach the show. Call it before any node has started.
    pub fn publish_control(&self, address: &Address) {
        self.control.get_or_init(|| address.clone());
        self.register([]);
    }

    /// Registers the coordinator, and these nodes with their processes.
    pub fn register<'a>(&self, nodes: impl IntoIterator<Item = (&'a Node, u32)>) {
        let Some(registration) = &self.registration else { return };
        let show =
            Component { control: self.control.get().cloned(), ..Component::new(&self.host, SHOW, std::process::id()) };
        let mut components = vec![show];
        components.extend(nodes.into_iter().map(|(node, pid)| Component::new(self.host_of(node), &node.name, pid)));
        registration.set_components(components);
    }

    /// The node that an order is for, unless it is for the show.
    pub fn addressee(&self, order: &PendingOrder, site: &Site) -> Option<NodeId> {
        let Component { host, name, pid, .. } = &order.to;
        let is_show = *host == self.host && name == SHOW && *pid == std::process::id();
        site.nodes.iter().position(|node| !is_show && node.name == *name).map(NodeId)
    }

    /// Tells people which show this is.
    pub fn title(&self) -> String {
        let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
        let words = program.file_name().map(Into::into).into_iter().chain(std::env::args_os().skip(1));
        let words = words.map(|word: std::ffi::OsString| word.to_string_lossy().into_owned());
        let call: Vec<String> = words.take_while(|word| !word.starts_with('-')).take(3).collect();
        format!("\"{}\" (process {} on \"{}\")", call.join(" "), std::process::id(), self.host)
    }

    fn hub(&self) -> Option<Client> {
        self.registration.as_ref()?.client()
    }

    fn host_of<'a>(&'a self, node: &'a Node) -> &'a str {
        node.host.as_ref().unwrap_or(&self.host)
    }
}
