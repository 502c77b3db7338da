//! `site show`: a resolved site, as JSON or as text.

use cyclorama_site::{Correction, Display, Projection, Shape, Sheet, Site, Stereo, Tile, Tracker, Viewport, Window};
use serde_json::{Value, json};

/// A viewport of a stereo display is listed once for each eye, with the pixels that the eye gets.
pub fn as_json(site: &Site) -> Value {
    let (sheets, _) = site.sheets();
    let display = |sheets: &[Sheet]| {
        let display = &site.displays[sheets[0].display];
        let viewports: Value =
            sheets.iter().map(|sheet| sheet_json(site, sheet, &display.viewports[sheet.viewport])).collect();
        let (position, monitor) = match &display.window {
            Window::Preview => (None, None),
            Window::At(position) => (Some(position), None),
            Window::Monitor(monitor) => (None, Some(monitor)),
        };
        let Display { name, node, size, stereo, swap_eyes, gain, gamma, blend_overlaps, black, .. } = display;
        json!({
            "name": name, "node": site.nodes[*node].name, "size": size, "viewports": viewports,
            "position": position, "monitor": monitor, "stereo": stereo, "swap_eyes": swap_eyes,
            "gain": gain, "gamma": gamma, "blend_overlaps": blend_overlaps, "black": black,
        })
    };
    let displays: Value = sheets.chunk_by(|a, b| a.display == b.display).map(display).collect();
    json!({
        "viewer": site.viewers[0], "viewers": site.viewers, "wand": site.wand, "nodes": site.nodes, "displays": displays,
        "latency": site.latency, "vsync": site.vsync, "present_barrier": site.present_barrier, "sound": site.sound,
    })
}

fn sheet_json(site: &Site, sheet: &Sheet, viewport: &Viewport) -> Value {
    let Correction { mirror_x, mirror_y, quarter_turns, warp, blend, black_level } = &viewport.correction;
    // A path that is not UTF-8 has no JSON.
    let files = serde_json::to_value((warp, blend, black_level)).unwrap_or_default();
    let tile = match viewport.projection {
        Projection::Curved(curved) if curved.tile != Tile::WHOLE => Some(curved.tile),
        _ => None,
    };
    let mut json = json!({ "rect": sheet.rect, "eye": sheet.eye, "screen": null });
    let further = [
        ("viewer", json!((site.viewers.len() > 1).then_some(&site.viewers[viewport.viewer].name))),
        ("head_mounted", json!(viewport.head_mounted.then_some(true))),
        ("resolution", json!(viewport.resolution)),
        ("mirror", json!((mirror_x | mirror_y).then_some([mirror_x, mirror_y]))),
        ("rotate", json!((*quarter_turns > 0).then_some(u32::from(*quarter_turns) * 90))),
        ("warp", files[0].clone()),
        ("blend", files[1].clone()),
        ("black_level", files[2].clone()),
        ("tile", json!(tile.map(|tile| [tile.min.to_array(), tile.size.to_array()].concat()))),
    ];
    insert_unless_null(&mut json, further);
    let curved = match viewport.projection {
        Projection::Curved(curved) => curved,
        Projection::Flat(screen) => {
            json["screen"] = json!(screen);
            return json;
        }
    };
    let (key, mut keys) = match curved.shape {
        Shape::Dome { aperture, tilt } => ("dome", json!({ "aperture": aperture, "tilt": tilt })),
        Shape::Cylinder { arc, bottom, top } => ("cylinder", json!({ "arc": arc, "bottom": bottom, "top": top })),
        Shape::Equirectangular => ("equirectangular", json!({})),
        Shape::CubeMap => ("cube_map", json!({})),
        Shape::Mirror(mirror) => ("spherical_mirror", json!(mirror)),
    };
    let turn = Some(curved.orientation).filter(|&angles| angles != Default::default());
    let further = [
        ("orientation", json!(turn)),
        ("radius", json!(curved.radius)),
        ("center", json!(curved.center)),
        ("stretch", json!(curved.stretch.then_some(true))),
    ];
    insert_unless_null(&mut keys, further);
    json[key] = keys;
    json
}

fn insert_unless_null<const N: usize>(object: &mut Value, entries: [(&str, Value); N]) {
    for (key, value) in entries {
        if !value.is_null() {
            object[key] = value;
        }
    }
}

/// The name of a unit variant in the site file.
fn variant_name(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().replace('_', " ")
}

/// Puts a comma before each part that is there.
fn clauses(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().map(|part| format!(", {part}")).collect()
}

pub fn as_text(site: &Site) -> String {
    let tracked = |tracker: &Option<Tracker>| tracker.as_ref().map(|tracker| format!("tracked by {}", tracker.source));
    let mut lines = Vec::new();
    for viewer in &site.viewers {
        let name = if site.viewers.len() > 1 { format!(" {}", viewer.name) } else { String::new() };
        let more = clauses([tracked(&viewer.tracker)]);
        lines.push(format!("viewer{name} at {}, eyes {} m apart{more}", viewer.position, viewer.eye_separation));
    }
    if let Some(tracked) = tracked(&site.wand) {
        lines.push(format!("wand {tracked}"));
    }
    for (index, node) in site.nodes.iter().enumerate() {
        let displays: Vec<&Display> = site.displays.iter().filter(|display| display.node == index).collect();
        let more = clauses([
            node.gpu.as_ref().map(|gpu| format!("GPU {gpu}")),
            node.desktop.as_ref().map(|at| format!("desktop {at}")),
        ]);
        let role = if displays.is_empty() { ": a helper" } else { "" };
        lines.push(format!("node {} on {}{more}{role}", node.name, node.host.as_deref().unwrap_or("this machine")));
        for display in displays {
            let more = clauses([
                match &display.window {
                    Window::Preview => None,
                    Window::At(position) => Some(format!("at {position}")),
                    Window::Monitor(monitor) => Some(format!("on monitor {monitor}")),
                },
                (display.stereo != Stereo::Off).then(|| format!("{} stereo", variant_name(display.stereo))),
                display.swap_eyes.then(|| "eyes swapped".into()),
                display.blend_overlaps.then(|| "blended where it overlaps".into()),
            ]);
            lines.push(format!("  display {}, {}x{} pixels{more}", display.name, display.size.x, display.size.y));
            lines.extend(display.viewports.iter().map(|viewport| viewport_text(site, display, viewport)));
        }
    }
    lines.join("\n")
}

fn viewport_text(site: &Site, display: &Display, viewport: &Viewport) -> String {
    let viewer = &site.viewers[viewport.viewer];
    let correction = &viewport.correction;
    let surface = match viewport.projection {
        Projection::Flat(screen) => {
            let width = screen.across().length();
            let height = screen.up().length();
            let distance = screen.distance(if viewport.head_mounted { Default::default() } else { viewer.position });
            format!("a screen of {width:.3} x {height:.3} m, {distance:.3} m away")
        }
        Projection::Curved(curved) => match curved.shape {
            Shape::Dome { aperture, tilt } => {
                let stretched = if curved.stretch { ", stretched" } else { "" };
                format!("a dome of {aperture} degrees, tilted by {tilt}{stretched}")
            }
            Shape::Cylinder { arc, bottom, top } => {
                format!("a cylinder of {arc} degrees, from {bottom:.1} up to {top:.1}")
            }
            Shape::Equirectangular => "an equirectangular panorama".into(),
            Shape::CubeMap => "a cube map".into(),
            Shape::Mirror(mirror) => format!("a dome by way of a spherical mirror, tilted by {}", mirror.tilt),
        },
    };
    let more = clauses([
        viewport.head_mounted.then(|| "moving with the head".into()),
        (site.viewers.len() > 1).then(|| format!("for {}", viewer.name)),
        (correction.mirror_x || correction.mirror_y).then(|| "mirrored".into()),
        (correction.quarter_turns > 0).then(|| format!("turned by {}", u32::from(correction.quarter_turns) * 90)),
        correction.warp.as_ref().map(|warp| format!("warp {}", warp.path.display())),
        correction.blend.as_ref().map(|mask| format!("blend {}", mask.path.display())),
        correction.black_level.as_ref().map(|mask| format!("black level {}", mask.path.display())),
    ]);
    let is_both = display.stereo != Stereo::Off && viewport.eye == Default::default();
    let eye = if is_both { "both eyes".into() } else { format!("{} eye", variant_name(viewport.eye)) };
    format!("    {:?}, {eye}: {surface}{more}", <[u32; 4]>::from(viewport.rect))
}
