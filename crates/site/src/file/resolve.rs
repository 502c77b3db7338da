//! From the file's keys to a checked site.

use std::collections::HashSet;

use glam::{DVec3, UVec2};
use toml::Spanned;

use super::{Fault, syntax, unknown};
use crate::{Display, Eye, MAX_NODES, MAX_SIDE, Node, PixelRect, Projection, Screen, Site, Viewer, Viewport, Window};

const MAX_VIEWPORTS: usize = 4096;
const MAX_NAME_BYTES: usize = 100;
/// Beyond this, single precision on the GPU no longer resolves a pixel.
const MAX_METRES: f64 = 1e6;

fn fault<T>(at: &Spanned<T>, message: impl Into<String>) -> Fault {
    Fault { span: at.span(), message: message.into() }
}

pub fn site(file: syntax::File) -> Result<Site, Fault> {
    let viewer = file.viewer.map_or(Ok(Viewer::default()), |written| viewer(written.get_ref()))?;
    if let Some(extra) = file.node.get(MAX_NODES) {
        return Err(fault(&extra.name, format!("a site may have {MAX_NODES} nodes at most")));
    }
    check_names("node", file.node.iter().map(|node| &node.name))?;
    check_names("display", file.display.iter().map(|display| &display.name))?;
    let nodes = file.node.iter().map(node).collect::<Result<Vec<_>, _>>()?;

    let (mut displays, mut viewports) = (Vec::new(), 0);
    for written in &file.display {
        viewports += written.viewport.len().max(1);
        if viewports > MAX_VIEWPORTS {
            return Err(fault(&written.name, format!("a site may have {MAX_VIEWPORTS} viewports at most")));
        }
        displays.push(display(written, &nodes, &viewer)?);
    }
    if displays.is_empty() {
        return Err(Fault { span: 0..0, message: "no display: the file is empty or lacks a [[display]] table".into() });
    }
    Ok(Site { viewer, nodes, displays, latency: file.latency })
}

fn viewer(written: &syntax::Viewer) -> Result<Viewer, Fault> {
    let mut viewer = Viewer::default();
    if let Some(position) = &written.position {
        viewer.position = point(position)?;
    }
    if let Some(separation) = &written.eye_separation {
        viewer.eye_separation = *separation.get_ref();
        if !(0.0..MAX_METRES).contains(&viewer.eye_separation) {
            return Err(fault(separation, "`eye_separation` is a distance in metres, such as 0.064"));
        }
    }
    Ok(viewer)
}

fn node(written: &syntax::Node) -> Result<Node, Fault> {
    check_names("host", written.host.iter())?;
    let host = written.host.clone().map(Spanned::into_inner);
    Ok(Node { name: written.name.get_ref().clone(), host, gpu: written.gpu })
}

/// Names become folders and appear in logs.
fn check_names<'a>(kind: &str, names: impl Iterator<Item = &'a Spanned<String>>) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    for written in names {
        let name = written.get_ref();
        let unfit = |c: char| c.is_control() || c == '/' || c == '\\';
        if matches!(name.trim(), "" | "." | "..") || name.len() > MAX_NAME_BYTES || name.contains(unfit) {
            let rule = format!("it needs 1 to {MAX_NAME_BYTES} bytes, with no slash, and is not `.` or `..`");
            return Err(fault(written, format!("{name:?} cannot name a {kind}: {rule}")));
        }
        if !seen.insert(name) {
            return Err(fault(written, format!("two {kind}s are named `{name}`")));
        }
    }
    Ok(())
}

fn display(written: &syntax::Display, nodes: &[Node], viewer: &Viewer) -> Result<Display, Fault> {
    let (name, owner) = (written.name.get_ref(), written.node.get_ref());
    let node = nodes.iter().position(|node| &node.name == owner).ok_or_else(|| {
        let message = unknown("node", owner, nodes.iter().map(|node| node.name.as_str()));
        fault(&written.node, format!("display `{name}` names an {message}"))
    })?;
    let size = UVec2::from(list(&written.size, "[width, height]")?);
    if size.min_element() == 0 || size.max_element() > MAX_SIDE {
        return Err(fault(&written.size, format!("each side of display `{name}` needs 1 to {MAX_SIDE} pixels")));
    }

    let viewport = |rect, screen: &Option<_>, dome: &Option<_>, eye: Option<Eye>, near: Fault| {
        let eye = eye.unwrap_or_default();
        let projection = match (screen, dome) {
            (Some(screen), None) => Projection::Flat(self::screen(screen, name, viewer.eye(eye))?),
            (None, Some(dome)) => self::dome(dome)?,
            _ => return Err(near),
        };
        Ok(Viewport { rect, eye, projection })
    };
    let mut viewports = Vec::new();
    if written.viewport.is_empty() {
        let near =
            fault(&written.name, format!("display `{name}` needs one of `screen`, `dome` or a list of viewports"));
        viewports.push(viewport(PixelRect::whole(size), &written.screen, &written.dome, written.eye, near)?);
    } else if written.screen.is_some() || written.dome.is_some() || written.eye.is_some() {
        let message = format!("display `{name}` lists viewports, so `screen`, `dome` and `eye` belong in those");
        return Err(fault(&written.name, message));
    }
    for written in &written.viewport {
        let rect = PixelRect::from(list(&written.rect, "[x, y, width, height]")?);
        if rect.is_empty() || !PixelRect::whole(size).contains(rect) {
            let message = format!("a viewport is empty or leaves the {}x{} pixels of display `{name}`", size.x, size.y);
            return Err(fault(&written.rect, message));
        }
        let near = fault(&written.rect, format!("a viewport of display `{name}` needs either `screen` or `dome`"));
        viewports.push(viewport(rect, &written.screen, &written.dome, written.eye, near)?);
    }
    let window = match (&written.position, written.monitor) {
        (None, None) => Window::Preview,
        (Some(position), None) => Window::At(list(position, "[x, y]")?.into()),
        (None, Some(monitor)) => Window::Monitor(monitor),
        (Some(position), Some(_)) => return Err(fault(position, "give either `position` or `monitor`, not both")),
    };
    Ok(Display { name: name.clone(), node, size, window, viewports })
}

fn screen(written: &Spanned<syntax::Screen>, display: &str, eye: DVec3) -> Result<Screen, Fault> {
    let corners = written.get_ref();
    let screen = Screen {
        lower_left: point(&corners.lower_left)?,
        lower_right: point(&corners.lower_right)?,
        upper_left: point(&corners.upper_left)?,
    };
    let longest = screen.across().length().max(screen.up().length());
    if screen.across().cross(screen.up()).length() <= 1e-6 * longest * longest {
        let message = format!("the screen of display `{display}` has no area: its corners lie on one line");
        return Err(fault(written, message));
    }
    if screen.distance(eye) <= 1e-6 * longest {
        let remedy = "give its corners as the viewer sees them, or move the viewer";
        return Err(fault(written, format!("the viewer is in or behind the screen of display `{display}`; {remedy}")));
    }
    Ok(screen)
}

fn dome(written: &Spanned<syntax::Dome>) -> Result<Projection, Fault> {
    let (aperture, tilt) = (written.get_ref().aperture.unwrap_or(180.0), written.get_ref().tilt.unwrap_or(0.0));
    if aperture > 0.0 && aperture <= 360.0 && tilt.abs() <= 180.0 {
        return Ok(Projection::Dome { aperture, tilt });
    }
    Err(fault(written, "a dome's `aperture` is above 0 and up to 360 degrees, and its `tilt` from -180 to 180"))
}

fn point(written: &syntax::List<f64>) -> Result<DVec3, Fault> {
    let point = DVec3::from(list(written, "[x, y, z]")?);
    if point.abs().cmple(DVec3::splat(MAX_METRES)).all() {
        return Ok(point);
    }
    Err(fault(written, format!("a coordinate must be a number of metres within {MAX_METRES} of the origin")))
}

fn list<T: Copy, const N: usize>(written: &syntax::List<T>, form: &str) -> Result<[T; N], Fault> {
    let numbers = written.get_ref().as_slice();
    numbers.try_into().map_err(|_| fault(written, format!("expected {N} numbers, {form}, but found {}", numbers.len())))
}
