//! A cluster on one machine, for tests and benchmarks: hosts made of namespaces, with a real hub and real daemons. It
//! needs root, panics on whatever goes wrong, and leaves nothing behind.
//!
//! Host 0 is the operator's desk, and has the hub. The others are `h1`, `h2` and so on.
//!
//! Parsers are tested on [`damaged`] inputs, and what needs a real GPU or monitor on a [`gpu::MockGpu`].

mod damage;
pub mod dvi;
pub mod film;
pub mod gpu;
mod network;
mod process;
mod sound_server;
mod x_server;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use self::damage::damaged;
pub use self::network::{Network, address};
pub use self::process::Process;
pub use self::sound_server::SoundServer;
pub use self::x_server::XServer;

/// The hosts and their services. Each host has a folder named after it, which no other sees.
pub struct Testbed {
    /// The hub and the daemons, by host.
    services: BTreeMap<usize, Process>,
    /// The hosts' cables.
    pub network: Network,
    program: PathBuf,
    folder: PathBuf,
    /// The environment of the mock GPU, if the hosts have one.
    /// The variables of every process that is started from now on.
    pub environment: Vec<(&'static str, OsString)>,
}

impl Testbed {
    /// Makes the desk, whose folder is `desk`, and `hosts` more, and enrols them. `None` if namespaces cannot be made.
    pub fn new(program: &Path, desk: &Path, hosts: usize, init_options: &str) -> Option<Self> {
        let network = Network::new(hosts + 1)?;
        let bed = Self {
            services: BTreeMap::new(),
            network,
            program: program.into(),
            folder: desk.into(),
            environment: Vec::new(),
        };
        bed.run(0, &format!("cluster init credentials --hub {} {init_options}", address(0)));
        for host in 1..=hosts {
            bed.run(0, &format!("cluster enrol h{host} --address {} --out h{host}/credentials", address(host)));
            // On that host, its own folder takes the place of the desk's.
            let mut mount = bed.network.command(host, "mount");
            assert!(mount.arg("--bind").arg(desk.join(format!("h{host}"))).arg(desk).status().unwrap().success());
        }
        Some(bed)
    }

    /// Gives this GPU to every process that is started from now on. Nodes inherit it from their daemons.
    pub fn use_gpu(&mut self, gpu: &gpu::MockGpu) {
        self.environment = gpu.environment();
    }

    /// Returns a command that runs Cyclorama on that host, with its credentials. `arguments` are split at spaces.
    pub fn command(&self, host: usize, arguments: &str) -> Command {
        self.command_with(&self.program, host, arguments)
    }

    /// As [`Self::command`], with another program.
    pub fn command_with(&self, program: &Path, host: usize, arguments: &str) -> Command {
        let mut command = self.network.command(host, "env");
        command.arg("--chdir").arg(&self.folder).arg(program).args(arguments.split_whitespace());
        command.env("CYCLORAMA_CLUSTER", "credentials").env("XDG_CACHE_HOME", self.folder.join("cache"));
        command.env("MESA_SHADER_CACHE_DIR", self.program.with_file_name("shaders")).env("LP_NUM_THREADS", "0");
        command.env("CYCLORAMA_LOOK", "plain");
        command.env("TMPDIR", &self.folder).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command.envs(self.environment.iter().cloned());
        command
    }

    /// Returns the standard output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, host: usize, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(host, arguments).output().unwrap();
        assert!(status.success(), "{arguments}: {status}\n{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// Starts a command whose log is added to the desk's file `log`.
    pub fn spawn(&self, host: usize, arguments: &str, log: &str) -> Process {
        let log = File::options().create(true).append(true).open(self.folder.join(log)).unwrap();
        Process(self.command(host, arguments).stderr(log).spawn().unwrap())
    }

    /// Starts the hub on the desk, or a daemon elsewhere, after killing the one that runs.
    pub fn start(&mut self, host: usize, options: &str) {
        self.kill(host);
        let service = if host == 0 { "hub".into() } else { format!("daemon --listen {}", address(host)) };
        self.services.insert(host, self.spawn(host, &format!("{service} {options}"), &format!("service{host}.log")));
    }

    /// Starts the hub and all daemons, and waits until the hub knows the daemons.
    pub fn start_all(&mut self, daemon_options: &str) {
        self.start(0, "");
        for host in 1..self.network.hosts() {
            self.start(host, daemon_options);
        }
        self.await_listing(|listing| listing.matches(" daemon ").count() == self.network.hosts() - 1);
    }

    /// Waits until what `ps` prints is as wanted.
    #[track_caller]
    pub fn await_listing(&self, condition: impl Fn(&str) -> bool) {
        self.until(|| {
            let listing = String::from_utf8(self.command(0, "ps").output().unwrap().stdout).unwrap();
            listing.starts_with("ID") && condition(&listing)
        });
    }

    /// Waits until the condition holds, and returns how long that took. The limit only keeps a broken run from hanging.
    #[track_caller]
    pub fn until(&self, mut condition: impl FnMut() -> bool) -> Duration {
        let begun = Instant::now();
        while !condition() {
            assert!(begun.elapsed() < Duration::from_secs(90), "the condition never held\n{}", self.logs());
            std::thread::sleep(Duration::from_millis(10));
        }
        begun.elapsed()
    }

    /// Returns the last lines of each log.
    pub fn logs(&self) -> String {
        let files = self.folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let tail = |path: PathBuf| {
            let text = fs::read_to_string(&path).unwrap();
            let lines: Vec<&str> = text.lines().collect();
            format!("{}:\n{}\n", path.display(), lines[lines.len().saturating_sub(25)..].join("\n"))
        };
        files.filter(|path| path.extension().is_some_and(|extension| extension == "log")).map(tail).collect()
    }

    /// Kills that host's hub or daemon with SIGKILL.
    pub fn kill(&mut self, host: usize) {
        self.services.remove(&host);
    }

    /// The process id of that host's hub or daemon.
    pub fn pid(&self, host: usize) -> u32 {
        self.services[&host].0.id()
    }

    /// The processes on any host, but for the hub and the daemons.
    pub fn others(&self) -> Vec<u32> {
        let is_service = |pid: &u32| self.services.values().any(|service| service.0.id() == *pid);
        (0..self.network.hosts()).flat_map(|host| self.network.processes(host)).filter(|pid| !is_service(pid)).collect()
    }
}

/// A wall of `columns` by `rows` displays `d0`, `d1` and so on, each with a node `n0`, `n1` and so on, and as many
/// helpers as `hosts` has further entries. A node on host 0 runs beside the coordinator.
pub fn wall([columns, rows]: [usize; 2], pixels: [u32; 2], hosts: &[usize]) -> String {
    let mut site = String::from("version = 1\n");
    let height = 1.0 / rows as f64;
    let width = height * f64::from(pixels[0]) / f64::from(pixels[1]);
    for (index, &host) in hosts.iter().enumerate() {
        site += &format!("[[node]]\nname = 'n{index}'\n");
        if host > 0 {
            site += &format!("host = 'h{host}'\n");
        }
        if index < columns * rows {
            let left = ((index % columns) as f64 - columns as f64 / 2.0) * width;
            let top = 0.5 - (index / columns) as f64 * height;
            let lower_left = [left, top - height, -1.0];
            let lower_right = [left + width, top - height, -1.0];
            let upper_left = [left, top, -1.0];
            site += &format!("[[display]]\nname = 'd{index}'\nnode = 'n{index}'\nsize = {pixels:?}\n");
            site += &format!("screen = {{ lower_left = {lower_left:?}, lower_right = {lower_right:?}, ");
            site += &format!("upper_left = {upper_left:?} }}\n");
        }
    }
    site
}

/// Reads a file that grows.
pub struct Tail {
    path: PathBuf,
    reader: Option<BufReader<File>>,
    line: String,
}

impl Tail {
    /// The file need not exist yet.
    pub fn new(path: PathBuf) -> Self {
        Self { path, reader: None, line: String::new() }
    }

    /// Returns the whole lines since the last call.
    pub fn lines(&mut self) -> Vec<String> {
        self.reader = self.reader.take().or_else(|| File::open(&self.path).ok().map(BufReader::new));
        let mut lines = Vec::new();
        while self.reader.as_mut().is_some_and(|reader| reader.read_line(&mut self.line).unwrap() > 0) {
            if self.line.ends_with('\n') {
                lines.push(std::mem::take(&mut self.line));
            }
        }
        lines
    }
}

/// Sends a signal, by its name, to processes of the testbed.
pub fn signal(name: &str, pids: &[u32]) {
    assert!(Command::new("kill").args(["-s", name]).args(pids.iter().map(u32::to_string)).status().unwrap().success());
}
