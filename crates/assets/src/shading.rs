//! How a model's materials are shown, by the look and by the user's choice.

use serde::{Deserialize, Serialize};

use crate::model::Material;

/// Whether light falls on a model, where that is not left to its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shading {
    /// It is lit even if its colours seem to be photographed.
    Lit,
    /// It shows its very colours.
    Unlit,
}

impl Material {
    /// The material as it is drawn, if that is not as it was read. Without `has_lighting` the look is the plain one.
    pub(crate) fn as_shown(&self, shading: Option<Shading>, has_lighting: bool) -> Option<Self> {
        let unlit = match shading {
            Some(Shading::Lit) => self.unlit,
            Some(Shading::Unlit) => true,
            None => self.unlit || self.is_photographed && has_lighting,
        };
        let layers = match &self.layers {
            Some(layers) if unlit || !has_lighting => layers.only_transmission().map(Box::new),
            layers => layers.clone(),
        };
        (unlit != self.unlit || layers != self.layers).then(|| Self { unlit, layers, ..self.clone() })
    }
}
