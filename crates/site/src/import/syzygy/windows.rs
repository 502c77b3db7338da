//! A Syzygy display's windows, viewports, cameras and screens.

use glam::{DAffine3, DMat3, DVec2, DVec3};

use super::database::Database;
use super::{FOOT, HEAD};
use crate::import::draft::{Draft, Part, centred, from_bottom};
use crate::import::syntax::{Entry, Result, excerpt};
use crate::site::MAX_VIEWPORTS;
use crate::{Choice, Eye, Projection, Screen, Stereo, Tile, Viewer, Window};

pub struct Head {
    pub viewer: Viewer,
    /// Whether screens that allow it are seen from their own fixed place.
    pub is_fixed: bool,
}

struct Reader<'a> {
    head: &'a Head,
    database: &'a Database,
    /// Stands for every element that is left out, and so has its defaults.
    absent: &'a Entry,
}

/// Adds the windows of the display param that `name` names. `at` asks for it.
pub fn add(
    at: &Entry,
    name: Option<&Entry>,
    node: usize,
    head: &Head,
    database: &Database,
    draft: &mut Draft,
) -> Result<()> {
    let absent = Entry::new("", at.span.clone(), "");
    let reader = Reader { head, database, absent: &absent };
    let display = name.map(|name| database.param(name, "szg_display")).transpose()?.flatten();
    if let (Some(name), None) = (name, display) {
        draft.notes.warn(name, "no param has the name of this display");
    }
    match display
        .map(|display| reader.resolve(display))
        .transpose()?
        .filter(|display| display.peek("szg_window").is_some())
    {
        Some(display) => {
            display.all("szg_window").try_for_each(|window| reader.window(reader.resolve(window)?, node, draft))
        }
        None => reader.window(&absent, node, draft),
    }
}

/// The `value` of the owner's child.
fn word<'a>(owner: &'a Entry, child: &str) -> Option<&'a str> {
    owner.get(child).and_then(|child| child.word("value"))
}

fn flag(owner: &Entry, child: &str, default: bool) -> Result<bool> {
    owner.get(child).map_or(Ok(default), |child| child.flag_or("value", default))
}

fn fields<const N: usize>(owner: &Entry, child: &str, names: [&str; N], default: [f64; N]) -> Result<[f64; N]> {
    owner.get(child).map_or(Ok(default), |child| child.fields(names))
}

/// The pose of something at `position` that faces `ahead`. Up is made square to it.
fn facing(at: &Entry, position: DVec3, ahead: DVec3, up: DVec3) -> Result<DAffine3> {
    let right =
        ahead.cross(up).try_normalize().ok_or_else(|| at.fault("\"up\" and the direction must span a plane"))?;
    let ahead = ahead.normalize();
    Ok(DAffine3::from_mat3_translation(DMat3::from_cols(right, right.cross(ahead), -ahead), position * FOOT))
}

impl<'a> Reader<'a> {
    /// Follows `usenamed`.
    fn resolve(&self, element: &'a Entry) -> Result<&'a Entry> {
        let Some(name) = element.get("usenamed") else { return Ok(element) };
        let named = self.database.param(name, &element.name)?;
        named.ok_or_else(|| name.fault(format!("no param is named \"{}\"", excerpt(name.text()))))
    }

    fn child(&self, owner: &'a Entry, name: &str) -> Result<&'a Entry> {
        owner.get(name).map_or(Ok(self.absent), |child| self.resolve(child))
    }

    fn window(&self, window: &'a Entry, node: usize, draft: &mut Draft) -> Result<()> {
        let is_full = flag(window, "fullscreen", false)?;
        let size = match window.peek("size") {
            None if is_full => draft.assume_monitor(window),
            _ => fields(window, "size", ["width", "height"], [640.0, 480.0])?.into(),
        };
        let position = DVec2::from(fields(window, "position", ["x", "y"], [50.0; 2])?);
        let mut display = draft.display(window, None, node, size)?;
        display.window = match (is_full, flag(window, "decorate", true)?) {
            (true, _) => Window::Monitor(Choice::Number(0)),
            (false, false) => Window::At(position.as_ivec2()),
            (false, true) => Window::Preview,
        };
        let desktop = &mut draft.site.nodes[node].desktop;
        *desktop = desktop.take().or(word(window, "xdisplay").filter(|name| name.starts_with(':')).map(String::from));

        let (list, is_active) = (self.child(window, "szg_viewport_list")?, flag(window, "stereo", false)?);
        let mode = list.word("viewmode").unwrap_or("normal");
        (display.stereo, display.swap_eyes) = match mode {
            "normal" | "custom" => (if is_active { Stereo::QuadBuffer } else { Stereo::Off }, false),
            "anaglyph" => (Stereo::Anaglyph, false),
            "walleyed" | "crosseyed" => (Stereo::SideBySide, mode == "crosseyed"),
            // The left eye is the lower half.
            "overunder" => (Stereo::TopBottom, true),
            _ => return Err(list.fault(format!("unknown \"viewmode\" \"{}\"", excerpt(mode)))),
        };
        if mode != "custom" {
            let part = self.part(list, Tile::WHOLE, draft)?;
            return draft.add(window, display, vec![part]);
        }
        let mut parts = Vec::new();
        for viewport in list.all("szg_viewport").take(MAX_VIEWPORTS + 1) {
            let viewport = self.resolve(viewport)?;
            let area = fields(viewport, "coords", ["left", "bottom", "width", "height"], [0.0, 0.0, 1.0, 1.0])?;
            let mut part = self.part(viewport, from_bottom(area), draft)?;
            let sign = viewport.get("eyesign").map_or(Ok(0.0), |sign| sign.number_or("value", 0.0))?;
            part.viewport.eye =
                [Eye::Left, Eye::Center, Eye::Right][usize::from(sign >= 0.0) + usize::from(sign > 0.0)];
            // Two viewports with colour masks make an anaglyph by hand.
            if let Some(mask) = viewport.get("colormask") {
                mask.skip_all();
                let has_red = mask.flag_or("R", true)?;
                if sign != 0.0 && has_red != mask.flag_or("B", true)? {
                    (display.stereo, display.swap_eyes) = (Stereo::Anaglyph, has_red == (sign > 0.0));
                }
            }
            parts.push(part);
        }
        draft.add(window, display, parts)
    }

    /// What the camera of `owner` shows.
    fn part(&self, owner: &'a Entry, area: Tile, draft: &mut Draft) -> Result<Part> {
        let (camera, mut viewer) = (self.child(owner, "szg_camera")?, self.head.viewer.clone());
        let (mut screen, mut is_mounted, mut at) = (None, false, owner);
        match camera.word("type").unwrap_or("vr") {
            "vr" if camera.peek("szg_screen").is_some() => {
                at = self.child(camera, "szg_screen")?;
                is_mounted = flag(at, "headmounted", true)?;
                screen = Some(self::screen(at, is_mounted)?);
                let (rule, place) = (word(at, "usefixedhead").unwrap_or("allow"), at.vector_or("fixedheadpos", HEAD)?);
                if rule == "always" || rule == "allow" && self.head.is_fixed {
                    viewer.position = place * FOOT;
                }
            }
            "vr" => {}
            "perspective" if camera.peek("frustum").is_some() && camera.peek("lookat").is_some() => {
                let (look, frustum) = (camera.need("lookat")?, camera.need("frustum")?);
                let position = DVec3::from(look.fields(["viewx", "viewy", "viewz"])?);
                let ahead = DVec3::from(look.fields(["lookatx", "lookaty", "lookatz"])?) - position;
                let pose = facing(look, position, ahead, look.fields(["upx", "upy", "upz"])?.into())?;
                let [left, right, bottom, top, near] = frustum.fields(["left", "right", "bottom", "top", "near"])?;
                let corner =
                    |x: f64, y: f64| pose.transform_point3(DVec3::new(x, y, -near) / near * ahead.length() * FOOT);
                let [lower_left, lower_right, upper_left] =
                    [corner(left, bottom), corner(right, bottom), corner(left, top)];
                (screen, viewer.position) = (Some(Screen { lower_left, lower_right, upper_left }), pose.translation);
            }
            _ => draft.notes.leave(camera),
        }
        let mut part = Part::new(at, area, screen.map(Projection::Flat), draft.viewer(at, viewer)?);
        part.viewport.head_mounted = is_mounted;
        Ok(part)
    }
}

fn screen(written: &Entry, is_mounted: bool) -> Result<Screen> {
    let centre = written.vector_or("center", DVec3::NEG_Z * 5.0 + if is_mounted { DVec3::ZERO } else { HEAD })?;
    // The normal points away from the viewer.
    let pose = facing(written, centre, written.vector_or("normal", DVec3::NEG_Z)?, written.vector_or("up", DVec3::Y)?)?;
    let size = DVec2::from(fields(written, "dim", ["width", "height"], [13.333, 10.0])?) * FOOT;
    let [x, columns, y, rows] =
        fields(written, "tile", ["tilex", "numtilesx", "tiley", "numtilesy"], [0.0, 1.0, 0.0, 1.0])?;
    if !(0.0..columns).contains(&x) || !(0.0..rows).contains(&y) {
        return Err(written.need("tile")?.fault("a tile counts from 0, and is less than the number of tiles"));
    }
    Ok(centred(size, 0.0).tile(from_bottom([x / columns, y / rows, 1.0 / columns, 1.0 / rows])).moved(pose))
}
