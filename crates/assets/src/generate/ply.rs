//! Writing a model as binary PLY.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use glam::Vec3;

use crate::model::Model;

/// Writes the rest pose as one mesh: positions, triangles, and colours if the model has any. It replaces any file.
pub fn write_ply(model: &Model, path: impl AsRef<Path>) -> io::Result<()> {
    cyclorama_files::replace(path.as_ref(), |out| write(model, out))
}

/// Whether a file has the very header that [`write_ply`] gives it, and nothing after its faces. Other programs keep a
/// header's comments when they save, so ours alone proves nothing.
pub fn is_written_ply(file: File) -> io::Result<bool> {
    let file_bytes = file.metadata()?.len();
    let mut start = Vec::new();
    file.take(1024).read_to_end(&mut start)?;
    let text = cyclorama_files::text(&start);
    let count = |element: &str| text.lines().find_map(|line| line.strip_prefix(element)?.parse::<u32>().ok());
    let (Some(vertices), Some(faces)) = (count("element vertex "), count("element face ")) else { return Ok(false) };
    Ok([false, true].into_iter().any(|colored| {
        let header = header(vertices as usize, faces as usize, colored);
        let vertex_bytes = if colored { 15 } else { 12 };
        let whole_bytes = header.len() as u64 + u64::from(vertices) * vertex_bytes + u64::from(faces) * 13;
        start.starts_with(header.as_bytes()) && file_bytes <= whole_bytes
    }))
}

fn header(vertices: usize, faces: usize, colored: bool) -> String {
    let color = if colored { "property uchar red\nproperty uchar green\nproperty uchar blue\n" } else { "" };
    format!(
        "ply\nformat binary_little_endian 1.0\ncomment Cyclorama\n\
         element vertex {vertices}\nproperty float x\nproperty float y\nproperty float z\n{color}\
         element face {faces}\nproperty list uchar int vertex_indices\nend_header\n"
    )
}

fn write(model: &Model, out: &mut impl Write) -> io::Result<()> {
    let placed = model.placements().map(|(instance, model_from_mesh)| {
        let mesh = &model.meshes[instance.mesh as usize];
        (mesh, model.materials[mesh.material as usize].base_color, model_from_mesh)
    });
    let vertices: usize = placed.clone().map(|(mesh, ..)| mesh.positions.len()).sum();
    let faces: usize = placed.clone().map(|(mesh, ..)| mesh.triangles.len()).sum();
    let colored = placed.clone().any(|(mesh, base_color, _)| !mesh.colors.is_empty() || base_color.is_some());

    out.write_all(header(vertices, faces, colored).as_bytes())?;

    for (mesh, base_color, model_from_mesh) in placed.clone() {
        let tint = base_color.map_or(Vec3::ONE, |linear| linear.truncate().powf(1.0 / 2.2));
        for (index, position) in mesh.positions.iter().enumerate() {
            let position = model_from_mesh.transform_point3(mesh.origin + position.as_dvec3()).as_vec3();
            out.write_all(position.to_array().map(f32::to_le_bytes).as_flattened())?;
            if colored {
                let color = mesh.colors.get(index).unwrap_or(&[255; 4]);
                out.write_all(&[0, 1, 2].map(|channel| (f32::from(color[channel]) * tint[channel] + 0.5) as u8))?;
            }
        }
    }
    let mut first = 0;
    for (mesh, _, model_from_mesh) in placed {
        let order = if model_from_mesh.matrix3.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
        for triangle in &mesh.triangles {
            out.write_all(&[3])?;
            out.write_all(order.map(|corner| (first + triangle[corner]).to_le_bytes()).as_flattened())?;
        }
        first += mesh.positions.len() as u32;
    }
    Ok(())
}
