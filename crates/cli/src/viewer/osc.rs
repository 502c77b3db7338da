//! Commands as OSC messages over UDP, which is how lighting desks and room controllers speak.

use std::io;
use std::net::{SocketAddr, UdpSocket};

use rosc::{OscMessage, OscPacket, OscType};

use super::control::Command;
use crate::cues::FilmCommand;

/// Longer packets are dropped. This also bounds how deeply bundles nest, which the decoder follows by recursion.
const MAX_BYTES: usize = 2048;
/// This keeps a flood from holding up the frame.
const MAX_PACKETS_PER_FRAME: usize = 64;

pub(super) struct OscListener(UdpSocket);

impl OscListener {
    pub fn open(address: SocketAddr) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        socket.set_nonblocking(true)?;
        Ok(Self(socket))
    }

    /// The commands that have come since the last call, in order.
    pub fn take_commands(&self) -> Vec<Command> {
        let mut bytes = [0; MAX_BYTES];
        let packets = std::iter::from_fn(|| self.0.recv(&mut bytes).ok().map(|length| read(&bytes[..length])));
        packets.take(MAX_PACKETS_PER_FRAME).flatten().collect()
    }
}

/// Whatever is not one of our messages is dropped.
pub(super) fn read(packet: &[u8]) -> Vec<Command> {
    let mut commands = Vec::new();
    let mut packets = Vec::from_iter(rosc::decoder::decode_udp(packet).ok().map(|(_, packet)| packet));
    while let Some(packet) = packets.pop() {
        match packet {
            OscPacket::Bundle(bundle) => packets.extend(bundle.content.into_iter().rev()),
            OscPacket::Message(message) => commands.extend(command(&message)),
        }
    }
    commands
}

fn command(message: &OscMessage) -> Option<Command> {
    let argument = match message.args.first() {
        None => None,
        Some(OscType::String(text)) => Some(text.clone()),
        Some(OscType::Int(number)) => Some(number.to_string()),
        Some(OscType::Long(number)) => Some(number.to_string()),
        Some(OscType::Float(number)) => Some(number.to_string()),
        Some(OscType::Double(number)) => Some(number.to_string()),
        Some(OscType::Bool(truth)) => Some(u8::from(*truth).to_string()),
        Some(_) => return None,
    };
    // A button sends 1 as it is pressed and 0 as it is let go, and a switch sends its state.
    let is_on = !matches!(argument.as_deref(), Some("0" | "off"));
    match message.addr.strip_prefix("/cyclorama/")? {
        "next" => is_on.then_some(Command::Next),
        "back" => is_on.then_some(Command::Back),
        "go" => argument.map(Command::GoTo),
        "pause" => Some(if is_on { Command::Pause } else { Command::Resume }),
        "resume" => is_on.then_some(Command::Resume),
        "blackout" => Some(Command::Blackout(is_on)),
        name @ ("seek" | "skip" | "speed" | "volume") => {
            FilmCommand::named(name, argument?.parse().ok()?).map(Command::Film)
        }
        other => other.strip_prefix("go/").filter(|_| is_on).map(|cue| Command::GoTo(cue.into())),
    }
}
