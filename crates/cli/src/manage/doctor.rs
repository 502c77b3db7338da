//! `doctor`: what is wrong with a cluster, and what to do about it.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::daemon::{Gauge, Health, measure};
use cyclorama_cluster::hub::{Client, Order, Outcome};
use cyclorama_cluster::{Address, Cluster, ClusterError, Content};
use cyclorama_site::{Choice, Site, Window};

use super::Membership;
use super::survey::Survey;
use crate::print;

/// No picture depends on a clock; certificates and logs do.
const MOST_SKEW_S: f64 = 60.0;
/// The barrier takes a round trip, and a frame at 60 Hz has 17 ms.
const MOST_ROUND_TRIP_MS: f64 = 5.0;
/// Below what a 1 Gbit/s link carries, and above what a 100 Mbit/s one does.
const LEAST_GBIT_PER_S: f64 = 0.15;

#[derive(Args)]
pub struct Doctor {
    /// Check this site's hosts [default: every host that the hub has known since it started]
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    #[command(flatten)]
    membership: Membership,
}

/// One host's lines.
#[derive(Default)]
struct Findings {
    text: String,
    faults: usize,
}

impl Findings {
    fn fact(&mut self, topic: &str, fact: impl Display) {
        writeln!(self.text, "  {topic:12} {}", cyclorama_files::without_error_numbers(fact)).ok();
    }

    /// What a show can live with.
    fn warning(&mut self, warning: impl Display) {
        self.fact("", format!("warning: {warning}"));
    }

    fn fault(&mut self, fault: impl Display) {
        self.faults += 1;
        self.fact("", format!("FAULT: {fault}"));
    }

    fn link(&mut self, which: &str, gauge: Result<Gauge, ClusterError>) {
        let Gauge { round_trip_ms, gbit_per_s } = match gauge {
            Ok(gauge) => gauge,
            Err(error) => {
                self.fact("link", format!("{which}: none"));
                return self.fault(error);
            }
        };
        self.fact(
            "link",
            format!("{which}: latency {round_trip_ms:.2} ms there and back, bandwidth {gbit_per_s:.2} Gbit/s"),
        );
        if round_trip_ms > MOST_ROUND_TRIP_MS {
            self.warning("every frame waits for this latency; use a cable, and one switch");
        }
        if gbit_per_s < LEAST_GBIT_PER_S {
            self.warning("too slow for nodes to help each other much; check the cable and the port's speed");
        }
    }

    fn health(&mut self, health: &Health, build: Content) {
        self.fact("version", format!("{}, build {}", health.version, health.build.short()));
        if health.build != build {
            self.fault(format!("this machine has build {}; install the same file on every host", build.short()));
        }
        let seconds =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or(Duration::ZERO).as_secs_f64();
        let ahead_s = seconds(health.clock) - seconds(SystemTime::now());
        self.fact("clock", format!("{ahead_s:+.3} s from this machine's"));
        if ahead_s.abs() > MOST_SKEW_S {
            self.fault("the clocks differ; run \"timedatectl set-ntp true\" on both");
        }
        self.fact("certificate", format!("valid until {}", health.certified_until));
        health.certificate_warning.iter().for_each(|warning| self.fault(warning));
        let others: String = health.allowed.iter().map(|program| format!(", {program}")).collect();
        self.fact("allows", format!("its own nodes{others}"));
        health.clear_pieces.iter().for_each(|address| self.fact("pieces", format!("in the clear at {address}")));
        self.read(health).into_iter().for_each(|survey| self.survey(survey));
    }

    fn read(&mut self, health: &Health) -> Option<Survey> {
        let survey =
            health.survey.clone().and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string()));
        survey
            .map_err(|cause| {
                self.fault(format!("its GPUs cannot be listed: {cause}; restart it, or reinstall the driver"))
            })
            .ok()
    }

    /// Whether a node will find its GPU, its desktop and its monitors.
    fn node(&mut self, site: &Site, index: usize, health: &Health) {
        let (Some(survey), name) = (self.read(health), &site.nodes[index].name) else { return };
        survey.gpu_fault.iter().for_each(|fault| self.fault(format!("node \"{name}\": {fault}; mend the site file")));
        for display in site.displays.iter().filter(|display| display.node == index) {
            let Some(monitors) = &survey.monitors else {
                let remedy = "start its daemon in the graphical login, or give the node its \"desktop\"";
                return self.fault(format!("node \"{name}\" can open no window; {remedy}"));
            };
            let Window::Monitor(choice) = &display.window else { continue };
            let is_there = match choice {
                Choice::Number(number) => (*number as usize) < monitors.len(),
                Choice::Name(name) => monitors.iter().any(|monitor| monitor.0.eq_ignore_ascii_case(name)),
            };
            if !is_there {
                self.fault(format!(
                    "display \"{}\" finds no monitor {choice}; plug it in, or mend the site file",
                    display.name
                ));
            }
        }
    }

    fn survey(&mut self, Survey { gpus, monitors, .. }: Survey) {
        gpus.iter().enumerate().for_each(|(index, (name, _))| self.fact(&format!("GPU {index}"), name));
        if gpus.is_empty() {
            self.fact("GPUs", "none");
            self.fault(cyclorama::GpuError::NoDriver);
        } else if gpus.iter().all(|gpu| gpu.1) {
            self.warning("it draws in software; install the GPU's Vulkan driver");
        }
        for (index, (name, [width, height])) in monitors.iter().flatten().enumerate() {
            self.fact(&format!("display {index}"), format!("{name}, {width}x{height}"));
        }
        if monitors.is_none_or(|monitors| monitors.is_empty()) {
            self.fact("displays", "none on the daemon's own desktop");
        }
    }
}

/// A daemon's id, if it runs, and where it is or was.
type Daemon = (Option<u64>, Option<Address>);

impl Doctor {
    pub fn run(self) -> Result<(), Error> {
        let (site, cluster) =
            (self.site.as_deref().map(Site::load).transpose()?, Cluster::open(&self.membership.cluster)?);
        let hub = Client::connect(&cluster)?;
        let faults = examine(&cluster, &hub, site.as_ref());
        hub.close();
        match faults? {
            0 => print("no faults"),
            1 => Err("1 fault".into()),
            faults => Err(format!("{faults} faults").into()),
        }
    }
}

fn examine(cluster: &Cluster, hub: &Client, site: Option<&Site>) -> Result<usize, Error> {
    let mut hosts: BTreeMap<String, Daemon> =
        hub.departed()?.into_iter().map(|it| (it.host, (None, it.address))).collect();
    let running = hub.components()?.into_iter().filter(|(_, it)| it.address.is_some());
    hosts.extend(running.map(|(id, it)| (it.host, (Some(id), it.address))));
    if let Some(site) = site {
        let named = site.nodes.iter().filter_map(|node| node.host.clone());
        hosts = named.map(|host| (hosts.get(&host).cloned().unwrap_or_default(), host)).map(|(d, h)| (h, d)).collect();
    }

    let (mut here, certificate, build) = (Findings::default(), cluster.certificate()?, Content::of_this_program()?);
    here.fact("hub", format!("reachable at {}", hub.address));
    let (last_day, warning) = hub.certificate()?;
    here.fact("", format!("its certificate is valid until {last_day}"));
    warning.iter().for_each(|warning| here.fault(warning));
    if hub.address != *cluster.hub() {
        here.warning(format!("it was discovered; change \"hub\" in cluster.toml, which says {}", cluster.hub()));
    }
    here.fact("version", format!("{}, build {}", env!("CARGO_PKG_VERSION"), build.short()));
    here.fact("certificate", format!("valid until {}", certificate.last_day()));
    certificate.warning().iter().for_each(|warning| here.fault(warning));
    if hosts.is_empty() {
        here.fault("no daemon runs; start \"cyclorama daemon\" on each host");
    }
    print(format!("this machine\n{}", here.text))?;

    // One link at a time, since each is filled. A ring shows every host's card in both directions.
    let ring: Vec<(&String, &Address)> =
        hosts.iter().filter_map(|(host, it)| Some((host, it.0.and(it.1.as_ref())?))).collect();
    let mut faults = here.faults;
    for (host, daemon) in &hosts {
        let mut found = Findings::default();
        match daemon {
            (Some(id), Some(address)) => {
                found.fact("reachable", format!("at {address}"));
                let examine = |found: &mut Findings, desktop, gpu| match hub.order(*id, Order::Examine(desktop, gpu)) {
                    Ok(Outcome::Health(health)) => Some(health),
                    other => {
                        (None, found.fault(other.err().map_or("its answer makes no sense".into(), |it| it.to_string())))
                            .0
                    }
                };
                examine(&mut found, None, None).inspect(|health| found.health(health, build));
                for (site, (index, node)) in
                    site.iter().flat_map(|site| std::iter::repeat(site).zip(site.nodes.iter().enumerate()))
                {
                    if node.host.as_ref() == Some(host) {
                        let gpu = node.gpu.as_ref().map(serde_json::to_string).transpose()?;
                        examine(&mut found, node.desktop.clone(), gpu)
                            .inspect(|health| found.node(site, index, health));
                    }
                }
                found.link("from this machine", measure(cluster, host, address));
                let next = ring.iter().find(|other| other.0 > host).or(ring.first()).filter(|other| other.0 != host);
                if let Some(&(next, address)) = next {
                    let gauge =
                        hub.order(*id, Order::Measure(next.clone(), address.clone())).and_then(
                            |outcome| match outcome {
                                Outcome::Gauge(gauge) => Ok(gauge),
                                _ => Err(ClusterError::Refused("its answer makes no sense".into())),
                            },
                        );
                    found.link(&format!("to \"{next}\""), gauge);
                }
            }
            (_, address) => {
                found.fact("reachable", "no");
                match address.as_ref().map(|address| measure(cluster, host, address)) {
                    Some(Err(error)) => found.fault(error),
                    Some(Ok(_)) => found.fault("its daemon runs, but does not reach the hub; its log says why"),
                    None => found.fault(format!("start \"cyclorama daemon --name {host}\" there; if it runs, its log says why the hub does not know it")),
                }
            }
        }
        print(format!("{host}\n{}", found.text))?;
        faults += found.faults;
    }
    Ok(faults)
}
