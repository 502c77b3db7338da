//! What the console does through the cluster's hub. All of it may wait for seconds.

use cyclorama::Error;
use cyclorama_cluster::Cluster;
use cyclorama_cluster::hub::{Client, Component, DAEMON, Order, Outcome, Parameter, Presence, SHOW};
use serde_json::{Value, json};

const MOST_PARAMETERS: usize = 2000;
const MOST_LINES: usize = 500;
/// The keys of a display that can name a file.
const FILE_KEYS: [&str; 4] = ["warp", "blend", "black_level", "viewport"];

pub struct Hub {
    presence: Presence,
    /// What this machine is called.
    host: String,
}

impl Hub {
    pub fn new(cluster: &Cluster) -> Self {
        // It registers nothing, so no order comes.
        Self { presence: Presence::start(cluster, drop), host: cluster.host_name() }
    }

    fn client(&self) -> Result<Client, Error> {
        let lost =
            || format!("the hub at {} does not answer; is \"cyclorama hub\" running?", self.presence.cluster.hub());
        Ok(self.presence.client().ok_or_else(lost)?)
    }

    fn find(&self, is_it: impl Fn(&Component) -> bool) -> Result<Option<u64>, Error> {
        Ok(self.client()?.components()?.into_iter().find(|(_, it)| is_it(it)).map(|(id, _)| id))
    }

    fn is_show(&self, component: &Component, pid: Option<u32>) -> bool {
        component.name == SHOW && component.host == self.host && Some(component.pid) == pid
    }

    /// The hosts, the parameters, and the shows that others started. `own` is our show's process.
    pub fn survey(&self, own: Option<u32>) -> Result<Value, Error> {
        let hub = self.client()?;
        let (running, departed, parameters) = (hub.components()?, hub.departed()?, hub.get(&[])?);
        let daemons = running.iter().filter(|(_, it)| it.address.is_some()).map(|(_, it)| (it, true));
        let hosts = daemons.chain(departed.iter().map(|it| (it, false)));
        let shows = running.iter().filter(|(_, it)| it.name == SHOW && !self.is_show(it, own));
        Ok(json!({
            "hosts": hosts.map(|(it, is_up)| json!({"name": it.host, "is_up": is_up})).collect::<Value>(),
            "shows": shows.map(|(id, it)| json!({"id": id, "host": it.host, "pid": it.pid})).collect::<Value>(),
            "parameters": parameters[..parameters.len().min(MOST_PARAMETERS)],
            "parameter_count": parameters.len(),
        }))
    }

    pub fn set(&self, parameter: Parameter) -> Result<(), Error> {
        let Parameter { host, group, key, value } = &parameter;
        [host, group, key].into_iter().try_for_each(|name| crate::manage::name(name).map(drop))?;
        if value.is_some() && group.starts_with("display.") && FILE_KEYS.contains(&key.as_str()) {
            return Err(format!("\"{key}\" can name any file, so only \"cyclorama set\" may change it").into());
        }
        if host == "*" {
            return Err("the host \"*\" is Cyclorama's own".into());
        }
        Ok(self.client()?.set(vec![parameter])?)
    }

    /// Has our show read its site file and its parameters again.
    pub fn reload(&self, own: Option<u32>) -> Result<(), Error> {
        let id = self.find(|it| self.is_show(it, own))?.ok_or("no show of this console runs on the cluster")?;
        Ok(self.client()?.order(id, Order::Reload { site: None, by: None }).map(drop)?)
    }

    /// Ends a show that holds the displays, and nothing else.
    pub fn stop(&self, id: u64) -> Result<(), Error> {
        let hub = self.client()?;
        if !hub.components()?.iter().any(|(found, it)| *found == id && it.name == SHOW) {
            return Err("no such show runs".into());
        }
        Ok(hub.order(id, Order::Quit).map(drop)?)
    }

    /// A host's last lines, each with its process's name.
    pub fn logs(&self, host: &str) -> Result<Value, Error> {
        let daemon = self.find(|it| it.host == host && it.name == DAEMON && it.address.is_some())?;
        match self.client()?.order(daemon.ok_or("that host's daemon does not run")?, Order::Logs(0, None))? {
            Outcome::Logs(_, lines) => Ok(json!(lines[lines.len().saturating_sub(MOST_LINES)..])),
            _ => Err("the daemon gave no log".into()),
        }
    }
}
