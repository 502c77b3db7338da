//! SGCT's and OpenSpace's configurations. The JSON and the older XML differ in little but their names.

mod projections;
mod users;

use glam::{DVec2, DVec3};

use self::users::{Users, rotation};
use super::draft::{Draft, Part, from_bottom};
use super::mpcdi;
use super::syntax::{Entry, Result, excerpt};
use crate::site::MAX_VIEWPORTS;
use crate::{Choice, Eye, MaskFile, Stereo, Window};

pub fn read(cluster: &Entry, draft: &mut Draft) -> Result<()> {
    cluster.skip("version|meta|generator|masterAddress");
    if let Some(display) = cluster.get("settings").and_then(|settings| settings.get("display")) {
        draft.site.vsync = display.number_or("swapInterval", 1.0)? != 0.0;
    }
    if let Some(scene) = cluster.get("scene") {
        let scale = scene.get("scale").map_or(Ok(1.0), |scale| scale.get("value").unwrap_or(scale).number())?;
        if !rotation(scene)?.is_near_identity()
            || scene.vector_or("offset", DVec3::ZERO)? != DVec3::ZERO
            || scale != 1.0
        {
            draft.notes.leave(scene);
            draft
                .notes
                .warn(scene, "the scene's turn, offset and scale are not carried over: navigation places the scene");
        }
    }
    let users = Users::read(cluster, draft)?;
    for entry in cluster.all("nodes|Node") {
        entry.skip("port|type");
        let node = draft.node(entry, entry.word("name"), entry.word("address|ip"), None)?;
        for window in entry.all("windows|Window") {
            if window.flag_or("draw3d", true)? {
                display(entry, window, node, &users, draft)?;
            } else {
                window.skip_all();
                draft.notes.warn(window, "a window that draws no 3D is not a display, and is left out");
            }
        }
    }
    Ok(())
}

fn pair(owner: &Entry, name: &str) -> Result<Option<DVec2>> {
    owner.get(name).map(|pair| pair.fields(["x", "y"]).map(DVec2::from)).transpose()
}

fn display(machine: &Entry, window: &Entry, node: usize, users: &Users, draft: &mut Draft) -> Result<()> {
    window.skip("id|draw2d");
    let (mut parts, mut size) = (Vec::new(), pair(window, "size")?);
    if let Some(file) = window.get("mpcdi") {
        let viewer = users.viewer(window, draft)?;
        let (buffer, regions) = mpcdi::buffer(file, viewer, draft)?;
        (parts, size) = (regions, buffer.or(size));
    }
    let is_full = window.flag_or("fullscreen", false)?;
    let size = size.unwrap_or_else(|| if is_full { draft.assume_monitor(window) } else { DVec2::new(640.0, 480.0) });
    let mut display = draft.display(window, window.word("name"), node, size)?;
    let (position, monitor) = (pair(window, "pos")?, window.index("monitor")?);
    display.window = match (is_full, window.flag_or("border|decorated", true)?) {
        (true, _) => Window::Monitor(Choice::Number(monitor.unwrap_or(0))),
        (false, false) => Window::At(position.unwrap_or_default().as_ivec2()),
        (false, true) => Window::Preview,
    };
    if let Some(stereo) = window.get("stereo") {
        (display.stereo, display.swap_eyes) = packing(stereo.get("type").unwrap_or(stereo))?;
    }

    let drawn = pair(window, "res")?;
    // The first releases had one window to a node, and its viewports beside it or not at all.
    let viewports: Vec<&Entry> = match (window.peek("viewports|Viewport"), machine.peek("Viewport|Viewplane")) {
        _ if !parts.is_empty() => Vec::new(),
        (Some(_), _) => window.all("viewports|Viewport").collect(),
        (None, Some(beside)) if beside.is("Viewport") => machine.all("Viewport").collect(),
        (None, Some(_)) => vec![machine],
        (None, None) => vec![window],
    };
    let mirrors = (window.flag_or("mirrorx", false)?, window.flag_or("mirrory", false)?);
    for viewport in viewports.into_iter().take(MAX_VIEWPORTS + 1) {
        let is_own = viewport.is("viewports|Viewport");
        let [min, extent] = if is_own { [pair(viewport, "pos")?, pair(viewport, "size")?] } else { [None; 2] };
        let (min, extent) = (min.unwrap_or(DVec2::ZERO), extent.unwrap_or(DVec2::ONE));
        let area = from_bottom([min.x, min.y, extent.x, extent.y]);
        let mut part = Part::new(viewport, area, None, users.viewer(viewport, draft)?);
        viewport.skip("name|type");
        part.viewport.eye = viewport.get("eye").map_or(Ok(Eye::Center), eye)?;
        let correction = &mut part.viewport.correction;
        (correction.mirror_x, correction.mirror_y) = mirrors;
        correction.blend = viewport.word("blendmask|mask").map(|file| MaskFile::new(draft.locate(file)));
        correction.black_level = viewport.word("blacklevelmask").map(|file| MaskFile::new(draft.locate(file)));
        if correction.black_level.is_some() {
            let message = "black is raised to the black-level mask, as SGCT's comments say; its code multiplies by it";
            draft.notes.warn(viewport, message);
        }
        parts.extend(projections::parts(
            viewport,
            part,
            [drawn.map(|drawn| drawn * extent), Some(size * extent)],
            draft,
        )?);
    }
    draft.add(window, display, parts)
}

fn eye(written: &Entry) -> Result<Eye> {
    match written.text().to_ascii_lowercase().as_str() {
        "center" | "mono" => Ok(Eye::Center),
        "left" => Ok(Eye::Left),
        "right" => Ok(Eye::Right),
        _ => Err(written.fault(format!("\"eye\" is center, left or right, not \"{}\"", excerpt(written.text())))),
    }
}

fn packing(written: &Entry) -> Result<(Stereo, bool)> {
    let name = written.text().to_ascii_lowercase();
    let stereo = match name.trim_end_matches("_inverted") {
        "" | "none" | "no_stereo" | "dummy" | "test" => Stereo::Off,
        "active" | "quadbuffer" => Stereo::Sequential,
        "anaglyph_red_cyan" | "anaglyph_wimmer" => Stereo::Anaglyph,
        "anaglyph_amber_blue" => Stereo::AmberBlue,
        "checkerboard" => Stereo::Checkerboard,
        // It alternates on the way down the picture.
        "vertical_interlaced" => Stereo::Rows,
        "side_by_side" => Stereo::SideBySide,
        "top_bottom" => Stereo::TopBottom,
        _ => return Err(written.fault(format!("unknown kind of stereo \"{}\"", excerpt(written.text())))),
    };
    Ok((stereo, name.ends_with("_inverted")))
}
