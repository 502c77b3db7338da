//! What the user chooses: how work is divided, and how it is balanced.

use serde::{Deserialize, Serialize};

use crate::plan::Exchange;
use crate::region::Cut;

/// How work is divided.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Split {
    /// Sort-first: by regions of the views.
    #[default]
    Screen,
    /// Sort-last: by ranges of the data.
    Data,
    /// By whole frames, in turn.
    Time,
    /// By the views of each eye.
    Eye,
    /// By regions between hosts, and by ranges within each host.
    DataAndScreen,
    /// By eye between groups of nodes, and by regions within each group.
    EyeAndScreen,
}

impl Split {
    /// Whether tasks draw ranges of the data, whose layers are composited.
    pub fn is_sort_last(self) -> bool {
        matches!(self, Self::Data | Self::DataAndScreen)
    }
}

/// How work is moved between nodes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Balance {
    /// Each node draws only its own displays.
    Off,
    /// From past timings, after Erol et al.
    Feedback,
    /// From this frame's estimates, after Roth et al.
    Estimate,
    /// From estimates corrected by timings, counting what it costs to move pixels.
    #[default]
    Auto,
}

/// A split, a balancer and its limits.
#[derive(Debug, Clone, PartialEq)]
pub struct Strategy {
    /// How work is divided.
    pub split: Split,
    /// How the layers of a sort-last split are exchanged.
    pub exchange: Exchange,
    /// The most bands in which a sort-first task is drawn, or a layer is read back.
    pub max_bands: u32,
    /// The balancer. Ranges of the data follow their timings unless it is off.
    pub balance: Balance,
    /// The most nodes, beside its owner, that may draw for one display.
    pub most_helpers: usize,
    /// Whether a node helps only displays of its own host.
    pub within_host: bool,
    /// The direction of cuts, for the balancers that use estimates.
    pub cut: Cut,
    /// Whether [`Balance::Estimate`] counts the constant, the relative and the pixel costs.
    pub terms: [bool; 3],
}

impl Default for Strategy {
    fn default() -> Self {
        Self {
            split: Split::Screen,
            exchange: Exchange::Auto,
            max_bands: 8,
            balance: Balance::Auto,
            most_helpers: usize::MAX,
            within_host: false,
            cut: Cut::Best,
            terms: [true; 3],
        }
    }
}
