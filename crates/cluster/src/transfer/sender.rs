//! The sending half of the stream to one peer. No method waits for the peer.
//!
//! A message leaves from its caller's own thread if the socket takes it at once, which saves waking another. The
//! sender's thread writes the rest, and the chunks of large pieces.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::messages::{MAX_FILLER_BYTES, PieceId, PieceMessage, SMALL_PIECE_BYTES};
use crate::stream::{Socket, StreamWriter, frame};
use crate::util::lock;

/// With its message, a chunk fills eight TLS records. It stays in the processor's cache until the socket has it.
const CHUNK_BYTES: usize = (128 << 10) - 64;
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);

/// All filler is cut from these zeros. Each newcomer asks for some on a thread of its own, and the allocator would keep
/// megabytes for every such thread.
static FILLER: LazyLock<Arc<Vec<u8>>> = LazyLock::new(|| Arc::new(vec![0; MAX_FILLER_BYTES]));

/// A large piece that is not wholly sent.
struct OutgoingPiece {
    serial: u64,
    frame: Option<u64>,
    /// The piece is the first `len` of them.
    bytes: Arc<Vec<u8>>,
    len: usize,
    granted: usize,
    sent: usize,
}

struct Chunk {
    serial: u64,
    piece: Arc<Vec<u8>>,
    range: Range<usize>,
}

#[derive(Default)]
struct State {
    /// The sender's thread takes the writer away while it writes.
    writer: Option<StreamWriter>,
    /// The messages that wait for the sender's thread. They go before the next chunk.
    backlog: Vec<u8>,
    pieces: Vec<OutgoingPiece>,
    next_serial: u64,
    is_closed: bool,
}

impl State {
    /// Whether the sender's thread has nothing to do.
    fn is_idle(&self) -> bool {
        self.backlog.is_empty()
            && self.writer.as_ref().is_some_and(StreamWriter::is_flushed)
            && self.pieces.iter().all(|piece| piece.sent == piece.granted)
    }

    fn take_chunk(&mut self) -> Option<Chunk> {
        let index = self.pieces.iter().position(|piece| piece.sent < piece.granted)?;
        let piece = &mut self.pieces[index];
        let range = piece.sent..piece.granted.min(piece.sent + CHUNK_BYTES);
        piece.sent = range.end;
        let chunk = Chunk { serial: piece.serial, piece: piece.bytes.clone(), range };
        if piece.sent == piece.len {
            self.pieces.remove(index);
        }
        Some(chunk)
    }
}

pub(super) struct PieceSender {
    socket: Socket,
    state: Mutex<State>,
    has_work: Condvar,
}

impl PieceSender {
    pub fn new(socket: Socket, writer: StreamWriter) -> Self {
        let state = State { writer: Some(writer), ..State::default() };
        Self { socket, state: Mutex::new(state), has_work: Condvar::new() }
    }

    pub fn offer(&self, id: PieceId, bytes: Vec<u8>) {
        let len = bytes.len();
        if len <= SMALL_PIECE_BYTES {
            self.write(&mut lock(&self.state), &PieceMessage::Whole { id, len }, &bytes);
        } else {
            self.offer_large(Some(id), Arc::new(bytes), len);
        }
    }

    /// `len` is at most [`MAX_FILLER_BYTES`].
    pub fn offer_filler(&self, len: usize) {
        self.offer_large(None, FILLER.clone(), len);
    }

    fn offer_large(&self, id: Option<PieceId>, bytes: Arc<Vec<u8>>, len: usize) {
        let mut state = lock(&self.state);
        let serial = state.next_serial;
        state.next_serial += 1;
        let frame = id.map(|id| id.frame);
        state.pieces.push(OutgoingPiece { serial, frame, bytes, len, granted: 0, sent: 0 });
        self.write(&mut state, &PieceMessage::Offer { serial, id, len }, &[]);
    }

    pub fn send(&self, message: &PieceMessage) {
        self.write(&mut lock(&self.state), message, &[]);
    }

    /// A grant for a piece that was withdrawn is ignored.
    pub fn on_grant(&self, serial: u64, up_to: u64) {
        let mut state = lock(&self.state);
        if let Some(piece) = state.pieces.iter_mut().find(|piece| piece.serial == serial) {
            piece.granted = up_to.clamp(piece.granted as u64, piece.len as u64) as usize;
        }
        drop(state);
        self.has_work.notify_one();
    }

    /// Withdraws the unfinished pieces of a frame.
    pub fn retire(&self, frame: u64) {
        let mut state = lock(&self.state);
        let retired: Vec<_> = state.pieces.extract_if(.., |piece| piece.frame == Some(frame)).collect();
        for piece in retired {
            self.write(&mut state, &PieceMessage::Withdraw { serial: piece.serial }, &[]);
        }
    }

    /// Ends the stream, and with it both of its threads.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.socket.shut_down();
        self.has_work.notify_one();
    }

    /// Does the work of the sender's thread, until the stream closes.
    pub fn run(&self) {
        while let Some(state) = self.await_work() {
            if self.write_next(state).is_err() {
                // The stream's reader then finds its end, and reports the loss.
                return self.socket.shut_down();
            }
        }
    }

    fn write(&self, state: &mut State, message: &PieceMessage, bytes: &[u8]) {
        let message = frame(message);
        match &mut state.writer {
            Some(writer) if writer.is_flushed() && state.backlog.is_empty() => {
                if writer.push(&message, bytes).and_then(|()| writer.flush_without_waiting()).is_err() {
                    self.socket.shut_down();
                }
                if writer.is_flushed() {
                    return;
                }
            }
            _ => {
                state.backlog.extend_from_slice(&message);
                state.backlog.extend_from_slice(bytes);
            }
        }
        self.has_work.notify_one();
    }

    /// Returns `None` once the stream has been closed.
    fn await_work(&self) -> Option<MutexGuard<'_, State>> {
        let must_wait = |state: &mut State| state.is_idle() && !state.is_closed;
        let waited = self.has_work.wait_timeout_while(lock(&self.state), HEARTBEAT_INTERVAL, must_wait);
        let (mut state, timeout) = waited.unwrap_or_else(PoisonError::into_inner);
        if timeout.timed_out() {
            state.backlog.extend(frame(&PieceMessage::Heartbeat));
        }
        (!state.is_closed).then_some(state)
    }

    /// Writes the backlog and one chunk, without holding the lock.
    fn write_next(&self, mut state: MutexGuard<'_, State>) -> io::Result<()> {
        let mut writer = state.writer.take().expect("only this thread takes the writer");
        let mut messages = std::mem::take(&mut state.backlog);
        let chunk = state.take_chunk();
        drop(state);

        let mut bytes: &[u8] = &[];
        if let Some(Chunk { serial, piece, range }) = &chunk {
            messages.extend(frame(&PieceMessage::Chunk { serial: *serial, len: range.len() }));
            bytes = &piece[range.clone()];
        }
        writer.send(&messages, bytes)?;
        lock(&self.state).writer = Some(writer);
        Ok(())
    }
}
