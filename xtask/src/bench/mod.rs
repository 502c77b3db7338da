//! The benchmarks. Each section prints a Markdown table, as docs/figures.md and docs/papers.md have them.

mod adding;
mod console;
mod cues;
mod data;
mod displays;
mod effects;
mod films;
mod graph;
mod help;
mod hosts;
mod inputs;
mod lab;
mod large_scenes;
mod links;
mod mock_costs;
mod papers;
mod picking;
mod pieces;
mod plot;
mod resources;
mod selection;
mod speed;
mod steadiness;
mod surveys;
mod watched_show;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use self::lab::Lab;
use crate::{build_command, packages};

type Section = (&'static str, fn(&Lab) -> Result<()>);

const DEFAULT: &[Section] = &[
    ("node", speed::one_node),
    ("corner", speed::corner),
    ("dome", speed::dome),
    ("balance", speed::balance),
    ("loss", speed::loss),
    ("cluster", speed::cluster),
    ("planning", speed::planning),
    ("plans", steadiness::plans),
    ("pacing", steadiness::pacing),
    ("start", resources::start),
    ("failure", resources::failure),
    ("memory", resources::memory),
    ("data", data::mesh),
    ("volume", data::volume),
    ("acquisition", data::acquisition),
    ("compositing", data::compositing),
    ("pieces", pieces::pieces),
    ("help", help::help),
];

/// These need root or a browser, or take a quarter of an hour in software.
const WHEN_NAMED: &[Section] = &[
    ("barrier", hosts::barrier),
    ("displays", displays::displays),
    ("links", links::links),
    ("gigabit", hosts::gigabit),
    ("faults", hosts::faults),
    ("soak", hosts::soak),
    ("graph", graph::graph),
    ("adding", adding::adding),
    ("cues", cues::cues),
    ("films", films::films),
    ("console", console::console),
    ("preparing", resources::preparing),
    ("large", resources::large),
    ("surveys", surveys::surveys),
    ("scenes", selection::scenes),
    ("picking", picking::picking),
    ("effects", effects::effects),
    ("roth", papers::roth),
    ("erol", papers::erol),
];

fn usage() -> String {
    let [default, others] = [DEFAULT, WHEN_NAMED].map(|all| all.iter().map(|it| it.0).collect::<Vec<_>>().join(" "));
    format!(
        "usage: cargo xtask bench [SECTION...] [--model FILE] [--volume FILE] [--rounds N] [--seconds N]
                         [--plots DIR] [--program FILE]

Sections: {default}, which are the default; {others}.
--model    a scan of one mesh [default: a generated rock of 871,414 triangles]
--volume   a volume [default: generated shells]
--rounds   how often the runs of a comparison are repeated, in turn [default: 3]
--seconds  how long `displays` measures each case [default: 40]
--plots    where `roth` and `erol` write their plots [default: the work folder, target/bench]
--program  the `cyclorama` to measure [default: this checkout's, which is built first]"
    )
}

pub fn run(arguments: &[String]) -> Result<()> {
    let (mut sections, mut model, mut rounds, mut plots, mut program) = (Vec::new(), None, 3, None, None);
    let mut volume = None;
    let mut length = None;
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().with_context(usage);
        match (argument.as_str(), DEFAULT.iter().chain(WHEN_NAMED).find(|section| section.0 == argument)) {
            (_, Some(section)) => sections.push(section.1),
            ("--model", _) => model = Some(PathBuf::from(value()?)),
            ("--volume", _) => volume = Some(PathBuf::from(value()?)),
            ("--rounds", _) => rounds = value()?.parse::<usize>().with_context(usage)?.max(1),
            ("--seconds", _) => length = Some(Duration::from_secs(value()?.parse::<u64>().with_context(usage)?.max(1))),
            ("--plots", _) => plots = Some(PathBuf::from(value()?)),
            ("--program", _) => program = Some(PathBuf::from(value()?)),
            _ => bail!(usage()),
        }
    }
    if sections.is_empty() {
        sections.extend(DEFAULT.iter().map(|section| section.1));
    }
    packages::provide(&packages::TO_RUN)?;
    let mut lab = Lab::open(&program.map_or_else(build_command, Ok)?, model, rounds, plots)?;
    lab.volume = volume;
    lab.length = length;
    println!("Each node has one drawing thread (LP_NUM_THREADS=0), so in software one core stands for one GPU.");
    println!(
        "The runs of a comparison take turns, {rounds} times. A time is the median of its runs' mean frames after"
    );
    println!("warming up; a ratio is the median of the rounds' ratios, with their range.");
    sections.into_iter().try_for_each(|section| section(&lab))
}
