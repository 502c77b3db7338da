//! The daemon: it starts and stops what its host allows, keeps their logs, and serves the shows that book the host.

mod bookings;
mod files;
mod health;
mod login;
mod logs;
mod programs;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use self::bookings::Bookings;
pub use self::health::{Health, LinkMeasurement, measure};
pub use self::login::Login;
use self::logs::Logs;
use self::programs::{Allowed, Programs};
use crate::error::cannot;
use crate::hub::{Component, DAEMON, Order, Outcome, PendingOrder, Registration};
use crate::link::{Heard, LastingDoor};
use crate::show::messages::{Network, SupervisorCommand, SupervisorEvent};
use crate::{Address, Cluster, ClusterError, Content, NodeSpec, Ports};

/// Tells the programs that a daemon starts what their host is called.
pub(crate) const HOST_VARIABLE: &str = "CYCLORAMA_HOST";
/// Of a file. With its headers, a chunk fits one of Zenoh's batches.
pub(crate) const CHUNK_BYTES: u64 = 62_000;
/// Ends the cause of a failed transfer if the bytes that came have another hash.
pub(crate) const CHANGED: &str = "it changed while it was being sent";
const TICK: Duration = Duration::from_millis(50);

/// How a host takes part.
pub struct Options {
    /// By which site files and commands know the host.
    pub name: String,
    /// Where other hosts reach it. By default, where it faces the hub or is enrolled.
    pub listen: Option<Address>,
    /// For the daemon, unless `listen` has a port, and for its nodes.
    pub ports: Ports,
    /// Programs, and folders of programs, that may be run. The daemon's own may always be a show's node.
    pub allow: Vec<PathBuf>,
    /// Where pieces may travel in the clear.
    pub clear_pieces: Option<Address>,
    /// The most bytes of shows' files to keep, beside those in use.
    pub keep_bytes: u64,
    /// Whose desktop its nodes and programs get.
    pub login: Login,
    /// The arguments with which the daemon's own program prints what GPUs and monitors there are. A choice of GPU
    /// may follow them.
    pub survey: Vec<String>,
}

/// What a show asks of a host.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Booking {
    pub id: u64,
    /// How often the files have changed.
    pub edition: u64,
    pub title: String,
    pub program: String,
    pub build: Content,
    /// By their places in the site.
    pub seats: Vec<(usize, NodeSpec)>,
    pub files: Vec<Content>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToDaemon {
    /// Again after each change, and each time that the link is made anew.
    Book(Booking),
    Duty(SupervisorCommand),
    /// Of a file, from an offset.
    Chunk((Content, u64, Result<ByteBuf, String>)),
    Cancel,
    /// For measuring the link.
    Echo(ByteBuf),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FromDaemon {
    Refused {
        cause: String,
        is_busy: bool,
    },
    /// Why a file cannot be stored.
    Unable(String),
    Want(Content, u64),
    /// How many bytes it has of how many.
    Fetching(u64, u64),
    /// With the edition.
    Booked(u64),
    Notice(SupervisorEvent),
    /// A node's name, and a line that it wrote.
    Log(String, String),
    Cancelled,
    Echo,
}

enum Event {
    PendingOrder(PendingOrder),
    Door(u64, Heard<ToDaemon>),
    /// A delivery's number, and how it went.
    Fetched(u64, Result<Vec<files::Checked>, String>),
}

/// What a host's door is opened as.
pub(crate) fn role(host: &str) -> String {
    format!("{DAEMON}/{host}")
}

/// Serves until `is_stopped` or told to quit, and then ends whatever it started.
pub fn serve(cluster: &Cluster, options: Options, is_stopped: impl Fn() -> bool) -> Result<(), ClusterError> {
    let Options { name, listen, ports, allow, clear_pieces, keep_bytes, login, survey } = options;
    let allowed = Allowed::new(allow)?;
    let listen = listen.map_or_else(|| cluster.own_address().map(|host| Address { host, port: None }), Ok)?;
    let (sender, events) = flume::unbounded();
    let (from_door, from_hub) = (sender.clone(), sender.clone());
    // From the first port on, so that a daemon that is restarted is found where it was, without the hub.
    let own_ports = listen.port.map_or(ports.0.clone(), |port| port..=port);
    let heard = move |caller, heard| drop(from_door.send(Event::Door(caller, heard)));
    let door = LastingDoor::open(cluster, (&listen.host, own_ports), &role(&name), heard)?;
    let clear = clear_pieces.map(|address| address.host);
    for host in clear.iter().map(String::as_str) {
        std::net::TcpListener::bind((host, 0))
            .map_err(cannot(format!("take pieces at {host}, which must be this machine's")))?;
    }
    let health = health::Examiner::new(cluster, &allowed, clear.clone(), survey, login)?;

    let logs = Logs::default();
    logs.note(format!("the daemon of host \"{name}\" listens on {}", door.address));
    let network = Network { cluster: cluster.clone(), host: listen.host, ports, clear };
    let mut bookings = Bookings::new(&name, network, files::Files::new(keep_bytes)?, &logs, login, sender);
    let mut programs = Programs::new(cluster, &name, &logs, login);
    let registration = Registration::start(cluster, move |ordered| drop(from_hub.send(Event::PendingOrder(ordered))));
    let (pid, address) = (std::process::id(), Some(door.address.clone()));
    let (itself, mut listed) = (Component { host: name, name: DAEMON.into(), pid, address }, Vec::new());
    while !is_stopped() {
        let components: Vec<Component> = [itself.clone()].into_iter().chain(programs.tend()).collect();
        if components != listed {
            listed = components;
            registration.set_components(listed.clone());
        }
        bookings.tend();
        registration.refusal().map_or(Ok(()), Err)?;
        let ordered = match events.recv_timeout(TICK) {
            Ok(Event::PendingOrder(ordered)) => ordered,
            Ok(Event::Door(caller, heard)) => {
                door.link(caller)
                    .into_iter()
                    .zip([heard])
                    .for_each(|(link, heard)| bookings.hear(caller, link, heard, &allowed));
                continue;
            }
            Ok(Event::Fetched(delivery, fetched)) => {
                bookings.fetched(delivery, fetched);
                continue;
            }
            Err(_) => continue,
        };
        match ordered.order.clone() {
            Order::Quit if ordered.to == itself => {
                drop((bookings, programs));
                ordered.answer(Ok(Outcome::Done));
                return Ok(());
            }
            Order::Quit => programs.stop(ordered),
            _ if ordered.to != itself => ordered.answer(Err("it is a plain program, which can only be stopped".into())),
            // What it allows, and its certificate, are read anew at each use.
            Order::Reload { .. } => ordered.answer(Ok(Outcome::Done)),
            Order::Run(program, arguments) => ordered.answer(programs.run(&allowed, &program, &arguments)),
            Order::Logs(from, of) => ordered.answer(Ok(logs.read(from, of.as_deref()))),
            Order::Examine(..) | Order::Measure(..) => health.answer(ordered),
        }
    }
    Ok(())
}
