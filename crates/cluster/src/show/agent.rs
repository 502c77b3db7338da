//! The coordinator's dealings with one host's daemon, on a thread of its own: finding it, booking the host, serving it
//! files, and doing all that again whenever the host has been away.

use std::collections::HashMap;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_bytes::ByteBuf;

use super::messages::{HostEvent, SupervisorCommand, SupervisorEvent};
use crate::daemon::{self, Booking, CHANGED, CHUNK_BYTES, FromDaemon, ToDaemon};
use crate::error::Trouble;
use crate::hub::{Client, Registration};
use crate::link::{Heard, Link, dial_member};
use crate::{Address, Cluster, Content, lock};

const RETRY: Duration = Duration::from_millis(200);
/// A show that was just killed holds its displays until its heartbeat lapses.
const HANDOVER: Duration = Duration::from_secs(2);

/// What an agent, or the coordinator's own supervisor, reports.
pub(super) enum Report {
    Supervisor(SupervisorEvent),
    Host(HostEvent),
}

enum Event {
    /// With the number of its link.
    Daemon(u64, Heard<FromDaemon>),
    Duty(SupervisorCommand),
    Share(u64, HashMap<Content, PathBuf>),
    /// The sender is dropped when the host has ended its nodes.
    Cancel(flume::Sender<()>),
}

pub(super) struct Agent {
    events: flume::Sender<Event>,
    link: Arc<Mutex<Option<Link>>>,
}

impl Agent {
    /// `files` has where each of the booking's files is.
    pub fn start(
        registration: &Registration,
        host: &str,
        (booking, files): (Booking, HashMap<Content, PathBuf>),
        tell: impl Fn(Report) + Send + 'static,
    ) -> Self {
        let ((sender, events), link, hub) = (flume::unbounded(), Arc::default(), registration.finder());
        let agent = Self { events: sender.clone(), link: Arc::clone(&link) };
        let (cluster, host, trouble) = (registration.cluster.clone(), host.to_owned(), Trouble::default());
        let mut work = Work { cluster, host, booking, files, tell, sender, events, link, address: None, trouble };
        std::thread::spawn(move || work.run(hub));
        agent
    }

    pub fn tell(&self, duty: SupervisorCommand) {
        self.events.send(Event::Duty(duty)).ok();
    }

    pub fn share(&self, edition: u64, files: HashMap<Content, PathBuf>) {
        self.events.send(Event::Share(edition, files)).ok();
    }

    /// The receiver disconnects once the host has ended its nodes. A host that is away does so unasked.
    pub fn cancel(&self) -> Option<flume::Receiver<()>> {
        let (sender, cancelled) = flume::bounded(0);
        self.events.send(Event::Cancel(sender)).ok();
        lock(&self.link).is_some().then_some(cancelled)
    }
}

struct Work<F> {
    cluster: Cluster,
    host: String,
    booking: Booking,
    files: HashMap<Content, PathBuf>,
    tell: F,
    sender: flume::Sender<Event>,
    events: flume::Receiver<Event>,
    link: Arc<Mutex<Option<Link>>>,
    /// Kept for when the hub is down.
    address: Option<Address>,
    trouble: Trouble,
}

impl<F: Fn(Report)> Work<F> {
    fn run(&mut self, hub: impl Fn() -> Option<Client>) {
        for attempt in 0.. {
            match self.dial(hub(), attempt) {
                Ok(link) => {
                    *lock(&self.link) = Some(link.clone());
                    let is_cancelled = self.attend(&link, attempt);
                    *lock(&self.link) = None;
                    if is_cancelled {
                        return;
                    }
                }
                Err(cause) if self.trouble.is_news(&cause) => (self.tell)(Report::Host(HostEvent::Unreachable(cause))),
                Err(_) => {}
            }
            let retry_at = Instant::now() + RETRY;
            while let Ok(event) = self.events.recv_deadline(retry_at) {
                match event {
                    Event::Cancel(_) => return,
                    Event::Duty(SupervisorCommand::Keep(seats)) => self.booking.seats = seats,
                    Event::Share(edition, files) => self.share(edition, files),
                    _ => {}
                }
            }
        }
    }

    fn share(&mut self, edition: u64, files: HashMap<Content, PathBuf>) {
        self.files = files;
        (self.booking.edition, self.booking.files) = (edition, self.files.keys().copied().collect());
    }

    fn dial(&mut self, hub: Option<Client>, attempt: u64) -> Result<Link, String> {
        let host = &self.host;
        let listed = hub.and_then(|hub| hub.components().ok()).into_iter().flatten();
        let found = listed.filter(|(_, component)| component.host == *host).find_map(|(_, daemon)| daemon.address);
        self.address = found.or(self.address.take());
        let address = self.address.as_ref().ok_or_else(|| {
            format!("the hub knows no daemon on host \"{host}\"; start \"cyclorama daemon --name {host}\" there, or read its log")
        })?;
        let sender = self.sender.clone();
        let heard = move |heard| drop(sender.send(Event::Daemon(attempt, heard)));
        dial_member(&self.cluster, (&format!("host \"{host}\""), &daemon::role(host)), address, heard)
            .map_err(|e| e.to_string())
    }

    /// Until the link closes. Returns whether the show has ended.
    fn attend(&mut self, link: &Link, attempt: u64) -> bool {
        let (begun, mut cancelled, mut book_at) = (Instant::now(), None, Some(Instant::now()));
        let mut last_wanted = None;
        loop {
            if book_at.take_if(|at| *at <= Instant::now()).is_some() && cancelled.is_none() {
                link.tell(&ToDaemon::Book(self.booking.clone()));
            }
            let message = match self.events.recv_timeout(RETRY) {
                Ok(Event::Daemon(number, Heard::Message(message))) if number == attempt => message,
                Ok(Event::Daemon(number, Heard::Closed)) if number == attempt => return cancelled.is_some(),
                Ok(Event::Duty(SupervisorCommand::Keep(seats))) => {
                    (self.booking.seats, book_at) = (seats, Some(Instant::now()));
                    continue;
                }
                Ok(Event::Share(edition, files)) => {
                    self.share(edition, files);
                    book_at = Some(Instant::now());
                    continue;
                }
                Ok(Event::Duty(duty)) => {
                    link.tell(&ToDaemon::Duty(duty));
                    continue;
                }
                Ok(Event::Cancel(done)) => {
                    cancelled = Some(done);
                    link.tell(&ToDaemon::Cancel);
                    continue;
                }
                Ok(Event::Daemon(..)) | Err(_) => continue,
            };
            match message {
                FromDaemon::Refused { cause, is_busy } => {
                    book_at = Some(Instant::now() + if is_busy { RETRY } else { 10 * RETRY });
                    if (!is_busy || begun.elapsed() > HANDOVER) && self.trouble.is_news(&cause) {
                        let refusal = format!("host \"{}\" refuses the show: {cause}", self.host);
                        (self.tell)(Report::Host(HostEvent::Refused(refusal)));
                    }
                }
                FromDaemon::Unable(cause) => {
                    book_at = Some(Instant::now() + 10 * RETRY);
                    let cause = match last_wanted.filter(|_| cause.ends_with(CHANGED)) {
                        Some(content) => self.changed(content),
                        None => cause,
                    };
                    (self.tell)(Report::Host(HostEvent::Unreachable(format!("on host \"{}\", {cause}", self.host))));
                }
                FromDaemon::Want(content, offset) => {
                    last_wanted = Some(content);
                    link.tell(&ToDaemon::Chunk((content, offset, self.read(content, offset))));
                }
                FromDaemon::Fetching(done, total) => (self.tell)(Report::Host(HostEvent::Fetching { done, total })),
                FromDaemon::Booked(edition) => {
                    self.trouble.end();
                    (self.tell)(Report::Host(HostEvent::HasFiles(edition)));
                }
                FromDaemon::Notice(notice) => (self.tell)(Report::Supervisor(notice)),
                FromDaemon::Log(node, line) => (self.tell)(Report::Host(HostEvent::Log { node, line })),
                FromDaemon::Cancelled => {
                    link.close();
                    return true;
                }
                FromDaemon::Echo => {}
            }
        }
    }

    /// Only the show's own files are served.
    fn read(&self, content: Content, offset: u64) -> Result<ByteBuf, String> {
        let path = self.files.get(&content).ok_or("the show no longer has it")?;
        let mut bytes = vec![0; content.len.saturating_sub(offset).min(CHUNK_BYTES) as usize];
        match cyclorama_files::open(path).and_then(|file| file.read_exact_at(&mut bytes, offset)) {
            Ok(()) => Ok(bytes.into()),
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => Err(self.changed(content)),
            Err(error) => Err(format!("the coordinator cannot read {}: {error}", path.display())),
        }
    }

    /// Says that a file is no longer what it was when it was shared.
    fn changed(&self, content: Content) -> String {
        let path = self.files.get(&content).cloned().unwrap_or_default();
        // A prepared model is shared by its descriptor, which is a link to its name.
        let name = path.canonicalize().unwrap_or(path);
        format!("the coordinator's {} has changed since the show began; start the show again", name.display())
    }
}
