//! The `cyclorama` command: the viewer, and the tools around it.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod calibrate;
mod console;
mod cues;
mod fields;
mod films;
mod generate;
mod help;
mod inspect;
mod manage;
mod output;
mod pictures;
mod prepare;
mod print;
mod report;
mod scenery;
mod sections;
mod selftest;
mod show;
mod site;
mod sources;
mod viewer;
mod volumes;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use cyclorama::graph::Generic;

const EXAMPLES: &str = "\
Examples:
  cyclorama view                                  a demo scene on a 2x1 wall of windows
  cyclorama view scan.ply --site wall.toml        a model on your own site
  cyclorama view day.show.toml --site wall.toml   a whole day's cues
  cyclorama render scan.ply --local 12 --simulate 10 --frames 60
                                                  how fast 12 nodes on 10 Gbit/s would be";

/// Draw one 3D scene across a display wall or a CAVE, with every GPU in the room
#[derive(Parser)]
#[command(name = "cyclorama", version, after_help = EXAMPLES)]
struct Program {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    View(Box<cyclorama::Command<viewer::Viewer>>),
    /// Check a show file, or step through the cues of a show that runs
    #[command(subcommand)]
    Show(show::Command),
    /// Show the scene graph that a Python or Rust program sends, and then the next one's
    #[command(subcommand)]
    Graph(Box<cyclorama::Command<Generic>>),
    /// Serve a web page from which to run the room, on this machine or a tablet
    Console(console::Console),
    /// Count a model's triangles and points, and give its bounds; or a volume's size and range, or a picture's size and pages
    Inspect(inspect::Inspect),
    /// Put files, or all of a show file's, in the cache and on the hosts ahead of a show
    Prepare(prepare::Prepare),
    /// Write a test model of any size
    Generate(generate::Generate),
    /// Work with site files
    #[command(subcommand)]
    Site(site::Command),
    /// Measure what drawing costs on a GPU, for the balancers
    Calibrate(calibrate::Calibrate),
    /// Check that this machine's GPUs give right pictures in every split, and measure them
    Selftest(selftest::Selftest),
    /// Turn a --stats file into an HTML page that shows where the time went
    Report(report::Report),
    #[command(flatten)]
    Manage(Box<manage::Command>),
    /// Print the script with which a shell completes this command
    Completions(help::Completions),
    /// Write the man pages
    Man(help::Man),
}

fn main() -> ExitCode {
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // Without a login, Mesa's device selection prints complaints whenever a command opens a GPU.
        // SAFETY: the process has no other thread yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    cyclorama::run_program(|| match Program::parse().command {
        Command::View(viewer) => viewer.run(),
        Command::Show(show) => show.run(),
        Command::Graph(show) => show.run(),
        Command::Console(console) => console.run(Program::command()),
        Command::Inspect(inspect) => inspect.run(),
        Command::Prepare(prepare) => prepare.run(),
        Command::Generate(generate) => generate.run(),
        Command::Site(site) => site.run(),
        Command::Calibrate(calibrate) => calibrate.run(),
        Command::Selftest(selftest) => selftest.run(),
        Command::Report(report) => report.run(),
        Command::Manage(manage) => manage.run(),
        Command::Completions(completions) => completions.run(Program::command()),
        Command::Man(man) => man.run(Program::command()),
    })
}
