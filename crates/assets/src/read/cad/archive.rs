//! Reads the members of a zip archive, but no more bytes than an archive of its size should hold.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use cyclorama_files::InputFile;
use zip::ZipArchive;

use crate::read::error::{Cause, Result, invalid};
use crate::read::limits;
use crate::read::text::quoted;

pub(super) const SIGNATURE: &[u8] = b"PK\x03\x04";
const END_SIGNATURE: &[u8] = b"PK\x05\x06";
/// Only a comment of up to 64 KiB follows the directory.
const END_BYTES: u64 = 128 << 10;

pub(super) struct Archive {
    zip: ZipArchive<BufReader<File>>,
    /// The index of each member, by its [`key`].
    members: BTreeMap<String, usize>,
    /// The size of the archive's file.
    packed_bytes: u64,
    /// The size of the members that have been opened.
    pub unpacked_bytes: u64,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let file = InputFile::open(path, limits::FILE_BYTES)?;
        let packed_bytes = file.bytes();
        if file.read(0..SIGNATURE.len() as u64)? != SIGNATURE {
            return Err(invalid!("it is not a zip archive, as a file of this format must be"));
        }
        let truncated = || Cause::Truncated("the directory at the end of its zip archive is missing or damaged".into());
        // The library would search the whole file for a directory that is missing.
        let end = file.read(packed_bytes.saturating_sub(END_BYTES)..packed_bytes)?;
        memchr::memmem::rfind(&end, END_SIGNATURE).ok_or_else(truncated)?;
        let zip = ZipArchive::new(BufReader::new(cyclorama_files::open(path)?)).map_err(|_| truncated())?;
        let members = (0..zip.len()).filter_map(|index| Some((key(zip.name_for_index(index)?), index))).collect();
        Ok(Self { zip, members, packed_bytes, unpacked_bytes: 0 })
    }

    /// The members' names, in lower case.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.members.contains_key(&key(name))
    }

    /// The member's checksum is tested when it is read to its end.
    pub fn stream(&mut self, name: &str) -> Result<impl Read> {
        let index = *self.members.get(&key(name)).ok_or_else(|| invalid!("it is not in the archive"))?;
        let member = self.zip.by_index(index).map_err(|error| invalid!("it cannot be unpacked: {error}"))?;
        let bytes = member.size();
        self.unpacked_bytes = self.unpacked_bytes.saturating_add(bytes);
        check_unpacked_bytes(self.unpacked_bytes, self.packed_bytes)?;
        Ok(member.take(bytes + 1))
    }

    pub fn read(&mut self, name: &str) -> Result<Vec<u8>> {
        read_all(self.stream(name)?)
    }
}

/// Names differ in case, in a leading slash and in their escapes from the references to them.
pub(super) fn key(name: &str) -> String {
    let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
    name.replace('\\', "/").trim_start_matches('/').to_lowercase()
}

/// Names a member as the place of a fault.
pub(super) fn in_member(name: &str) -> impl Fn(Cause) -> Cause {
    move |cause| cause.at(quoted(name.rsplit('/').next().unwrap_or(name).as_bytes()))
}

/// Unpacks a whole gzip file.
pub(super) fn read_gzip(path: &Path) -> Result<Vec<u8>> {
    let file = cyclorama_files::open(path)?;
    let packed_bytes = file.metadata()?.len();
    let bytes = read_all(flate2::read::MultiGzDecoder::new(file).take(most_unpacked_bytes(packed_bytes) + 1))?;
    check_unpacked_bytes(bytes.len() as u64, packed_bytes)?;
    Ok(bytes)
}

/// Real models shrink far less than this allows, and a decompression bomb far more.
fn most_unpacked_bytes(packed_bytes: u64) -> u64 {
    (32 << 20) + 64 * packed_bytes
}

fn check_unpacked_bytes(count: u64, packed_bytes: u64) -> Result<()> {
    let most = most_unpacked_bytes(packed_bytes);
    if count > most {
        return Err(Cause::OutOfProportion { what: "unpacked bytes", count, most, bytes: packed_bytes });
    }
    limits::DECOMPRESSED_BYTES.check(count)
}

fn read_all(mut packed: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match packed.read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(Cause::Memory(2 * bytes.len() as u64)),
        Err(error) => Err(invalid!("its compressed data is damaged: {error}")),
    }
}
