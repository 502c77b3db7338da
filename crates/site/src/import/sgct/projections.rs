//! SGCT's projections, and the meshes that go with them.

use glam::{DAffine3, DQuat, DVec2, DVec3};

use super::users::rotation;
use crate::calibration::sciss;
use crate::import::draft::{Draft, Part, centred, pixels};
use crate::import::syntax::{Entry, Result, excerpt};
use crate::{Angles, Curved, Frustum, Projection, Screen, Shape, Tile, WarpFile, WarpFormat, calibration};

const DISTANCE: f64 = 10.0;
const DIAMETER: f64 = 14.8;

/// The pixels that a viewport's projection goes to.
#[derive(Clone, Copy)]
pub struct Target {
    /// The size that SGCT draws it in.
    pub drawn: DVec2,
    /// Whether the file sets that size apart from the window's.
    pub has_resolution: bool,
    /// The size that it has in the display.
    pub shown: DVec2,
    /// Whether a window other than the viewport's own shows it, through any mesh that the other window has.
    pub is_copy: bool,
}

/// A viewport's projection, and its kind in lower case, such as "planar".
fn projection(viewport: &Entry) -> Option<(&Entry, String)> {
    let is_projection = |entry: &&Entry| {
        entry.is("Viewplane|Projectionplane|Fisheye") || entry.name.to_ascii_lowercase().ends_with("projection")
    };
    let written = viewport.children().iter().rfind(is_projection)?.take();
    let kind = written.word("type").unwrap_or(&written.name).to_ascii_lowercase();
    Some((written, kind.trim_end_matches("projection").into()))
}

fn has_format(warp: &WarpFile, format: WarpFormat) -> bool {
    calibration::format(warp).is_ok_and(|found| found == format)
}

/// The mesh of a viewport that has that `area` of its window.
pub fn mesh(viewport: &Entry, area: Tile, draft: &mut Draft) -> Option<WarpFile> {
    let (written, kind) = projection(viewport).unzip();
    let file = viewport.word("mesh").or(written.and_then(|at| at.word("mesh")))?;
    let mut warp = WarpFile::new(draft.locate(file));
    match calibration::format(&warp) {
        Ok(WarpFormat::Pfm) if kind.as_deref() != Some("texturemapped") => warp.format = Some(WarpFormat::PfmPair),
        Ok(WarpFormat::Domeprojection) => warp.use_frustum = false,
        Ok(WarpFormat::Obj) if area != Tile::WHOLE => {
            draft.notes.warn(viewport, "SGCT spreads an OBJ mesh over the window; here it covers its viewport");
        }
        _ => {}
    }
    Some(warp)
}

/// The view in a viewport's SCISS mesh, if it has one. A mesh that cannot be read is reported when it is needed.
pub fn sciss_view(viewport: &Entry, draft: &Draft) -> Option<sciss::View> {
    let warp = WarpFile::new(draft.locate(viewport.word("mesh")?));
    has_format(&warp, WarpFormat::Sciss).then(|| sciss::View::of_file(&warp.path).ok()).flatten()
}

/// Gives `part` the projection of `viewport`.
pub fn parts(viewport: &Entry, mut part: Part, target: Target, draft: &mut Draft) -> Result<Vec<Part>> {
    if let Some((written, kind)) = projection(viewport).filter(|(_, kind)| !kind.is_empty()) {
        if kind == "sphericalmirror" {
            return mirror(written, &part, draft);
        }
        let projection = surface(written, &kind, &part, target)?;
        part.projection = Some(projection);
        part.viewport.resolution = match projection {
            Projection::Flat(_) => target.has_resolution.then(|| pixels(target.drawn)),
            Projection::Curved(_) => quality(written)?.map(pixels),
        };
    }
    if !matches!(part.projection, Some(Projection::Curved(_)))
        && let Some(view) = sciss_view(viewport, draft)
    {
        // SGCT measures the mesh's angles from the origin, wherever the viewer is. Ours would be from the viewer.
        part.projection = Some(Projection::Flat(view.frustum.screen(DVec3::ZERO, DISTANCE)));
        let is_at_origin = draft.site.viewers[part.viewport.viewer].position == DVec3::ZERO;
        part.viewport.correction.warp.iter_mut().for_each(|warp| warp.use_frustum &= is_at_origin);
    }
    Ok(vec![part])
}

fn surface(written: &Entry, kind: &str, part: &Part, target: Target) -> Result<Projection> {
    let kind = match (kind, written.word("mapping")) {
        ("spoutoutput", mapping) => mapping.unwrap_or("cubemap"),
        _ => kind,
    };
    let curved = |shape, yaw: f64| Curved { orientation: Angles { yaw, ..Angles::default() }, ..Curved::new(shape) };
    Ok(match kind {
        "viewplane" | "projectionplane" => Projection::Flat(plane(written)?),
        "planar" | "texturemapped" => Projection::Flat(planar(written)?),
        "spoutflat" => Projection::Flat(planar(written.need("PlanarProjection")?)?),
        "fisheye" => Projection::Curved(fisheye(written, part.viewport.correction.warp.as_ref(), target)?),
        // SGCT turns its cube by 45 degrees, and only its fisheye turns the picture back.
        "equirectangular" => Projection::Curved(curved(Shape::Equirectangular, 45.0)),
        "cylindrical" => {
            let offset = written.number_or("heightOffset", 0.0)?;
            let [bottom, top] = [offset, offset + 1.0].map(|height| height.atan().to_degrees());
            let around =
                curved(Shape::Cylinder { arc: 360.0, bottom, top }, -45.0 - written.number_or("rotation", 0.0)?);
            Projection::Curved(Curved { radius: Some(written.number_or("radius", 5.0)?), ..around })
        }
        "cubemap" => {
            Projection::Curved(Curved { orientation: Angles::of(rotation(written)?), ..Curved::new(Shape::CubeMap) })
        }
        _ => return Err(written.fault(format!("unknown kind of projection \"{}\"", excerpt(kind)))),
    })
}

fn plane(written: &Entry) -> Result<Screen> {
    let corners: Vec<&Entry> = match written.peek("Pos") {
        Some(_) => written.all("Pos").collect(),
        None => vec![written.need("lowerleft")?, written.need("upperleft")?, written.need("upperright")?],
    };
    let corners = corners.into_iter().map(|corner| corner.fields(["x", "y", "z"]).map(DVec3::from));
    match corners.collect::<Result<Vec<_>>>()?[..] {
        [lower_left, upper_left, upper_right] => {
            Ok(Screen { lower_left, lower_right: lower_left + upper_right - upper_left, upper_left })
        }
        _ => Err(written.fault("a plane needs three of \"Pos\": lower left, upper left and upper right")),
    }
}

fn planar(written: &Entry) -> Result<Screen> {
    let fov = written.need("fov")?;
    let angle = |side: &str, both: &str| match (fov.get(both), fov.get(side)) {
        (Some(full), None) => full.number().map(|full| full / 2.0),
        _ => fov.need(side)?.number(),
    };
    // Left and down are positive outwards.
    let (left, right, down, up) =
        (angle("left", "hfov")?, angle("right", "hfov")?, angle("down", "vfov")?, angle("up", "vfov")?);
    let frustum = Frustum { orientation: Angles::default(), left: -left, right, down: -down, up };
    frustum.checked().map_err(|cause| fov.fault(cause))?;
    let distance = fov.number_or("distance", written.number_or("distance", DISTANCE)?)?;
    let pose = DAffine3::from_rotation_translation(rotation(written)?, written.vector_or("offset", DVec3::ZERO)?);
    Ok(frustum.screen(DVec3::ZERO, distance).moved(pose))
}

fn fisheye(written: &Entry, warp: Option<&WarpFile>, target: Target) -> Result<Curved> {
    let (aperture, tilt) = (written.number_or("fov", 180.0)?, written.number_or("tilt", 0.0)?);
    let radius = written.number_or("diameter", DIAMETER)? / 2.0;
    if aperture <= 0.0 || aperture > 360.0 || radius <= 0.0 {
        return Err(
            written.fault("a fisheye needs a \"fov\" above 0 and up to 360 degrees, and a \"diameter\" above 0")
        );
    }
    let tilt = if tilt.abs() > 180.0 { (tilt + 180.0).rem_euclid(360.0) - 180.0 } else { tilt };
    let mut dome = Curved { radius: Some(radius), ..Curved::new(Shape::Dome { aperture, tilt }) };
    let kept = crop(written)?;

    // What is kept is as large as fits, in the middle of the picture. For Bourke's meshes that picture is square.
    let is_square = !target.is_copy && warp.is_some_and(|warp| has_format(warp, WarpFormat::Bourke));
    let frame = if is_square { DVec2::ONE } else { target.drawn };
    let fitted = frame * (kept.size / frame).max_element();
    let size = if written.flag_or("keepAspectRatio", true)? { fitted } else { kept.size };
    let is_round = ((size.x * target.shown.y) / (size.y * target.shown.x) - 1.0).abs() < 1e-6;

    // Without a warp, a dome that is round and whole is fitted to its viewport anyway.
    if warp.is_some() || !is_round || kept != Tile::WHOLE {
        dome.tile = Tile { min: kept.at(DVec2::splat(0.5)) - size / 2.0, size };
    }
    dome.stretch = warp.is_none() && !is_round;
    Ok(dome)
}

/// The part of the dome master that a fisheye keeps.
fn crop(fisheye: &Entry) -> Result<Tile> {
    let Some(crop) = fisheye.get("crop") else { return Ok(Tile::WHOLE) };
    let [left, right, top, bottom] = ["left", "right", "top", "bottom"].map(|side| crop.number_or(side, 0.0));
    let min = DVec2::new(left?, top?);
    let size = 1.0 - DVec2::new(right?, bottom?) - min;
    if size.min_element() > 0.0 { Ok(Tile { min, size }) } else { Err(crop.fault("the \"crop\" leaves nothing")) }
}

/// The size of a cube's face.
fn quality(projection: &Entry) -> Result<Option<DVec2>> {
    let Some(written) = projection.get("quality") else { return Ok(None) };
    let side = match written.text().to_ascii_lowercase().as_str() {
        "low" => Some(256.0),
        "medium" => Some(512.0),
        "high" => Some(1024.0),
        text => text.strip_suffix('k').map_or(text.parse().ok(), |number| number.parse().ok().map(|k: f64| k * 1024.0)),
    };
    let fault =
        || written.fault(format!("\"quality\" is such as medium, 2k or 1024, not \"{}\"", excerpt(written.text())));
    side.filter(|&side| side >= 1.0).map(|side| Some(DVec2::splat(side))).ok_or_else(fault)
}

/// Four faces of a cube that stands on its edge, each with a mesh of its own.
fn mirror(written: &Entry, whole: &Part, draft: &mut Draft) -> Result<Vec<Part>> {
    let (meshes, resolution) = (written.need("geometry")?, quality(written)?.unwrap_or(DVec2::splat(512.0)));
    let (x, y) = (
        |angle: f64| DQuat::from_rotation_x(angle.to_radians()),
        |angle: f64| DQuat::from_rotation_y(angle.to_radians()),
    );
    let (tilt, centre) =
        (x(45.0 - written.number_or("tilt", 0.0)?), draft.site.viewers[whole.viewport.viewer].position);
    let face = |(name, turn): (&str, DQuat)| {
        let pose = DAffine3::from_rotation_translation(tilt * turn, centre);
        let screen = centred(DVec2::splat(DIAMETER), DIAMETER / 2.0).moved(pose);
        let mut part = Part { projection: Some(Projection::Flat(screen)), ..whole.clone() };
        let warp = WarpFile::new(draft.locate(meshes.need(name)?.text()));
        part.viewport.correction.warp = Some(WarpFile { format: Some(WarpFormat::MirrorObj), ..warp });
        part.viewport.resolution = Some(pixels(resolution));
        Ok(part)
    };
    [("bottom", x(0.0)), ("left", y(90.0)), ("right", y(-90.0)), ("top", x(90.0))].into_iter().map(face).collect()
}
