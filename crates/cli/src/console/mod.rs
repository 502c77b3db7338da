//! `console`: a web page from which an operator runs the room. Its routes are private to that page.
//!
//! Each show is a child process, so the console outlives it. Browsers poll, and are answered from a state that holds
//! only the latest of everything, so nothing is ever queued for a browser.

mod assets;
mod catalogue;
mod guard;
mod hub;
mod listener;
mod process;
mod routes;
mod runner;
mod state;
mod template;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::{Address, Cluster};
use cyclorama_site::Site;
use signal_hook::consts::{SIGINT, SIGTERM};

use self::catalogue::Catalogue;
use self::guard::{Guard, Token};
use self::hub::Hub;
use self::listener::HttpListener;
use self::routes::Context;
use self::runner::RunnerHandle;
use self::state::SharedState;
use self::template::{CommandTemplate, FixedOptions};
use crate::print::print;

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
    /// Serves until a signal comes. `parser` is the program's whole command line, which checks the shows' options.
    pub fn run(self, parser: clap::Command) -> Result<(), Error> {
        let fixed = FixedOptions {
            has_windows: !self.no_windows,
            site: self.site.as_deref(),
            cluster: self.cluster.as_deref(),
            keep: self.keep.as_deref(),
            others: &self.options,
        };
        let template = CommandTemplate::new(&fixed, parser)?;
        let site = match &self.site {
            Some(path) => Site::load(path)?,
            None => Site::small_wall(),
        };
        let catalogue = Catalogue::new(&self.models)?;
        let cluster = self.cluster.as_deref().map(Cluster::open).transpose()?;
        let listener = HttpListener::open(&self.listen, cluster.as_ref())?;
        let token = match &self.keep {
            Some(folder) => Token::kept_in(folder)?,
            None => Token::new()?,
        };
        let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;

        // Browsers put what follows `#` in no request line and no referrer.
        print(format_args!("{}/#{}", listener.origin(), token.reveal()))?;
        tracing::info!("open that link in a browser; whoever has it can run the room");

        let state = SharedState::new(&site);
        let (runner, runner_thread) = RunnerHandle::spawn(state.clone());
        let hub = cluster.as_ref().map(Hub::new);
        let context = Context { state, catalogue, template, runner: runner.clone(), hub };
        let guard = Guard::new(token, &listener);
        listener.serve(routes::router(context, guard))?;

        signals.forever().next();
        runner.shut_down();
        runner_thread.join().map_err(|_| "the show could not be stopped".into())
    }
}
