//! Runs another program that turns a model into GLB.
//!
//! The program runs in a temporary folder, on copies whose names are ours, so nothing that the user chose reaches its
//! command line or its script. It leaves `model.glb` there, and lines of the form `KIND: TEXT` in `notes.txt`.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::conversions::{Conversion, Conversions};
use super::part_name;
use crate::read::error::{Result, invalid};
use crate::read::limits;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const MOST_NOTE_BYTES: u64 = 64 << 20;

pub(super) struct Converter {
    /// What messages call it.
    pub name: &'static str,
    /// The first of these that is installed runs the script.
    pub programs: Vec<PathBuf>,
    pub arguments: &'static [&'static str],
    /// The command that installs it.
    pub install_command: String,
    /// How long it may take, beyond the time that grows with its input.
    pub least_timeout: Duration,
}

/// A file in the converter's folder: its script, or a model.
pub(super) struct Input<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

impl Converter {
    pub const LEAST_TIMEOUT: Duration = Duration::from_secs(60);

    /// Takes the result from the cache if the same inputs were converted before.
    pub fn convert(&self, inputs: &[Input], cache: &Conversions) -> Result<Conversion> {
        let mut key = blake3::Hasher::new();
        for input in inputs {
            key.update(format!("{} {}\n", input.name, input.bytes.len()).as_bytes()).update(input.bytes);
        }
        let key = key.finalize();
        if let Some(conversion) = cache.find(key) {
            return Ok(conversion);
        }
        let conversion = self.run(inputs)?;
        if let Err(error) = cache.keep(key, &conversion) {
            tracing::warn!("the cache cannot keep what {} has converted: {error}", self.name);
        }
        Ok(conversion)
    }

    fn run(&self, inputs: &[Input]) -> Result<Conversion> {
        let unwritten = |error| invalid!("it cannot be copied to {}: {error}", std::env::temp_dir().display());
        let folder = tempfile::Builder::new().prefix("cyclorama-").tempdir().map_err(unwritten)?;
        let folder = folder.path();
        for input in inputs {
            fs::write(folder.join(input.name), input.bytes).map_err(unwritten)?;
        }
        let input_bytes: u64 = inputs.iter().map(|input| input.bytes.len() as u64).sum();
        let timeout = self.least_timeout + Duration::from_secs(30 * (input_bytes >> 20));
        let memory_bytes = (4 << 30) + 64 * input_bytes;

        let mut absence = String::new();
        for program in &self.programs {
            let child = match self.command(program, folder, memory_bytes)?.spawn() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                child => child.map_err(|error| invalid!("{} cannot be started: {error}", program.display()))?,
            };
            let status = self.wait(child, timeout)?;
            let notes = cyclorama_files::read_text(&folder.join("notes.txt"), MOST_NOTE_BYTES).unwrap_or_default();
            let mut conversion = Conversion { notes, glb: Vec::new() };
            if let Some(cause) = conversion.notes("absent").next() {
                absence = format!(" ({})", part_name(cause));
                continue;
            }
            if let Some(cause) = conversion.notes("error").next() {
                return Err(invalid!("{} cannot convert it: {}", self.name, part_name(cause)));
            }
            if !status.success() || conversion.notes("done").next().is_none() {
                let remedy = "the file may be damaged, or too large for the memory";
                return Err(invalid!("{} failed on it ({status}{}); {remedy}", self.name, last_words(folder)));
            }
            conversion.glb = match cyclorama_files::read(&folder.join("model.glb"), limits::FILE_BYTES) {
                Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                glb => glb?,
            };
            return Ok(conversion);
        }
        Err(invalid!(
            "it needs {}, which is not installed{absence}; install it with: {}",
            self.name,
            self.install_command
        ))
    }

    fn command(&self, program: &Path, folder: &Path, memory_bytes: u64) -> Result<Command> {
        let log = File::create(folder.join("log.txt"))?;
        let mut command = Command::new(program);
        command.args(self.arguments).current_dir(folder);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        // Each thread of these libraries reserves address space, of which there may be little.
        command.env("OPENBLAS_NUM_THREADS", "1").env("MALLOC_ARENA_MAX", "4");
        // Ctrl+C on the terminal must end the show, and not its converter first.
        command.process_group(0);
        cyclorama_platform::end_with_this_thread(&mut command);

        let most = Some(getrlimit(Resource::Data).current.map_or(memory_bytes, |own| own.min(memory_bytes)));
        let limit_memory = move || Ok(setrlimit(Resource::Data, Rlimit { current: most, maximum: most })?);
        // SAFETY: `limit_memory` makes one system call and allocates nothing, which is sound between fork and exec.
        unsafe { command.pre_exec(limit_memory) };
        Ok(command)
    }

    fn wait(&self, mut child: Child, timeout: Duration) -> Result<ExitStatus> {
        let deadline = Instant::now() + timeout;
        while Instant::now() < deadline {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        child.kill()?;
        child.wait()?;
        Err(invalid!("{} did not finish converting it in {} s", self.name, timeout.as_secs()))
    }
}

/// The last line that the program printed, to follow its exit status.
fn last_words(folder: &Path) -> String {
    let log = cyclorama_files::read_text(&folder.join("log.txt"), MOST_NOTE_BYTES).unwrap_or_default();
    let line = log.lines().rfind(|line| !line.trim().is_empty());
    line.map(|line| format!(", after \"{}\"", part_name(line))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell() -> Converter {
        Converter {
            name: "The mock",
            programs: vec!["/no/such/program".into(), "sh".into()],
            arguments: &["script"],
            install_command: "get mock".into(),
            least_timeout: Converter::LEAST_TIMEOUT,
        }
    }

    fn convert(converter: &Converter, script: &str, cache: &Conversions) -> Result<String, String> {
        let conversion = converter.convert(&[Input { name: "script", bytes: script.as_bytes() }], cache);
        conversion.map(|conversion| String::from_utf8(conversion.glb).unwrap()).map_err(|cause| cause.to_string())
    }

    #[test]
    fn the_same_input_is_converted_once_unless_its_entry_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Conversions::at(folder.path().join("cache"));
        // Each run has a folder of its own.
        let script = "pwd > model.glb; echo done: > notes.txt";
        let first = convert(&shell(), script, &cache).unwrap();
        assert!(!Path::new(first.trim()).exists());
        assert_eq!(convert(&Converter { programs: Vec::new(), ..shell() }, script, &cache).unwrap(), first);

        let entry = folder.path().join("cache").read_dir().unwrap().next().unwrap().unwrap().path();
        fs::write(&entry, [fs::read(&entry).unwrap(), vec![0]].concat()).unwrap();
        assert!(!convert(&shell(), script, &cache).unwrap().contains(first.trim()));
        assert_ne!(convert(&shell(), &format!("{script} "), &cache).unwrap(), first);
    }

    #[test]
    fn each_failure_is_named() {
        let fails = |converter: Converter, script, cause: &str| {
            let message = convert(&converter, script, &Conversions::none()).unwrap_err();
            assert!(message.contains(cause), "{message}");
        };
        fails(Converter { programs: vec!["no-such-program".into()], ..shell() }, "", "install it with: get mock");
        fails(shell(), "echo absent: no module > notes.txt", "(no module); install it with: get mock");
        fails(shell(), "echo error: bad schema > notes.txt", "The mock cannot convert it: bad schema");
        fails(shell(), "echo half > model.glb; echo oh; exit 3", "exit status: 3, after \"oh\"");
        fails(shell(), "echo half > model.glb", "The mock failed on it");
        fails(Converter { least_timeout: Duration::ZERO, ..shell() }, "exec sleep 1000", "did not finish");
    }

    #[test]
    fn memory_is_limited() {
        let kibibytes = convert(&shell(), "ulimit -d > model.glb; echo done: > notes.txt", &Conversions::none());
        assert!(kibibytes.unwrap().trim().parse::<u64>().unwrap() < 5 << 20);
    }
}
