//! The certificate that the console shows to browsers. They take no Ed25519 signature, so the cluster's authority cannot
//! give it, and it signs itself.

use std::path::PathBuf;

use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};

use super::{Certificate, Cluster, DEFAULT_DAYS, after};
use crate::ClusterError;

const NAME: &str = "Cyclorama console";

impl Cluster {
    /// A file with a certificate for `host` and its key. It is made if there is none, or if the one made earlier is no
    /// longer valid. One that the operator put there is left alone.
    pub fn browser_certificate(&self, host: &str) -> Result<PathBuf, ClusterError> {
        let (file, holder) =
            (format!("console-{host}.pem"), Certificate::new(NAME, vec![host.into()], after(DEFAULT_DAYS)));
        let (path, found) = (self.folder().join(&file), self.read(&file).ok().and_then(|pem| Certificate::parse(&pem)));
        if !path.exists() || found.is_some_and(|found| found.name == NAME && found.problem().is_some()) {
            self.write(&file, &sign(holder).map_err(|error| self.fault(&file, error))?)?;
        }
        // Says why, if it is no regular file or cannot be read.
        self.read(&file)?;
        Ok(path)
    }
}

fn sign(holder: Certificate) -> Result<String, rcgen::Error> {
    let (key, mut params) =
        (KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?, CertificateParams::new(holder.addresses)?);
    params.distinguished_name.push(DnType::CommonName, holder.name);
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    (params.not_before, params.not_after) = (holder.begins, holder.ends);
    Ok(params.self_signed(&key)?.pem() + &key.serialize_pem())
}
