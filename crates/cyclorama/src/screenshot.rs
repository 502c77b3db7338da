//! Screenshots: the pictures of all displays in one frame, on their way from the nodes to the application that asked.

use std::collections::BTreeMap;
use std::io::Write;

use cyclorama_site::Site;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use glam::UVec2;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Where a screenshot goes. It is dropped unused if the show ends first, or has only simulated nodes.
pub(crate) type ScreenshotSender = flume::Sender<Result<Vec<DisplayPicture>, MissingDisplay>>;

/// One display's part of a screenshot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DisplayPicture {
    pub name: String,
    /// Where its top left corner lies when the room is unfolded, in pixels from the top left.
    pub position: UVec2,
    pub size: UVec2,
    /// The bytes of red, green and blue, row by row from the top left, as a zlib stream.
    pub pixels: ByteBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("the display \"{0}\" has no picture, because its node is not drawing")]
pub(crate) struct MissingDisplay(String);

/// Makes [`DisplayPicture::pixels`].
pub(crate) fn compress(rgb: &[u8]) -> std::io::Result<ByteBuf> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(rgb)?;
    Ok(encoder.finish()?.into())
}

struct Pending {
    sender: ScreenshotSender,
    /// The pixels that have come, by display.
    pixels: BTreeMap<usize, ByteBuf>,
}

/// The screenshots of the frames in flight, by frame.
#[derive(Default)]
pub(crate) struct Screenshots(BTreeMap<u64, Pending>);

impl Screenshots {
    pub fn expect(&mut self, frame: u64, sender: ScreenshotSender) {
        self.0.insert(frame, Pending { sender, pixels: BTreeMap::new() });
    }

    pub fn add(&mut self, frame: u64, display: usize, pixels: ByteBuf) {
        if let Some(pending) = self.0.get_mut(&frame) {
            pending.pixels.insert(display, pixels);
        }
    }

    /// Call it when a frame has been presented, since nodes send their pixels before they say so.
    pub fn finish(&mut self, frame: u64, site: &Site) {
        for (_, Pending { sender, mut pixels }) in self.0.extract_if(..=frame, |_, _| true) {
            let pictures = site.displays.iter().zip(site.layout()).enumerate().map(|(index, (display, rect))| {
                let pixels = pixels.remove(&index).ok_or_else(|| MissingDisplay(display.name.clone()))?;
                Ok(DisplayPicture { name: display.name.clone(), position: rect.min(), size: rect.size(), pixels })
            });
            sender.try_send(pictures.collect()).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_screenshot_that_lacks_a_display_names_it() {
        let site = Site::small_wall();
        let (sender, receiver) = flume::bounded(1);
        let mut screenshots = Screenshots::default();
        screenshots.expect(7, sender);
        screenshots.add(7, 0, ByteBuf::new());
        screenshots.add(6, 1, ByteBuf::new());
        screenshots.finish(6, &site);
        assert!(receiver.is_empty());
        screenshots.finish(7, &site);
        assert!(receiver.try_recv().unwrap().unwrap_err().to_string().contains("\"right\""));
    }
}
