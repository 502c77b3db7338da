//! `hub` and `daemon`, which run until they are told to end.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::{Address, Ports, daemon, hub};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::connection::ClusterArg;
use super::names::parse_name;

#[derive(Args)]
pub struct Hub {
    /// Where to listen [default: the address saved in the cluster's folder]
    #[arg(long, value_name = "ADDRESS[:PORT]")]
    listen: Option<Address>,
    /// The parameter store's file [default: parameters.redb in the cluster's folder]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Hub {
    pub fn run(self) -> Result<(), Error> {
        let cluster = self.cluster.open()?;
        let store = self.store.unwrap_or_else(|| cluster.folder().join("parameters.redb"));
        Ok(hub::serve(&cluster, self.listen, &store, watch_stop_signals()?)?)
    }
}

#[derive(Args)]
pub struct Daemon {
    /// What site files call this host [default: its enrolled name, or else the machine's]
    #[arg(long, value_name = "HOST", value_parser = parse_name)]
    name: Option<String>,
    /// Where other hosts reach this one [default: its address towards the hub]
    #[arg(long, value_name = "ADDRESS[:PORT]")]
    listen: Option<Address>,
    /// A program, or a folder of programs, that members may run here with any arguments; may be repeated
    #[arg(long, value_name = "PATH")]
    allow: Vec<PathBuf>,
    /// The ports to use: one for the daemon, and two for each node
    #[arg(long, value_name = "FIRST-LAST", default_value_t)]
    ports: Ports,
    /// Exchange pieces at this address over plain TCP, with hosts that do so too: faster, and open to that network
    #[arg(long, value_name = "ADDRESS")]
    clear_pieces: Option<Address>,
    /// How much to keep of earlier shows' models
    #[arg(long, value_name = "GB", default_value_t = 20)]
    keep: u32,
    /// Ask systemd for this user's desktop whenever a node or a program starts, since a login may come later
    #[arg(long)]
    follow_login: bool,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Daemon {
    pub fn run(self) -> Result<(), Error> {
        let Self { name, listen, allow, ports, clear_pieces, keep, follow_login, cluster } = self;
        let cluster = cluster.open()?;
        let name = name.unwrap_or_else(|| cluster.host_name());
        let keep_bytes = u64::from(keep) * 1_000_000_000;
        let login = if follow_login { daemon::Login::Current } else { daemon::Login::Inherited };
        // The daemon lists this machine's GPUs and monitors by running this program with these arguments.
        let survey = vec!["survey".into()];
        let options = daemon::Options { name, listen, ports, allow, clear_pieces, keep_bytes, login, survey };
        Ok(daemon::serve(&cluster, options, watch_stop_signals()?)?)
    }
}

/// Returns a function that says whether the process was asked to end. A second signal ends the process at once.
fn watch_stop_signals() -> std::io::Result<impl Fn() -> bool> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(move || stop.load(Ordering::Relaxed))
}
