//! Starting the node processes, and saying what became of one that is gone.

use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use cyclorama_cluster::{Crew, CrewEvent};

use crate::Error;
use crate::error::ShowError;
use crate::protocol::{Down, Hardware, Show, Up};

/// How often a waiting coordinator looks at its deadlines and at signals.
pub(super) const TICK: Duration = Duration::from_millis(50);
/// Starting takes longer than a frame, however short the progress deadline is.
const LEAST_START: Duration = Duration::from_secs(30);

/// The nodes, and the GPU of each.
type Roster = (Crew<Up>, Vec<Hardware>);

/// Starts every node, and waits until each has its links, its GPU and its windows. `None` if `is_stopped` says so first.
pub(super) fn assemble(show: &Show, is_stopped: impl Fn() -> bool) -> Result<Option<Roster>, Error> {
    let (program, count) = (std::env::current_exe()?, show.site.nodes.len());
    let mut crew = Crew::start(count, |ticket| {
        let mut command = Command::new(&program);
        command.args(["node", &ticket.to_string()]);
        command
    })?;
    let failure = |node: usize, fate| Err(ShowError::Node { node: show.site.nodes[node].name.clone(), fate }.into());
    let (mut joined, mut gpus) = (vec![false; count], vec![None; count]);
    let (patience, mut progressed) = (show.deadline.max(LEAST_START), Instant::now());
    while let Some(unready) = gpus.iter().position(Option::is_none) {
        if is_stopped() {
            return Ok(None);
        }
        match crew.next(TICK) {
            Some(CrewEvent::Message(node, Up::Joined)) => {
                (joined[node], progressed) = (true, Instant::now());
                if !joined.contains(&false) {
                    crew.broadcast(&Down::Show(Box::new(show.clone())))?;
                }
            }
            Some(CrewEvent::Message(node, Up::Opened(gpu))) => (gpus[node], progressed) = (Some(gpu), Instant::now()),
            Some(CrewEvent::Message(node, Up::Failed(cause))) => {
                return failure(node, format!("cannot start: {cause}"));
            }
            Some(CrewEvent::Lost(node)) => {
                return failure(node, format!("cannot start: it {}", fate(crew.dismiss(node))));
            }
            _ if progressed.elapsed() > patience => {
                let (node, step) = match joined.iter().position(|joined| !joined) {
                    Some(node) => (node, "reach the coordinator"),
                    None => (unready, "open its GPU and load the scene"),
                };
                return failure(
                    node,
                    format!("did not {step} within {patience:?}; check its driver, or raise --deadline"),
                );
            }
            _ => {}
        }
    }
    crew.close_doors();
    Ok(Some((crew, gpus.into_iter().flatten().collect())))
}

/// What became of a node whose link is gone, from how its process ended.
pub(super) fn fate(status: Option<ExitStatus>) -> String {
    match status {
        Some(status) if status.success() => {
            "heard nothing from the coordinator for a second, and ended; a show cannot be suspended".into()
        }
        Some(status) => {
            format!("ended ({status}); if nobody killed it, look for a lack of memory or a crash of its driver")
        }
        None => "stopped answering for a second; it was probably suspended, or its machine is overloaded".into(),
    }
}
