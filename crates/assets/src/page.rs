//! A page as the file stores it, in sections that meshoptimizer compresses without loss. Each begins with its length as a
//! `u32`.
//!
//! ```text
//! vertices | triangles | the values of each component of each field ...
//! ```

use std::ops::Range;

use bytemuck::cast_slice;

use crate::field::length;
use crate::format::{Extra, Group, Layout, Vertex};

/// A page's triangles have indices of two bytes, and no page has more points or triangles either.
const MAX_COUNT: u32 = 1 << 16;
/// Shaders know no NaN. They are given this for a value that is missing or infinite, and no other value above [`MAX_VALUE`].
const MISSING_VALUE: f32 = 3e38;
const MAX_VALUE: f32 = 1e30;

/// Calls a function that is generic over the number of words in a vertex.
macro_rules! for_layout {
    ($layout:expr, $function:ident($($argument:expr),*)) => {
        match $layout {
            Layout::Plain => $function::<{ Layout::Plain.stride() / 4 }>($($argument),*),
            Layout::Colored | Layout::Lines => $function::<{ Layout::Colored.stride() / 4 }>($($argument),*),
            Layout::Points => $function::<{ Layout::Points.stride() / 4 }>($($argument),*),
            Layout::Textured | Layout::Impostors => $function::<{ Layout::Textured.stride() / 4 }>($($argument),*),
            Layout::Deformed => $function::<{ Layout::Deformed.stride() / 4 }>($($argument),*),
            Layout::TwoUvSets => $function::<{ Layout::TwoUvSets.stride() / 4 }>($($argument),*),
            Layout::FourUvSets => $function::<{ Layout::FourUvSets.stride() / 4 }>($($argument),*),
        }
    };
}

/// `indices` has three for each triangle. A triangle may come back starting with another of its corners. Each of `columns`
/// has a value for every vertex, or none. `extras` has those of each row, if the layout has any.
pub(crate) fn encode(
    layout: Layout,
    vertices: &[Vertex],
    extras: &[Extra],
    indices: &[u32],
    columns: impl Iterator<Item = Vec<f32>>,
) -> Vec<u8> {
    let mut page = Vec::new();
    let mut add_section = |section: Vec<u8>| {
        page.extend((section.len() as u32).to_ne_bytes());
        page.extend(section);
    };
    add_section(for_layout!(layout, encode_vertices(vertices, extras)));
    add_section(match layout.has_faces() {
        true => meshopt::encode_index_buffer(indices, vertices.len()).expect("encoding cannot fail"),
        false => Vec::new(),
    });
    for column in columns {
        add_section(if column.is_empty() { Vec::new() } else { compress(&column) });
    }
    page
}

fn encode_vertices<const WORDS: usize>(vertices: &[Vertex], extras: &[Extra]) -> Vec<u8> {
    const OWN_WORDS: usize = Layout::Textured.stride() / 4;
    let prefix = |vertex: &Vertex| -> [u32; WORDS] {
        let words: &[u32] = cast_slice(std::slice::from_ref(vertex));
        let extra = || cast_slice::<Extra, u32>(std::slice::from_ref(&extras[vertex.row as usize]));
        std::array::from_fn(|word| if word < OWN_WORDS { words[word] } else { extra()[word - OWN_WORDS] })
    };
    compress(&Vec::from_iter(vertices.iter().map(prefix)))
}

fn compress<T>(elements: &[T]) -> Vec<u8> {
    meshopt::encode_vertex_buffer_level(elements, 1, None).expect("encoding cannot fail")
}

/// Replaces `bytes` with a group's page as the GPU wants it. Returns `None` if `page` is not what the group says.
///
/// With `columns`, each vertex has a float in place of its colour: the value of one column, or the length of several.
pub(crate) fn decode(group: &Group, mut page: &[u8], columns: Option<Range<usize>>, bytes: &mut Vec<u8>) -> Option<()> {
    let layout = group.layout().filter(|_| group.vertex_count.max(group.element_count) <= MAX_COUNT)?;
    let mut sections = std::iter::from_fn(|| {
        let (length, rest) = page.split_first_chunk()?;
        let section;
        (section, page) = rest.split_at_checked(u32::from_ne_bytes(*length) as usize)?;
        Some(section)
    });
    let vertices = sections.next()?;
    let triangles = sections.next()?;

    bytes.clear();
    for_layout!(layout, decode_vertices(vertices, group.vertex_count as usize, bytes))?;
    if let Some(columns) = columns {
        let values = decode_values(sections.skip(columns.start), columns.len(), group.vertex_count as usize)?;
        for (vertex, value) in bytes.chunks_exact_mut(layout.stride()).zip(values) {
            *vertex.get_mut(std::mem::offset_of!(Vertex, color)..)?.first_chunk_mut()? = value.to_ne_bytes();
        }
    }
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

/// One value for each vertex, from the first few of `sections`.
fn decode_values<'a>(
    mut sections: impl Iterator<Item = &'a [u8]>,
    column_count: usize,
    vertex_count: usize,
) -> Option<Vec<f32>> {
    let decode_column = |_| match sections.next()? {
        [] => Some(vec![f32::NAN; vertex_count]),
        section => meshopt::decode_vertex_buffer::<f32>(section, vertex_count).ok(),
    };
    let columns: Vec<_> = (0..column_count).map(decode_column).collect::<Option<_>>()?;
    let value_of = |vertex: usize| {
        let value = match &columns[..] {
            [column] => column[vertex],
            _ => length(columns.iter().map(|column| column[vertex])),
        };
        if value.is_finite() { value.clamp(-MAX_VALUE, MAX_VALUE) } else { MISSING_VALUE }
    };
    Some((0..vertex_count).map(value_of).collect())
}
