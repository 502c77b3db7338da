//! What nodes say of the assets that they open in the background, and of their films.

use cyclorama_content::AssetId;
use cyclorama_media::{Holdings, SoundReport};
use cyclorama_plan::NodeId;
use serde::{Deserialize, Serialize};

/// What a node has yet to open of a scene graph's items, what it could not, and which frames of films it holds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LoadReport {
    pub(crate) pending: Vec<AssetId>,
    pub(crate) failures: Vec<(AssetId, String)>,
    pub(crate) holdings: Vec<(AssetId, Holdings)>,
    /// How its sound is doing, if it is the node that plays that.
    pub(crate) sound: Option<SoundReport>,
}

/// One node's report.
#[derive(Debug, Clone)]
pub(crate) struct NodeLoad {
    pub node: NodeId,
    /// What messages call the node.
    pub name: String,
    /// Whether no frame can be drawn without the node. A helper can be left out.
    pub is_needed: bool,
    /// The show's time at which the report was made, by the coordinator's clock.
    pub made_at_seconds: f64,
    pub report: LoadReport,
}

impl NodeLoad {
    /// What the node has of a film, if it has opened that.
    pub fn holdings(&self, asset: AssetId) -> Option<&Holdings> {
        self.report.holdings.iter().find(|(film, _)| *film == asset).map(|(_, holdings)| holdings)
    }
}

/// The reports of all nodes that took part in one frame.
#[derive(Debug, Clone, Default)]
pub(crate) struct LoadReports {
    /// The latest frame that was released.
    pub frame: Option<u64>,
    pub by_node: Vec<NodeLoad>,
    /// Whether any host is being sent a file.
    pub has_transfer: bool,
}

impl LoadReports {
    /// A node that is still opening the asset. If that `has_frames`, so is a needed node that has had none of those.
    pub fn pending_on(&self, asset: AssetId, has_frames: bool) -> Option<&str> {
        let is_pending = |load: &&NodeLoad| {
            let lacks_frames =
                has_frames && load.is_needed && load.holdings(asset).is_none_or(|holdings| !holdings.has_begun);
            lacks_frames || load.report.pending.contains(&asset)
        };
        self.by_node.iter().find(is_pending).map(|load| load.name.as_str())
    }

    /// Why some node cannot open the asset, or a needed one can get none of its frames.
    pub fn failure_of(&self, asset: AssetId) -> Option<String> {
        self.by_node.iter().find_map(|load| {
            let of_opening = load.report.failures.iter().find(|(failed, _)| *failed == asset).map(|(_, cause)| cause);
            let of_frames = || load.holdings(asset).filter(|_| load.is_needed)?.condition.fault.as_ref();
            Some(format!("{} cannot show it: {}", load.name, of_opening.or_else(of_frames)?))
        })
    }
}
