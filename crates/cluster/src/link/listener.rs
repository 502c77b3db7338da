//! The listening end of links.

use std::io::ErrorKind;
use std::net::UdpSocket;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::endpoint::Endpoint;
use super::messages::{Link, LinkEvent, Reassembler, VERSION};
use super::proof;
use super::session::Session;
use crate::address::Address;
use crate::credentials::Identity;
use crate::error::{ClusterError, cannot};

/// Takes calls on an endpoint. It closes when it and all of its links are dropped.
pub(crate) struct Listener {
    session: Arc<Session>,
    token: String,
}

impl Listener {
    /// `on_event` is called with the id of the caller. The first event of a caller is its first message.
    pub fn open<M: DeserializeOwned>(
        endpoint: &Endpoint,
        token: &str,
        identity: Option<&Identity>,
        on_event: impl Fn(u64, LinkEvent<M>) + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let session = Session::listen(endpoint, identity)?;
        let on_event = Arc::new(on_event);
        let reassembler = Arc::new(Reassembler::default());
        session.subscribe("in/*", {
            let on_event = on_event.clone();
            let reassembler = reassembler.clone();
            move |caller, part| {
                if let Ok(caller) = caller.parse()
                    && let Some(message) = reassembler.add(caller, part)
                {
                    on_event(caller, LinkEvent::Message(message));
                }
            }
        })?;
        session.watch("caller/*", move |caller, is_present| {
            if !is_present && let Ok(caller) = caller.parse() {
                reassembler.forget(caller);
                on_event(caller, LinkEvent::Closed);
            }
        })?;
        if let Some(identity) = identity {
            let prover = proof::Prover::new(identity)?;
            session.serve(proof::KEY, move |challenge| prover.answer(challenge).ok())?;
        }
        session.announce(&format!("door/{VERSION}/{token}"))?;
        Ok(Self { session: Arc::new(session), token: token.to_owned() })
    }

    /// Returns a link to a caller. Keep only one for each caller. What is sent before the caller has dialled is lost.
    pub fn link(&self, caller: u64) -> Link {
        Link::new(self.session.clone(), format!("out/{caller}/{}", self.token))
    }

    /// Closes the listener and all of its links at once.
    pub fn close(&self) {
        self.session.close();
    }
}

/// Calls `open` with the first free port, and with the next if another process has just taken that one.
pub(crate) fn on_free_port<T>(
    host: &str,
    ports: impl IntoIterator<Item = u16>,
    open: impl Fn(&Address) -> Result<T, ClusterError>,
) -> Result<(Address, T), ClusterError> {
    let mut failure = ClusterError::Refused(format!("there is no port to listen on at {host}"));
    for port in ports {
        let address = Address::new(host, port);
        match check_port_is_free(&address) {
            Ok(()) => match open(&address) {
                Ok(opened) => return Ok((address, opened)),
                Err(error @ ClusterError::Link(_)) => failure = error,
                Err(error) => return Err(error),
            },
            Err(cause) if cause.kind() == ErrorKind::AddrInUse => {
                failure = cannot(format!("listen on {address}"))(cause);
            }
            Err(cause) => return Err(cannot(format!("listen on {host}, which must be this machine's"))(cause)),
        }
    }
    Err(failure)
}

/// Binds the UDP port, and frees it again.
pub(super) fn check_port_is_free(address: &Address) -> std::io::Result<()> {
    UdpSocket::bind(address.resolve()?)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::credentials::{Cluster, DEFAULT_DAYS};

    #[test]
    fn an_error_of_the_engine_keeps_its_cause_and_names_no_source_file() {
        let folder = tempfile::tempdir().unwrap();
        let socket = Endpoint::Unix(format!("{}/absent/socket", folder.path().display()));
        let opened = Listener::open::<()>(&socket, "token", None, |_, _| ());
        let message = opened.err().unwrap().to_string();
        assert!(
            message.contains("absent/socket") && !message.contains(".rs") && !message.contains("os error"),
            "{message}"
        );
    }

    #[test]
    fn a_caller_whose_link_is_lost_begins_no_handshake_by_itself() {
        let folder = tempfile::tempdir().unwrap();
        let cluster = Cluster::init(&folder.path().join("all"), "127.0.0.1".parse().unwrap(), false, DEFAULT_DAYS);
        let identity = cluster.unwrap().identity(Some("127.0.0.1")).unwrap();
        let listen = |at: &Address| Session::listen(&Endpoint::Quic(at.clone()), Some(&identity));
        let (address, listener) = on_free_port("127.0.0.1", 27440..27540, listen).unwrap();
        let endpoint = Endpoint::Quic(address.clone());
        let _caller = Session::dial(&endpoint, Some(&identity), Duration::from_secs(20)).unwrap();
        drop(listener);

        // Take the listener's port as soon as it is free.
        let pause = |_: &std::io::Error| std::thread::sleep(Duration::from_millis(300));
        let bind = |_| address.resolve().and_then(UdpSocket::bind).inspect_err(pause).ok();
        let socket = (0..100).find_map(bind).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(4))).unwrap();
        let mut packet = [0; 1500];
        while socket.recv(&mut packet).is_ok() {
            // Only a handshake's packets have long headers (RFC 9000, section 17.2).
            assert_eq!(packet[0] & 0x80, 0);
        }
    }
}
