//! What compounds say of displays. How they divide the work is left to the planner.

use std::collections::HashMap;

use super::canvases::{area, find, surface};
use super::{Destination, Surface};
use crate::import::syntax::{Entry, Result};
use crate::site::MAX_VIEWPORTS;
use crate::{Eye, Stereo, Tile};

/// What a destination's compound has, or inherits.
#[derive(Clone, Copy, Default)]
pub struct Output<'a> {
    /// Whether it lacks the cyclop's, the left and the right eye.
    lacks: [bool; 3],
    mode: Option<&'a str>,
    left_mask: Option<&'a str>,
    /// The compound that has a wall or a projection.
    pub frustum: Option<&'a Entry>,
}

fn lacks(owner: &Entry) -> Option<[bool; 3]> {
    owner.word("eye").map(|eyes| ["CYCLOP", "LEFT", "RIGHT"].map(|eye| !eyes.contains(eye)))
}

impl<'a> Output<'a> {
    fn inherit(self, compound: &'a Entry) -> Self {
        let attribute = |name: &str| compound.all("attributes").filter_map(|block| block.word(name)).last();
        Self {
            lacks: lacks(compound).unwrap_or(self.lacks),
            mode: attribute("stereo_mode").or(self.mode),
            left_mask: attribute("stereo_anaglyph_left_mask").or(self.left_mask),
            frustum: compound.peek("wall|projection").map(|_| compound).or(self.frustum),
        }
    }

    pub fn within(self, segment: &Entry) -> Self {
        let more = lacks(segment).unwrap_or_default();
        Self { lacks: std::array::from_fn(|eye| self.lacks[eye] || more[eye]), ..self }
    }

    /// `None` if it shows nothing in that mode, and `Some(None)` if it shows both eyes.
    pub fn shows(&self, stereo: bool) -> Option<Option<Eye>> {
        match self.lacks {
            [false, ..] if !stereo => Some(Some(Eye::Center)),
            [_, false, true] => Some(Some(Eye::Left)),
            [_, true, false] => Some(Some(Eye::Right)),
            [_, false, false] => Some(None),
            [_, true, true] => None,
        }
    }

    /// How both eyes share a window, and whether they are swapped.
    pub fn packing(&self, global: &Entry, has_quad_buffers: bool) -> (Stereo, bool) {
        let mode = self.mode.or(global.word("EQ_COMPOUND_IATTR_STEREO_MODE")).unwrap_or("AUTO").to_ascii_uppercase();
        let left_mask = self.left_mask.or(global.word("EQ_COMPOUND_IATTR_STEREO_ANAGLYPH_LEFT_MASK")).unwrap_or("RED");
        match (mode.as_str(), left_mask) {
            ("PASSIVE", _) => (Stereo::Off, false),
            _ if mode == "QUAD" || mode == "AUTO" && has_quad_buffers => (Stereo::QuadBuffer, false),
            (_, "RED GREEN") => (Stereo::AmberBlue, false),
            _ => (Stereo::Anaglyph, !left_mask.contains("RED")),
        }
    }
}

/// Whether it does more than name destinations.
pub fn divides_work(compound: &Entry) -> bool {
    let is_wiring =
        |entry: &Entry| entry.is("outputframe|inputframe|outputtiles") || entry.name.ends_with("_equalizer");
    compound.children().iter().any(|child| is_wiring(child) || child.is("compound") && divides_work(child))
}

/// The output of each destination that has a compound, by canvas, segment, layout and view.
pub fn outputs<'a>(config: &'a Entry, canvases: &[&Entry], layouts: &[&Entry]) -> HashMap<[usize; 4], Output<'a>> {
    let members = |owners: &[&'_ Entry], name: &str| -> Vec<Vec<String>> {
        let names = |owner: &&Entry| {
            let members = owner.children().iter().filter(|member| member.is(name));
            members.map(|member| member.word("name").unwrap_or_default().to_owned()).collect()
        };
        owners.iter().map(names).collect()
    };
    let (segments, views) = (members(canvases, "segment"), members(layouts, "view"));
    // A member's name alone says whose it is.
    let place = |path: &Entry, [owner, member]: [&str; 2], owners: &[&Entry], names: &[Vec<String>]| {
        let owner = path.get(owner).map(|reference| find(reference, owners)).transpose().ok()?;
        let Some(member) = path.get(member) else { return Some([owner.unwrap_or(0), 0]) };
        if !member.quoted {
            return Some([owner.unwrap_or(0), member.text().parse().ok()?]);
        }
        let within = |owner: usize| Some([owner, names[owner].iter().position(|name| name == member.text())?]);
        owner.map_or_else(|| (0..names.len()).find_map(within), within)
    };
    let mut outputs = HashMap::new();
    let mut open: Vec<_> = config.all("compound").map(|compound| (compound, Output::default())).collect();
    for _ in 0..16 * MAX_VIEWPORTS {
        let Some((compound, inherited)) = open.pop() else { break };
        let output = inherited.inherit(compound);
        match compound.get("channel").filter(|channel| !channel.quoted) {
            None if compound.peek("channel").is_some() => {}
            None => open.extend(compound.all("compound").map(|child| (child, output))),
            Some(path) => {
                let on_canvas = place(path, ["canvas", "segment"], canvases, &segments);
                if let Some(([canvas, segment], [layout, view])) =
                    on_canvas.zip(place(path, ["layout", "view"], layouts, &views))
                {
                    outputs.insert([canvas, segment, layout, view], output);
                }
            }
        }
    }
    outputs
}

/// In a file without canvases, each topmost compound with a channel is a destination.
pub fn destinations(config: &Entry) -> Result<Vec<Destination<'_>>> {
    let mut found = Vec::new();
    config.all("compound").try_for_each(|root| descend(root, Output::default(), None, &mut found))?;
    Ok(found)
}

fn descend<'a>(
    at: &'a Entry,
    output: Output<'a>,
    around: Option<Surface>,
    found: &mut Vec<Destination<'a>>,
) -> Result<()> {
    let (output, part) = (output.inherit(at), area(at)?);
    let surface = surface(at)?.or(around.map(|around| around.tile(part)));
    let Some(channel) = at.get("channel") else {
        return at.all("compound").try_for_each(|child| descend(child, output, surface, found));
    };
    if !channel.children().is_empty() {
        return Err(channel.fault("it names a segment and a view, but the config has no \"canvas\""));
    }
    // Before views had a mode, naming an eye asked for stereo.
    let stereo = at.word("eye").is_some() && output.lacks[1..] != [true; 2];
    found.push(Destination { at, channel, area: Tile::WHOLE, surface, viewer: 0, stereo, output });
    Ok(())
}
