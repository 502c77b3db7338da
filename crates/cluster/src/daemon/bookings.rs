//! The shows that have booked this host, and their nodes.

use std::collections::HashSet;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::files::{Checked, Chunk, Files, make_folder};
use super::programs::Allowed;
use super::{Booking, Event, FromDaemon, HOST_VARIABLE, Login, Logs, ToDaemon};
use crate::content::FOLDER_VARIABLE;
use crate::link::{Heard, Link};
use crate::show::messages::{Network, SupervisorCommand, SupervisorEvent};
use crate::show::supervisor::{Premises, Supervisor};
use crate::{Content, Exit, NodeSpec, lock, random};

/// A show whose coordinator is out of reach is kept for this long. Its nodes with windows wait a minute for that
/// coordinator or for another, and then end by themselves.
const ORPHANHOOD: Duration = Duration::from_secs(65);
/// How often the shows' files are looked at, in case somebody has deleted or changed one.
const CHECK_FILES_EVERY: Duration = Duration::from_millis(250);

struct Show {
    booking: Booking,
    caller: u64,
    link: Arc<Mutex<Link>>,
    supervisor: Supervisor,
    /// Those that are here, and checked.
    files: Vec<Checked>,
    /// The number of the transfer that is under way, and the way to it.
    delivery: Option<(u64, flume::Sender<Chunk>)>,
    orphaned: Option<Instant>,
}

impl Show {
    fn begin(&self) {
        lock(&self.link).tell(&FromDaemon::Booked(self.booking.edition));
        self.supervisor.tell(SupervisorCommand::Keep(self.booking.seats.clone()));
    }

    fn orphan(&mut self) {
        self.supervisor.tell(SupervisorCommand::Pause);
        self.delivery = None;
        self.orphaned.get_or_insert_with(Instant::now);
    }

    /// Forgets the copies that were deleted or changed, and says whether there were any.
    fn forget_lost(&mut self, files: &Files) -> bool {
        let count = self.files.len();
        self.files.retain(|file| files.still_holds(file));
        self.files.len() < count
    }

    /// The first display that both want.
    fn clash<'a>(&self, other: &'a Booking) -> Option<&'a String> {
        let is_ours = |display: &&String| self.booking.seats.iter().any(|(_, seat)| seat.displays.contains(display));
        other.seats.iter().flat_map(|(_, seat)| &seat.displays).filter(|_| other.id != self.booking.id).find(is_ours)
    }
}

pub(super) struct Bookings {
    host: String,
    network: Network,
    files: Files,
    logs: Logs,
    login: Login,
    files_checked: Instant,
    events: flume::Sender<Event>,
    shows: Vec<Show>,
}

impl Bookings {
    pub fn new(
        host: &str,
        network: Network,
        files: Files,
        logs: &Logs,
        login: Login,
        events: flume::Sender<Event>,
    ) -> Self {
        Self {
            host: host.into(),
            network,
            files,
            logs: logs.clone(),
            login,
            files_checked: Instant::now(),
            events,
            shows: Vec::new(),
        }
    }

    pub fn hear(&mut self, caller: u64, link: Link, heard: Heard<ToDaemon>, allowed: &Allowed) {
        let show = self.shows.iter_mut().find(|show| show.caller == caller);
        match (heard, show) {
            (Heard::Message(ToDaemon::Book(booking)), _) => {
                self.book(caller, &link, booking, allowed).unwrap_or_else(|refusal| link.tell(&refusal));
            }
            (Heard::Message(ToDaemon::Cancel), _) => {
                self.end(|show| show.caller == caller, "has ended");
                link.tell(&FromDaemon::Cancelled);
            }
            (Heard::Message(ToDaemon::Echo(_)), _) => link.tell(&FromDaemon::Echo),
            (Heard::Message(ToDaemon::Duty(duty)), Some(show)) => show.supervisor.tell(duty),
            (Heard::Message(ToDaemon::Chunk(chunk)), Some(Show { delivery: Some((_, to)), .. })) => {
                drop(to.send(chunk))
            }
            (Heard::Closed, Some(show)) => show.orphan(),
            _ => {}
        }
    }

    pub fn fetched(&mut self, delivery: u64, fetched: Result<Vec<Checked>, String>) {
        let is_its = |show: &&mut Show| show.delivery.as_ref().is_some_and(|(number, _)| *number == delivery);
        let Some(show) = self.shows.iter_mut().find(is_its) else { return };
        show.delivery = None;
        match fetched {
            Ok(copies) => {
                show.files.extend(copies);
                show.begin();
            }
            Err(cause) => lock(&show.link).tell(&FromDaemon::Unable(cause)),
        }
    }

    pub fn tend(&mut self) {
        self.shows.iter_mut().filter(|show| lock(&show.link).is_closed()).for_each(Show::orphan);
        self.end(|show| show.orphaned.is_some_and(|since| since.elapsed() > ORPHANHOOD), "is out of reach");
        if self.files_checked.elapsed() >= CHECK_FILES_EVERY {
            self.replace_lost_files();
            self.files_checked = Instant::now();
        }
    }

    /// Nodes that run have their files open, but one that is restarted must find them again.
    fn replace_lost_files(&mut self) {
        for index in 0..self.shows.len() {
            let show = &mut self.shows[index];
            if show.delivery.is_none() && show.orphaned.is_none() && show.forget_lost(&self.files) {
                let folder = self.files.folder.display();
                self.logs.note(format!("files in {folder} were deleted or changed, and are fetched again"));
                show.supervisor.tell(SupervisorCommand::Pause);
                self.deliver(index);
            }
        }
    }

    fn end(&mut self, which: impl Fn(&Show) -> bool, why: &str) {
        for show in self.shows.extract_if(.., |show| which(show)) {
            self.logs.note(format!("the show {} {why}, so its nodes end", show.booking.title));
        }
    }

    fn book(&mut self, caller: u64, link: &Link, booking: Booking, allowed: &Allowed) -> Result<(), FromDaemon> {
        let known = self.shows.iter().position(|show| show.booking.id == booking.id);
        let program = known.is_none().then(|| allowed.for_show(&booking)).transpose();
        let program = program.map_err(|cause| FromDaemon::Refused { cause, is_busy: false })?;
        let mut living = self.shows.iter().filter(|show| show.orphaned.is_none());
        if let Some((display, show)) = living.find_map(|show| Some((show.clash(&booking)?, &show.booking.title))) {
            let cause =
                format!("display \"{display}\" is in use by the show {show}; end that first, with \"cyclorama stop\"");
            return Err(FromDaemon::Refused { cause, is_busy: true });
        }
        let takes_over = known.is_none() && self.take_over(&booking);
        self.end(|show| show.clash(&booking).is_some(), "is out of reach");
        if let Some(program) = program.filter(|_| !takes_over) {
            self.logs.note(format!("the show {} begins", booking.title));
            let link = Arc::new(Mutex::new(link.clone()));
            let (supervisor, booking) = (self.supervisor(program, &link, &booking), booking.clone());
            self.shows.push(Show {
                booking,
                caller,
                link,
                supervisor,
                files: Vec::new(),
                delivery: None,
                orphaned: None,
            });
        }
        let Some(index) = self.shows.iter().position(|show| show.booking.id == booking.id) else { return Ok(()) };
        let show = &mut self.shows[index];
        *lock(&show.link) = link.clone();
        (show.booking, show.caller, show.orphaned) = (booking, caller, None);
        show.forget_lost(&self.files);
        self.deliver(index);
        Ok(())
    }

    /// Gives a new show the nodes of an orphaned one, with their open windows, if it runs the same build on the same
    /// nodes. Returns whether there was such a show.
    fn take_over(&mut self, booking: &Booking) -> bool {
        let fits = |show: &&mut Show| {
            let old = &show.booking;
            show.orphaned.is_some()
                && old.build == booking.build
                && old.program == booking.program
                && old.seats == booking.seats
        };
        let Some(show) = self.shows.iter_mut().find(fits) else { return false };
        self.logs.note(format!("the show {} takes over the nodes of {}", booking.title, show.booking.title));
        show.booking = booking.clone();
        true
    }

    /// Fetches the files that a show lacks, on another thread. Its nodes are started when it has them all.
    fn deliver(&mut self, index: usize) {
        let in_use: Vec<Content> = self.shows.iter().flat_map(|show| &show.booking.files).copied().collect();
        let show = &mut self.shows[index];
        let mut wanted: HashSet<Content> = show.booking.files.iter().copied().collect();
        // A copy that the show has given up may be trimmed.
        show.files.retain(|file| wanted.remove(&file.content));
        if wanted.is_empty() {
            return show.begin();
        }

        let wanted = Vec::from_iter(wanted);
        let number = random();
        let (sender, chunks) = flume::unbounded();
        show.delivery = Some((number, sender));
        let link = lock(&show.link).clone();
        let files = self.files.clone();
        let events = self.events.clone();
        let logs = self.logs.clone();
        std::thread::spawn(move || {
            files.trim(&in_use);
            let total: u64 = wanted.iter().map(|content| content.len).sum();
            let fetched = match files.fetch(&wanted, |message| link.tell(&message), &chunks) {
                Ok((copies, bytes)) => {
                    logs.note(format!("received {bytes} of the show's {total} bytes"));
                    Ok(copies)
                }
                Err(error) => Err(format!("a file cannot be put in {}: {error}", files.folder.display())),
            };
            events.send(Event::Fetched(number, fetched)).ok();
        });
    }

    fn supervisor(&self, program: std::path::PathBuf, link: &Arc<Mutex<Link>>, booking: &Booking) -> Supervisor {
        let (host, folder, logs, relay) =
            (self.host.clone(), self.files.folder.clone(), self.logs.clone(), link.clone());
        let login = self.login;
        let prepare = Box::new(move |seat: &NodeSpec, command: &mut Command| {
            let (name, link) = (seat.name.clone(), relay.clone());
            // The node's sockets go there. If it cannot be made, the node says why.
            make_folder(&std::env::temp_dir()).ok();
            login.apply(command);
            command.env(HOST_VARIABLE, &host).env(FOLDER_VARIABLE, &folder);
            logs.capture(&seat.name, command, move |line| lock(&link).tell(&FromDaemon::Log(name.clone(), line.into())))
        });
        let (logs, link, seats) = (self.logs.clone(), link.clone(), booking.seats.clone());
        let premises = Premises { program, is_near: false, network: Some(self.network.clone()), prepare };
        Supervisor::start(premises, move |notice| {
            let (node, news) = match &notice {
                SupervisorEvent::Started { node, pid, .. } => (*node, format!("runs as process {pid}")),
                SupervisorEvent::Ended { node, exit: Exit::Silent, .. } => {
                    (*node, "was dismissed by its coordinator".into())
                }
                SupervisorEvent::Ended { node, exit, .. } => (*node, exit.to_string()),
            };
            let name = seats.iter().find(|seat| seat.0 == node).map_or("", |seat| &seat.1.name);
            logs.note(format!("node \"{name}\" {news}"));
            lock(&link).tell(&FromDaemon::Notice(notice));
        })
    }
}
