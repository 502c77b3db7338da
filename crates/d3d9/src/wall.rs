//! A site as one flat picture, and the settings that go with it.

use std::env::var;
use std::path::PathBuf;

use cyclorama_site::{Correction, Display, MAX_SIDE, PixelRect, Projection, Screen, Site, Stereo, Window};

use crate::rect::Rect;

const MAX_TILES: usize = 20;
/// How far a screen's edges may turn from the first screen's, in radians, and leave its plane, as a share of the
/// viewer's distance: room for a tape measure's errors.
const TOLERANCE: f64 = 0.02;

/// A display's place in the wall.
pub struct Tile {
    pub name: String,
    /// In the wall's pixels.
    pub place: Rect,
    pub size: [u32; 2],
    pub window: Window,
    /// Where it lies when the displays are set side by side.
    pub unfolded: Rect,
    /// How far its eye is to the right of the program's camera, in the program's units.
    pub eye: f32,
}

pub struct Wall {
    /// The bounds of all screens, bezels included, in pixels of the finest display.
    pub size: [u32; 2],
    pub tiles: Vec<Tile>,
    /// From the viewer to the screens, in the program's units.
    pub distance: f32,
    pub vsync: bool,
    /// Whether projection matrices are looked for among the constants, and vertex shaders are left as they are.
    pub by_constants: bool,
}

impl Wall {
    /// `None` if there is no site file, and the cause if there is a wrong one.
    pub fn find() -> Result<Option<Self>, String> {
        let named = std::env::var_os("CYCLORAMA_SITE").filter(|path| !path.is_empty()).map(PathBuf::from);
        let beside = Some(crate::exports::folder().join("cyclorama.toml")).filter(|path| path.exists());
        let Some(path) = named.or(beside) else {
            // Notepad adds that ending, and Explorer hides it.
            let misnamed = crate::exports::folder().join("cyclorama.toml.txt").exists();
            return if misnamed { Err("rename cyclorama.toml.txt to cyclorama.toml".into()) } else { Ok(None) };
        };
        let name = path.display().to_string();
        let bytes = std::fs::read(&path).map_err(|cause| format!("cannot read {name}: {cause}"))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        let site = Site::parse(&name, &text).map_err(|error| error.to_string())?;

        let by_constants = match var("CYCLORAMA_D3D9_SHADERS").as_deref() {
            Err(_) | Ok("patch") => false,
            Ok("constants") => true,
            Ok(other) => return Err(format!("CYCLORAMA_D3D9_SHADERS is \"{other}\", not \"patch\" or \"constants\"")),
        };
        let units = var("CYCLORAMA_D3D9_UNITS_PER_METRE").map_or(Ok(1.0), |text| {
            let units = text.trim().parse().ok().filter(|units: &f64| units.is_normal() && *units > 0.0);
            units.ok_or(format!("CYCLORAMA_D3D9_UNITS_PER_METRE is \"{text}\", not a positive number such as 39.37"))
        })?;
        let wall = Self::of(&site, units, by_constants).map_err(|cause| format!("{name}: {cause}"))?;
        log!("{name}: a wall of {}x{} pixels on {} displays", wall.size[0], wall.size[1], wall.tiles.len());
        Ok(Some(wall))
    }

    fn of(site: &Site, units: f64, by_constants: bool) -> Result<Self, String> {
        if site.displays.len() > MAX_TILES {
            return Err(format!("it has {} displays, and {MAX_TILES} is the most", site.displays.len()));
        }
        let host = |display: &Display| &site.nodes[display.node].host;
        if let Some(far) = site.displays.iter().find(|display| host(display) != host(&site.displays[0])) {
            return Err(format!("display \"{}\" is on another host, and all must be on one PC", far.name));
        }
        let screens = site.displays.iter().map(screen).collect::<Result<Vec<_>, _>>()?;
        let (first, head) = (screens[0], site.viewers[0].position);
        let axes = [first.across().normalize(), -first.up().normalize()];

        // Each screen's two edges along each axis, in metres.
        let mut spans = Vec::new();
        let mut density = [0.0_f64; 2];
        for (screen, display) in screens.iter().zip(&site.displays) {
            let edges = [screen.across(), -screen.up()];
            let turned = [0, 1].iter().any(|&axis| edges[axis].angle_between(axes[axis]) > TOLERANCE);
            if turned || first.distance(screen.upper_left).abs() > TOLERANCE * first.distance(head) {
                let (name, first) = (&display.name, &site.displays[0].name);
                return Err(format!("display \"{name}\" is not in line with \"{first}\", and the wall must be flat"));
            }
            let start = axes.map(|axis| axis.dot(screen.upper_left - first.upper_left));
            spans.push([0, 1].map(|axis| [start[axis], start[axis] + edges[axis].length()]));
            density = [0, 1].map(|axis| density[axis].max(f64::from(display.size[axis]) / edges[axis].length()));
        }
        let origin = [0, 1].map(|axis| spans.iter().map(|span| span[axis][0]).fold(f64::MAX, f64::min));
        let tile = |((span, display), unfolded): ((&[[f64; 2]; 2], &Display), PixelRect)| {
            let edge = |side: usize| [0, 1].map(|a| ((span[a][side] - origin[a]) * density[a]).round() as i32);
            let viewport = &display.viewports[0];
            let eye = if display.swap_eyes { viewport.eye.other() } else { viewport.eye };
            Tile {
                name: display.name.clone(),
                place: Rect { min: edge(0), end: edge(1) },
                size: display.size.into(),
                window: display.window.clone(),
                unfolded: Rect::at(unfolded.min().as_ivec2().into(), display.size.into()),
                eye: (eye.in_head(site.viewers[viewport.viewer].eye_separation).x * units) as f32,
            }
        };
        let tiles: Vec<Tile> = spans.iter().zip(&site.displays).zip(site.layout()).map(tile).collect();
        let size = [0, 1].map(|axis| tiles.iter().map(|tile| tile.place.end[axis].unsigned_abs()).fold(1, u32::max));
        if size.iter().any(|&side| side > 4 * MAX_SIDE) {
            return Err(format!("the wall would be {}x{} pixels; are its screens all in metres?", size[0], size[1]));
        }
        Ok(Self { size, tiles, distance: (first.distance(head) * units) as f32, vsync: site.vsync, by_constants })
    }
}

fn screen(display: &Display) -> Result<Screen, String> {
    let name = &display.name;
    let (viewport, whole) = (&display.viewports[0], PixelRect::whole(display.size));
    if display.viewports.len() > 1 || viewport.rect != whole || display.stereo != Stereo::Off {
        return Err(format!("display \"{name}\" has viewports or packed stereo, and must show one screen to one eye"));
    }
    let coloured = display.gain.to_array() != [1.0; 3] || display.black > 0.0;
    if viewport.correction != Correction::default() || coloured || display.blend_overlaps {
        log!("Display \"{name}\" is shown uncorrected: warps, blending, mirroring, turning and gain are not applied");
    }
    match viewport.projection {
        Projection::Flat(screen) if !viewport.head_mounted => Ok(screen),
        _ => Err(format!("display \"{name}\" is curved or head-mounted, and the wall must be flat")),
    }
}
