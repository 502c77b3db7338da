//! An MPCDI file: a zip archive, or its XML with the rest beside it.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use crate::calibration::{MAX_BYTES, Outcome, read};
use crate::files::{MAX_TEXT_BYTES, is_archive, read_text, text};

pub struct Package {
    /// The XML.
    pub text: String,
    archive: Option<ZipArchive<BufReader<File>>>,
    folder: PathBuf,
}

impl Package {
    pub fn open(path: &Path) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(Path::new("")).into();
        if !is_archive(path)? {
            return Ok(Self { text: read_text(path)?, archive: None, folder });
        }
        let mut archive = ZipArchive::new(BufReader::new(cyclorama_files::open(path)?))?;
        // A Mac adds a hidden twin of each file.
        let is_xml = |name: &str| name.ends_with(".xml") && !base_name(name).starts_with("._");
        let index = find(&archive, |name| base_name(name) == "mpcdi.xml").or_else(|| find(&archive, is_xml));
        let index = index.ok_or(io::Error::other("the archive holds no XML file"))?;
        let text = text(&unpack(&mut archive, index, MAX_TEXT_BYTES)?);
        Ok(Self { text, archive: Some(archive), folder })
    }

    /// A file that the XML names. It may be in a folder of the archive, or differ in case.
    pub fn file(&mut self, written: &str) -> Outcome<Vec<u8>> {
        let Some(archive) = &mut self.archive else { return read(&crate::files::locate(&self.folder, written)) };
        let wanted = written.to_lowercase().replace('\\', "/");
        let index = find(archive, |name| name == wanted)
            .or_else(|| find(archive, |name| name.ends_with(&format!("/{wanted}"))))
            .or_else(|| find(archive, |name| base_name(name) == base_name(&wanted)));
        unpack(archive, index.ok_or("it is not in the archive")?, MAX_BYTES).map_err(|cause| cause.to_string())
    }
}

/// The contents of an archive's member of at most `max_bytes`.
fn unpack(archive: &mut ZipArchive<BufReader<File>>, index: usize, max_bytes: u64) -> io::Result<Vec<u8>> {
    let member = archive.by_index(index)?;
    let length = member.size();
    if length > max_bytes {
        return Err(io::Error::other(format!("it is larger than {} MiB", max_bytes >> 20)));
    }
    let mut bytes = Vec::new();
    // One more byte lets the archive check its sum.
    member.take(length + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `wanted` is given names in lower case.
fn find(archive: &ZipArchive<BufReader<File>>, wanted: impl Fn(&str) -> bool) -> Option<usize> {
    (0..archive.len()).find(|&index| {
        archive.name_for_index(index).is_some_and(|name| wanted(&name.to_lowercase().replace('\\', "/")))
    })
}

fn base_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}
