//! What a host allows to be run, and the programs that `run` started there. No shell is involved.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use super::{Booking, HOST_VARIABLE, Login, Logs};
use crate::error::cannot;
use crate::hub::{Component, Outcome, PendingOrder};
use crate::{Cluster, ClusterError, Content};

/// Between asking a program to end and killing it.
const GRACE: Duration = Duration::from_secs(3);
const MAX_RUNNING: usize = 256;

#[derive(Clone)]
pub(super) struct Allowed {
    pub own: PathBuf,
    /// Programs and folders.
    places: Vec<PathBuf>,
}

impl Allowed {
    pub fn new(places: Vec<PathBuf>) -> Result<Self, ClusterError> {
        let find = |place: PathBuf| {
            let found = place.metadata().and_then(|_| std::path::absolute(&place));
            found.map_err(cannot(format!("allow {}", place.display())))
        };
        let own = std::env::current_exe().map_err(cannot("find this program's file"))?;
        Ok(Self { own, places: places.into_iter().map(find).collect::<Result<_, _>>()? })
    }

    /// Folders are read each time, so that a program can be added without a restart.
    pub fn programs(&self) -> Vec<PathBuf> {
        let within = |place: &PathBuf| match place.read_dir() {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(_) => vec![place.clone()],
        };
        let runs =
            |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
        self.places.iter().flat_map(within).filter(runs).collect()
    }

    /// The very same build as the show's coordinator, whatever it is called here.
    pub fn for_show(&self, booking: &Booking) -> Result<PathBuf, String> {
        let (Booking { program, build, .. }, mut all) = (booking, self.programs());
        all.insert(0, self.own.clone());
        let is_alike = |path: &&PathBuf| path.metadata().is_ok_and(|found| found.len() == build.len);
        if let Some(same) = all.iter().filter(is_alike).find(|path| Content::of(path).is_ok_and(|its| its == *build)) {
            return Ok(same.clone());
        }
        let namesake =
            all.iter().find(|path| name(path) == *program).and_then(|path| Some((path, Content::of(path).ok()?)));
        Err(match namesake {
            Some((path, its)) => format!(
                "its {} is build {}, and this show's is build {}; install the same file on every host",
                path.display(),
                its.short(),
                build.short()
            ),
            None => format!(
                "it allows no \"{program}\" of build {}; copy the program there, and name it in the daemon's --allow",
                build.short()
            ),
        })
    }
}

pub(super) fn name(program: &Path) -> String {
    program.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

struct Running {
    name: String,
    child: Child,
    /// When it was asked to end, and who waits for that.
    stopping: Option<(Instant, Vec<PendingOrder>)>,
}

impl Running {
    /// To whatever it has started too. It is not reaped yet, so its group's id cannot be another's.
    fn signal(&self, signal: Signal) {
        rustix::process::kill_process_group(Pid::from_child(&self.child), signal).ok();
    }

    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(rustix::process::waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(None))
    }
}

/// They are ended when this is dropped, and by the kernel if the daemon is killed.
pub(super) struct Programs {
    cluster: Cluster,
    host: String,
    logs: Logs,
    login: Login,
    running: Vec<Running>,
}

impl Programs {
    pub fn new(cluster: &Cluster, host: &str, logs: &Logs, login: Login) -> Self {
        Self { cluster: cluster.clone(), host: host.into(), logs: logs.clone(), login, running: Vec::new() }
    }

    /// `program` only chooses among those that are allowed, by name or by path. Call it on the main thread.
    pub fn run(&mut self, allowed: &Allowed, program: &str, arguments: &[String]) -> Result<Outcome, String> {
        let (all, host) = (allowed.programs(), &self.host);
        let Some(path) = all.iter().find(|path| name(path) == program || path.as_os_str() == program) else {
            let names: Vec<String> = all.iter().take(20).map(|path| name(path)).collect();
            let others = if names.is_empty() { "nothing".into() } else { names.join(", ") };
            self.logs.note(format!("refused to run {program:?}"));
            return Err(format!("host \"{host}\" does not allow {program:?}; its daemon's --allow lists {others}"));
        };
        if self.running.len() == MAX_RUNNING {
            return Err(format!("host \"{host}\" already runs {MAX_RUNNING} programs; stop some"));
        }
        let (name, mut command) = (name(path), Command::new(path));
        command.args(arguments).stdin(Stdio::null()).process_group(0);
        self.login.apply(&mut command);
        command.env(HOST_VARIABLE, host).env("CYCLORAMA_CLUSTER", self.cluster.folder());
        cyclorama_platform::end_with_this_thread(&mut command);
        let started = self.logs.capture(&name, &mut command, |_| ()).and_then(|()| command.spawn());
        let child = started.map_err(|error| format!("host \"{host}\" cannot start {}: {error}", path.display()))?;
        let pid = child.id();
        self.logs.note(format!("started {name} as process {pid}"));
        self.running.push(Running { name, child, stopping: None });
        Ok(Outcome::Started(pid))
    }

    /// The order is answered when the program has ended.
    pub fn stop(&mut self, ordered: PendingOrder) {
        let Some(running) = self.running.iter_mut().find(|running| running.child.id() == ordered.to.pid) else {
            return ordered.answer(Ok(Outcome::Done));
        };
        running.signal(Signal::TERM);
        running.stopping.get_or_insert_with(|| (Instant::now(), Vec::new())).1.push(ordered);
    }

    /// Reaps those that have ended, and lists the rest.
    pub fn tend(&mut self) -> Vec<Component> {
        let is_overdue =
            |running: &&Running| running.stopping.as_ref().is_some_and(|(since, _)| since.elapsed() > GRACE);
        self.running.iter().filter(is_overdue).for_each(|running| running.signal(Signal::KILL));
        for mut ended in self.running.extract_if(.., |running| running.has_ended()) {
            ended.signal(Signal::KILL);
            let status = ended.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
            self.logs.note(format!("{} ended ({status})", ended.name));
            ended.stopping.into_iter().flat_map(|it| it.1).for_each(|ordered| ordered.answer(Ok(Outcome::Done)));
        }
        let component = |running: &Running| Component {
            host: self.host.clone(),
            name: running.name.clone(),
            pid: running.child.id(),
            address: None,
        };
        self.running.iter().map(component).collect()
    }
}

impl Drop for Programs {
    fn drop(&mut self) {
        let since = Instant::now();
        for running in &mut self.running {
            running.signal(Signal::TERM);
            running.stopping.get_or_insert((since, Vec::new()));
        }
        while !self.tend().is_empty() && since.elapsed() < 2 * GRACE {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
