//! The commands that set up and run a cluster.

mod batch;
mod components;
mod credentials;
mod doctor;
mod names;
mod parameters;
mod services;
mod survey;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use cyclorama::Error;
use cyclorama_cluster::Cluster;
use cyclorama_cluster::hub::Client;

pub use self::names::name;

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
            Self::Survey { gpu } => crate::print(serde_json::to_string(&survey::Survey::take(gpu.as_deref())?)?),
        }
    }
}

#[derive(Args)]
struct Membership {
    /// This machine's credentials, from "cluster init" or "cluster enrol"
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER")]
    cluster: PathBuf,
}

impl Membership {
    /// Warns of a certificate that is about to expire. One that has is an error at its first use.
    fn open(&self) -> Result<Cluster, Error> {
        let cluster = Cluster::open(&self.cluster)?;
        let certificate = cluster.certificate()?;
        if let (None, Some(warning)) = (certificate.problem(), certificate.warning()) {
            tracing::warn!("{warning}");
        }
        Ok(cluster)
    }

    fn at_hub<T>(&self, work: impl FnOnce(&Client) -> Result<T, Error>) -> Result<T, Error> {
        let hub = Client::connect(&self.open()?)?;
        let result = work(&hub);
        hub.close();
        result
    }
}

/// Columns, each as wide as its widest cell.
fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line =
        |row: &[String; N]| row.iter().zip(widths).map(|(cell, wide)| format!("{cell:wide$}  ")).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
