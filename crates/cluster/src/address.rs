//! Where a process listens.

use std::fmt;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::util::random;

/// An IPv4 address or a DNS name, and perhaps a port.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    /// The address or the name, as a certificate must list it.
    pub host: String,
    /// Without a port, the listener chooses one.
    pub port: Option<u16>,
}

impl Address {
    pub(crate) fn new(host: &str, port: u16) -> Self {
        Self { host: host.to_owned(), port: Some(port) }
    }

    /// Returns the first socket address that the name stands for, which is the one that Zenoh takes.
    pub(crate) fn resolve(&self) -> io::Result<SocketAddr> {
        let mut found = (self.host.as_str(), self.port.unwrap_or(0)).to_socket_addrs()?;
        found.next().ok_or(io::ErrorKind::NotFound.into())
    }

    /// Returns this machine's own IP address on the route to this address. Nothing is sent.
    pub(crate) fn source_ip(&self) -> io::Result<String> {
        Ok(self.udp_socket()?.local_addr()?.ip().to_string())
    }

    /// Returns a UDP socket that is connected to this address.
    pub(crate) fn udp_socket(&self) -> io::Result<UdpSocket> {
        let target = self.resolve()?;
        let socket = UdpSocket::bind(if target.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
        socket.connect(target)?;
        Ok(socket)
    }
}

/// Why a text is no [`Address`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    /// Zenoh cannot check a certificate against an IPv6 address.
    #[error("an IPv6 address cannot be given as such; give a DNS name or an IPv4 address")]
    Ipv6,
    /// The address stands for every interface.
    #[error("give the address by which other hosts reach this one, not 0.0.0.0")]
    Unspecified,
    /// No certificate can name this host.
    #[error("{0:?} is neither an IPv4 address nor a DNS name")]
    Host(String),
    /// The port is zero, too large, or no number.
    #[error("a port is a number from 1 to 65535")]
    Port,
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let text = text.trim();
        let (host, port) = match text.split_once(':') {
            Some((_, rest)) if rest.contains(':') => return Err(AddressError::Ipv6),
            Some((host, port)) => (host, Some(port)),
            None => (text, None),
        };
        match host.parse::<Ipv4Addr>() {
            Ok(ip) if ip.is_unspecified() => return Err(AddressError::Unspecified),
            Ok(_) => {}
            Err(_) if quinn::rustls::pki_types::DnsName::try_from(host).is_ok() => {}
            Err(_) => return Err(AddressError::Host(host.to_owned())),
        }
        let parse_port = |port: &str| port.parse().ok().filter(|&port| port > 0).ok_or(AddressError::Port);
        Ok(Self { host: host.to_ascii_lowercase(), port: port.map(parse_port).transpose()? })
    }
}

impl TryFrom<String> for Address {
    type Error = AddressError;

    fn try_from(text: String) -> Result<Self, AddressError> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(out, "{}:{port}", self.host),
            None => out.write_str(&self.host),
        }
    }
}

/// The ports from which a host's daemon and nodes take theirs, written `FIRST-LAST`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ports(pub(crate) RangeInclusive<u16>);

impl Default for Ports {
    fn default() -> Self {
        Self(7442..=7541)
    }
}

impl Ports {
    /// Yields each port once, downwards from a random one, so that a new node is not sent what was meant for the last.
    pub(crate) fn shuffled(&self) -> impl Iterator<Item = u16> + use<> {
        let skip = random() as usize % self.0.len();
        self.0.clone().rev().cycle().skip(skip).take(self.0.len())
    }
}

/// A text is no range of [`Ports`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected a range of three ports or more, such as 7442-7541")]
pub struct PortsError;

impl FromStr for Ports {
    type Err = PortsError;

    fn from_str(text: &str) -> Result<Self, PortsError> {
        let (first, last) = text.split_once('-').ok_or(PortsError)?;
        let first: u16 = first.parse().map_err(|_| PortsError)?;
        let last: u16 = last.parse().map_err(|_| PortsError)?;
        let ports = first..=last;
        if first == 0 || ports.len() < 3 {
            return Err(PortsError);
        }
        Ok(Self(ports))
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.0.start(), self.0.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_that_no_certificate_can_name_are_refused() {
        assert_eq!(" Hub.Lab:7440".parse(), Ok(Address::new("hub.lab", 7440)));
        assert_eq!("10.0.0.1".parse::<Address>().unwrap().port, None);
        for (text, cause) in
            [("[::1]:7", "IPv6"), ("0.0.0.0", "reach"), ("a:0", "port"), ("a#b=c", "neither"), ("10.0.1", "neither")]
        {
            assert!(text.parse::<Address>().unwrap_err().to_string().contains(cause), "{text}");
        }
    }

    #[test]
    fn a_damaged_address_is_refused_or_reads_back_the_same() {
        let damaged =
            ["hub.lab:7440", "10.0.0.1:80", "7442-7541"].map(|text| cyclorama_testbed::damaged(text.as_bytes()));
        for bytes in damaged.into_iter().flat_map(|copies| copies.take(1000)) {
            let text = String::from_utf8_lossy(&bytes);
            if let Ok(address) = text.parse::<Address>() {
                assert_eq!(address.to_string().parse(), Ok(address));
            }
            if let Ok(ports) = text.parse::<Ports>() {
                assert_eq!(ports.shuffled().take(3).filter(|&port| port > 0).count(), 3, "{text}");
            }
        }
    }
}
