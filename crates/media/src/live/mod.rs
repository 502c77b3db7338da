//! Live pictures. The coordinator's machine receives a source, numbers its frames, and relays them to the other hosts.
//!
//! A frame can be named once every host has it. While one frame travels, only the newest of those that follow is kept. So
//! a slow link makes all displays drop the same frames, and adds no queue.

mod address;
mod card;
mod receiver;
mod relay;

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read, Write};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use glam::UVec2;

pub use self::address::LiveAddress;
use self::relay::Sender;
pub(crate) use self::relay::start_receiving;
use crate::frame::{Frame, FrameFormat};
use crate::host::Lender;
use crate::{Error, Key, lock};

/// How long opening a source waits for its first picture, whose shape its item then has.
const FIRST_PICTURE_TIMEOUT: Duration = Duration::from_secs(3);
/// The shape of a source that has not sent a picture by then.
const DEFAULT_SIZE: UVec2 = UVec2::new(1920, 1080);
/// A host is named when this many frames have been dropped for it within the time below, and then not again for a while.
const NOTICEABLE_DROPS: u64 = 10;
const NOTICEABLE_TIME: Duration = Duration::from_secs(2);
const WARNING_INTERVAL: Duration = Duration::from_secs(30);

/// A device or a port can be opened only once, so all items of this process that show it share it.
static SOURCES: Mutex<Vec<Weak<LiveSource>>> = Mutex::new(Vec::new());

/// A stream between the coordinator and a host, whose reads and writes have a deadline.
pub trait Duplex: Read + Write + Send {}

impl<T: Read + Write + Send> Duplex for T {}

/// Opens a stream from a host to the coordinator.
pub type Dial = Arc<dyn Fn() -> io::Result<Box<dyn Duplex>> + Send + Sync>;

/// A source that is being received, until this is dropped.
pub struct LiveSource {
    /// The name by which nodes find its frames.
    pub key: Key,
    /// Where it comes from.
    pub address: LiveAddress,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The newest frame, after its number.
    received: Option<(u64, Arc<Frame>)>,
    /// The format of the newest frame that was not a card.
    format: Option<FrameFormat>,
    /// Whether the source has given a picture, or has failed to.
    has_answered: bool,
    /// The frames that every host has, and that may be named or still be drawn. The last is the newest.
    delivered: BTreeMap<u64, Arc<Frame>>,
    /// The numbers that the latest frames of the show have named.
    named: VecDeque<u64>,
    new_hosts: Vec<Sender>,
    is_closed: bool,
}

impl LiveSource {
    /// Begins to receive a source, and waits a moment for its first picture. A source that is not there is no error.
    pub fn open(address: LiveAddress) -> Result<Arc<Self>, Error> {
        let mut sources = lock(&SOURCES);
        sources.retain(|source| source.strong_count() > 0);
        let source = match sources.iter().filter_map(Weak::upgrade).find(|source| source.address == address) {
            Some(known) => known,
            None => Self::start(address)?,
        };
        sources.push(Arc::downgrade(&source));
        drop(sources);

        let Shared { state, changed } = &*source.shared;
        drop(changed.wait_timeout_while(lock(state), FIRST_PICTURE_TIMEOUT, |state| !state.has_answered));
        Ok(source)
    }

    fn start(address: LiveAddress) -> Result<Arc<Self>, Error> {
        let key = Key::random();
        let lender = Lender::open(&key.name_on(None), || ())?.ok_or(io::Error::from(io::ErrorKind::AddrInUse))?;
        let source = Arc::new(Self { key, address: address.clone(), shared: Arc::default() });
        receiver::start(address.clone(), source.shared.clone())?;
        let shared = source.shared.clone();
        std::thread::spawn(move || distribute(&shared, &lender, &address));
        Ok(source)
    }

    /// The format of its newest picture, or else one of the usual shape.
    pub fn format(&self) -> FrameFormat {
        lock(&self.shared.state).format.unwrap_or(FrameFormat::srgb(DEFAULT_SIZE))
    }

    /// Relays all frames from now on to a host that has called.
    pub fn add_host(&self, name: String, stream: Box<dyn Duplex>) {
        lock(&self.shared.state).new_hosts.push(Sender::new(name, stream));
        self.shared.changed.notify_all();
    }

    /// Returns the newest frame that every host has. They keep it until `calls` further calls have been made.
    pub fn name_frame(&self, calls: usize) -> u64 {
        let mut state = lock(&self.shared.state);
        let number = state.delivered.keys().next_back().copied().unwrap_or(0);
        state.named.push_front(number);
        state.named.truncate(calls);
        number
    }
}

impl Drop for LiveSource {
    fn drop(&mut self) {
        lock(&self.shared.state).is_closed = true;
        self.shared.changed.notify_all();
    }
}

impl std::fmt::Debug for LiveSource {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.address)
    }
}

/// Sends the newest frame to all hosts, again and again, until the source is closed.
fn distribute(shared: &Shared, lender: &Lender, address: &LiveAddress) {
    let mut hosts: Vec<Sender> = Vec::new();
    let mut last_number = None;
    let mut drops = Drops { count: 0, since: Instant::now(), warned_at: None };
    loop {
        let is_idle = |state: &mut State| {
            !state.is_closed
                && state.new_hosts.is_empty()
                && state.received.as_ref().map(|(number, _)| *number) == last_number
        };
        let mut state = shared.changed.wait_while(lock(&shared.state), is_idle).unwrap_or_else(PoisonError::into_inner);
        if state.is_closed {
            return;
        }
        hosts.append(&mut state.new_hosts);
        let Some((number, frame)) = state.received.clone() else { continue };
        let newest = state.delivered.keys().next_back().copied();
        let State { delivered, named, .. } = &mut *state;
        delivered.retain(|number, _| named.contains(number) || Some(*number) == newest);
        let kept = Vec::from_iter(delivered.keys().copied());
        drop(state);

        let slowest = send_to_all(&mut hosts, number, &frame, &kept, address);
        // A node that joins may ask for a frame that is gone, and is then given the next that is not.
        lender.offer(0..number + 1, &frame);
        lock(&shared.state).delivered.insert(number, frame);
        let dropped = last_number.replace(number).map_or(0, |last| number.saturating_sub(last + 1));
        if let Some(host) = slowest.filter(|_| drops.are_noticeable(dropped)) {
            tracing::warn!(
                "the link to host \"{host}\" is too slow for {address}, so all displays drop the same frames"
            );
        }
    }
}

/// Returns the name of the host that took longest. A host whose stream fails is forgotten, and calls again if it can.
fn send_to_all(
    hosts: &mut Vec<Sender>,
    number: u64,
    frame: &Arc<Frame>,
    kept: &[u64],
    address: &LiveAddress,
) -> Option<String> {
    let outcomes = std::thread::scope(|scope| {
        let send = |host: &mut Sender| host.send(number, frame, kept).map(|()| Instant::now());
        let threads = Vec::from_iter(hosts.iter_mut().map(|host| scope.spawn(move || send(host))));
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().expect("sending does not panic")))
    });
    let mut slowest = None;
    for (host, outcome) in std::mem::take(hosts).into_iter().zip(outcomes) {
        match outcome {
            Ok(done_at) => {
                slowest = slowest.max(Some((done_at, host.name.clone())));
                hosts.push(host);
            }
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                tracing::warn!("host \"{}\" has stopped taking the frames of {address}", host.name);
            }
            Err(_) => {}
        }
    }
    slowest.map(|(_, name)| name)
}

/// The frames that were lately dropped.
struct Drops {
    count: u64,
    since: Instant,
    warned_at: Option<Instant>,
}

impl Drops {
    /// Counts further ones, and returns whether it is time to tell people. A source that catches up brings a burst of frames,
    /// so only a few of those that are dropped together count.
    fn are_noticeable(&mut self, dropped: u64) -> bool {
        if self.since.elapsed() > NOTICEABLE_TIME {
            self.count = 0;
            self.since = Instant::now();
        }
        self.count += dropped.min(NOTICEABLE_DROPS / 3);
        let is_due = self.count >= NOTICEABLE_DROPS && self.warned_at.is_none_or(|at| at.elapsed() > WARNING_INTERVAL);
        if is_due {
            self.warned_at = Some(Instant::now());
        }
        is_due
    }
}
