//! Lending frames to a host's nodes. A frame's memory is written again only when every node has returned it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use cyclorama_platform::{Rendezvous, SharedMemoryName};

use super::Condition;
use super::messages::{FromLender, ToLender, receive, send};
use crate::frame::Frame;
use crate::lock;

/// A node that reads nothing for this long is cut off. It calls again when it can.
pub(super) const SEND_TIMEOUT: Duration = Duration::from_millis(500);

/// It holds its name on the host until it is dropped.
pub(crate) struct Lender {
    rendezvous: Arc<Rendezvous>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    borrowers: BTreeMap<u64, Borrower>,
    /// Each frame that still exists, after the numbers that it stands for.
    frames: Vec<(Range<u64>, Weak<Frame>)>,
    condition: Condition,
    loan_count: u64,
    is_closed: bool,
}

struct Borrower {
    stream: Arc<UnixStream>,
    wanted: Vec<u64>,
    loans: HashMap<u64, Arc<Frame>>,
}

impl Lender {
    /// Returns `None` if the name has a lender already. `on_want` is called on other threads when the wanted frames change.
    pub fn open(name: &str, on_want: impl Fn() + Clone + Send + 'static) -> io::Result<Option<Self>> {
        let Some(rendezvous) = Rendezvous::claim(name)?.map(Arc::new) else { return Ok(None) };
        let lender = Self { rendezvous: rendezvous.clone(), state: Arc::default() };
        let state = lender.state.clone();
        std::thread::spawn(move || {
            for (id, stream) in (0..).zip(std::iter::from_fn(|| rendezvous.accept().ok())) {
                let state = state.clone();
                let on_want = on_want.clone();
                std::thread::spawn(move || serve(id, stream.into(), &state, on_want));
            }
        });
        Ok(Some(lender))
    }

    /// Lends a frame to the nodes that want any of these numbers, now or for as long as someone keeps it. Where several
    /// frames have a number, the one that was offered first counts.
    pub fn offer(&self, numbers: Range<u64>, frame: &Arc<Frame>) {
        let mut state = lock(&self.state);
        state.frames.retain(|(_, frame)| frame.strong_count() > 0);
        state.frames.push((numbers, Arc::downgrade(frame)));
        state.lend();
    }

    /// The frames that nodes lack. Each node's come in the order of their urgency.
    pub fn wanted(&self) -> Vec<u64> {
        lock(&self.state).borrowers.values().flat_map(|borrower| &borrower.wanted).copied().collect()
    }

    /// Tells the nodes how the host is doing, if that has changed.
    pub fn set_condition(&self, condition: &Condition) {
        let mut state = lock(&self.state);
        if state.condition != *condition {
            state.condition = condition.clone();
            for borrower in state.borrowers.values() {
                send(&borrower.stream, &FromLender::Condition(condition.clone()));
            }
        }
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        self.rendezvous.close();
        let mut state = lock(&self.state);
        state.is_closed = true;
        for borrower in state.borrowers.values() {
            borrower.stream.shutdown(std::net::Shutdown::Both).ok();
        }
    }
}

/// Serves one node until its stream ends.
fn serve(id: u64, stream: Arc<UnixStream>, state: &Mutex<State>, on_want: impl Fn()) {
    {
        let mut state = lock(state);
        if state.is_closed || stream.set_write_timeout(Some(SEND_TIMEOUT)).is_err() {
            return;
        }
        send(&stream, &FromLender::Condition(state.condition.clone()));
        state.borrowers.insert(id, Borrower { stream: stream.clone(), wanted: Vec::new(), loans: HashMap::new() });
    }
    for message in receive(&*stream) {
        let mut state = lock(state);
        let borrower = state.borrowers.get_mut(&id).expect("only this thread removes it");
        match message {
            ToLender::Return(loan) => drop(borrower.loans.remove(&loan)),
            ToLender::Want(numbers) => {
                borrower.wanted = numbers;
                state.lend();
                on_want();
            }
        }
    }
    // The node may live on, and still be reading these.
    for frame in lock(state).borrowers.remove(&id).iter().flat_map(|borrower| borrower.loans.values()) {
        frame.abandon();
    }
}

impl State {
    fn lend(&mut self) {
        for Borrower { stream, wanted, loans } in self.borrowers.values_mut() {
            wanted.retain(|&number| {
                let mut fitting = self.frames.iter().filter(|(numbers, _)| numbers.contains(&number));
                let Some(frame) = fitting.find_map(|(_, frame)| frame.upgrade()) else { return true };
                self.loan_count += 1;
                let loan = self.loan_count;
                let SharedMemoryName { pid, descriptor, inode } = frame.name();
                send(stream, &FromLender::Lent { loan, number, format: frame.format, pid, descriptor, inode });
                loans.insert(loan, frame);
                false
            });
        }
    }
}
