//! SCISS `.sgc`: a view and a mesh, in little-endian binary.

use glam::{DQuat, DVec4, Vec2};

use super::Outcome;
use super::grid::{flip, node};
use crate::{Angles, Frustum, WarpMesh};

const TRIANGLES: u32 = 4;

pub fn read(bytes: &[u8]) -> Outcome<(WarpMesh, Frustum)> {
    let ([b'S', b'G', b'C', version], words) =
        bytes.split_first_chunk().map_or(([0; 4], bytes), |(id, rest)| (*id, rest))
    else {
        return Err("it does not begin with \"SGC\"".into());
    };
    let mut words = words.as_chunks::<4>().0;
    let mut take = |count: usize, what: &str| words.split_off(..count).ok_or_else(|| format!("it ends within {what}"));
    let (whole, real) = (|word: &[u8; 4]| u32::from_le_bytes(*word), |word: &[u8; 4]| f32::from_le_bytes(*word));

    let header = take(14, "its header")?;
    if whole(&header[0]) != 0 {
        return Err("it maps a cube; export it as planar".into());
    }
    let [x, y, z, w, _, _, _, up, down, left, right] = std::array::from_fn(|at| f64::from(real(&header[1 + at])));
    let rotation = DVec4::new(x, y, z, w).try_normalize().map(DQuat::from_vec4).ok_or("its view has no direction")?;
    let frustum = Frustum { orientation: Angles::of(rotation), left, right, down, up };
    frustum.checked()?;

    let [first, second] = [whole(&header[12]), whole(&header[13])];
    let (count, is_strip) = match version {
        1 | b'1' => ((first as usize).saturating_mul(second as usize), true),
        2 | b'2' => (second as usize, first != TRIANGLES),
        _ => return Err(format!("its version is {version}, and only 1 and 2 are known")),
    };
    let nodes = take(count.saturating_mul(6), "its vertices")?.chunks(6);
    let point = |words: &[[u8; 4]]| Vec2::new(real(&words[0]), real(&words[1]));
    let vertices = nodes.map(|words| node(point(words), flip(point(&words[3..])))).collect();
    let length = whole(&take(1, "its indices")?[0]);
    let indices: Vec<u32> = take(length as usize, "its indices")?.iter().map(whole).collect();
    if let Some(at) = indices.iter().position(|&index| index as usize >= count) {
        return Err(format!("index {} names vertex {} of {count}", at + 1, indices[at]));
    }
    let triangles = indices.windows(3).step_by(if is_strip { 1 } else { 3 }).map(|at| [at[0], at[1], at[2]]);
    Ok((WarpMesh { vertices, triangles: triangles.filter(|[a, b, c]| a != b && b != c && a != c).collect() }, frustum))
}
