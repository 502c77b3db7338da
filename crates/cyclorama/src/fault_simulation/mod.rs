//! A seeded simulation of whole shows under faults, in the manner of FoundationDB's.
//!
//! It runs the real state machines of the coordinator and of up to 64 nodes in one thread, in simulated time. Messages
//! are delayed, reordered and dropped, and processes are killed, stopped, restarted and partitioned at any moment. One
//! seed decides all of that, so a failure can be repeated, and is then shrunk to the least scenario that shows it.
//!
//! `CYCLORAMA_SEEDS=0..10000` runs other seeds than the usual ones.

mod application;
mod cluster;
mod network;
mod oracle;
mod renderer;
mod scenario;
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use self::cluster::Cluster;
use self::renderer::{Violation, ensure};
use self::scenario::Scenario;

/// After its last fault, a show has this long to be whole again and to show some more frames.
const RECOVERY_TIME: Duration = Duration::from_secs(150);
const FRAMES_WHEN_WHOLE: usize = 12;

/// Runs a scenario until the show has recovered from its last fault, or has ended for a good reason.
fn run(scenario: &Scenario) -> Result<Cluster, Violation> {
    let mut cluster = Cluster::start(scenario)?;
    for &(at, fault) in &scenario.faults {
        cluster.run_until(at)?;
        if cluster.oracle.ending.is_none() {
            cluster.inject(fault)?;
        }
    }
    let give_up_at = cluster.now() + RECOVERY_TIME;
    let mut frames_before = cluster.oracle.records.len();
    while cluster.oracle.ending.is_none() {
        if !cluster.is_whole() {
            frames_before = cluster.oracle.records.len();
        } else if !cluster.has_display() || cluster.oracle.records.len() >= frames_before + FRAMES_WHEN_WHOLE {
            break;
        }
        ensure!(cluster.now() < give_up_at, "the show never recovers; its warnings: {:#?}", cluster.oracle.warnings);
        cluster.run_until(cluster.now() + Duration::from_millis(100))?;
    }
    Ok(cluster)
}

/// A panic in a machine is a violation too.
fn violation(scenario: &Scenario) -> Option<Violation> {
    catch_unwind(AssertUnwindSafe(|| run(scenario).err())).unwrap_or_else(|_| Some("a machine has panicked".into()))
}

/// Simplifies a scenario that fails for as long as it still does.
fn shrink(mut scenario: Scenario, mut found: Violation) -> (Scenario, Violation) {
    while let Some(simpler) = scenario.simpler().into_iter().find_map(|simpler| Some((violation(&simpler)?, simpler))) {
        (found, scenario) = simpler;
    }
    (scenario, found)
}
