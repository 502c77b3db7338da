//! The show's end of its connections to remote controls: the console that started it, and whoever calls it later.

use std::collections::{BTreeMap, HashMap};
use std::io::BufReader;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::Duration;

use cyclorama_cluster::ClusterError;
use cyclorama_cluster::hub::Registration;
use cyclorama_cluster::service::{Caller, Service};
use serde::Deserialize;
use serde_bytes::ByteBuf;

use super::log::LogRecord;
use super::messages::{self, Call, Ending, OPTION, Outcome, Request, Status};
use super::outbox::Outbox;
use crate::error::{Error, ShowError};

const MAX_REQUESTS: usize = 256;
/// How long a show that has ended waits for a console that does not read.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Where log records go in place of standard error. A process has one standard input, and so at most one parent.
static PARENT_LOG: OnceLock<Arc<Outbox>> = OnceLock::new();
/// Where copies of log records go.
static WATCHERS_LOGS: Mutex<Vec<Weak<Outbox>>> = Mutex::new(Vec::new());

/// A request, and the way back to whoever made it.
pub(crate) struct Received {
    pub request: Request,
    /// Whether it is from the console that started the show.
    pub is_from_parent: bool,
    pub reply: Reply,
}

pub(crate) struct Reply {
    id: u64,
    outbox: Arc<Outbox>,
}

impl Reply {
    /// Does nothing for a call that wants no answer.
    pub fn send(self, outcome: Outcome) {
        if self.id != 0 {
            self.outbox.post_answer(self.id, outcome);
        }
    }
}

/// A caller of the show's service.
struct Peer {
    outbox: Arc<Outbox>,
    /// Whether it is sent the status, the thumbnails and the log.
    is_watching: bool,
}

#[derive(Default)]
struct Peers {
    by_caller: HashMap<Caller, Peer>,
    /// Nodes send only thumbnails that have changed, so the latest are kept for the next watcher.
    thumbnails: BTreeMap<String, ByteBuf>,
}

/// No method waits for a remote control. Clones share the connections, and may go to other threads.
#[derive(Clone)]
pub(crate) struct Remotes {
    sender: flume::Sender<Received>,
    requests: flume::Receiver<Received>,
    /// The console that started the show, if one did.
    parent: Option<Arc<Outbox>>,
    peers: Arc<Mutex<Peers>>,
}

impl Remotes {
    pub fn new() -> Self {
        let (sender, requests) = flume::bounded(MAX_REQUESTS);
        Self { sender, requests, parent: None, peers: Arc::default() }
    }

    /// Connects to a console over standard input. From then on the log goes there, and the process gets SIGTERM when the
    /// console disconnects.
    pub fn with_parent() -> Result<Self, Error> {
        let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        socket.peer_addr().map_err(|_| format!("only \"cyclorama console\" can give {OPTION}"))?;
        let mut reader = BufReader::new(socket.try_clone()?);
        let outbox = Arc::<Outbox>::default();
        let remotes = Self { parent: Some(outbox.clone()), ..Self::new() };
        PARENT_LOG.get_or_init(|| outbox.clone());

        let to_write = outbox.clone();
        std::thread::spawn(move || to_write.drain_into(|message| messages::send(&socket, message).is_ok()));
        let for_reader = remotes.clone();
        std::thread::spawn(move || {
            while let Some(call) = messages::receive(&mut reader) {
                for_reader.enqueue(call, &outbox, true);
            }
            // A signal also ends a show that is still loading.
            signal_hook::low_level::raise(signal_hook::consts::SIGTERM).ok();
        });
        Ok(remotes)
    }

    /// Takes calls from this user's programs and from the cluster's members, for as long as the result is kept.
    pub fn serve(&self, registration: Option<&Registration>) -> Result<Arc<Service>, ClusterError> {
        let opened = Arc::<OnceLock<Weak<Service>>>::default();
        let remotes = self.clone();
        let for_callers = opened.clone();
        let on_message = move |caller, message| remotes.on_message(caller, message, &for_callers);
        let service = Service::open_for_show(registration, on_message).map(Arc::new);
        opened.get_or_init(|| service.as_ref().map_or(Weak::new(), Arc::downgrade));
        service
    }

    fn on_message(&self, caller: Caller, message: Option<ciborium::Value>, service: &Arc<OnceLock<Weak<Service>>>) {
        let mut peers = self.lock();
        let Peers { by_caller, thumbnails } = &mut *peers;
        let Some(message) = message else {
            return by_caller.remove(&caller).into_iter().for_each(|peer| peer.outbox.close());
        };
        let peer = by_caller.entry(caller).or_insert_with(|| start_writer(caller, service.clone()));
        match message.deserialized::<Call>() {
            Ok(Call { request: Request::Watch, .. }) => {
                if !std::mem::replace(&mut peer.is_watching, true) {
                    lock(&WATCHERS_LOGS).push(Arc::downgrade(&peer.outbox));
                    thumbnails.iter().for_each(|(name, jpeg)| peer.outbox.post_thumbnail(name.clone(), jpeg.clone()));
                }
            }
            Ok(call) => self.enqueue(call, &peer.outbox, false),
            Err(_) => {
                #[derive(Deserialize)]
                struct Numbered {
                    id: u64,
                }
                let id = message.deserialized::<Numbered>().map_or(0, |call| call.id);
                let cause = "the show does not know that request; it may be of another release";
                Reply { id, outbox: peer.outbox.clone() }.send(Err(cause.into()));
            }
        }
    }

    /// A full queue refuses the request, because waiting for room would hide a disconnection.
    fn enqueue(&self, Call { id, request }: Call, outbox: &Arc<Outbox>, is_from_parent: bool) {
        let reply = Reply { id, outbox: outbox.clone() };
        if let Err(refused) = self.sender.try_send(Received { request, is_from_parent, reply }) {
            refused.into_inner().reply.send(Err("the show is busy; try again".into()));
        }
    }

    /// The requests that have come since the last call, oldest first.
    pub fn take_requests(&self) -> Vec<Received> {
        self.requests.drain().collect()
    }

    /// Whether any remote control wants the show's status.
    pub fn is_watched(&self) -> bool {
        self.parent.is_some() || self.lock().by_caller.values().any(|peer| peer.is_watching)
    }

    pub fn post_status(&self, status: &Status) {
        self.for_each_watcher(|outbox| outbox.post_status(status.clone()));
    }

    pub fn post_thumbnail(&self, display: String, jpeg: ByteBuf) {
        self.lock().thumbnails.insert(display.clone(), jpeg.clone());
        self.for_each_watcher(|outbox| outbox.post_thumbnail(display.clone(), jpeg.clone()));
    }

    /// Sends the parent, if there is one, how the show ended, and waits a moment until that is written.
    ///
    /// Returns the result that the process should end with. To a console an interruption is no error, since that is how
    /// it stops a show without windows.
    pub fn report_ending(&self, result: Result<(), Error>) -> Result<(), Error> {
        self.lock().by_caller.drain().for_each(|(_, peer)| peer.outbox.close());
        let Some(parent) = &self.parent else { return result };
        let ending = match &result {
            Ok(()) => Ending::Finished,
            Err(error) => match error.downcast_ref() {
                Some(&ShowError::Interrupted(frames)) => Ending::Interrupted { frames },
                _ => Ending::Failed { message: cyclorama_files::without_error_numbers(error) },
            },
        };
        let has_failed = matches!(ending, Ending::Failed { .. });
        parent.post_ending(ending);
        parent.wait_until_closed(FLUSH_TIMEOUT);
        if has_failed { result } else { Ok(()) }
    }

    fn for_each_watcher(&self, post: impl Fn(&Arc<Outbox>)) {
        self.parent.iter().for_each(&post);
        self.lock().by_caller.values().filter(|peer| peer.is_watching).for_each(|peer| post(&peer.outbox));
    }

    fn lock(&self) -> MutexGuard<'_, Peers> {
        lock(&self.peers)
    }
}

/// Gives a caller an outbox, and a thread that empties it.
fn start_writer(caller: Caller, service: Arc<OnceLock<Weak<Service>>>) -> Peer {
    let outbox = Arc::<Outbox>::default();
    let to_write = outbox.clone();
    std::thread::spawn(move || {
        to_write.drain_into(|message| service.wait().upgrade().map(|service| service.send(caller, message)).is_some());
    });
    Peer { outbox, is_watching: false }
}

/// Queues a record for the remote controls. Returns false if no console has started the show, so the caller must print
/// the record.
pub(crate) fn forward_log(record: &LogRecord) -> bool {
    lock(&WATCHERS_LOGS).retain(|outbox| outbox.upgrade().is_some_and(|outbox| outbox.post_log(record)));
    PARENT_LOG.get().is_some_and(|outbox| outbox.post_log(record))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
