//! The XML with which an OME-TIFF file describes its first image: <https://ome-model.readthedocs.io/en/stable/ome-tiff/>.

use std::collections::BTreeMap;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::layout::{Calibration, Dimension, Layout, MOST_LONE_CHANNELS, seconds};
use crate::read::error::{Result, invalid};
use crate::read::tiff_file::{Directory, MOST_PAGES};
use crate::read::volume::millimetres;

const MOST_NAME_LETTERS: usize = 64;

/// The attributes of one element.
#[derive(Default)]
struct Element(BTreeMap<String, String>);

/// Consecutive planes that lie in consecutive pages.
struct Run {
    /// The slice, the channel and the step of its first plane.
    first: [u64; 3],
    page: Option<u64>,
    planes: Option<u64>,
    is_elsewhere: bool,
}

#[derive(Default)]
struct Image {
    pixels: Element,
    channels: Vec<String>,
    runs: Vec<Run>,
    has_others: bool,
}

/// Whether the image has several slices or steps, or `None` if the start of a description is not OME's.
pub(super) fn has_depth(description: &str) -> Option<bool> {
    let image = Image::parse(description)?;
    Some(image.is_deep() || image.are_slices_misnamed())
}

pub(super) fn layout(description: &str, first: &Directory<'_>) -> Option<Result<Layout>> {
    Some(Image::parse(description)?.layout(first))
}

impl Image {
    /// Takes what it can from a description that is cut short.
    fn parse(description: &str) -> Option<Self> {
        let mut reader = Reader::from_str(description);
        let mut own_uuid = None;
        let mut image: Option<Self> = None;
        let mut is_ome = false;
        while let Ok(event) = reader.read_event() {
            let tag = match event {
                Event::Start(tag) | Event::Empty(tag) => tag,
                Event::Eof => break,
                _ => continue,
            };
            match (tag.local_name().as_ref(), &mut image) {
                (b"OME", _) => {
                    is_ome = true;
                    own_uuid = Element::of(&tag).0.remove("UUID");
                }
                _ if !is_ome => break,
                (b"Pixels", None) => image = Some(Self { pixels: Element::of(&tag), ..Self::default() }),
                (b"Pixels", Some(image)) => {
                    image.has_others = true;
                    break;
                }
                (b"Channel", Some(image)) if (image.channels.len() as u64) < MOST_PAGES => {
                    let element = Element::of(&tag);
                    let letters = element.text("Name").unwrap_or("").chars().filter(|letter| !letter.is_control());
                    image.channels.push(letters.take(MOST_NAME_LETTERS).collect());
                }
                (b"TiffData", Some(image)) if (image.runs.len() as u64) < MOST_PAGES => {
                    image.runs.push(Run::of(&Element::of(&tag)));
                }
                (b"UUID", Some(image)) => {
                    let Ok(Event::Text(uuid)) = reader.read_event() else { continue };
                    if let Some((run, own)) = image.runs.last_mut().zip(own_uuid.as_ref()) {
                        run.is_elsewhere = uuid.trim_ascii() != own.as_bytes();
                    }
                }
                _ => {}
            }
        }
        image
    }

    fn is_deep(&self) -> bool {
        self.pixels.size("SizeZ") > 1 || self.pixels.size("SizeT") > 1
    }

    fn are_slices_misnamed(&self) -> bool {
        !self.is_deep() && self.pixels.size("SizeC") > MOST_LONE_CHANNELS && self.channels.iter().all(String::is_empty)
    }

    fn layout(self, first: &Directory<'_>) -> Result<Layout> {
        let pixels = &self.pixels;
        // Its size counts each sample of a pixel as a channel.
        let channels = (pixels.size("SizeC") / first.format().samples.max(1)).max(1);
        let order = pixels.text("DimensionOrder").unwrap_or("XYZCT");
        let mut sizes = [
            ('Z', Dimension::Slice, pixels.size("SizeZ")),
            ('C', Dimension::Channel, channels),
            ('T', Dimension::Time, pixels.size("SizeT")),
        ];
        sizes.sort_by_key(|(letter, ..)| order.find(*letter));
        let interval = pixels.number("TimeIncrement").unwrap_or(1.0);
        let interval = interval * seconds(pixels.text("TimeIncrementUnit").unwrap_or("s"));
        let calibration = self.calibration().unwrap_or_else(|| Calibration::of(first));
        if self.are_slices_misnamed() {
            return Layout::of_slices(channels, calibration);
        }
        let mut layout = Layout::in_order(sizes.map(|(_, dimension, size)| (dimension, size)), interval, calibration)?;

        layout.channels.iter_mut().zip(&self.channels).for_each(|(name, given)| name.clone_from(given));
        if self.has_others {
            layout.warnings.push("it holds several images, and the first is shown".to_owned());
        }
        if !self.runs.is_empty() {
            let pages = self.pages(&layout)?;
            keep_whole_stacks(&mut layout, &pages)?;
        }
        Ok(layout)
    }

    fn calibration(&self) -> Option<Calibration> {
        let micrometres = |axis: char| {
            let unit = self.pixels.text(&format!("PhysicalSize{axis}Unit")).map_or(Some(1e-3), millimetres)?;
            Some(self.pixels.number(&format!("PhysicalSize{axis}"))?.abs() * (unit * 1000.0))
        };
        let width = micrometres('X')?;
        Some(Calibration {
            width,
            height: micrometres('Y').unwrap_or(width),
            depth: micrometres('Z'),
            units: Some(1e-6),
        })
    }

    /// The page of each of the layout's planes, if it is in this file.
    fn pages(&self, layout: &Layout) -> Result<Vec<Option<usize>>> {
        let damaged = || invalid!("its description is damaged: it lists planes that the image does not have");
        let count = layout.pages.len();
        let mut in_order = vec![None; count];
        let mut listed = 0;
        for run in self.runs.iter().filter(|run| !run.is_elsewhere) {
            let [slice, channel, step] = run.first.map(|index| index.min(MOST_PAGES) as usize);
            let start = *layout
                .pages
                .get((step * layout.channels.len() + channel) * layout.slices + slice)
                .ok_or_else(damaged)?;
            let planes = run.planes.or(run.page.map(|_| 1)).unwrap_or(MOST_PAGES).min((count - start) as u64) as usize;
            listed += planes;
            if listed > 2 * count {
                return Err(damaged());
            }
            let first_page = run.page.unwrap_or(0).min(MOST_PAGES) as usize;
            in_order[start..][..planes].iter_mut().zip(first_page..).for_each(|(plane, page)| *plane = Some(page));
        }
        Ok(layout.pages.iter().map(|&plane| in_order[plane]).collect())
    }
}

/// Narrows a layout to the channels and the steps that are in this file. The others may be in files of their own.
fn keep_whole_stacks(layout: &mut Layout, pages: &[Option<usize>]) -> Result<()> {
    let stacks = Vec::from_iter(pages.chunks(layout.slices));
    let all_channels = layout.channels.len();
    let is_whole = |step: usize, channel: usize| stacks[step * all_channels + channel].iter().all(Option::is_some);
    let first = (0..stacks.len()).find(|stack| is_whole(stack / all_channels, stack % all_channels));
    let first =
        first.ok_or_else(|| invalid!("its slices are spread over several files; save them as one with Fiji"))?;
    let channels = Vec::from_iter((0..all_channels).filter(|&channel| is_whole(first / all_channels, channel)));
    let has_channels = |step: &usize| channels.iter().all(|&channel| is_whole(*step, channel));
    let steps = Vec::from_iter((0..stacks.len() / all_channels).filter(has_channels));

    let kept = steps.iter().flat_map(|step| channels.iter().map(move |channel| step * all_channels + channel));
    layout.pages = kept.flat_map(|stack| stacks[stack]).flatten().copied().collect();
    if layout.pages.len() < pages.len() {
        layout.warnings.push("some of its channels or steps are not in this file, and are left out".to_owned());
    }
    layout.channels = channels.iter().map(|&channel| layout.channels[channel].clone()).collect();
    layout.times = if steps.len() > 1 { steps.iter().map(|&step| layout.times[step]).collect() } else { Vec::new() };
    Ok(())
}

impl Run {
    fn of(element: &Element) -> Self {
        Self {
            first: ["FirstZ", "FirstC", "FirstT"].map(|key| element.whole(key).unwrap_or(0)),
            page: element.whole("IFD"),
            planes: element.whole("PlaneCount").or(element.whole("NumPlanes")),
            is_elsewhere: false,
        }
    }
}

impl Element {
    fn of(tag: &BytesStart<'_>) -> Self {
        let mut attributes = tag.attributes();
        let pairs = attributes.with_checks(false).map_while(Result::ok).map(|attribute| {
            let value = String::from_utf8_lossy(&attribute.value);
            let value = quick_xml::escape::unescape(&value).unwrap_or_default().into_owned();
            (String::from_utf8_lossy(attribute.key.as_ref()).into_owned(), value)
        });
        Self(pairs.take(64).collect())
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| value.trim())
    }

    fn whole(&self, key: &str) -> Option<u64> {
        self.text(key)?.parse().ok()
    }

    fn size(&self, key: &str) -> u64 {
        self.whole(key).unwrap_or(1).max(1)
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.text(key)?.parse().ok().filter(|number: &f64| number.is_normal())
    }
}
