//! What the hub and its clients say to each other. They may be of different releases, so the serialized names and the
//! order of unnamed fields are frozen.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::content::Content;
use crate::daemon::BufferSetting;

/// The name of every daemon in the registry.
pub const DAEMON: &str = "daemon";
/// The name of every coordinator.
pub const SHOW: &str = "show";
/// The role of the hub's listener.
pub(super) const ROLE: &str = "hub";

/// A value in the store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// The host to which the parameter belongs.
    pub host: String,
    /// `display.NAME` overrides a display's keys. Other groups are free.
    pub group: String,
    /// The key is unique in its group.
    pub key: String,
    /// Setting `None` removes the parameter.
    pub value: Option<String>,
}

/// A running process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Component {
    /// The host on which the process runs.
    pub host: String,
    /// [`DAEMON`], a node's name, or a program's.
    pub name: String,
    /// The process's id on its host.
    pub pid: u32,
    /// Where a daemon listens.
    pub address: Option<Address>,
    /// Where a show's coordinator listens for remote controls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<Address>,
}

impl Component {
    /// A process that listens nowhere.
    pub fn new(host: &str, name: &str, pid: u32) -> Self {
        Self { host: host.into(), name: name.into(), pid, address: None, control: None }
    }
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
    /// End the process.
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
    /// The order was carried out.
    Done,
    /// The order concerns another component.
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

/// A host, as its daemon sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// The version of Cyclorama.
    pub version: String,
    /// The hash of the daemon's program.
    pub build: Content,
    /// The host's time when the answer left.
    pub clock: SystemTime,
    /// The day on which the host's certificate expires.
    pub certified_until: String,
    /// What is or will soon be wrong with that certificate.
    pub certificate_warning: Option<String>,
    /// The names of the programs that the host allows.
    pub allowed: Vec<String>,
    /// The address at which the host takes pieces in the clear.
    pub clear_pieces: Option<String>,
    /// What [`Options::survey`](crate::daemon::Options::survey) printed, or why it did not.
    pub survey: Result<String, String>,
    /// The kernel's limits on the buffers of streams.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buffers: Vec<BufferSetting>,
}

/// An encrypted link, as measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LinkMeasurement {
    /// The median round trip of a small message.
    pub round_trip_ms: f64,
    /// The bandwidth towards the other end.
    pub gbit_per_s: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Read the parameters of a host, a group and a key, as far as they are given.
    Get(Vec<String>),
    /// Change all of these parameters, or none.
    Set(Vec<Parameter>),
    /// These are now the caller's components.
    Register(Vec<Component>),
    List,
    Certificate,
    /// Pass an order on to the component with that id.
    Send(u64, Order),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Parameters(Vec<Parameter>),
    /// The running components with their ids, and the daemons that have gone.
    Components(Vec<(u64, Component)>, Vec<Component>),
    /// The day on which the hub's certificate expires, and what is or will soon be wrong with it.
    Certificate(String, Option<String>),
    Outcome(Outcome),
}

/// Each request and each order has a number, which its reply or its answer repeats.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToHub {
    Request(u64, Request),
    /// What came of the order with that number.
    Answer(u64, Result<Outcome, String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FromHub {
    Reply(u64, Result<Reply, String>),
    /// An order's number, the component that it is for, and the order.
    Order(u64, Component, Order),
}
