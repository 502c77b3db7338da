//! What the console does through the cluster's hub. Any of these calls may wait for seconds.

use cyclorama::Error;
use cyclorama_cluster::Cluster;
use cyclorama_cluster::hub::{Client, Component, DAEMON, Order, Outcome, Parameter, Registration, SHOW};
use serde_json::{Value, json};

const MAX_PARAMETERS: usize = 2000;
const MAX_LOG_LINES: usize = 500;
/// The keys of a display that can name a file.
const FILE_KEYS: [&str; 4] = ["warp", "blend", "black_level", "viewport"];

pub struct Hub {
    registration: Registration,
    /// This machine's name in the cluster.
    host: String,
}

impl Hub {
    pub fn new(cluster: &Cluster) -> Self {
        // The console registers no component, so the hub sends it no orders.
        Self { registration: Registration::start(cluster, drop), host: cluster.host_name() }
    }

    fn client(&self) -> Result<Client, Error> {
        let lost =
            || format!("the hub at {} does not answer; is \"cyclorama hub\" running?", self.registration.cluster.hub());
        Ok(self.registration.client().ok_or_else(lost)?)
    }

    fn find(&self, is_wanted: impl Fn(&Component) -> bool) -> Result<Option<u64>, Error> {
        Ok(self.client()?.components()?.into_iter().find(|(_, component)| is_wanted(component)).map(|(id, _)| id))
    }

    fn is_own_show(&self, component: &Component, pid: Option<u32>) -> bool {
        component.name == SHOW && component.host == self.host && Some(component.pid) == pid
    }

    /// The hosts, the parameters, and the shows that others started. `own_show` is the process of the console's show.
    pub fn overview(&self, own_show: Option<u32>) -> Result<Value, Error> {
        let hub = self.client()?;
        let mut hosts = Vec::new();
        let mut shows = Vec::new();
        for (id, component) in hub.components()? {
            // Only daemons have an address.
            if component.address.is_some() {
                hosts.push(json!({"name": component.host, "is_up": true}));
            }
            if component.name == SHOW && !self.is_own_show(&component, own_show) {
                shows.push(json!({"id": id, "host": component.host, "pid": component.pid}));
            }
        }
        for daemon in hub.departed()? {
            hosts.push(json!({"name": daemon.host, "is_up": false}));
        }
        let parameters = hub.get(&[])?;
        Ok(json!({
            "hosts": hosts,
            "shows": shows,
            "parameters": parameters[..parameters.len().min(MAX_PARAMETERS)],
            "parameter_count": parameters.len(),
        }))
    }

    pub fn set(&self, parameter: Parameter) -> Result<(), Error> {
        let Parameter { host, group, key, value } = &parameter;
        for name in [host, group, key] {
            crate::manage::parse_name(name)?;
        }
        if value.is_some() && group.starts_with("display.") && FILE_KEYS.contains(&key.as_str()) {
            return Err(format!("\"{key}\" can name any file, so only \"cyclorama set\" may change it").into());
        }
        if host == "*" {
            return Err("the host \"*\" is Cyclorama's own".into());
        }
        Ok(self.client()?.set(vec![parameter])?)
    }

    /// Makes the console's show read its site file and its parameters again.
    pub fn reload(&self, own_show: Option<u32>) -> Result<(), Error> {
        let show = self.find(|component| self.is_own_show(component, own_show))?;
        let show = show.ok_or("no show of this console runs on the cluster")?;
        self.client()?.order(show, Order::Reload { site: None, by: None })?;
        Ok(())
    }

    /// Ends the show that has this id on the hub. The id of any other kind of component is refused.
    pub fn stop(&self, id: u64) -> Result<(), Error> {
        let hub = self.client()?;
        if !hub.components()?.iter().any(|(found, component)| *found == id && component.name == SHOW) {
            return Err("no such show runs".into());
        }
        hub.order(id, Order::Quit)?;
        Ok(())
    }

    /// A host's last lines, each with its process's name.
    pub fn logs(&self, host: &str) -> Result<Value, Error> {
        let daemon = self.find(|found| found.host == host && found.name == DAEMON && found.address.is_some())?;
        let daemon = daemon.ok_or("that host's daemon does not run")?;
        match self.client()?.order(daemon, Order::Logs(0, None))? {
            Outcome::Logs(_, lines) => Ok(json!(lines[lines.len().saturating_sub(MAX_LOG_LINES)..])),
            _ => Err("the daemon gave no log".into()),
        }
    }
}
