//! The option `--cluster`, through which a command reaches the hub.

use std::path::PathBuf;

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::Cluster;
use cyclorama_cluster::hub::Client;

#[derive(Args)]
pub struct ClusterArg {
    /// This machine's credentials, from "cluster init" or "cluster enrol"
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER")]
    pub cluster: PathBuf,
}

impl ClusterArg {
    /// Warns of a certificate that is about to expire. An expired certificate is an error at its first use.
    pub fn open(&self) -> Result<Cluster, Error> {
        let cluster = Cluster::open(&self.cluster)?;
        let certificate = cluster.certificate()?;
        if certificate.problem().is_none()
            && let Some(warning) = certificate.warning()
        {
            tracing::warn!("{warning}");
        }
        Ok(cluster)
    }

    /// Connects to the hub, does `work`, and closes the connection.
    pub fn with_hub<T>(&self, work: impl FnOnce(&Client) -> Result<T, Error>) -> Result<T, Error> {
        let hub = Client::connect(&self.open()?)?;
        let result = work(&hub);
        hub.close();
        result
    }
}
