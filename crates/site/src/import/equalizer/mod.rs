//! Equalizer's `.eqc`. Each pipe is a node, and each window that a canvas lands in is a display.

mod canvases;
mod compounds;
mod windows;

use std::collections::HashMap;

use glam::DVec3;

use self::compounds::Output;
use super::draft::{Draft, vrpn};
use super::syntax::{Entry, Fault, Result, excerpt};
use crate::site::MAX_VIEWPORTS;
use crate::{Latency, Screen, Tile, Tracker, Viewer};

/// The viewport of whatever gives none.
const WHOLE: [f64; 4] = [0.0, 0.0, 1.0, 1.0];

/// A part of a channel that shows a part of a view.
struct Destination<'a> {
    at: &'a Entry,
    /// The entry that names the channel.
    channel: &'a Entry,
    area: Tile,
    surface: Option<Surface>,
    viewer: usize,
    stereo: bool,
    output: Output<'a>,
}

#[derive(Clone, Copy)]
struct Surface {
    screen: Screen,
    head_mounted: bool,
}

struct Config<'a> {
    entry: &'a Entry,
    global: &'a Entry,
    channels: Vec<Destinations<'a>>,
}

type Destinations<'a> = (&'a Entry, Vec<Destination<'a>>);

pub fn read(file: &Entry, draft: &mut Draft) -> Result<()> {
    let (nothing, server) = (Entry::default(), file.get("server").unwrap_or(file));
    let mut configs = server.all("config");
    let entry = configs.next().ok_or(Fault::new(0..0, "no display: the file has no \"config\""))?;
    for other in configs {
        other.skip_all();
        draft.notes.warn(other, "the file has several configs, and only the first is taken");
    }
    entry.skip("name");
    let mut config = Config { entry, global: file.get("global").unwrap_or(&nothing), channels: Vec::new() };
    if entry.index("latency")? == Some(0) {
        draft.site.latency = Latency::Lowest;
    }
    draft.site.present_barrier = has_hardware_barrier(entry);

    let viewers = config.viewers(draft)?;
    let destinations = match entry.peek("canvas") {
        Some(_) => canvases::destinations(entry, &viewers, draft)?,
        None => compounds::destinations(entry)?,
    };
    let is_wired = |compound: &&Entry| compound.is("compound") && compounds::divides_work(compound);
    if let Some(wired) = entry.children().iter().find(is_wired) {
        draft.notes.warn(wired, "compounds are not carried over: the planner divides the work among all nodes");
    }
    entry.skip("compound");
    config.route(destinations)?;
    config.displays(draft)
}

/// Whether a swap barrier in this block, or in any within it, names a swap group or a barrier of NVIDIA's.
fn has_hardware_barrier(block: &Entry) -> bool {
    let joins = |key: &Entry| key.is("NV_group|NV_barrier") && !matches!(key.text(), "0" | "OFF");
    block.children().iter().any(|child| block.is("swapbarrier") && joins(child) || has_hardware_barrier(child))
}

/// Those children, if there are no more than a site can use.
fn list<'a>(parent: &'a Entry, names: &str) -> Result<Vec<&'a Entry>> {
    let all: Vec<&Entry> = parent.all(names).collect();
    match all.get(MAX_VIEWPORTS) {
        Some(extra) => Err(extra.fault(format!("there may be {MAX_VIEWPORTS} of \"{}\" at most", extra.name))),
        None => Ok(all),
    }
}

impl<'a> Config<'a> {
    fn windows(&self) -> impl Iterator<Item = &'a Entry> {
        self.entry.all("appNode|node").flat_map(|node| node.all("pipe")).flat_map(|pipe| pipe.all("window"))
    }

    /// The block that sets `attribute` for `owner`, and its name there: the owner's own attributes, or the globals.
    fn setting(&self, owner: &'a Entry, kind: &str, attribute: &str) -> (&'a Entry, String) {
        // Early releases had `hints { fullscreen on }` and `HINTS_FULLSCREEN`.
        let own = format!("{attribute}|{}", attribute.strip_prefix("hint_").unwrap_or(&attribute.replace('_', "")));
        let global = format!("EQ_{kind}_{attribute}|EQ_{kind}_{}", attribute.replace("hint_", "hints_"));
        let blocks = || owner.all("attributes|hints");
        let nested = blocks().flat_map(|block| block.all("hints"));
        self.global.skip(&global);
        match blocks().chain(nested).filter(|block| block.peek(&own).is_some()).last() {
            Some(block) => (block, own),
            None => (self.global, global),
        }
    }

    fn hint(&self, window: &'a Entry, hint: &str, default: bool) -> Result<bool> {
        let (block, names) = self.setting(window, "WINDOW_IATTR", hint);
        block.flag_or(&names, default)
    }

    /// The viewer of each observer, and last that of views without one.
    fn viewers(&self, draft: &mut Draft) -> Result<Vec<usize>> {
        let (block, names) = self.setting(self.entry, "CONFIG_FATTR", "eye_base");
        let untracked = Viewer { eye_separation: block.number_or(&names, 0.05)?, ..Viewer::default() };
        let mut viewers = Vec::new();
        for observer in list(self.entry, "observer")? {
            let half = observer.number_or("eye_base", untracked.eye_separation)? / 2.0;
            let eye = |name: &str, x: f64| observer.numbers_or(name, [x, 0.0, 0.0]).map(DVec3::from);
            let left_to_right = eye("eye_right", half)? - eye("eye_left", -half)?;
            let viewer = Viewer {
                name: observer.word("name").unwrap_or_default().into(),
                position: eye("eye_cyclop", 0.0)?,
                eye_separation: left_to_right.length().copysign(left_to_right.x),
                tracker: observer.get("vrpn_tracker").filter(|at| at.text() != "").map(|at| vrpn(at, 0)).transpose()?,
                ..Viewer::default()
            };
            let tracker = viewer.tracker.clone().map(|tracker| Tracker { offset: viewer.position, ..tracker });
            viewers.push(draft.viewer(observer, Viewer { tracker, ..viewer })?);
        }
        let views = || self.entry.all("layout").flat_map(|layout| layout.children()).filter(|view| view.is("view"));
        let is_needed = viewers.is_empty() || views().any(|view| view.peek("observer").is_none());
        viewers.push(if is_needed { draft.viewer(self.entry, untracked)? } else { viewers[0] });
        Ok(viewers)
    }

    /// Gives each destination to the first channel of its name.
    fn route(&mut self, destinations: Vec<Destination<'a>>) -> Result<()> {
        let channels: Vec<_> = self.windows().flat_map(|window| window.all("channel")).map(|at| (at, vec![])).collect();
        self.channels = channels;
        let name = |channel: &'a Entry| channel.word("name").unwrap_or_default();
        let named: HashMap<&str, usize> = self.channels.iter().enumerate().rev().map(|(i, c)| (name(c.0), i)).collect();
        for destination in destinations {
            let wanted = destination.channel.text();
            let unknown = || destination.channel.fault(format!("no channel is named \"{}\"", excerpt(wanted)));
            self.channels[*named.get(wanted).ok_or_else(unknown)?].1.push(destination);
        }
        if self.channels.iter().all(|(_, destinations)| destinations.is_empty()) {
            for (at, destinations) in &mut self.channels {
                let (area, output) = (Tile::WHOLE, Output::default());
                destinations.push(Destination {
                    at,
                    channel: at,
                    area,
                    surface: None,
                    viewer: 0,
                    stereo: false,
                    output,
                });
            }
        }
        Ok(())
    }
}
