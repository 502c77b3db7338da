//! Who takes part in the show: dropping nodes that fail, and admitting those that come late or
//! come back.
//!
//! A node joins by a three-way handshake (Schaeffer 2002, section 4). It says that it has opened its GPU; it is sent
//! the latest frame as a snapshot; it says that it has drawn that, alone, while the others went on. From the next
//! frame it is in the barrier.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cyclorama_cluster::{Crew, CrewEvent, ShowFile};
use serde_bytes::ByteBuf;

use super::director::Director;
use super::office::Office;
use super::staging::Staging;
use crate::error::ShowError;
use crate::protocol::{Down, Hardware, Show, Up};
use crate::{Error, Progress};

/// How often a waiting coordinator looks at its deadlines, its orders and signals.
pub(super) const TICK: Duration = Duration::from_millis(50);
/// Starting takes longer than a frame, however short the progress deadline is.
const LEAST_START: Duration = Duration::from_secs(30);
/// A node that has played for this long is not one that keeps crashing.
const SETTLING: Duration = Duration::from_secs(1);
/// Steps wait in a newcomer's memory until it has loaded the scene.
const MAX_BACKLOG_BYTES: usize = 128 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Away,
    /// It was told of the show then.
    Opening(Instant),
    /// It waits for a snapshot.
    Opened,
    /// It was sent one then.
    Rehearsing(Instant),
    /// It waits for a frame boundary.
    Waiting,
    /// In the barrier; since when, until it has settled.
    Playing(Option<Instant>),
    /// By an order, until the next reload.
    Stopped,
}

pub(super) enum News {
    /// From a node that plays.
    Heard(usize, Up),
    /// A node that played is gone, for this reason.
    Lost(usize, String),
    /// These nodes, none of which plays, are kept out by this. If it is grave, waiting will not help.
    Trouble { nodes: Vec<usize>, cause: String, is_grave: bool },
    /// Something was achieved towards a start, and these nodes' host is reachable.
    Step(Vec<usize>),
}

pub(super) struct Roster {
    pub crew: Crew<Up>,
    pub show: Show,
    pub standings: Vec<Standing>,
    gpus: Vec<Option<Hardware>>,
    /// By host: how many bytes it has of how many.
    fetching: BTreeMap<String, (u64, u64)>,
    /// The files that the show began with, and those that the application has shared since.
    files: [Vec<ShowFile>; 2],
    /// How often they have changed.
    edition: u64,
    /// By host: the edition whose files it has.
    booked: BTreeMap<String, u64>,
    /// By node: the bytes of steps that it was sent on its way in.
    backlogs: Vec<usize>,
    pub progress: Progress,
    /// By node: the last that was said of its trouble, which is not said again.
    told: Vec<String>,
    /// By node: the same, or else why it was lost.
    troubles: Vec<String>,
    listed: Vec<Option<u32>>,
}

impl Roster {
    /// Starts the nodes. None plays yet.
    pub fn start(staging: &Staging, office: &Office, director: &Director) -> Result<Self, Error> {
        let (show, count) = (staging.show.clone(), staging.show.site.nodes.len());
        let (mut program, later) = (staging.program(office), director.play.shares.borrow().files.clone());
        program.files.extend(later.clone());
        Ok(Self {
            files: [staging.shares.files.clone(), later],
            backlogs: vec![0; count],
            booked: BTreeMap::new(),
            edition: 0,
            crew: Crew::start(staging.seats(), &program, office.presence.as_deref())?,
            show,
            standings: vec![Standing::Away; count],
            gpus: vec![None; count],
            fetching: BTreeMap::new(),
            progress: Progress::default(),
            told: vec![String::new(); count],
            troubles: vec![String::new(); count],
            listed: vec![None; count],
        })
    }

    pub fn patience(&self) -> Duration {
        self.show.deadline.max(LEAST_START)
    }

    /// Each node's GPU. One that has not been seen is taken to be like the first that has.
    pub fn gpus(&self) -> Vec<Hardware> {
        let first = self.gpus.iter().flatten().next();
        self.gpus.iter().filter_map(|gpu| gpu.as_ref().or(first).cloned()).collect()
    }

    pub fn gpu(&self, node: usize) -> Option<&Hardware> {
        self.gpus[node].as_ref()
    }

    /// What last kept the node away, until it has settled.
    pub fn trouble(&self, node: usize) -> &str {
        &self.troubles[node]
    }

    fn on(&self, host: &str) -> Vec<usize> {
        (0..self.standings.len()).filter(|&node| self.show.site.nodes[node].host.as_deref() == Some(host)).collect()
    }

    pub fn plays(&self, node: usize) -> bool {
        matches!(self.standings[node], Standing::Playing(_))
    }

    /// Sends to the nodes in the barrier.
    pub fn broadcast(&self, message: &Down) -> Result<(), Error> {
        Ok(self.crew.send((0..self.standings.len()).filter(|&node| self.plays(node)), message)?)
    }

    /// Sends to those too that are on their way in.
    pub fn announce(&self, message: &Down) -> Result<(), Error> {
        let knows_the_show = |&node: &usize| !matches!(self.standings[node], Standing::Away | Standing::Stopped);
        Ok(self.crew.send((0..self.standings.len()).filter(knows_the_show), message)?)
    }

    /// The nodes that have a snapshot of the world, and do not play yet.
    pub fn newcomers(&self) -> impl Iterator<Item = usize> {
        (0..self.standings.len())
            .filter(|&node| !matches!(self.standings[node], Standing::Away | Standing::Stopped | Standing::Playing(_)))
    }

    /// Keeps the newcomers' worlds in step.
    pub fn step_newcomers(&mut self, state: &ByteBuf) -> Result<(), Error> {
        let newcomers: Vec<usize> = self.newcomers().collect();
        for &node in &newcomers {
            self.backlogs[node] += state.len();
            if self.backlogs[node] > MAX_BACKLOG_BYTES {
                let fate = format!("has fallen {} MiB behind while it joins", MAX_BACKLOG_BYTES >> 20);
                self.warn(&[], &format!("{}; the show waits for it", self.named(node, fate)));
            }
        }
        (!newcomers.is_empty()).then(|| self.crew.send(newcomers, &Down::Step(state.clone()))).transpose()?;
        Ok(())
    }

    /// Whether no frame may begin until a newcomer has joined or been given up.
    pub fn has_straggler(&self) -> bool {
        self.newcomers().any(|node| self.backlogs[node] > MAX_BACKLOG_BYTES)
    }

    /// Tells the hosts if the application's later files have changed.
    pub fn share(&mut self, edition: u64, later: &[ShowFile]) {
        if edition != self.edition {
            (self.edition, self.files[1]) = (edition, later.to_vec());
            self.crew.share(self.edition, &self.files.concat());
        }
    }

    /// The newest edition that every host of a playing node has.
    pub fn delivered(&self) -> u64 {
        let playing = (0..self.standings.len()).filter(|&node| self.plays(node));
        let hosts = playing.filter_map(|node| self.show.site.nodes[node].host.as_ref());
        hosts.filter_map(|host| self.booked.get(host).copied()).min().unwrap_or(self.edition)
    }

    /// Call it between frames.
    pub fn admit(&mut self, node: usize) -> Result<(), Error> {
        self.standings[node] = Standing::Playing(Some(Instant::now()));
        self.announce(&Down::Admitted(node))
    }

    /// Ends the node's process. Its keeper starts another.
    pub fn dismiss(&mut self, node: usize) {
        self.crew.dismiss(node);
        if self.standings[node] != Standing::Stopped {
            self.standings[node] = Standing::Away;
        }
    }

    /// Runs every node but those that are stopped.
    pub fn keep(&self) {
        self.crew.keep(|node| self.standings[node] != Standing::Stopped);
    }

    /// Tells the hub which nodes play, if that has changed.
    pub fn list(&mut self, office: &Office) {
        let pids = (0..self.standings.len()).map(|node| self.crew.pid(node).filter(|_| self.plays(node)));
        if !pids.clone().eq(self.listed.iter().copied()) {
            self.listed = pids.collect();
            let nodes = self.show.site.nodes.iter().zip(&self.listed);
            office
                .list(nodes.filter_map(|(node, pid)| Some((node.host.clone(), node.name.clone(), (*pid)?))).collect());
        }
    }

    /// Says each trouble once, until the node has settled.
    pub fn warn(&mut self, nodes: &[usize], cause: &str) {
        if nodes.is_empty() || nodes.iter().any(|&node| self.told[node] != cause) {
            let node = nodes.first().map(|&node| self.show.site.nodes[node].name.as_str());
            self.progress.suspend(|| tracing::warn!(node, "{cause}"));
        }
        nodes.iter().for_each(|&node| (self.told[node], self.troubles[node]) = (cause.into(), cause.into()));
    }

    pub fn named(&self, node: usize, fate: String) -> ShowError {
        let node = &self.show.site.nodes[node];
        let place = node.host.as_ref().map(|host| format!(" on host \"{host}\"")).unwrap_or_default();
        ShowError::Node { node: node.name.clone(), place, fate: cyclorama_files::without_error_numbers(fate) }
    }

    pub fn stuck(&self, doing: &str) -> String {
        let remedy = "its GPU or driver has probably hung; if the scene is just heavy, raise --deadline";
        format!("made no progress for {:?} while {doing}; {remedy}", self.show.deadline)
    }

    /// Waits for a tick at most.
    pub fn next(&mut self, director: &Director) -> Result<Option<News>, Error> {
        for node in 0..self.standings.len() {
            match self.standings[node] {
                Standing::Opening(since) | Standing::Rehearsing(since) if since.elapsed() > self.patience() => {
                    let remedy = "check its driver, or raise --deadline";
                    let fate =
                        format!("did not open its GPU and load the scene within {:?}; {remedy}", self.patience());
                    return Ok(Some(self.drop_out(node, fate, true)));
                }
                Standing::Playing(Some(since)) if since.elapsed() > SETTLING => {
                    (self.standings[node], self.told[node]) = (Standing::Playing(None), String::new());
                    self.troubles[node].clear();
                    self.crew.settle(node);
                }
                _ => {}
            }
        }
        Ok(match self.crew.next(TICK) {
            Some(CrewEvent::Message(node, message)) => self.hear(node, message)?,
            Some(CrewEvent::Joined(node)) if self.standings[node] != Standing::Stopped => {
                (self.standings[node], self.backlogs[node]) = (Standing::Opening(Instant::now()), 0);
                self.crew.send([node], &Down::Join(Box::new(self.show.clone()), director.play.script.snapshot()?))?;
                self.told[node].is_empty().then_some(News::Step(Vec::new()))
            }
            Some(CrewEvent::Lost(node, fate)) if self.standings[node] != Standing::Stopped => {
                // Its next process may be there already.
                Some(self.mourn(node, fate.to_string(), false))
            }
            Some(CrewEvent::Severed(one, other)) => {
                let owns = |node: usize| self.show.site.displays.iter().any(|display| display.node == node);
                let mut pair = [one, other];
                pair.sort_by_key(|&node| (self.plays(node), owns(node)));
                let fate =
                    format!("lost its link to node \"{}\"; check the network", self.show.site.nodes[pair[1]].name);
                Some(self.drop_out(pair[0], fate, false))
            }
            Some(CrewEvent::Absent(host, cause)) => {
                self.fetching.remove(&host);
                let cause = cyclorama_files::without_error_numbers(cause);
                Some(News::Trouble { nodes: self.on(&host), cause, is_grave: false })
            }
            Some(CrewEvent::Refused(cause)) => Some(News::Trouble { nodes: Vec::new(), cause, is_grave: true }),
            Some(CrewEvent::Fetching(host, done, total)) => {
                if self.fetching.insert(host.clone(), (done, total)).is_none() {
                    let left_mb = (total - done) as f64 / 1e6;
                    self.progress.suspend(|| tracing::info!("sending host \"{host}\" {left_mb:.1} MB"));
                }
                let (done, total) = self.fetching.values().fold((0, 0), |sum, host| (sum.0 + host.0, sum.1 + host.1));
                self.progress.show("sending to the hosts", done as f32 / total as f32);
                Some(News::Step(self.on(&host)))
            }
            Some(CrewEvent::Booked(host, edition)) => {
                self.booked.insert(host.clone(), edition);
                if self.fetching.remove(&host).is_some() && self.fetching.is_empty() {
                    self.progress = Progress::default();
                }
                Some(News::Step(self.on(&host)))
            }
            Some(CrewEvent::Log(node, line)) => {
                self.progress.suspend(|| tracing::info!(node, "{node}: {line}"));
                None
            }
            _ => None,
        })
    }

    fn hear(&mut self, node: usize, message: Up) -> Result<Option<News>, Error> {
        Ok(match (message, self.standings[node]) {
            (Up::Failed(cause), Standing::Playing(_)) => Some(self.drop_out(node, format!("failed: {cause}"), true)),
            (Up::Failed(cause), _) => Some(self.drop_out(node, format!("cannot start: {cause}"), true)),
            (Up::Stuck(doing), _) => Some(self.drop_out(node, self.stuck(&doing), true)),
            (message @ (Up::Input(_) | Up::Quit), _) | (message, Standing::Playing(_)) => {
                Some(News::Heard(node, message))
            }
            (Up::Opened(gpu), Standing::Opening(_)) => {
                self.standings[node] = Standing::Opened;
                self.gpus[node].replace(gpu).is_none().then_some(News::Step(Vec::new()))
            }
            (Up::Ready(frame, _), Standing::Rehearsing(_)) => {
                self.crew.send([node], &Down::Release(frame)).map(|()| None)?
            }
            (Up::Presented { .. }, Standing::Rehearsing(_)) => {
                self.standings[node] = Standing::Waiting;
                None
            }
            _ => None,
        })
    }

    fn drop_out(&mut self, node: usize, fate: String, is_grave: bool) -> News {
        self.crew.dismiss(node);
        self.mourn(node, fate, is_grave)
    }

    fn mourn(&mut self, node: usize, fate: String, is_grave: bool) -> News {
        let played = self.plays(node);
        (self.standings[node], self.troubles[node]) = (Standing::Away, self.named(node, fate.clone()).to_string());
        match played {
            true => News::Lost(node, fate),
            false => News::Trouble { nodes: vec![node], cause: self.named(node, fate).to_string(), is_grave },
        }
    }
}
