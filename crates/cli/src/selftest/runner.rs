//! Running shows as child processes in a temporary folder, each with a deadline.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cyclorama::stats::FrameStats;
use image::RgbImage;
use rustix::process::{Pid, Signal};
use tempfile::TempDir;

use super::failure::Failure;
use super::inputs::Wall;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The most lines of a show's log that go into the report.
const MAX_COMPLAINTS: usize = 4;

pub struct Runner {
    folder: TempDir,
    deadline: Duration,
    is_interrupted: Arc<AtomicBool>,
    shows: AtomicUsize,
}

/// When a show that would go on for ever has run for long enough.
#[derive(Clone, Copy)]
pub struct Enough {
    pub frames: usize,
    /// The time since the first frame.
    pub time: Duration,
}

/// A show that has ended well, with all of its nodes.
pub struct Show {
    folder: PathBuf,
    pub frames: Vec<FrameStats>,
}

impl Runner {
    /// From now on, SIGINT and SIGTERM only end the shows, so that the folder is removed.
    pub fn new(deadline: Duration) -> Result<Self, Failure> {
        let is_interrupted = Arc::<AtomicBool>::default();
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
            signal_hook::flag::register(signal, is_interrupted.clone())?;
        }
        let folder = tempfile::Builder::new().prefix("cyclorama-").tempdir()?;
        Ok(Self { folder, deadline, is_interrupted, shows: 0.into() })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn check_interrupt(&self) -> Result<(), Failure> {
        if self.is_interrupted.load(Ordering::Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
    }

    /// Renders pictures until the show ends by itself. `arguments` are split at spaces.
    pub fn render(&self, wall: Wall, arguments: &str) -> Result<Show, Failure> {
        self.run(wall, &format!("render {arguments}"), None)
    }

    /// Runs `view` or `render` without keeping pictures, until the show has run for long enough.
    pub fn sample(&self, wall: Wall, arguments: &str, enough: Enough) -> Result<Show, Failure> {
        let show = self.run(wall, &format!("{arguments} --frames {}", u32::MAX), Some(enough))?;
        if show.frames.len() < enough.frames {
            return Err(Failure::TooFewFrames(show.frames.len()));
        }
        Ok(show)
    }

    fn run(&self, wall: Wall, arguments: &str, enough: Option<Enough>) -> Result<Show, Failure> {
        self.check_interrupt()?;
        let name = self.shows.fetch_add(1, Ordering::Relaxed).to_string();
        let folder = self.path(&name);
        fs::create_dir(&folder)?;
        fs::write(folder.join("site.toml"), wall.site())?;

        let mut command = self.command();
        command.args(arguments.split_whitespace()).stderr(File::create(folder.join("log"))?);
        command.args(["--site", &format!("{name}/site.toml"), "--stats", &format!("{name}/stats")]);
        command.args(["--deadline", &self.deadline.as_secs().to_string()]);
        if enough.is_none() {
            command.args(["--out", &format!("{name}/pictures")]);
        }
        let mut child = command.spawn()?;
        if let Err(failure) = self.wait(&mut child, &folder, enough) {
            // A process that is stuck in a GPU's driver may outlive even this signal, so it is not waited for.
            child.kill().ok();
            return Err(failure);
        }

        // A show hides the loss of a node, by drawing its part elsewhere and by starting it again.
        let frames = whole_lines(&folder).lines().map(serde_json::from_str).collect::<Result<Vec<FrameStats>, _>>()?;
        let pids = |frame: &FrameStats| frame.nodes.iter().map(|node| node.pid).collect::<Vec<_>>();
        if frames.iter().any(|frame| frame.nodes.len() != wall.nodes || pids(frame) != pids(&frames[0])) {
            return Err(Failure::NodeLost { complaints: self.complaints(&folder) });
        }
        Ok(Show { folder, frames })
    }

    /// The show leaves nothing outside the folder, and takes no cluster, look or filter of the log from the user.
    fn command(&self) -> Command {
        let mut command = Command::new(cyclorama_platform::running_program());
        command.arg0("cyclorama").current_dir(self.folder.path()).stdin(Stdio::null()).stdout(Stdio::null());
        command.env("XDG_CACHE_HOME", self.path("cache")).env("TMPDIR", self.folder.path());
        command.env_remove("CYCLORAMA_CLUSTER").env_remove("CYCLORAMA_LOG").env("CYCLORAMA_LOOK", "plain");
        cyclorama_platform::end_with_this_thread(&mut command);
        command
    }

    /// Waits until the show has ended well, by itself or because it has run for long enough.
    fn wait(&self, child: &mut Child, folder: &Path, enough: Option<Enough>) -> Result<(), Failure> {
        let begun = Instant::now();
        let mut is_stopped = false;
        let mut first_frame = None;
        loop {
            self.check_interrupt()?;
            if let Some(status) = child.try_wait()? {
                // `render` counts an interruption as a failure.
                let is_good = status.success() || (is_stopped && read_log(folder).contains("error: interrupted after"));
                return if is_good {
                    Ok(())
                } else {
                    Err(Failure::Show { status, complaints: self.complaints(folder) })
                };
            }
            if begun.elapsed() > self.deadline {
                return Err(Failure::Timeout { deadline: self.deadline, complaints: self.complaints(folder) });
            }
            if let Some(Enough { frames, time }) = enough.filter(|_| !is_stopped) {
                if first_frame.is_none() && !whole_lines(folder).is_empty() {
                    first_frame = Some(Instant::now());
                }
                let has_run = first_frame.is_some_and(|first| first.elapsed() >= time);
                if has_run && whole_lines(folder).lines().count() >= frames {
                    rustix::process::kill_process(Pid::from_child(child), Signal::INT).map_err(std::io::Error::from)?;
                    is_stopped = true;
                }
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Returns the last warnings and errors of a show, each after a line break. The folder's path may name the user.
    fn complaints(&self, folder: &Path) -> String {
        let log = read_log(folder).replace(&*self.folder.path().to_string_lossy(), ".");
        let is_complaint = |line: &&str| line.starts_with("warning:") || line.starts_with("error:");
        let lines: Vec<&str> = log.lines().filter(is_complaint).collect();
        lines[lines.len().saturating_sub(MAX_COMPLAINTS)..].iter().map(|line| format!("\n{line}")).collect()
    }

    /// Returns what a show that has ended well still complained of, each line after a line break.
    pub fn warnings(&self, show: &Show) -> String {
        self.complaints(&show.folder)
    }
}

impl Show {
    pub fn has_said(&self, words: &str) -> bool {
        read_log(&self.folder).contains(words)
    }

    /// Returns the first display's picture of a frame that was rendered.
    pub fn picture(&self, frame: usize) -> Result<RgbImage, Failure> {
        Ok(image::open(self.folder.join(format!("pictures/d0/{frame:05}.png")))?.into_rgb8())
    }
}

fn read_log(folder: &Path) -> String {
    String::from_utf8_lossy(&fs::read(folder.join("log")).unwrap_or_default()).into_owned()
}

/// Returns the lines of a show's stats that are complete.
fn whole_lines(folder: &Path) -> String {
    let mut text = fs::read_to_string(folder.join("stats")).unwrap_or_default();
    text.truncate(text.rfind('\n').map_or(0, |last| last + 1));
    text
}
