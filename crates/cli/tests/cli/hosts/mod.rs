//! Clusters of several hosts, made of network namespaces, with a real hub and real daemons.

mod cues;
mod faults;
mod films;
mod management;
mod shows;
mod steps;
mod trust;
mod units;

use cyclorama::stats::FrameStats;
use cyclorama_testbed::{Process, Tail, Testbed};

use crate::support::{PROGRAM, Room, skip};

/// The rock of [`Room::with_rock`] on the site in `wall.toml`. Its path is a loop of this many frames.
const ROCK: &str = "rock.ply --path path.txt --site wall.toml";
const LOOP: u64 = 12;

/// The room is the desk's folder.
pub fn testbed(room: &Room, hosts: usize, init_options: &str) -> Option<Testbed> {
    let bed = Testbed::new(PROGRAM.as_ref(), &room.path(""), hosts, init_options);
    bed.or_else(|| (None, skip("the right to make network namespaces")).0)
}

/// Returns the log of a command that must fail.
#[track_caller]
fn refusal(mut command: std::process::Command) -> String {
    let output = command.output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(1), &[][..]), "{log}");
    log
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "not all of {words:?} are in:\n{text}");
}

/// A show that runs until it is stopped, and logs to `show.log`.
struct Show {
    process: Process,
    stats: Tail,
}

impl Show {
    fn start(bed: &Testbed, room: &Room, options: &str) -> Self {
        std::fs::remove_file(room.path("live.jsonl")).ok();
        let process = bed.spawn(0, &format!("render {options} --frames 100000000 --stats live.jsonl"), "show.log");
        Self { process, stats: Tail::new(room.path("live.jsonl")) }
    }

    /// Waits for a new frame that is as wanted.
    #[track_caller]
    fn frame(&mut self, bed: &Testbed, is_so: impl Fn(&FrameStats) -> bool) -> FrameStats {
        let mut found = None;
        bed.until(|| {
            found = self.stats.lines().iter().map(|line| serde_json::from_str(line).unwrap()).find(&is_so);
            found.is_some()
        });
        found.unwrap()
    }

    /// Waits for a frame from now on with that many nodes, none of them one of these processes.
    #[track_caller]
    fn with_nodes(&mut self, bed: &Testbed, count: usize, without: &[u32]) -> FrameStats {
        self.frame(bed, |frame| {
            frame.nodes.len() == count && frame.nodes.iter().all(|node| !without.contains(&node.pid))
        })
    }

    fn exit_code(&mut self, bed: &Testbed) -> Option<i32> {
        bed.until(|| self.process.0.try_wait().unwrap().is_some());
        self.process.0.wait().unwrap().code()
    }
}

/// Every picture in `out` is the one that `reference` has for that place in the loop. Returns how many there are.
#[track_caller]
fn assert_no_wrong_picture(room: &Room, reference: &str, out: &str) -> usize {
    let files = room.path(out).read_dir().unwrap().flat_map(|display| display.unwrap().path().read_dir().unwrap());
    let check = |path: std::path::PathBuf| {
        let frame: u64 = path.file_stem().unwrap().to_str().unwrap().parse().unwrap();
        let display = path.parent().unwrap().file_name().unwrap();
        let expected = room.path(reference).join(display).join(format!("{:05}.png", frame % LOOP));
        assert!(std::fs::read(&path).unwrap() == std::fs::read(expected).unwrap(), "{} is wrong", path.display());
    };
    files.map(|entry| check(entry.unwrap().path())).count()
}
