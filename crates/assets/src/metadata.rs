//! What a file says of its units, its up axis and its time steps.

use glam::{DMat3, DVec3};
use serde::{Deserialize, Serialize};

/// How a file's data stands in space and time. Readers leave the coordinates as the file has them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// The metres in one of its units.
    pub units: Option<f64>,
    /// The axis that points up in it.
    pub up: Option<Axis>,
    /// The time of each of its steps, rising. This is empty unless it has several.
    pub times: Vec<f64>,
}

/// A direction along an axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "they are the axes")]
pub enum Axis {
    X,
    Y,
    Z,
    #[serde(rename = "-x")]
    NegativeX,
    #[serde(rename = "-y")]
    NegativeY,
    #[serde(rename = "-z")]
    NegativeZ,
}

impl Axis {
    /// The rotation that takes this axis to Y.
    pub fn to_upright(self) -> DMat3 {
        let [x, y, z] = DVec3::AXES;
        match self {
            Self::X => DMat3::from_cols(y, -x, z),
            Self::Y => DMat3::IDENTITY,
            Self::Z => DMat3::from_cols(x, -z, y),
            Self::NegativeX => DMat3::from_cols(-y, x, z),
            Self::NegativeY => DMat3::from_cols(x, -y, -z),
            Self::NegativeZ => DMat3::from_cols(x, z, -y),
        }
    }
}
