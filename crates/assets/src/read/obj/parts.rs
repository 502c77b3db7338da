//! The objects and the groups of an OBJ file as the model's named parts.

use std::collections::{BTreeMap, BTreeSet};

use super::groups::{Group, Style};
use crate::model::Model;
use crate::read::error::Result;
use crate::read::faces::add_named_part;
use crate::read::limits::resize;
use crate::read::text;

/// Each part is prepared and simplified on its own, so a file with more than this many stays in one piece.
pub(super) const MAX_PARTS: usize = 10_000;

/// The arguments of the last `o` and of the last `g` after that. Either may be empty.
type PartKey<'a> = (&'a [u8], &'a [u8]);

fn key_of(style: &Style) -> PartKey<'_> {
    (style.object.as_deref().unwrap_or_default(), style.group.as_deref().unwrap_or_default())
}

/// Whether the faces can be drawn as their names divide them. They cannot where a surface without normals goes on from
/// one part to the next, since its shading would get a crease there.
pub(super) fn can_divide(groups: &BTreeMap<Style, Group>, vertex_count: usize) -> Result<bool> {
    let numbers: BTreeMap<_, _> = BTreeSet::from_iter(groups.keys().map(key_of)).into_iter().zip(1..).collect();
    if numbers.len() <= 1 || numbers.len() > MAX_PARTS {
        return Ok(numbers.len() <= 1);
    }
    let mut owners = Vec::new();
    resize(&mut owners, vertex_count, 0_u32)?;
    for (style, group) in groups {
        let [corners, _, normals] = &group.triangles.0;
        let own = numbers[&key_of(style)];
        let is_foreign = |&vertex: &u32| ![0, own].contains(&std::mem::replace(&mut owners[vertex as usize], own));
        if normals.is_empty() && style.is_smooth != Some(false) && corners.as_flattened().iter().any(is_foreign) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Adds the parts to the model, unless there is only one, and returns the joint of each style.
pub(super) fn add(styles: &[Style], model: &mut Model) -> Result<Vec<Option<u32>>> {
    let keys = BTreeSet::from_iter(styles.iter().map(key_of));
    let mut joints = BTreeMap::new();
    for &(object, group) in keys.iter().filter(|_| keys.len() > 1) {
        let of_object = (object, &b""[..]);
        if !object.is_empty() && !joints.contains_key(&of_object) {
            joints.insert(of_object, add_named_part(model, &text::name(object), None)?);
        }
        if !group.is_empty() {
            let parent = joints.get(&of_object).copied();
            joints.insert((object, group), add_named_part(model, &text::name(group), parent)?);
        }
    }
    Ok(styles.iter().map(|style| joints.get(&key_of(style)).copied()).collect())
}
