//! Starting and stopping shows, one at a time, and listening to the one that runs.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cyclorama::remote::{self, Pattern, Request};

use super::board::{Board, Phase, push};

const TICK: Duration = Duration::from_millis(50);
/// For a show to end before it is killed.
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_WISHES: usize = 64;
/// A longer line counts as several.
const MOST_LINE_BYTES: u64 = 2000;
/// In which the cause of a failure is looked for.
const LAST_LINES: usize = 20;
/// Between thumbnails, however many browsers ask: as a rule, and just after a change.
const LOOK_EVERY: [Duration; 2] = [Duration::from_millis(450), Duration::from_millis(150)];
const JUST_AFTER: Duration = Duration::from_secs(1);

pub enum Wish {
    /// In place of the show that runs. It has its model's name, unless that is the demo scene.
    Start(Option<String>, Box<Command>),
    Stop,
    Tell(Request),
    Close,
}

/// For giving orders to the thread that manages the shows.
#[derive(Clone)]
pub struct Stage(SyncSender<Wish>);

impl Stage {
    pub fn start(board: Board) -> (Self, JoinHandle<()>) {
        let (sender, wishes) = sync_channel(MOST_WISHES);
        (Self(sender), std::thread::spawn(move || manage(&board, &wishes)))
    }

    /// Never waits. Returns false if too many wishes do.
    pub fn wish(&self, wish: Wish) -> bool {
        self.0.try_send(wish).is_ok()
    }

    /// Ends the show, and then the thread.
    pub fn close(&self) {
        self.0.send(Wish::Close).ok();
    }
}

fn manage(board: &Board, wishes: &Receiver<Wish>) {
    let (mut show, mut next, mut is_closing, mut carried) = (None::<Show>, None, false, Vec::new());
    while show.is_some() || !is_closing {
        match wishes.recv_timeout(TICK) {
            Ok(Wish::Tell(request)) => show.iter_mut().for_each(|show| show.tell(request)),
            Ok(wish) => {
                is_closing |= matches!(wish, Wish::Close);
                // A model that fails to open does not end a blackout.
                let is_stopped = show.is_none() && matches!(board.open().phase, Phase::Stopped);
                carried = if is_stopped { Vec::new() } else { carried_over(board).unwrap_or(carried) };
                next = match wish {
                    Wish::Start(model, command) if !is_closing => Some((model, command)),
                    _ => None,
                };
                show.iter_mut().for_each(|show| show.stop(board));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if let Some(failure) = show.as_mut().and_then(Show::end) {
            show = None;
            board.open().end(failure);
        }
        if let Some((model, command)) = next.take_if(|_| show.is_none()) {
            board.open().begin(model);
            match Show::start(*command, board) {
                Ok(started) => show = Some(started),
                Err(cause) => {
                    let cause = cyclorama_files::without_error_numbers(cause);
                    board.open().end(Some(format!("cannot start the program: {cause}; was it moved?")));
                }
            }
            carried.iter().for_each(|&request| show.iter_mut().for_each(|show| show.tell(request)));
        }
    }
}

/// A blackout lasts through a change of model, and so does the balancer.
fn carried_over(board: &Board) -> Option<Vec<Request>> {
    let controls = board.open().status.as_ref()?.controls;
    let blackout = (controls.pattern == Some(Pattern::Black)).then_some(Request::Pattern(controls.pattern));
    Some(blackout.into_iter().chain([Request::Balance(controls.balance)]).collect())
}

struct Show {
    child: Child,
    socket: UnixStream,
    requests: SyncSender<Request>,
    /// They come when the show and all of its nodes have ended.
    last_lines: Receiver<VecDeque<String>>,
    looked: Option<Instant>,
    changed: Instant,
    stopped: Option<Instant>,
}

impl Show {
    fn start(mut command: Command, board: &Board) -> io::Result<Self> {
        let ((socket, theirs), (log, writer)) = (UnixStream::pair()?, io::pipe()?);
        let (mut news, ours) = (BufReader::new(socket.try_clone()?), socket.try_clone()?);
        // In a group of its own, it does not get the terminal's Ctrl-C as well as our hanging up.
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(writer).process_group(0);
        let child = command.spawn()?;
        board.open().pid = Some(child.id());
        let (number, [for_news, for_log]) = (board.open().show, [board.clone(), board.clone()]);
        std::thread::spawn(move || {
            while let Some(news) = remote::receive(&mut news) {
                for_news.open().hear(number, news);
            }
        });
        let ((requests, to_send), (ended, last_lines)) = (sync_channel(MOST_WISHES), sync_channel(1));
        std::thread::spawn(move || to_send.iter().try_for_each(|request: Request| remote::send(&ours, &request)));
        std::thread::spawn(move || ended.send(relay(log, &for_log)));
        Ok(Self { child, socket, requests, last_lines, looked: None, changed: Instant::now(), stopped: None })
    }

    /// A show that does not read is told nothing.
    fn tell(&mut self, request: Request) {
        let every = LOOK_EVERY[usize::from(self.changed.elapsed() < JUST_AFTER)];
        match request {
            Request::Look if self.looked.is_some_and(|looked| looked.elapsed() < every) => return,
            Request::Look => self.looked = Some(Instant::now()),
            _ => self.changed = Instant::now(),
        }
        self.requests.try_send(request).ok();
    }

    fn stop(&mut self, board: &Board) {
        board.open().phase = Phase::Stopping;
        self.stopped.get_or_insert_with(Instant::now);
        self.socket.shutdown(Shutdown::Write).ok();
    }

    /// Once it has ended: why it failed, if it did.
    fn end(&mut self) -> Option<Option<String>> {
        if self.stopped.is_some_and(|stopped| stopped.elapsed() > PATIENCE) {
            self.child.kill().ok();
        }
        let status = self.child.try_wait().ok()??;
        let lines = self.last_lines.recv_timeout(Duration::from_secs(2)).unwrap_or_default();
        Some((!status.success() && self.stopped.is_none()).then(|| cause(status, &Vec::from(lines))))
    }
}

/// Copies a show's log to the board and to our own, and returns its last lines.
fn relay(log: impl Read, board: &Board) -> VecDeque<String> {
    let (mut log, mut bytes, mut last) = (BufReader::new(log), Vec::new(), VecDeque::new());
    while log.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut bytes).is_ok_and(|count| count > 0) {
        let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
        // That is how `render` takes being stopped.
        if !line.starts_with("error: interrupted after") {
            io::stderr().write_all(&bytes).ok();
            board.open().log(line.clone());
            push(&mut last, line, LAST_LINES);
        }
        bytes.clear();
    }
    last
}

/// A show's own last word is its error. That of a site file has a picture of its line, and no `error:`.
fn cause(status: ExitStatus, lines: &[String]) -> String {
    if status.code().is_none() {
        return format!("it ended ({status}); if nobody killed it, look for a lack of memory");
    }
    let text = lines[lines.iter().rposition(|line| line.starts_with("error: ")).unwrap_or(0)..].join("\n");
    if text.is_empty() { format!("it was interrupted ({status})") } else { text.trim_start_matches("error: ").into() }
}
