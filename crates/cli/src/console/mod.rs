//! `console`: a web page from which an operator runs the room. Its routes are private to that page.
//!
//! The show is one child process, which plays list after list in windows that stay open. The console outlives it, and
//! starts it again if it crashes. Browsers poll, and are answered from a state that holds only the latest of everything,
//! so nothing is ever queued for a browser.

mod assets;
mod attach;
mod catalogue;
mod context;
mod document;
mod editing;
mod folders;
mod guard;
mod hub;
mod link;
mod listener;
mod live;
mod monitor;
mod options;
mod parameters;
mod playback;
mod previews;
mod process;
mod room;
mod routes;
mod runner;
mod state;
mod storage;
mod template;
mod textures;
mod tools;
mod viewpoints;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::{Address, Cluster};
use serde_json::Value;
use signal_hook::consts::{SIGINT, SIGTERM};

use self::catalogue::Catalogue;
use self::context::Context;
pub use self::document::{are_saved_alike, save_markup, save_new_show};
use self::folders::Folders;
use self::guard::{Guard, Token};
use self::hub::Hub;
use self::listener::HttpListener;
use self::live::{GivenAddress, LiveAddresses};
use self::previews::Previews;
use self::room::SiteFile;
use self::runner::RunnerHandle;
use self::state::SharedState;
use self::storage::Storage;
use self::template::{CommandTemplate, FixedOptions};
use crate::print::print;

#[derive(Args)]
pub struct Console {
    /// The site file [default: a 2x1 wall on this machine]
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// Offer the shows, models, volumes, pictures and films in or below this folder, and save shows there; may be repeated
    #[arg(long, value_name = "DIR")]
    models: Vec<PathBuf>,
    /// Offer the live pictures at this address, and let shows name it; may be repeated
    #[arg(long, value_name = "ADDRESS")]
    live: Vec<GivenAddress>,
    /// The cluster's credentials, for a site whose nodes name hosts, and for --listen
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER")]
    cluster: Option<PathBuf>,
    /// Where browsers reach it, with or without a port. Any address but loopback takes TLS, and needs --cluster
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    listen: Address,
    /// Keep the token, and each file's options and viewpoints, in this folder, so that they outlast the console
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
            others: &self.options,
        };
        let template = CommandTemplate::new(&fixed, parser)?;
        let site = SiteFile(self.site.clone());
        let room = room::describe(&site.load()?);
        let folders = Folders::new(&self.models)?;
        let live = LiveAddresses::new(&self.live);
        let cluster = self.cluster.as_deref().map(Cluster::open).transpose()?;
        let listener = HttpListener::open(&self.listen, cluster.as_ref())?;
        let token = match &self.keep {
            Some(folder) => Token::kept_in(folder)?,
            None => Token::new()?,
        };
        let storage = Storage::open(self.keep.as_deref())?;
        let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;

        // Browsers put what follows `#` in no request line and no referrer.
        print(format_args!("{}/#{}", listener.origin(), token.reveal()))?;
        tracing::info!("open that link in a browser; whoever has it can run the room");

        let (runner, events) = RunnerHandle::new();
        let context = Arc::new(Context {
            state: SharedState::new(room, template.starts_blacked_out()),
            hub: cluster.as_ref().map(|cluster| Hub::new(cluster, site.clone())),
            site,
            catalogue: Catalogue::new(folders.clone(), live.clone()),
            folders,
            live,
            previews: Previews::new(storage.previews_folder(), template.appearance_options()),
            storage,
            template,
            runner,
            document: Mutex::default(),
        });
        context.read_site_again();
        context.publish_options();
        context.state.lock().publish("document", Value::Null);

        let guard = Guard::new(token, &listener);
        listener.serve(routes::router(context.clone(), guard))?;
        std::thread::scope(|scope| {
            let context = &*context;
            scope.spawn(move || runner::run(context, &events));
            scope.spawn(|| context.previews.serve());
            signals.forever().next();
            context.previews.close();
            context.runner.shut_down();
        });
        context.storage.remove_if_temporary();
        Ok(())
    }
}
