//! Shapes: the points, lines and triangles that a scene's own nodes hold. docs/scene-graph.md describes those.

mod renderer;
mod scatter;
mod sort;
mod store;
mod style;
mod writes;

use self::renderer::Shapes;
use self::style::Primitive;
use crate::content::{Kind, Takes};

pub(super) const KIND: Kind = Kind {
    name: "shape",
    takes: Takes::Nodes(|node| Primitive::of(node).is_some()),
    new: |context, scene| Box::new(Shapes::new(context, scene)),
};
