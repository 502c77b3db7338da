//! Waiting for nodes while no frame is drawn: at the start, and at a reload.

use std::time::{Duration, Instant};

use cyclorama_cluster::hub::{Order, Outcome};

use super::director::Director;
use super::office::Office;
use super::roster::{News, Roster, Standing};
use crate::Error;

/// The show goes on without a node that has been in trouble for this long, if it can.
const LATE: Duration = Duration::from_secs(5);

/// What keeps a node away.
#[derive(Clone)]
struct Trouble {
    since: Instant,
    cause: String,
    is_grave: bool,
}

/// Waits until the `awaited` nodes have their links, GPUs and windows, and admits them; or until the show can go on
/// without those that are late. If `is_strict`, a node that cannot start is an error. `None` if the show is stopped.
pub(super) fn muster(
    mut roster: Roster,
    awaited: &[usize],
    is_strict: bool,
    (office, director): (&Office, &Director),
) -> Result<Option<Roster>, Error> {
    let site = roster.show.site.clone();
    let (is_local, writes) = (site.nodes.iter().all(|node| node.host.is_none()), roster.show.out.is_some());
    // Pictures that are written must be complete. Otherwise, any display is better than none.
    let can_go_on = |takes_part: &dyn Fn(usize) -> bool| {
        let mut shown = site.displays.iter().map(|of| !awaited.contains(&of.node) || takes_part(of.node));
        if writes { shown.all(|is| is) } else { shown.any(|is| is) }
    };
    let (mut troubles, mut progressed) = (vec![None::<Trouble>; site.nodes.len()], Instant::now());
    while !director.is_stopped() {
        let (open, missing): (Vec<usize>, Vec<usize>) =
            awaited.iter().partition(|&&node| roster.standings[node] == Standing::Opened);
        let is_late = |&node: &usize| troubles[node].as_ref().is_some_and(|trouble| trouble.since.elapsed() > LATE);
        let is_overdue = progressed.elapsed() > roster.patience() + LATE;
        if can_go_on(&|node| open.contains(&node)) && (is_overdue || missing.iter().all(is_late)) {
            if !missing.is_empty() {
                let names: Vec<&str> = missing.iter().map(|&node| site.nodes[node].name.as_str()).collect();
                tracing::warn!("the show begins without {}, which will join when they can", names.join(", "));
            }
            open.into_iter().try_for_each(|node| roster.admit(node))?;
            return Ok(Some(roster));
        }
        if let Some(&node) = missing.first().filter(|_| is_overdue) {
            let cause =
                troubles[node].take().map_or("its host is silent; run \"cyclorama doctor\"".into(), |it| it.cause);
            return Err(roster.named(node, format!("did not start within {:?}: {cause}", roster.patience())).into());
        }
        if let Some(ordered) = office.next_order() {
            let quits = ordered.order == Order::Quit && office.addressee(&ordered, &site).is_none();
            quits.then(|| director.quit());
            ordered.answer(quits.then_some(Outcome::Done).ok_or("the show is still starting".into()));
        }
        let (nodes, cause, is_grave) = match roster.next(director)? {
            Some(News::Trouble { nodes, cause, is_grave }) => (nodes, cause, is_grave),
            Some(News::Lost(node, fate)) => (vec![node], roster.named(node, fate).to_string(), false),
            Some(News::Step(reached)) => {
                reached.into_iter().for_each(|node| _ = troubles[node].take_if(|trouble| !trouble.is_grave));
                progressed = Instant::now();
                continue;
            }
            Some(News::Heard(..)) | None => continue,
        };
        for &node in &nodes {
            let since = troubles[node].take().map_or_else(Instant::now, |trouble| trouble.since);
            troubles[node] = Some(Trouble { since, cause: cause.clone(), is_grave });
        }
        // A trouble of no node's is a host's refusal.
        let matters = nodes.is_empty() || nodes.iter().any(|node| awaited.contains(node));
        let is_fatal = is_local || (is_grave && (is_strict || nodes.is_empty()));
        if (matters && is_fatal) || !can_go_on(&|node| troubles[node].as_ref().is_none_or(|trouble| !trouble.is_grave))
        {
            return Err(cause.into());
        }
        roster.warn(&nodes, &cause);
    }
    Ok(None)
}
