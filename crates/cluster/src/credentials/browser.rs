//! The certificate that the console shows to browsers. They take no Ed25519 signature, so the cluster's authority
//! cannot give it, and it signs itself.

use std::path::PathBuf;

use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};

use super::certificate::Certificate;
use super::cluster::{Cluster, DEFAULT_DAYS, days_from_now};
use crate::error::ClusterError;

const NAME: &str = "Cyclorama console";

impl Cluster {
    /// Returns a file with a certificate for `host` and its key. The file is made if there is none, or if the one made
    /// earlier is no longer valid. A file that the operator put there is left alone.
    pub fn browser_certificate(&self, host: &str) -> Result<PathBuf, ClusterError> {
        let file = format!("console-{host}.pem");
        let path = self.folder().join(&file);
        let found = self.read(&file).ok().and_then(|pem| Certificate::parse(&pem));
        if !path.exists() || found.is_some_and(|found| found.name == NAME && found.problem().is_some()) {
            let holder = Certificate::new(NAME, vec![host.into()], days_from_now(DEFAULT_DAYS));
            self.write(&file, &sign(holder).map_err(|error| self.folder_error(&file, error))?)?;
        }
        // Reading gives the right error for what is no regular file or cannot be read.
        self.read(&file)?;
        Ok(path)
    }
}

fn sign(holder: Certificate) -> Result<String, rcgen::Error> {
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let mut params = CertificateParams::new(holder.addresses)?;
    params.distinguished_name.push(DnType::CommonName, holder.name);
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.not_before = holder.begins;
    params.not_after = holder.ends;
    Ok(params.self_signed(&key)?.pem() + &key.serialize_pem())
}
