//! Poses, buttons and sticks as OSC messages over UDP.

use std::io::{self, ErrorKind};
use std::net::UdpSocket;

use glam::{DQuat, DVec3};
use rosc::{OscMessage, OscPacket, OscType};

use super::link::{DeviceReport, Link};

/// Longer packets are dropped. This also bounds how deeply bundles nest, which the decoder follows by recursion.
const MAX_BYTES: usize = 8192;
/// This is more than a socket holds, and keeps a flood from holding up the frame.
const MAX_PACKETS: usize = 16_384;

pub(super) fn listen(address: &str) -> io::Result<Box<dyn Link>> {
    let socket = UdpSocket::bind(address).map_err(|cause| io::Error::other(format!("cannot listen there: {cause}")))?;
    socket.set_nonblocking(true)?;
    Ok(Box::new(socket))
}

impl Link for UdpSocket {
    fn drain(&mut self, receive: &mut dyn FnMut(&str, DeviceReport)) -> io::Result<()> {
        let mut bytes = [0; MAX_BYTES];
        for _ in 0..MAX_PACKETS {
            let length = match self.recv(&mut bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                received => received?,
            };
            read(&bytes[..length], receive);
        }
        Ok(())
    }
}

/// Passes on a packet's reports in order. A packet that is not OSC is dropped.
pub(super) fn read(packet: &[u8], receive: &mut dyn FnMut(&str, DeviceReport)) {
    let Ok((_, packet)) = rosc::decoder::decode_udp(packet) else { return };
    let mut packets = vec![packet];
    while let Some(packet) = packets.pop() {
        match packet {
            OscPacket::Bundle(bundle) => packets.extend(bundle.content.into_iter().rev()),
            OscPacket::Message(message) => {
                if let Some((device, report)) = report(&message) {
                    receive(device, report);
                }
            }
        }
    }
}

/// The numbers of those arguments and of their arrays, in order. `None` if there is anything else.
fn numbers(arguments: &[OscType]) -> Option<Vec<f64>> {
    let singles = arguments.iter().flat_map(|argument| match argument {
        OscType::Array(array) => &array.content[..],
        single => std::slice::from_ref(single),
    });
    singles.map(number).collect()
}

fn number(argument: &OscType) -> Option<f64> {
    match *argument {
        OscType::Float(number) => Some(number.into()),
        OscType::Double(number) => Some(number),
        OscType::Int(number) => Some(number.into()),
        OscType::Long(number) => Some(number as f64),
        OscType::Bool(truth) => Some(u8::from(truth).into()),
        _ => None,
    }
}

/// The name of the device that a message is about, and what it reports.
fn report(message: &OscMessage) -> Option<(&str, DeviceReport)> {
    let numbers = numbers(&message.args)?;
    let pose = |position, rotation| (&*message.addr, DeviceReport::Pose { sensor: 0, position, rotation });
    Some(match (message.addr.rsplit_once('/')?, &numbers[..]) {
        ((device, "button"), &[number, state]) if number >= 0.0 => {
            (device, DeviceReport::Button { number: number as u32, is_down: state != 0.0 })
        }
        ((device, "stick"), &[x, y]) => (device, DeviceReport::Channels(vec![x, y])),
        (_, &[x, y, z]) => pose(DVec3::new(x, y, z), DQuat::IDENTITY),
        (_, &[x, y, z, i, j, k, w]) => pose(DVec3::new(x, y, z), DQuat::from_xyzw(i, j, k, w)),
        _ => return None,
    })
}
