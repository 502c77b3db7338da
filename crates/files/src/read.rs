//! Opening a file that a user named, and taking its bytes or its text.

use std::borrow::Cow;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;

/// Opens a regular file for reading, which makes it an input that no output may replace. Anything else is refused by
/// its kind.
pub fn open(path: &Path) -> io::Result<File> {
    // Checked first, because opening a named pipe waits for a writer.
    let found = fs::metadata(path)?;
    let kind = found.file_type();
    if kind.is_file() {
        crate::identity::remember(&found);
        File::open(path)
    } else if kind.is_dir() {
        Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder, not a file"))
    } else if kind.is_fifo() {
        Err(io::Error::new(ErrorKind::InvalidInput, "it is a pipe, not a file; save its contents to a file"))
    } else {
        Err(io::Error::new(ErrorKind::InvalidInput, "it is a device or a socket, not a file"))
    }
}

/// A regular file that is read in parts, from any thread, and that must not change meanwhile.
#[derive(Debug)]
pub struct InputFile {
    file: File,
    when_opened: Metadata,
}

impl InputFile {
    /// Opens a file of at most `max_bytes`, as [`open`] does.
    pub fn open(path: &Path, max_bytes: u64) -> io::Result<Self> {
        let file = open(path)?;
        let when_opened = file.metadata()?;
        if when_opened.len() > max_bytes {
            return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {}", size(max_bytes))));
        }
        Ok(Self { file, when_opened })
    }

    /// Its length when it was opened.
    pub fn bytes(&self) -> u64 {
        self.when_opened.len()
    }

    /// Reads as much of a range as lies within the file.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let length = range.end.min(self.bytes()).saturating_sub(range.start);
        let mut bytes = bytemuck::try_zeroed_vec(length as usize).map_err(|()| {
            io::Error::new(ErrorKind::OutOfMemory, format!("there is not enough memory for its {}", size(length)))
        })?;
        match self.file.read_exact_at(&mut bytes, range.start) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(changed()),
            read => read.map(|()| bytes),
        }
    }

    /// Fails if the file has changed since it was opened. Call it after the last read.
    pub fn check_unchanged(&self) -> io::Result<()> {
        let now = self.file.metadata()?;
        let is_unchanged = now.len() == self.bytes() && now.modified()? == self.when_opened.modified()?;
        if is_unchanged { Ok(()) } else { Err(changed()) }
    }
}

fn changed() -> io::Error {
    io::Error::other("it changed while it was being read; try again once it is complete")
}

/// Reads a whole regular file of at most `max_bytes`. A file that changes meanwhile is an error.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let file = InputFile::open(path, max_bytes)?;
    let bytes = file.read(0..file.bytes())?;
    file.check_unchanged()?;
    Ok(bytes)
}

/// As [`read`], for a text file.
pub fn read_text(path: &Path, max_bytes: u64) -> io::Result<String> {
    Ok(text(&read(path, max_bytes)?).into_owned())
}

/// Decodes UTF-8, or UTF-16 that has a byte-order mark. Bytes that are neither become U+FFFD.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

fn size(bytes: u64) -> String {
    if bytes < 1 << 20 { format!("{bytes} bytes") } else { format!("{} MiB", bytes >> 20) }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn pipes_folders_and_devices_are_refused_by_their_kind() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        for (path, kind) in [(&*pipe, "a pipe"), (folder.path(), "a folder"), (Path::new("/dev/zero"), "a device")] {
            assert!(read(path, 100).unwrap_err().to_string().contains(kind), "{kind}");
        }
    }

    #[test]
    fn a_file_is_read_up_to_the_limit_and_refused_beyond_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, b"\xff\xfea\0\xe9\0").unwrap();
        assert_eq!(read_text(file.path(), 6).unwrap(), "aé");
        assert_eq!(read_text(file.path(), 5).unwrap_err().to_string(), "it is larger than 5 bytes");
    }
}
