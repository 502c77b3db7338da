//! The daemon's process.

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use super::files::{FileStream, Files};
use super::health::HealthChecker;
use super::login::Login;
use super::logs::Logs;
use super::messages::{StreamRequest, ToDaemon, role, stream_address};
use super::programs::{AllowList, Programs};
use super::shows::{FetchResult, HostSetup, Shows};
use crate::address::{Address, Ports};
use crate::credentials::Cluster;
use crate::error::{ClusterError, cannot};
use crate::hub::{Component, DAEMON, Order, Outcome, PendingOrder, Registration};
use crate::link::{LinkEvent, PersistentListener};
use crate::stream::{Download, Stream, StreamListener};
use crate::supervisor::Network;

const TICK: Duration = Duration::from_millis(50);

/// How a host takes part.
pub struct Options {
    /// The name by which site files and commands know the host.
    pub name: String,
    /// Where other hosts reach this one. By default that is where it faces the hub, or where it is enrolled.
    pub listen: Option<Address>,
    /// The ports for the nodes, and for the daemon unless `listen` has a port.
    pub ports: Ports,
    /// Programs, and folders of programs, that may be run. The daemon's own program may always be a show's node.
    pub allow: Vec<PathBuf>,
    /// Where pieces may travel in the clear.
    pub clear_pieces: Option<Address>,
    /// The most bytes of shows' files to keep, beside those in use.
    pub keep_bytes: u64,
    /// Whose desktop the nodes and programs get.
    pub login: Login,
    /// The arguments with which the daemon's own program prints what GPUs and monitors there are. A choice of GPU
    /// may follow them.
    pub survey: Vec<String>,
}

enum Event {
    Order(PendingOrder),
    Link { caller: u64, event: LinkEvent<ToDaemon> },
    Stream { show: u64, stream: FileStream },
    Fetched(FetchResult),
}

/// Serves until `is_stopped` or an order to quit, and then ends whatever it started.
pub fn serve(cluster: &Cluster, options: Options, is_stopped: impl Fn() -> bool) -> Result<(), ClusterError> {
    cyclorama_platform::map_large_blocks();
    let Options { name, listen, ports, allow, clear_pieces, keep_bytes, login, survey } = options;
    let allowed = AllowList::new(allow)?;
    let (sender, events) = flume::unbounded();
    let enqueue = move |event| {
        sender.send(event).ok();
    };

    // Listen on the first free port, so that a restarted daemon is found where it was, even without the hub.
    let listen = match listen {
        Some(listen) => listen,
        None => Address { host: cluster.own_address()?, port: None },
    };
    let is_taken_for_tcp = |port| {
        TcpListener::bind((listen.host.as_str(), port)).is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
    };
    let own_ports = listen.port.map_or(ports.0.clone(), |port| port..=port);
    let own_ports = own_ports.filter(|&port| listen.port.is_some() || !is_taken_for_tcp(port));
    let listener = PersistentListener::open(cluster, &listen.host, own_ports, &role(&name), {
        let enqueue = enqueue.clone();
        move |caller, event| enqueue(Event::Link { caller, event })
    })?;
    let _streams = StreamListener::open(stream_address(cluster, &name, &listener.address), Some(cluster), {
        let enqueue = enqueue.clone();
        move |request, mut stream: Stream| match request {
            StreamRequest::File { show, file, offset } => {
                // The call is taken at once, so that a stream that is no longer needed is not mistaken for a blocked one.
                if stream.writer.flush().is_ok() {
                    enqueue(Event::Stream { show, stream: FileStream { file, offset, stream } });
                }
            }
            // The caller sees any failure for itself.
            StreamRequest::Filler => drop(io::copy(&mut Download::new(stream, u64::MAX), &mut io::sink())),
        }
    })?;
    let clear = clear_pieces.map(|address| address.host);
    if let Some(host) = clear.as_deref() {
        TcpListener::bind((host, 0)).map_err(cannot(format!("take pieces at {host}, which must be this machine's")))?;
    }

    // Set up the daemon's parts.
    let health = HealthChecker::new(cluster, &allowed, clear.clone(), survey, login)?;
    let logs = Logs::default();
    logs.info(format!("the daemon of host \"{name}\" listens on {}", listener.address));
    let setup = HostSetup {
        name: name.clone(),
        network: Network { cluster: cluster.clone(), host: listen.host, ports, clear },
        allowed: allowed.clone(),
        files: Files::new(keep_bytes)?,
        logs: logs.clone(),
        login,
    };
    let mut shows = Shows::new(setup, {
        let enqueue = enqueue.clone();
        move |result| enqueue(Event::Fetched(result))
    });
    let mut programs = Programs::new(cluster, &name, &logs, login);
    let registration = Registration::start(cluster, move |order| enqueue(Event::Order(order)));
    let address = Some(listener.address.clone());
    let daemon = Component { address, ..Component::new(&name, DAEMON, std::process::id()) };

    let mut registered = Vec::new();
    while !is_stopped() {
        programs.tick();
        let mut components = vec![daemon.clone()];
        components.extend(programs.components());
        if components != registered {
            registered = components;
            registration.set_components(registered.clone());
        }
        shows.tick();
        if let Some(refusal) = registration.lasting_refusal() {
            return Err(refusal);
        }

        match events.recv_timeout(TICK) {
            Ok(Event::Link { caller, event }) => {
                if let Some(link) = listener.link(caller) {
                    shows.on_link_event(caller, &link, event);
                }
            }
            Ok(Event::Stream { show, stream }) => shows.on_stream(show, stream),
            Ok(Event::Fetched(result)) => shows.on_fetched(result),
            Ok(Event::Order(pending)) if pending.to != daemon => match pending.order {
                Order::Quit => programs.stop(pending),
                _ => pending.answer(Err("it is a plain program, which can only be stopped".into())),
            },
            Ok(Event::Order(pending)) => match pending.order.clone() {
                Order::Quit => {
                    // Whoever gave the order is answered only when all processes have ended.
                    drop(shows);
                    drop(programs);
                    pending.answer(Ok(Outcome::Done));
                    return Ok(());
                }
                // The allowed programs and the certificate are read anew at each use.
                Order::Reload { .. } => pending.answer(Ok(Outcome::Done)),
                Order::Run(program, arguments) => {
                    let pid = programs.run(&allowed, &program, &arguments);
                    pending.answer(pid.map(Outcome::Started).map_err(|error| error.to_string()));
                }
                Order::Logs(first, process) => pending.answer(Ok(logs.read(first, process.as_deref()))),
                Order::Examine(..) | Order::Measure(..) => health.answer(pending),
            },
            Err(_) => {}
        }
    }
    Ok(())
}
