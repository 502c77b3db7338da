//! `ps`, `run`, `stop`, `reload` and `logs`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::hub::{Client, Component, DAEMON, Order, Outcome, SHOW};
use serde_json::json;

use super::{Membership, table};
use crate::print;

/// For the registry to show what an order has done.
const SETTLING: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

#[derive(Args)]
pub struct Ps {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    membership: Membership,
}

impl Ps {
    pub fn run(self) -> Result<(), Error> {
        let all = self.membership.at_hub(|hub| Ok(hub.components()?))?;
        if self.json {
            let entry =
                |(id, it): &(u64, Component)| json!({"id": id, "host": it.host, "name": it.name, "pid": it.pid});
            return print(all.iter().map(entry).collect::<serde_json::Value>());
        }
        let rows = all.into_iter().map(|(id, it)| [id.to_string(), it.host, it.name, it.pid.to_string()]);
        print(table(&[["ID", "HOST", "NAME", "PID"].map(String::from)].into_iter().chain(rows).collect::<Vec<_>>()))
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
    membership: Membership,
}

impl Run {
    pub fn run(self) -> Result<(), Error> {
        let Self { host, program, arguments, membership } = self;
        membership.at_hub(|hub| {
            let Outcome::Started(pid) = hub.order(find(hub, &host, DAEMON)?, Order::Run(program, arguments))? else {
                return Ok(());
            };
            let listed = settle(hub, SETTLING / 5, |all| {
                all.iter().find(|(_, it)| it.host == host && it.pid == pid).map(|it| it.0)
            })?;
            if listed.is_none() {
                tracing::info!("it has ended already; see \"cyclorama logs {host}\"");
            }
            listed.map_or(Ok(()), print)
        })
    }
}

#[derive(Args)]
pub struct Stop {
    host: String,
    /// Its name or its id, as "ps" lists it
    name: String,
    #[command(flatten)]
    membership: Membership,
}

impl Stop {
    pub fn run(self) -> Result<(), Error> {
        self.membership.at_hub(|hub| {
            let id = find(hub, &self.host, &self.name)?;
            hub.order(id, Order::Quit)?;
            let gone = settle(hub, SETTLING, |all| all.iter().all(|it| it.0 != id).then_some(()))?;
            Ok(gone.ok_or(format!("\"{}\" was told to end, and is still there after {SETTLING:?}", self.name))?)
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
    membership: Membership,
}

impl Reload {
    pub fn run(self) -> Result<(), Error> {
        let site = self.site.map(std::path::absolute).transpose()?.map(|path| path.into_os_string().into_string());
        let site = site.transpose().map_err(|_| "the site file's path is not UTF-8")?;
        self.membership.at_hub(|hub| {
            let found = find(hub, &self.host, &self.name);
            // A node that is stopped or crashing is not listed, and a daemon stands for the shows on its host.
            let (by, mut is_done) = (Some((self.host, self.name.clone())), false);
            if found.is_err() || self.name == DAEMON {
                for (show, _) in hub.components()?.into_iter().filter(|(_, it)| it.name == SHOW) {
                    is_done |= hub.order(show, Order::Reload { site: site.clone(), by: by.clone() })? == Outcome::Done;
                }
            }
            if is_done { Ok(()) } else { Ok(hub.order(found?, Order::Reload { site, by: None }).map(drop)?) }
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
    membership: Membership,
}

impl Logs {
    pub fn run(self) -> Result<(), Error> {
        self.membership.at_hub(|hub| {
            let (daemon, mut from) = (find(hub, &self.host, DAEMON)?, 0);
            while let Outcome::Logs(next, lines) = hub.order(daemon, Order::Logs(from, self.name.clone()))? {
                for (name, line) in lines {
                    print(if self.name.is_some() { line } else { format!("{name}: {line}") })?;
                }
                if !self.follow {
                    break;
                }
                from = next;
                std::thread::sleep(10 * POLL);
            }
            Ok(())
        })
    }
}

/// The id of the one component on that host with that name, or else with that id.
fn find(hub: &Client, host: &str, name: &str) -> Result<u64, Error> {
    let all = hub.components()?;
    let here = || all.iter().filter(|(_, it)| it.host == host);
    let mut found: Vec<u64> =
        here().filter(|(_, it)| it.name == name && (name != DAEMON || it.address.is_some())).map(|it| it.0).collect();
    found.extend(here().map(|it| it.0).find(|id| found.is_empty() && name.parse() == Ok(*id)));
    let names = here().map(|(_, it)| it.name.as_str()).collect::<Vec<_>>().join(", ");
    match found[..] {
        [id] => Ok(id),
        [] if name == DAEMON || names.is_empty() => {
            Err(format!("the hub knows no daemon on host \"{host}\"; \"cyclorama ps\" lists those that run"))?
        }
        [] => Err(format!("nothing named \"{name}\" runs on host \"{host}\", which has: {names}"))?,
        _ => Err(format!("host \"{host}\" has several named \"{name}\"; give one of their ids, {found:?}"))?,
    }
}

/// Watches the registry until `seen` finds something there.
fn settle<T>(
    hub: &Client,
    patience: Duration,
    seen: impl Fn(&[(u64, Component)]) -> Option<T>,
) -> Result<Option<T>, Error> {
    let begun = Instant::now();
    loop {
        match seen(&hub.components()?) {
            None if begun.elapsed() < patience => std::thread::sleep(POLL),
            found => return Ok(found),
        }
    }
}
