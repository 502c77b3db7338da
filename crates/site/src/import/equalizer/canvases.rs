//! Canvases and layouts: each overlap of a view with a segment is a destination.

use glam::{DAffine3, DQuat, DVec2, DVec3, EulerRot};

use super::compounds;
use super::{Destination, Surface, WHOLE, list};
use crate::import::draft::{Draft, centred, coverage, from_bottom};
use crate::import::syntax::{Entry, Result, excerpt};
use crate::site::MAX_VIEWPORTS;
use crate::{Screen, Tile};

/// Which of `among` a quoted name or an index means.
pub fn find(reference: &Entry, among: &[&Entry]) -> Result<usize> {
    let index = match reference.quoted {
        true => among.iter().position(|entry| entry.word("name").unwrap_or_default() == reference.text()),
        false => reference.text().parse().ok().filter(|&index| index < among.len()),
    };
    index.ok_or_else(|| reference.fault(format!("there is no {} \"{}\"", reference.name, excerpt(reference.text()))))
}

pub fn destinations<'a>(config: &'a Entry, viewers: &[usize], draft: &mut Draft) -> Result<Vec<Destination<'a>>> {
    let (layouts, observers, canvases) = (list(config, "layout")?, list(config, "observer")?, list(config, "canvas")?);
    let (outputs, whole_view) = (compounds::outputs(config, &canvases, &layouts), Entry::default());
    let (mut destinations, mut is_shown, mut pairs) = (Vec::new(), vec![false; layouts.len()], 0);
    for (canvas_index, canvas) in canvases.iter().enumerate() {
        canvas.skip("name|swapbarrier");
        // A canvas starts with its first layout.
        let layout = canvas.all("layout").filter(|layout| layout.quoted || layout.text() != "OFF").collect::<Vec<_>>();
        let layout = layout.first().map(|reference| find(reference, &layouts)).transpose()?;
        let views = layout.map_or(Ok(vec![&whole_view]), |layout| list(layouts[layout], "view"))?;
        layout.inspect(|&layout| is_shown[layout] = true);
        let (segments, around) = (list(canvas, "segment")?, surface(canvas)?);
        for (segment_index, segment) in segments.into_iter().enumerate() {
            segment.skip("name|swapbarrier");
            let (on_canvas, own) = (area(segment)?, surface(segment)?);
            let Some(channel) = segment.get("channel") else { continue };
            for (view_index, view) in views.iter().enumerate() {
                pairs += 1;
                if destinations.len() > MAX_VIEWPORTS || pairs > 64 * MAX_VIEWPORTS {
                    return Err(segment.fault("there are more segments and views than a site may have viewports"));
                }
                view.skip("name");
                let (of_view, seen) = (surface(view)?, area(view)?);
                let (Some(area), Some(in_view)) = (coverage(on_canvas, seen), coverage(seen, on_canvas)) else {
                    continue;
                };
                let output = outputs.get(&[canvas_index, segment_index, layout.unwrap_or(0), view_index]).copied();
                let output = output.unwrap_or_default().within(segment);
                let surface = [(of_view, in_view), (own, area), (around, on_canvas.tile(area))]
                    .into_iter()
                    .find_map(|(surface, part)| surface.map(|surface| surface.tile(part)))
                    .or(output.frustum.map(self::surface).transpose()?.flatten());
                let observer = view.get("observer").filter(|_| !observers.is_empty());
                let viewer = viewers[observer.map_or(Ok(observers.len()), |observer| find(observer, &observers))?];
                let stereo = view.word("mode") == Some("STEREO");
                destinations.push(Destination { at: segment, channel, area, surface, viewer, stereo, output });
            }
        }
    }
    for (layout, is_shown) in layouts.iter().zip(is_shown) {
        if is_shown { layout.skip("name") } else { draft.notes.leave(layout) }
    }
    Ok(destinations)
}

pub fn area(owner: &Entry) -> Result<Tile> {
    owner.numbers_or("viewport", WHOLE).map(from_bottom)
}

impl Surface {
    pub(super) fn tile(self, part: Tile) -> Self {
        Self { screen: self.screen.tile(part), ..self }
    }
}

/// The owner's `wall` or `projection`.
pub fn surface(owner: &Entry) -> Result<Option<Surface>> {
    let Some(written) = owner.get("wall|projection") else { return Ok(None) };
    let point = |name: &str, default: DVec3| written.numbers_or(name, default.into()).map(DVec3::from);
    let default = centred(DVec2::new(1.6, 1.0), 1.0);
    if written.is("wall") {
        let screen = Screen {
            lower_left: point("bottom_left", default.lower_left)?,
            lower_right: point("bottom_right", default.lower_right)?,
            upper_left: point("top_left", default.upper_left)?,
        };
        return Ok(Some(Surface { screen, head_mounted: written.word("type") == Some("HMD") }));
    }
    let (distance, fov) = (written.number_or("distance", 1.0)?, written.numbers_or("fov", [77.3196, 53.1301])?);
    if distance <= 0.0 || !fov.iter().all(|&angle| 0.0 < angle && angle < 180.0) {
        return Err(written.fault("a projection needs a \"distance\" above 0, and a \"fov\" between 0 and 180 degrees"));
    }
    let size = DVec2::from(fov).map(|angle| 2.0 * distance * (angle / 2.0).to_radians().tan());
    // Unlike everywhere else, a positive heading turns left, and a positive roll raises the right side.
    let [heading, pitch, roll] = written.numbers_or("hpr", [0.0; 3])?.map(f64::to_radians);
    let rotation = DQuat::from_euler(EulerRot::YXZ, heading, pitch, roll);
    let room_from_projector = DAffine3::from_rotation_translation(rotation, point("origin", DVec3::ZERO)?);
    Ok(Some(Surface { screen: centred(size, distance).moved(room_from_projector), head_mounted: false }))
}
