//! The header of a PLY file: which elements follow, and what each record holds.

use crate::read::error::{Cause, Result, invalid};
use crate::read::limits;
use crate::read::text::{self, Words, quoted};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Ascii,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    fn named(name: &[u8]) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_slice() {
            b"char" | b"int8" => Self::I8,
            b"uchar" | b"uint8" => Self::U8,
            b"short" | b"int16" => Self::I16,
            b"ushort" | b"uint16" => Self::U16,
            b"int" | b"int32" => Self::I32,
            b"uint" | b"uint32" => Self::U32,
            b"int64" => Self::I64,
            b"uint64" => Self::U64,
            b"float" | b"float32" => Self::F32,
            b"double" | b"float64" => Self::F64,
            _ => return Err(invalid!("{} is not a type of PLY", quoted(name))),
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

pub(super) struct Property {
    /// In lower case.
    pub name: String,
    pub scalar: Scalar,
    /// The type of its length, if it is a list.
    pub length: Option<Scalar>,
}

pub(super) struct Element {
    /// In lower case.
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

impl Element {
    /// The first scalar property that has one of these names.
    pub fn scalar(&self, names: &[&str]) -> Option<usize> {
        self.properties.iter().position(|property| property.length.is_none() && names.contains(&&*property.name))
    }

    /// The first list property that has one of these names.
    pub fn list(&self, names: &[&str]) -> Option<usize> {
        self.properties.iter().position(|property| property.length.is_some() && names.contains(&&*property.name))
    }
}

pub(super) struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    /// From MeshLab's `comment TextureFile NAME`.
    pub textures: Vec<String>,
}

/// The header and the body, if a line ends the header.
pub(super) fn split(file: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut lines = text::lines(file).take(limits::HEADER_LINES.most as usize + 2);
    let last = lines.find(|line| line.eq_ignore_ascii_case(b"end_header"))?;
    let (head, rest) = file.split_at(text::offset_in(file, last) + last.len());
    let padding = rest.iter().take_while(|byte| b" \t".contains(byte)).count();
    // Where lines end in a carriage return alone, a line feed after the header is the first byte of the body.
    let has_line_feeds = head.iter().rfind(|byte| b"\r\n".contains(byte)) == Some(&b'\n');
    let line_end = if has_line_feeds && rest[padding..].starts_with(b"\r\n") { 2 } else { 1 };
    Some((head, &rest[rest.len().min(padding + line_end)..]))
}

impl Header {
    /// Reads the header at the start of decoded text.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let mut lines = text::lines(file);
        if !lines.next().is_some_and(|line| line.eq_ignore_ascii_case(b"ply")) {
            return Err(invalid!("it is not a PLY file: its first line is not \"ply\""));
        }
        let mut header = Self { encoding: Encoding::Ascii, elements: Vec::new(), textures: Vec::new() };
        for (number, line) in lines.enumerate() {
            limits::HEADER_LINES.check(number as u64)?;
            if line.eq_ignore_ascii_case(b"end_header") {
                header.elements.retain(|element| element.count > 0 && !element.properties.is_empty());
                return Ok(header);
            }
            // Without a line end, what looks like a misspelling is a cut.
            if text::offset_in(file, line) + line.len() < file.len() {
                header.add(Words(line)).map_err(|cause| text::at_line(cause, file, line))?;
            }
        }
        Err(Cause::Truncated("the header has no end_header".into()))
    }

    fn add(&mut self, mut words: Words) -> Result<()> {
        let mut word = || words.next().unwrap_or_default();
        let name = |word: &[u8]| String::from_utf8_lossy(word).to_lowercase().escape_debug().to_string();
        match word().to_ascii_lowercase().as_slice() {
            b"format" => {
                self.encoding = match word().to_ascii_lowercase().as_slice() {
                    b"ascii" => Encoding::Ascii,
                    b"binary_little_endian" => Encoding::LittleEndian,
                    b"binary_big_endian" => Encoding::BigEndian,
                    other => return Err(invalid!("{} is not a format of PLY", quoted(other))),
                }
            }
            b"element" => {
                let (name, count) = (name(word()), text::integer(word())?);
                let count = usize::try_from(count).map_err(|_| invalid!("element {name} has the count {count}"))?;
                self.elements.push(Element { name, count, properties: Vec::new() });
            }
            b"property" => {
                let element =
                    self.elements.last_mut().ok_or_else(|| invalid!("a property comes before any element"))?;
                let (length, scalar) = match word() {
                    list if list.eq_ignore_ascii_case(b"list") => (Some(Scalar::named(word())?), word()),
                    scalar => (None, scalar),
                };
                element.properties.push(Property { scalar: Scalar::named(scalar)?, length, name: name(word()) });
            }
            b"comment" if word().eq_ignore_ascii_case(b"TextureFile") => {
                self.textures.push(text::name(words.0.trim_ascii()));
            }
            // Comments and obj_info, and the bare credit lines of old exporters.
            _ => {}
        }
        Ok(())
    }

    /// After this, nothing that is sized by a count is out of proportion to the file.
    pub fn check_counts(&self, body_bytes: usize) -> Result<()> {
        let is_ascii = self.encoding == Encoding::Ascii;
        // A value in text takes a digit and a space, but for the last.
        let mut left = body_bytes + usize::from(is_ascii);
        for Element { name, count, properties } in &self.elements {
            let least =
                |property: &Property| if is_ascii { 2 } else { property.length.unwrap_or(property.scalar).size() };
            let needed = count.saturating_mul(properties.iter().map(least).sum());
            left = left.checked_sub(needed).ok_or_else(|| {
                let promise = format!("its header promises {count} {name} records");
                Cause::Truncated(format!("{promise}, too many for {body_bytes} bytes"))
            })?;
        }
        Ok(())
    }
}
