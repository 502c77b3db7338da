//! Whether a show can be divided as the user asks.

use cyclorama_plan::Split;
use cyclorama_site::{Latency, Site, SiteView};

use crate::application::Settings;
use crate::erased::DynApplication;
use crate::error::Error;

const MAX_GUARD_PX: u32 = 256;

#[derive(Debug, thiserror::Error)]
pub(super) enum SplitError {
    #[error("the program asks for a guard band of over {MAX_GUARD_PX} pixels")]
    GuardTooWide,
    #[error("--split data is not possible: {0}")]
    NoOperator(Error),
    #[error("--split data is not possible: the program's effects read pixels that other ranges may have drawn")]
    Guard,
    #[error("--split data is not possible: the samples of a pixel may lie in different ranges; leave out --samples")]
    Samples,
}

/// Completes the settings for the split, or refuses it.
pub(super) fn settle(
    mut settings: Settings,
    application: &dyn DynApplication,
    split: Split,
    site: &Site,
) -> Result<Settings, SplitError> {
    if settings.guard_px > MAX_GUARD_PX {
        return Err(SplitError::GuardTooWide);
    }
    if split.is_sort_last() {
        settings.is_translucent = application.compositing().map_err(SplitError::NoOperator)?.is_translucent();
        if settings.guard_px > 0 {
            return Err(SplitError::Guard);
        }
        if settings.samples > 1 {
            return Err(SplitError::Samples);
        }
        settings.smooths_edges = false;
        settings.effects.shadows = false;
        settings.effects.occlusion = false;
    }
    if split == Split::Time && site.latency == Latency::Lowest {
        tracing::warn!("--split time gains nothing with one frame in flight, which the site asks for");
    }
    if split == Split::Eye && !has_node_with_two_eyes(&site.views()) {
        tracing::warn!("--split eye has nothing to divide, since no node shows two eyes");
    }
    Ok(settings)
}

fn has_node_with_two_eyes(views: &[SiteView]) -> bool {
    views.iter().any(|a| views.iter().any(|b| a.owner == b.owner && (a.viewer, a.eye) != (b.viewer, b.eye)))
}
