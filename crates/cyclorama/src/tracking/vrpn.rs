//! A client of VRPN 7, over TCP alone.
//!
//! After a greeting each way, the server sends messages: a header of six big-endian words (length with the header,
//! seconds, microseconds, sender, type, sequence), and a body that is padded to 8 bytes. It first names the numbers of
//! its senders and types.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use glam::{DQuat, DVec3};

use super::link::{Link, Report};

/// The last character asks for no logging.
const GREETING: &[u8; 24] = b"vrpn: ver. 07.35  0\0\0\0\0\0";
/// Servers with this much in common understand each other.
const MAJOR_VERSION: usize = 14;
const USUAL_PORT: u16 = 3883;
const HEADER: usize = 24;
const NAMES_A_SENDER: i32 = -1;
const NAMES_A_TYPE: i32 = -2;
/// Both are above VRPN's own limits.
const MAX_MESSAGE: usize = 1 << 17;
const MAX_NAMES: i32 = 4096;
const CONNECTING: Duration = Duration::from_secs(2);
/// A server whose machine lost its power closes nothing, so a link this quiet is made anew.
const QUIET: Duration = Duration::from_secs(10);

struct Client {
    stream: TcpStream,
    unread: Vec<u8>,
    reader: Reader,
    heard: Instant,
}

/// Of one connection's messages.
#[derive(Default)]
pub(super) struct Reader {
    /// By the type of the message that gave the name, and the number.
    names: HashMap<(i32, i32), String>,
}

pub(super) fn host_and_port(server: &str) -> (&str, u16) {
    let split = server.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let (host, port) = split.and_then(|(host, port)| Some((host, port.parse().ok()?))).unwrap_or((server, USUAL_PORT));
    (host.trim_matches(['[', ']']), port)
}

pub(super) fn connect(server: &str) -> io::Result<Box<dyn Link>> {
    let mut connected = Err(io::Error::other("its host has no address"));
    for address in host_and_port(server).to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, CONNECTING));
    }
    let (mut stream, mut greeting) = (connected?, [0; GREETING.len()]);
    stream.set_read_timeout(Some(CONNECTING))?;
    stream.write_all(GREETING)?;
    if stream.read_exact(&mut greeting).is_err() || greeting[..MAJOR_VERSION] != GREETING[..MAJOR_VERSION] {
        return Err(io::Error::other("what answers there is no server of VRPN 7"));
    }
    stream.set_nonblocking(true)?;
    Ok(Box::new(Client { stream, unread: Vec::new(), reader: Reader::default(), heard: Instant::now() }))
}

impl Link for Client {
    fn drain(&mut self, hear: &mut dyn FnMut(&str, Report)) -> io::Result<()> {
        // The limit keeps a flood from holding up the frame.
        let (before, limit) = (self.unread.len(), 32 * MAX_MESSAGE);
        let ended = (&self.stream).take(limit as u64).read_to_end(&mut self.unread);
        if self.unread.len() > before {
            self.heard = Instant::now();
        }
        let used = self.reader.read(&self.unread, hear)?;
        self.unread.drain(..used);
        match ended {
            Ok(count) if count < limit => Err(io::Error::other("the server closed the connection")),
            Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
            _ if self.heard.elapsed() > QUIET => Err(io::Error::other("the server sends nothing")),
            _ => Ok(()),
        }
    }
}

impl Reader {
    /// Reads the whole messages at the start of `bytes`, and returns their length.
    pub fn read(&mut self, bytes: &[u8], hear: &mut dyn FnMut(&str, Report)) -> io::Result<usize> {
        let mut rest = bytes;
        while let (Some(length), Some(sender), Some(kind)) = (word(rest, 0), word(rest, 3), word(rest, 4)) {
            let length = length as usize;
            if !(HEADER..=MAX_MESSAGE).contains(&length) {
                return Err(io::Error::other("the server sent a message that is not VRPN"));
            }
            let Some((message, after)) = rest.split_at_checked(length.next_multiple_of(8)) else { break };
            let body = &message[HEADER..length];
            if matches!(kind, NAMES_A_SENDER | NAMES_A_TYPE) && (0..MAX_NAMES).contains(&sender) {
                let name = body.iter().skip(4).take(256).take_while(|&&byte| byte != 0).copied().collect::<Vec<u8>>();
                self.names.insert((kind, sender), String::from_utf8_lossy(&name).into());
            } else if let (Some(device), Some(kind)) =
                (self.names.get(&(NAMES_A_SENDER, sender)), self.names.get(&(NAMES_A_TYPE, kind)))
            {
                report(kind, body).into_iter().for_each(|report| hear(device, report));
            }
            rest = after;
        }
        Ok(bytes.len() - rest.len())
    }
}

fn word(bytes: &[u8], index: usize) -> Option<i32> {
    bytes.as_chunks().0.get(index).map(|&word| i32::from_be_bytes(word))
}

fn report(kind: &str, body: &[u8]) -> Option<Report> {
    let number = |index: usize| body.as_chunks().0.get(index).map(|&number| f64::from_be_bytes(number));
    Some(match kind {
        "vrpn_Tracker Pos_Quat" => Report::Pose {
            sensor: word(body, 0)? as u32,
            position: DVec3::new(number(1)?, number(2)?, number(3)?),
            rotation: DQuat::from_xyzw(number(4)?, number(5)?, number(6)?, number(7)?),
        },
        "vrpn_Button Change" => Report::Button { number: word(body, 0)? as u32, is_down: word(body, 1)? != 0 },
        // These two bodies begin with the count of what follows.
        "vrpn_Button States" => Report::Buttons((1..).map_while(|at| word(body, at)).map(|state| state != 0).collect()),
        "vrpn_Analog Channel" => Report::Channels((1..).map_while(number).collect()),
        _ => return None,
    })
}
