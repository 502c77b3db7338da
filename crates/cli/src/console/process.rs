//! One show as a child process: reading its messages and its log, and learning how it ended.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use cyclorama::remote::{self, Ending, FromShow, LogLevel, LogRecord, Pattern};

use super::link::{PendingCalls, ShowLink};
use super::monitor::{Monitor, ShowNumber};
use super::state::SharedState;

/// How long a show may take to stop before it is killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait, after the process has exited, for its last message and again for its last log lines.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// Lines beyond this many that wait for the console's own terminal are not printed there.
const MAX_UNPRINTED_LINES: usize = 1000;
/// A longer line counts as several.
const MAX_LINE_BYTES: u64 = 2000;

pub struct ShowProcess {
    child: Child,
    socket: UnixStream,
    /// Gives the ending that the show reported, or disconnects if the show closed its socket without one.
    reported_ending: Receiver<Ending>,
    /// Gives a message once the show and all its nodes have closed the log, and the log has been printed.
    log_printed: Receiver<()>,
    stop_requested: Option<Instant>,
}

impl ShowProcess {
    /// Starts the process, and makes it the state's own show, with that test pattern.
    pub fn spawn(mut command: Command, pattern: Option<Pattern>, state: &SharedState) -> io::Result<Self> {
        let (socket, child_socket) = UnixStream::pair()?;
        let (stderr, child_stderr) = io::pipe()?;
        let message_socket = socket.try_clone()?;
        let request_socket = socket.try_clone()?;
        command.stdin(OwnedFd::from(child_socket)).stdout(Stdio::null()).stderr(child_stderr);
        // In a process group of its own, the show does not get the terminal's Ctrl-C on top of our disconnecting.
        let child = command.process_group(0).spawn()?;

        let calls = PendingCalls::default();
        let link = ShowLink::new(calls.clone(), move |call| remote::send(&request_socket, call).is_ok());
        let number = state.lock().next_number();
        state.lock().begin_process(Monitor::new(number, child.id(), link), pattern);

        let (terminal, unprinted) = sync_channel(MAX_UNPRINTED_LINES);
        let (printed_sender, log_printed) = sync_channel(1);
        std::thread::spawn(move || {
            for record in unprinted {
                writeln!(io::stderr(), "{record}").ok();
            }
            printed_sender.send(()).ok();
        });

        let recorder = Recorder { number, state: state.clone(), terminal };
        let stderr_recorder = recorder.clone();
        std::thread::spawn(move || stderr_recorder.read_stderr(stderr));

        let (ending_sender, reported_ending) = sync_channel(1);
        std::thread::spawn(move || {
            if let Some(ending) = recorder.read_messages(message_socket, &calls) {
                ending_sender.send(ending).ok();
            }
        });

        Ok(Self { child, socket, reported_ending, log_printed, stop_requested: None })
    }

    /// Asks the show to end, by closing our sending half of the socket.
    pub fn stop(&mut self) {
        self.stop_requested.get_or_insert_with(Instant::now);
        self.socket.shutdown(Shutdown::Write).ok();
    }

    /// Returns how the show ended, or `None` while it runs. Kills a show that takes too long to stop.
    pub fn poll_ending(&mut self) -> Option<Ending> {
        if self.stop_requested.is_some_and(|requested| requested.elapsed() > STOP_TIMEOUT) {
            self.child.kill().ok();
        }
        let status = self.child.try_wait().ok()??;
        let reported = self.reported_ending.recv_timeout(DRAIN_TIMEOUT);
        self.log_printed.recv_timeout(DRAIN_TIMEOUT).ok();
        if self.stop_requested.is_some() {
            // The operator wanted the show gone, so it does not matter how it went.
            return Some(Ending::Finished);
        }
        Some(reported.unwrap_or_else(|_| unreported_ending(status)))
    }
}

/// The ending of a show that exited without reporting one.
fn unreported_ending(status: ExitStatus) -> Ending {
    let remedy = match status.code() {
        Some(0) => return Ending::Finished,
        Some(_) => "its last lines in the log may say why",
        None => "if nobody killed it, look for a lack of memory",
    };
    Ending::Failed { message: format!("it ended ({status}); {remedy}") }
}

/// Puts what one show sends and writes into the console's state.
#[derive(Clone)]
struct Recorder {
    number: ShowNumber,
    state: SharedState,
    /// Takes log lines to the console's own standard error.
    terminal: SyncSender<LogRecord>,
}

impl Recorder {
    /// Returns the show's ending, or `None` if the socket closes first.
    fn read_messages(&self, socket: UnixStream, calls: &PendingCalls) -> Option<Ending> {
        let mut reader = BufReader::new(socket);
        loop {
            match remote::receive(&mut reader)? {
                FromShow::Status(status) => self.state.lock().on_status(self.number, status),
                FromShow::Thumbnail { display, jpeg } => self.state.lock().on_thumbnail(self.number, display, &jpeg),
                FromShow::Log(record) => self.log(record),
                FromShow::Answer { id, outcome } => calls.answer(id, outcome),
                FromShow::Ended(ending) => return Some(ending),
            }
        }
    }

    /// Standard error has what does not come as a record: the output of local nodes and drivers, panics, and the
    /// show's last error. Its lines are shown as they are.
    fn read_stderr(&self, stderr: impl Read) {
        let mut reader = BufReader::new(stderr);
        let mut line = Vec::new();
        while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
            self.log(LogRecord::new(LogLevel::Info, String::from_utf8_lossy(&line).trim_end()));
            line.clear();
        }
    }

    fn log(&self, record: LogRecord) {
        self.terminal.try_send(record.clone()).ok();
        self.state.lock().on_log(self.number, record);
    }
}
