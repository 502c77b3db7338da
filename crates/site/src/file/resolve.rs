//! From the file's keys to a checked site.

use glam::UVec2;
use toml::Spanned;

use super::picture::{Context, correction, gamma};
use super::syntax::{CORRECTIONS, Picture};
use super::values::{check_names, fault, list, number, size};
use super::{Fault, people, syntax};
use crate::site::MAX_VIEWPORTS;
use crate::wording::unknown;
use crate::{Display, MAX_NODES, MAX_SIDE, Node, PixelRect, Site, Sound, Stereo, Tile, Viewer, Viewport, Window};

const MAX_WINDOW_SIDE: u32 = 1 << 20;

/// Roth's virtual window: viewports that span displays.
struct VirtualWindow<'a> {
    name: &'a str,
    viewports: Vec<Viewport>,
}

pub fn site(file: syntax::File) -> Result<Site, Fault> {
    let viewers = people::viewers(file.viewer.as_ref().map_or(&[], |viewers| &viewers.0))?;
    let wand = file.wand.as_ref().map(people::tracker).transpose()?;
    if let Some(extra) = file.node.get(MAX_NODES) {
        return Err(fault(&extra.name, format!("a site may have {MAX_NODES} nodes at most")));
    }
    check_names("node", file.node.iter().map(|node| &node.name))?;
    check_names("window", file.window.iter().map(|window| &window.name))?;
    check_names("display", file.display.iter().map(|display| &display.name))?;
    let nodes = file.node.iter().map(node).collect::<Result<Vec<_>, _>>()?;
    let windows = file.window.iter().map(|written| window(written, &viewers)).collect::<Result<Vec<_>, _>>()?;

    let (mut displays, mut viewports) = (Vec::new(), 0);
    for written in &file.display {
        let display = display(written, &nodes, &viewers, &windows)?;
        viewports += display.viewports.len();
        if viewports > MAX_VIEWPORTS {
            return Err(fault(&written.name, format!("a site may have {MAX_VIEWPORTS} viewports at most")));
        }
        displays.push(display);
    }
    if displays.is_empty() {
        return Err(Fault::new(0..0, "no display: the file is empty or lacks a [[display]] table"));
    }
    let vsync = file.vsync.unwrap_or(true);
    let barrier = file.present_barrier.as_ref().filter(|barrier| *barrier.get_ref());
    if let Some(barrier) = barrier.filter(|_| !vsync) {
        return Err(fault(barrier, "a present barrier holds pictures for the refresh, so it needs \"vsync\""));
    }
    let sound = file.sound.as_ref().map(|written| sound(written, &nodes)).transpose()?.unwrap_or_default();
    let present_barrier = barrier.is_some();
    Ok(Site { viewers, wand, nodes, displays, latency: file.latency, vsync, present_barrier, sound })
}

fn sound(written: &syntax::Sound, nodes: &[Node]) -> Result<Sound, Fault> {
    let has_node = |host: &Spanned<String>| nodes.iter().any(|node| node.host.as_ref() == Some(host.get_ref()));
    if let Some(host) = written.host.as_ref().filter(|host| !has_node(host)) {
        return Err(fault(host, format!("no node is on host \"{}\", and a node plays the sound", host.get_ref())));
    }
    if let Some(unfit) = written.device.as_ref().filter(|of| of.get_ref().is_empty() || of.get_ref().contains('\0')) {
        return Err(fault(unfit, "\"device\" is a name that \"aplay -L\" lists, such as \"plughw:CARD=USB\""));
    }
    if let Some(unfit) = written.channels.as_ref().filter(|of| !(1..=Sound::MAX_CHANNELS).contains(of.get_ref())) {
        return Err(fault(unfit, format!("\"channels\" is a number from 1 to {}", Sound::MAX_CHANNELS)));
    }
    if let Some(unfit) = written.delay.as_ref().filter(|of| !(-2.0..=2.0).contains(of.get_ref())) {
        return Err(fault(unfit, "\"delay\" is in seconds, from -2 to 2"));
    }
    Ok(Sound {
        host: written.host.clone().map(Spanned::into_inner),
        device: written.device.clone().map(Spanned::into_inner),
        channels: written.channels.clone().map(Spanned::into_inner),
        delay: written.delay.clone().map_or(0.0, Spanned::into_inner),
    })
}

fn node(written: &syntax::Node) -> Result<Node, Fault> {
    check_names("host", written.host.iter())?;
    if let Some(unfit) = written.desktop.as_ref().filter(|of| of.get_ref().is_empty() || of.get_ref().contains('\0')) {
        return Err(fault(unfit, "\"desktop\" is an X11 display such as \":0.1\", or a socket such as \"wayland-1\""));
    }
    let [host, desktop] = [&written.host, &written.desktop].map(|key| key.clone().map(Spanned::into_inner));
    Ok(Node { name: written.name.get_ref().clone(), host, gpu: written.gpu.clone(), desktop })
}

fn window<'a>(written: &'a syntax::Window, viewers: &[Viewer]) -> Result<VirtualWindow<'a>, Fault> {
    let context = Context { whose: format!("window \"{}\"", written.name.get_ref()), viewers, is_stereo: false };
    let tables = written.viewport.iter().map(syntax::Viewport::shared).chain([written.shared()]);
    if let Some(key) = tables.filter_map(|keys| keys.given().find(|key| CORRECTIONS.contains(key))).next() {
        return Err(fault(&written.name, format!("\"{key}\" belongs to a display, not to {}", context.whose)));
    }
    let size = size(&written.size, &context.whose, MAX_WINDOW_SIDE)?;
    let viewports = viewports(&context, size, &written.shared(), &written.viewport, &written.name)?;
    Ok(VirtualWindow { name: written.name.get_ref(), viewports })
}

fn display(
    written: &syntax::Display,
    nodes: &[Node],
    viewers: &[Viewer],
    windows: &[VirtualWindow],
) -> Result<Display, Fault> {
    let (name, owner, stereo) = (written.name.get_ref(), written.node.get_ref(), written.stereo.unwrap_or_default());
    let context = Context { whose: format!("display \"{name}\""), viewers, is_stereo: stereo != Stereo::Off };
    let node = nodes.iter().position(|node| &node.name == owner).ok_or_else(|| {
        let message = unknown("node", owner, nodes.iter().map(|node| node.name.as_str()));
        fault(&written.node, format!("display \"{name}\" names an {message}"))
    })?;
    let size = size(&written.size, &context.whose, MAX_SIDE)?;
    let viewports = match (&written.window, &written.at) {
        (Some(window), _) => cut(&context, written, size, window, windows)?,
        (None, Some(at)) => return Err(fault(at, "\"at\" is a place in a virtual window, so it needs \"window\"")),
        (None, None) => viewports(&context, size, &written.shared(), &written.viewport, &written.name)?,
    };
    let window = match (&written.position, &written.monitor) {
        (None, None) => Window::Preview,
        (Some(position), None) => Window::At(list(position, "[x, y]")?.into()),
        (None, Some(monitor)) => Window::Monitor(monitor.clone()),
        (Some(position), Some(_)) => return Err(fault(position, "give either \"position\" or \"monitor\", not both")),
    };
    let gain = written.gain.as_ref().map_or(Ok([1.0; 3]), |written| {
        let gain =
            Some(list(written, "[red, green, blue]")?).filter(|of| of.iter().all(|of| (0.0..=16.0).contains(of)));
        gain.ok_or_else(|| fault(written, "\"gain\" is three factors from 0 to 16"))
    })?;
    Ok(Display {
        window,
        stereo,
        swap_eyes: written.swap_eyes.unwrap_or(false),
        gain: gain.into(),
        gamma: gamma(&written.gamma)?,
        blend_overlaps: written.blend_overlaps.unwrap_or(false),
        black: number(&written.black, 0.0..=0.2, "\"black\" is a share of white from 0 to 0.2")?.unwrap_or(0.0),
        ..Display::new(name, node, size, viewports)
    })
}

/// The viewports that are listed, or else the one that the table's own keys make.
fn viewports(
    context: &Context,
    size: UVec2,
    own: &Picture,
    listed: &[syntax::Viewport],
    name: &Spanned<String>,
) -> Result<Vec<Viewport>, Fault> {
    let whose = &context.whose;
    if listed.is_empty() {
        return Ok(vec![context.viewport(PixelRect::whole(size), own, name)?]);
    }
    if let Some(key) = own.given().next() {
        return Err(fault(name, format!("{whose} lists viewports, so \"{key}\" belongs in those")));
    }
    if let Some(extra) = listed.get(MAX_VIEWPORTS) {
        return Err(fault(&extra.rect, format!("a site may have {MAX_VIEWPORTS} viewports at most")));
    }
    let viewport = |written: &syntax::Viewport| {
        let rect = PixelRect::from(list(&written.rect, "[x, y, width, height]")?);
        if rect.is_empty() || !PixelRect::whole(size).contains(rect) {
            let message = format!("a viewport is empty or leaves the {}x{} pixels of {whose}", size.x, size.y);
            return Err(fault(&written.rect, message));
        }
        context.viewport(rect, &written.shared(), &written.rect)
    };
    listed.iter().map(viewport).collect()
}

/// The parts of a virtual window's viewports that fall on a display, each by a tile decorator.
fn cut(
    context: &Context,
    written: &syntax::Display,
    size: UVec2,
    name: &Spanned<String>,
    windows: &[VirtualWindow],
) -> Result<Vec<Viewport>, Fault> {
    let (whose, keys) = (&context.whose, written.shared());
    let window = windows.iter().find(|window| window.name == name.get_ref()).ok_or_else(|| {
        fault(name, format!("{whose} names an {}", unknown("window", name.get_ref(), windows.iter().map(|of| of.name))))
    })?;
    let misplaced = keys.given().find(|key| *key != "eye" && !CORRECTIONS.contains(key));
    if let Some(key) = misplaced.or(written.viewport.first().map(|_| "viewport")) {
        return Err(fault(&written.name, format!("{whose} shows a virtual window, so \"{key}\" belongs in that")));
    }
    let at = UVec2::from(written.at.as_ref().map_or(Ok([0, 0]), |at| list(at, "[x, y]"))?);
    let correction = correction(&keys)?;
    let area = PixelRect::between(at, at.saturating_add(correction.upright(size)));
    let mut viewports = Vec::new();
    for whole in window.viewports.iter().filter(|whole| !whole.rect.intersect(area).is_empty()) {
        let part = whole.rect.intersect(area);
        let (tile, place) = (Tile::of(part, whole.rect), Tile::of(part, area));
        let shown = |at| correction.upright_from_shown().inverse().transform_point2(at) * size.as_dvec2();
        let [one, other] = [place.min, place.min + place.size].map(|at| shown(at).round().as_uvec2());
        let viewport = Viewport {
            rect: PixelRect::between(one.min(other), one.max(other)),
            eye: keys.eye.unwrap_or(whole.eye),
            projection: whole.projection.tile(tile),
            resolution: whole.resolution.map(|drawn| match whole.projection {
                crate::Projection::Flat(_) => (drawn.as_dvec2() * tile.size).ceil().as_uvec2().min(drawn),
                crate::Projection::Curved(_) => drawn,
            }),
            correction: correction.clone(),
            ..whole.clone()
        };
        context.check(&viewport).map_err(|message| fault(name, message))?;
        viewports.push(viewport);
    }
    match &viewports[..] {
        [] => Err(fault(name, format!("{whose} shows nothing of window \"{}\"; see to its \"at\"", window.name))),
        [first, rest @ ..] if correction.has_files() && (!rest.is_empty() || first.rect.size() != size) => {
            let message = format!(
                "{whose} shows several viewports of its window, or an edge, so it can have no calibration files"
            );
            Err(fault(&written.name, message))
        }
        _ => Ok(viewports),
    }
}
