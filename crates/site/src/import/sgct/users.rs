//! SGCT's users and trackers, and its ways to write a pose.

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, EulerRot};

use super::Dialect;
use crate::import::draft::{Draft, vrpn};
use crate::import::syntax::{Entry, Result, excerpt};
use crate::{Angles, MAX_NODES, Tracker, Viewer};

/// The default user comes first.
#[derive(Clone)]
pub struct Users(Vec<Viewer>);

impl Users {
    pub fn read(cluster: &Entry, dialect: Dialect, draft: &mut Draft) -> Result<Self> {
        let mut users = Vec::new();
        for user in cluster.all("users|User").take(MAX_NODES) {
            let (pose, position) = (pose(user)?, user.vector_or("pos", DVec3::ZERO)?);
            let viewer = Viewer {
                name: user.word("name").unwrap_or_default().into(),
                position: if user.peek("matrix").is_some() { pose.transform_point3(position) } else { position },
                orientation: Angles::of(DQuat::from_mat3(&pose.matrix3)),
                eye_separation: user.number_or("eyeSeparation", 0.06)?,
                tracker: user.get("tracking").map(|tracking| tracker(cluster, tracking, draft)).transpose()?.flatten(),
            };
            // The XML's default user is the one without a name, and the JSON's is the first.
            let is_default = dialect == Dialect::Xml && is_unnamed(&viewer.name);
            users.insert(if is_default { 0 } else { users.len() }, viewer);
        }
        if users.is_empty() {
            users.push(Viewer { eye_separation: 0.06, ..Viewer::default() });
        }
        if let Some(tracked) = users.iter().find(|user| user.tracker.is_some()) {
            // The first viewer navigates.
            draft.viewer(cluster, tracked.clone())?;
        }
        Ok(Self(users))
    }

    /// The index of a viewport's user.
    fn find(&self, viewport: &Entry) -> Result<usize> {
        let Some(written) = viewport.get("user").filter(|name| !name.text().is_empty()) else { return Ok(0) };
        let name = written.text();
        if is_unnamed(name) {
            return Ok(self.0.iter().position(|user| is_unnamed(&user.name)).unwrap_or(0));
        }
        let found = self.0.iter().position(|user| user.name == name);
        found.ok_or_else(|| written.fault(format!("no user is named \"{}\"", excerpt(name))))
    }

    /// Moves a viewport's user.
    pub fn place(&mut self, viewport: &Entry, position: DVec3) -> Result<()> {
        let index = self.find(viewport)?;
        self.0[index].position = position;
        Ok(())
    }

    /// Only a `tracked` viewport follows its user's head.
    pub fn viewer(&self, viewport: &Entry, draft: &mut Draft) -> Result<usize> {
        let user = &self.0[self.find(viewport)?];
        let is_tracked = viewport.flag_or("tracked", false)?;
        draft.viewer(viewport, Viewer { tracker: user.tracker.clone().filter(|_| is_tracked), ..user.clone() })
    }
}

/// SGCT calls a user without a name "default".
fn is_unnamed(name: &str) -> bool {
    matches!(name, "" | "default")
}

fn tracker(cluster: &Entry, tracking: &Entry, draft: &mut Draft) -> Result<Option<Tracker>> {
    let named = |entry: &&Entry, kind: &str| entry.peek("name").map(Entry::text) == tracking.word(kind);
    let system = cluster.all("trackers|Tracker").find(|system| named(system, "tracker"));
    let device = system.and_then(|system| system.all("devices|Device").find(|device| named(device, "device")));
    let (Some(system), Some(device), Some(sensor)) = (system, device, device.and_then(|at| at.get("sensors|Sensor")))
    else {
        draft.notes.warn(tracking, "the user's tracker names no sensor of this file, so the head stays at rest");
        return Ok(None);
    };
    [system, device].iter().for_each(|entry| entry.skip("name"));
    let (room_from_system, sensor_from_head) = (pose(system)?, pose(device)?);
    let (stretch, turn, origin) = room_from_system.to_scale_rotation_translation();
    let scale = system.get("scale").map_or(Ok(1.0), |scale| scale.get("value").unwrap_or(scale).number())?;
    Ok(Some(Tracker {
        origin,
        orientation: Angles::of(turn),
        scale: scale * (stretch.x * 1e9).round() / 1e9,
        offset: sensor_from_head.translation,
        turn: Angles::of(sensor_from_head.to_scale_rotation_translation().1),
        ..vrpn(sensor.need("vrpnAddress")?, sensor.index("id")?.unwrap_or(0))?
    }))
}

/// The owner's `matrix`, or else its `offset` and `orientation`.
fn pose(owner: &Entry) -> Result<DAffine3> {
    let Some(matrix) = owner.get("matrix") else {
        return Ok(DAffine3::from_rotation_translation(rotation(owner)?, owner.vector_or("offset", DVec3::ZERO)?));
    };
    let columns = if matrix.children().is_empty() {
        let numbers = owner.all("matrix").map(Entry::number).collect::<Result<Vec<_>>>()?;
        DMat4::from_cols_array(&numbers.try_into().map_err(|_| matrix.fault("\"matrix\" needs 16 numbers"))?)
    } else {
        let row = |row: u8| {
            matrix.fields(["x", "y", "z", "w"].map(|axis| format!("{axis}{row}")).each_ref().map(String::as_str))
        };
        let written = DMat4::from_cols_array_2d(&[row(0)?, row(1)?, row(2)?, row(3)?]);
        if matrix.flag_or("transpose", true)? { written.transpose() } else { written }
    };
    let pose = DAffine3::from_mat4(columns);
    if pose.matrix3.determinant() > 1e-18 {
        Ok(pose)
    } else {
        Err(matrix.fault("\"matrix\" mirrors or flattens space"))
    }
}

/// The owner's `orientation`: yaw, pitch and roll, a quaternion, or the XML's turns about X, Y and Z.
pub fn rotation(owner: &Entry) -> Result<DQuat> {
    let Some(written) = owner.get("orientation|Quaternion") else { return Ok(DQuat::IDENTITY) };
    let [x, y, z] = ["x", "y", "z"].map(|axis| written.number_or(axis, 0.0));
    let turns = DVec3::new(x?, y?, z?);
    if let Some(w) = written.get("w") {
        // OpenSpace has files with a quaternion of zeros, which turns nothing.
        return Ok(DVec4::from((turns, w.number()?)).try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4));
    }
    if written.peek("x|y|z").is_some() {
        return Ok(DQuat::from_euler(EulerRot::XYZ, turns.x.to_radians(), turns.y.to_radians(), turns.z.to_radians()));
    }
    // The JSON's angles count only if all three are there.
    if written.name == "orientation"
        && !["yaw|heading", "pitch", "roll"].iter().all(|name| written.peek(name).is_some())
    {
        return Ok(DQuat::IDENTITY);
    }
    let [yaw, pitch, roll] =
        ["yaw|heading|azimuth", "pitch|elevation", "roll|bank"].map(|at| written.number_or(at, 0.0));
    Ok(Angles { yaw: yaw?, pitch: pitch?, roll: roll? }.rotation())
}
