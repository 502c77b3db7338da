//! Running a show from a program that has its own `main`, signal handlers, logs and command line.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::application::{Application, Renderer, Startup};
use crate::erased::RendererFactory;
use crate::error::Error;
use crate::options::{Mode, ShowOptions};
use crate::{coordinator, node, stderr};

/// Runs a show to its end, on the calling thread. Another may follow in the same process.
///
/// This reads no command line, installs no signal handler and sets up no logs; it reports through `tracing`. The show's
/// nodes are further processes of the same program, so `main` must begin with [`NodeProcess::detect`].
/// `examples/embedded.rs` is a whole program.
///
/// Options that are not valid give an [`OptionsError`](crate::OptionsError). Stopping is no error in [`Mode::View`],
/// but it is in the other modes if frames were still to be drawn.
///
/// The application's `update` runs on the calling thread. If it never returns, the show is ended and the error is logged,
/// but this call cannot return either.
pub fn run_show<A: Application>(
    own: A::Options,
    options: &ShowOptions,
    mode: Mode,
    stop: StopHandle,
) -> Result<(), Error> {
    run_coordinator::<A>(own, options, mode, stop, ProcessOwner::Program)
}

/// Ends one show, from any thread. Clones end the same show.
#[derive(Debug, Clone, Default)]
pub struct StopHandle(Arc<AtomicBool>);

impl StopHandle {
    /// Asks the show to end, and returns at once. The application's [`start`](Application::start) is not interrupted.
    pub fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the show has been asked to end: by this handle, or by a user or the cluster.
    pub fn is_stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Who decides how signals are handled, and when the process ends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProcessOwner {
    /// The process runs one of the library's subcommands.
    Library,
    /// The process is a program that has called [`run_show`].
    Program,
}

pub(crate) fn run_coordinator<A: Application>(
    own: A::Options,
    options: &ShowOptions,
    mode: Mode,
    stop: StopHandle,
    owner: ProcessOwner,
) -> Result<(), Error> {
    options.validate(mode)?;
    stderr::start_queueing();
    let may_end_process = owner == ProcessOwner::Library;
    if owner == ProcessOwner::Library && options.cluster.is_some() {
        cyclorama_platform::map_large_blocks();
    }
    let start = |startup: &mut Startup| {
        let started = A::start(own, startup)?;
        // Until the application has loaded, a signal ends the process at once.
        if owner == ProcessOwner::Library {
            stop_on_signals(&stop)?;
        }
        Ok(Box::new(started) as _)
    };
    let factory = RendererFactory::of::<A::Renderer>();
    let result = coordinator::run(Box::new(start), factory, options, mode, stop.0.clone(), may_end_process);
    stderr::flush();
    result
}

/// The first signal stops the show, and a second ends the process at once.
fn stop_on_signals(stop: &StopHandle) -> std::io::Result<()> {
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, stop.0.clone())?;
        signal_hook::flag::register(signal, stop.0.clone())?;
    }
    Ok(())
}

/// This process, when a show has started it as one of its nodes.
#[must_use = "a node must be run, or its show waits for it"]
pub struct NodeProcess {
    renderers: Vec<RendererFactory>,
}

impl NodeProcess {
    /// Whether this process was started as a node, which is with the arguments `node -- NAME`.
    pub fn detect() -> Option<Self> {
        let arguments: Vec<_> = std::env::args_os().skip(1).collect();
        match &arguments[..] {
            [subcommand, separator, _name] if subcommand == "node" && separator == "--" => Some(Self::new()),
            _ => None,
        }
    }

    pub(crate) fn new() -> Self {
        Self { renderers: Vec::new() }
    }

    /// Lets the node draw with that renderer. Name the renderer of every application that the program may show.
    pub fn with_renderer<R: Renderer>(mut self) -> Self {
        self.renderers.push(RendererFactory::of::<R>());
        self
    }

    /// Serves the show, and ends the process with it. Call it on the main thread. It returns only if the node cannot
    /// join a show.
    pub fn run(self) -> Result<(), Error> {
        stderr::start_queueing();
        stderr::guard_panic_messages();
        node::run(&self.renderers)
    }
}
