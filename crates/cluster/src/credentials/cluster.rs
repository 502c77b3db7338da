//! A cluster's folder: where its hub is, and what proves that this machine belongs to it.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use time::{Duration, OffsetDateTime};

use super::certificate::{Authority, Certificate};
use super::key_file;
use crate::address::Address;
use crate::environment::HOST_VARIABLE;
use crate::error::{ClusterError, cannot};
use crate::util::{machine_name, random};

/// How long a member's certificate lasts by default.
pub const DEFAULT_DAYS: u32 = 730;
pub(crate) const HUB_PORT: u16 = 7440;

const VERSION: i64 = 1;
const SECRET_DIGITS: usize = 64;
const MAX_FILE_BYTES: u64 = 1 << 20;
pub(super) const SETTINGS: &str = "cluster.toml";
const AUTHORITY: &str = "authority.pem";
const AUTHORITY_KEY: &str = "authority.key";
/// The certificate and its key are one file, so that renewal replaces both at once.
pub(super) const MEMBER: &str = "member.pem";
/// The name in the certificate of the folder that `init` makes, which may serve any host.
const ANY_HOST: &str = "*";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    version: i64,
    hub: Address,
    #[serde(default)]
    discovery: bool,
    secret: String,
}

/// A member's folder. Its certificate is read anew for each link, so a renewal needs no restart.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cluster {
    folder: OsString,
    settings: Settings,
}

/// What one end of a link shows and trusts, in PEM.
pub(crate) struct Identity {
    pub authority: String,
    /// A certificate and its key.
    pub member: String,
}

impl Cluster {
    /// Makes a new authority, and a folder that serves a hub, clients and daemons.
    pub fn init(folder: &Path, hub: Address, discovery: bool, days: u32) -> Result<Self, ClusterError> {
        let secret = (0..SECRET_DIGITS / 16).map(|_| format!("{:016x}", random())).collect();
        let hub = Address::new(&hub.host, hub.port.unwrap_or(HUB_PORT));
        let cluster = Self::make(folder, Settings { version: VERSION, hub, discovery, secret })?;
        let (certificate, key) = Authority::generate().map_err(|error| cluster.folder_error(AUTHORITY, error))?;
        cluster.write(AUTHORITY_KEY, &key)?;
        cluster.write(AUTHORITY, &certificate)?;
        let holder = Certificate::new(ANY_HOST, vec![cluster.hub().host.clone()], days_from_now(days));
        cluster.write(MEMBER, &cluster.issue(&holder)?)?;
        cluster.write_settings()
    }

    /// Makes a folder for a host that listens on `addresses`, or for a client. It lacks the authority's key.
    pub fn enrol(&self, folder: &Path, name: &str, addresses: &[Address], days: u32) -> Result<Self, ClusterError> {
        let hosts = addresses.iter().map(|address| address.host.clone()).collect();
        let member = self.issue(&Certificate::new(name, hosts, days_from_now(days)))?;
        let enrolled = Self::make(folder, self.settings.clone())?;
        enrolled.write(AUTHORITY, &self.read(AUTHORITY)?)?;
        enrolled.write(MEMBER, &member)?;
        enrolled.write_settings()
    }

    /// Gives a member, which may be this folder itself, a new key and certificate with the same names.
    pub fn renew(&self, member: &Self, days: u32) -> Result<(), ClusterError> {
        if member.read(AUTHORITY)?.split_whitespace().ne(self.read(AUTHORITY)?.split_whitespace()) {
            return Err(member.folder_error("", "it belongs to another cluster"));
        }
        let old = member.certificate()?;
        member.write(MEMBER, &self.issue(&Certificate::new(&old.name, old.addresses, days_from_now(days)))?)
    }

    /// Reads a folder's settings.
    pub fn open(folder: &Path) -> Result<Self, ClusterError> {
        let folder = std::path::absolute(folder).map_err(cannot("find the cluster's folder"))?;
        let path = folder.join(SETTINGS);
        let text = read(&path)?;
        let folder_error = |problem: String| ClusterError::Folder { path: path.clone(), problem };
        let unreadable =
            |error: toml::de::Error| folder_error(cyclorama_files::with_plain_quotes(error.to_string().trim_end()));
        let table: toml::Table = toml::from_str(&text).map_err(unreadable)?;
        if let Some(other) = table.get("version").filter(|version| version.as_integer() != Some(VERSION)) {
            return Err(folder_error(format!("this release reads version {VERSION}, not {other}")));
        }
        let mut settings: Settings = toml::from_str(&text).map_err(unreadable)?;
        if settings.secret.len() != SECRET_DIGITS {
            return Err(folder_error("its \"secret\" is damaged; copy it from another member's folder".into()));
        }
        settings.hub.port.get_or_insert(HUB_PORT);
        let is_readable_by_others =
            |path: &Path| path.metadata().is_ok_and(|found| found.permissions().mode() & 0o077 != 0);
        if is_readable_by_others(&folder)
            && [SETTINGS, MEMBER, AUTHORITY_KEY].iter().any(|name| is_readable_by_others(&folder.join(name)))
        {
            tracing::warn!("other users can read the keys in {0}; run \"chmod -R go= {0}\"", folder.display());
        }
        Ok(Self { folder: folder.into(), settings })
    }

    /// The folder's path.
    pub fn folder(&self) -> &Path {
        Path::new(&self.folder)
    }

    /// The hub's saved address.
    pub fn hub(&self) -> &Address {
        &self.settings.hub
    }

    pub(crate) fn has_discovery(&self) -> bool {
        self.settings.discovery
    }

    /// Reads this member's certificate, whether or not it is valid now.
    pub fn certificate(&self) -> Result<Certificate, ClusterError> {
        Certificate::parse(&self.read(MEMBER)?).ok_or_else(|| self.folder_error(MEMBER, "it holds no certificate"))
    }

    /// What this machine is called: by the daemon that started this process, by its enrolment, or by itself.
    pub fn host_name(&self) -> String {
        let enrolled = || self.certificate().ok().map(|found| found.name).filter(|name| name != ANY_HOST);
        std::env::var(HOST_VARIABLE).ok().or_else(enrolled).unwrap_or_else(machine_name)
    }

    /// Where this machine listens by default: where it faces the hub, or else where it is enrolled.
    pub(crate) fn own_address(&self) -> Result<String, ClusterError> {
        let facing = self.hub().source_ip();
        let certificate = self.certificate()?;
        let is_named = facing.as_ref().is_ok_and(|facing| certificate.addresses.contains(facing));
        match certificate.addresses.first().filter(|_| !is_named && certificate.name != ANY_HOST) {
            Some(enrolled) => Ok(enrolled.clone()),
            None => facing.map_err(cannot("find a way to the hub")),
        }
    }

    /// The token that the listener in that role announces, which sets it apart from the cluster's other listeners.
    pub(crate) fn listener_token(&self, role: &str) -> String {
        blake3::hash(format!("{}/{role}", self.settings.secret).as_bytes()).to_hex()[..32].to_owned()
    }

    /// Returns the identity with which to dial or, given a host's address, with which to listen there.
    pub(crate) fn identity(&self, listen: Option<&str>) -> Result<Identity, ClusterError> {
        let certificate = self.certificate()?;
        let authority = self.read(AUTHORITY)?;
        if let Some(problem) = certificate.problem() {
            return Err(self.folder_error(MEMBER, problem));
        }
        let member = match listen.filter(|&host| !certificate.addresses.iter().any(|named| named == host)) {
            None => self.read(MEMBER)?,
            Some(host) if self.folder().join(AUTHORITY_KEY).exists() => {
                self.issue(&Certificate { addresses: vec![host.to_owned()], ..certificate })?
            }
            Some(host) => {
                let problem = format!("the certificate is not for {host}; enrol this host with \"--address {host}\"");
                return Err(self.folder_error(MEMBER, problem));
            }
        };
        Ok(Identity { authority, member })
    }

    fn issue(&self, holder: &Certificate) -> Result<String, ClusterError> {
        if !self.folder().join(AUTHORITY_KEY).exists() {
            return Err(
                self.folder_error("", "it lacks the authority's key; use the folder that \"cluster init\" made")
            );
        }
        let authority = Authority::open(&self.read(AUTHORITY)?, &self.read(AUTHORITY_KEY)?);
        authority.and_then(|authority| authority.issue(holder)).map_err(|error| self.folder_error(AUTHORITY_KEY, error))
    }

    /// Makes an empty folder that only its owner can enter.
    fn make(folder: &Path, settings: Settings) -> Result<Self, ClusterError> {
        let cluster = Self { folder: folder.into(), settings };
        let is_taken = match folder.read_dir() {
            Ok(mut entries) => entries.next().is_some(),
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(cannot(format!("keep credentials in {}", folder.display()))(error)),
        };
        if is_taken {
            return Err(
                cluster.folder_error("", "it is not empty, and credentials are never overwritten; name a new folder")
            );
        }
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o700)))
            .map_err(cannot(format!("make the folder {}", folder.display())))?;
        Ok(cluster)
    }

    /// The settings are written last, since they mark the folder as whole.
    fn write_settings(self) -> Result<Self, ClusterError> {
        let text = toml::to_string(&self.settings).map_err(|error| self.folder_error(SETTINGS, error))?;
        self.write(SETTINGS, &text)?;
        Ok(self)
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Result<(), ClusterError> {
        key_file::write(self.folder(), name, text)
            .map_err(cannot(format!("write {}", self.folder().join(name).display())))
    }

    pub(super) fn read(&self, name: &str) -> Result<String, ClusterError> {
        read(&self.folder().join(name))
    }

    /// Returns an error about the file of that name, or about the folder if the name is empty.
    pub(super) fn folder_error(&self, name: &str, problem: impl ToString) -> ClusterError {
        ClusterError::Folder { path: self.folder().join(name).components().collect(), problem: problem.to_string() }
    }
}

fn read(path: &Path) -> Result<String, ClusterError> {
    cyclorama_files::read_text(path, MAX_FILE_BYTES).map_err(|cause| {
        let remedy = match cause.kind() {
            ErrorKind::PermissionDenied => "give the folder and its files to the user who runs this, with chown -R",
            _ => "credentials come from \"cyclorama cluster init\" or \"cluster enrol\"",
        };
        ClusterError::Folder { path: PathBuf::from(path), problem: format!("{cause}; {remedy}") }
    })
}

pub(super) fn days_from_now(days: u32) -> OffsetDateTime {
    OffsetDateTime::now_utc() + Duration::days(days.into())
}
