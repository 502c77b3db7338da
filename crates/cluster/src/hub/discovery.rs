//! Finding a hub that has moved, by a UDP broadcast. The answer is only a hint: the hub is then dialled like any other,
//! and must prove itself.

use std::net::{Ipv4Addr, UdpSocket};
use std::time::{Duration, Instant};

use crate::address::Address;
use crate::credentials::Cluster;
use crate::error::{ClusterError, cannot};

const PORT: u16 = 7441;
const SEARCH_TIMEOUT: Duration = Duration::from_millis(500);
/// The question is longer than any answer, so that a hub cannot be used to multiply traffic.
const QUESTION_BYTES: usize = 300;

/// The question tells clusters on one network apart, and gives nothing away.
fn question(cluster: &Cluster) -> String {
    format!("{:QUESTION_BYTES$}", format!("cyclorama hub {}", cluster.listener_token("discovery")))
}

/// Answers for as long as the process lives.
pub(super) fn answer(cluster: &Cluster, hub: &Address) -> Result<(), ClusterError> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, PORT));
    let socket = socket.map_err(cannot(format!("listen on UDP port {PORT} for discovery")))?;
    let question = question(cluster);
    let answer = hub.to_string();
    std::thread::spawn(move || {
        let mut received = [0; QUESTION_BYTES];
        loop {
            if let Ok((QUESTION_BYTES, asker)) = socket.recv_from(&mut received)
                && received == question.as_bytes()
            {
                socket.send_to(answer.as_bytes(), asker).ok();
            }
        }
    });
    Ok(())
}

/// Broadcasts the question on every interface, and returns the first answer.
pub(super) fn search(cluster: &Cluster) -> Option<Address> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok()?;
    socket.set_broadcast(true).ok()?;
    socket.set_read_timeout(Some(SEARCH_TIMEOUT / 4)).ok()?;
    let begun = Instant::now();
    let mut answer = [0; QUESTION_BYTES];
    while begun.elapsed() < SEARCH_TIMEOUT {
        for interface in if_addrs::get_if_addrs().ok()? {
            if let if_addrs::IfAddr::V4(own) = interface.addr {
                socket.send_to(question(cluster).as_bytes(), (own.ip | !own.netmask, PORT)).ok();
            }
        }
        if let Ok(len) = socket.recv(&mut answer)
            && let Ok(text) = str::from_utf8(&answer[..len])
            && let Ok(found) = text.parse()
        {
            return Some(found);
        }
    }
    None
}
