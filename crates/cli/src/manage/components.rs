//! `ps`, `run`, `stop`, `reload` and `logs`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::hub::{Client, Component, DAEMON, Order, Outcome, SHOW};
use serde_json::json;

use super::connection::ClusterArg;
use super::table::table;
use crate::print::print;

/// How long a program that was started may take to appear in the registry.
const START_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a component that was told to end may take to leave the registry.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Ps {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Ps {
    pub fn run(self) -> Result<(), Error> {
        let all = self.cluster.with_hub(|hub| Ok(hub.components()?))?;
        if self.json {
            let entry = |(id, component): &(u64, Component)| json!({"id": id, "host": component.host, "name": component.name, "pid": component.pid});
            return print(all.iter().map(entry).collect::<serde_json::Value>());
        }
        let mut rows = vec![["ID", "HOST", "NAME", "PID"].map(String::from)];
        for (id, component) in all {
            rows.push([id.to_string(), component.host, component.name, component.pid.to_string()]);
        }
        print(table(&rows))
    }
}

#[derive(Args)]
pub struct Run {
    host: String,
    /// By its name, as the host's daemon allows it
    program: String,
    /// Its arguments, after "--" if any begins with a dash. No shell reads them
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Run {
    pub fn run(self) -> Result<(), Error> {
        let Self { host, program, arguments, cluster } = self;
        cluster.with_hub(|hub| {
            let daemon = find(hub, &host, DAEMON)?;
            let Outcome::Started(pid) = hub.order(daemon, Order::Run(program, arguments))? else { return Ok(()) };
            let listed = poll_registry(hub, START_TIMEOUT, |all| {
                let (id, _) = all.iter().find(|(_, component)| component.host == host && component.pid == pid)?;
                Some(*id)
            })?;
            let Some(id) = listed else {
                tracing::info!("it has ended already; see \"cyclorama logs {host}\"");
                return Ok(());
            };
            print(id)
        })
    }
}

#[derive(Args)]
pub struct Stop {
    host: String,
    /// Its name or its id, as "ps" lists it
    name: String,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Stop {
    pub fn run(self) -> Result<(), Error> {
        self.cluster.with_hub(|hub| {
            let id = find(hub, &self.host, &self.name)?;
            hub.order(id, Order::Quit)?;
            let gone =
                poll_registry(hub, STOP_TIMEOUT, |all| all.iter().all(|(listed, _)| *listed != id).then_some(()))?;
            gone.ok_or_else(|| {
                format!("\"{}\" was told to end, and is still there after {STOP_TIMEOUT:?}", self.name).into()
            })
        })
    }
}

#[derive(Args)]
pub struct Reload {
    host: String,
    /// The name or the id of a show or of any of its nodes, as "ps" lists it
    name: String,
    /// Move the show to this site file, on its coordinator's machine
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Reload {
    pub fn run(self) -> Result<(), Error> {
        let site = self.site.as_deref().map(absolute_text).transpose()?;
        self.cluster.with_hub(|hub| {
            let found = find(hub, &self.host, &self.name);
            // A node that is stopped or crashing is not listed, and a daemon stands for the shows on its host. In those
            // cases every show is asked whether it is meant.
            let mut is_done = false;
            if found.is_err() || self.name == DAEMON {
                for (show, _) in hub.components()?.into_iter().filter(|(_, component)| component.name == SHOW) {
                    let by = Some((self.host.clone(), self.name.clone()));
                    is_done |= hub.order(show, Order::Reload { site: site.clone(), by })? == Outcome::Done;
                }
            }
            if !is_done {
                hub.order(found?, Order::Reload { site, by: None })?;
            }
            Ok(())
        })
    }
}

#[derive(Args)]
pub struct Logs {
    host: String,
    /// Only the lines of this node or program, or of "daemon"
    name: Option<String>,
    /// Go on printing new lines
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Logs {
    pub fn run(self) -> Result<(), Error> {
        self.cluster.with_hub(|hub| {
            let daemon = find(hub, &self.host, DAEMON)?;
            let mut from = 0;
            while let Outcome::Logs(next, lines) = hub.order(daemon, Order::Logs(from, self.name.clone()))? {
                for (name, line) in lines {
                    print(if self.name.is_some() { line } else { format!("{name}: {line}") })?;
                }
                if !self.follow {
                    break;
                }
                from = next;
                std::thread::sleep(FOLLOW_INTERVAL);
            }
            Ok(())
        })
    }
}

fn absolute_text(site: &Path) -> Result<String, Error> {
    let absolute = std::path::absolute(site)?.into_os_string();
    absolute.into_string().map_err(|_| "the site file's path is not UTF-8".into())
}

/// The id of the one component on `host` that has `name` as its name, or else as its id.
fn find(hub: &Client, host: &str, name: &str) -> Result<u64, Error> {
    let mut on_host = hub.components()?;
    on_host.retain(|(_, component)| component.host == host);

    // A program may be called "daemon" too, but only the real daemon has an address.
    let has_name = |component: &Component| component.name == name && (name != DAEMON || component.address.is_some());
    let mut found: Vec<u64> = on_host.iter().filter(|(_, component)| has_name(component)).map(|(id, _)| *id).collect();
    if found.is_empty()
        && let Ok(id) = name.parse()
        && on_host.iter().any(|(listed, _)| *listed == id)
    {
        found.push(id);
    }

    let problem = match found[..] {
        [id] => return Ok(id),
        [] if name == DAEMON || on_host.is_empty() => {
            format!("the hub knows no daemon on host \"{host}\"; \"cyclorama ps\" lists those that run")
        }
        [] => {
            let names: Vec<&str> = on_host.iter().map(|(_, component)| component.name.as_str()).collect();
            format!("nothing named \"{name}\" runs on host \"{host}\", which has: {}", names.join(", "))
        }
        _ => format!("host \"{host}\" has several named \"{name}\"; give one of their ids, {found:?}"),
    };
    Err(problem.into())
}

/// Reads the registry until `check` returns something, or until the timeout.
fn poll_registry<T>(
    hub: &Client,
    timeout: Duration,
    check: impl Fn(&[(u64, Component)]) -> Option<T>,
) -> Result<Option<T>, Error> {
    let begun = Instant::now();
    loop {
        match check(&hub.components()?) {
            None if begun.elapsed() < timeout => std::thread::sleep(POLL_INTERVAL),
            found => return Ok(found),
        }
    }
}
