//! The resolved site.

use glam::{DVec3, UVec2};
use serde::{Deserialize, Serialize};

use crate::{Display, PixelRect, Projection, Screen, SiteError, Tracker, Viewer, Viewport, Window};

/// The most nodes that a site may have.
pub const MAX_NODES: usize = 256;
/// The most pixels along a side of a display.
pub const MAX_SIDE: u32 = 16_384;
pub(crate) const MAX_VIEWPORTS: usize = 4096;
/// Beyond this, single precision on the GPU no longer resolves a pixel.
pub(crate) const MAX_METRES: f64 = 1e6;

/// Whether a point is where a room could be.
pub(crate) fn is_near(point: DVec3) -> bool {
    point.abs().cmple(DVec3::splat(MAX_METRES)).all()
}

/// The installation. One that was loaded has at least one display, and every eye at rest is in front of its screen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// At least one. The first one navigates.
    pub viewers: Vec<Viewer>,
    /// The tracker of the pointer in the first viewer's hand.
    pub wand: Option<Tracker>,
    /// In the file's order.
    pub nodes: Vec<Node>,
    /// In the file's order.
    pub displays: Vec<Display>,
    /// Whether frames may overlap.
    pub latency: Latency,
    /// Whether pictures change at the monitors' refresh.
    pub vsync: bool,
    /// Whether the GPUs' hardware is to hold each picture back until all windows have theirs. It needs `vsync`.
    #[serde(default)]
    pub present_barrier: bool,
    /// Where the sound of films is played.
    #[serde(default)]
    pub sound: crate::Sound,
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
    /// Which of its host's GPUs: by number, by a part of its name, or by PCI address. `None` picks the best.
    pub gpu: Option<Choice>,
    /// The X11 display, such as `:0.1`, or the Wayland socket, such as `wayland-1`, that its windows open on.
    pub desktop: Option<String>,
}

impl Node {
    /// On the coordinator's machine, with the best GPU.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), host: None, gpu: None, desktop: None }
    }
}

/// One of a host's GPUs or monitors.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a whole number from 0, or a name in quotes")]
pub enum Choice {
    /// Counted from 0.
    Number(u32),
    /// As the system calls it.
    Name(String),
}

impl std::fmt::Display for Choice {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Name(name) => write!(out, "\"{name}\""),
        }
    }
}

impl Site {
    /// With one viewer at the origin. It is not checked.
    pub fn new(nodes: Vec<Node>, displays: Vec<Display>) -> Self {
        Self {
            viewers: vec![Viewer::default()],
            wand: None,
            nodes,
            displays,
            latency: Latency::default(),
            vsync: true,
            present_barrier: false,
            sound: crate::Sound::default(),
        }
    }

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
            (Node::new(name), Display::new(name, node, size, vec![Viewport::new(PixelRect::whole(size), projection)]))
        };
        let (nodes, displays) = [side(0, "left"), side(1, "right")].into_iter().unzip();
        Self::new(nodes, displays)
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

    /// One display of that size, a metre ahead. Its shorter side spans what the [small wall's](Self::small_wall) does,
    /// which is 53 degrees, unless its longer side would then span more than 90 degrees.
    pub fn of_size(size: UVec2) -> Self {
        let metres_per_px = (1.0 / f64::from(size.min_element())).min(2.0 / f64::from(size.max_element()));
        let half = size.as_dvec2() * metres_per_px / 2.0;
        let projection = Projection::Flat(Screen {
            lower_left: DVec3::new(-half.x, -half.y, -1.0),
            lower_right: DVec3::new(half.x, -half.y, -1.0),
            upper_left: DVec3::new(-half.x, half.y, -1.0),
        });
        let display = Display::new("main", 0, size, vec![Viewport::new(PixelRect::whole(size), projection)]);
        Self::new(vec![Node::new("main")], vec![display])
    }

    /// Replaces the nodes by `count` on this machine, at least one, and deals the displays out to them in turn.
    /// Places on other desktops mean nothing here, so every window becomes a preview.
    pub fn make_local(&mut self, count: usize) {
        self.nodes = (0..count).map(|index| Node::new(format!("node{index}"))).collect();
        if self.sound.host.is_some() {
            self.sound = crate::Sound::default();
        }
        for (index, display) in self.displays.iter_mut().enumerate() {
            (display.node, display.window) = (index % count, Window::Preview);
        }
    }

    /// The trackers of the heads and of the wand.
    pub fn trackers_mut(&mut self) -> impl Iterator<Item = &mut Option<Tracker>> {
        self.viewers.iter_mut().map(|viewer| &mut viewer.tracker).chain([&mut self.wand])
    }

    /// Multiplies every display's size in pixels. No display or viewport shrinks to nothing.
    pub fn scale(&mut self, factor: f64) -> Result<(), SiteError> {
        let scaled = |size: UVec2| (size.as_dvec2() * factor).round().as_uvec2().max(UVec2::ONE);
        for display in &mut self.displays {
            let size = scaled(display.size);
            if size.max_element() > MAX_SIDE {
                return Err(SiteError::ScaledTooLarge { display: display.name.clone(), size });
            }
            for viewport in &mut display.viewports {
                let rect = viewport.rect.resized(display.size, size);
                let min = rect.min().min(size - 1);
                viewport.rect = PixelRect::between(min, rect.end().max(min + 1));
                viewport.resolution = viewport.resolution.map(|drawn| scaled(drawn).min(UVec2::splat(MAX_SIDE)));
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
