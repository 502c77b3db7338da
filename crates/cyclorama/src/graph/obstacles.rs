//! A graph's items as the obstacles that the camera walks among.

use cyclorama_assets::NamedPart;
use cyclorama_assets::ray::{Ray, RayHit, Reach};

use super::editor::Graph;
use super::picking::{Query, Targets};
use crate::application::Frame;
use crate::camera::{Obstacles, Probe};

impl Graph {
    /// Hands the camera the items as they stand in this frame, if it wants them.
    pub(super) fn offer_obstacles(&self, frame: &Frame<'_>) {
        let is_wanted = frame.directions.borrow().navigation.wants_obstacles();
        if let Some(targets) = is_wanted.then(|| self.targets(frame)).filter(|targets| !targets.is_scene_empty()) {
            frame.directions.borrow_mut().navigation.offer(Box::new(targets));
        }
    }
}

impl Obstacles for Targets {
    fn first_contact(&self, Probe { ray, length, radius }: Probe) -> Option<RayHit> {
        let reach = Reach { least_radius: radius, ..Reach::default() };
        self.cast_at_scene(&Query { ray, max_distance: length, reach, is_walker: true })
    }

    fn first_seen(&self, ray: Ray, reach: Reach) -> Option<RayHit> {
        self.cast_at_scene(&Query { ray: ray.normalized()?, max_distance: f64::INFINITY, reach, is_walker: false })
    }
}

/// Whether a part, or one that it belongs to, is called a door.
pub(super) fn is_door(tree: &[NamedPart], part: u32) -> bool {
    let mut lineage = std::iter::successors(tree.get(part as usize), |part| tree.get(part.parent? as usize));
    lineage.any(|part| names_door(&part.name))
}

/// Whether a name has the word "door" or "doors". A capital letter may begin a word, as in `FrontDoor`.
fn names_door(name: &str) -> bool {
    let bytes = name.as_bytes();
    (0..bytes.len()).any(|start| {
        let Some((word, rest)) = bytes[start..].split_at_checked(4) else { return false };
        if !word.eq_ignore_ascii_case(b"door") {
            return false;
        }
        let before = start.checked_sub(1).map_or(b' ', |before| bytes[before]);
        let begins = !before.is_ascii_alphabetic() || before.is_ascii_lowercase() && word[0] == b'D';
        let rest = if rest.first().is_some_and(|next| next.eq_ignore_ascii_case(&b's')) { &rest[1..] } else { rest };
        let after = rest.first().copied().unwrap_or(b' ');
        let ends = !after.is_ascii_alphabetic() || after.is_ascii_uppercase() && word[3] == b'r';
        begins && ends
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_door_is_a_word_of_its_own() {
        for name in ["door", "Haustuer (door)", "IfcDoor/12", "DOORS", "front_door.001", "DoorLeaf", "Tür door"] {
            assert!(names_door(name), "{name}");
        }
        for name in ["", "doo", "Outdoor wall", "INDOOR", "doorstep", "Doorway", "DOORWAY"] {
            assert!(!names_door(name), "{name}");
        }
    }
}
