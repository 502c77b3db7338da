//! A show on real nodes from its start to its end, through the orders that change or end it.

use cyclorama_cluster::hub::{Order, Ordered, Outcome};

use super::console;
use super::director::Director;
use super::journal::Journal;
use super::live::Live;
use super::muster::muster;
use super::office::Office;
use super::roster::{Roster, Standing};
use super::staging::Staging;
use crate::Error;
use crate::options::ShowOptions;
use crate::protocol::Down;

/// A site that the show is to change to, and who waits for that.
type Change = (Staging, Ordered);

pub(super) fn run(
    mut director: Director,
    mut staging: Staging,
    journal: &mut Journal,
    (options, office): (&ShowOptions, &Office),
) -> Result<(), Error> {
    let mut assembled = assemble(&staging, false, office, &director)?;
    while let Some(roster) = assembled {
        let mut live = Live::new(&mut director, journal, roster);
        let Some((next, ordered)) = play(&mut live, &staging, options, office)? else { break };
        let roster = live.roster;
        let changed = if staging.has_crew_for(&next) {
            change_in_place(roster, [&staging, &next], office, &director)
        } else {
            // The old nodes go first, since the new ones may want their displays.
            drop(roster);
            assemble(&next, true, office, &director)
        };
        assembled = match changed {
            Ok(roster) => {
                staging = next;
                journal.tell(None, "reloaded");
                ordered.answer(Ok(Outcome::Done));
                roster
            }
            Err(error) => {
                journal.warn(None, &format!("the show returns to its site: {error}"));
                ordered.answer(Err(format!("{error}; the show returns to its site")));
                assemble(&staging, false, office, &director)?
            }
        };
        director.move_to(&staging.show);
        journal.move_to(&staging.show.site);
    }
    journal.missing.take().map_or(Ok(()), |missing| Err(missing.into()))
}

fn assemble(staging: &Staging, is_strict: bool, office: &Office, director: &Director) -> Result<Option<Roster>, Error> {
    let all: Vec<usize> = (0..staging.show.site.nodes.len()).collect();
    muster(Roster::start(staging, office, director)?, &all, is_strict, (office, director))
}

/// Until the show ends, or has finished its frames in flight for a change.
fn play(
    live: &mut Live<'_>,
    staging: &Staging,
    options: &ShowOptions,
    office: &Office,
) -> Result<Option<Change>, Error> {
    let mut change = None;
    console::attend(live);
    while !live.director.is_stopped() && live.advance(change.is_some() || live.director.wants_other_balancer())? {
        live.roster.list(office);
        if change.is_some() && live.is_idle() {
            return Ok(change);
        }
        if live.director.wants_other_balancer() && live.is_idle() {
            live.director.meet(&live.roster.gpus());
            continue;
        }
        live.listen()?;
        console::attend(live);
        let Some(ordered) = change.is_none().then(|| office.next_order()).flatten() else { continue };
        match (&ordered.order, office.addressee(&ordered, &staging.show.site)) {
            (Order::Reload { by: Some((host, name)), .. }, _) if !office.has(&staging.show.site, host, name) => {
                ordered.answer(Ok(Outcome::Unconcerned));
            }
            (Order::Reload { site: other, .. }, _) => {
                let next = staging.again(other.as_ref().map(Into::into), options, office);
                let check = |next: &Staging| {
                    live.journal.outputs.check(&next.show.site)?;
                    if staging.has_crew_for(next) { Ok(()) } else { office.check_hosts(&next.show.site) }
                };
                match next.and_then(|next| check(&next).map(|()| next)) {
                    Ok(next) => change = Some((next, ordered)),
                    Err(error) => ordered.answer(Err(format!("{error}; the show goes on as it was"))),
                }
            }
            (Order::Quit, Some(node)) => {
                let played = live.roster.plays(node);
                live.roster.standings[node] = Standing::Stopped;
                live.roster.keep();
                live.roster.dismiss(node);
                ordered.answer(Ok(Outcome::Done));
                played
                    .then(|| live.lose(node, "was told to stop; \"cyclorama reload\" starts it again".into()))
                    .transpose()?;
            }
            (Order::Quit, None) => {
                live.director.quit();
                ordered.answer(Ok(Outcome::Done));
            }
            _ => ordered.answer(Err("that is for a daemon".into())),
        }
    }
    Ok(None)
}

/// Tells the nodes of the new site between two frames. Only those whose GPU or windows change are restarted.
fn change_in_place(
    mut roster: Roster,
    [old, next]: [&Staging; 2],
    office: &Office,
    director: &Director,
) -> Result<Option<Roster>, Error> {
    let mut awaited = Vec::new();
    for node in 0..roster.standings.len() {
        match roster.standings[node] {
            Standing::Stopped => roster.standings[node] = Standing::Away,
            // Its snapshot is of the old site.
            Standing::Rehearsing(_) => roster.dismiss(node),
            _ if old.restarts(next, node) => {
                awaited.extend(roster.plays(node).then_some(node));
                roster.dismiss(node);
            }
            _ => {}
        }
    }
    roster.show = next.show.clone();
    roster.announce(&Down::Show(Box::new(next.show.clone())))?;
    roster.keep();
    muster(roster, &awaited, true, (office, director))
}
