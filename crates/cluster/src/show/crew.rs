//! The coordinator's side: every node of the site, wherever it runs, through all of its lives.

use std::collections::VecDeque;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::agent::Report;
use super::hosts::Hosts;
use super::keeper::{Duty, Notice};
use super::member::COORDINATOR;
use super::{Doors, Down, Entry, Peer, Up, Way};
use crate::hub::Presence;
use crate::link::{Call, Endpoint, Heard, Lease, Link, dial, encode, knock};
use crate::{Cluster, ClusterError, Content};

/// A process whose link has closed is given this long to end, so that its own exit status is the one reported.
const DYING: Duration = Duration::from_millis(100);
/// For the others to dial a newcomer; and a tenth of it more for each of them, since they may share its cores.
const MEETING: Duration = Duration::from_secs(3);
/// If neither end of a broken link has died by now, the fault lies between them.
const SEVERED: Duration = Duration::from_millis(1500);

/// A node of the site.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    /// As the site has it.
    pub name: String,
    /// A daemon's name, or `None` for the coordinator's machine.
    pub host: Option<String>,
    /// The X screen or Wayland socket for its windows.
    pub desktop: Option<String>,
    /// The names of its displays, which no other show may use.
    pub displays: Vec<String>,
}

/// What hosts must know of a show.
pub struct Program {
    /// Tells people which show it is.
    pub title: String,
    /// What its nodes need.
    pub files: Vec<ShowFile>,
}

/// A file that hosts are sent.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ShowFile {
    /// By which hosts keep it.
    pub content: Content,
    /// On the coordinator's machine.
    pub path: PathBuf,
    /// The one node that needs it, unless all do.
    pub only_for: Option<usize>,
}

/// What became of a node's process.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    /// It ended with this raw wait status.
    Exited(i32),
    /// Its heartbeat stopped.
    Silent,
    /// It could not be started or linked, for this reason.
    Failed(String),
}

impl fmt::Display for Fate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(0) => write!(out, "heard nothing from the coordinator for a second, and ended"),
            Self::Exited(status) => {
                let status = ExitStatus::from_raw(*status);
                write!(out, "ended ({status}); if nobody killed it, look for a lack of memory or a crash of its driver")
            }
            Self::Silent => {
                write!(
                    out,
                    "stopped answering for a second; it is suspended, or its machine is unplugged or overloaded"
                )
            }
            Self::Failed(cause) => write!(out, "cannot join: {cause}"),
        }
    }
}

/// News of a node, by its place in the site, or of a host.
#[derive(Debug)]
pub enum CrewEvent<M> {
    /// A new process of that node has all of its links.
    Joined(usize),
    /// It sent something.
    Message(usize, M),
    /// Its process is gone, whether or not it had joined. Its keeper will start another.
    Lost(usize, Fate),
    /// Both live, but pieces cannot pass between them.
    Severed(usize, usize),
    /// That host cannot be reached, for this reason.
    Absent(String, String),
    /// A host will not take part, for this reason.
    Refused(String),
    /// That host has so many bytes of its files, of so many.
    Fetching(String, u64, u64),
    /// That host has its files up to that edition, from 0, and starts its nodes.
    Booked(String, u64),
    /// A node on another host wrote this line.
    Log(String, String),
}

enum Event<M> {
    Host(Option<String>, Report),
    Dialled(u64, Result<Link, String>),
    Node(u64, Heard<Up<M>>),
}

enum Stage {
    Dialling,
    /// The lives that have still to dial it, and by when.
    Meeting(Vec<u64>, Instant),
    Joined,
    /// Its link closed then.
    Dying(Instant),
}

struct Life {
    id: u64,
    pid: u32,
    doors: Doors,
    link: Option<Link>,
    stage: Stage,
}

/// The nodes of one show, which send messages of type `M`. They end when this is dropped, or its process dies.
pub struct Crew<M> {
    /// First, so that nodes are ended before their links are.
    hosts: Hosts,
    seats: Vec<Seat>,
    cluster: Option<Cluster>,
    lives: Vec<Option<Life>>,
    /// By node: the last life that was given up, whose end is no news.
    buried: Vec<u64>,
    severed: Vec<([u64; 2], Instant)>,
    sender: flume::Sender<Event<M>>,
    events: flume::Receiver<Event<M>>,
    news: VecDeque<CrewEvent<M>>,
}

impl<M: DeserializeOwned + Send + 'static> Crew<M> {
    /// Starts this program as each node. Seats that name a host need a `presence`.
    pub fn start(seats: Vec<Seat>, program: &Program, presence: Option<&Presence>) -> Result<Self, ClusterError> {
        let (sender, events) = flume::unbounded();
        let reports = sender.clone();
        let hosts =
            Hosts::start(&seats, program, presence, move |host, news| drop(reports.send(Event::Host(host, news))))?;
        let (lives, buried) = (seats.iter().map(|_| None).collect(), vec![0; seats.len()]);
        let (cluster, (severed, news)) = (presence.map(|presence| presence.cluster.clone()), Default::default());
        Ok(Self { hosts, seats, cluster, lives, buried, severed, sender, events, news })
    }

    /// Each node gets its messages in the order of sending.
    pub fn send(&self, to: impl IntoIterator<Item = usize>, message: &impl Serialize) -> Result<(), ClusterError> {
        let bytes = encode(&Down::Message(message))?;
        // A link that fails has closed, and that is heard.
        to.into_iter().filter_map(|node| self.link(node)).for_each(|link| drop(link.send_encoded(&bytes)));
        Ok(())
    }

    /// The next event, or `None` after `patience`.
    pub fn next(&mut self, patience: Duration) -> Option<CrewEvent<M>> {
        let deadline = Instant::now() + patience;
        self.mind_deadlines();
        while self.news.is_empty() {
            match self.events.recv_deadline(deadline).ok()? {
                Event::Host(host, report) => self.hear_host(host.unwrap_or_default(), report),
                Event::Dialled(life, dialled) => {
                    self.find(life).into_iter().zip([dialled]).for_each(|(n, d)| self.introduce(n, d))
                }
                Event::Node(life, heard) => self.find(life).into_iter().zip([heard]).for_each(|(n, h)| self.hear(n, h)),
            }
        }
        self.news.pop_front()
    }

    /// The node's process id on its host.
    pub fn pid(&self, node: usize) -> Option<u32> {
        self.lives[node].as_ref().map(|life| life.pid)
    }

    /// Kills the node's process, and ignores whatever it has still to say. Its keeper starts another.
    pub fn dismiss(&mut self, node: usize) {
        self.news.retain(|news| !matches!(news, CrewEvent::Joined(of) | CrewEvent::Message(of, _) if *of == node));
        let Some(Life { id, .. }) = self.lives[node].take() else { return };
        self.buried[node] = id;
        self.hosts.tell(&self.seats[node], Duty::Dismiss(id));
        for other in 0..self.lives.len() {
            self.link(other).inspect(|link| link.tell(&Down::<()>::Part(id)));
            self.strike(other, id);
        }
    }

    /// Says that the node's process works, so that its next restart need not wait long.
    pub fn settle(&self, node: usize) {
        self.lives[node].as_ref().inspect(|life| self.hosts.tell(&self.seats[node], Duty::Settled(life.id)));
    }

    /// From now on runs only the nodes that are `wanted`, and at once restarts those of them that wait for it. Dismiss
    /// the others first.
    pub fn keep(&self, wanted: impl Fn(usize) -> bool) {
        self.hosts.keep(&self.seats, wanted);
    }

    /// Replaces the show's files. Hosts are sent those that they lack, while their nodes go on.
    pub fn share(&self, edition: u64, files: &[ShowFile]) {
        self.hosts.share(&self.seats, edition, files);
    }

    fn find(&self, life: u64) -> Option<usize> {
        self.lives.iter().position(|found| found.as_ref().is_some_and(|found| found.id == life))
    }

    fn link(&self, node: usize) -> Option<&Link> {
        self.lives[node].as_ref()?.link.as_ref()
    }

    fn lose(&mut self, node: usize, fate: Fate) {
        self.dismiss(node);
        self.news.push_back(CrewEvent::Lost(node, fate));
    }

    fn hear_host(&mut self, host: String, report: Report) {
        let news = match report {
            Report::Notice(Notice::Started { node, life, pid, doors }) if node < self.seats.len() => {
                return self.call(node, Life { id: life, pid, doors: *doors, link: None, stage: Stage::Dialling });
            }
            Report::Notice(Notice::Ended { node, life, fate })
                if self.buried.get(node).is_some_and(|&id| id != life) =>
            {
                return self.lose(node, fate);
            }
            Report::Notice(_) => return,
            Report::Absent(cause) => CrewEvent::Absent(host, cause),
            Report::Refused(cause) => CrewEvent::Refused(cause),
            Report::Fetching(done, total) => CrewEvent::Fetching(host, done, total),
            Report::Booked(edition) => CrewEvent::Booked(host, edition),
            Report::Log(name, line) => CrewEvent::Log(name, line),
        };
        self.news.push_back(news);
    }

    fn call(&mut self, node: usize, life: Life) {
        match &self.lives[node] {
            // Its host was away when it was dismissed.
            _ if life.id == self.buried[node] => return self.hosts.tell(&self.seats[node], Duty::Dismiss(life.id)),
            Some(known) if known.id == life.id => return,
            Some(_) => self.lose(node, Fate::Silent),
            None => {}
        }
        let (id, entry, cluster, sender) =
            (life.id, life.doors.control.clone(), self.cluster.clone(), self.sender.clone());
        let patience = self.meeting();
        self.lives[node] = Some(life);
        std::thread::spawn(move || {
            let call = || {
                let (Entry { endpoint, word }, mut identity, sender) = (&entry, None, sender.clone());
                if let (Endpoint::Quic(address), Some(cluster)) = (endpoint, cluster) {
                    knock(address, MEETING)?;
                    identity = Some(cluster.identity(None).map_err(|error| error.to_string())?);
                }
                let (caller, lease, identity) = (COORDINATOR, Lease::Control, identity.as_ref());
                let call = Call { endpoint, word, caller, lease, identity, patience };
                dial(&call, move |heard| drop(sender.send(Event::Node(id, heard)))).map_err(|error| error.to_string())
            };
            let failure = |cause| format!("the coordinator cannot reach it at {}: {cause}", entry.endpoint);
            sender.send(Event::Dialled(id, call().map_err(failure))).ok();
        });
    }

    fn meeting(&self) -> Duration {
        MEETING + MEETING * self.seats.len() as u32 / 10
    }

    /// Has every node that came earlier dial the newcomer.
    fn introduce(&mut self, node: usize, dialled: Result<Link, String>) {
        let (link, new) = match (dialled, &self.lives[node]) {
            (Ok(link), Some(new @ Life { stage: Stage::Dialling, .. })) => (link, new),
            (Err(cause), _) => return self.lose(node, Fate::Failed(cause)),
            _ => return,
        };
        let mut callers = Vec::new();
        for (other, life) in self.lives.iter().enumerate() {
            let Some(Life { id, doors, link: Some(link), .. }) = life else { continue };
            let (way, entry) = match (&new.doors.far, new.doors.clear.as_ref().filter(|_| doors.clear.is_some())) {
                (Some(_), Some(clear)) if self.seats[other].host != self.seats[node].host => (Way::Clear, clear),
                (Some(far), _) if self.seats[other].host != self.seats[node].host => (Way::Far, far),
                _ => (Way::Near, &new.doors.near),
            };
            callers.push((Peer { node: other, life: *id, way }, link, entry.clone()));
        }
        link.tell(&Down::<()>::Expect(callers.iter().map(|caller| caller.0).collect()));
        let awaited = callers.iter().map(|caller| caller.0.life).collect();
        for (Peer { way, .. }, link, entry) in callers {
            link.tell(&Down::<()>::Meet(Peer { node, life: new.id, way }, entry));
        }
        let (id, stage) = (new.id, Stage::Meeting(awaited, Instant::now() + self.meeting()));
        self.lives[node]
            .iter_mut()
            .zip([(link, stage)])
            .for_each(|(new, (link, stage))| (new.link, new.stage) = (Some(link), stage));
        self.strike(node, id);
    }

    /// The node no longer waits to be dialled by that life.
    fn strike(&mut self, node: usize, life: u64) {
        let Some(Life { stage, link: Some(link), .. }) = &mut self.lives[node] else { return };
        let Stage::Meeting(awaited, _) = stage else { return };
        awaited.retain(|&other| other != life);
        if awaited.is_empty() {
            *stage = Stage::Joined;
            link.tell(&Down::<()>::Bolt);
            self.news.push_back(CrewEvent::Joined(node));
        }
    }

    fn hear(&mut self, node: usize, heard: Heard<Up<M>>) {
        let Some(life) = &mut self.lives[node] else { return };
        let id = life.id;
        match heard {
            Heard::Closed if matches!(life.stage, Stage::Dying(_)) => {}
            Heard::Closed => (life.stage, life.link) = (Stage::Dying(Instant::now()), None),
            Heard::Message(Up::Message(message)) => self.news.push_back(CrewEvent::Message(node, message)),
            Heard::Message(Up::Severed(other)) => self.severed.push(([id, other], Instant::now())),
            Heard::Message(Up::Met(new, met)) => match (self.find(new), met) {
                (Some(new), Ok(())) => self.strike(new, id),
                (Some(new), Err(cause)) => {
                    self.lose(new, Fate::Failed(format!("node \"{}\" cannot reach it {cause}", self.seats[node].name)));
                }
                (None, _) => {}
            },
        }
    }

    fn mind_deadlines(&mut self) {
        for node in 0..self.lives.len() {
            match self.lives[node].as_ref().map(|life| &life.stage) {
                Some(Stage::Dying(since)) if since.elapsed() > DYING => self.lose(node, Fate::Silent),
                Some(Stage::Meeting(awaited, by)) if Instant::now() > *by => {
                    let other = self.find(awaited[0]).map_or("", |other| &self.seats[other].name);
                    self.lose(node, Fate::Failed(format!("node \"{other}\" did not reach it; check the firewalls")));
                }
                _ => {}
            }
        }
        // One at a time, since the answer to one may settle the others.
        if self.news.is_empty() && self.severed.first().is_some_and(|(_, since)| since.elapsed() > SEVERED) {
            let ([one, other], _) = self.severed.remove(0);
            self.news.extend(self.find(one).zip(self.find(other)).map(|(one, other)| CrewEvent::Severed(one, other)));
        }
    }
}
