//! Many random scenarios, and a few chosen ones whose simulated times matter.

use std::ops::Range;
use std::time::Duration;

use cyclorama_plan::{Balance, NodeId, Split};

use super::cluster::Cluster;
use super::scenario::{DEADLINE, Fault, Monitors, Scenario};
use super::{run, shrink, violation};
use crate::clock::ms;
use crate::coordinator::machine::{Failure, FrameRecord};
use crate::protocol::Show;
use crate::report::Phase;
use crate::stats::ScreenStats;

const USUAL_SEEDS: Range<u64> = 0..400;
const SECOND: Duration = Duration::from_secs(1);

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("CYCLORAMA_SEEDS") else { return USUAL_SEEDS };
    let (first, end) = seeds.split_once("..").expect("CYCLORAMA_SEEDS is a range, such as 0..10000");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The longest time between two frames, after the first.
fn longest_frame(cluster: &Cluster) -> Duration {
    Duration::from_secs_f64(cluster.oracle.records[1..].iter().map(|record| record.frame_ms).fold(0.0, f64::max) / 1e3)
}

fn warnings_with(cluster: &Cluster, words: &str) -> usize {
    cluster.oracle.warnings.iter().filter(|(_, warning)| warning.contains(words)).count()
}

#[test]
fn no_fault_makes_a_wrong_frame_or_a_silent_wait() {
    let failures = seeds().filter_map(|seed| {
        let scenario = Scenario::random(seed);
        let found = violation(&scenario)?;
        let (least, shrunk) = shrink(scenario, found.clone());
        Some(format!("CYCLORAMA_SEEDS={seed}..{}: {found}\n  It shrinks to: {shrunk}\n  {least:?}", seed + 1))
    });
    let first_failures: Vec<String> = failures.take(6).collect();
    assert!(first_failures.is_empty(), "\n{}", first_failures.join("\n"));
}

#[test]
fn a_seed_gives_the_same_show_every_time() {
    let releases = |seed| {
        run(&Scenario::random(seed)).unwrap().oracle.records.iter().map(|record| record.released_ms).collect::<Vec<_>>()
    };
    assert!((0..10).all(|seed| releases(seed) == releases(seed)) && releases(0) != releases(1));
}

#[test]
fn a_live_wall_goes_on_without_a_hung_gpu_within_two_seconds_and_render_waits_for_the_deadline() {
    for split in [Split::Screen, Split::Data, Split::Time] {
        let hung = Scenario { split, faults: vec![(3 * SECOND, Fault::HangGpu(1))], ..Scenario::quiet(3, 2) };
        let live = run(&hung).unwrap();
        assert!((SECOND..2 * SECOND).contains(&longest_frame(&live)), "{:?}", longest_frame(&live));
        assert_eq!(warnings_with(&live, "\"n1\" made no progress for 1.5s while waiting for its GPU"), 1);
        assert!(longest_frame(&run(&Scenario { is_live: false, ..hung }).unwrap()) > DEADLINE - SECOND);
    }
}

#[test]
fn a_node_restarts_if_its_window_is_to_show_a_display_with_another_place_in_the_site() {
    let show = Scenario::quiet(2, 2).show(2, 900);
    let mut reordered = Show::clone(&show);
    assert!(show.keeps_process(&reordered, NodeId(0)));
    reordered.site.displays.reverse();
    assert!(!show.keeps_process(&reordered, NodeId(0)));
}

#[test]
fn a_stall_of_the_only_display_or_of_most_nodes_is_named_and_gets_the_long_deadline() {
    for (displays, stalled) in [(1, &[0][..]), (3, &[0, 2])] {
        let faults = stalled.iter().map(|&node| (3 * SECOND, Fault::HangGpu(node))).collect();
        let cluster = run(&Scenario { balance: Balance::Off, faults, ..Scenario::quiet(3, displays) }).unwrap();
        assert_eq!(warnings_with(&cluster, "may just be heavy"), 1, "{:?}", cluster.oracle.warnings);
        assert!(longest_frame(&cluster) > DEADLINE - SECOND && cluster.is_whole());
    }
}

#[test]
fn slow_frames_are_not_taken_for_a_hang() {
    let faults = vec![(40 * SECOND, Fault::HangGpu(0))];
    let cluster =
        run(&Scenario { draw_time: 2 * SECOND, balance: Balance::Off, faults, ..Scenario::quiet(2, 2) }).unwrap();
    assert_eq!(warnings_with(&cluster, "made no progress for 5.6s"), 1, "{:?}", cluster.oracle.warnings);
}

#[test]
fn a_show_on_one_machine_comes_back_from_a_pause_and_from_a_crash_of_its_only_node() {
    for fault in [Fault::StopCoordinator(20 * SECOND), Fault::Kill(0)] {
        let cluster = run(&Scenario { faults: vec![(2 * SECOND, fault)], ..Scenario::quiet(1, 1) }).unwrap();
        assert!(cluster.oracle.ending.is_none() && cluster.is_whole(), "{fault:?}");
        assert_eq!(warnings_with(&cluster, "no progress"), 0);
    }
    let crashes = (4..12).map(|half_seconds| (SECOND / 2 * half_seconds, Fault::Kill(0)));
    let cluster = run(&Scenario { faults: crashes.collect(), ..Scenario::quiet(1, 1) }).unwrap();
    assert!(matches!(cluster.oracle.ending, Some(Err(Failure::Node { .. }))));
}

#[test]
fn neither_a_newcomer_nor_a_file_holds_up_a_frame() {
    let faults = vec![
        (2 * SECOND, Fault::SlowLoad(2, 5 * SECOND)),
        (2 * SECOND, Fault::Kill(2)),
        (3 * SECOND, Fault::NewFile(5 * SECOND)),
    ];
    let cluster = run(&Scenario { hosts: 3, steps_every: Some(1), faults, ..Scenario::quiet(3, 2) }).unwrap();
    assert!(cluster.now() > 7 * SECOND && longest_frame(&cluster) < SECOND / 10, "{:?}", longest_frame(&cluster));
}

#[test]
fn a_newcomer_that_falls_far_behind_is_named_and_joins_in_bounded_memory() {
    let faults = vec![(2 * SECOND, Fault::SlowLoad(1, 5 * SECOND)), (2 * SECOND, Fault::Kill(1))];
    let cluster =
        run(&Scenario { steps_every: Some(1), has_large_states: true, faults, ..Scenario::quiet(2, 2) }).unwrap();
    assert_eq!(warnings_with(&cluster, "128 MiB behind while it joins"), 1);
    assert!(cluster.is_whole());
}

#[test]
fn an_update_that_does_not_return_is_named_and_then_ends_the_show() {
    let cluster =
        run(&Scenario { faults: vec![(SECOND, Fault::SlowUpdate(100 * SECOND))], ..Scenario::quiet(2, 2) }).unwrap();
    assert_eq!(warnings_with(&cluster, "the wall stands still"), 1);
    assert!(
        matches!(cluster.oracle.ending, Some(Err(Failure::UpdateHung { .. }))) && cluster.now() < DEADLINE + 2 * SECOND
    );
}

#[test]
fn unlike_gpus_are_named_once_and_like_ones_still_help() {
    let faults = vec![(2 * SECOND, Fault::Kill(1))];
    let cluster = run(&Scenario { unlike_every: Some(3), faults, ..Scenario::quiet(4, 1) }).unwrap();
    assert_eq!(warnings_with(&cluster, "--mix-gpus"), 1);
    let mut nodes: Vec<usize> =
        cluster.oracle.records.last().unwrap().plan.tasks.iter().map(|task| task.node.0).collect();
    nodes.sort_unstable();
    assert_eq!(nodes, [0, 3]);
}

#[test]
fn frames_that_are_drawn_in_turn_come_evenly_and_as_much_faster() {
    for (nodes, displays) in [(2, 1), (3, 2), (4, 1), (6, 3)] {
        let scenario = Scenario { split: Split::Time, draw_time: SECOND / 5, ..Scenario::quiet(nodes, displays) };
        let mut cluster = Cluster::start(&scenario).unwrap();
        cluster.run_until(20 * SECOND).unwrap();
        let times: Vec<f64> = cluster.oracle.records[40..].iter().map(|record| record.frame_ms).collect();
        let mean = times.iter().sum::<f64>() / times.len() as f64;
        assert!(times.iter().all(|ms| (0.75..1.25).contains(&(ms / mean))), "{nodes} nodes: {:.0?}", &times[..20]);
        assert!(mean < 1.15 * 200.0 / nodes as f64, "{nodes} nodes: {mean}");

        // A present would wait for what its GPU is drawing.
        let records = &cluster.oracle.records;
        let owners = records.iter().flat_map(|record| record.nodes[..displays].iter().flatten());
        for span in owners.flat_map(|node| &node.report.spans).filter(|span| span.phase == Phase::Draw) {
            let drawing = span.start_ms..span.start_ms + span.ms;
            assert!(!records.iter().any(|record| drawing.contains(&record.released_ms)), "{nodes} nodes: {span:?}");
        }
    }
}

#[test]
fn a_helper_draws_for_others_before_its_own_display() {
    let cluster = run(&Scenario::quiet(2, 2)).unwrap();
    let record = cluster.oracle.records.last().unwrap();
    let drawn = &record.nodes[1].as_ref().unwrap().report;
    let end_of = |phase| drawn.spans.iter().filter(move |span| span.phase == phase).map(|span| span.start_ms + span.ms);
    // Only a task for another node is read back.
    let read_back = end_of(Phase::Readback).fold(f64::MAX, f64::min);
    assert_eq!(end_of(Phase::Draw).map(|drawn| drawn < read_back).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_frame_does_not_wait_for_the_next_one_that_a_helper_draws_ahead() {
    for (nodes, is_software) in [(2, true), (2, false), (5, true), (5, false)] {
        let draw_time = SECOND / 5 * nodes as u32;
        let scenario = Scenario { split: Split::Data, is_software, draw_time, ..Scenario::quiet(nodes, 1) };
        let mut cluster = Cluster::start(&scenario).unwrap();
        cluster.run_until(10 * SECOND).unwrap();
        assert!(cluster.oracle.records.len() > 20);
        for record in &cluster.oracle.records {
            let spans = record.nodes.iter().flatten().flat_map(|node| &node.report.spans);
            let drawn_ms = spans.filter(|span| span.phase == Phase::Draw).map(|span| span.start_ms + span.ms);
            let waited_ms = record.released_ms - drawn_ms.fold(0.0, f64::max);
            assert!((0.0..50.0).contains(&waited_ms), "{nodes} nodes, software {is_software}: {waited_ms}");
        }
    }
}

/// Runs a wall of six displays on three nodes for 20 s, and returns how its frames reached the screens once it was warm.
fn on_monitors(monitors: Monitors, draw_time: Duration) -> (Cluster, Vec<ScreenStats>) {
    let scenario = Scenario { monitors, draw_time, balance: Balance::Off, ..Scenario::quiet(3, 6) };
    let mut cluster = Cluster::start(&scenario).unwrap();
    cluster.run_until(20 * SECOND).unwrap();
    let screens = cluster.oracle.records[60..].iter().map(|record| record.screen.unwrap()).collect();
    (cluster, screens)
}

#[test]
fn a_light_scene_is_shown_at_every_refresh_sampled_late_and_animated_for_its_refresh() {
    let (cluster, screens) = on_monitors(Monitors::Genlocked, SECOND / 250);
    assert!(screens.len() > 1000);
    for screen in &screens {
        assert!(screen.missed_refreshes == 0 && screen.skew_ms < 0.01 && screen.latency_ms < 12.0, "{screen:?}");
    }
    for record in &cluster.oracle.records[200..] {
        let shown_ms = (record.released_ms * 0.06).ceil() / 0.06;
        let aimed_ms = ms(cluster.oracle.aims[record.frame as usize]);
        assert!(
            (aimed_ms - shown_ms).abs() < 0.1,
            "frame {} is aimed at {aimed_ms} and shown at {shown_ms}",
            record.frame
        );
    }
}

#[test]
fn under_a_compositor_a_light_scene_is_still_shown_at_every_refresh() {
    let (_, screens) = on_monitors(Monitors::Composited, SECOND / 250);
    assert!(screens.len() > 1100, "{}", screens.len());
    for screen in &screens {
        assert!(screen.missed_refreshes == 0 && screen.latency_ms < screen.refresh_ms, "{screen:?}");
    }
}

#[test]
fn displays_that_run_freely_stay_within_a_refresh_at_the_full_rate() {
    let (_, screens) = on_monitors(Monitors::FreeRunning, SECOND / 250);
    assert!(screens.len() > 1100, "{}", screens.len());
    assert!(screens.iter().all(|screen| screen.missed_refreshes == 0 && screen.skew_ms < screen.refresh_ms));
}

#[test]
fn a_late_frame_is_not_released_just_before_genlocked_displays_refresh_and_missed_refreshes_are_counted() {
    let (cluster, screens) = on_monitors(Monitors::Genlocked, SECOND / 35);
    let records = &cluster.oracle.records;
    // Some would get the release in time, and some not.
    let is_risky = |record: &&FrameRecord| (record.released_ms * 0.06).fract() > 0.94;
    assert_eq!(records[60..].iter().filter(is_risky).count(), 0);
    let refreshes = (records[records.len() - 1].released_ms - records[59].released_ms) * 0.06;
    let missed: u32 = screens.iter().map(|screen| screen.missed_refreshes).sum();
    assert!(
        missed > 100 && (f64::from(missed) + screens.len() as f64 - refreshes).abs() < 2.0,
        "{missed} of {refreshes}"
    );
}
