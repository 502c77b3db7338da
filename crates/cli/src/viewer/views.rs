//! Finding the viewpoints that a cue names.

use cyclorama::{Leg, Motion, Viewpoint, Viewpoints};

use crate::cues::{Cue, Mistake, ViewpointName};

/// A cue's start view and its motion.
#[derive(Clone, Default, PartialEq)]
pub struct Views {
    pub first: Option<Viewpoint>,
    pub motion: Motion,
}

impl Views {
    /// A name is looked for among the cue's own viewpoints, and then among the `saved` ones, where a digit serves too.
    pub fn of(cue: &Cue, saved: &Viewpoints) -> Result<Self, Mistake> {
        let saved = saved.all();
        let find = |ViewpointName { line, text }: &ViewpointName| {
            let known = || cue.own_viewpoints.iter().chain(saved.values());
            let found = known().find(|viewpoint| viewpoint.name.as_ref() == Some(text));
            found.or_else(|| saved.get(&text.parse().ok()?)).cloned().ok_or_else(|| {
                let mut names = Vec::from_iter(known().filter_map(|viewpoint| viewpoint.name.as_deref()));
                names.sort_unstable();
                names.dedup();
                let hint = if names.is_empty() {
                    "it has none with a name".into()
                } else {
                    format!("it has {}", names.join(", "))
                };
                Mistake { line: *line, message: format!("the cue has no viewpoint \"{text}\"; {hint}") }
            })
        };
        let mut legs = Vec::new();
        for leg in &cue.flight {
            legs.push(Leg { to: find(&leg.to)?, seconds: leg.seconds, hold_seconds: leg.hold_seconds });
        }
        let motion = match cue.turntable {
            Some(seconds_per_turn) => Motion::Turntable { seconds_per_turn },
            None if legs.is_empty() => Motion::Still,
            None => Motion::Flight(legs),
        };
        Ok(Self { first: cue.view.as_ref().map(find).transpose()?, motion })
    }
}

/// The viewpoints that digits visit in a cue: those of its file, which have yet to be read, or else its own from 1 on.
pub fn viewpoints_of(cue: &Cue) -> Viewpoints {
    match &cue.viewpoints {
        Some(file) => Viewpoints::in_file(file),
        None => (1..=9).chain([0]).zip(cue.own_viewpoints.iter().cloned()).collect(),
    }
}
