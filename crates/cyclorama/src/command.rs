//! The subcommands of every application, and what surrounds any of them: logs, errors and the exit code.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Args, FromArgMatches, Parser, Subcommand};
use cyclorama_files::without_error_numbers;
use cyclorama_site::SiteError;
use miette::{GraphicalReportHandler, GraphicalTheme};

use crate::application::Application;
use crate::error::Error;
use crate::options::{Mode, ShowOptions};
use crate::show::{NodeProcess, ProcessOwner, StopHandle, run_coordinator};
use crate::{arguments, logging, stderr};

const VIEW_SUMMARY: &str = "Show the scene in a window per display";
const VIEW_CONTROLS: &str = "Drag to orbit; drag with the right button or with Shift to pan; scroll to zoom. R resets the \
    view, T tints each region by the node that drew it, and Q or Escape quits. M changes between orbiting, walking and \
    flying, and W, A, S and D move. F1 or ? lists all keys, and F12 saves a screenshot.";
const RENDER_SUMMARY: &str = "Draw the same frames without windows";

/// The subcommands `view` and `render`, for a program that has others too. Flatten it into the program's top-level
/// subcommands: nodes are the same program, started with a hidden one.
pub struct Command<A: Application> {
    /// `None` for the hidden subcommand, which runs a node.
    show: Option<ShowCommand<A::Options>>,
}

/// What `view` or `render` was given.
struct ShowCommand<O> {
    own: O,
    /// The values of the application's own arguments. Those that name files are taken for its inputs.
    own_values: Vec<PathBuf>,
    options: ShowOptions,
    mode: Mode,
}

impl<A: Application> Command<A> {
    /// Runs the show, or one of its nodes. Call it on the main thread. From then on, SIGINT and SIGTERM stop the show.
    pub fn run(self) -> Result<(), Error> {
        let Some(ShowCommand { own, own_values, options, mode }) = self.show else {
            return NodeProcess::new().with_renderer::<A::Renderer>().run();
        };
        for value in &own_values {
            cyclorama_files::note_input(value);
        }
        stderr::guard_panic_messages();
        run_coordinator::<A>(own, &options, mode, StopHandle::default(), ProcessOwner::Library)
    }
}

impl<A: Application> FromArgMatches for Command<A> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (mode, matches) = match matches.subcommand() {
            Some(("view", matches)) => (Mode::View, matches),
            Some(("render", matches)) => (arguments::read_render_mode::<A::Options>(matches), matches),
            Some(("node", _)) => return Ok(Self { show: None }),
            Some((name, _)) => {
                return Err(clap::Error::raw(ErrorKind::InvalidSubcommand, format!("no subcommand is \"{name}\"")));
            }
            None => return Err(clap::Error::raw(ErrorKind::MissingSubcommand, "give \"view\" or \"render\"")),
        };
        let own = A::Options::from_arg_matches(matches)?;
        let own_values = arguments::own_values::<A::Options>(matches);
        let mut options = ShowOptions::default();
        arguments::read_show_arguments::<A::Options>(matches, &mut options);
        Ok(Self { show: Some(ShowCommand { own, own_values, options, mode }) })
    }

    /// The same subcommand is updated in place, and another replaces it.
    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        let Some((name, given)) = matches.subcommand() else { return Ok(()) };
        match &mut self.show {
            Some(show) if name == if show.mode == Mode::View { "view" } else { "render" } => {
                show.own.update_from_arg_matches(given)?;
                show.own_values.extend(arguments::own_values::<A::Options>(given));
                arguments::read_show_arguments::<A::Options>(given, &mut show.options);
                if name == "render"
                    && let simulate @ Mode::Simulate(_) = arguments::read_render_mode::<A::Options>(given)
                {
                    show.mode = simulate;
                }
            }
            _ => *self = Self::from_arg_matches(matches)?,
        }
        Ok(())
    }
}

impl<A: Application> Subcommand for Command<A> {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        command.subcommands(subcommands::<A::Options>(A::Options::augment_args))
    }

    fn augment_subcommands_for_update(command: clap::Command) -> clap::Command {
        command.subcommands(subcommands::<A::Options>(A::Options::augment_args_for_update))
    }

    fn has_subcommand(name: &str) -> bool {
        matches!(name, "view" | "render" | "node")
    }
}

fn subcommands<O: Args>(add_own_arguments: fn(clap::Command) -> clap::Command) -> [clap::Command; 3] {
    let show = |name| arguments::add_show_arguments::<O>(add_own_arguments(clap::Command::new(name)));
    let view = show("view").about(VIEW_SUMMARY).long_about(format!("{VIEW_SUMMARY}\n\n{VIEW_CONTROLS}"));
    let render = arguments::add_simulate_argument::<O>(show("render")).about(RENDER_SUMMARY).long_about(None);
    let node_name = Arg::new("NAME").required(true).help("For those who list processes");
    let node = clap::Command::new("node").hide(true).arg(node_name);
    [view, render, node]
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
///
/// Once a show has started, the logs never wait for standard error: lines that it does not take are dropped and
/// counted.
pub fn run_program(program: impl FnOnce() -> Result<(), Error>) -> ExitCode {
    cyclorama_platform::fit_allocator_to_address_space();
    logging::install();
    let result = program();
    if let Err(error) = &result {
        stderr::write(without_error_numbers(describe(error)).as_bytes());
    }
    stderr::flush();
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// An error in a site file is shown with the lines around it.
fn describe(error: &Error) -> String {
    let Some(error @ SiteError::Invalid { .. }) = error.downcast_ref::<SiteError>() else {
        return format!("error: {error}\n");
    };
    let mut theme = if std::io::stderr().is_terminal() { GraphicalTheme::default() } else { GraphicalTheme::none() };
    // In ASCII the frame's last corner is a backtick, which would open a quotation wherever the log is pasted.
    if theme.characters.lbot == '`' {
        theme.characters.lbot = '\'';
    }
    let mut text = String::new();
    GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).render_report(&mut text, error).ok();
    text
}
