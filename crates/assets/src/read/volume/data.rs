//! The bytes of a volume's voxels, streamed from its own file or from its data files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use super::fields::Lines;
use super::steps::Selection;
use super::{Data, Encoding, Header, Skip, read_start};
use crate::read::error::{Cause, Result, invalid};
use crate::read::files::SideFiles;
use crate::read::{limits, refuse_pointer, text};

/// Deflate spends at least 2 bits on a run of 258 bytes.
pub(in crate::read) const MOST_DEFLATE_RATIO: u64 = 1032;
pub(in crate::read) const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BLOCK_BYTES: u64 = 1 << 18;

/// Opens a file for `read`. If the file changes meanwhile, that is the error, whatever `read` made of it.
pub(in crate::read) fn while_unchanged<T>(path: &Path, read: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let file = cyclorama_files::open(path)?;
    let before = file.metadata()?;
    let result = read(&file);
    let after = file.metadata()?;
    if after.len() != before.len() || after.modified()? != before.modified()? {
        return Err(invalid!("it changed while it was being read; try again once it is complete"));
    }
    result
}

/// Collects the voxels' bytes, one data file after another.
pub(super) struct Collector<'a> {
    header: &'a Header,
    selection: Selection,
    /// What each file holds, of all the steps.
    part_bytes: u64,
    /// Where the present file's part starts among the bytes of all the steps.
    part_start: u64,
    /// In the file's byte order. Text becomes little-endian 64-bit floats.
    pub bytes: Vec<u8>,
    /// Whether a file holds more than its part.
    pub has_more: bool,
}

impl<'a> Collector<'a> {
    /// Reads the voxels of one step.
    pub fn read(header: &'a Header, selection: Selection, own: &File, side: &mut SideFiles) -> Result<Self> {
        let parts = if let Data::Files(names) = &header.data { names.len() as u64 } else { 1 };
        let count = selection.all_bytes() / selection.voxel_bytes;
        if !count.is_multiple_of(parts) {
            return Err(invalid!("its {count} voxels cannot lie evenly in {parts} files"));
        }
        let part_bytes = selection.all_bytes() / parts;
        let mut all = Self { header, selection, part_bytes, part_start: 0, bytes: Vec::new(), has_more: false };
        match &header.data {
            Data::Attached { header_lines } => all.add(own, *header_lines, header.encoding)?,
            Data::Files(names) => {
                for name in names {
                    if !all.wanted().is_empty() {
                        all.add_file(side, name, header.encoding)?;
                    }
                    all.part_start += part_bytes;
                }
            }
            Data::FileOrCompressed(name) => {
                let mut packed_names = [".gz", ".Z"].into_iter().map(|suffix| format!("{name}{suffix}"));
                let is_missing = side.locate_or_beside(name).is_err();
                match packed_names.find(|packed| is_missing && side.locate_or_beside(packed).is_ok()) {
                    Some(packed) if header.encoding != Encoding::Text => all.add_file(side, &packed, Encoding::Zlib)?,
                    _ => all.add_file(side, name, header.encoding)?,
                }
            }
        }
        Ok(all)
    }

    fn add_file(&mut self, side: &mut SideFiles, name: &str, encoding: Encoding) -> Result<()> {
        let read = |file: &File| {
            let mut start = Vec::new();
            file.take(64).read_to_end(&mut start)?;
            refuse_pointer(&start)?;
            self.add(file, 0, encoding)
        };
        let added = side.locate_or_beside(name).and_then(|path| while_unchanged(&path, read));
        added.map_err(|cause| cause.at(format_args!("its data file {name}")))
    }

    fn add(&mut self, file: &File, header_lines: usize, encoding: Encoding) -> Result<()> {
        if matches!(encoding, Encoding::Text | Encoding::Hex) {
            return self.add_text(file, header_lines);
        }
        let mut stream = BufReader::with_capacity(1 << 16, file);
        stream.seek(SeekFrom::Start(header_bytes(file, header_lines)?))?;
        for _ in 0..self.header.skipped_lines {
            if stream.skip_until(b'\n')? == 0 {
                return Err(self.short(0));
            }
        }
        let left = file.metadata()?.len().saturating_sub(stream.stream_position()?);
        match (encoding, self.header.skip) {
            (Encoding::Raw, skip) => {
                let leading = self.leading(skip, left)?;
                let unwanted = self.wanted().start;
                stream.seek_relative((leading + unwanted) as i64)?;
                self.add_stream(stream, unwanted, skip)
            }
            (Encoding::Zlib, Skip::Leading(bytes)) => {
                stream.seek_relative(bytes.min(left) as i64)?;
                self.inflate(stream, encoding, left, Skip::Leading(0))
            }
            (_, skip) => self.inflate(stream, encoding, left, skip),
        }
    }

    fn inflate(&mut self, mut packed: BufReader<&File>, encoding: Encoding, length: u64, skip: Skip) -> Result<()> {
        let (Skip::Leading(skipped) | Skip::Trailing(skipped)) = skip;
        if self.part_bytes.saturating_add(skipped) / MOST_DEFLATE_RATIO > length {
            let wanted = self.part_bytes;
            return Err(Cause::Truncated(format!("its {length} compressed bytes cannot hold {wanted} of voxels")));
        }
        self.reserve()?;
        let is_gzip = encoding == Encoding::Gzip || packed.fill_buf()?.starts_with(&GZIP_MAGIC);
        let leading = match skip {
            Skip::Leading(bytes) => bytes,
            Skip::Trailing(_) => {
                // Only decompressing it all tells where the end is.
                let start = packed.stream_position()?;
                let unpacked = io::copy(&mut decoder(&mut packed, is_gzip), &mut io::sink()).map_err(damaged)?;
                packed.seek(SeekFrom::Start(start))?;
                self.leading(skip, unpacked)?
            }
        };
        let mut stream = decoder(&mut packed, is_gzip);
        io::copy(&mut stream.by_ref().take(leading), &mut io::sink()).map_err(damaged)?;
        self.add_stream(stream, 0, skip)
    }

    /// How many of `length` bytes come before the voxels.
    fn leading(&self, skip: Skip, length: u64) -> Result<u64> {
        let (Skip::Leading(skipped) | Skip::Trailing(skipped)) = skip;
        let found = length.saturating_sub(skipped);
        let spare = found.checked_sub(self.part_bytes).ok_or_else(|| self.short(found))?;
        Ok(if skip == Skip::Leading(skipped) { skipped } else { spare })
    }

    /// The stream has already passed `position` bytes of its part, none of which are wanted.
    fn add_stream(&mut self, mut stream: impl Read, mut position: u64, skip: Skip) -> Result<()> {
        self.reserve()?;
        let end = self.wanted().end;
        let mut block = Vec::new();
        while position < end {
            block.clear();
            let wanted = BLOCK_BYTES.min(end - position);
            let found = read_up_to(&mut stream, wanted, &mut block)?;
            if found < wanted {
                return Err(self.short(position + found));
            }
            self.selection.copy(self.part_start + position, &block, &mut self.bytes);
            position += found;
        }
        if end == self.part_bytes {
            // Reading on also makes a decompressor check its sum.
            block.clear();
            read_up_to(&mut stream, 64, &mut block)?;
            self.has_more |= matches!(skip, Skip::Leading(_)) && !block.trim_ascii().is_empty();
        }
        Ok(())
    }

    /// The bytes of the present part from the first that is wanted to the last.
    fn wanted(&self) -> Range<u64> {
        let within_part = |position: u64| position.saturating_sub(self.part_start).min(self.part_bytes);
        let span = self.selection.span();
        within_part(span.start)..within_part(span.end)
    }

    fn add_text(&mut self, mut file: &File, header_lines: usize) -> Result<()> {
        let Skip::Leading(skipped_bytes) = self.header.skip else {
            return Err(invalid!("voxels that are text cannot be found from the end of their file"));
        };
        let mut bytes = Vec::new();
        limits::reserve(&mut bytes, file.metadata()?.len() as usize)?;
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        let text = cyclorama_files::text(&bytes);
        let mut lines = Lines(text.as_bytes());
        lines.by_ref().take(header_lines.saturating_add(self.header.skipped_lines as usize)).for_each(drop);
        let text = lines.0.get(skipped_bytes as usize..).unwrap_or_default();
        if self.header.encoding == Encoding::Hex { self.add_hex(text) } else { self.add_numbers(text) }
    }

    fn add_numbers(&mut self, text: &[u8]) -> Result<()> {
        let words = text.split(|byte| byte.is_ascii_whitespace() || *byte == b',');
        let mut words = words.filter(|word| !word.is_empty());
        let count = self.part_bytes / 8;
        for found in 0..count {
            let word = words.next().ok_or_else(|| Cause::Truncated(format!("it has {found} of {count} voxels")))?;
            self.add_bytes(8 * found, &text::number(word)?.to_le_bytes())?;
        }
        self.has_more |= words.next().is_some();
        Ok(())
    }

    fn add_hex(&mut self, text: &[u8]) -> Result<()> {
        let mut digits = text.iter().filter(|byte| !byte.is_ascii_whitespace());
        for found in 0..self.part_bytes {
            let mut byte = 0;
            for _ in 0..2 {
                let digit = *digits.next().ok_or_else(|| self.short(found))?;
                let wrong = || invalid!("expected a hexadecimal digit, found {}", text::quoted(&[digit]));
                byte = byte << 4 | char::from(digit).to_digit(16).ok_or_else(wrong)? as u8;
            }
            self.add_bytes(found, &[byte])?;
        }
        self.has_more |= digits.next().is_some();
        Ok(())
    }

    /// Keeps what is wanted of the bytes at `position` in the present part.
    fn add_bytes(&mut self, position: u64, bytes: &[u8]) -> Result<()> {
        limits::reserve(&mut self.bytes, bytes.len())?;
        self.selection.copy(self.part_start + position, bytes, &mut self.bytes);
        Ok(())
    }

    /// Makes room for all the voxels at once, so that a volume too large for this machine is refused before it is read.
    fn reserve(&mut self) -> Result<()> {
        let total_bytes = self.selection.step_bytes;
        self.bytes.try_reserve_exact(total_bytes as usize - self.bytes.len()).map_err(|_| Cause::Memory(total_bytes))
    }

    fn short(&self, found: u64) -> Cause {
        Cause::Truncated(format!("it holds {found} of the {} bytes of its voxels", self.part_bytes))
    }
}

/// The length of a file's first `lines` lines.
fn header_bytes(file: &File, lines: usize) -> Result<u64> {
    if lines == 0 {
        return Ok(0);
    }
    let start = read_start(file)?;
    let mut rest = Lines(&start);
    rest.by_ref().take(lines).for_each(drop);
    Ok((start.len() - rest.0.len()) as u64)
}

/// Fills an empty `block`, and returns its length. That is less than `bytes` if the stream ends early.
fn read_up_to(stream: &mut impl Read, bytes: u64, block: &mut Vec<u8>) -> Result<u64> {
    match stream.take(bytes).read_to_end(block) {
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(damaged(error)),
        _ => Ok(block.len() as u64),
    }
}

fn decoder<'a>(packed: &'a mut impl BufRead, is_gzip: bool) -> Box<dyn Read + 'a> {
    if is_gzip { Box::new(MultiGzDecoder::new(packed)) } else { Box::new(ZlibDecoder::new(packed)) }
}

/// What an error in reading compressed voxels means.
pub(in crate::read) fn damaged(error: io::Error) -> Cause {
    match error.kind() {
        ErrorKind::UnexpectedEof => Cause::Truncated("its compressed voxels end early".into()),
        _ if error.raw_os_error().is_some() => error.into(),
        _ => invalid!("it is damaged: {error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_cut_short_or_rewritten_while_it_is_read_is_an_error() {
        let changes: [fn(&File); 2] =
            [|file| file.set_len(2).unwrap(), |file| file.set_modified(std::time::UNIX_EPOCH).unwrap()];
        for change in changes {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, "voxels").unwrap();
            let read = while_unchanged(file.path(), |_| {
                change(file.as_file());
                Ok(())
            });
            assert!(read.unwrap_err().to_string().contains("changed while it was being read"));
        }
    }
}
