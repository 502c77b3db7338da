//! From the site file and the parameters to what nodes and hosts are told: at the start, and at each reload.

use std::path::PathBuf;

use cyclorama_cluster::{Program, Seat};
use cyclorama_site::Site;

use super::office::Office;
use crate::corrections::{self, Corrections};
use crate::options::ShowOptions;
use crate::protocol::Show;
use crate::shared::Shares;
use crate::{Error, tracking};

/// The application on one site.
pub(super) struct Staging {
    pub show: Show,
    /// `None` is the default wall.
    pub site_file: Option<PathBuf>,
    /// The application's files, and each owner's calibration.
    pub shares: Shares,
}

/// Applies the parameters and the options to a site.
pub(super) fn fit(mut site: Site, options: &ShowOptions, office: &Office, has_windows: bool) -> Result<Site, Error> {
    office.override_displays(&mut site)?;
    site.scale(options.scale.unwrap_or(1.0))?;
    if options.uncorrected {
        corrections::take_out(&mut site);
    }
    let follows = options.camera.track || has_windows && !options.camera.no_track;
    tracking::choose(&mut site, follows, options.local.is_some());
    Ok(site)
}

impl Staging {
    /// The same application on the site as it is now, or on another.
    pub fn again(&self, other: Option<PathBuf>, options: &ShowOptions, office: &Office) -> Result<Self, Error> {
        let site_file = other.or_else(|| self.site_file.clone());
        let mut site = fit(options.load_site(site_file.as_deref())?, options, office, self.show.has_windows)?;
        let mut shares = self.shares.clone();
        shares.retain_files(|file| file.only_for.is_none());
        let corrections = Corrections::load(&mut site, &mut shares, &self.show.corrections)?;
        Ok(Self { show: Show { site, corrections, ..self.show.clone() }, site_file, shares })
    }

    pub fn seats(&self) -> Vec<Seat> {
        let Site { nodes, displays, .. } = &self.show.site;
        let seat = |(index, node): (usize, &cyclorama_site::Node)| Seat {
            name: node.name.clone(),
            host: node.host.clone(),
            desktop: node.desktop.clone(),
            displays: displays.iter().filter(|of| of.node == index).map(|of| of.name.clone()).collect(),
        };
        nodes.iter().enumerate().map(seat).collect()
    }

    pub fn program(&self, office: &Office) -> Program {
        Program { title: office.title(), files: self.shares.files.clone() }
    }

    /// Whether the running nodes and their hosts can take `next` as they are.
    pub fn has_crew_for(&self, next: &Self) -> bool {
        self.seats() == next.seats() && self.shares.files == next.shares.files
    }

    /// Whether that node must start anew for `next`, since its GPU or its windows change.
    pub fn restarts(&self, next: &Self, node: usize) -> bool {
        let [old, new] = [&self.show.site, &next.show.site].map(|site| {
            let owned = site.displays.iter().filter(|display| self.show.has_windows && display.node == node);
            (&site.nodes[node], owned.map(|display| (display.size, &display.window, site.vsync)).collect::<Vec<_>>())
        });
        old != new
    }
}
