//! `prepare`: doing ahead of a show all that its first run would wait for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use cyclorama::graph::Item;
use cyclorama::{Error, Progress};
use cyclorama_assets::Cache;
use cyclorama_cluster::hub::Registration;
use cyclorama_cluster::{Cluster, Content, HostFiller, ShowFile};
use cyclorama_content::{FrameSource, PreparedAsset};
use cyclorama_site::Site;
use glam::UVec2;

use crate::cues::{Cue, CueList};
use crate::print::log_warnings;
use crate::sources::{Sources, formats_help};

const HUB_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Args)]
#[command(after_long_help = formats_help())]
pub struct Prepare {
    /// Models, volumes, pictures and films, or one show file or folder
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The site whose hosts are filled too, and whose wall PDF pages are drawn for [default: for a show file, every host of
    /// the cluster]
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// The cluster's credentials, for sending to hosts
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER")]
    cluster: Option<PathBuf>,
    #[command(flatten)]
    sources: Sources,
}

/// Where prepared files go.
struct Destinations {
    /// The pixels of the wall, which the pages of PDF files are drawn to fit.
    wall_px: UVec2,
    cache: Cache,
    hosts: Option<HostFiller>,
    progress: Progress,
}

impl Prepare {
    pub fn run(self) -> Result<(), Error> {
        let show = CueList::of_show_among(&self.files, 1.0)?;
        let site = self.site.as_deref().map(Site::load).transpose()?;
        let hosts = self.dial_hosts(site.as_ref(), show.is_some())?;
        let wall_px = site.unwrap_or_else(Site::small_wall).wall_px();
        let mut destinations = Destinations { wall_px, cache: Cache::user(), hosts, progress: Progress::default() };
        let Some(list) = show else {
            let mut cues = self.sources.items(&self.files)?.into_iter().map(|item| Cue::of([item]));
            return cues.try_for_each(|cue| self.prepare_cue(&cue, &mut destinations));
        };

        // A show skips a cue that fails, so the others are prepared all the same.
        let mut failures = 0;
        for (index, cue) in list.cues.iter().enumerate() {
            match self.prepare_cue(cue, &mut destinations) {
                Err(error) if error.is::<cyclorama_cluster::ClusterError>() => return Err(error),
                Err(error) => {
                    destinations.progress.suspend(|| tracing::warn!("cue {} ({}): {error}", index + 1, cue.name()));
                    failures += 1;
                }
                Ok(()) => {}
            }
        }
        if failures > 0 {
            return Err(format!("{failures} of the {} cues cannot be prepared", list.cues.len()).into());
        }
        Ok(())
    }

    fn dial_hosts(&self, site: Option<&Site>, is_show: bool) -> Result<Option<HostFiller>, Error> {
        let named = site.map(|site| BTreeSet::from_iter(site.nodes.iter().filter_map(|node| node.host.clone())));
        let folder = match (&self.cluster, &named) {
            (_, Some(hosts)) if hosts.is_empty() => return Ok(None),
            (None, Some(_)) => return Err("the site names hosts; give --cluster DIR to send to them".into()),
            (Some(folder), _) if is_show || named.is_some() => folder,
            _ => return Ok(None),
        };
        let registration = Registration::start(&Cluster::open(folder)?, drop);
        registration.wait(HUB_TIMEOUT)?;
        let hosts = match named {
            Some(hosts) => hosts,
            None => {
                let components = registration.client().ok_or("the hub has gone away")?.components()?;
                components.into_iter().filter(|(_, of)| of.address.is_some()).map(|(_, daemon)| daemon.host).collect()
            }
        };
        tracing::info!("sending to these hosts too: {}", Vec::from_iter(hosts.iter().map(String::as_str)).join(", "));
        Ok(Some(HostFiller::start(registration, hosts)?))
    }

    /// Prepares every page of a cue, as the viewer would load it.
    fn prepare_cue(&self, cue: &Cue, destinations: &mut Destinations) -> Result<(), Error> {
        // A live source has nothing to prepare.
        let cue = &Cue {
            items: cue.items.iter().filter(|item| item.item.path().is_some()).cloned().collect(),
            ..cue.clone()
        };
        let mut pages = 1;
        let mut page = 1;
        while page <= pages {
            let items = self.sources.items_of(cue, page);
            let assets = prepare(&items, destinations.wall_px, &destinations.cache, &destinations.progress)?;
            pages = cue.paged_item().map_or(1, |index| assets[index].description.pages);
            destinations.keep(&items, &assets, page == pages)?;
            page += 1;
            for (item, first) in std::iter::zip(&items, &assets) {
                destinations.keep_later_steps(item, first)?;
            }
        }
        Ok(())
    }
}

impl Destinations {
    fn keep_later_steps(&mut self, item: &Item, first: &PreparedAsset) -> Result<(), Error> {
        let Some(steps) = &first.steps else { return Ok(()) };
        for step in 1..steps.count {
            self.progress.show("preparing the time steps", step as f32 / steps.count as f32);
            match steps.prepare(step, &first.description, &self.cache) {
                Ok(asset) => self.keep(std::slice::from_ref(item), &[asset], false)?,
                Err(cause) => self.progress.suspend(|| tracing::warn!("step {} will show nothing: {cause}", step + 1)),
            }
        }
        Ok(())
    }

    fn keep(&mut self, items: &[Item], assets: &[PreparedAsset], is_last_page: bool) -> Result<(), Error> {
        let Self { cache, hosts, progress, .. } = self;
        for (path, asset) in items.iter().filter_map(Item::path).zip(assets) {
            progress.suspend(|| log_warnings(path, &asset.warnings));
            let Some(span) = &asset.span else { continue };
            // Among several items, a small one lies in a copy of what the cache has.
            if items.len() == 1 && !cache.holds(span) {
                return Err(format!("{} was prepared, but the cache cannot keep it", path.display()).into());
            }
            if let Some(hosts) = hosts {
                let mut files = vec![ShowFile::new(Content::of(span.file().path())?, span.file().path().into())];
                if let Some(FrameSource::Film(film, _)) = &asset.frames {
                    files.extend(cyclorama::files_of_film(film)?);
                }
                let name = path.file_name().unwrap_or_default().display();
                hosts.send(&files, |host, fraction| progress.show(&format!("sending {name} to {host}"), fraction))?;
            }
            if is_last_page {
                let also = if hosts.is_some() { ", and on the hosts" } else { "" };
                progress
                    .suspend(|| tracing::info!("{} is ready in {}{also}", path.display(), cache.folder().display()));
            }
        }
        Ok(())
    }
}

/// Prepares items together, with a bar on the terminal.
pub fn prepare(
    items: &[Item],
    wall_px: UVec2,
    cache: &Cache,
    progress: &Progress,
) -> Result<Vec<PreparedAsset>, Error> {
    let show = |item: &Item, done: cyclorama_assets::Progress| {
        let name = item.path().and_then(|path| path.file_name()).unwrap_or_default();
        progress.show(&format!("{} {}", done.stage, name.display()), done.fraction);
    };
    Ok(cyclorama_content::prepare_for_wall(&Vec::from_iter(items), wall_px, cache, &show)
        .map_err(|failure| failure.cause)?)
}
