//! What MPCDI's XML says of each projector.

use std::collections::HashMap;

use glam::{DMat3, DVec2, DVec3};

use crate::import::syntax::{Entry, Result, excerpt};
use crate::{Angles, Frustum, Tile};

pub struct Region<'a> {
    pub entry: &'a Entry,
    pub id: &'a str,
    /// Which buffer it is of, from 0.
    pub buffer: usize,
    pub buffer_size: Option<DVec2>,
    pub size: Option<DVec2>,
    /// In fractions of the buffer.
    pub area: Tile,
    /// Whether it is a part of a flat picture, and not a view into a scene.
    pub is_flat: bool,
    /// Whether the samples of its warp are points in space.
    pub has_points: bool,
    pub frustum: Option<Frustum>,
    /// The apex of its view, in the room.
    pub position: DVec3,
    pub room_from_file: DMat3,
    pub warp: Option<&'a Entry>,
    pub alpha: Option<&'a Entry>,
    pub beta: Option<&'a Entry>,
}

impl Region<'_> {
    pub fn has_files(&self) -> bool {
        self.warp.or(self.alpha).or(self.beta).is_some()
    }
}

pub fn regions(root: &Entry) -> Result<Vec<Region<'_>>> {
    if !root.is("MPCDI") {
        return Err(root.fault(format!("no display: the root is <{}>, not <MPCDI>", excerpt(&root.name))));
    }
    let profile = root.word("profile").unwrap_or("3d").to_ascii_lowercase();
    let sets = root.all("files").flat_map(|files| files.all("fileset"));
    let sets: HashMap<&str, &Entry> = sets.map(|set| (set.word("region").unwrap_or_default(), set)).collect();
    let has_extensions = root.peek("extensionSet").is_some();
    let mut regions = Vec::new();
    for (index, buffer) in root.all("display").flat_map(|display| display.all("buffer")).enumerate() {
        buffer.skip("id");
        let buffer_size = resolution(buffer)?;
        for entry in buffer.all("region") {
            let id = entry.word("id").unwrap_or_default();
            let file = |kind: &str| {
                let file = sets.get(id)?.get(kind).filter(|file| file.word("path").is_some())?;
                file.skip("interpolation|componentDepth|bitdepth|gammaEmbedded|geometricUnit|originOf3DData");
                Some(file)
            };
            // A shader lamp's view is the projector's own, and its geometry only describes the object.
            let warp = if profile == "sl" { None } else { file("geometryWarpFile") };
            let frustum = match entry.get("frustum").filter(|at| !at.children().is_empty()).map(frustum).transpose() {
                // Christie's fisheye lenses have angles that mean nothing, and an extension in their place.
                Err(_) if has_extensions => None,
                frustum => frustum?,
            };
            let (room_from_file, position) = frame(entry)?;
            let metres = sets.get(id).and_then(|set| set.peek("geometryWarpFile")).map_or(Ok(1.0), unit)?;
            let [x, y] = ["x", "y"].map(|name| entry.number_or(name, 0.0));
            let [width, height] = ["xsize", "ysize"].map(|name| entry.number_or(name, 1.0));
            regions.push(Region {
                entry,
                id,
                buffer: index,
                buffer_size,
                size: resolution(entry)?,
                area: Tile { min: DVec2::new(x?, y?), size: DVec2::new(width?, height?) },
                is_flat: profile == "2d",
                has_points: profile.starts_with("a3"),
                frustum,
                position: room_from_file * position * metres,
                room_from_file: room_from_file * metres,
                warp,
                alpha: file("alphaMap"),
                beta: file("betaMap"),
            });
        }
    }
    Ok(regions)
}

fn resolution(owner: &Entry) -> Result<Option<DVec2>> {
    let side = |name: &str| owner.get(name).filter(|side| side.text() != "").map_or(Ok(0.0), Entry::number);
    Ok(Some(DVec2::new(side("xResolution")?, side("yResolution")?)).filter(|size| size.min_element() > 0.0))
}

fn frustum(written: &Entry) -> Result<Frustum> {
    let [yaw, pitch, roll] = written.fields(["yaw", "pitch", "roll"])?;
    let [left, right, down, up] = written.fields(["leftAngle", "rightAngle", "downAngle", "upAngle"])?;
    Frustum { orientation: Angles { yaw, pitch, roll }, left, right, down, up }
        .checked()
        .map_err(|cause| written.fault(cause))
}

/// The axes of the region's coordinates, and its place in them.
fn frame(region: &Entry) -> Result<(DMat3, DVec3)> {
    let Some(frame) = region.get("coordinateFrame").filter(|frame| !frame.children().is_empty()) else {
        return Ok((DMat3::IDENTITY, DVec3::ZERO));
    };
    let vector = |name: &str| {
        frame
            .fields(["x", "y", "z"].map(|axis| format!("{name}{axis}")).each_ref().map(String::as_str))
            .map(DVec3::from)
    };
    // The axis of pitch points right, that of yaw down, and that of roll ahead.
    Ok((DMat3::from_cols(vector("pitch")?, -vector("yaw")?, -vector("roll")?).transpose(), vector("pos")?))
}

/// Metres in the unit of a warp's points.
fn unit(warp: &Entry) -> Result<f64> {
    Ok(match warp.word("geometricUnit").unwrap_or("m").to_ascii_lowercase().as_str() {
        "mm" => 0.001,
        "cm" => 0.01,
        "dm" => 0.1,
        "m" | "2d" | "unknown" | "unkown" => 1.0,
        "in" => 0.0254,
        "ft" => 0.3048,
        "yd" => 0.9144,
        other => return Err(warp.fault(format!("unknown \"geometricUnit\" \"{}\"", excerpt(other)))),
    })
}
