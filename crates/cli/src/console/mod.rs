//! `console`: a web page from which an operator runs the room. Its routes are private to that page.
//!
//! Each show is a child process, so the console outlives it. Browsers poll, and are answered from a board that holds
//! only the latest of everything: nothing is ever queued for one.

mod board;
mod catalogue;
mod guard;
mod hub;
mod listener;
mod options;
mod routes;
mod stage;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::{Address, Cluster};
use cyclorama_site::Site;
use signal_hook::consts::{SIGINT, SIGTERM};

use self::board::Board;
use self::catalogue::Catalogue;
use self::guard::{Guard, Token};
use self::hub::Hub;
use self::listener::Listener;
use self::options::Template;
use self::routes::Room;
use self::stage::Stage;

#[derive(Args)]
pub struct Console {
    /// The site file [default: a 2x1 wall on this machine]
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// Offer the models, volumes and pictures in or below this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    models: Vec<PathBuf>,
    /// The cluster's credentials, for a site whose nodes name hosts, and for --listen
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER")]
    cluster: Option<PathBuf>,
    /// Where browsers reach it, with or without a port. Any address but loopback takes TLS, and needs --cluster
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    listen: Address,
    /// Keep the token and each model's viewpoints in this folder, so that they outlast the console
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Draw without windows, as on a machine that has no desktop
    #[arg(long)]
    no_windows: bool,
    /// Options of "view" for every show, after "--"
    #[arg(last = true, value_name = "OPTION")]
    options: Vec<OsString>,
}

impl Console {
    pub fn run(self) -> Result<(), Error> {
        let template = Template::new(&self)?;
        let site = self.site.as_deref().map_or_else(|| Ok(Site::small_wall()), Site::load)?;
        let (catalogue, cluster) =
            (Catalogue::new(&self.models)?, self.cluster.as_deref().map(Cluster::open).transpose()?);
        let listener = Listener::open(&self.listen, cluster.as_ref())?;
        let token = self.keep.as_deref().map_or_else(Token::new, Token::kept_in)?;
        let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
        // After `#`, the token is in no request line and no referrer.
        crate::print(format_args!("{}/#{}", listener.origin(), token.reveal()))?;
        tracing::info!("open that link in a browser; whoever has it can run the room");

        let board = Board::new(&site);
        let (stage, manager) = Stage::start(board.clone());
        let room = Room { board, catalogue, template, stage: stage.clone(), hub: cluster.as_ref().map(Hub::new) };
        let router = routes::router(Arc::new(room), Guard::new(token, &listener));
        listener.serve(router)?;
        signals.forever().next();
        stage.close();
        manager.join().map_err(|_| "the show could not be stopped".into())
    }
}
