//! `cluster init`, `enrol` and `renew`.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use cyclorama::Error;
use cyclorama_cluster::{Address, Cluster, DEFAULT_DAYS};

use super::name;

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
        life: Life,
    },
    /// Make a folder to copy to one host, without the authority's key
    #[command(alias = "enroll")]
    Enrol {
        /// What site files call the host
        #[arg(value_name = "HOST", value_parser = name)]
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
        life: Life,
    },
    /// Give folders new certificates; then copy each member.pem to its host, where nothing needs a restart
    Renew {
        /// Folders from "cluster enrol" [default: the authority's own]
        #[arg(value_name = "DIR")]
        folders: Vec<PathBuf>,
        #[command(flatten)]
        authority: Authority,
        #[command(flatten)]
        life: Life,
    },
}

#[derive(Args)]
pub struct Authority {
    /// The folder that "cluster init" made
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER")]
    cluster: PathBuf,
}

#[derive(Args)]
pub struct Life {
    /// How long the certificate lasts
    #[arg(long, value_name = "N", default_value_t = DEFAULT_DAYS, value_parser = value_parser!(u32).range(..=36_500))]
    days: u32,
}

impl Command {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Init { folder, hub, discovery, life } => tell(&Cluster::init(&folder, hub, discovery, life.days)?),
            Self::Enrol { host, address, out, authority, life } => {
                let out = out.unwrap_or_else(|| host.clone().into());
                tell(&Cluster::open(&authority.cluster)?.enrol(&out, &host, &address, life.days)?)
            }
            Self::Renew { mut folders, authority, life } => {
                folders.extend(folders.is_empty().then(|| authority.cluster.clone()));
                let authority = Cluster::open(&authority.cluster)?;
                folders.iter().try_for_each(|folder| {
                    let member = Cluster::open(folder)?;
                    authority.renew(&member, life.days)?;
                    tell(&member)
                })
            }
        }
    }
}

fn tell(member: &Cluster) -> Result<(), Error> {
    let (folder, last_day) = (member.folder().display(), member.certificate()?.last_day());
    tracing::info!("{folder} holds credentials until {last_day}, for the hub at {}", member.hub());
    Ok(())
}
