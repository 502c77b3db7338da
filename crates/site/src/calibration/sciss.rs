//! SCISS `.sgc`: a view and a mesh, in little-endian binary.

use std::io::Read;
use std::path::Path;

use glam::{DQuat, DVec3, DVec4, Vec2};

use super::Outcome;
use super::grid::{flip, node};
use crate::{Angles, Frustum, WarpMesh};

const TRIANGLES: u32 = 4;
/// The signature and version, the kind of mapping, and the 11 numbers of the view.
const VIEW_BYTES: usize = 4 * 13;

/// The view that a mesh was measured for.
pub struct View {
    pub position: DVec3,
    pub frustum: Frustum,
}

impl View {
    /// Reads only the start of the file.
    pub fn of_file(path: &Path) -> Outcome<Self> {
        let mut start = [0; VIEW_BYTES];
        let read = cyclorama_files::open(path).and_then(|mut file| file.read_exact(&mut start));
        read.map_err(|cause| cause.to_string())?;
        Self::read(&start)
    }

    fn read(bytes: &[u8]) -> Outcome<Self> {
        if !bytes.starts_with(b"SGC") {
            return Err("it does not begin with \"SGC\"".into());
        }
        let words = bytes.get(..VIEW_BYTES).ok_or("it ends within its header")?.as_chunks::<4>().0;
        if whole(&words[1]) != 0 {
            return Err("it maps a cube; export it as planar".into());
        }
        let numbers: [f64; 11] = std::array::from_fn(|at| real(&words[2 + at]).into());
        let rotation = DVec4::from_slice(&numbers).try_normalize().ok_or("its view has no direction")?;
        let [.., up, down, left, right] = numbers;
        let frustum = Frustum { orientation: Angles::of(DQuat::from_vec4(rotation)), left, right, down, up };
        Ok(Self { position: DVec3::from_slice(&numbers[4..]), frustum: frustum.checked()? })
    }
}

fn whole(word: &[u8; 4]) -> u32 {
    u32::from_le_bytes(*word)
}

fn real(word: &[u8; 4]) -> f32 {
    f32::from_le_bytes(*word)
}

pub fn read(bytes: &[u8]) -> Outcome<(WarpMesh, Frustum)> {
    let View { frustum, .. } = View::read(bytes)?;
    let version = bytes[3];
    let mut words = bytes[VIEW_BYTES..].as_chunks::<4>().0;
    let mut take = |count: usize, what: &str| words.split_off(..count).ok_or_else(|| format!("it ends within {what}"));

    let sizes = take(2, "its header")?;
    let [first, second] = [whole(&sizes[0]), whole(&sizes[1])];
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
