//! What the console does through the cluster's hub. Any of these calls may wait for seconds, unless it says otherwise.

use std::sync::{Mutex, MutexGuard, PoisonError};

use cyclorama_cluster::hub::{Client, Component, DAEMON, Order, Outcome, Parameter, Registration, SHOW};
use cyclorama_cluster::{Address, Cluster, ClusterError};
use cyclorama_site::{Site, SiteError};
use serde::Serialize;
use serde_json::{Value, json};

use super::parameters::{self, KNOWN_KEYS, ParameterError, Parameters};
use super::room::SiteFile;

const MAX_PARAMETERS: usize = 2000;
const MAX_LOG_LINES: usize = 500;

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error("the hub at {0} does not answer; is \"cyclorama hub\" running?")]
    Down(Address),
    #[error("no show of this console runs on the cluster")]
    NoOwnShow,
    #[error("no such show runs")]
    NoSuchShow,
    #[error("that host's daemon does not run")]
    NoDaemon,
    #[error("the daemon gave no log")]
    NoLog,
    #[error("{cause}. The parameters that were changed here since it last took any are as they were before")]
    ChangesUndone { cause: ClusterError },
    #[error("{0}; nothing was changed")]
    Parameter(#[from] ParameterError),
    #[error(transparent)]
    Site(#[from] SiteError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
}

/// What a show has made of the displays' parameters.
#[derive(Serialize)]
pub struct Reloaded {
    applied: usize,
    /// Those for a display that the site lacks, or has on another host.
    ignored: usize,
}

pub struct Hub {
    registration: Registration,
    site: SiteFile,
    /// This machine's name in the cluster.
    host: String,
    /// The earlier values of the displays' parameters that were changed here, and that no show has taken yet.
    untried: Mutex<Vec<Parameter>>,
}

impl Hub {
    pub fn new(cluster: &Cluster, site: SiteFile) -> Self {
        // The console registers no component, so the hub sends it no orders.
        let registration = Registration::start(cluster, drop);
        Self { registration, site, host: cluster.host_name(), untried: Mutex::default() }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.registration.cluster
    }

    /// This does not wait.
    pub fn client(&self) -> Result<Client, HubError> {
        self.registration.client().ok_or_else(|| HubError::Down(self.cluster().hub().clone()))
    }

    fn find(&self, is_wanted: impl Fn(&Component) -> bool) -> Result<Option<u64>, HubError> {
        Ok(self.client()?.components()?.into_iter().find(|(_, component)| is_wanted(component)).map(|(id, _)| id))
    }

    fn is_own_show(&self, component: &Component, pid: Option<u32>) -> bool {
        component.name == SHOW && component.host == self.host && Some(component.pid) == pid
    }

    /// The hosts, and the shows that others started. `own_show` is the process of the console's show.
    pub fn overview(&self, own_show: Option<u32>) -> Result<Value, HubError> {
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
        Ok(json!({"hosts": hosts, "shows": shows}))
    }

    /// The page's `Store`. While the site file is wrong, the parameters are listed, but nothing is known of displays.
    pub fn describe_store(&self) -> Result<Value, HubError> {
        let hub = &self.client()?;
        let site = self.site.load();
        let site_error = site.as_ref().err().map(ToString::to_string);
        let store = self.read_store(hub, site.unwrap_or_else(|_| Site::small_wall()))?;
        let has_site = site_error.is_none();
        let describe = |parameter @ Parameter { host, group, key, value }: &Parameter| {
            let problem = store.problem(parameter).filter(|_| has_site).map(|problem| problem.to_string());
            json!({"host": host, "group": group, "key": key, "value": value, "problem": problem})
        };
        Ok(json!({
            "parameters": store.stored.iter().take(MAX_PARAMETERS).map(describe).collect::<Value>(),
            "parameter_count": store.stored.len(),
            "hosts": store.hosts,
            "displays": if has_site { &store.displays[..] } else { &[] },
            "keys": KNOWN_KEYS,
            "site_error": site_error,
        }))
    }

    fn read_store(&self, hub: &Client, site: Site) -> Result<Parameters, HubError> {
        let running = hub.components()?.into_iter().map(|(_, component)| component);
        let daemons = running.filter(|component| component.address.is_some()).chain(hub.departed()?);
        let mut stored = hub.get(&[])?;
        stored.retain(|parameter| parameter.host != "*");
        Ok(Parameters::new(site, &self.host, daemons.map(|daemon| daemon.host).collect(), stored))
    }

    /// Sets or removes a parameter, and returns whether a display of the site reads it.
    pub fn set(&self, parameter: Parameter) -> Result<bool, HubError> {
        let hub = self.client()?;
        let store = self.read_store(&hub, self.site.load()?)?;
        store.check_change(&parameter)?;
        let applies = store.applies(&parameter);
        let value = store.replaced_by(&parameter).and_then(|earlier| earlier.value.clone());
        let earlier = Parameter { value, ..parameter.clone() };
        hub.set(vec![parameter])?;

        let mut untried = self.lock_untried();
        if applies && !untried.iter().any(|other| parameters::is_same_key(other, &earlier)) {
            untried.push(earlier);
        }
        Ok(applies)
    }

    /// Notes that a show has started with the parameters as they are. This does not wait.
    pub fn forget_earlier_values(&self) {
        self.lock_untried().clear();
    }

    /// Makes the console's show read its site file and its parameters again. Only a show can tell whether a monitor is
    /// there, for example. If it refuses, the changes are taken back, since they would keep later shows from starting.
    pub fn reload(&self, own_show: Option<u32>) -> Result<Reloaded, HubError> {
        let hub = self.client()?;
        let show = self.find(|component| self.is_own_show(component, own_show))?.ok_or(HubError::NoOwnShow)?;
        // A mistake in the site file is not one of the parameters.
        let store = self.read_store(&hub, self.site.load()?)?;
        let outcome = hub.order(show, Order::Reload { site: None, by: None });
        let earlier = std::mem::take(&mut *self.lock_untried());
        match outcome {
            Ok(_) => {}
            Err(cause @ ClusterError::Refused(_)) if !earlier.is_empty() => {
                hub.set(earlier)?;
                return Err(HubError::ChangesUndone { cause });
            }
            Err(cause) => return Err(cause.into()),
        }
        let for_displays = store.stored.iter().filter(|parameter| parameters::is_for_display(parameter));
        let (applied, ignored): (Vec<_>, Vec<_>) = for_displays.partition(|parameter| store.applies(parameter));
        Ok(Reloaded { applied: applied.len(), ignored: ignored.len() })
    }

    /// The show that has this id on the hub. The id of any other kind of component is refused.
    pub fn show(&self, id: u64) -> Result<Component, HubError> {
        let mut components = self.client()?.components()?.into_iter();
        let found = components.find(|(found, component)| *found == id && component.name == SHOW);
        found.map(|(_, show)| show).ok_or(HubError::NoSuchShow)
    }

    pub fn stop(&self, id: u64) -> Result<(), HubError> {
        self.show(id)?;
        self.client()?.order(id, Order::Quit)?;
        Ok(())
    }

    /// A host's last lines, each with its process's name.
    pub fn logs(&self, host: &str) -> Result<Value, HubError> {
        let daemon = self.find(|found| found.host == host && found.name == DAEMON && found.address.is_some())?;
        match self.client()?.order(daemon.ok_or(HubError::NoDaemon)?, Order::Logs(0, None))? {
            Outcome::Logs(_, lines) => Ok(json!(lines[lines.len().saturating_sub(MAX_LOG_LINES)..])),
            _ => Err(HubError::NoLog),
        }
    }

    fn lock_untried(&self) -> MutexGuard<'_, Vec<Parameter>> {
        self.untried.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
