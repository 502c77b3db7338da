//! From pipes, windows and channels to nodes, displays and viewports.

use glam::DVec2;

use super::{Config, Destinations, WHOLE};
use crate::import::draft::{Draft, Part, QUAD_BUFFERS, coverage, from_bottom};
use crate::import::syntax::{Entry, Result};
use crate::{Choice, Eye, Projection, Stereo, Tile, Window};

impl<'a> Config<'a> {
    fn is_offscreen(&self, window: &'a Entry) -> bool {
        let (block, names) = self.setting(window, "WINDOW_IATTR", "hint_drawable");
        block.word(&names).is_some_and(|drawable| ["FBO", "pbuffer", "OFF"].iter().any(|off| drawable.starts_with(off)))
    }

    pub(super) fn displays(&self, draft: &mut Draft) -> Result<()> {
        let mut rest = self.channels.as_slice();
        let windows: Vec<(&Entry, &[Destinations])> = self
            .windows()
            .map(|window| (window, rest.split_off(..window.all("channel").count()).unwrap_or_default()))
            .collect();
        let is_used = |channels: &[Destinations]| channels.iter().any(|(_, destinations)| !destinations.is_empty());
        let any_on_screen = windows.iter().any(|&(window, channels)| is_used(channels) && !self.is_offscreen(window));
        let mut windows = windows.into_iter();
        for machine in self.entry.all("appNode|node") {
            let connected = machine.all("connection").next().and_then(|connection| connection.word("hostname"));
            let host = machine.word("host").or(connected);
            for pipe in machine.all("pipe") {
                let (port, device) = (pipe.index("port")?, pipe.index("device")?);
                let node = draft.node(
                    pipe,
                    machine.word("name").or(pipe.word("name").filter(|_| host.is_none())),
                    host,
                    device,
                )?;
                pipe.skip("name");
                draft.site.nodes[node].desktop =
                    port.or(device).map(|_| format!(":{}.{}", port.unwrap_or(0), device.unwrap_or(0)));
                for (window, channels) in windows.by_ref().take(pipe.all("window").count()) {
                    if !is_used(channels) || any_on_screen && self.is_offscreen(window) {
                        window.skip_all();
                        continue;
                    }
                    self.display(pipe, window, channels, node, draft)?;
                }
            }
        }
        Ok(())
    }

    fn display(
        &self,
        pipe: &Entry,
        window: &'a Entry,
        channels: &[Destinations],
        node: usize,
        draft: &mut Draft,
    ) -> Result<()> {
        if self.is_offscreen(window) {
            draft.notes.warn(window, "the file has only offscreen windows, so they are taken for displays");
        }
        let [left, top, width, height] = pipe.numbers_or("viewport", [0.0; 4])?;
        let is_full = self.hint(window, "hint_fullscreen", false)?;
        let rect = Some(window.numbers_or("viewport", WHOLE)?).filter(|_| !is_full).unwrap_or(WHOLE);
        let unit = match DVec2::new(width, height) {
            _ if is_in_pixels(rect) => DVec2::ONE,
            monitor if monitor.min_element() > 0.0 => monitor,
            _ => draft.assume_monitor(window),
        };
        let mut display = draft.display(window, window.word("name"), node, DVec2::from_slice(&rect[2..]) * unit)?;
        display.window = match (is_full, self.hint(window, "hint_decoration", true)?) {
            (true, _) if [left, top] == [0.0; 2] => Window::Monitor(Choice::Number(0)),
            (false, true) => Window::Preview,
            _ => Window::At((DVec2::new(left, top) + DVec2::from_slice(&rect) * unit).round().as_ivec2()),
        };
        draft.site.vsync &= self.hint(window, "hint_swapsync", true)?;
        let has_quad_buffers = self.hint(window, "hint_stereo", false)?;

        let (mut parts, mut packed) = (Vec::new(), Vec::new());
        for (channel, destinations) in channels {
            let mut rect = channel.numbers_or("viewport", WHOLE)?;
            if is_in_pixels(rect) {
                rect = std::array::from_fn(|index| rect[index] / f64::from(display.size[index % 2]));
            }
            for destination in destinations {
                let Some(eyes) = destination.output.shows(destination.stereo) else { continue };
                let (area, surface) = (from_bottom(rect).tile(destination.area), destination.surface);
                let projection = surface.map(|surface| Projection::Flat(surface.screen));
                let mut part = Part::new(destination.at, area, projection, destination.viewer);
                part.viewport.head_mounted = surface.is_some_and(|surface| surface.head_mounted);
                match eyes {
                    Some(eye) => {
                        part.viewport.eye = eye;
                        parts.push(part);
                    }
                    None => packed.push((part, &destination.output)),
                }
            }
        }
        // A display packs all of its viewports or none, and passive ones must not be packed.
        let passive: Vec<Tile> = parts.iter().filter(|part| part.viewport.eye != Eye::Center).map(|p| p.area).collect();
        for (part, output) in packed {
            if passive.is_empty() {
                (display.stereo, display.swap_eyes) = output.packing(self.global, has_quad_buffers);
            } else if passive.iter().any(|&area| coverage(area, part.area).is_some()) {
                draft.notes.warn(window, "a channel that would cover the window's passive stereo is left out");
                continue;
            }
            parts.push(part);
        }
        if has_quad_buffers && display.stereo != Stereo::QuadBuffer {
            let asked = QUAD_BUFFERS.split(';').next().unwrap_or_default();
            draft.notes.warn(window, format!("{asked}; none of its views uses them at the start"));
        }
        draft.add(window, display, parts)
    }
}

fn is_in_pixels([_, _, width, height]: [f64; 4]) -> bool {
    width > 1.0 || height > 1.0
}
