//! SGCT's projections, and the meshes that go with them.

use glam::{DAffine3, DQuat, DVec2, DVec3};

use super::users::rotation;
use crate::import::draft::{Draft, Part, centred, pixels};
use crate::import::syntax::{Entry, Result, excerpt};
use crate::{Angles, Curved, Eye, Frustum, Projection, Screen, Shape, Tile, WarpFile, WarpFormat, calibration};

const DISTANCE: f64 = 10.0;
const DIAMETER: f64 = 14.8;

/// Gives `part` its projection. `sizes` are the viewport's pixels as drawn, if that is set, and as shown.
pub fn parts(viewport: &Entry, mut part: Part, sizes: [Option<DVec2>; 2], draft: &mut Draft) -> Result<Vec<Part>> {
    let is_projection = |entry: &&Entry| {
        entry.is("Viewplane|Projectionplane|Fisheye") || entry.name.to_ascii_lowercase().ends_with("projection")
    };
    let written = viewport.children().iter().rfind(is_projection).map(Entry::take);
    let kind = written.map(|written| written.word("type").unwrap_or(&written.name).to_ascii_lowercase());
    let kind = kind.as_deref().map_or("", |kind| kind.trim_end_matches("projection"));

    part.viewport.correction.warp = viewport.word("mesh").or(written.and_then(|at| at.word("mesh"))).map(|file| {
        let mut warp = WarpFile::new(draft.locate(file));
        match calibration::format(&warp) {
            Ok(WarpFormat::Pfm) if kind != "texturemapped" => warp.format = Some(WarpFormat::PfmPair),
            Ok(WarpFormat::Domeprojection) => warp.use_frustum = false,
            Ok(WarpFormat::Obj) if part.area != Tile::WHOLE => {
                draft.notes.warn(viewport, "SGCT spreads an OBJ mesh over the window; here it covers its viewport");
            }
            _ => {}
        }
        warp
    });
    let Some(written) = written.filter(|_| !kind.is_empty()) else { return Ok(vec![part]) };
    let kind = match (kind, written.word("mapping")) {
        ("spoutoutput", mapping) => mapping.unwrap_or("cubemap"),
        _ => kind,
    };
    let curved = |shape, yaw: f64| Curved { orientation: Angles { yaw, ..Angles::default() }, ..Curved::new(shape) };
    let projection = match kind {
        "viewplane" | "projectionplane" => Projection::Flat(plane(written)?),
        "planar" | "texturemapped" => Projection::Flat(planar(written)?),
        "spoutflat" => Projection::Flat(planar(written.need("PlanarProjection")?)?),
        "fisheye" => Projection::Curved(fisheye(written, sizes[0].or(sizes[1]).unwrap_or(DVec2::ONE), &part)?),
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
        "sphericalmirror" => return mirror(written, &part, draft),
        _ => return Err(written.fault(format!("unknown kind of projection \"{}\"", excerpt(kind)))),
    };
    part.viewport.resolution = match projection {
        Projection::Flat(_) => sizes[0].map(pixels),
        Projection::Curved(_) => quality(written)?.map(pixels),
    };
    part.projection = Some(projection);
    // A SCISS mesh brings its own view. One that cannot be read is reported when it is needed.
    let correction = &part.viewport.correction;
    if let (Projection::Flat(_), Some(warp)) = (projection, &correction.warp)
        && calibration::format(warp).is_ok_and(|format| format == WarpFormat::Sciss)
        && let Ok(calibration) = calibration::warp(warp, glam::UVec2::ONE, Eye::Center)
        && let Some(frustum) = calibration.frustum
    {
        let apex = draft.site.viewers[part.viewport.viewer].position;
        part.projection = Some(Projection::Flat(frustum.screen(apex, DISTANCE)));
    }
    Ok(vec![part])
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

fn fisheye(written: &Entry, size: DVec2, part: &Part) -> Result<Curved> {
    let (aperture, tilt) = (written.number_or("fov", 180.0)?, written.number_or("tilt", 0.0)?);
    let radius = written.number_or("diameter", DIAMETER)? / 2.0;
    if aperture <= 0.0 || aperture > 360.0 || radius <= 0.0 {
        return Err(written.fault("a fisheye needs a \"fov\" above 0 and up to 360 degrees, and a \"diameter\" above 0"));
    }
    let tilt = if tilt.abs() > 180.0 { (tilt + 180.0).rem_euclid(360.0) - 180.0 } else { tilt };
    let mut dome = Curved { radius: Some(radius), ..Curved::new(Shape::Dome { aperture, tilt }) };
    if let Some(crop) = written.get("crop") {
        let [left, right, top, bottom] = ["left", "right", "top", "bottom"].map(|side| crop.number_or(side, 0.0));
        let (min, end) = (DVec2::new(left?, top?), 1.0 - DVec2::new(right?, bottom?));
        if (end - min).min_element() <= 0.0 {
            return Err(crop.fault("the \"crop\" leaves nothing"));
        }
        // What is kept is as large as fits, in the viewport's middle, unless a mesh places it.
        let fitted = size * ((end - min) / size).max_element();
        let size = if part.viewport.correction.warp.is_some() { end - min } else { fitted };
        dome.tile = Tile { min: min.midpoint(end) - size / 2.0, size };
    }
    Ok(dome)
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
    let fault = || written.fault(format!("\"quality\" is such as medium, 2k or 1024, not \"{}\"", excerpt(written.text())));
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
