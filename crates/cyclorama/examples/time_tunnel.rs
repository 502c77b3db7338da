//! The time tunnel (Schaeffer 2002, section 8): a parallel program's events as lines, in a scene graph.
//!
//! Each processor has a track along the tunnel's wall, coloured by what it was doing, and each message is a chord.
//! Every frame replaces the oldest step's lines and moves one transform, so very little travels.
//!
//!     cargo run --release --example time_tunnel -- view

use std::f32::consts::TAU;
use std::process::ExitCode;

use cyclorama::glam::{DMat4, DVec3, Vec2, Vec3};
use cyclorama::graph::{Changes, Color, Graph, GraphRenderer, Id, Node, Replica, Values};
use cyclorama::{Application, Error, Frame, Startup, clap};

const PROCESSORS: u32 = 96;
const MESSAGES: u32 = 2;
/// The lines of each step of time.
const LINES: u32 = PROCESSORS + MESSAGES;
const RADIUS: f32 = 0.75;
const LENGTH: f64 = 3.0;

const COMPUTING: Color = [40, 110, 200, 255];
const WAITING: Color = [235, 90, 50, 255];
const MESSAGE: Color = [250, 215, 110, 255];
const UNSEEN: Color = [0; 4];

#[derive(clap::Args)]
struct Options {
    /// How many steps of time are in sight, each with 98 lines
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..=50_000))]
    steps: u32,
}

struct Tunnel {
    graph: Graph,
    scroll: Id,
    ends: Id,
    lines: Id,
    label: Id,
    steps: u32,
    /// The number of the next step of time.
    now: u64,
}

/// A made-up trace: a wave of waiting goes round the ring, and those who wait are sometimes sent messages.
fn events(step: u64) -> impl Iterator<Item = ([Vec3; 2], Color)> {
    let place = |processor: u32, time: u64| {
        (Vec2::from_angle(TAU * processor as f32 / PROCESSORS as f32) * RADIUS).extend(time as f32)
    };
    let crest = (step % u64::from(PROCESSORS)) as u32;
    let tracks = (0..PROCESSORS).map(move |processor| {
        let waits = (crest + PROCESSORS - processor) % (PROCESSORS / 2) < 5 + processor * 7 % 9;
        ([place(processor, step), place(processor, step + 1)], if waits { WAITING } else { COMPUTING })
    });
    let messages = (0..MESSAGES).map(move |message| {
        let receiver = crest + message * PROCESSORS / MESSAGES;
        let sender = receiver + PROCESSORS / 4;
        let color = if step.is_multiple_of(7) { MESSAGE } else { UNSEEN };
        ([place(sender, step), place(receiver, step + 1)], color)
    });
    tracks.chain(messages)
}

fn label(step: u64) -> Node {
    let text = format!("step {step}");
    let position = Vec3::new(0.0, RADIUS + 0.15, LENGTH as f32 / 2.0);
    Node::Billboard { text, position, height: 0.12, color: [255; 4], background: [0; 4] }
}

impl Tunnel {
    /// The lines are a ring, in which the new step takes the place of the oldest.
    fn advance(&mut self) -> Result<(), Error> {
        let first = (self.now % u64::from(self.steps)) as u32 * LINES;
        let (ends, colors): (Vec<_>, Vec<_>) = events(self.now).unzip();
        self.graph.change(
            self.ends,
            Vec::from_iter(2 * first..2 * (first + LINES)),
            Values::Positions(ends.concat().into()),
        )?;
        self.graph.change(self.lines, Vec::from_iter(first..first + LINES), Values::Colors(colors.into()))?;
        self.now += 1;
        let back = DMat4::from_translation(DVec3::Z * (f64::from(self.steps) / 2.0 - self.now as f64));
        let matrix = DMat4::from_scale(DVec3::new(1.0, 1.0, LENGTH / f64::from(self.steps))) * back;
        self.graph.set(self.scroll, Node::Transform { matrix })?;
        Ok(self.graph.set(self.label, label(self.now))?)
    }
}

impl Application for Tunnel {
    type Options = Options;
    type Renderer = GraphRenderer;

    fn start(Options { steps }: Options, _: &mut Startup) -> Result<(Self, Replica), Error> {
        let (ends, colors): (Vec<_>, Vec<_>) = (0..steps.into()).flat_map(events).unzip();
        let mut graph = Graph::default();
        let matrix = DMat4::from_rotation_x(0.15) * DMat4::from_rotation_y(-0.6) * DMat4::from_scale(DVec3::splat(0.9));
        let turned = graph.add(Id::ROOT, "turned", Node::Transform { matrix })?;
        let label = graph.add(turned, "label", label(0))?;
        let scroll = graph.add(turned, "scroll", Node::Transform { matrix: DMat4::IDENTITY })?;
        let points = graph.add(scroll, "ends", Node::Points { positions: ends.concat().into() })?;
        let ends = (0..steps * LINES).map(|line| [2 * line, 2 * line + 1]).collect();
        let lines = graph.add(points, "events", Node::ColoredLines { ends, colors: colors.into(), width: 1.5 })?;
        Ok((Self { graph, scroll, ends: points, lines, label, steps, now: steps.into() }, Replica::default()))
    }

    fn update(&mut self, _: &Replica, frame: &Frame<'_>) -> Result<Changes, Error> {
        self.advance()?;
        self.graph.changes(frame)
    }
}

fn main() -> ExitCode {
    cyclorama::main::<Tunnel>()
}
