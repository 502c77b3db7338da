//! Running the binary in a folder of its own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

use cyclorama::stats::FrameStats;
use image::RgbImage;
use rustix::process::{Pid, Signal};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_cyclorama");
/// The rock of [`Room::with_rock`] starts in a corner of the left display and moves to the middle.
pub const ROCK: &str = "rock.ply --path path.txt --scale 0.3";

/// Says that a test is skipped for lack of `what`, which CI must have.
pub fn skip(what: &str) {
    assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "{what} is missing");
    eprintln!("skipped: {what} is missing");
}

pub struct Room(tempfile::TempDir);

impl Room {
    pub fn new() -> Self {
        let room = Self(tempfile::tempdir().unwrap());
        fs::create_dir(room.path("temporary files")).unwrap();
        room
    }

    pub fn with_rock() -> Self {
        let room = Self::new();
        room.run("generate rock.ply --triangles 60000");
        room.write("path.txt", "0 0 0\n1 -1.5 0.6 -3 0 0 0\n11 0 0 -1.8 0 0 30\n");
        room
    }

    /// With the test data beside the repository, linked as `shared`.
    pub fn with_shared() -> Option<Self> {
        let Ok(shared) = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").canonicalize() else {
            skip("../shared");
            return None;
        };
        let room = Self::new();
        std::os::unix::fs::symlink(shared, room.path("shared")).unwrap();
        Some(room)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.path("")).env("LP_NUM_THREADS", "0");
        command.env("XDG_CACHE_HOME", self.path("cache")).env("TMPDIR", self.path("temporary files"));
        command.env("CYCLORAMA_LOOK", "plain");
        // Compiled shaders are shared between tests.
        command.env("MESA_SHADER_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("CYCLORAMA_CLUSTER");
        command
    }

    pub fn output(&self, arguments: &str) -> Output {
        self.command(PROGRAM, arguments).output().unwrap()
    }

    /// Returns the standard output and the standard error of a run that must succeed.
    pub fn run(&self, arguments: &str) -> [String; 2] {
        let Output { status, stdout, stderr } = self.output(arguments);
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{arguments}: {status}\n{stderr}");
        [stdout, stderr]
    }

    /// Runs another program, which must succeed. Returns false, and says that the test is skipped, if it is missing.
    pub fn run_tool(&self, program: &str, arguments: &str) -> bool {
        let Ok(Output { status, stderr, .. }) = self.command(program, arguments).output() else {
            skip(program);
            return false;
        };
        assert!(status.success(), "{program} {arguments}: {}", String::from_utf8_lossy(&stderr));
        true
    }

    /// Renders to the folder `name`, with stats beside it.
    pub fn render(&self, name: &str, arguments: &str) -> Vec<FrameStats> {
        self.run(&format!("render {arguments} --out {name} --stats {name}.jsonl"));
        self.stats(&format!("{name}.jsonl"))
    }

    /// Starts a show that writes `live.jsonl` and `log`, and waits for its first frames.
    pub fn start(&self, mut command: Command) -> Running {
        let log = File::create(self.path("log")).unwrap();
        let running = Running(command.args(["--stats", "live.jsonl"]).stderr(log).spawn().unwrap());
        until(|| self.stats("live.jsonl").len() >= 4, || self.read("log"));
        running
    }

    /// The whole lines so far.
    pub fn stats(&self, name: &str) -> Vec<FrameStats> {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        text.split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn picture(&self, name: &str) -> RgbImage {
        image::open(self.path(name)).unwrap().as_rgb8().expect("pictures are 8-bit RGB").clone()
    }

    /// Both folders hold the same `count` files, byte for byte, and not all of them are alike.
    #[track_caller]
    pub fn assert_same_pictures(&self, reference: &str, other: &str, count: usize) {
        let [expected, found] = [reference, other].map(|name| {
            let files =
                self.path(name).read_dir().unwrap().flat_map(|display| display.unwrap().path().read_dir().unwrap());
            let file =
                |path: PathBuf| (path.strip_prefix(self.path(name)).unwrap().to_owned(), fs::read(path).unwrap());
            files.map(|entry| file(entry.unwrap().path())).collect::<BTreeMap<_, _>>()
        });
        assert_eq!([expected.len(), found.len()], [count; 2], "{other}");
        assert!(expected.values().any(|bytes| Some(bytes) != expected.values().next()), "{reference} shows nothing");
        let wrong: Vec<_> = expected.keys().filter(|name| expected.get(*name) != found.get(*name)).collect();
        assert!(wrong.is_empty(), "{other} differs in {wrong:?}");
    }
}

/// A process that is killed when the test ends.
pub struct Running(pub Child);

impl Running {
    pub fn exit_code(&mut self) -> Option<i32> {
        until(|| self.0.try_wait().unwrap().is_some(), || "the process does not end".into());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            signal(self.0.id(), Signal::TERM);
            self.0.wait().unwrap();
        }
    }
}

pub fn signal(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub fn until(mut is_so: impl FnMut() -> bool, otherwise: impl Fn() -> String) {
    let begun = Instant::now();
    while !is_so() {
        assert!(begun.elapsed() < Duration::from_secs(120), "{}", otherwise());
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn bytes_sent(frames: &[FrameStats]) -> u64 {
    frames.iter().map(|frame| frame.bytes_sent).sum()
}
