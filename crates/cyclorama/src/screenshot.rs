//! Screenshots: the pictures of all displays in one frame, on their way from the nodes to the application that asked.

use std::collections::BTreeMap;

use cyclorama_site::Site;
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
pub(crate) struct MissingDisplay(pub String);

struct Pending {
    sender: ScreenshotSender,
    /// The pixels that have come, by display.
    pixels: BTreeMap<usize, ByteBuf>,
    is_presented: bool,
}

/// The screenshots that are under way, by frame. A node with windows compresses its pixels beside its frames, so those
/// may come after their frame has been presented.
#[derive(Default)]
pub(crate) struct Screenshots(BTreeMap<u64, Pending>);

impl Screenshots {
    pub fn expect(&mut self, frame: u64, sender: ScreenshotSender) {
        self.0.insert(frame, Pending { sender, pixels: BTreeMap::new(), is_presented: false });
    }

    pub fn add(&mut self, frame: u64, display: usize, pixels: ByteBuf, site: &Site) {
        if let Some(pending) = self.0.get_mut(&frame) {
            pending.pixels.insert(display, pixels);
            if pending.is_presented && pending.pixels.len() == site.displays.len() {
                self.deliver(frame, site);
            }
        }
    }

    /// Call it when a frame is over. `has_presented` says whether a node took part in it to the end.
    pub fn finish(&mut self, frame: u64, site: &Site, has_presented: impl Fn(usize) -> bool) {
        // Whoever waits for a screenshot gives up in time, should a node be lost before it has sent its pixels.
        self.0.retain(|_, pending| !pending.sender.is_disconnected());
        let Some(pending) = self.0.get_mut(&frame) else { return };
        pending.is_presented = true;
        let mut displays = site.displays.iter().enumerate();
        if !displays.any(|(index, display)| !pending.pixels.contains_key(&index) && has_presented(display.node)) {
            self.deliver(frame, site);
        } else if let Some(lost) = site.displays.iter().find(|display| !has_presented(display.node)) {
            pending.sender.try_send(Err(MissingDisplay(lost.name.clone()))).ok();
            self.0.remove(&frame);
        }
    }

    fn deliver(&mut self, frame: u64, site: &Site) {
        let Some(Pending { sender, mut pixels, .. }) = self.0.remove(&frame) else { return };
        let pictures = site.displays.iter().zip(site.layout()).enumerate().map(|(index, (display, rect))| {
            let pixels = pixels.remove(&index).ok_or_else(|| MissingDisplay(display.name.clone()))?;
            Ok(DisplayPicture { name: display.name.clone(), position: rect.min(), size: rect.size(), pixels })
        });
        sender.try_send(pictures.collect()).ok();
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
        screenshots.add(6, 1, ByteBuf::new(), &site);
        screenshots.finish(6, &site, |_| true);
        assert!(receiver.is_empty());
        screenshots.finish(7, &site, |node| node == 0);
        assert!(receiver.try_recv().unwrap().unwrap_err().to_string().contains("\"right\""));
    }

    #[test]
    fn pixels_may_come_after_their_frame_is_over() {
        let site = Site::small_wall();
        let (sender, receiver) = flume::bounded(1);
        let mut screenshots = Screenshots::default();
        screenshots.expect(7, sender);
        screenshots.add(7, 0, ByteBuf::new(), &site);
        screenshots.finish(7, &site, |_| true);
        screenshots.finish(8, &site, |_| true);
        assert!(receiver.is_empty());
        screenshots.add(7, 1, ByteBuf::new(), &site);
        assert_eq!(receiver.try_recv().unwrap().unwrap().len(), 2);
    }
}
