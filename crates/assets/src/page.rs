//! A page as the file stores it: its vertices and then its triangles, each compressed without loss by meshoptimizer.
//!
//! ```text
//! length of the vertices (u32) | vertices | triangles
//! ```

use bytemuck::cast_slice;

use crate::format::{Group, Layout, Vertex};

/// A page's triangles have indices of two bytes, and no page has more points or triangles either.
const MAX_COUNT: u32 = 1 << 16;

/// Calls a function that is generic over the number of words in a vertex.
macro_rules! for_layout {
    ($layout:expr, $function:ident($($argument:expr),*)) => {
        match $layout {
            Layout::Plain => $function::<{ Layout::Plain.stride() / 4 }>($($argument),*),
            Layout::Colored | Layout::Lines => $function::<{ Layout::Colored.stride() / 4 }>($($argument),*),
            Layout::Points => $function::<{ Layout::Points.stride() / 4 }>($($argument),*),
            Layout::Textured | Layout::Impostors => $function::<{ Layout::Textured.stride() / 4 }>($($argument),*),
        }
    };
}

/// `indices` has three for each triangle. A triangle may come back starting with another of its corners.
pub(crate) fn encode(layout: Layout, vertices: &[Vertex], indices: &[u32]) -> Vec<u8> {
    let encoded_vertices = for_layout!(layout, encode_vertices(vertices));
    let mut page = (encoded_vertices.len() as u32).to_ne_bytes().to_vec();
    page.extend(encoded_vertices);
    if layout.has_faces() {
        page.extend(meshopt::encode_index_buffer(indices, vertices.len()).expect("encoding cannot fail"));
    }
    page
}

fn encode_vertices<const WORDS: usize>(vertices: &[Vertex]) -> Vec<u8> {
    let prefix = |vertex: &Vertex| -> [u32; WORDS] {
        let words: &[u32] = cast_slice(std::slice::from_ref(vertex));
        *words.first_chunk().expect("a layout is a prefix of a vertex")
    };
    let prefixes: Vec<_> = vertices.iter().map(prefix).collect();
    meshopt::encode_vertex_buffer_level(&prefixes, 1, None).expect("encoding cannot fail")
}

/// Replaces `bytes` with a group's page as the GPU wants it. Returns `None` if `page` is not what the group says.
pub(crate) fn decode(group: &Group, page: &[u8], bytes: &mut Vec<u8>) -> Option<()> {
    let layout = group.layout().filter(|_| group.vertex_count.max(group.element_count) <= MAX_COUNT)?;
    let (length, rest) = page.split_first_chunk()?;
    let (vertices, triangles) = rest.split_at_checked(u32::from_ne_bytes(*length) as usize)?;

    bytes.clear();
    for_layout!(layout, decode_vertices(vertices, group.vertex_count as usize, bytes))?;
    if layout.has_faces() {
        let indices: Vec<u16> = meshopt::decode_index_buffer(triangles, 3 * group.element_count as usize).ok()?;
        bytes.extend_from_slice(cast_slice(&indices));
    }
    bytes.resize(group.page_bytes() as usize, 0);
    Some(())
}

fn decode_vertices<const WORDS: usize>(encoded: &[u8], count: usize, bytes: &mut Vec<u8>) -> Option<()>
where
    [u32; WORDS]: Default,
{
    let vertices: Vec<[u32; WORDS]> = meshopt::decode_vertex_buffer(encoded, count).ok()?;
    bytes.extend_from_slice(cast_slice(vertices.as_flattened()));
    Some(())
}
