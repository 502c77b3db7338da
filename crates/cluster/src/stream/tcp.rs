//! The options of a stream's TCP socket.

use std::os::fd::AsFd;

use rustix::net::sockopt::{set_tcp_congestion, set_tcp_nodelay};

/// Sets a connected socket up for short bursts. Its buffers are left to TCP, since a fixed size would be capped by a
/// much lower limit of the kernel's.
pub(super) fn configure(socket: impl AsFd) -> rustix::io::Result<()> {
    // Grants keep the queues short, so a congestion control that paces its packets would only delay them. Reno is
    // the one that every user may choose.
    set_tcp_congestion(&socket, "cubic").or_else(|_| set_tcp_congestion(&socket, "reno")).ok();
    set_tcp_nodelay(&socket, true)
}
