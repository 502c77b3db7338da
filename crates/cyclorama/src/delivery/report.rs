//! What nodes say of the assets that they open in the background.

use cyclorama_content::AssetId;
use serde::{Deserialize, Serialize};

/// What a node has yet to open of a scene graph's items, and what it could not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LoadReport {
    pub(crate) pending: Vec<AssetId>,
    pub(crate) failures: Vec<(AssetId, String)>,
}

/// The reports of all nodes that took part in one frame.
#[derive(Debug, Clone, Default)]
pub(crate) struct LoadReports {
    /// The latest frame that was released.
    pub frame: Option<u64>,
    /// Each report that says anything, after what messages call its node.
    pub by_node: Vec<(String, LoadReport)>,
}

impl LoadReports {
    /// A node that is still opening the asset.
    pub fn pending_on(&self, asset: AssetId) -> Option<&str> {
        self.by_node.iter().find(|(_, report)| report.pending.contains(&asset)).map(|(node, _)| node.as_str())
    }

    /// Why some node cannot open the asset.
    pub fn failure_of(&self, asset: AssetId) -> Option<String> {
        self.by_node.iter().find_map(|(node, report)| {
            let (_, cause) = report.failures.iter().find(|(failed, _)| *failed == asset)?;
            Some(format!("{node} cannot show it: {cause}"))
        })
    }
}
