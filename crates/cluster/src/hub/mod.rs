//! The hub (Schaeffer 2002, section 7): the parameter store, the registry of running components, and messages routed
//! to them by id. Only management passes through it.

mod client;
mod discovery;
mod registration;
mod server;
mod store;

use serde::{Deserialize, Serialize};

pub use self::client::Client;
pub use self::registration::{PendingOrder, Registration};
pub use self::server::serve;
use crate::Address;
use crate::daemon::{Health, LinkMeasurement};

/// The name of every daemon in the registry.
pub const DAEMON: &str = "daemon";
/// The name of every coordinator.
pub const SHOW: &str = "show";
const ROLE: &str = "hub";

/// A value in the store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// Whose it is.
    pub host: String,
    /// `display.NAME` overrides a display's keys. Other groups are free.
    pub group: String,
    /// Unique in its group.
    pub key: String,
    /// `None` removes it.
    pub value: Option<String>,
}

/// A running process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Component {
    /// Where it runs.
    pub host: String,
    /// [`DAEMON`], a node's name, or a program's.
    pub name: String,
    /// On its host.
    pub pid: u32,
    /// Where a daemon listens.
    pub address: Option<Address>,
}

/// A message for a component.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// Read the parameters and the site file again.
    Reload {
        /// Another site file.
        site: Option<String>,
        /// A host, and its daemon or a node that may not be running: reload only if that is of this show.
        by: Option<(String, String)>,
    },
    /// End.
    Quit,
    /// To a daemon: start a program with these arguments.
    Run(String, Vec<String>),
    /// To a daemon: give the lines of its log from a number on, of all its processes or of one.
    Logs(u64, Option<String>),
    /// To a daemon: describe its host, as a node would see it with this desktop and this choice of GPU.
    Examine(Option<String>, Option<String>),
    /// To a daemon: measure its link to that host's.
    Measure(String, Address),
}

/// What came of an [`Order`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// It is done.
    Done,
    /// It was for another.
    #[serde(rename = "Unconcerned")]
    NotApplicable,
    /// A program runs with this process id.
    Started(u32),
    /// The number of the next line, and each line with its process's name.
    Logs(u64, Vec<(String, String)>),
    /// A host's description.
    Health(Health),
    /// A link's measurement.
    #[serde(rename = "Gauge")]
    Measured(LinkMeasurement),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// The parameters of a host, a group and a key, as far as they are given.
    Get(Vec<String>),
    /// All or none.
    Set(Vec<Parameter>),
    /// These are now the caller's components.
    Register(Vec<Component>),
    List,
    Certificate,
    Send(u64, Order),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Parameters(Vec<Parameter>),
    /// Those that run, with their ids; and daemons that did.
    Components(Vec<(u64, Component)>, Vec<Component>),
    /// The day on which the hub's expires, and what is or will soon be wrong with it.
    Certificate(String, Option<String>),
    Outcome(Outcome),
}

/// Each has a number that its answer repeats.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToHub {
    Request(u64, Request),
    Answer(u64, Result<Outcome, String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FromHub {
    Reply(u64, Result<Reply, String>),
    Order(u64, Component, Order),
}
