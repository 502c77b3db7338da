//! The commands that set up and run a cluster.

mod batch;
mod components;
mod connection;
mod credentials;
mod doctor;
mod findings;
mod names;
mod parameters;
mod services;
mod survey;
mod table;

use clap::Subcommand;
use cyclorama::Error;

pub use self::names::parse_name;
use crate::print::print;

#[derive(Subcommand)]
pub enum Command {
    /// Make and renew a cluster's credentials
    #[command(subcommand)]
    Cluster(credentials::Command),
    /// Serve the parameter store and the registry of running components
    Hub(services::Hub),
    /// Start and stop nodes and allowed programs on this host
    Daemon(services::Daemon),
    /// Check every host and its links, and give a remedy for each fault
    Doctor(doctor::Doctor),
    /// List the cluster's daemons, shows, nodes and programs
    Ps(components::Ps),
    /// Print a parameter, or list those of a group, a host or all
    Get(parameters::Get),
    /// Set a parameter
    Set(parameters::Set),
    /// Remove a parameter
    Unset(parameters::Unset),
    /// Set the parameters of a file, all or none
    Batch(parameters::Batch),
    /// Start a program that a host allows, and print its id
    Run(components::Run),
    /// End a program, a show, a node or a daemon
    Stop(components::Stop),
    /// Make a show read its site file and its parameters again
    Reload(components::Reload),
    /// Print what a host's daemon, nodes and programs have written
    Logs(components::Logs),
    #[command(hide = true)]
    Survey { gpu: Option<String> },
}

impl Command {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Cluster(command) => command.run(),
            Self::Hub(hub) => hub.run(),
            Self::Daemon(daemon) => daemon.run(),
            Self::Doctor(doctor) => doctor.run(),
            Self::Ps(ps) => ps.run(),
            Self::Get(get) => get.run(),
            Self::Set(set) => set.run(),
            Self::Unset(unset) => unset.run(),
            Self::Batch(batch) => batch.run(),
            Self::Run(run) => run.run(),
            Self::Stop(stop) => stop.run(),
            Self::Reload(reload) => reload.run(),
            Self::Logs(logs) => logs.run(),
            Self::Survey { gpu } => print(serde_json::to_string(&survey::Survey::take(gpu.as_deref())?)?),
        }
    }
}
