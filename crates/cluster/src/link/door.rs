//! The listening end of links.

use std::net::UdpSocket;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::session::Session;
use super::{Endpoint, Heard, Lease, Link, Parts, VERSION, proof, reach};
use crate::credentials::Identity;
use crate::error::{Trouble, cannot};
use crate::{Address, Cluster, ClusterError, lock};

const CHECK_EVERY: Duration = Duration::from_secs(1);
const CHECK_PATIENCE: Duration = Duration::from_secs(1);

/// Closed when it and all of its links are dropped.
pub(crate) struct Door {
    session: Arc<Session>,
    word: String,
}

impl Door {
    /// `heard` is called with each caller's id. The first news of a caller is its first message.
    pub fn open<M: DeserializeOwned>(
        endpoints: &[Endpoint],
        word: &str,
        lease: Lease,
        identity: Option<&Identity>,
        heard: impl Fn(u64, Heard<M>) + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let (session, heard, parts) =
            (Session::listen_on(endpoints, lease, identity)?, Arc::new(heard), Arc::default());
        let (messages, assembly): (_, Arc<Parts>) = (heard.clone(), Arc::clone(&parts));
        session.listen("in/*", move |caller, sample| {
            if let Some((caller, message)) = caller.parse().ok().and_then(|id| Some((id, assembly.add(id, sample)?))) {
                messages(caller, Heard::Message(message));
            }
        })?;
        session.watch("caller/*", move |caller, is_there| {
            if let (Ok(caller), false) = (caller.parse(), is_there) {
                lock(&parts.0).remove(&caller);
                heard(caller, Heard::Closed);
            }
        })?;
        if let Some(identity) = identity {
            let prover = proof::Prover::new(identity)?;
            session.serve(proof::KEY, move |challenge| prover.answer(challenge).ok())?;
        }
        session.announce(&format!("door/{VERSION}/{word}"))?;
        Ok(Self { session: Arc::new(session), word: word.to_owned() })
    }

    /// Keep one per caller. What is sent before that caller has dialled is lost.
    pub fn link(&self, caller: u64) -> Link {
        Link::new(self.session.clone(), format!("out/{caller}/{}", self.word))
    }
}

/// The door of a hub or a daemon, which callers must be able to enter for years.
///
/// Zenoh takes one QUIC handshake at a time, so a caller that vanishes in the middle of one shuts the others out for
/// 30 s; and a door keeps the certificate with which it was opened. So this one calls itself every second, and is
/// opened anew if that fails. Its callers then dial again.
pub(crate) struct LastingDoor {
    pub address: Address,
    door: Arc<Mutex<Option<Door>>>,
}

impl LastingDoor {
    /// Takes the first of `ports` that is free.
    pub fn open<M: DeserializeOwned>(
        cluster: &Cluster,
        (host, ports): (&str, impl IntoIterator<Item = u16>),
        role: &str,
        heard: impl Fn(u64, Heard<M>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let (member, word) = (cluster.clone(), cluster.word(role));
        let open = move |address: &Address| {
            let identity = member.identity(Some(&address.host))?;
            Door::open(&[Endpoint::Quic(address.clone())], &word, Lease::Control, Some(&identity), heard.clone())
        };
        let (address, door) = Self::on_free_port(host, ports, &open)?;
        let is_loopback = address.resolve().is_ok_and(|found| found.ip().is_loopback());
        if is_loopback && host != "localhost" && !host.starts_with("127.") {
            tracing::warn!("here {host} means a loopback address, which no other host can reach; mend /etc/hosts");
        }
        let door = Arc::new(Mutex::new(Some(door)));
        let (cluster, watched, at) = (cluster.clone(), Arc::downgrade(&door), address.clone());
        std::thread::spawn(move || watch(&cluster, &at, &watched, open));
        Ok(Self { address, door })
    }

    /// Calls `open` with the first free port, and with the next if another process has just taken that.
    pub fn on_free_port<T>(
        host: &str,
        ports: impl IntoIterator<Item = u16>,
        open: impl Fn(&Address) -> Result<T, ClusterError>,
    ) -> Result<(Address, T), ClusterError> {
        let mut failure = ClusterError::Refused(format!("there is no port to listen on at {host}"));
        for address in ports.into_iter().map(|port| Address::new(host, port)) {
            match address.resolve().and_then(UdpSocket::bind).map(drop) {
                Ok(()) => match open(&address) {
                    Err(error @ ClusterError::Link(_)) => failure = error,
                    opened => return opened.map(|opened| (address, opened)),
                },
                Err(cause) if cause.kind() == std::io::ErrorKind::AddrInUse => {
                    failure = cannot(format!("listen on {address}"))(cause);
                }
                Err(cause) => return Err(cannot(format!("listen on {host}, which must be this machine's"))(cause)),
            }
        }
        Err(failure)
    }

    /// `None` while the door is being opened anew.
    pub fn link(&self, caller: u64) -> Option<Link> {
        lock(&self.door).as_ref().map(|door| door.link(caller))
    }
}

impl Drop for LastingDoor {
    fn drop(&mut self) {
        lock(&self.door).iter().for_each(|door| door.session.close());
    }
}

fn watch(
    cluster: &Cluster,
    address: &Address,
    door: &Weak<Mutex<Option<Door>>>,
    open: impl Fn(&Address) -> Result<Door, ClusterError>,
) {
    let (mut trouble, mut failures) = (Trouble::default(), 0);
    loop {
        std::thread::sleep(if failures < 2 { CHECK_EVERY } else { CHECK_EVERY / 5 });
        let Some(door) = door.upgrade() else { return };
        let mended = cluster.identity(None).and_then(|identity| {
            // One failure may only mean that this process was suspended, or that its network is down.
            let is_shut = reach::handshake(address, &identity, CHECK_PATIENCE, Duration::ZERO).is_err();
            failures = if is_shut { failures + 1 } else { 0 };
            if failures >= 2 && reach::knock(address, CHECK_PATIENCE).is_ok() {
                let old = lock(&door).take();
                old.iter().for_each(|old| old.session.close());
            }
            let mut door = lock(&door);
            if door.is_none() && address.resolve().and_then(UdpSocket::bind).is_ok() {
                (*door, failures) = (Some(open(address)?), 0);
            }
            Ok(())
        });
        match mended.map_err(|error| error.to_string()) {
            Err(error) if trouble.is_news(&error) => tracing::warn!("{error}"),
            Err(_) => {}
            Ok(()) => _ = trouble.end(),
        }
    }
}
