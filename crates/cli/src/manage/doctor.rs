//! `doctor`: what is wrong with a cluster, and what to do about it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::daemon::{BufferSetting, Health, LinkMeasurement, measure};
use cyclorama_cluster::hub::{Client, Order, Outcome};
use cyclorama_cluster::{Address, Cluster, ClusterError, Content};
use cyclorama_site::Site;

use super::connection::ClusterArg;
use super::findings::Findings;
use crate::print::print;

#[derive(Args)]
pub struct Doctor {
    /// Check this site's hosts [default: every host that the hub has known since it started]
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Doctor {
    pub fn run(self) -> Result<(), Error> {
        let site = self.site.as_deref().map(Site::load).transpose()?;
        let cluster = Cluster::open(&self.cluster.cluster)?;
        let hub = Client::connect(&cluster)?;
        let faults = check_cluster(&cluster, &hub, site.as_ref());
        hub.close();
        match faults? {
            0 => print("no faults"),
            1 => Err("1 fault".into()),
            faults => Err(format!("{faults} faults").into()),
        }
    }
}

/// What the hub knows of a host's daemon.
#[derive(Clone)]
enum Daemon {
    Running {
        id: u64,
        address: Address,
    },
    /// The daemon is not connected to the hub. It has an address if it once was.
    Absent {
        last_address: Option<Address>,
    },
}

/// Prints the findings for this machine and for each host, and returns the number of faults.
fn check_cluster(cluster: &Cluster, hub: &Client, site: Option<&Site>) -> Result<usize, Error> {
    let check = Check { cluster, hub, site, hosts: hosts(hub, site)?, build: Content::of_this_program()? };
    let here = check.this_machine()?;
    print(format!("this machine\n{}", here.text))?;

    // Hosts are checked one at a time, because measuring a link fills it.
    let mut faults = here.faults;
    for (host, daemon) in &check.hosts {
        let findings = match daemon {
            Daemon::Running { id, address } => check.running_host(host, *id, address)?,
            Daemon::Absent { last_address } => check.absent_host(host, last_address.as_ref()),
        };
        print(format!("{host}\n{}", findings.text))?;
        faults += findings.faults;
    }
    Ok(faults)
}

/// The site's hosts or, without a site, all that the hub has known.
fn hosts(hub: &Client, site: Option<&Site>) -> Result<BTreeMap<String, Daemon>, Error> {
    let mut known = BTreeMap::new();
    for daemon in hub.departed()? {
        known.insert(daemon.host, Daemon::Absent { last_address: daemon.address });
    }
    for (id, component) in hub.components()? {
        // Only daemons have an address.
        if let Some(address) = component.address {
            known.insert(component.host, Daemon::Running { id, address });
        }
    }
    let Some(site) = site else { return Ok(known) };

    let mut named = BTreeMap::new();
    for host in site.nodes.iter().filter_map(|node| node.host.as_ref()) {
        named.insert(host.clone(), known.get(host).cloned().unwrap_or(Daemon::Absent { last_address: None }));
    }
    Ok(named)
}

const SENSELESS_ANSWER: &str = "its answer makes no sense";

struct Check<'a> {
    cluster: &'a Cluster,
    hub: &'a Client,
    site: Option<&'a Site>,
    hosts: BTreeMap<String, Daemon>,
    /// The build of this program, which every host must have.
    build: Content,
}

impl Check<'_> {
    fn this_machine(&self) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        let certificate = self.cluster.certificate()?;

        findings.fact("hub", format!("reachable at {}", self.hub.address));
        let (last_day, warning) = self.hub.certificate()?;
        findings.fact("", format!("its certificate is valid until {last_day}"));
        if let Some(warning) = warning {
            findings.fault(warning);
        }
        let saved_address = self.cluster.hub();
        if self.hub.address != *saved_address {
            findings.warning(format!("it was discovered; change \"hub\" in cluster.toml, which says {saved_address}"));
        }

        findings.fact("version", format!("{}, build {}", env!("CARGO_PKG_VERSION"), self.build.short()));
        findings.fact("certificate", format!("valid until {}", certificate.last_day()));
        if let Some(warning) = certificate.warning() {
            findings.fault(warning);
        }
        findings.buffers(&BufferSetting::read_all());
        if self.hosts.is_empty() {
            findings.fault("no daemon runs; start \"cyclorama daemon\" on each host");
        }
        Ok(findings)
    }

    fn running_host(&self, host: &str, daemon: u64, address: &Address) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        findings.fact("reachable", format!("at {address}"));
        match self.health(daemon, None, None) {
            Ok(health) => findings.health(&health, self.build),
            Err(error) => findings.fault(error),
        }

        // Each node may name a desktop and a GPU of its own.
        if let Some(site) = self.site {
            for (index, node) in site.nodes.iter().enumerate().filter(|(_, node)| node.host.as_deref() == Some(host)) {
                let gpu = node.gpu.as_ref().map(serde_json::to_string).transpose()?;
                match self.health(daemon, node.desktop.clone(), gpu) {
                    Ok(health) => findings.node(site, index, &health),
                    Err(error) => findings.fault(error),
                }
            }
        }

        findings.link("from this machine", measure(self.cluster, host, address));
        if let Some((next, next_address)) = self.next_in_ring(host) {
            findings.link(&format!("to \"{next}\""), self.measure_from(daemon, next, next_address));
        }
        Ok(findings)
    }

    fn absent_host(&self, host: &str, last_address: Option<&Address>) -> Findings {
        let mut findings = Findings::default();
        findings.fact("reachable", "no");
        match last_address.map(|address| measure(self.cluster, host, address)) {
            Some(Err(error)) => findings.fault(error),
            Some(Ok(_)) => findings.fault("its daemon runs, but does not reach the hub; its log says why"),
            None => findings.fault(format!(
                "start \"cyclorama daemon --name {host}\" there; if it runs, its log says why the hub does not know it"
            )),
        }
        findings
    }

    /// The running host that follows `host` by name, wrapping round. Measuring along this ring tests every host's
    /// network card in both directions.
    fn next_in_ring(&self, host: &str) -> Option<(&str, &Address)> {
        let mut others = Vec::new();
        for (name, daemon) in &self.hosts {
            if let Daemon::Running { address, .. } = daemon
                && name != host
            {
                others.push((name.as_str(), address));
            }
        }
        others.iter().find(|(name, _)| *name > host).or(others.first()).copied()
    }

    fn health(&self, daemon: u64, desktop: Option<String>, gpu: Option<String>) -> Result<Health, Error> {
        match self.hub.order(daemon, Order::Examine(desktop, gpu))? {
            Outcome::Health(health) => Ok(health),
            _ => Err(SENSELESS_ANSWER.into()),
        }
    }

    /// Has `daemon` measure its link to another host.
    fn measure_from(&self, daemon: u64, host: &str, address: &Address) -> Result<LinkMeasurement, ClusterError> {
        match self.hub.order(daemon, Order::Measure(host.to_owned(), address.clone()))? {
            Outcome::Measured(measurement) => Ok(measurement),
            _ => Err(ClusterError::Refused(SENSELESS_ANSWER.into())),
        }
    }
}
