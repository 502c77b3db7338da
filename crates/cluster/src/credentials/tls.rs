//! TLS 1.3 settings that show a member's certificate, and trust the cluster's authority and no other.

use std::sync::Arc;

use quinn::rustls::crypto::{CryptoProvider, ring};
use quinn::rustls::pki_types::pem::{self, PemObject};
use quinn::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use quinn::rustls::server::danger::ClientCertVerifier;
use quinn::rustls::server::{VerifierBuilderError, WebPkiClientVerifier};
use quinn::rustls::version::TLS13;
use quinn::rustls::{CipherSuite, ClientConfig, RootCertStore, ServerConfig};

use super::Identity;

/// Why TLS cannot use a member's credentials.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TlsError {
    #[error(transparent)]
    Pem(#[from] pem::Error),
    #[error(transparent)]
    Verifier(#[from] VerifierBuilderError),
    #[error(transparent)]
    Tls(#[from] quinn::rustls::Error),
}

impl Identity {
    /// Returns the settings of a caller that speaks `protocol`.
    pub fn client_config(&self, protocol: &[u8]) -> Result<ClientConfig, TlsError> {
        let (chain, key) = self.certificate_and_key()?;
        let mut config = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(self.roots()?)
            .with_client_auth_cert(chain, key)?;
        config.alpn_protocols = vec![protocol.into()];
        Ok(config)
    }

    /// Returns the settings of a listener that speaks `protocol` with those whom `callers` accepts.
    pub fn server_config(
        &self,
        protocol: &[u8],
        callers: Arc<dyn ClientCertVerifier>,
    ) -> Result<ServerConfig, TlsError> {
        let (chain, key) = self.certificate_and_key()?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(callers)
            .with_single_cert(chain, key)?;
        config.alpn_protocols = vec![protocol.into()];
        config.send_tls13_tickets = 0;
        Ok(config)
    }

    /// Returns a verifier that accepts only the cluster's members.
    pub fn members_only(&self) -> Result<Arc<dyn ClientCertVerifier>, TlsError> {
        Ok(WebPkiClientVerifier::builder_with_provider(Arc::new(self.roots()?), provider()).build()?)
    }

    fn roots(&self) -> Result<RootCertStore, TlsError> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.authority.as_bytes())?)?;
        Ok(roots)
    }

    fn certificate_and_key(&self) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), TlsError> {
        let pem = self.member.as_bytes();
        Ok((vec![CertificateDer::from_pem_slice(pem)?], PrivateKeyDer::from_pem_slice(pem)?))
    }
}

#[allow(deprecated, reason = "ring is the provider that Zenoh uses")]
fn provider() -> Arc<CryptoProvider> {
    let mut provider = ring::default_provider();
    // AES-128 is the fastest of TLS 1.3's ciphers, and as strong as the certificates' keys.
    provider.cipher_suites.sort_by_key(|suite| suite.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}
