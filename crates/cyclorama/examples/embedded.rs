//! A program with a `main` of its own, which runs shows without the library's command line, signal handlers or logs.
//!
//!     cargo run --release --example embedded -- pictures
//!
//! It draws a clock's hand into `pictures/first`, and then starts an endless show, which another thread stops. Last, it
//! draws the first show again on three nodes, into `pictures/again`. Given `view` or `render` instead, it is an
//! ordinary application.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};

use cyclorama::glam::Vec3;
use cyclorama::graph::{Changes, Graph, GraphRenderer, Id, Node, Replica, Values};
use cyclorama::{Application, Error, Frame, Mode, NodeProcess, ShowOptions, Startup, StopHandle, clap};

#[derive(Default, clap::Args)]
struct ClockOptions {
    /// A model to show, from the second frame on
    #[arg(long)]
    path: Option<String>,
    /// The clock sends each frame's number here.
    #[arg(skip)]
    ticks: Option<Sender<u64>>,
}

struct Clock {
    options: ClockOptions,
    graph: Graph,
    ends: Id,
}

impl Application for Clock {
    type Options = ClockOptions;
    type Renderer = GraphRenderer;

    fn start(options: ClockOptions, _: &mut Startup) -> Result<(Self, Replica), Error> {
        let mut graph = Graph::default();
        let ends = graph.add(Id::ROOT, "ends", Node::Points { positions: [Vec3::ZERO, Vec3::Y].into() })?;
        let hand = Node::ColoredLines { ends: [[0, 1]].into(), colors: [[255, 200, 0, 255]].into(), width: 3.0 };
        graph.add(ends, "hand", hand)?;
        Ok((Self { options, graph, ends }, Replica::default()))
    }

    fn update(&mut self, _: &Replica, frame: &Frame<'_>) -> Result<Changes, Error> {
        if let Some(ticks) = &self.options.ticks {
            // The receiver may have stopped listening.
            ticks.send(frame.number).ok();
        }
        if frame.number == 1
            && let Some(path) = self.options.path.take()
        {
            self.graph.add(Id::ROOT, "model", Node::Model { path })?;
        }
        let (sin, cos) = (frame.seconds as f32 * std::f32::consts::TAU).sin_cos();
        self.graph.change(self.ends, [1], Values::Positions([Vec3::new(sin, cos, 0.0)].into()))?;
        self.graph.changes(frame)
    }
}

fn draw_pictures(folder: PathBuf, node_count: u16) -> Result<(), Error> {
    let mut options = ShowOptions::default();
    options.local = Some(node_count);
    options.scale = Some(0.15);
    options.frames = Some(4);
    options.out = Some(folder);
    cyclorama::run_show::<Clock>(ClockOptions::default(), &options, Mode::Render, StopHandle::default())
}

fn run_until_stopped() -> Result<(), Error> {
    let (ticks, frame_numbers) = mpsc::channel();
    let stop = StopHandle::default();
    let stop_from_thread = stop.clone();
    std::thread::spawn(move || {
        if frame_numbers.iter().any(|number| number == 10) {
            stop_from_thread.stop();
        }
    });

    let mut options = ShowOptions::default();
    options.scale = Some(0.15);
    options.frames = Some(u64::MAX);
    let clock = ClockOptions { path: None, ticks: Some(ticks) };
    match cyclorama::run_show::<Clock>(clock, &options, Mode::Simulate(10.0), stop.clone()) {
        Err(error) if stop.is_stopped() => println!("the endless show was {error}"),
        ended => ended?,
    }
    Ok(())
}

fn run_shows(folder: &Path) -> Result<(), Error> {
    draw_pictures(folder.join("first"), 1)?;
    run_until_stopped()?;
    draw_pictures(folder.join("again"), 3)
}

fn main() -> Result<ExitCode, Error> {
    if let Some(node) = NodeProcess::detect() {
        node.with_renderer::<GraphRenderer>().run()?;
        return Ok(ExitCode::SUCCESS);
    }
    let argument = std::env::args_os().nth(1).ok_or("name a folder for the pictures")?;
    if argument == "view" || argument == "render" {
        return Ok(cyclorama::main::<Clock>());
    }
    run_shows(Path::new(&argument))?;
    Ok(ExitCode::SUCCESS)
}
