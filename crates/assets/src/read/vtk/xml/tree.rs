//! The elements of an XML file, up to its appended data, which is no XML.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::read::error::{Cause, Result, invalid};
use crate::read::text::Words;
use crate::read::vtk::dataset::Extent;
use crate::read::vtk::document::without_preamble;
use crate::read::vtk::{maxima, numbers};

/// No element of VTK's has as many. Any more are ignored.
const MOST_ATTRIBUTES: usize = 32;
/// A longer attribute is ignored, unless it lists times or steps.
const MOST_VALUE_BYTES: usize = 4096;

pub(in crate::read::vtk) struct Element<'a> {
    pub name: String,
    attributes: Vec<Attribute>,
    pub children: Vec<Element<'a>>,
    /// The first text directly within it. For `AppendedData`, this is the rest of the file.
    pub text: &'a [u8],
}

struct Attribute {
    key: String,
    value: String,
}

impl<'a> Element<'a> {
    /// The root element. If `bytes` are only the start of a file, it has the elements that begin within them.
    pub fn parse(bytes: &'a [u8], is_whole: bool) -> Result<Self> {
        let bytes = without_preamble(bytes);
        let mut reader = Reader::from_reader(bytes);
        let mut open: Vec<Self> = Vec::new();
        let mut count = 0;
        loop {
            let start = reader.buffer_position() as usize;
            let event = match reader.read_event() {
                Ok(Event::Eof) | Err(_) if !is_whole => break,
                Ok(event) => event,
                Err(error) => {
                    return Err(invalid!("its XML is damaged: {}", cyclorama_files::with_plain_quotes(error)));
                }
            };
            let end = reader.buffer_position() as usize;
            if let Event::Start(tag) | Event::Empty(tag) = &event {
                let element = Self::of(tag)?;
                count += 1 + element.attributes.len();
                maxima::ELEMENTS.check(count)?;
                maxima::NESTING.check(open.len())?;
                open.push(element);
            }
            let is_in_root = open.len() == 1;
            match (event, open.last_mut()) {
                (Event::Start(_), Some(element)) if element.name == "AppendedData" => {
                    element.text = &bytes[end..];
                    break;
                }
                (Event::Text(_), Some(element)) if element.text.is_empty() => {
                    element.text = bytes[start..end].trim_ascii();
                }
                (Event::End(_) | Event::Empty(_), _) if is_in_root => break,
                (Event::End(_) | Event::Empty(_), _) => close(&mut open),
                (Event::Eof, _) => return Err(Cause::Truncated("its XML has no end".to_owned())),
                _ => {}
            }
        }
        while open.len() > 1 {
            close(&mut open);
        }
        open.pop().ok_or_else(|| invalid!("its XML has no elements"))
    }

    fn of(tag: &BytesStart) -> Result<Self> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let name = text(tag.name().as_ref());
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false).take(MOST_ATTRIBUTES) {
            let attribute = attribute.map_err(|_| invalid!("its XML is damaged in the attributes of {name:.40}"))?;
            if attribute.value.len() > MOST_VALUE_BYTES && !attribute.key.as_ref().starts_with(b"Time") {
                continue;
            }
            // Many programs write names without escaping them.
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let value = value.map_or_else(|_| text(&attribute.value), String::from);
            attributes.push(Attribute { key: text(attribute.key.as_ref()), value });
        }
        Ok(Self { name, attributes, children: Vec::new(), text: &[] })
    }

    pub fn children(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// An attribute that is blank counts as absent.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|attribute| attribute.key == key);
        found.map(|attribute| &*attribute.value).filter(|value| !value.trim().is_empty())
    }

    pub fn count(&self, key: &str) -> Result<Option<usize>> {
        let count = self.attribute(key).map(|value| numbers::count(value.trim().as_bytes()));
        count.transpose().map_err(|cause| cause.at(key))
    }

    pub fn numbers<const N: usize>(&self, key: &str) -> Result<Option<[f64; N]>> {
        let numbers = self.attribute(key).map(|value| numbers::several(&mut Words(value.as_bytes())));
        numbers.transpose().map_err(|cause| cause.at(key))
    }

    pub fn extent(&self, key: &str) -> Result<Option<Extent>> {
        self.numbers(key)?.map(Extent::from_ends).transpose()
    }
}

/// Moves the innermost open element into its parent.
fn close(open: &mut Vec<Element>) {
    if let (Some(element), Some(parent)) = (open.pop(), open.last_mut()) {
        parent.children.push(element);
    }
}
