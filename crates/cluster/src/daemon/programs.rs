//! What a host allows to be run, and the programs that `run` started there. No shell is involved.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use super::login::Login;
use super::logs::Logs;
use super::messages::ShowRequest;
use crate::content::Content;
use crate::credentials::Cluster;
use crate::environment::HOST_VARIABLE;
use crate::error::{ClusterError, cannot};
use crate::hub::{Component, Outcome, PendingOrder};

/// The time between asking a program to end and killing it.
const GRACE: Duration = Duration::from_secs(3);
const MAX_RUNNING: usize = 256;
/// A refusal lists at most this many of the allowed programs.
const MAX_LISTED: usize = 20;

/// Why a host has no program for a show's nodes.
#[derive(Debug, thiserror::Error)]
pub(super) enum BuildError {
    #[error(
        "its {} is build {}, and this show's is build {}; install the same file on every host",
        path.display(), found.short(), wanted.short()
    )]
    OtherBuild { path: PathBuf, found: Content, wanted: Content },
    #[error(
        "it allows no \"{program}\" of build {}; copy the program there, and name it in the daemon's --allow",
        wanted.short()
    )]
    NotAllowed { program: String, wanted: Content },
}

/// Why a host does not start a program.
#[derive(Debug, thiserror::Error)]
pub(super) enum RunError {
    #[error("host \"{host}\" does not allow {program:?}; its daemon's --allow lists {allowed}")]
    NotAllowed { host: String, program: String, allowed: String },
    #[error("host \"{host}\" already runs {MAX_RUNNING} programs; stop some")]
    TooMany { host: String },
    #[error("host \"{host}\" cannot start {}: {cause}", path.display())]
    Spawn { host: String, path: PathBuf, cause: std::io::Error },
}

/// The programs that a host allows to be run.
#[derive(Clone)]
pub(super) struct AllowList {
    /// The daemon's own program, which may always be a show's node.
    pub own_program: PathBuf,
    /// Programs, and folders of programs.
    paths: Vec<PathBuf>,
}

impl AllowList {
    pub fn new(paths: Vec<PathBuf>) -> Result<Self, ClusterError> {
        let find = |path: PathBuf| {
            let found = path.metadata().and_then(|_| std::path::absolute(&path));
            found.map_err(cannot(format!("allow {}", path.display())))
        };
        let own_program = std::env::current_exe().map_err(cannot("find this program's file"))?;
        Ok(Self { own_program, paths: paths.into_iter().map(find).collect::<Result<_, _>>()? })
    }

    /// Folders are read each time, so that a program can be added without a restart.
    pub fn programs(&self) -> Vec<PathBuf> {
        let files_in = |path: &PathBuf| match path.read_dir() {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(_) => vec![path.clone()],
        };
        let is_executable = |path: &PathBuf| {
            path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
        };
        self.paths.iter().flat_map(files_in).filter(is_executable).collect()
    }

    /// Finds the very same build as the show's coordinator, whatever it is called here.
    pub fn find_build(&self, request: &ShowRequest) -> Result<PathBuf, BuildError> {
        let wanted = request.build;
        let mut candidates = self.programs();
        candidates.insert(0, self.own_program.clone());
        let is_wanted = |path: &&PathBuf| {
            path.metadata().is_ok_and(|found| found.len() == wanted.len)
                && Content::of(path).is_ok_and(|found| found == wanted)
        };
        if let Some(path) = candidates.iter().find(is_wanted) {
            return Ok(path.clone());
        }
        if let Some(path) = candidates.into_iter().find(|path| program_name(path) == request.program)
            && let Ok(found) = Content::of(&path)
        {
            return Err(BuildError::OtherBuild { path, found, wanted });
        }
        Err(BuildError::NotAllowed { program: request.program.clone(), wanted })
    }
}

pub(super) fn program_name(program: &Path) -> String {
    program.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

struct RunningProgram {
    name: String,
    child: Child,
    /// When the program was first asked to end.
    stopping_since: Option<Instant>,
    /// The orders to quit, which are answered when the program has ended.
    stop_orders: Vec<PendingOrder>,
}

impl RunningProgram {
    /// Signals the program and whatever it has started. It is not reaped yet, so its group's id cannot be another's.
    fn signal(&self, signal: Signal) {
        rustix::process::kill_process_group(Pid::from_child(&self.child), signal).ok();
    }

    fn ask_to_end(&mut self) {
        self.signal(Signal::TERM);
        self.stopping_since.get_or_insert_with(Instant::now);
    }

    /// Looks without reaping the process.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(rustix::process::waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(None))
    }
}

/// The programs that `run` started. They are ended when this is dropped, and by the kernel if the daemon is killed.
pub(super) struct Programs {
    cluster: Cluster,
    host: String,
    logs: Logs,
    login: Login,
    running: Vec<RunningProgram>,
}

impl Programs {
    pub fn new(cluster: &Cluster, host: &str, logs: &Logs, login: Login) -> Self {
        Self { cluster: cluster.clone(), host: host.into(), logs: logs.clone(), login, running: Vec::new() }
    }

    /// Returns the new process's id. `program` only chooses among the allowed programs, by name or by path. Call this
    /// on the main thread, since the process ends with the thread that starts it.
    pub fn run(&mut self, allowed: &AllowList, program: &str, arguments: &[String]) -> Result<u32, RunError> {
        let host = self.host.clone();
        let candidates = allowed.programs();
        let Some(path) = candidates.iter().find(|path| program_name(path) == program || path.as_os_str() == program)
        else {
            self.logs.info(format!("refused to run {program:?}"));
            let names: Vec<String> = candidates.iter().take(MAX_LISTED).map(|path| program_name(path)).collect();
            let allowed = if names.is_empty() { "nothing".into() } else { names.join(", ") };
            return Err(RunError::NotAllowed { host, program: program.into(), allowed });
        };
        if self.running.len() == MAX_RUNNING {
            return Err(RunError::TooMany { host });
        }

        let name = program_name(path);
        let mut command = Command::new(path);
        command.args(arguments).stdin(Stdio::null()).process_group(0);
        self.login.apply(&mut command);
        command.env(HOST_VARIABLE, &host).env("CYCLORAMA_CLUSTER", self.cluster.folder());
        cyclorama_platform::end_with_this_thread(&mut command);
        let started = self.logs.capture(&name, &mut command, |_| ()).and_then(|()| command.spawn());
        let child = started.map_err(|cause| RunError::Spawn { host, path: path.clone(), cause })?;

        let pid = child.id();
        self.logs.info(format!("started {name} as process {pid}"));
        self.running.push(RunningProgram { name, child, stopping_since: None, stop_orders: Vec::new() });
        Ok(pid)
    }

    /// The order is answered when the program has ended.
    pub fn stop(&mut self, order: PendingOrder) {
        let Some(program) = self.running.iter_mut().find(|program| program.child.id() == order.to.pid) else {
            return order.answer(Ok(Outcome::Done));
        };
        program.ask_to_end();
        program.stop_orders.push(order);
    }

    /// Kills the programs that take too long to end, and reaps those that have ended.
    pub fn tick(&mut self) {
        for program in &self.running {
            if program.stopping_since.is_some_and(|since| since.elapsed() > GRACE) {
                program.signal(Signal::KILL);
            }
        }
        for mut program in self.running.extract_if(.., |program| program.has_ended()) {
            // The program's own children end with it.
            program.signal(Signal::KILL);
            let status = program.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
            self.logs.info(format!("{} ended ({status})", program.name));
            for order in program.stop_orders {
                order.answer(Ok(Outcome::Done));
            }
        }
    }

    /// The running programs, as the hub's registry has them.
    pub fn components(&self) -> impl Iterator<Item = Component> {
        self.running.iter().map(|program| Component::new(&self.host, &program.name, program.child.id()))
    }
}

impl Drop for Programs {
    fn drop(&mut self) {
        let begun = Instant::now();
        for program in &mut self.running {
            program.ask_to_end();
        }
        while !self.running.is_empty() && begun.elapsed() < 2 * GRACE {
            std::thread::sleep(Duration::from_millis(5));
            self.tick();
        }
    }
}
