//! `selftest`: checks and measures this machine's GPUs, by running shows of this same program.

mod failure;
mod inputs;
mod machine;
mod measures;
mod report;
mod runner;
mod splits;

use std::time::Duration;

use clap::{Args, value_parser};
use cyclorama::{Error, GpuError, Progress};

use self::failure::Failure;
use self::machine::GpuEntry;
use self::report::{Outcome, Section};
use self::runner::Runner;
use crate::print::print;

const DETAILS: &str = "It needs no files and no desktop, and takes less than a minute. If there is a desktop, two small \
    windows open for a few seconds. The report names no user or host, so it can go into a bug report as it is.";

#[derive(Args)]
#[command(after_help = DETAILS)]
pub struct Selftest {
    /// Which of this machine's GPUs, from 0 [default: each, but a software driver only if there is nothing else]
    #[arg(long, value_name = "N")]
    gpu: Option<usize>,
    /// Fail a check that takes longer than this, and leave out that GPU's other splits
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u64).range(1..=3600))]
    deadline: u64,
}

impl Selftest {
    pub fn run(self) -> Result<(), Error> {
        let deadline = Duration::from_secs(self.deadline);
        print(machine::describe())?;
        let all_gpus = machine::gpus(deadline)?;
        for gpu in &all_gpus {
            print(format_args!("GPU {}: {}", gpu.number, gpu.description))?;
        }
        let gpus = self.choose(&all_gpus)?;

        let runner = Runner::new(deadline)?;
        let mut sections = test_gpus(&runner, &gpus)?;
        sections.push(self.test_windows(&runner, deadline));
        runner.check_interrupt()?;

        let mut failed = Vec::new();
        for section in &sections {
            print(format_args!("\n{section}"))?;
            failed.extend(section.failed());
        }
        if !failed.is_empty() {
            return Err(format!("the self-test failed: {}", failed.join(", ")).into());
        }
        print("\nEvery check passed.")
    }

    fn test_windows(&self, runner: &Runner, deadline: Duration) -> Section {
        let result = match machine::desktop(deadline) {
            Ok(desktop) => measures::pacing(runner, self.gpu).map(|figures| format!("on {desktop}, {figures}")),
            Err(reason) => Ok(format!("not measured, since {reason}")),
        };
        Section { title: "Windows".to_owned(), outcomes: vec![Outcome { name: "pacing", result }] }
    }

    fn choose<'a>(&self, gpus: &'a [GpuEntry]) -> Result<Vec<&'a GpuEntry>, GpuError> {
        if gpus.is_empty() {
            return Err(GpuError::NoDriver);
        }
        let Some(number) = self.gpu else {
            let has_hardware = gpus.iter().any(|gpu| !gpu.is_software);
            return Ok(gpus.iter().filter(|gpu| !(has_hardware && gpu.is_software)).collect());
        };
        let found = gpus.iter().map(|gpu| gpu.description.clone()).collect();
        gpus.get(number).map(|gpu| vec![gpu]).ok_or(GpuError::NoSuchGpu { choice: number.to_string(), found })
    }
}

/// Returns a section of the report for each GPU. Only a GPU whose pictures are right is measured.
fn test_gpus(runner: &Runner, gpus: &[&GpuEntry]) -> Result<Vec<Section>, Failure> {
    let progress = Progress::default();
    progress.show("checking the splits", 0.0);
    inputs::write(runner)?;
    let checks = splits::check_each(runner, gpus);

    // Measurements take turns, since those of two GPUs would share the processor.
    let mut sections = Vec::new();
    for (gpu, mut outcomes) in gpus.iter().zip(checks) {
        progress.show("measuring", (sections.len() + 1) as f32 / (gpus.len() + 1) as f32);
        if outcomes.iter().all(|outcome| outcome.result.is_ok()) {
            outcomes.push(Outcome { name: "drawing", result: measures::drawing(runner, gpu.number) });
            outcomes.push(Outcome { name: "pieces", result: measures::pieces(runner, gpu.number) });
        }
        sections.push(Section { title: format!("GPU {}", gpu.number), outcomes });
    }
    Ok(sections)
}
