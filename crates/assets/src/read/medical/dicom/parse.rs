//! The elements of a DICOM file, as parts 5 and 10 of the standard encode them, up to its pixels.

use std::fs::File;
use std::io::{self, BufReader, Cursor, ErrorKind, Read, Seek};
use std::ops::Range;

use flate2::bufread::DeflateDecoder;

use super::syntax::Syntax;
use super::tags::{self, Attributes, Tag};
use crate::read::error::{Cause, Result, invalid};

pub(super) const PREAMBLE_BYTES: usize = 128;
pub(super) const MAGIC: &[u8] = b"DICM";
/// Of one file, and of all the files of a folder.
pub(super) const MOST_FRAMES: u64 = 500_000;
const MOST_ELEMENTS: u64 = 30_000_000;
const MOST_NESTING: usize = 32;
const MOST_VALUE_BYTES: u32 = 1 << 20;
const MOST_INFLATED_BYTES: u64 = 256 << 20;
const UNDEFINED_LENGTH: u32 = u32::MAX;
/// The value representations whose length takes four bytes.
const WITH_LONG_LENGTH: [&[u8; 2]; 13] =
    [b"OB", b"OD", b"OF", b"OL", b"OV", b"OW", b"SQ", b"SV", b"UC", b"UN", b"UR", b"UT", b"UV"];

/// What is kept of a file.
#[derive(Default)]
pub(super) struct DataSet {
    pub syntax: Syntax,
    /// Where the deflated part of the file starts. The pixels' positions then count within that part, once inflated.
    pub deflated_start: Option<u64>,
    pub own: Attributes,
    /// From the sequences that describe all frames.
    pub shared: Attributes,
    pub frames: Vec<Attributes>,
    pub pixels: Option<PixelData>,
}

pub(super) enum PixelData {
    Native { bytes: Range<u64>, is_float: bool, is_in_words: bool },
    Encapsulated(Vec<Fragment>),
}

pub(super) struct Fragment {
    pub bytes: Range<u64>,
    /// Whether it starts as a JPEG or a JPEG 2000 stream does.
    pub starts_frame: bool,
}

struct Element {
    tag: Tag,
    /// It is zero where it is implicit.
    representation: [u8; 2],
    length: u32,
}

#[derive(Clone, Copy)]
struct Encoding {
    is_explicit: bool,
    is_big_endian: bool,
}

struct Parser<R> {
    stream: R,
    position: u64,
    length: u64,
    elements: u64,
}

/// Whether a file without a preamble starts with one of the first elements of a data set, in either byte order.
pub(super) fn starts_bare(start: &[u8]) -> bool {
    matches!(start, [2 | 8, 0, _, 0, ..] | [0, 8, 0, _, ..])
}

pub(super) fn parse(mut file: &File) -> Result<DataSet> {
    file.rewind()?;
    let length = file.metadata()?.len();
    let mut parser = Parser { stream: BufReader::new(file), position: 0, length, elements: 0 };
    if parser.peek(PREAMBLE_BYTES + MAGIC.len())?.get(PREAMBLE_BYTES..) == Some(MAGIC) {
        parser.skip((PREAMBLE_BYTES + MAGIC.len()) as u64)?;
    } else if !starts_bare(&parser.peek(4)?) {
        return Err(invalid!("it does not start as a DICOM file does"));
    }

    let mut set = DataSet::default();
    let encoding = Encoding { is_explicit: true, is_big_endian: false };
    while parser.peek(2)? == [2, 0] {
        let element = parser.element(encoding)?;
        parser.value(&element, encoding, Some(&mut set.own), 0)?;
    }
    set.syntax = match set.own.text(tags::TRANSFER_SYNTAX_UID) {
        "" if parser.peek(2)? == [0, 8] => Syntax::BigEndian,
        uid => Syntax::of(uid),
    };
    if set.syntax == Syntax::Deflated {
        set.deflated_start = Some(parser.position);
        let bytes = inflate(file, parser.position)?;
        Parser { length: bytes.len() as u64, stream: Cursor::new(bytes), position: 0, elements: 0 }.read(&mut set)?;
    } else {
        parser.read(&mut set)?;
    }
    Ok(set)
}

/// The rest of a file, from `start` on.
pub(super) fn inflate(mut file: &File, start: u64) -> Result<Vec<u8>> {
    file.seek(io::SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    let mut decoder = DeflateDecoder::new(BufReader::new(file)).take(MOST_INFLATED_BYTES);
    match decoder.read_to_end(&mut bytes) {
        Ok(_) if decoder.limit() == 0 => Err(invalid!("it is deflated, and inflates to more than 256 MiB")),
        Ok(_) => Ok(bytes),
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(Cause::Memory(bytes.len() as u64)),
        Err(_) => Err(invalid!("its deflated data are damaged")),
    }
}

impl<R: Read + Seek> Parser<R> {
    fn read(&mut self, set: &mut DataSet) -> Result<()> {
        // Some files name the wrong syntax, so the first element tells whether representations are explicit.
        let is_explicit = self.peek(6)?.get(4..).is_some_and(is_representation);
        let encoding = Encoding { is_explicit, is_big_endian: set.syntax == Syntax::BigEndian };
        while self.position < self.length {
            let element = self.element(encoding)?;
            match element.tag {
                tags::PIXEL_DATA | tags::FLOAT_PIXEL_DATA | tags::DOUBLE_PIXEL_DATA => {
                    set.pixels = Some(self.pixels(&element, encoding)?);
                    break;
                }
                tags::SHARED_FUNCTIONAL_GROUPS | tags::DETECTOR_INFORMATION => {
                    self.items(&element, encoding, |parser, length, encoding| {
                        parser.item(length, encoding, Some(&mut set.shared), 1)
                    })?;
                }
                tags::PER_FRAME_FUNCTIONAL_GROUPS => self.items(&element, encoding, |parser, length, encoding| {
                    check_frames(set.frames.len() as u64 + 1)?;
                    set.frames.push(Attributes::default());
                    parser.item(length, encoding, set.frames.last_mut(), 1)
                })?,
                _ => self.value(&element, encoding, Some(&mut set.own), 0)?,
            }
        }
        Ok(())
    }

    /// Reads what comes before a value.
    fn element(&mut self, encoding: Encoding) -> Result<Element> {
        self.elements += 1;
        if self.elements > MOST_ELEMENTS {
            return Err(Cause::Limit { what: "elements", count: self.elements, most: MOST_ELEMENTS });
        }
        let short = |bytes| if encoding.is_big_endian { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) };
        let long = |bytes| if encoding.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) };
        let group = short(self.bytes()?);
        let tag = u32::from(group) << 16 | u32::from(short(self.bytes()?));
        let rest: [u8; 4] = self.bytes()?;
        if tag == 0 && rest == [0; 4] {
            return Err(invalid!("it has zeros in place of its elements, as if it was not copied to its end"));
        }
        let representation = [rest[0], rest[1]];
        if !encoding.is_explicit || group == 0xfffe || !is_representation(&representation) {
            return Ok(Element { tag, representation: [0; 2], length: long(rest) });
        }
        let is_long = WITH_LONG_LENGTH.contains(&&representation);
        let length = if is_long { long(self.bytes()?) } else { short([rest[2], rest[3]]).into() };
        Ok(Element { tag, representation, length })
    }

    /// Passes over a value, and adds what is wanted of it to `kept`.
    fn value(
        &mut self,
        element: &Element,
        encoding: Encoding,
        kept: Option<&mut Attributes>,
        depth: usize,
    ) -> Result<()> {
        let is_wanted_group = kept.is_some() && tags::FUNCTIONAL_GROUPS.contains(&element.tag);
        if element.length == UNDEFINED_LENGTH || is_wanted_group {
            let mut kept = kept.filter(|_| is_wanted_group);
            return self.items(element, encoding, |parser, length, encoding| {
                parser.item(length, encoding, kept.as_deref_mut(), depth + 1)
            });
        }
        let is_in_place = depth == 0 || element.tag != tags::GRID_FRAME_OFFSET_VECTOR;
        match (kept, tags::representation(element.tag)) {
            (Some(kept), Some(representation)) if element.length <= MOST_VALUE_BYTES && is_in_place => {
                let mut bytes = vec![0; element.length as usize];
                self.fill(&mut bytes)?;
                kept.add(element.tag, representation, &mut bytes, encoding.is_big_endian);
                Ok(())
            }
            _ => self.skip(element.length.into()),
        }
    }

    /// Calls `read_item` with the length and the encoding of each item of a sequence.
    fn items(
        &mut self,
        sequence: &Element,
        encoding: Encoding,
        mut read_item: impl FnMut(&mut Self, u32, Encoding) -> Result<()>,
    ) -> Result<()> {
        let is_unknown = sequence.representation == *b"UN";
        let encoding = if is_unknown { Encoding { is_explicit: false, is_big_endian: false } } else { encoding };
        let end = self.end_of(sequence.length);
        while self.position < end {
            let item = self.element(encoding)?;
            match item.tag {
                tags::ITEM => read_item(self, item.length, encoding)?,
                tags::SEQUENCE_END => break,
                _ => return Err(invalid!("it is damaged: a sequence holds something other than items")),
            }
        }
        Ok(())
    }

    fn item(&mut self, length: u32, encoding: Encoding, mut kept: Option<&mut Attributes>, depth: usize) -> Result<()> {
        if depth > MOST_NESTING {
            return Err(Cause::Limit { what: "nested sequences", count: depth as u64, most: MOST_NESTING as u64 });
        }
        if kept.is_none() && length != UNDEFINED_LENGTH {
            return self.skip(length.into());
        }
        let end = self.end_of(length);
        while self.position < end {
            let element = self.element(encoding)?;
            if element.tag == tags::ITEM_END {
                break;
            }
            self.value(&element, encoding, kept.as_deref_mut(), depth)?;
        }
        Ok(())
    }

    fn pixels(&mut self, element: &Element, encoding: Encoding) -> Result<PixelData> {
        if element.length != UNDEFINED_LENGTH {
            // A length beyond the file's end does no harm as long as the frames are there.
            let bytes = self.position..self.end_of(element.length).min(self.length);
            let is_float = element.tag != tags::PIXEL_DATA;
            return Ok(PixelData::Native { bytes, is_float, is_in_words: element.representation == *b"OW" });
        }
        let mut fragments = Vec::new();
        self.items(element, encoding, |parser, length, _| {
            check_frames(fragments.len() as u64)?;
            let starts_frame = matches!(parser.peek(3)?[..], [0xff, 0xd8 | 0x4f, 0xff] | [0, 0, 0]);
            fragments.push(Fragment { bytes: parser.position..parser.position + u64::from(length), starts_frame });
            parser.skip(length.into())
        })?;
        // The first item is a table of offsets, which is often empty.
        Ok(PixelData::Encapsulated(fragments.into_iter().skip(1).collect()))
    }

    fn end_of(&self, length: u32) -> u64 {
        if length == UNDEFINED_LENGTH { u64::MAX } else { self.position + u64::from(length) }
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.advance(bytes.len() as u64)?;
        Ok(self.stream.read_exact(bytes)?)
    }

    fn skip(&mut self, bytes: u64) -> Result<()> {
        self.advance(bytes)?;
        Ok(self.stream.seek_relative(bytes as i64)?)
    }

    fn advance(&mut self, bytes: u64) -> Result<()> {
        self.position += bytes;
        if self.position > self.length { Err(Cause::Truncated("it ends within an element".into())) } else { Ok(()) }
    }

    /// The next bytes, or as many as are left.
    fn peek(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (self.length - self.position).min(count as u64) as usize];
        self.stream.read_exact(&mut bytes)?;
        self.stream.seek_relative(-(bytes.len() as i64))?;
        Ok(bytes)
    }
}

fn is_representation(letters: &[u8]) -> bool {
    letters.iter().all(u8::is_ascii_uppercase)
}

pub(super) fn check_frames(count: u64) -> Result<()> {
    if count > MOST_FRAMES { Err(Cause::Limit { what: "frames", count, most: MOST_FRAMES }) } else { Ok(()) }
}
