//! `get`, `set`, `unset` and `batch`.

use std::io::Read;
use std::path::PathBuf;

use clap::Args;
use cyclorama::Error;
use cyclorama_cluster::hub::Parameter;

use super::batch;
use super::connection::ClusterArg;
use super::names::parse_name;
use super::table::table;
use crate::print::print;

const MAX_BATCH_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub struct Get {
    host: Option<String>,
    group: Option<String>,
    key: Option<String>,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Get {
    pub fn run(self) -> Result<(), Error> {
        let names: Vec<&str> = [&self.host, &self.group, &self.key].into_iter().flatten().map(String::as_str).collect();
        let mut found = self.cluster.with_hub(|hub| Ok(hub.get(&names)?))?;
        match names[..] {
            [host, group, key] => {
                let value = found.pop().and_then(|parameter| parameter.value);
                print(value.ok_or(format!("host \"{host}\" has no \"{key}\" in its group \"{group}\""))?)
            }
            _ if found.is_empty() => Ok(()),
            _ => {
                let row = |Parameter { host, group, key, value }| [host, group, key, value.unwrap_or_default()];
                print(table(&found.into_iter().map(row).collect::<Vec<_>>()))
            }
        }
    }
}

#[derive(Args)]
pub struct Unset {
    /// Whose parameter it is
    #[arg(value_parser = parse_name)]
    host: String,
    /// "display.NAME" overrides that display's keys at the next "reload"; other groups are free
    #[arg(value_parser = parse_name)]
    group: String,
    #[arg(value_parser = parse_name)]
    key: String,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Unset {
    pub fn run(self) -> Result<(), Error> {
        self.store(None)
    }

    fn store(self, value: Option<String>) -> Result<(), Error> {
        let Self { host, group, key, cluster } = self;
        cluster.with_hub(|hub| Ok(hub.set(vec![Parameter { host, group, key, value }])?))
    }
}

#[derive(Args)]
pub struct Set {
    #[command(flatten)]
    parameter: Unset,
    #[arg(allow_hyphen_values = true)]
    value: String,
}

impl Set {
    pub fn run(self) -> Result<(), Error> {
        self.parameter.store(Some(self.value))
    }
}

#[derive(Args)]
pub struct Batch {
    /// Lines of "HOST GROUP KEY VALUE" or "(HOST,GROUP,KEY,VALUE)"; "-" is the standard input
    file: PathBuf,
    #[command(flatten)]
    cluster: ClusterArg,
}

impl Batch {
    pub fn run(self) -> Result<(), Error> {
        let file = self.file.display();
        let parameters = self.read().map_err(|cause| format!("{file}: {cause}; nothing was set"))?;
        let count = parameters.len();
        self.cluster.with_hub(|hub| Ok(hub.set(parameters)?))?;
        tracing::info!("set {count} parameter{}", if count == 1 { "" } else { "s" });
        Ok(())
    }

    fn read(&self) -> Result<Vec<Parameter>, Error> {
        if self.file.as_os_str() != "-" {
            return Ok(batch::parse(&cyclorama_files::read_text(&self.file, MAX_BATCH_BYTES)?)?);
        }
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_BATCH_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_BATCH_BYTES {
            return Err(format!("it is larger than {} MiB", MAX_BATCH_BYTES >> 20).into());
        }
        Ok(batch::parse(&cyclorama_files::text(&bytes))?)
    }
}
