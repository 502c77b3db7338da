//! How a listener proves that its certificate is from the cluster's own authority.
//!
//! Zenoh's calling side trusts the public web's authorities beside the one that it is given, has no setting against
//! that, and does not show the certificate that it accepted. So before a caller uses a link, it makes the first round
//! trip of a second TLS 1.3 handshake inside it, and in that one trusts the cluster's authority alone. The listener's
//! answer holds its certificate, and a signature over the caller's fresh random number.
//!
//! An impostor cannot pass the question on to the real listener, which lets in only those who have a member's key.

use std::sync::Arc;

use quinn::crypto::rustls::NoInitialCipherSuite;
use quinn::rustls::pki_types::{InvalidDnsNameError, ServerName};
use quinn::rustls::server::WebPkiClientVerifier;
use quinn::rustls::{ClientConnection, ConnectionCommon, ServerConfig, ServerConnection};

use crate::credentials::{Identity, TlsError};
use crate::error::ClusterError;

/// The Zenoh key of the query whose payload is the challenge, and whose reply is the answer.
pub(super) const KEY: &str = "proof";
/// With a protocol name of its own, no other TLS service that has a member's key gives a valid answer.
const PROTOCOL: &[u8] = b"cyclorama-proof";

/// Why a handshake cannot be set up, or why an answer proves nothing.
#[derive(Debug, thiserror::Error)]
pub(super) enum ProofError {
    #[error(transparent)]
    Credentials(#[from] TlsError),
    #[error(transparent)]
    Name(#[from] InvalidDnsNameError),
    #[error(transparent)]
    Tls(#[from] quinn::rustls::Error),
    #[error(transparent)]
    CipherSuite(#[from] NoInitialCipherSuite),
    #[error(transparent)]
    Records(#[from] std::io::Error),
    #[error("the answer is incomplete")]
    Incomplete,
}

impl From<ProofError> for ClusterError {
    fn from(error: ProofError) -> Self {
        Self::Link(error.to_string())
    }
}

/// The listener's side.
pub(super) struct Prover(Arc<ServerConfig>);

impl Prover {
    pub fn new(identity: &Identity) -> Result<Self, ProofError> {
        Ok(Self(Arc::new(identity.server_config(PROTOCOL, WebPkiClientVerifier::no_client_auth())?)))
    }

    pub fn answer(&self, challenge: &[u8]) -> Result<Vec<u8>, ProofError> {
        let mut handshake = ServerConnection::new(self.0.clone())?;
        receive(&mut handshake, challenge)?;
        outgoing(&mut handshake)
    }
}

/// The caller's side, which checks a single answer.
pub(super) struct Verifier(ClientConnection);

impl Verifier {
    /// Returns the verifier and the challenge to send. `host` is the address that was dialled.
    pub fn new(identity: &Identity, host: &str) -> Result<(Self, Vec<u8>), ProofError> {
        let config = identity.client_config(PROTOCOL)?;
        let mut handshake = ClientConnection::new(Arc::new(config), ServerName::try_from(host.to_owned())?)?;
        let challenge = outgoing(&mut handshake)?;
        Ok((Self(handshake), challenge))
    }

    pub fn check(mut self, answer: &[u8]) -> Result<(), ProofError> {
        receive(&mut self.0, answer)?;
        if self.0.is_handshaking() || self.0.alpn_protocol() != Some(PROTOCOL) {
            return Err(ProofError::Incomplete);
        }
        Ok(())
    }
}

fn receive<Side>(handshake: &mut ConnectionCommon<Side>, mut records: &[u8]) -> Result<(), ProofError> {
    while handshake.read_tls(&mut records)? > 0 {
        handshake.process_new_packets()?;
    }
    Ok(())
}

fn outgoing<Side>(handshake: &mut ConnectionCommon<Side>) -> Result<Vec<u8>, ProofError> {
    let mut records = Vec::new();
    while handshake.wants_write() {
        handshake.write_tls(&mut records)?;
    }
    Ok(records)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::credentials::{Cluster, DEFAULT_DAYS};

    const HOST: &str = "10.0.0.1";

    #[test]
    fn only_a_whole_and_fresh_answer_from_a_member_at_that_address_is_accepted() {
        let parent = tempfile::tempdir().unwrap();
        let init = |name| Cluster::init(&parent.path().join(name), HOST.parse().unwrap(), false, DEFAULT_DAYS).unwrap();
        let [ours, theirs] = ["ours", "theirs"].map(init);
        let ask = |listener: &Cluster, host| {
            let (verifier, challenge) = Verifier::new(&ours.identity(None).unwrap(), HOST).unwrap();
            let prover = Prover::new(&listener.identity(Some(host)).unwrap()).unwrap();
            (verifier, prover.answer(&challenge).unwrap())
        };

        let (verifier, earlier) = ask(&ours, HOST);
        verifier.check(&earlier).unwrap();
        assert!(ask(&ours, HOST).0.check(&earlier).is_err(), "an answer can be replayed");
        assert!(ask(&ours, HOST).0.check(&[]).is_err());

        let (verifier, answer) = ask(&ours, HOST);
        assert!(verifier.check(&answer[..answer.len() - 1]).is_err());
        for (listener, host, cause) in [(&theirs, HOST, "UnknownIssuer"), (&ours, "10.0.0.2", "not valid for name")] {
            let (verifier, answer) = ask(listener, host);
            let refusal = verifier.check(&answer).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
