//! Files that are read as one, as the numbered pictures of a film are.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One file, or several that follow each other. Clones share the list.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct JoinedFiles(Arc<[Part]>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Part {
    path: PathBuf,
    /// Where it begins in the whole.
    start: u64,
}

impl JoinedFiles {
    /// Joins at least one file, each of which is given with its length.
    pub fn new(files: impl IntoIterator<Item = (PathBuf, u64)>) -> Self {
        let mut end = 0;
        let part = |(path, bytes)| {
            let start = end;
            end += bytes;
            Part { path, start }
        };
        Self(files.into_iter().map(part).collect())
    }

    /// The file in which that byte of the whole lies.
    pub fn path_at(&self, offset: u64) -> &Path {
        &self.0[self.part_at(offset)].path
    }

    /// Reads the whole from that byte on. Only one file is open at a time.
    pub fn reader(&self, offset: u64) -> impl Read + Send + use<> {
        Reader { files: self.clone(), offset, open: None }
    }

    fn part_at(&self, offset: u64) -> usize {
        self.0.partition_point(|part| part.start <= offset) - 1
    }
}

impl From<&Path> for JoinedFiles {
    fn from(path: &Path) -> Self {
        Self(Arc::new([Part { path: path.to_owned(), start: 0 }]))
    }
}

struct Reader {
    files: JoinedFiles,
    offset: u64,
    /// The file that was read last, after its place in the list.
    open: Option<(usize, File)>,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let index = self.files.part_at(self.offset);
        let part = &self.files.0[index];
        let file = match self.open.take() {
            Some((open, file)) if open == index => file,
            _ => crate::open(&part.path)?,
        };
        let next = self.files.0.get(index + 1);
        let wanted = next.map_or(u64::MAX, |next| next.start - self.offset).min(buffer.len() as u64) as usize;
        let len = file.read_at(&mut buffer[..wanted], self.offset - part.start)?;
        if len == 0 && wanted > 0 && next.is_some() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.offset += len as u64;
        self.open = Some((index, file));
        Ok(len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_read_as_one_from_any_byte_and_one_that_has_shrunk_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let texts = ["ab", "", "cde", "f"];
        let paths = [0, 1, 2, 3].map(|index| folder.path().join(index.to_string()));
        paths.iter().zip(texts).for_each(|(path, text)| std::fs::write(path, text).unwrap());
        let joined = JoinedFiles::new(paths.iter().cloned().zip(texts.map(|text| text.len() as u64)));
        for offset in 0..=6 {
            assert_eq!(io::read_to_string(joined.reader(offset)).unwrap(), "abcdef"[offset as usize..]);
        }
        assert_eq!(joined.path_at(2), paths[2]);
        std::fs::write(&paths[2], "c").unwrap();
        assert_eq!(io::read_to_string(joined.reader(0)).unwrap_err().kind(), ErrorKind::UnexpectedEof);
    }
}
