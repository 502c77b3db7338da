//! From a node's windows and their viewports to displays.

use std::collections::HashMap;

use glam::DVec2;

use super::projections::{self, Target};
use super::users::Users;
use super::{Dialect, mirroring};
use crate::import::draft::{Draft, Part, from_bottom, swaps_from_bottom};
use crate::import::mpcdi;
use crate::import::syntax::{Entry, Result, excerpt};
use crate::site::MAX_VIEWPORTS;
use crate::{Choice, Correction, Display, Eye, Flip, MaskFile, Stereo, Tile, Window};

/// How many windows in a row may each copy the next.
const MAX_COPIES: usize = 16;

/// The windows of one node.
pub struct Windows<'a> {
    machine: &'a Entry,
    dialect: Dialect,
    users: Users,
    all: Vec<&'a Entry>,
    /// Indices into `all`.
    by_id: HashMap<u32, usize>,
}

impl<'a> Windows<'a> {
    pub fn of(machine: &'a Entry, dialect: Dialect, users: &Users, draft: &Draft) -> Result<Self> {
        let all: Vec<&Entry> = machine.all("windows|Window").collect();
        if let Some(extra) = all.get(MAX_VIEWPORTS) {
            return Err(extra.fault(format!("a node may have {MAX_VIEWPORTS} windows at most")));
        }
        let mut by_id = HashMap::new();
        for (index, window) in all.iter().enumerate() {
            by_id.insert(window.index("id")?.unwrap_or(index as u32), index);
        }

        // Loading a SCISS mesh moves its viewport's user, for the whole node.
        let mut users = users.clone();
        let children = all.iter().chain([&machine]).flat_map(|owner| owner.children());
        for viewport in children.filter(|child| child.is("viewports|Viewport")) {
            if let Some(view) = projections::sciss_view(viewport, draft) {
                users.place(viewport, view.position)?;
            }
        }
        Ok(Self { machine, dialect, users, all, by_id })
    }

    /// Adds a display of `node` for each window that shows the scene.
    pub fn add_displays(&self, node: usize, draft: &mut Draft) -> Result<()> {
        for (index, &window) in self.all.iter().enumerate() {
            if window.flag_or("hidden", false)? {
                window.skip_all();
                draft.notes.warn(window, "a hidden window is not a display, and is left out");
            } else if let Some(source) = self.source(index)? {
                self.add_display(window, source, node, draft)?;
            } else {
                window.skip_all();
                draft.notes.warn(window, "a window that draws no 3D is not a display, and is left out");
            }
        }
        Ok(())
    }

    /// The window that draws what the window at `index` shows: that window itself, or one that it copies.
    fn source(&self, mut index: usize) -> Result<Option<&'a Entry>> {
        for _ in 0..MAX_COPIES {
            let window = self.all[index];
            if window.flag_or("draw3d", true)? {
                return Ok(Some(window));
            }
            index = match window.index("blitWindowId")? {
                Some(id) => {
                    let unknown = || window.fault(format!("the window copies window {id}, which its node lacks"));
                    *self.by_id.get(&id).ok_or_else(unknown)?
                }
                None if index > 0 && window.flag_or("copyPreviousWindowToCurrentWindow", false)? => index - 1,
                None => return Ok(None),
            };
        }
        Err(self.all[index].fault("the windows copy each other in a circle, and none of them draws the scene"))
    }

    fn viewports(&self, window: &'a Entry) -> Vec<&'a Entry> {
        if window.peek("viewports|Viewport").is_some() {
            return window.all("viewports|Viewport").collect();
        }
        // The first releases had one window to a node, and its viewports beside it or not at all.
        match self.machine.peek("Viewport|Viewplane") {
            Some(beside) if beside.is("Viewport") => self.machine.all("Viewport").collect(),
            Some(_) => vec![self.machine],
            None => vec![window],
        }
    }

    fn size(&self, window: &Entry, draft: &mut Draft) -> Result<DVec2> {
        let is_full = window.flag_or("fullscreen", false)?;
        Ok(match (pair(window, "size")?, self.dialect) {
            (Some(size), _) => size,
            (None, _) if is_full => draft.assume_monitor(window),
            (None, Dialect::Json) => DVec2::new(1.0, 9.0 / 16.0) * draft.assume_monitor(window).x * 2.0 / 3.0,
            (None, Dialect::Xml) => DVec2::new(640.0, 480.0),
        })
    }

    fn add_display(&self, window: &'a Entry, source: &'a Entry, node: usize, draft: &mut Draft) -> Result<()> {
        window.skip("draw2d");
        let (buffer_size, mut parts) = match window.get("mpcdi") {
            Some(file) => mpcdi::buffer(file, self.users.viewer(window, draft)?, draft)?,
            None => (None, Vec::new()),
        };
        let size = buffer_size.map_or_else(|| self.size(window, draft), Ok)?;
        let mut display = draft.display(window, window.word("name"), node, size)?;
        display.window = placement(window)?;

        // Both halves of side-by-side and top-bottom stereo are in the picture that a copy takes.
        let is_halved = |(stereo, _): &(Stereo, bool)| matches!(stereo, Stereo::SideBySide | Stereo::TopBottom);
        let (stereo, is_inverted) = match packing(window)? {
            (Stereo::Off, _) => Some(packing(source)?).filter(is_halved).unwrap_or_default(),
            own => own,
        };
        display.stereo = stereo;
        display.swap_eyes = is_inverted != swaps_from_bottom(&display);

        if parts.is_empty() {
            for viewport in self.viewports(window) {
                self.add_parts(&mut parts, viewport, [window, source], &display, draft)?;
            }
        }
        let index = draft.site.displays.len();
        draft.add(window, display, parts)?;

        let flip = Flip::new(window.flag_or("mirrorx", false)?, window.flag_or("mirrory", false)?);
        if flip != Flip::None
            && let Some(display) = draft.site.displays.get_mut(index)
            && let Some(warning) = mirroring::mirror(display, flip)
        {
            draft.notes.warn(window, warning);
        }
        Ok(())
    }

    /// Adds what a viewport of `window` shows: its own projection, or the whole picture of another `source` window.
    fn add_parts(
        &self,
        parts: &mut Vec<Part>,
        viewport: &'a Entry,
        [window, source]: [&'a Entry; 2],
        display: &Display,
        draft: &mut Draft,
    ) -> Result<()> {
        viewport.skip("name|type");
        let is_copy = !std::ptr::eq(window, source);
        let own_area = area(viewport)?;
        let mut correction = correction(viewport, own_area, draft);
        let originals = if is_copy { self.viewports(source) } else { vec![viewport] };
        if is_copy {
            viewport.skip("projection|Viewplane|Projectionplane|PlanarProjection");
            correction.warp.iter_mut().for_each(|warp| warp.use_frustum = false);
            if correction.has_files() && !matches!(originals[..], [only] if area(only)? == Tile::WHOLE) {
                let remedy = "give the mesh and the masks to the viewports that draw";
                return Err(viewport.fault(format!("a copy of a divided window cannot be calibrated; {remedy}")));
            }
        }

        let resolution = pair(source, "res")?;
        let source_size = if is_copy { self.size(source, draft)? } else { display.size.as_dvec2() };
        for original in originals {
            if parts.len() > MAX_VIEWPORTS {
                return Err(viewport.fault(format!("a site may have {MAX_VIEWPORTS} viewports at most")));
            }
            let in_source = area(original)?;
            let in_window = if is_copy { own_area.tile(in_source) } else { own_area };
            let mut part = Part::new(viewport, in_window, None, self.users.viewer(original, draft)?);
            part.viewport.correction = correction.clone();
            part.viewport.eye = match (display.stereo, packing(source)?.0, eye(original)?) {
                (Stereo::Off, Stereo::Off, eye) => eye,
                // A copy takes the left eye's picture of a stereo window.
                (Stereo::Off, ..) => Eye::Left,
                // In a stereo window every viewport shows both eyes, whichever it names.
                _ => Eye::Center,
            };
            let target = Target {
                drawn: (resolution.unwrap_or(source_size) * in_source.size).max(DVec2::ONE),
                has_resolution: resolution.is_some(),
                shown: display.size.as_dvec2() * in_window.size,
                is_copy,
            };
            parts.extend(projections::parts(original, part, target, draft)?);
        }
        Ok(())
    }
}

fn pair(owner: &Entry, name: &str) -> Result<Option<DVec2>> {
    owner.get(name).map(|pair| pair.fields(["x", "y"]).map(DVec2::from)).transpose()
}

fn placement(window: &Entry) -> Result<Window> {
    let position = pair(window, "pos")?.unwrap_or_default();
    let monitor = window.index("monitor")?.unwrap_or(0);
    Ok(match (window.flag_or("fullscreen", false)?, window.flag_or("border|decorated", true)?) {
        (true, _) => Window::Monitor(Choice::Number(monitor)),
        (false, false) => Window::At(position.as_ivec2()),
        (false, true) => Window::Preview,
    })
}

/// A viewport's part of its window. A window or a node that stands for its only viewport has all of it.
fn area(viewport: &Entry) -> Result<Tile> {
    if !viewport.is("viewports|Viewport") {
        return Ok(Tile::WHOLE);
    }
    let min = pair(viewport, "pos")?.unwrap_or(DVec2::ZERO);
    let size = pair(viewport, "size")?.unwrap_or(DVec2::ONE);
    Ok(from_bottom([min.x, min.y, size.x, size.y]))
}

fn correction(viewport: &Entry, area: Tile, draft: &mut Draft) -> Correction {
    let warp = projections::mesh(viewport, area, draft);
    let blend = viewport.word("blendmask|mask").map(|file| MaskFile::new(draft.locate(file)));
    let black_level = viewport.word("blacklevelmask").map(|file| MaskFile::new(draft.locate(file)));
    if black_level.is_some() {
        let message = "black is raised to the black-level mask, as SGCT's comments say; its code multiplies by it";
        draft.notes.warn(viewport, message);
    }
    Correction { warp, blend, black_level, ..Correction::default() }
}

fn eye(viewport: &Entry) -> Result<Eye> {
    let Some(written) = viewport.get("eye") else { return Ok(Eye::Center) };
    match written.text().to_ascii_lowercase().as_str() {
        "center" | "mono" => Ok(Eye::Center),
        "left" => Ok(Eye::Left),
        "right" => Ok(Eye::Right),
        _ => Err(written.fault(format!("\"eye\" is center, left or right, not \"{}\"", excerpt(written.text())))),
    }
}

/// A window's kind of stereo, and whether it is the inverted form.
fn packing(window: &Entry) -> Result<(Stereo, bool)> {
    let Some(written) = window.get("stereo") else { return Ok((Stereo::Off, false)) };
    let written = written.get("type").unwrap_or(written);
    let name = written.text().to_ascii_lowercase();
    let stereo = match name.trim_end_matches("_inverted") {
        "" | "none" | "no_stereo" | "dummy" | "test" => Stereo::Off,
        "active" | "quadbuffer" => Stereo::QuadBuffer,
        "anaglyph_red_cyan" | "anaglyph_wimmer" => Stereo::Anaglyph,
        "anaglyph_amber_blue" => Stereo::AmberBlue,
        "checkerboard" => Stereo::Checkerboard,
        // The eyes alternate on the way up the picture.
        "vertical_interlaced" => Stereo::Rows,
        "side_by_side" => Stereo::SideBySide,
        "top_bottom" => Stereo::TopBottom,
        _ => return Err(written.fault(format!("unknown kind of stereo \"{}\"", excerpt(written.text())))),
    };
    Ok((stereo, name.ends_with("_inverted")))
}
