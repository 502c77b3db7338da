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

use super::link::{DeviceReport, Link};

/// The last character asks for no logging.
const GREETING: &[u8; 24] = b"vrpn: ver. 07.35  0\0\0\0\0\0";
/// A client and a server understand each other if their greetings agree in this many bytes.
const MAJOR_VERSION_BYTES: usize = 14;
const DEFAULT_PORT: u16 = 3883;
const HEADER_BYTES: usize = 24;
/// The types of the messages that give the names of senders and of types.
const NAMES_A_SENDER: i32 = -1;
const NAMES_A_TYPE: i32 = -2;
/// Both limits are above VRPN's own limits.
const MAX_MESSAGE_BYTES: usize = 1 << 17;
const MAX_NAMES: i32 = 4096;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A server whose machine lost its power closes nothing, so a link that is silent for this long is made anew.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);

struct Client {
    stream: TcpStream,
    unread: Vec<u8>,
    reader: Reader,
    last_received: Instant,
}

/// Reads the messages of one connection.
#[derive(Default)]
pub(super) struct Reader {
    sender_names: HashMap<i32, String>,
    type_names: HashMap<i32, String>,
}

/// Splits `HOST` or `HOST:PORT`. An IPv6 address with a port is in brackets.
pub(super) fn host_and_port(server: &str) -> (&str, u16) {
    if let Some((host, port)) = server.rsplit_once(':')
        && (!host.contains(':') || host.ends_with(']'))
        && let Ok(port) = port.parse()
    {
        return (host.trim_matches(['[', ']']), port);
    }
    (server.trim_matches(['[', ']']), DEFAULT_PORT)
}

pub(super) fn connect(server: &str) -> io::Result<Box<dyn Link>> {
    let mut connected = Err(io::Error::other("its host has no address"));
    for address in host_and_port(server).to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let mut stream = connected?;
    let mut greeting = [0; GREETING.len()];
    stream.set_read_timeout(Some(CONNECT_TIMEOUT))?;
    stream.write_all(GREETING)?;
    if stream.read_exact(&mut greeting).is_err() || greeting[..MAJOR_VERSION_BYTES] != GREETING[..MAJOR_VERSION_BYTES] {
        return Err(io::Error::other("what answers there is no server of VRPN 7"));
    }
    stream.set_nonblocking(true)?;
    Ok(Box::new(Client { stream, unread: Vec::new(), reader: Reader::default(), last_received: Instant::now() }))
}

impl Link for Client {
    fn drain(&mut self, receive: &mut dyn FnMut(&str, DeviceReport)) -> io::Result<()> {
        // The limit keeps a flood from holding up the frame.
        let limit = 32 * MAX_MESSAGE_BYTES;
        let length_before = self.unread.len();
        let ended = (&self.stream).take(limit as u64).read_to_end(&mut self.unread);
        if self.unread.len() > length_before {
            self.last_received = Instant::now();
        }
        let used = self.reader.read(&self.unread, receive)?;
        self.unread.drain(..used);
        match ended {
            Ok(count) if count < limit => Err(io::Error::other("the server closed the connection")),
            Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
            _ if self.last_received.elapsed() > SILENCE_TIMEOUT => Err(io::Error::other("the server sends nothing")),
            _ => Ok(()),
        }
    }
}

impl Reader {
    /// Reads the whole messages at the start of `bytes`, and returns their length.
    pub fn read(&mut self, bytes: &[u8], receive: &mut dyn FnMut(&str, DeviceReport)) -> io::Result<usize> {
        let mut rest = bytes;
        while let (Some(length), Some(sender), Some(kind)) = (word(rest, 0), word(rest, 3), word(rest, 4)) {
            let length = length as usize;
            if !(HEADER_BYTES..=MAX_MESSAGE_BYTES).contains(&length) {
                return Err(io::Error::other("the server sent a message that is not VRPN"));
            }
            let Some((message, after)) = rest.split_at_checked(length.next_multiple_of(8)) else { break };
            let body = &message[HEADER_BYTES..length];
            if matches!(kind, NAMES_A_SENDER | NAMES_A_TYPE) && (0..MAX_NAMES).contains(&sender) {
                // In these messages, the sender's place holds the number that is being named.
                let names = if kind == NAMES_A_SENDER { &mut self.sender_names } else { &mut self.type_names };
                names.insert(sender, read_name(body));
            } else if let Some(device) = self.sender_names.get(&sender)
                && let Some(type_name) = self.type_names.get(&kind)
                && let Some(report) = report(type_name, body)
            {
                receive(device, report);
            }
            rest = after;
        }
        Ok(bytes.len() - rest.len())
    }
}

/// A name follows its length, and ends with a zero byte.
fn read_name(body: &[u8]) -> String {
    let bytes: Vec<u8> = body.iter().copied().skip(4).take(256).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into()
}

/// The big-endian word with that index.
fn word(bytes: &[u8], index: usize) -> Option<i32> {
    bytes.as_chunks().0.get(index).map(|&word| i32::from_be_bytes(word))
}

fn report(kind: &str, body: &[u8]) -> Option<DeviceReport> {
    let number = |index: usize| body.as_chunks().0.get(index).map(|&number| f64::from_be_bytes(number));
    Some(match kind {
        "vrpn_Tracker Pos_Quat" => DeviceReport::Pose {
            sensor: word(body, 0)? as u32,
            position: DVec3::new(number(1)?, number(2)?, number(3)?),
            rotation: DQuat::from_xyzw(number(4)?, number(5)?, number(6)?, number(7)?),
        },
        "vrpn_Button Change" => DeviceReport::Button { number: word(body, 0)? as u32, is_down: word(body, 1)? != 0 },
        // These two bodies begin with the count of what follows.
        "vrpn_Button States" => {
            DeviceReport::Buttons((1..).map_while(|at| word(body, at)).map(|state| state != 0).collect())
        }
        "vrpn_Analog Channel" => DeviceReport::Channels((1..).map_while(number).collect()),
        _ => return None,
    })
}
