//! The hub's database. A write has reached the disk when it returns.

use std::fs::OpenOptions;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

use super::messages::Parameter;

const VERSION: u64 = 1;
const PARAMETERS: TableDefinition<'_, (&str, &str, &str), &str> = TableDefinition::new("parameters");
/// Holds the store's `version`, and under `ids` how many ids were ever given out.
const COUNTS: TableDefinition<'_, &str, u64> = TableDefinition::new("counts");

/// Why the store cannot be opened, read or changed.
#[derive(Debug, thiserror::Error)]
pub(super) enum StoreError {
    #[error("another hub is using it")]
    InUse,
    #[error("this release reads version {VERSION}, not {0}")]
    Version(u64),
    #[error("{} has been deleted or replaced; save what \"cyclorama get\" lists, and restart the hub", .0.display())]
    Replaced(PathBuf),
    #[error(transparent)]
    File(#[from] std::io::Error),
    #[error(transparent)]
    Database(#[from] redb::DatabaseError),
    #[error(transparent)]
    Transaction(#[from] redb::TransactionError),
    #[error(transparent)]
    Table(#[from] redb::TableError),
    #[error(transparent)]
    Storage(#[from] redb::StorageError),
    #[error(transparent)]
    Commit(#[from] redb::CommitError),
}

pub(super) struct Store {
    database: Database,
    path: PathBuf,
    /// The inode shows whether `path` still leads to the open file.
    inode: u64,
}

impl Store {
    /// Makes the file if there is none.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        if path.exists() {
            // This refuses a pipe, a device or a folder by its kind.
            cyclorama_files::open(path)?;
        }
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        let database = match Database::create(path) {
            Err(redb::DatabaseError::DatabaseAlreadyOpen) => return Err(StoreError::InUse),
            database => database?,
        };
        let transaction = database.begin_write()?;
        let version = transaction.open_table(COUNTS)?.insert("version", VERSION)?.map(|found| found.value());
        if let Some(other) = version.filter(|&version| version != VERSION) {
            return Err(StoreError::Version(other));
        }
        transaction.open_table(PARAMETERS)?;
        transaction.commit()?;
        Ok(Self { database, path: std::path::absolute(path)?, inode: file.metadata()?.ino() })
    }

    /// Returns the parameters whose host, group and key begin with `names`, in order.
    pub fn get(&self, names: &[String]) -> Result<Vec<Parameter>, StoreError> {
        let name = |index: usize| names.get(index).map_or("", String::as_str);
        let table = self.database.begin_read()?.open_table(PARAMETERS)?;
        let mut found = Vec::new();
        for entry in table.range((name(0), name(1), name(2))..)? {
            let (key, value) = entry?;
            let (host, group, key) = key.value();
            if names.iter().zip([host, group, key]).any(|(wanted, name)| wanted != name) {
                break;
            }
            let value = Some(value.value().to_owned());
            found.push(Parameter { host: host.into(), group: group.into(), key: key.into(), value });
        }
        Ok(found)
    }

    pub fn set(&self, parameters: &[Parameter]) -> Result<(), StoreError> {
        if !self.path.metadata().is_ok_and(|found| found.ino() == self.inode) {
            return Err(StoreError::Replaced(self.path.clone()));
        }
        let transaction = self.database.begin_write()?;
        let mut table = transaction.open_table(PARAMETERS)?;
        for Parameter { host, group, key, value } in parameters {
            let key = (host.as_str(), group.as_str(), key.as_str());
            match value {
                Some(value) => table.insert(key, value.as_str())?,
                None => table.remove(key)?,
            };
        }
        drop(table);
        Ok(transaction.commit()?)
    }

    /// Returns the first of `count` ids that no component has had, so that an old id never names a new process.
    pub fn take_ids(&self, count: u64) -> Result<u64, StoreError> {
        let transaction = self.database.begin_write()?;
        let mut table = transaction.open_table(COUNTS)?;
        let given = table.get("ids")?.map_or(0, |found| found.value());
        table.insert("ids", given + count)?;
        drop(table);
        transaction.commit()?;
        Ok(given + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_keeps_hosts_apart_and_gives_no_id_twice() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store");
        let parameter = |host: &str, value: Option<&str>| Parameter {
            host: host.into(),
            group: "g".into(),
            key: "k".into(),
            value: value.map(Into::into),
        };
        let store = Store::open(&path).unwrap();
        store.set(&[parameter("a", Some("1")), parameter("ab", Some("2")), parameter("b", Some("3"))]).unwrap();
        store.set(&[parameter("b", None)]).unwrap();
        assert_eq!(store.take_ids(3).unwrap(), 1);
        assert!(Store::open(&path).err().unwrap().to_string().contains("another hub"));
        drop(store);
        let store = Store::open(&path).unwrap();
        assert_eq!(store.get(&["a".into()]).unwrap(), [parameter("a", Some("1"))]);
        assert_eq!((store.get(&[]).unwrap().len(), store.take_ids(1).unwrap()), (2, 4));

        std::fs::remove_file(&path).unwrap();
        assert!(store.set(&[parameter("a", Some("lost"))]).unwrap_err().to_string().contains("has been deleted"));
    }

    #[test]
    fn a_file_that_is_no_store_is_refused_and_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in ["ply\n".to_owned(), "1 2 3\n".repeat(10_000)] {
            std::fs::write(&file, &text).unwrap();
            assert!(Store::open(file.path()).is_err());
            assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
        }
    }
}
