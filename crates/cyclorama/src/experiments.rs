//! The options that exist only to repeat the papers' comparisons. Each becomes an ordinary limit here, so that the
//! frame's path knows nothing of them.

use cyclorama_plan::{Cut, Strategy};

use crate::options::{CostTerm, ShowOptions};

/// The strategy of the options, with the experiments' changes.
pub(crate) fn strategy(options: &ShowOptions) -> Strategy {
    let mut strategy = options.strategy();
    if options.median_cut {
        strategy.cut = Cut::Median;
    }
    if let Some(only) = options.only_cost {
        strategy.terms = [CostTerm::Constant, CostTerm::Relative, CostTerm::Pixel].map(|term| term == only);
    }
    if options.blocking_readback {
        strategy.max_bands = 1;
    }
    strategy
}
