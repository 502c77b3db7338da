//! A show on hosts made of namespaces, and the faults that can be dealt to it.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cyclorama_testbed::{Process, Tail, Testbed, signal, wall};
use serde_json::Value;

use super::lab::{Lab, nodes, number};

/// Of the eight nodes.
pub const HOSTS: [usize; 8] = [1, 2, 3, 4, 1, 2, 3, 4];
/// How many frames the path of [`WatchedShow`] has.
const LOOP: u64 = 12;
const SHOW: &str = "rock.ply --path path --site wall.toml";

/// A new desk with a running hub and `hosts` daemons.
pub fn testbed(lab: &Lab, hosts: usize, daemon_options: &str) -> Result<(Testbed, PathBuf)> {
    let desk = lab.folder.join("desk");
    fs::remove_dir_all(&desk).ok();
    fs::create_dir(&desk)?;
    let mut bed = Testbed::new(&lab.program, &desk, hosts, "").context("making network namespaces needs root")?;
    bed.start_all(daemon_options);
    Ok((bed, desk))
}

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    KillNode(usize),
    /// Every other node, from this one.
    KillFour(usize),
    StopNode(usize),
    /// That host's, for so many milliseconds.
    PullCable(usize, u64),
    KillDaemon(usize),
    /// And that node, while the hub is down.
    KillHub(usize),
}

/// Eight nodes on four hosts that write their pictures, each of which is compared with one node's and removed.
pub struct WatchedShow {
    pub show: Process,
    pub bed: Testbed,
    desk: PathBuf,
    stats: Tail,
    pub last: Value,
    pub pictures: u64,
    longest_ms: f64,
}

impl WatchedShow {
    pub fn open(lab: &Lab) -> Result<Self> {
        let (bed, desk) = testbed(lab, 4, "")?;
        bed.run(0, "generate rock.ply --triangles 5000");
        fs::write(desk.join("path"), "0 0 0  1 -1.5 0.6 -3 0 0 0  11 0 0 -1.8 0 0 30")?;
        fs::write(desk.join("wall.toml"), wall([4, 2], [64, 64], &HOSTS))?;
        bed.run(0, &format!("render {SHOW} --local 1 --out one"));
        let options = "--balance estimate --frames 1000000000 --out out --stats stats";
        let (show, stats) =
            (bed.spawn(0, &format!("render {SHOW} {options}"), "show.log"), Tail::new(desk.join("stats")));
        let mut watched = Self { show, bed, desk, stats, last: Value::Null, pictures: 0, longest_ms: 0.0 };
        watched.watch(|last, _| nodes(last).len() == 8)?;
        Ok(watched)
    }

    pub fn pid(&self, node: usize) -> u32 {
        number(&nodes(&self.last)[node]["pid"]) as u32
    }

    /// Checks frames until the last one, or the time that has passed, is as wanted. Returns that time.
    pub fn watch(&mut self, is_so: impl Fn(&Value, Duration) -> bool) -> Result<Duration> {
        let begun = Instant::now();
        while !is_so(&self.last, begun.elapsed()) {
            ensure!(begun.elapsed().as_secs() < 60, "the show hangs\n{}", self.bed.logs());
            std::thread::sleep(Duration::from_millis(20));
            for line in self.stats.lines() {
                self.last = serde_json::from_str(&line)?;
                self.longest_ms = self.longest_ms.max(number(&self.last["frame_ms"]));
                self.check()?;
            }
        }
        Ok(begun.elapsed())
    }

    fn check(&mut self) -> Result<()> {
        let (frame, living) = (number(&self.last["frame"]) as u64, nodes(&self.last));
        ensure!(
            living.iter().all(|node| node["state_hash"] == living[0]["state_hash"]),
            "frame {frame} has two states"
        );
        for node in 0..HOSTS.len() {
            let path = |folder: &str, frame: u64| self.desk.join(format!("{folder}/d{node}/{frame:05}.png"));
            let Ok(picture) = fs::read(path("out", frame)) else {
                ensure!(living.iter().all(|it| it["name"] != format!("n{node}")), "frame {frame} lacks d{node}");
                continue;
            };
            ensure!(picture == fs::read(path("one", frame % LOOP))?, "frame {frame} of d{node} is wrong");
            fs::remove_file(path("out", frame))?;
            self.pictures += 1;
        }
        Ok(())
    }

    /// Returns the longest frame, and how long after the fault or its end all displays were back, in seconds.
    pub fn suffer(&mut self, fault: Fault) -> Result<[f64; 2]> {
        let on = |host: usize| (0..HOSTS.len()).filter(|&node| HOSTS[node] == host).collect();
        let struck: Vec<usize> = match fault {
            Fault::KillNode(node) | Fault::StopNode(node) | Fault::KillHub(node) => vec![node],
            Fault::KillFour(first) => (0..4).map(|step| (first + 2 * step) % HOSTS.len()).collect(),
            Fault::PullCable(host, _) | Fault::KillDaemon(host) => on(host),
        };
        let mut pids: Vec<u32> = struck.into_iter().map(|node| self.pid(node)).collect();
        self.longest_ms = 0.0;
        match fault {
            Fault::KillNode(_) | Fault::KillFour(_) => signal("KILL", &pids),
            Fault::StopNode(_) => signal("STOP", &pids),
            Fault::KillDaemon(host) => self.bed.start(host, ""),
            Fault::KillHub(_) => {
                self.bed.kill(0);
                signal("KILL", &pids);
            }
            Fault::PullCable(host, ms) => {
                self.bed.network.plug(host, false);
                self.watch(|_, passed| passed >= Duration::from_millis(ms))?;
                self.bed.network.plug(host, true);
                // After a short pull the same processes may go on.
                pids.clear();
            }
        }
        let before = number(&self.last["frame"]);
        let back = self.watch(|last, _| {
            let is_new = |node: &Value| !pids.contains(&(number(&node["pid"]) as u32));
            number(&last["frame"]) > before + 4.0
                && nodes(last).iter().filter(|node| is_new(node)).count() == HOSTS.len()
        })?;
        if let Fault::KillHub(_) = fault {
            self.bed.start(0, "");
        }
        // Until the nodes have settled: those that crash again sooner wait ever longer.
        self.watch(|last, passed| passed > Duration::from_millis(1100) && nodes(last).len() == HOSTS.len())?;
        Ok([self.longest_ms / 1e3, back.as_secs_f64()])
    }

    /// Ends the show. Returns how many processes are left, beside the hub and the daemons.
    pub fn close(mut self) -> Result<usize> {
        signal("INT", &[self.show.0.id()]);
        self.show.0.wait()?;
        Ok(self.bed.others().len())
    }
}
