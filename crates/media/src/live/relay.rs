//! Live frames between the coordinator and a host. They travel without loss, so that all displays have the same pixels.
//!
//! A frame is a header and then blocks. Each block is compressed with LZ4 after an exclusive or with the frame before, so
//! what stands still costs next to nothing. The host answers each block with a byte. Few are unanswered at any time, or they
//! would fill the network's queues, and the barrier's messages would wait there.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Dial, Duplex};
use crate::frame::{Frame, FrameFormat, Pool};
use crate::host::{Condition, Lender};

const BLOCK_BYTES: usize = 128 << 10;
/// The compressed bytes that may be unanswered.
const WINDOW_BYTES: usize = 256 << 10;
const RETRY_INTERVAL: Duration = Duration::from_millis(200);
/// The byte that begins a frame. A host can wait for one byte again and again without losing its place.
const FRAME_MARK: u8 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    number: u64,
    format: FrameFormat,
    /// The earlier frames that the host must keep.
    kept: Vec<u64>,
}

/// The coordinator's end of a stream to one host.
pub(super) struct Sender {
    pub name: String,
    stream: Box<dyn Duplex>,
    /// The frame that was sent last, after its number.
    last: Option<(u64, Arc<Frame>)>,
}

impl Sender {
    pub fn new(name: String, stream: Box<dyn Duplex>) -> Self {
        Self { name, stream, last: None }
    }

    /// Returns once the host has the frame.
    pub fn send(&mut self, number: u64, frame: &Arc<Frame>, kept: &[u64]) -> io::Result<()> {
        let last = self.last.replace((number, frame.clone()));
        if last.as_ref().is_some_and(|(last_number, _)| *last_number == number) {
            return Ok(());
        }
        let mut header = vec![FRAME_MARK];
        ciborium::into_writer(&Header { number, format: frame.format, kept: kept.into() }, &mut header)
            .map_err(io::Error::other)?;
        self.stream.write_all(&header)?;

        let base = last.as_ref().map(|(_, last)| last).filter(|last| last.format == frame.format);
        let mut difference = Vec::new();
        let mut compressed = vec![0; lz4_flex::block::get_maximum_output_size(BLOCK_BYTES)];
        let mut unanswered = std::collections::VecDeque::new();
        for (place, block) in frame.bytes().chunks(BLOCK_BYTES).enumerate() {
            difference.clear();
            difference.extend_from_slice(block);
            if let Some(base) = base {
                exclusive_or(&mut difference, &base.bytes()[place * BLOCK_BYTES..]);
            }
            let len = lz4_flex::block::compress_into(&difference, &mut compressed).map_err(io::Error::other)?;
            while unanswered.iter().sum::<usize>() > WINDOW_BYTES || unanswered.len() >= 64 {
                self.stream.read_exact(&mut [0])?;
                unanswered.pop_front();
            }
            self.stream.write_all(&(len as u32).to_le_bytes())?;
            self.stream.write_all(&compressed[..len])?;
            self.stream.flush()?;
            unanswered.push_back(len);
        }
        self.stream.read_exact(&mut vec![0; unanswered.len()])
    }
}

/// Becomes the lender of that name, unless it has one, and lends what the coordinator relays until the result is dropped.
pub(crate) fn start_receiving(name: &str, dial: Dial) -> io::Result<Option<Arc<Lender>>> {
    let Some(lender) = Lender::open(name, || ())?.map(Arc::new) else { return Ok(None) };
    let weak = Arc::downgrade(&lender);
    std::thread::spawn(move || {
        while weak.strong_count() > 0 {
            let dialled = dial();
            let fault = dialled
                .as_ref()
                .err()
                .map(|cause| format!("the coordinator cannot be reached for its frames: {cause}"));
            weak.upgrade().inspect(|lender| lender.set_condition(&Condition { fault, ..Condition::default() }));
            dialled.and_then(|stream| receive(stream, &weak)).ok();
            std::thread::sleep(RETRY_INTERVAL);
        }
    });
    Ok(Some(lender))
}

fn receive(mut stream: Box<dyn Duplex>, lender: &Weak<Lender>) -> io::Result<()> {
    let pool = Pool::default();
    let mut frames = BTreeMap::<u64, Arc<Frame>>::new();
    let mut compressed = Vec::new();
    while lender.strong_count() > 0 {
        match stream.read_exact(&mut [0]) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
            read => read?,
        }
        let Header { number, format, kept } = ciborium::from_reader(&mut stream).map_err(io::Error::other)?;
        let base = frames.values().next_back().filter(|last| last.format == format).cloned();
        frames.retain(|number, _| kept.contains(number));

        let mut frame = pool.frame(format)?;
        let block_count = format.bytes().div_ceil(BLOCK_BYTES);
        for (place, block) in frame.bytes_mut().chunks_mut(BLOCK_BYTES).enumerate() {
            let mut len = [0; 4];
            stream.read_exact(&mut len)?;
            compressed.resize((u32::from_le_bytes(len) as usize).min(2 * BLOCK_BYTES), 0);
            stream.read_exact(&mut compressed)?;
            // The last answer says that the frame can be named.
            if place + 1 < block_count {
                answer(&mut stream)?;
            }
            lz4_flex::block::decompress_into(&compressed, block).map_err(io::Error::other)?;
            if let Some(base) = &base {
                exclusive_or(block, &base.bytes()[place * BLOCK_BYTES..]);
            }
        }
        let frame = Arc::new(frame);
        lender.upgrade().inspect(|lender| lender.offer(0..number + 1, &frame));
        frames.insert(number, frame);
        answer(&mut stream)?;
    }
    Ok(())
}

fn answer(stream: &mut impl Write) -> io::Result<()> {
    stream.write_all(&[0])?;
    stream.flush()
}

fn exclusive_or(bytes: &mut [u8], others: &[u8]) {
    bytes.iter_mut().zip(others).for_each(|(byte, other)| *byte ^= other);
}
