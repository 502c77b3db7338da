//! The subcommands of every application, and what surrounds any of them: logs, errors and the exit code.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Args, FromArgMatches, Parser, Subcommand};
use cyclorama_files::without_error_numbers;
use cyclorama_site::SiteError;
use miette::{GraphicalReportHandler, GraphicalTheme};
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::coordinator::{self, Mode};
use crate::options::{ShowOptions, within};
use crate::replica::Maker;
use crate::{Application, Error, Renderer, node};

#[derive(Subcommand)]
enum Verb<O: Args> {
    /// Show the scene in a window per display
    ///
    /// Drag to orbit; drag with the right button or with Shift to pan; scroll to zoom. R resets the view, T tints each
    /// region by the node that drew it, and Q or Escape quits. M changes between orbiting, walking and flying, and W, A, S
    /// and D move.
    View {
        #[command(flatten)]
        own: O,
        #[command(flatten)]
        show: ShowOptions,
    },
    /// Draw the same frames without windows
    Render {
        #[command(flatten)]
        own: O,
        #[command(flatten)]
        show: ShowOptions,
        /// Draw each node's tasks in turn, and report the frame times of a cluster with links of this many Gbit/s
        #[arg(long, value_name = "GBIT", value_parser = within(1e-6..=1e6), help_heading = "Site")]
        simulate: Option<f64>,
    },
    #[command(hide = true)]
    Node {
        /// For those who list processes
        _name: String,
    },
}

/// The subcommands `view` and `render`, for a program that has others too. Flatten it into the program's top-level
/// subcommands: nodes are the same program, started with a hidden one.
pub struct Command<A: Application> {
    verb: Verb<A::Options>,
    /// The values of the application's own options. Those that name files are taken for its inputs.
    own_values: Vec<PathBuf>,
}

impl<A: Application> Command<A> {
    /// Runs the show, or one of its nodes. Call it on the main thread.
    pub fn run(self) -> Result<(), Error> {
        self.run_beside::<A::Renderer>()
    }

    /// The same for a program with a second application, whose nodes are started with this one's hidden subcommand.
    #[doc(hidden)]
    pub fn run_beside<R: Renderer>(self) -> Result<(), Error> {
        let maker = Maker::of::<A::Renderer>();
        let (own, show, mode) = match self.verb {
            Verb::View { own, show } => (own, show, Mode::View),
            Verb::Render { own, show, simulate } => (own, show, simulate.map_or(Mode::Render, Mode::Simulate)),
            Verb::Node { .. } => return node::run(&[maker, Maker::of::<R>()]),
        };
        self.own_values.iter().for_each(|value| cyclorama_files::note_input(value));
        coordinator::run(Box::new(|startup| Ok(Box::new(A::start(own, startup)?))), maker, &show, mode)
    }
}

impl<A: Application> FromArgMatches for Command<A> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { verb: Verb::from_arg_matches(matches)?, own_values: own_values::<A::Options>(matches) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.own_values.extend(own_values::<A::Options>(matches));
        self.verb.update_from_arg_matches(matches)
    }
}

fn own_values<O: Args>(matches: &ArgMatches) -> Vec<PathBuf> {
    let Some((_, matches)) = matches.subcommand() else { return Vec::new() };
    let own = O::augment_args(clap::Command::default());
    let values = own.get_arguments().filter_map(|option| matches.try_get_raw(option.get_id().as_str()).ok()?);
    values.flatten().map(PathBuf::from).collect()
}

impl<A: Application> Subcommand for Command<A> {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        if let Some(name) = taken_name::<A::Options>() {
            panic!("the application's option {name:?} has the name of one that the library has already; rename it");
        }
        Verb::<A::Options>::augment_subcommands(command)
    }

    fn augment_subcommands_for_update(command: clap::Command) -> clap::Command {
        Verb::<A::Options>::augment_subcommands_for_update(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Verb::<A::Options>::has_subcommand(name)
    }
}

/// An option whose field or flag is also the library's. clap looks for these in debug builds only; in others, one
/// takes the other's value.
fn taken_name<O: Args>() -> Option<String> {
    let names = |option: &Arg| [Some(option.get_id().to_string()), option.get_long().map(|long| format!("--{long}"))];
    let (verbs, own) =
        (Verb::<()>::augment_subcommands(clap::Command::default()), O::augment_args(clap::Command::default()));
    let taken: Vec<String> = verbs.find_subcommand("render")?.get_arguments().flat_map(names).flatten().collect();
    own.get_arguments().flat_map(names).flatten().find(|name| taken.contains(name))
}

#[derive(Parser)]
#[command(about = None, long_about = None)]
struct Program<A: Application> {
    #[command(subcommand)]
    command: Command<A>,
}

/// The whole of a program's `main`.
pub fn main<A: Application>() -> ExitCode {
    run_program(|| Program::<A>::parse().command.run())
}

/// Runs `program` with `tracing`'s logs going to standard error, filtered by `CYCLORAMA_LOG`, and prints its error.
pub fn run_program(program: impl FnOnce() -> Result<(), Error>) -> ExitCode {
    crate::address_space::limit_arenas();
    // The engine and the drivers complain of things that the coordinator reports better.
    let wanted = std::env::var("CYCLORAMA_LOG")
        .unwrap_or_else(|_| "info,zenoh=off,wgpu=off,winit=off,naga=off,gilrs=off,quinn=off,rustls=off".into());
    let logs = tracing_subscriber::fmt().with_env_filter(EnvFilter::new(wanted)).with_writer(std::io::stderr);
    // A program that has set up its own logs keeps them.
    logs.log_internal_errors(false).event_format(Plain).try_init().ok();
    let Err(error) = program() else { return ExitCode::SUCCESS };
    let mut text = format!("error: {error}\n");
    if let Some(error @ SiteError::Invalid { .. }) = error.downcast_ref::<SiteError>() {
        let mut theme =
            if std::io::stderr().is_terminal() { GraphicalTheme::default() } else { GraphicalTheme::none() };
        // In ASCII the frame's last corner is a backtick, which would open a quotation wherever the log is pasted.
        if theme.characters.lbot == '`' {
            theme.characters.lbot = '\'';
        }
        text.clear();
        GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).render_report(&mut text, error).ok();
    }
    std::io::stderr().write_all(without_error_numbers(text).as_bytes()).ok();
    ExitCode::FAILURE
}

/// Logs for people: no time and no module.
struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Plain {
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut out: Writer<'_>, event: &Event<'_>) -> std::fmt::Result {
        let record = crate::remote::LogRecord::of(event);
        if crate::remote::forward_log(&record) {
            return Ok(());
        }
        writeln!(out, "{record}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_that_the_library_has_is_found_by_its_field_and_by_its_flag() {
        #[derive(Args)]
        struct Field {
            path: String,
        }
        #[derive(Args)]
        struct Flag {
            #[arg(long = "seed")]
            start: u32,
        }
        #[derive(Args)]
        struct Free {
            #[arg(long)]
            birds: u32,
        }
        assert_eq!(taken_name::<Field>().as_deref(), Some("path"));
        assert_eq!(taken_name::<Flag>().as_deref(), Some("--seed"));
        assert_eq!(taken_name::<Free>(), None);
    }
}
