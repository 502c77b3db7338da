//! A site as an importer gathers it, and what every format needs done to make it whole.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::{DVec2, UVec2};

use super::notes::Notes;
use super::syntax::{Entry, Fault, Result};
use super::{Reading, seating};
use crate::site::{MAX_METRES, MAX_VIEWPORTS, is_near};
use crate::{
    Choice, Display, MAX_NODES, MAX_SIDE, Node, PixelRect, Projection, Screen, Site, SiteError, Stereo, Tile, Tracker,
    TrackerSource, Viewer, Viewport,
};

pub const QUAD_BUFFERS: &str = "it asks for quad-buffered stereo; that needs a workstation GPU, and without one the \
    eyes take turns frame by frame";
const ASSUMED_MONITOR: DVec2 = DVec2::new(1920.0, 1080.0);

pub struct Draft {
    pub site: Site,
    pub notes: Notes,
    folder: PathBuf,
    /// Of each display's viewports.
    origins: Vec<Vec<Origin>>,
    viewports: usize,
    /// Each kind's names so far.
    names: HashSet<(&'static str, String)>,
}

/// Where a viewport is written, and whether its surface is.
pub struct Origin {
    pub span: Range<usize>,
    pub has_surface: bool,
}

/// A viewport before it is fitted to its display.
#[derive(Clone)]
pub struct Part {
    /// In fractions of the display.
    pub area: Tile,
    pub projection: Option<Projection>,
    /// All but its rectangle and projection.
    pub viewport: Viewport,
    pub span: Range<usize>,
}

impl Part {
    pub fn new(at: &Entry, area: Tile, projection: Option<Projection>, viewer: usize) -> Self {
        let viewport = Viewport::new(PixelRect::default(), Projection::Flat(centred(DVec2::ONE, 1.0)));
        Self { area, projection, viewport: Viewport { viewer, ..viewport }, span: at.span.clone() }
    }
}

/// A screen of `size` straight ahead of the origin.
pub fn centred(size: DVec2, distance: f64) -> Screen {
    let corner = |x: f64, y: f64| (size * DVec2::new(x, y) / 2.0).extend(-distance);
    Screen { lower_left: corner(-1.0, -1.0), lower_right: corner(1.0, -1.0), upper_left: corner(-1.0, 1.0) }
}

/// A rectangle in fractions that count from the bottom left.
pub fn from_bottom([x, y, width, height]: [f64; 4]) -> Tile {
    Tile { min: DVec2::new(x, 1.0 - y - height), size: DVec2::new(width, height) }
}

/// The part of `whole` that `part` covers, in fractions of `whole`.
pub fn coverage(whole: Tile, part: Tile) -> Option<Tile> {
    let (min, end) = (whole.min.max(part.min), whole.at(DVec2::ONE).min(part.at(DVec2::ONE)));
    let size = end - min;
    (size.min_element() > 1e-9).then(|| Tile { min: (min - whole.min) / whole.size, size: size / whole.size })
}

/// Whether the eyes must be swapped for a system that counts rows from the bottom, and gives the left eye the bottom
/// left pixel. We give it the top left one.
pub fn swaps_from_bottom(display: &Display) -> bool {
    matches!(display.stereo, Stereo::Rows | Stereo::Checkerboard) && display.size.y.is_multiple_of(2)
}

/// A sensor of the VRPN device at `address`, which is `device@server`.
pub fn vrpn(address: &Entry, sensor: u32) -> Result<Tracker> {
    let parts = address.text().split_once('@').filter(|(device, server)| !device.is_empty() && !server.is_empty());
    let (device, server) = parts.ok_or_else(|| address.fault("a VRPN address is such as Tracker0@host"))?;
    let server = server.rsplit("://").next().unwrap_or(server);
    Ok(Tracker::new(TrackerSource::Vrpn { device: device.into(), server: server.into(), sensor }))
}

impl Draft {
    pub fn new(path: &Path, text: &str) -> Self {
        let (mut notes, mut site) = (Notes::default(), Site::new(Vec::new(), Vec::new()));
        notes.add_source(path.display().to_string(), text);
        site.viewers.clear();
        let folder = path.parent().unwrap_or(Path::new("")).into();
        Self { site, notes, folder, origins: Vec::new(), viewports: 0, names: HashSet::new() }
    }

    /// A file that the site's file names.
    pub fn locate(&self, written: &str) -> PathBuf {
        crate::files::locate(&self.folder, written)
    }

    /// The size of a monitor that the file does not measure.
    pub fn assume_monitor(&mut self, at: &Entry) -> DVec2 {
        let DVec2 { x, y } = ASSUMED_MONITOR;
        self.notes.warn(at, format!("the monitor's size is not given, so {x}x{y} pixels are assumed"));
        ASSUMED_MONITOR
    }

    /// The nearest to `wanted` that can name a folder, and that nothing else of its kind has.
    fn name(&mut self, kind: &'static str, wanted: &str) -> String {
        let plain = plain_name(wanted).unwrap_or(kind.into());
        let numbered = (2..).map(|number| format!("{plain}-{number}"));
        let mut names = [plain.clone()].into_iter().chain(numbered);
        names.find(|name| self.names.insert((kind, name.clone()))).unwrap_or_default()
    }

    /// Viewers that differ only in name are one. A negative eye separation swaps the eyes.
    pub fn viewer(&mut self, at: &Entry, viewer: Viewer) -> Result<usize> {
        let same = |known: &Viewer| Viewer { name: viewer.name.clone(), ..known.clone() } == viewer;
        if let Some(index) = self.site.viewers.iter().position(same) {
            return Ok(index);
        }
        if self.site.viewers.len() == MAX_NODES {
            return Err(at.fault(format!("a site may have {MAX_NODES} viewers at most")));
        }
        if !(0.0..MAX_METRES).contains(&viewer.eye_separation.abs()) || !is_near(viewer.position) {
            return Err(at.fault("the viewer's place or the distance between the eyes is out of range"));
        }
        let name = self.name("viewer", &viewer.name);
        self.site.viewers.push(Viewer { name, ..viewer });
        Ok(self.site.viewers.len() - 1)
    }

    /// A node on `host`. Without a name it takes its host's.
    pub fn node(&mut self, at: &Entry, name: Option<&str>, host: Option<&str>, gpu: Option<u32>) -> Result<usize> {
        if self.site.nodes.len() == MAX_NODES {
            return Err(at.fault(format!("a site may have {MAX_NODES} nodes at most")));
        }
        let is_here = |host: &str| {
            host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        };
        let host = host.filter(|host| !is_here(host)).and_then(plain_name);
        let name = self.name("node", name.or(host.as_deref()).unwrap_or_default());
        self.site.nodes.push(Node { host, gpu: gpu.map(Choice::Number), ..Node::new(name) });
        Ok(self.site.nodes.len() - 1)
    }

    /// A display of `node` to be filled in and added. Without a name it takes its node's.
    pub fn display(&self, at: &Entry, name: Option<&str>, node: usize, size: DVec2) -> Result<Display> {
        let size = size.round();
        if size.min_element() < 1.0 || size.max_element() > f64::from(MAX_SIDE) || !size.is_finite() {
            let found = format!("{}x{}", size.x, size.y);
            return Err(at.fault(format!("each side of a window needs 1 to {MAX_SIDE} pixels, and this is {found}")));
        }
        Ok(Display::new(name.unwrap_or(&self.site.nodes[node].name), node, size.as_uvec2(), Vec::new()))
    }

    /// Adds a display, unless none of its parts is in sight.
    pub fn add(&mut self, at: &Entry, mut display: Display, parts: Vec<Part>) -> Result<()> {
        self.viewports += parts.len();
        if self.viewports > MAX_VIEWPORTS {
            return Err(at.fault(format!("a site may have {MAX_VIEWPORTS} viewports at most")));
        }
        let (size, mut origins) = (display.size.as_dvec2(), Vec::new());
        for Part { area, projection, mut viewport, span } in parts {
            let [min, end] = [DVec2::ZERO, DVec2::ONE].map(|corner| (area.at(corner) * size).round());
            viewport.rect = PixelRect::between(min.as_uvec2(), end.as_uvec2().min(display.size));
            let Some(shown) = coverage(Tile { min, size: end - min }, Tile { min: DVec2::ZERO, size }) else {
                self.notes.add(Fault::new(span, "a viewport has no pixel in its window, and is left out"));
                continue;
            };
            viewport.projection = projection.map_or(viewport.projection, |projection| projection.tile(shown));
            display.viewports.push(viewport);
            origins.push(Origin { span, has_surface: projection.is_some() });
        }
        if !origins.is_empty() {
            if display.stereo == Stereo::QuadBuffer {
                self.notes.warn(at, QUAD_BUFFERS);
            }
            display.name = self.name("display", &display.name);
            self.site.displays.push(display);
            self.origins.push(origins);
        }
        Ok(())
    }

    /// Our eye separations are positive, so what a viewer with a negative one sees goes to the other eye.
    fn swap_crossed_eyes(&mut self) {
        let viewers = &mut self.site.viewers;
        for display in &mut self.site.displays {
            let mut is_crossed = false;
            for viewport in display.viewports.iter_mut().filter(|of| viewers[of.viewer].eye_separation < 0.0) {
                viewport.eye = viewport.eye.other();
                is_crossed = true;
            }
            display.swap_eyes ^= is_crossed && display.stereo != Stereo::Off;
        }
        viewers.iter_mut().for_each(|viewer| viewer.eye_separation = viewer.eye_separation.abs());
    }

    /// `outcome` is the importer's.
    pub fn finish(mut self, outcome: Result<()>) -> std::result::Result<Reading, SiteError> {
        self.swap_crossed_eyes();
        self.site.present_barrier &= self.site.vsync;
        let outcome = outcome.and_then(|()| match self.site.displays.is_empty() {
            true => Err(Fault::new(0..0, "no display: no window of the file shows the scene")),
            false => seating::seat(&mut self.site, &self.origins, &mut self.notes),
        });
        outcome.map_err(|fault| self.notes.error(fault))?;
        let site = self.site.checked().map_err(|error| self.notes.error(Fault::new(0..0, error.to_string())))?;
        Ok(Reading { site, warnings: self.notes.warnings(), left_out: self.notes.left_out() })
    }
}

/// A number of pixels to draw, within what a GPU can.
pub fn pixels(size: DVec2) -> UVec2 {
    size.round().as_uvec2().clamp(UVec2::ONE, UVec2::splat(MAX_SIDE))
}

fn plain_name(wanted: &str) -> Option<String> {
    let name = wanted[..wanted.floor_char_boundary(80)].replace(|c: char| c.is_control() || c == '/' || c == '\\', "-");
    Some(name.trim().to_owned()).filter(|name| !matches!(name.as_str(), "" | "." | ".."))
}
