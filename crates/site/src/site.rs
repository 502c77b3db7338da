//! The resolved site.

use glam::{DVec3, IVec2, UVec2};
use serde::{Deserialize, Serialize};

use crate::{PixelRect, Screen, SiteError};

/// The most nodes that a site may have.
pub const MAX_NODES: usize = 256;
/// The most pixels along a side of a display.
pub const MAX_SIDE: u32 = 16_384;

/// The installation. One that was loaded has at least one display, and every eye is in front of its screen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// Who the picture is right for.
    pub viewer: Viewer,
    /// In the file's order.
    pub nodes: Vec<Node>,
    /// In the file's order.
    pub displays: Vec<Display>,
    /// Whether frames may overlap.
    pub latency: Latency,
}

/// The person whom the perspective is drawn for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Viewer {
    /// Between the eyes.
    pub position: DVec3,
    /// Along the head's X.
    pub eye_separation: f64,
}

impl Default for Viewer {
    fn default() -> Self {
        Self { position: DVec3::ZERO, eye_separation: 0.064 }
    }
}

impl Viewer {
    /// Where that eye is in the room.
    pub fn eye(&self, eye: Eye) -> DVec3 {
        let side = match eye {
            Eye::Center => 0.0,
            Eye::Left => -0.5,
            Eye::Right => 0.5,
        };
        self.position + DVec3::X * side * self.eye_separation
    }
}

/// The trade between frame rate and delay.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Latency {
    /// A frame is begun while the one before is finished.
    #[default]
    Normal,
    /// One frame at a time.
    Lowest,
}

/// One process that owns one GPU.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// Unique in the site.
    pub name: String,
    /// `None` is the coordinator's machine.
    pub host: Option<String>,
    /// Which of its host's GPUs, from 0. `None` picks the best.
    pub gpu: Option<u32>,
}

/// One window or output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Display {
    /// Unique in the site, and fit to name a folder.
    pub name: String,
    /// Its owner: an index into [`Site::nodes`].
    pub node: usize,
    /// In pixels.
    pub size: UVec2,
    /// Where its window goes.
    pub window: Window,
    /// At least one. Later ones cover earlier ones.
    pub viewports: Vec<Viewport>,
}

/// Where a display's window goes on its host's desktop.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Window {
    /// An ordinary window, laid out with the others like the wall, and shrunk with them to fit.
    #[default]
    Preview,
    /// A borderless window of the display's size, with its top left at that pixel.
    At(IVec2),
    /// The whole of that monitor, counted from 0.
    Monitor(u32),
}

/// A rectangle of a display that shows one projection for one eye.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Viewport {
    /// Within the display, and not empty.
    pub rect: PixelRect,
    /// Whose picture it is.
    pub eye: Eye,
    /// The surface that it lights.
    pub projection: Projection,
}

/// A point of view within the head.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Eye {
    /// Between the eyes.
    #[default]
    Center,
    /// The left eye.
    Left,
    /// The right eye.
    Right,
}

/// The surface that a viewport lights.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Projection {
    /// A flat screen.
    Flat(Screen),
    /// An equidistant dome master.
    Dome {
        /// The full angle that it spans, in degrees.
        aperture: f64,
        /// Degrees from the zenith towards straight ahead.
        tilt: f64,
    },
}

impl Site {
    /// A 2x1 wall of 1280x720 pixels, a metre ahead, with a node per display: the site where none is named.
    pub fn small_wall() -> Self {
        let half_width = 8.0 / 9.0;
        let side = |node: usize, name: &str| {
            let (left, size) = ((node as f64 - 1.0) * half_width, UVec2::new(640, 720));
            let projection = Projection::Flat(Screen {
                lower_left: DVec3::new(left, -0.5, -1.0),
                lower_right: DVec3::new(left + half_width, -0.5, -1.0),
                upper_left: DVec3::new(left, 0.5, -1.0),
            });
            let viewports = vec![Viewport { rect: PixelRect::whole(size), eye: Eye::Center, projection }];
            let display = Display { name: name.into(), node, size, window: Window::Preview, viewports };
            (Node { name: name.into(), host: None, gpu: None }, display)
        };
        let (nodes, displays) = [side(0, "left"), side(1, "right")].into_iter().unzip();
        Self { viewer: Viewer::default(), nodes, displays, latency: Latency::default() }
    }

    /// The same screen as one display.
    pub fn single_screen() -> Self {
        let mut site = Self::small_wall();
        site.nodes.truncate(1);
        site.displays.truncate(1);
        let display = &mut site.displays[0];
        display.size.x *= 2;
        display.viewports[0].rect = PixelRect::whole(display.size);
        if let Projection::Flat(screen) = &mut display.viewports[0].projection {
            screen.lower_right.x = -screen.lower_left.x;
        }
        site
    }

    /// Replaces the nodes by `count` on this machine, at least one, and deals the displays out to them in turn.
    /// Places on other desktops mean nothing here, so every window becomes a preview.
    pub fn make_local(&mut self, count: usize) {
        self.nodes = (0..count).map(|index| Node { name: format!("node{index}"), host: None, gpu: None }).collect();
        for (index, display) in self.displays.iter_mut().enumerate() {
            (display.node, display.window) = (index % count, Window::Preview);
        }
    }

    /// Multiplies every display's size in pixels. No display or viewport shrinks to nothing.
    pub fn scale(&mut self, factor: f64) -> Result<(), SiteError> {
        for display in &mut self.displays {
            let size = (display.size.as_dvec2() * factor).round().as_uvec2().max(UVec2::ONE);
            if size.max_element() > MAX_SIDE {
                return Err(SiteError::ScaledTooLarge { display: display.name.clone(), size });
            }
            for viewport in &mut display.viewports {
                let rect = viewport.rect.resized(display.size, size);
                let min = rect.min().min(size - 1);
                viewport.rect = PixelRect::between(min, rect.end().max(min + 1));
            }
            display.size = size;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaled_viewports_still_tile_their_display() {
        let mut site = Site::small_wall();
        let whole = site.displays[0].viewports[0].clone();
        site.displays[0].viewports = whole.rect.split(0, 321).map(|rect| Viewport { rect, ..whole.clone() }).into();
        site.scale(0.33).unwrap();
        let rects: Vec<[u32; 4]> = site.displays[0].viewports.iter().map(|v| v.rect.into()).collect();
        assert_eq!(rects, [[0, 0, 106, 238], [106, 0, 105, 238]]);
        site.scale(1e-9).unwrap();
        assert!(site.displays[0].viewports.iter().all(|v| v.rect == PixelRect::whole(UVec2::ONE)));
        assert!(site.scale(1e9).unwrap_err().to_string().contains("left"));
    }
}
