//! X.509 certificates: issuing them, and reading what they say.

use std::net::Ipv4Addr;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use time::{Duration, OffsetDateTime};
use x509_parser::extensions::GeneralName;

use crate::util::random;

/// Certificates are valid from this long before their making, for hosts whose clocks are behind.
const BACKDATING: Duration = Duration::DAY;
/// The authority outlives the installation: replacing it means enrolling every host again.
const AUTHORITY_VALIDITY: Duration = Duration::days(100 * 365);
const WARNING_DAYS: i64 = 30;
const RENEW: &str = "run \"cyclorama cluster renew\" where the authority's key is";

/// What a member's certificate says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Certificate {
    /// The name of the holder's host.
    pub name: String,
    /// The addresses on which the holder may listen.
    pub addresses: Vec<String>,
    pub(super) begins: OffsetDateTime,
    pub(super) ends: OffsetDateTime,
}

impl Certificate {
    pub(super) fn new(name: &str, addresses: Vec<String>, ends: OffsetDateTime) -> Self {
        Self { name: name.to_owned(), addresses, begins: OffsetDateTime::now_utc() - BACKDATING, ends }
    }

    pub(super) fn parse(pem: &str) -> Option<Self> {
        let (_, pem) = x509_parser::pem::parse_x509_pem(pem.as_bytes()).ok()?;
        let certificate = pem.parse_x509().ok()?;
        let address = |name: &GeneralName<'_>| match *name {
            GeneralName::DNSName(name) => Some(name.to_owned()),
            GeneralName::IPAddress(&[a, b, c, d]) => Some(Ipv4Addr::new(a, b, c, d).to_string()),
            _ => None,
        };
        let names = certificate.subject_alternative_name().ok()?;
        Some(Self {
            name: certificate.subject().iter_common_name().next()?.as_str().ok()?.to_owned(),
            addresses: names.iter().flat_map(|names| &names.value.general_names).filter_map(address).collect(),
            begins: certificate.validity().not_before.to_datetime(),
            ends: certificate.validity().not_after.to_datetime(),
        })
    }

    /// The day on which the certificate expires.
    pub fn last_day(&self) -> String {
        self.ends.date().to_string()
    }

    /// Why the certificate is not valid now, and the remedy.
    pub fn problem(&self) -> Option<String> {
        let now = OffsetDateTime::now_utc();
        if now < self.begins {
            let begins = self.begins.date();
            let today = now.date();
            return Some(format!("the certificate is valid from {begins}, and the clock says {today}; set the clock"));
        }
        (now > self.ends).then(|| format!("the certificate expired on {}; {RENEW}", self.last_day()))
    }

    /// The certificate's problem, or else a warning if it will soon expire.
    pub fn warning(&self) -> Option<String> {
        let is_ending = (self.ends - OffsetDateTime::now_utc()).whole_days() < WARNING_DAYS;
        self.problem().or_else(|| is_ending.then(|| format!("the certificate expires on {}; {RENEW}", self.last_day())))
    }
}

/// Of the kinds of key that TLS 1.3 has, Ed25519 makes the cheapest handshakes.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ED25519)
}

pub(super) struct Authority(Issuer<'static, KeyPair>);

impl Authority {
    /// Returns a new authority's certificate and its key.
    pub fn generate() -> Result<(String, String), rcgen::Error> {
        let key = new_key()?;
        let now = OffsetDateTime::now_utc();
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, format!("Cyclorama cluster {:016x}", random()));
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.not_before = now - BACKDATING;
        params.not_after = now + AUTHORITY_VALIDITY;
        Ok((params.self_signed(&key)?.pem(), key.serialize_pem()))
    }

    pub fn open(certificate: &str, key: &str) -> Result<Self, rcgen::Error> {
        Issuer::from_ca_cert_pem(certificate, KeyPair::from_pem(key)?).map(Self)
    }

    /// Returns a certificate, followed by its new key.
    pub fn issue(&self, holder: &Certificate) -> Result<String, rcgen::Error> {
        let key = new_key()?;
        let mut params = CertificateParams::new(holder.addresses.clone())?;
        params.distinguished_name.push(DnType::CommonName, &holder.name);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        params.not_before = holder.begins;
        params.not_after = holder.ends;
        Ok(params.signed_by(&key, &self.0)?.pem() + &key.serialize_pem())
    }
}
