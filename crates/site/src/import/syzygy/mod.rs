//! Syzygy's parameter files. A virtual computer is the cluster, and each of its screens a node.

mod database;
mod windows;

use std::collections::HashSet;

use glam::DVec3;

use self::database::Database;
use self::windows::Head;
use super::draft::Draft;
use super::syntax::{Entry, Fault, Result, excerpt};
use crate::{MAX_NODES, Viewer};

const FOOT: f64 = 0.3048;
/// Where Syzygy's head is until a tracker moves it, in feet.
const HEAD: DVec3 = DVec3::new(0.0, 5.0, 0.0);

/// A rendering process: the entry that asks for it, its computer, and that computer's group of settings.
type Renderer<'a> = (&'a Entry, &'a str, &'a str);

pub fn read(text: &str, draft: &mut Draft) -> Result<()> {
    let database = Database::read(text, draft)?;
    let mut clusters = database.all("virtual").filter(|&(computer, group, _)| {
        group == "SZG_CONF" && database.get(computer, group, "virtual").is_some_and(|value| value.text() == "true")
    });
    let mut others = HashSet::new();
    let (renderers, master) = match clusters.next() {
        Some((name, _, at)) => {
            for (other, _, at) in clusters.filter(|(other, ..)| *other != name) {
                others.insert(other);
                draft.notes.warn(
                    at,
                    format!("the file has several virtual computers, and only the first, \"{name}\", is taken"),
                );
            }
            cluster(&database, name, at)?
        }
        None => {
            let first = database.all("name").filter(|&(_, group, _)| group == "SZG_DISPLAY0");
            let mut renderers: Vec<Renderer> =
                first.take(4 * MAX_NODES).map(|(host, group, at)| (at, host, group)).collect();
            let mut seen = HashSet::new();
            renderers.retain(|(_, host, _)| seen.insert(*host));
            (renderers, 0)
        }
    };
    let Some(&(_, master, _)) = renderers.get(master).or(renderers.first()) else {
        let remedy = "add a line such as \"COMPUTER SZG_DISPLAY0 name PARAM\" to an <assign>";
        return Err(Fault::new(0..0, format!("no display: no computer is given one; {remedy}")));
    };
    let spacing = database.get(master, "SZG_HEAD", "eye_spacing").map_or(Ok(0.2), Entry::number)?;
    // The direction runs from the left eye to the right, as x/y/z.
    let direction = database.get(master, "SZG_HEAD", "eye_direction");
    let is_crossed = direction.and_then(|at| at.text().split('/').next()?.parse().ok()).is_some_and(|x: f64| x < 0.0);
    let spacing = if is_crossed { -spacing } else { spacing };
    let head = Head {
        viewer: Viewer {
            position: HEAD * FOOT,
            eye_separation: (spacing * FOOT * 1e9).round() / 1e9,
            ..Viewer::default()
        },
        is_fixed: database.get(master, "SZG_HEAD", "fixed_head_mode").is_some_and(|mode| mode.text() == "true"),
    };
    for (at, host, group) in renderers {
        // A program that runs alone is on the computer `NULL`.
        let node = draft.node(at, None, Some(host).filter(|&host| host != "NULL"), None)?;
        windows::add(at, database.get(host, group, "name"), node, &head, &database, draft)?;
    }
    database.leave_unread(&others, draft);
    Ok(())
}

/// A virtual computer's renderers, and which of them is the master.
fn cluster<'a>(database: &'a Database, name: &str, at: &'a Entry) -> Result<(Vec<Renderer<'a>>, usize)> {
    // Before 0.8 a display was called a screen.
    let kind = if database.get(name, "SZG_SCREEN", "number_screens").is_some() { "SZG_SCREEN" } else { "SZG_DISPLAY" };
    let count = database.get(name, kind, "number_screens");
    let mut renderers = Vec::new();
    for index in 0..count.map_or(Ok(0.0), Entry::number)?.min(MAX_NODES as f64 + 1.0) as usize {
        let lacking = || count.unwrap_or(at).fault(format!("\"{} {kind}{index} map\" is missing", excerpt(name)));
        let map = database.get(name, &format!("{kind}{index}"), "map").ok_or_else(lacking)?;
        let (host, group) =
            map.text().split_once('/').ok_or_else(|| map.fault("a \"map\" is such as host/SZG_DISPLAY0"))?;
        renderers.push((map, host, group));
    }
    let master = database.get(name, "SZG_MASTER", "map").and_then(|map| map.text().strip_prefix(kind)?.parse().ok());
    Ok((renderers, master.unwrap_or(0)))
}
