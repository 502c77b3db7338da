//! Checks that keep the `e57` crate from filling the memory or the stack.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};

use cyclorama_files::InputFile;
use quick_xml::events::Event;

use crate::read::error::{Cause, Result, invalid};
use crate::read::limits::Limit;
use crate::read::survey::section::Section;

const XML_BYTES: Limit = Limit { what: "bytes of XML", most: 32 << 20 };
const XML_DEPTH: Limit = Limit { what: "levels of nested XML", most: 64 };
const XML_ITEMS: Limit = Limit { what: "tags and texts in the XML", most: 2_000_000 };
/// The parser compares each attribute and each namespace with all the others of its element.
const XML_ATTRIBUTES: Limit = Limit { what: "attributes of one XML element", most: 64 };
const XML_NAMESPACES: Limit = Limit { what: "XML namespaces", most: 256 };

pub(super) fn check_header(file: &InputFile) -> Result<()> {
    const HEADER_BYTES: u64 = 48;
    if !b"ASTM-E57".starts_with(&file.read(0..8)?) {
        return Err(invalid!("it is not an E57 file: it does not begin with ASTM-E57"));
    }
    if file.bytes() < HEADER_BYTES {
        return Err(Cause::Truncated("it ends in its header".into()));
    }
    let header = e57::Header::read(&mut Section::whole(file))?;
    if file.bytes() < header.phys_length {
        return Err(Cause::Truncated(format!("it has {} of its {} bytes", file.bytes(), header.phys_length)));
    }
    XML_BYTES.check(header.xml_length)
}

/// The crate's parser calls itself for each nested element.
pub(super) fn check_xml(xml: &[u8]) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(xml);
    let mut depth: u64 = 0;
    let mut namespaces = 0;
    for items in 1.. {
        XML_ITEMS.check(items)?;
        let event = reader.read_event().map_err(|error| invalid!("its XML is damaged: {error}"))?;
        if let Event::Start(element) | Event::Empty(element) = &event {
            for (count, attribute) in (1..).zip(element.attributes().with_checks(false)) {
                XML_ATTRIBUTES.check(count)?;
                namespaces +=
                    u64::from(attribute.is_ok_and(|attribute| attribute.key.as_namespace_binding().is_some()));
            }
            XML_NAMESPACES.check(namespaces)?;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof => break,
            _ => {}
        }
        XML_DEPTH.check(depth)?;
    }
    Ok(())
}

/// A stream that gives only as much as it is allowed to.
///
/// Each attribute of a scan is stored on its own. While one of them is missing, the crate unpacks and keeps all the others.
pub(super) struct Metered<'a> {
    pub inner: Section<'a>,
    pub allowed_bits: &'a Cell<u64>,
}

impl Read for Metered<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(bytes)?;
        let left = self.allowed_bits.get().checked_sub(8 * count as u64);
        self.allowed_bits.set(left.ok_or_else(|| io::Error::other("the data does not add up to whole points"))?);
        Ok(count)
    }
}

impl Seek for Metered<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
