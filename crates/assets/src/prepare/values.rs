//! The values of a mesh's fields, on their way into its pages.
//!
//! Every page holds all fields, so choosing another prepares nothing again. A vertex keeps its own values at every level,
//! and simplifying counts the error that it makes in any field as it counts an error of colour.

use rustc_hash::FxHashMap;

use crate::field::{Channel, Field, Location};
use crate::format::Vertex;
use crate::model::Mesh;

/// meshoptimizer weighs 32 attributes, of which the normal, the colour and the texture coordinates take nine.
const MAX_ATTRIBUTES: usize = 23;
/// A field's spread is measured on about this many values.
const SPREAD_SAMPLES: usize = 4096;
/// This share of the values at each end lies outside the spread, since users narrow the range to leave outliers out.
const SPREAD_TAIL: f64 = 0.02;
/// Positive values that differ by more than this factor may be shown on a logarithmic scale.
const LOGARITHMIC_RATIO: f32 = 100.0;
/// No logarithmic scale spans more than this factor by default.
const MAX_LOGARITHMIC_RATIO: f32 = 1e12;
/// Differences below this share of a value are rounding.
const ROUNDING: f32 = 1e-5;
/// An attribute stays within this many spreads, so that its square keeps some precision.
const MAX_ATTRIBUTE: f32 = 100.0;

/// All values of one mesh, by the [row](Vertex::row) of each vertex.
#[derive(Default)]
pub(super) struct Values {
    /// By field. It is empty for a field that the mesh lacks.
    lists: Vec<Vec<f32>>,
    /// Every component of every field, in their order.
    columns: Vec<Column>,
    measures: Vec<Measure>,
}

/// One number of each value of a field.
#[derive(Clone, Copy)]
struct Column {
    channel: Channel,
    /// How many numbers a value has.
    components: usize,
}

/// A column as simplifying sees it: scaled so that its usual values span about one.
#[derive(Clone, Copy)]
struct Measure {
    column: Column,
    /// What is taken of each value. Smaller values count as `least`.
    function: fn(f32) -> f32,
    least: f32,
    middle: f32,
    spread: f32,
}

impl Values {
    /// Takes the values out of a mesh. Vertices are first split where cells of different values meet.
    pub fn take(mesh: &mut Mesh, fields: &[Field]) -> Self {
        let mut lists = std::mem::take(&mut mesh.values);
        lists.resize(fields.len(), Vec::new());
        if mesh.triangles.is_empty() {
            let mut lines = std::mem::take(&mut mesh.lines);
            move_cells_to_corners(mesh, &mut lines, fields, &mut lists);
            mesh.lines = lines;
        } else {
            let mut triangles = std::mem::take(&mut mesh.triangles);
            move_cells_to_corners(mesh, &mut triangles, fields, &mut lists);
            mesh.triangles = triangles;
        }

        let mut values = Self { lists, ..Self::default() };
        for (field, of) in fields.iter().enumerate() {
            let components = of.components as usize;
            let column = |component| Column { channel: Channel { field, component }, components };
            let columns = (0..components).map(|component| column(Some(component)));
            values.columns.extend(columns.clone());
            if !mesh.triangles.is_empty() {
                // A vector's length can bend where none of its components does.
                let measured = columns.chain((components > 1).then(|| column(None)));
                let measures = Vec::from_iter(measured.flat_map(|column| values.measures_of(column)));
                values.measures.extend(measures);
            }
        }
        values
    }

    /// Whether the mesh's model has no fields.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The values of these vertices in each column. A column that the mesh lacks has none.
    pub fn of_page(&self, vertices: &[Vertex]) -> impl Iterator<Item = Vec<f32>> {
        self.columns.iter().map(|&column| vertices.iter().map_while(|vertex| self.at(column, vertex.row)).collect())
    }

    /// Lists with a number for each vertex, whose errors simplifying should weigh. Where there are too many, those that
    /// change least evenly over the triangles are given.
    pub fn attributes(&self, vertices: &[Vertex], triangles: &[[u32; 3]]) -> Vec<Vec<f32>> {
        let list = |measure: &Measure| {
            let value = |vertex: &Vertex| self.at(measure.column, vertex.row).unwrap_or(f32::NAN);
            Vec::from_iter(vertices.iter().map(|vertex| measure.scaled(value(vertex))))
        };
        let mut lists = Vec::from_iter(self.measures.iter().map(list));
        lists.retain(|list| list.iter().any(|&value| value != list[0]));
        if lists.len() > MAX_ATTRIBUTES {
            // The bits of positive floats sort as the floats do.
            lists.sort_by_cached_key(|list| std::cmp::Reverse(roughness(list, triangles).to_bits()));
            lists.truncate(MAX_ATTRIBUTES);
        }
        lists
    }

    fn at(&self, column: Column, row: u32) -> Option<f32> {
        let rest = self.lists[column.channel.field].get(row as usize * column.components..)?;
        Some(column.channel.of(rest.get(..column.components)?))
    }

    /// A linear measure of a column, and logarithmic ones if it spans orders of magnitude.
    fn measures_of(&self, column: Column) -> Vec<Measure> {
        let rows = self.lists[column.channel.field].chunks_exact(column.components);
        let row_count = rows.len();
        let finite = rows.map(|value| column.channel.of(value)).filter(|value| value.is_finite());
        let Some(least) = finite.clone().reduce(f32::min) else { return Vec::new() };
        let greatest = finite.clone().fold(least, f32::max);

        let least_positive = finite.clone().filter(|&value| value > 0.0).fold(greatest, f32::min);
        let mut sample = Vec::from_iter(finite.step_by(row_count / SPREAD_SAMPLES + 1));
        sample.sort_by(f32::total_cmp);
        let tail = (sample.len() as f64 * SPREAD_TAIL) as usize;
        let usual_spread = sample[sample.len() - 1 - tail] - sample[tail];
        // Even the farthest outlier must stay within the attributes' bounds.
        let spread = usual_spread.max((greatest - least) / MAX_ATTRIBUTE);
        let middle = sample[sample.len() / 2];
        let spread = spread.max(ROUNDING * middle.abs()).max(f32::MIN_POSITIVE);

        let mut measures = vec![Measure { column, function: |value| value, least, middle, spread }];
        if least >= 0.0 && greatest > LOGARITHMIC_RATIO * least_positive {
            // Pixels interpolate values, not their logarithms. So the logarithm must not pass for even where it changes
            // evenly, and is wound round a circle too.
            let functions: [fn(f32) -> f32; 3] = [f32::ln, |value| value.ln().sin(), |value| value.ln().cos()];
            let least = least_positive.max(greatest / MAX_LOGARITHMIC_RATIO);
            let spread = greatest.ln() - least.ln();
            measures.extend(functions.map(|function| Measure {
                column,
                function,
                least,
                middle: function(least),
                spread,
            }));
        }
        measures
    }
}

impl Measure {
    /// A missing value lies far from all others, so that the edge of a gap stays where it is.
    fn scaled(&self, value: f32) -> f32 {
        let scaled = ((self.function)(value.max(self.least)) - self.middle) / self.spread;
        if value.is_finite() { scaled.clamp(-MAX_ATTRIBUTE, MAX_ATTRIBUTE) } else { -MAX_ATTRIBUTE }
    }
}

/// The most by which a vertex differs from the mean of its neighbours, or a typical one would if values jump at seams.
fn roughness(values: &[f32], triangles: &[[u32; 3]]) -> f32 {
    let mut sums = vec![0.0_f32; values.len()];
    let mut counts = vec![0.0_f32; values.len()];
    for triangle in triangles {
        let mean = triangle.iter().map(|&vertex| values[vertex as usize]).sum::<f32>() / 3.0;
        for &vertex in triangle {
            sums[vertex as usize] += mean - values[vertex as usize];
            counts[vertex as usize] += 1.0;
        }
    }
    let bend = std::iter::zip(sums, counts).map(|(sum, count)| sum.abs() / count.max(1.0)).fold(0.0, f32::max);
    if bend > 0.0 {
        return bend;
    }
    // A field of cells is even within each triangle, so only its range tells how much it changes.
    values.iter().map(|value| (value - values[0]).abs()).fold(0.0, f32::max) / (values.len() as f32).sqrt()
}

/// Gives each corner of `elements` a vertex that has its cell's values. Cells of equal values go on sharing their vertices.
fn move_cells_to_corners<const N: usize>(
    mesh: &mut Mesh,
    elements: &mut [[u32; N]],
    fields: &[Field],
    lists: &mut [Vec<f32>],
) {
    let is_of_cells = |&field: &usize| fields[field].location == Location::Cells && !lists[field].is_empty();
    let of_cells = Vec::from_iter((0..fields.len()).filter(is_of_cells));
    if of_cells.is_empty() || elements.is_empty() {
        return;
    }

    // For each new vertex, the old one and a cell that has its values.
    let mut points = Vec::new();
    let mut cells = Vec::new();
    let mut first_cell_like = FxHashMap::default();
    let mut numbers = FxHashMap::default();
    for (cell, corners) in (0_u32..).zip(elements) {
        let mut hasher = blake3::Hasher::new();
        for &field in &of_cells {
            let components = fields[field].components as usize;
            hasher.update(bytemuck::cast_slice(&lists[field][cell as usize * components..][..components]));
        }
        let hash: u128 = bytemuck::pod_read_unaligned(&hasher.finalize().as_bytes()[..size_of::<u128>()]);
        let cell = *first_cell_like.entry(hash).or_insert(cell);
        for corner in corners {
            *corner = *numbers.entry([*corner, cell]).or_insert_with(|| {
                points.push(*corner);
                cells.push(cell);
                points.len() as u32 - 1
            });
        }
    }

    gather(&mut mesh.positions, 1, &points);
    gather(&mut mesh.normals, 1, &points);
    gather(&mut mesh.colors, 1, &points);
    gather(&mut mesh.uvs, 1, &points);
    for (field, list) in std::iter::zip(fields, lists) {
        gather(list, field.components as usize, if field.location == Location::Cells { &cells } else { &points });
    }
}

/// Replaces a list, unless it is empty, with those of its rows. Each row has `width` entries.
fn gather<T: Copy>(list: &mut Vec<T>, width: usize, rows: &[u32]) {
    if !list.is_empty() {
        *list = rows.iter().flat_map(|&row| &list[row as usize * width..][..width]).copied().collect();
    }
}
