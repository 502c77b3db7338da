//! SimCAD's XML: how far each node of a square grid moves, rightwards and downwards.

use glam::Vec2;

use super::Outcome;
use super::grid::{self, node};
use crate::WarpMesh;
use crate::import::syntax::{self, Entry, xml};

pub fn read(text: &str) -> Outcome<WarpMesh> {
    xml(text, 0).and_then(|root| mesh(root.need("GeometryDefinition")?)).map_err(|fault| fault.explain(text))
}

fn mesh(definition: &Entry) -> syntax::Result<WarpMesh> {
    let offsets = |name: &str| -> syntax::Result<Vec<f32>> {
        let list = definition.need(name)?;
        let range = list.need("range")?.number()? as f32;
        let offset = |word: &str| word.parse().map(|offset: f32| offset / range);
        let offsets = list.text().split_whitespace().map(offset).collect::<Result<_, _>>();
        offsets.map_err(|_| list.fault(format!("\"{name}\" holds something other than numbers")))
    };
    let (x, y) = (offsets("X-FlatParameters")?, offsets("Y-FlatParameters")?);
    let side = x.len().isqrt();
    if side < 2 || side * side != x.len() || x.len() != y.len() {
        return Err(definition.fault(format!("{} and {} offsets do not make a square grid", x.len(), y.len())));
    }
    let nodes = (0..x.len()).map(|index| {
        let source = Vec2::new((index % side) as f32, (index / side) as f32) / (side - 1) as f32;
        Some(node(source + Vec2::new(x[index], y[index]), source))
    });
    Ok(grid::mesh(&nodes.collect::<Vec<_>>(), side))
}
