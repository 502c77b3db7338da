//! How an item's volume is drawn.

use serde::{Deserialize, Serialize};

/// What is drawn of a volume. A change prepares nothing again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct VolumeLook {}

impl VolumeLook {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        Ok(())
    }
}
