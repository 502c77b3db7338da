//! `cluster init`, `enrol` and `renew`.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use cyclorama::Error;
use cyclorama_cluster::{Address, Cluster, DEFAULT_DAYS};

use super::names::parse_name;

#[derive(Subcommand)]
pub enum Command {
    /// Make a new cluster: its authority, and a folder that serves a hub, clients and daemons
    Init {
        /// A new folder. It will hold the authority's key, so keep it safe
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Where the hub will listen [default port: 7440]
        #[arg(long, value_name = "ADDRESS:PORT")]
        hub: Address,
        /// Let members look for the hub by broadcast when it is not at that address
        #[arg(long)]
        discovery: bool,
        #[command(flatten)]
        validity: Validity,
    },
    /// Make a folder to copy to one host, without the authority's key
    #[command(alias = "enroll")]
    Enrol {
        /// What site files call the host
        #[arg(value_name = "HOST", value_parser = parse_name)]
        host: String,
        /// An address or a DNS name at which it will listen; none for a machine that only gives commands
        #[arg(long, value_name = "ADDRESS")]
        address: Vec<Address>,
        /// A new folder [default: HOST]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        authority: Authority,
        #[command(flatten)]
        validity: Validity,
    },
    /// Give folders new certificates; then copy each member.pem to its host, where nothing needs a restart
    Renew {
        /// Folders from "cluster enrol" [default: the authority's own]
        #[arg(value_name = "DIR")]
        folders: Vec<PathBuf>,
        #[command(flatten)]
        authority: Authority,
        #[command(flatten)]
        validity: Validity,
    },
}

#[derive(Args)]
pub struct Authority {
    /// The folder that "cluster init" made
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER")]
    cluster: PathBuf,
}

#[derive(Args)]
pub struct Validity {
    /// How long the certificate lasts
    #[arg(long, value_name = "N", default_value_t = DEFAULT_DAYS, value_parser = value_parser!(u32).range(..=36_500))]
    days: u32,
}

impl Command {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Init { folder, hub, discovery, validity } => {
                log_credentials(&Cluster::init(&folder, hub, discovery, validity.days)?)
            }
            Self::Enrol { host, address, out, authority, validity } => {
                let out = out.unwrap_or_else(|| host.clone().into());
                log_credentials(&Cluster::open(&authority.cluster)?.enrol(&out, &host, &address, validity.days)?)
            }
            Self::Renew { mut folders, authority, validity } => {
                if folders.is_empty() {
                    folders.push(authority.cluster.clone());
                }
                let authority = Cluster::open(&authority.cluster)?;
                for folder in &folders {
                    let member = Cluster::open(folder)?;
                    authority.renew(&member, validity.days)?;
                    log_credentials(&member)?;
                }
                Ok(())
            }
        }
    }
}

fn log_credentials(member: &Cluster) -> Result<(), Error> {
    let folder = member.folder().display();
    let last_day = member.certificate()?.last_day();
    tracing::info!("{folder} holds credentials until {last_day}, for the hub at {}", member.hub());
    Ok(())
}
