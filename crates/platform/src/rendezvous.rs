//! Names at which a user's processes on one machine meet. They are Linux's abstract sockets, which leave no file behind.

use std::io::{self, ErrorKind};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

/// A name that one process holds, until that drops it or ends.
#[derive(Debug)]
pub struct Rendezvous(UnixListener);

impl Rendezvous {
    /// Takes a name. Returns `None` if another process holds it.
    pub fn claim(name: &str) -> io::Result<Option<Self>> {
        match UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?) {
            Ok(listener) => Ok(Some(Self(listener))),
            Err(error) if error.kind() == ErrorKind::AddrInUse => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Calls the process that holds a name, which must be this user's.
    pub fn call(name: &str) -> io::Result<UnixStream> {
        let stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
        if is_of_this_user(&stream) { Ok(stream) } else { Err(ErrorKind::PermissionDenied.into()) }
    }

    /// Waits for a call from one of this user's processes. It fails once [`Self::close`] has been called.
    pub fn accept(&self) -> io::Result<UnixStream> {
        loop {
            let (stream, _) = self.0.accept()?;
            if is_of_this_user(&stream) {
                return Ok(stream);
            }
        }
    }

    /// Refuses further calls, and wakes the thread that waits for one.
    pub fn close(&self) {
        rustix::net::shutdown(&self.0, rustix::net::Shutdown::Both).ok();
    }
}

/// Such a socket has no permissions, so anyone on the machine can reach it.
fn is_of_this_user(stream: &UnixStream) -> bool {
    rustix::net::sockopt::socket_peercred(stream).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}
