//! nDisplay's tree of transforms, cameras and screens. Unreal has X ahead, Y right and Z up.

use std::collections::HashMap;

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3};

use crate::import::draft::{Draft, centred, vrpn};
use crate::import::syntax::{Entry, Result, excerpt, pairs};
use crate::{Angles, Eye, Screen, Tracker, Viewer};

const MAX_DEPTH: usize = 64;

/// Entries by their names in lower case: Unreal compares without case.
#[derive(Default)]
pub struct Named<'a>(HashMap<String, &'a Entry>);

impl<'a> Named<'a> {
    pub fn add(&mut self, name: &str, entry: &'a Entry) {
        self.0.insert(name.to_lowercase(), entry);
    }

    /// The sections of a `.cfg` that are of those kinds.
    pub fn sections(file: &'a Entry, kinds: &str) -> Self {
        let mut named = Self::default();
        for section in file.children().iter().filter(|section| section.is(kinds)) {
            named.add(section.word("id").unwrap_or_default(), section);
        }
        named
    }

    pub fn get(&self, name: &str) -> Option<&'a Entry> {
        self.0.get(&name.trim().to_lowercase()).map(|entry| entry.take())
    }

    /// The `kind` that `at` calls `name`.
    pub fn find(&self, at: &Entry, kind: &str, name: &str) -> Result<&'a Entry> {
        self.get(name).ok_or_else(|| at.fault(format!("there is no {kind} \"{}\"", excerpt(name))))
    }
}

#[derive(Default)]
pub struct Scene<'a> {
    /// Metres in the file's unit.
    pub unit: f64,
    pub screens: Named<'a>,
    pub cameras: Named<'a>,
    /// All that can be a parent.
    pub members: Named<'a>,
    pub inputs: Named<'a>,
    /// For viewports that name none.
    pub camera: Option<&'a Entry>,
    /// In the file's unit, for cameras that give none.
    pub eye_distance: f64,
    /// For cameras that do not say.
    pub swap_eyes: bool,
}

/// Those parts of the owner's child, which is an object or a string such as `X=1,Y=2`. Missing ones are 0.
pub fn numbers<const N: usize>(owner: &Entry, child: &str, parts: [&str; N]) -> Result<[f64; N]> {
    let Some(written) = owner.get(child) else { return Ok([0.0; N]) };
    let (split, mut numbers) = (pairs(written), [0.0; N]);
    if split.children().is_empty() && !written.text().is_empty() {
        return Err(written.fault(format!(
            "\"{}\" is such as \"X=1,Y=2\", not \"{}\"",
            written.name,
            excerpt(written.text())
        )));
    }
    for (number, part) in numbers.iter_mut().zip(parts) {
        *number = written.get(part).or(split.get(part)).map_or(Ok(0.0), Entry::number)?;
    }
    Ok(numbers)
}

pub fn angles(owner: &Entry) -> Result<Angles> {
    numbers(owner, "rotation|rot", ["yaw|y", "pitch|p", "roll|r"]).map(|[yaw, pitch, roll]| Angles { yaw, pitch, roll })
}

impl<'a> Scene<'a> {
    /// The member and its ancestors, upwards.
    fn line(&self, member: &'a Entry) -> Result<Vec<&'a Entry>> {
        let mut line = vec![member];
        while let Some(parent) = line[line.len() - 1].get("parentId|parent").filter(|parent| parent.text() != "") {
            if line.len() > MAX_DEPTH {
                return Err(member.fault("it is its own ancestor"));
            }
            match self.members.get(parent.text()) {
                // Exports from Unreal name the root, which they do not list.
                None if parent.text().to_lowercase().contains("root") => break,
                _ => line.push(self.members.find(parent, "parent", parent.text())?),
            }
        }
        Ok(line)
    }

    /// From the first of `line` to the parent of its last.
    fn along(&self, line: &[&Entry]) -> Result<DAffine3> {
        line.iter().try_fold(DAffine3::IDENTITY, |so_far, member| {
            let [x, y, z] = numbers(member, "location|loc", ["x", "y", "z"])?;
            Ok(DAffine3::from_rotation_translation(angles(member)?.rotation(), DVec3::new(y, z, -x) * self.unit)
                * so_far)
        })
    }

    pub fn pose(&self, member: &'a Entry) -> Result<DAffine3> {
        self.along(&self.line(member)?)
    }

    /// The screen, and whether it moves with `camera`, in whose coordinates it then is.
    pub fn screen(&self, screen: &'a Entry, camera: Option<&'a Entry>) -> Result<(Screen, bool)> {
        screen.need("size")?;
        let size = DVec2::from(numbers(screen, "size", ["width|x", "height|y"])?) * self.unit;
        let (line, head) = (self.line(screen)?, camera.map_or(Ok(Vec::new()), |camera| self.line(camera))?);
        let carrier = head.iter().position(|member| member.peek("tracker_id").is_some()).unwrap_or(0);
        let is_mounted = head.iter().take(carrier + 1).any(|&moving| line.iter().any(|&at| std::ptr::eq(at, moving)));
        let frame = if is_mounted { self.along(&head)?.inverse() } else { DAffine3::IDENTITY };
        Ok((centred(size, 0.0).moved(frame * self.along(&line)?), is_mounted))
    }

    pub fn viewer(&self, at: &Entry, camera: Option<&'a Entry>, draft: &mut Draft) -> Result<(usize, Eye)> {
        let Some(camera) = camera else { return Ok((draft.viewer(at, Viewer::default())?, Eye::Center)) };
        let line = self.line(camera.take())?;
        let (_, rotation, position) = self.along(&line)?.to_scale_rotation_translation();
        let distance = camera.number_or("interpupillaryDistance|eye_dist", self.eye_distance)?;
        let viewer = Viewer {
            position,
            orientation: Angles::of(rotation),
            // Unreal writes single precision out in full.
            eye_separation: (distance * self.unit * 1e6).round() / 1e6,
            tracker: self.tracker(&line, draft)?,
            ..Viewer::default()
        };
        let eye = match camera.word("stereoOffset|force_offset").unwrap_or_default().to_ascii_lowercase().as_str() {
            "left" | "-1" => Eye::Left,
            "right" | "1" => Eye::Right,
            _ => Eye::Center,
        };
        Ok((draft.viewer(camera, viewer)?, eye))
    }

    /// Whether the camera's eyes change places.
    pub fn swaps_eyes(&self, camera: Option<&Entry>) -> Result<bool> {
        camera.map_or(Ok(self.swap_eyes), |camera| camera.flag_or("swapEyes|eye_swap", self.swap_eyes))
    }

    /// A tracker replaces the pose of the member that it drives.
    fn tracker(&self, line: &[&Entry], draft: &mut Draft) -> Result<Option<Tracker>> {
        let Some(driven) = line.iter().position(|member| member.word("tracker_id").is_some()) else { return Ok(None) };
        let Some(input) = self.inputs.get(line[driven].need("tracker_id")?.text()) else {
            draft.notes.warn(line[driven], "its \"tracker_id\" names no [input], so the head stays at rest");
            return Ok(None);
        };
        input.skip("type");
        let axis = |name: &str, default: &str| {
            let written = input.word(name).unwrap_or(default).to_ascii_uppercase();
            let axis = ["X", "Y", "Z"]
                .iter()
                .position(|axis| written.ends_with(axis))
                .map_or(DVec3::ZERO, |at| DVec3::AXES[at]);
            if written.starts_with('-') { -axis } else { axis }
        };
        let system_from_ours = DMat3::from_cols(axis("right", "Y"), axis("up", "Z"), -axis("front", "X"));
        if system_from_ours.determinant() < 0.5 {
            draft
                .notes
                .warn(input, "the tracker's axes are not right-handed, as VRPN's are, so the head stays at rest");
            return Ok(None);
        }
        let axes = DAffine3::from_mat3(system_from_ours);
        let room_from_system = self.along(&line[driven + 1..])? * self.along(&[input])? * axes.inverse();
        let sensor_from_head = axes * self.along(&line[..driven])?;
        Ok(Some(Tracker {
            origin: room_from_system.translation,
            orientation: Angles::of(DQuat::from_mat3(&room_from_system.matrix3)),
            offset: sensor_from_head.translation,
            turn: Angles::of(DQuat::from_mat3(&sensor_from_head.matrix3)),
            ..vrpn(input.need("addr")?, line[driven].index("tracker_ch")?.unwrap_or(0))?
        }))
    }
}
