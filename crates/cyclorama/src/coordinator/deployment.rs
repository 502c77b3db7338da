//! From the site file and the hub's parameters to what nodes and hosts are told, at the start and at each reload.

use std::path::PathBuf;
use std::sync::Arc;

use cyclorama_cluster::NodeSpec;
use cyclorama_plan::NodeId;
use cyclorama_site::Site;

use super::hub_client::HubClient;
use crate::corrections::{self, Corrections};
use crate::error::Error;
use crate::options::ShowOptions;
use crate::protocol::Show;
use crate::shared::Shares;
use crate::tracking;

/// The application on one site.
#[derive(Clone)]
pub(super) struct Deployment {
    pub show: Arc<Show>,
    /// `None` is the default wall.
    pub site_file: Option<PathBuf>,
    /// The files that the application started with, and each owner's calibration.
    pub shares: Shares,
}

/// Applies the hub's parameters and the options to a site.
pub(super) fn adjust_site(
    mut site: Site,
    options: &ShowOptions,
    hub: &HubClient,
    has_windows: bool,
) -> Result<Site, Error> {
    hub.override_displays(&mut site)?;
    if options.size.is_none() {
        site.scale(options.scale.unwrap_or(1.0))?;
    }
    if options.uncorrected {
        corrections::take_out(&mut site);
    }
    let follows_trackers = options.camera.track || (has_windows && !options.camera.no_track);
    tracking::choose(&mut site, follows_trackers, options.local.is_some());
    Ok(site)
}

impl Deployment {
    /// The same application on its site as that is now, or on another. This reads files and asks the hub.
    pub fn reloaded(&self, other_site: Option<PathBuf>, options: &ShowOptions, hub: &HubClient) -> Result<Self, Error> {
        if self.show.sends_pixels || self.show.subframes.tiling.is_some() {
            return Err("a show that puts its pictures together cannot change its site".into());
        }
        let site_file = other_site.or_else(|| self.site_file.clone());
        let mut site = adjust_site(options.load_site(site_file.as_deref())?, options, hub, self.show.has_windows)?;
        let mut shares = self.shares.clone();
        shares.retain_files(|file| file.only_for.is_none());
        let corrections = Corrections::load(&mut site, &mut shares, &self.show.corrections)?;
        let next = Self { show: Arc::new(Show { site, corrections, ..Show::clone(&self.show) }), site_file, shares };
        if !self.has_nodes_for(&next) {
            hub.check_hosts(&next.show.site)?;
        }
        Ok(next)
    }

    pub fn node_specs(&self) -> Vec<NodeSpec> {
        let site = &self.show.site;
        let spec = |node: NodeId| NodeSpec {
            name: site.nodes[node].name.clone(),
            host: site.nodes[node].host.clone(),
            desktop: site.nodes[node].desktop.clone(),
            displays: self.show.displays_of(node).map(|display| site.displays[display].name.clone()).collect(),
        };
        NodeId::all(site.nodes.len()).map(spec).collect()
    }

    /// Whether the running nodes and their hosts can serve `next` as they are.
    pub fn has_nodes_for(&self, next: &Self) -> bool {
        self.node_specs() == next.node_specs() && self.shares.files == next.shares.files
    }
}
