//! One node's frames of a film or a live source.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use cyclorama_platform::{Rendezvous, SharedMemory, SharedMemoryName};

use super::lender::SEND_TIMEOUT;
use super::messages::{FromLender, ToLender, receive, send};
use super::{Condition, Holdings, decoders};
use crate::film::Film;
use crate::frame::FrameFormat;
use crate::live::{self, Dial};
use crate::lock;

/// The wait before a lender is called again. The nodes of a host close a film within about this time of each other, so none
/// of them takes it over for nothing.
const RETRY_INTERVAL: Duration = Duration::from_millis(30);
/// Memory stays mapped until this many loans have gone by without it, since the lender uses it again and again.
const MAPPING_LOANS: u64 = 64;

/// Tries to become the lender, which then lasts for as long as the result is kept.
type StartLending = Box<dyn Fn(&str) -> io::Result<Option<Box<dyn Send>>> + Send>;

/// The frames that a node wants, as its host lends them.
pub struct Frames(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    wanted: Vec<u64>,
    held: BTreeMap<u64, Arc<Loan>>,
    has_begun: bool,
    condition: Condition,
    lender: Option<Arc<Mutex<UnixStream>>>,
    is_closed: bool,
}

/// A frame that stays as it is for as long as this is kept.
pub struct Loan {
    /// What its bytes are.
    pub format: FrameFormat,
    memory: Arc<SharedMemory>,
    id: u64,
    lender: Arc<Mutex<UnixStream>>,
}

impl Loan {
    /// Its planes, one after another.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping lasts as long as the loan, and the lender writes no memory that has not been returned.
        unsafe { &*self.memory.as_ptr() }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        send(&lock(&self.lender), &ToLender::Return(self.id));
    }
}

impl Frames {
    /// The frames of a film, which the host's nodes know by that name.
    pub fn of_film(name: String, film: Arc<Film>) -> Self {
        Self::start(
            name,
            Box::new(move |name| Ok(decoders::start(name, film.clone())?.map(|kept| Box::new(kept) as _))),
        )
    }

    /// The frames of a live source. Without a way to `dial` the coordinator, that is on this machine, and lends them itself.
    pub fn of_live_source(name: String, dial: Option<Dial>) -> Self {
        let start = move |name: &str| match &dial {
            Some(dial) => Ok(live::start_receiving(name, dial.clone())?.map(|kept| Box::new(kept) as _)),
            None => Err(io::Error::other("the coordinator no longer receives it")),
        };
        Self::start(name, Box::new(start))
    }

    fn start(name: String, start_lending: StartLending) -> Self {
        let shared = Arc::<Shared>::default();
        let frames = Self(shared.clone());
        std::thread::spawn(move || {
            let mut _lending = None;
            while !lock(&shared.state).is_closed {
                match Rendezvous::call(&name) {
                    Ok(stream) => drop(shared.borrow_from(stream)),
                    Err(_) => match start_lending(&name) {
                        Ok(Some(lending)) => {
                            _lending = Some(lending);
                            continue;
                        }
                        Ok(None) => {}
                        Err(cause) => {
                            shared.set_condition(Condition { fault: Some(cause.to_string()), ..Condition::default() })
                        }
                    },
                }
                std::thread::sleep(RETRY_INTERVAL);
            }
        });
        frames
    }

    /// Asks for these frames, the most urgent first, and returns all others.
    pub fn want(&self, numbers: impl IntoIterator<Item = u64>) {
        let numbers = Vec::from_iter(numbers);
        let mut state = lock(&self.0.state);
        if state.wanted != numbers {
            state.held.retain(|number, _| numbers.contains(number));
            state.wanted = numbers;
            state.ask();
        }
    }

    /// Waits for a frame that is wanted. Returns `None` if it has not come after `timeout`, and the cause if it cannot.
    pub fn wait(&self, number: u64, timeout: Duration) -> Result<Option<Arc<Loan>>, String> {
        let is_missing = |state: &mut State| !state.held.contains_key(&number) && state.condition.fault.is_none();
        let waited = self.0.changed.wait_timeout_while(lock(&self.0.state), timeout, is_missing);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        match (state.held.get(&number), &state.condition.fault) {
            (None, Some(fault)) => Err(fault.clone()),
            (loan, _) => Ok(loan.cloned()),
        }
    }

    /// What the node has now.
    pub fn holdings(&self) -> Holdings {
        let state = lock(&self.0.state);
        Holdings {
            frames: state.held.keys().copied().collect(),
            has_begun: state.has_begun,
            condition: state.condition.clone(),
        }
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.is_closed = true;
        state.held.clear();
        if let Some(lender) = state.lender.take() {
            lock(&lender).shutdown(std::net::Shutdown::Both).ok();
        }
    }
}

impl State {
    fn ask(&self) {
        if let Some(lender) = &self.lender {
            let lacking = self.wanted.iter().copied().filter(|number| !self.held.contains_key(number));
            send(&lock(lender), &ToLender::Want(lacking.collect()));
        }
    }
}

impl Shared {
    fn set_condition(&self, condition: Condition) {
        lock(&self.state).condition = condition;
        self.changed.notify_all();
    }

    /// Takes in what a lender sends, until that is gone.
    fn borrow_from(&self, stream: UnixStream) -> io::Result<()> {
        stream.set_write_timeout(Some(SEND_TIMEOUT))?;
        let lender = Arc::new(Mutex::new(stream.try_clone()?));
        {
            let mut state = lock(&self.state);
            if state.is_closed {
                return Ok(());
            }
            state.lender = Some(lender.clone());
            state.ask();
        }

        let mut mappings = HashMap::<SharedMemoryName, (Arc<SharedMemory>, u64)>::new();
        for (count, message) in (0..).zip(receive(&stream)) {
            let (id, number, format, name) = match message {
                FromLender::Lent { loan, number, format, pid, descriptor, inode } => {
                    (loan, number, format, SharedMemoryName { pid, descriptor, inode })
                }
                FromLender::Condition(condition) => {
                    self.set_condition(condition);
                    continue;
                }
            };
            let memory = match mappings
                .remove(&name)
                .map_or_else(|| SharedMemory::open(name).map(Arc::new), |known| Ok(known.0))
            {
                Ok(memory) => memory,
                Err(_) => break,
            };
            mappings.retain(|_, (_, used_at)| *used_at + MAPPING_LOANS > count);
            mappings.insert(name, (memory.clone(), count));

            let loan = Arc::new(Loan { format, memory, id, lender: lender.clone() });
            let mut state = lock(&self.state);
            if state.wanted.contains(&number) && !state.is_closed {
                state.has_begun = true;
                state.held.entry(number).or_insert(loan);
                self.changed.notify_all();
            }
        }
        lock(&self.state).lender = None;
        stream.shutdown(std::net::Shutdown::Both)
    }
}
