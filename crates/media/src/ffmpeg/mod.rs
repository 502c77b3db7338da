//! Running FFmpeg's programs. No shell is involved, and no user's text becomes an option or a filter.
//!
//! A process is killed when its [`Process`] is dropped, and by the system when the thread that started it ends.

mod log;
mod pictures;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use self::log::ratio;
pub(crate) use self::pictures::{PictureStream, picture_output};
use crate::{Error, lock};

/// A longer line is taken for several.
const MAX_LINE_BYTES: u64 = 64 << 10;
/// How long FFmpeg may be silent while it reads a file.
pub(crate) const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);

/// The arguments of `ffmpeg` or of `ffprobe`.
#[derive(Clone, Default)]
pub(crate) struct Arguments(Vec<String>);

impl Arguments {
    /// Adds words that have spaces between them, and none within.
    pub fn words(mut self, words: &str) -> Self {
        self.0.extend(words.split_whitespace().map(str::to_owned));
        self
    }

    /// Adds an option and its value.
    pub fn option(mut self, name: &str, value: impl ToString) -> Self {
        self.0.extend([name.to_owned(), value.to_string()]);
        self
    }

    /// Adds further arguments.
    pub fn then(mut self, later: Self) -> Self {
        self.0.extend(later.0);
        self
    }
}

/// A running program.
pub(crate) struct Process(Option<Child>);

/// The pipes of a program.
pub(crate) struct Pipes {
    pub input: Option<ChildStdin>,
    pub output: UnixStream,
    pub log: ChildStderr,
}

impl Process {
    /// Starts `ffmpeg`, whose log has each line's level in it.
    pub fn ffmpeg(log_level: &str, arguments: Arguments) -> Result<(Self, Pipes), Error> {
        Self::start("ffmpeg", common_arguments(log_level).then(arguments))
    }

    /// Starts `ffmpeg` with a file as its standard output, and returns its input and its log of errors.
    pub fn ffmpeg_into(file: File, arguments: Arguments) -> Result<(Self, ChildStdin, ChildStderr), Error> {
        let mut child = spawn("ffmpeg", common_arguments("error").then(arguments), file.into())?;
        let input = child.stdin.take().expect("it is a pipe");
        let log = child.stderr.take().expect("it is a pipe");
        Ok((Self(Some(child)), input, log))
    }

    /// Waits until the program has ended.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.as_mut().expect("only dropping takes the child").wait()
    }

    fn start(program: &'static str, arguments: Arguments) -> Result<(Self, Pipes), Error> {
        let (output, its_output) = cyclorama_platform::bulk_channel()?;
        let mut child = spawn(program, arguments, its_output.into())?;
        let pipes = Pipes { input: child.stdin.take(), output, log: child.stderr.take().expect("it is a pipe") };
        Ok((Self(Some(child)), pipes))
    }
}

fn common_arguments(log_level: &str) -> Arguments {
    Arguments::default()
        .words("-nostdin -hide_banner -nostats")
        .option("-loglevel", format!("repeat+level+{log_level}"))
}

fn spawn(program: &'static str, arguments: Arguments, output: Stdio) -> Result<Child, Error> {
    let mut command = Command::new(program);
    command.args(arguments.0).env("AV_LOG_FORCE_NOCOLOR", "1").env_remove("FFREPORT");
    command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::piped());
    // Ctrl+C on the terminal must end the show, and not its decoders first.
    command.process_group(0);
    cyclorama_platform::end_with_this_thread(&mut command);
    command.spawn().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => Error::NoProgram(program),
        _ => cause.into(),
    })
}

/// Whether this machine's `ffmpeg` has the encoder of that name.
pub(crate) fn has_encoder(name: &str) -> Result<bool, Error> {
    let (_process, pipes) = Process::ffmpeg("error", Arguments::default().words("-encoders"))?;
    pipes.output.set_read_timeout(Some(SILENCE_TIMEOUT))?;
    Ok(lines(pipes.output).any(|line| line.split_whitespace().nth(1) == Some(name)))
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().ok();
            // Freeing a large decoder's memory takes longer than a frame.
            std::thread::spawn(move || child.wait());
        }
    }
}

/// Runs `ffprobe`, and gives each line of its output to `take`. Returns the first error that it has logged, if any.
pub(crate) fn probe(
    arguments: Arguments,
    mut take: impl FnMut(&str) -> Result<(), Error>,
) -> Result<Option<String>, Error> {
    let (_process, pipes) =
        Process::start("ffprobe", Arguments::default().words("-loglevel level+error").then(arguments))?;
    let errors = Errors::default();
    let logger = std::thread::spawn(errors.collector(pipes.log));
    let (sender, output) = flume::bounded(1024);
    std::thread::spawn(move || lines(pipes.output).try_for_each(|line| sender.send(line).ok()));
    loop {
        match output.recv_timeout(SILENCE_TIMEOUT) {
            Ok(line) => take(&line)?,
            Err(flume::RecvTimeoutError::Timeout) => return Err(Error::Silent(SILENCE_TIMEOUT)),
            Err(flume::RecvTimeoutError::Disconnected) => break,
        }
    }
    logger.join().ok();
    Ok(errors.take())
}

/// Reads the log of a program whose sound passes the filter `ashowinfo`. Returns the time of its first sample, if any comes.
pub(crate) fn await_sound(log: ChildStderr, errors: Errors) -> Option<f64> {
    let (sender, times) = flume::bounded(1);
    std::thread::spawn(move || {
        let mut is_at_work = false;
        for line in lines(log) {
            errors.note(&line);
            if let Some(seconds) = log::sound_seconds(&line).filter(|_| is_at_work) {
                sender.try_send(seconds).ok();
            }
            is_at_work |= line == log::START_OF_WORK;
        }
    });
    times.recv().ok()
}

/// The first error that a program has logged since it was last asked. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Errors(Arc<Mutex<Option<String>>>);

impl Errors {
    /// Returns work for a thread, which reads a log to its end.
    pub fn collector(&self, log: ChildStderr) -> impl FnOnce() + Send + use<> {
        let errors = self.clone();
        move || lines(log).for_each(|line| errors.note(&line))
    }

    fn note(&self, line: &str) {
        if let Some(error) = log::error(line) {
            lock(&self.0).get_or_insert(error);
        }
    }

    pub fn take(&self) -> Option<String> {
        lock(&self.0).take()
    }
}

fn lines(pipe: impl Read) -> impl Iterator<Item = String> {
    let mut pipe = BufReader::new(pipe);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        pipe.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|&len| len > 0)?;
        Some(String::from_utf8_lossy(line.trim_ascii_end()).into_owned())
    })
}
