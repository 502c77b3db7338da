//! `show`: checking a show file, and stepping through a show that runs.

mod check;

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use cyclorama::remote::{Attached, Request, Summary};
use cyclorama::{Error, tools};
use cyclorama_cluster::Cluster;
use cyclorama_cluster::hub::Client;
use cyclorama_cluster::service::RunningShow;

use crate::cues::FilmCommand;
use crate::films::{clock_time, parse_time};
use crate::print::print;
use crate::viewer::control::{self, Current, PlayerStatus};

#[derive(Subcommand)]
pub enum Command {
    /// Find the mistakes in a show file, and in the files that it names
    Check(check::Check),
    /// Go on to the next cue or page
    Next(Target),
    /// Go back to the cue or the page before
    Back(Target),
    /// Go to a cue
    Go {
        /// Its name, or its number from 1
        cue: String,
        #[command(flatten)]
        target: Target,
    },
    /// Stop the cue's clock, its motion and its films
    Pause(Target),
    /// Go on after a pause
    Resume(Target),
    /// Go to a time in the cue's films
    Seek {
        /// From their start, as in 90 or 1:30
        #[arg(value_parser = parse_time)]
        time: f64,
        #[command(flatten)]
        target: Target,
    },
    /// Go on in the cue's films, or back
    Skip {
        /// As in 10, -10 or 1:30
        #[arg(value_parser = parse_time, allow_hyphen_values = true)]
        time: f64,
        #[command(flatten)]
        target: Target,
    },
    /// Play the cue's films faster or slower
    Speed {
        /// From 0.0625 to 16, where 1 is usual
        factor: f64,
        #[command(flatten)]
        target: Target,
    },
    /// Make all sound louder or softer
    Volume {
        /// From 0 to 4, where 1 is usual
        level: f64,
        /// The seconds that the change takes
        #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
        fade: f64,
        #[command(flatten)]
        target: Target,
    },
    /// Make every display black, or show the scene again
    Blackout {
        #[arg(value_enum, default_value_t = Switch::On)]
        state: Switch,
        #[command(flatten)]
        target: Target,
    },
    /// Give the tools a command, and print their state as JSON
    Tools {
        /// A word such as save, or JSON such as {"add_plane": "y"}
        #[arg(default_value = "status", value_parser = parse_tool_command)]
        command: tools::Command,
        #[command(flatten)]
        target: Target,
    },
    /// List the cues, and say which is on and for how long
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Switch {
    On,
    Off,
}

/// Which show is meant.
#[derive(Args)]
pub struct Target {
    /// The cluster's credentials, for a show that runs on another machine
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER")]
    cluster: Option<PathBuf>,
    /// The show's process, if several run
    #[arg(long, value_name = "N")]
    pid: Option<u32>,
}

impl Command {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Check(check) => check.run(),
            Self::Next(target) => target.command(control::Command::Next),
            Self::Back(target) => target.command(control::Command::Back),
            Self::Go { cue, target } => target.command(control::Command::GoTo(cue)),
            Self::Pause(target) => target.command(control::Command::Pause),
            Self::Resume(target) => target.command(control::Command::Resume),
            Self::Seek { time, target } => target.steer_film(FilmCommand::Seek(time)),
            Self::Skip { time, target } => target.steer_film(FilmCommand::Skip(time)),
            Self::Speed { factor, target } => target.steer_film(FilmCommand::Speed(factor)),
            Self::Volume { level, fade, target } => target.steer_film(FilmCommand::Volume { level, fade }),
            Self::Blackout { state, target } => target.ask(Request::Blackout(state == Switch::On)).map(drop),
            Self::Tools { command, target } => {
                print(target.ask(Request::Application(serde_json::to_value(control::Command::Tools(command))?))?)
            }
            Self::Status { json, target } => {
                let Summary { blackout, application } = serde_json::from_value(target.ask(Request::Status)?)?;
                let status = serde_json::from_value::<Option<PlayerStatus>>(application)?.unwrap_or_default();
                if json { print(as_json(&status, blackout)) } else { print(as_table(&status, blackout)) }
            }
        }
    }
}

impl Target {
    fn command(&self, command: control::Command) -> Result<(), Error> {
        self.ask(Request::Application(serde_json::to_value(command)?)).map(drop)
    }

    fn steer_film(&self, command: FilmCommand) -> Result<(), Error> {
        self.command(control::Command::Film(command.check()?))
    }

    /// The cluster is asked only if this user has no such show on this machine.
    fn ask(&self, request: Request) -> Result<serde_json::Value, Error> {
        let is_meant = |show: &RunningShow| self.pid.is_none_or(|pid| pid == show.pid);
        let mut shows = Vec::from_iter(RunningShow::on_this_machine()?.into_iter().filter(is_meant));
        let cluster = self.cluster.as_deref().filter(|_| shows.is_empty()).map(Cluster::open).transpose()?;
        if let Some(cluster) = &cluster {
            let hub = Client::connect(cluster)?;
            let components = hub.components();
            hub.close();
            shows.extend(components?.iter().filter_map(|(_, component)| RunningShow::of(component)).filter(is_meant));
        }
        let which = self.pid.map_or(String::new(), |pid| format!(" as process {pid}"));
        match &shows[..] {
            [show] => Attached::ask(show, cluster.as_ref(), request),
            [] if cluster.is_some() => Err(format!("no show runs{which} on this machine or on the cluster").into()),
            [] => {
                Err(format!("no show of this user runs{which} on this machine; for another's, give --cluster").into())
            }
            several => {
                let shows = Vec::from_iter(several.iter().map(RunningShow::to_string)).join(", ");
                Err(format!("several shows run: {shows}; choose one with --pid").into())
            }
        }
    }
}

fn parse_tool_command(text: &str) -> Result<tools::Command, String> {
    let parsed = match text.trim_start().starts_with('{') {
        true => serde_json::from_str(text),
        // A word also stands for a command whose one argument is left out.
        false => {
            serde_json::from_value(text.into()).or_else(|_| serde_json::from_value(serde_json::json!({ text: null })))
        }
    };
    parsed.map_err(cyclorama_files::with_plain_quotes)
}

/// Cues count from 1 here, as they do for `go`.
fn as_json(status: &PlayerStatus, blackout: bool) -> serde_json::Value {
    serde_json::json!({
        "cues": status.cues,
        "cue": status.current.map(|current| current.cue + 1),
        "page": status.current.map(|current| current.page),
        "next": status.next.map(|cue| cue + 1),
        "seconds_left": status.seconds_left,
        "film": status.film,
        "volume": status.volume,
        "paused": status.is_paused,
        "closed": status.is_closed,
        "blackout": blackout,
    })
}

fn as_table(status: &PlayerStatus, blackout: bool) -> String {
    let mut lines = Vec::new();
    for (index, cue) in status.cues.iter().enumerate() {
        let current = status.current.filter(|current| current.cue == index);
        let mut notes = Vec::new();
        if let Some(Current { page, pages, .. }) = current {
            notes.extend((pages > 1).then(|| format!("page {page} of {pages}")));
            notes.extend(
                status.film.map(|film| format!("at {} of {}", clock_time(film.seconds), clock_time(film.duration))),
            );
            notes.push(status.seconds_left.map_or("waiting".into(), |seconds| format!("{} s left", seconds.ceil())));
        } else if status.next == Some(index) {
            notes.push("next".into());
        }
        notes.extend(cue.failure.as_ref().map(|cause| format!("skipped: {cause}")));
        let mark = if current.is_some() { '>' } else { ' ' };
        let notes = if notes.is_empty() { String::new() } else { format!("  ({})", notes.join(", ")) };
        lines.push(format!("{mark} {:>2}  {}{notes}", index + 1, cue.name).replace(char::is_control, " "));
    }
    let states = [
        (status.cues.is_empty(), "The show has no cues."),
        (status.is_paused, "It is paused."),
        (status.is_steered, "A visitor is steering."),
        (status.is_closed, "It is closed until its next opening hours."),
        (blackout, "The displays are blacked out."),
    ];
    lines.extend(states.iter().filter(|(is_so, _)| *is_so).map(|(_, sentence)| sentence.to_string()));
    lines.join("\n")
}
