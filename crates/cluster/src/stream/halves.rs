//! The two directions of a stream, which two threads can use at once.

use std::io::{self, BufRead, ErrorKind, IoSlice, Read, Write};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use quinn::rustls::Connection;
use rustix::io::{Errno, retry_on_intr};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{RecvFlags, SendFlags, Shutdown};

use crate::util::lock;

/// The most that one system call reads. It stays in the processor's cache while it is decrypted.
const READ_BYTES: usize = 128 << 10;

/// Both halves share the state of TLS. Neither holds its lock while it waits for the socket.
type Tls = Arc<Mutex<Connection>>;

/// A connected socket of any kind. Clones share it.
#[derive(Clone)]
pub(crate) struct Socket(Arc<OwnedFd>);

impl Socket {
    pub fn new(socket: impl Into<OwnedFd>) -> Self {
        Self(Arc::new(socket.into()))
    }

    /// A read that waits for this long fails with [`ErrorKind::WouldBlock`], and so does a write.
    pub fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        set_socket_timeout(&self.0, Timeout::Recv, Some(timeout))?;
        Ok(set_socket_timeout(&self.0, Timeout::Send, Some(timeout))?)
    }

    /// Ends both directions, and wakes the threads that wait for either.
    pub fn shut_down(&self) {
        // This fails only if the connection has ended already.
        rustix::net::shutdown(&self.0, Shutdown::Both).ok();
    }

    /// Lets the other end read all that was sent, and then the end of the stream.
    pub(super) fn end_sending(&self) -> io::Result<()> {
        Ok(rustix::net::shutdown(&self.0, Shutdown::Write)?)
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (len, _) = retry_on_intr(|| rustix::net::recv(&self.0, &mut *buffer, RecvFlags::empty()))?;
        Ok(len)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(retry_on_intr(|| rustix::net::send(&self.0, bytes, SendFlags::NOSIGNAL))?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// An open stream. It closes when all of its fields are dropped.
pub(crate) struct Stream {
    pub socket: Socket,
    pub reader: StreamReader,
    pub writer: StreamWriter,
}

impl Stream {
    /// Makes the handshake of `tls`, if there is one.
    pub fn open(mut socket: Socket, mut tls: Option<Connection>) -> io::Result<Self> {
        if let Some(tls) = &mut tls {
            tls.set_buffer_limit(None);
            while tls.is_handshaking() {
                tls.complete_io(&mut socket)?;
            }
        }
        let tls = tls.map(|tls| Arc::new(Mutex::new(tls)));
        let buffer = vec![0; READ_BYTES];
        let reader = StreamReader { socket: socket.clone(), tls: tls.clone(), buffer, unread: 0..0 };
        let writer = StreamWriter { socket: socket.clone(), tls, unsent: Vec::new() };
        Ok(Self { socket, reader, writer })
    }
}

pub(crate) struct StreamReader {
    socket: Socket,
    tls: Option<Tls>,
    /// The bytes as they came from the socket.
    buffer: Vec<u8>,
    unread: Range<usize>,
}

impl StreamReader {
    /// Waits for bytes, passes at most `limit` of them to `take` where they lie, and returns how many those were. None
    /// mean that the stream has ended.
    pub fn read_with(&mut self, limit: usize, mut take: impl FnMut(&[u8])) -> io::Result<usize> {
        loop {
            if let Some(len) = self.read_buffered(limit, &mut take)? {
                return Ok(len);
            }
            self.unread = 0..self.socket.read(&mut self.buffer)?;
            if self.unread.is_empty() {
                return Ok(0);
            }
        }
    }

    /// Returns `None` if more must come from the socket first.
    fn read_buffered(&mut self, limit: usize, take: &mut impl FnMut(&[u8])) -> io::Result<Option<usize>> {
        let Some(tls) = &self.tls else {
            if self.unread.is_empty() {
                return Ok(None);
            }
            let len = self.unread.len().min(limit);
            take(&self.buffer[self.unread.start..][..len]);
            self.unread.start += len;
            return Ok(Some(len));
        };

        let mut tls = lock(tls);
        loop {
            let mut plaintext = tls.reader();
            match plaintext.fill_buf() {
                Ok(bytes) => {
                    let len = bytes.len().min(limit);
                    take(&bytes[..len]);
                    plaintext.consume(len);
                    return Ok(Some(len));
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if self.unread.is_empty() => return Ok(None),
                Err(_) => {}
            }
            self.unread.start += tls.read_tls(&mut &self.buffer[self.unread.clone()])?;
            tls.process_new_packets().map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?;
        }
    }
}

impl Read for StreamReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_with(buffer.len(), |bytes| buffer[..bytes.len()].copy_from_slice(bytes))
    }
}

pub(crate) struct StreamWriter {
    socket: Socket,
    tls: Option<Tls>,
    /// The bytes as they will go to the socket.
    unsent: Vec<u8>,
}

impl StreamWriter {
    /// Adds a message and the bytes that follow it to what the next flush sends. Either may be empty.
    pub fn push(&mut self, message: &[u8], bytes: &[u8]) -> io::Result<()> {
        let parts = [IoSlice::new(message), IoSlice::new(bytes)];
        let len = match &self.tls {
            None => self.unsent.write_vectored(&parts)?,
            Some(tls) => {
                let mut tls = lock(tls);
                let len = tls.writer().write_vectored(&parts)?;
                while tls.wants_write() {
                    tls.write_tls(&mut self.unsent)?;
                }
                len
            }
        };
        if len < message.len() + bytes.len() { Err(ErrorKind::WriteZero.into()) } else { Ok(()) }
    }

    pub fn is_flushed(&self) -> bool {
        self.unsent.is_empty()
    }

    /// Waits until the socket has taken all that was pushed.
    pub fn flush(&mut self) -> io::Result<()> {
        self.socket.write_all(&self.unsent)?;
        self.unsent.clear();
        Ok(())
    }

    /// Sends as much as the socket takes at once.
    pub fn flush_without_waiting(&mut self) -> io::Result<()> {
        match rustix::net::send(&self.socket.0, &self.unsent, SendFlags::NOSIGNAL | SendFlags::DONTWAIT) {
            Ok(len) => drop(self.unsent.drain(..len)),
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Pushes and flushes.
    pub fn send(&mut self, message: &[u8], bytes: &[u8]) -> io::Result<()> {
        self.push(message, bytes)?;
        self.flush()
    }
}
