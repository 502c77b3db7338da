//! `auto` when frames wait for the displays' refresh.

use super::*;

const REFRESH_MS: f64 = 1000.0 / 60.0;

fn paced(nodes: usize, displays: usize) -> Cluster {
    let cluster = Cluster::new(on_one_host(wall(nodes, displays)), Balance::Auto, 10.0);
    cluster.with_pieces(GPU_PIECES).with_refresh(REFRESH_MS)
}

fn count_misses(times: &[f64]) -> usize {
    times.iter().filter(|&&ms| ms > 1.5 * REFRESH_MS).count()
}

/// The part of a view that is sent.
fn sent_part(plan: &Plan, view: usize) -> f64 {
    let sent = plan.tasks.iter().filter(|task| task.travels() && task.view.0 == view);
    sent.map(|task| task.rect.area()).sum::<u64>() as f64 / f64::from(SIZE.element_product())
}

#[test]
fn a_wall_that_makes_the_refresh_sends_nothing_and_seldom_estimates() {
    for (refresh_ms, ms) in [(REFRESH_MS, 5.0), (REFRESH_MS, 14.0), (2.0 * REFRESH_MS, 28.0)] {
        let mut cluster = paced(2, 1).with_refresh(refresh_ms);
        let (plans, _) = cluster.run(&covered(&[ms]), 1000);
        assert!(!plans.iter().any(has_help), "{ms}");
        assert!(cluster.estimated_frames < 70, "{ms}: {}", cluster.estimated_frames);
    }
}

#[test]
fn only_the_node_that_would_miss_the_refresh_is_helped_and_by_no_more_than_it_needs() {
    let (plans, times) = paced(5, 3).run(&covered(&[18.0, 14.0, 5.0]), 1000);
    assert_eq!(count_misses(&times[2..]), 0);
    for plan in &plans[2..] {
        assert_eq!(plan.tasks.len(), 4);
        assert!((0.2..0.4).contains(&sent_part(plan, 0)), "{}", sent_part(plan, 0));
    }
    assert!(count_changes(&plans) <= 2, "{}", count_changes(&plans));
}

#[test]
fn a_refresh_that_cannot_be_made_leaves_help_as_it_is_without_one() {
    // The first takes two refreshes with help and without, and the second saves one.
    for ms in [32.5, 48.0] {
        let mut cluster = paced(2, 1);
        cluster.overhead_ms = 0.5;
        let (plans, times) = cluster.run(&covered(&[ms]), 600);
        assert!(plans[20..].iter().all(|plan| (0.45..0.52).contains(&sent_part(plan, 0))), "{ms}");
        assert!(times[20..].iter().all(|&ms| ms < 2.5 * REFRESH_MS), "{ms}");
    }
}

#[test]
fn help_does_not_flap_at_the_edge() {
    for ms in (135..175).map(|tenths| f64::from(tenths) / 10.0) {
        let mut cluster = paced(2, 1);
        // The scene keeps moving, so nothing brings the plan to rest.
        let scenes = [0.97, 1.0, 1.03, 1.0].map(|swing| covered(&[ms * swing]));
        let (plans, times): (Vec<_>, Vec<_>) = (0..400).map(|frame| cluster.frame(&scenes[frame % 4])).unzip();
        let switches = plans.windows(2).filter(|pair| has_help(&pair[0]) != has_help(&pair[1])).count();
        assert!(switches <= 1 && count_changes(&plans) <= 4, "{ms}: {switches} {}", count_changes(&plans));
        assert_eq!(count_misses(&times[2..]), 0, "{ms}");
    }
}

#[test]
fn help_comes_and_goes_with_the_load() {
    let mut cluster = paced(2, 1);
    cluster.run(&covered(&[13.0]), 300);
    let (_, times) = cluster.run(&covered(&[17.5]), 100);
    assert!(count_misses(&times) <= 2, "{times:?}");
    let (plans, _) = cluster.run(&covered(&[12.0]), 100);
    assert!(!plans.iter().any(has_help));

    // The estimates do not show this load, so the scene counts as still.
    cluster.slowness.fill(1.6);
    let (_, times) = cluster.run(&covered(&[12.0]), 100);
    assert!(count_misses(&times) <= 8, "{times:?}");
    cluster.slowness.fill(1.0);
    let (plans, _) = cluster.run(&covered(&[12.0]), 100);
    assert!(!plans[40..].iter().any(has_help));
}

#[test]
fn a_node_is_helped_if_it_misses_the_refresh_for_costs_that_the_model_does_not_see() {
    let mut cluster = paced(2, 1);
    cluster.overhead_ms = 4.0;
    let (_, times) = cluster.run(&covered(&[14.0]), 2000);
    assert!(count_misses(&times[..20]) >= 4 && count_misses(&times[20..]) == 0, "{times:?}");
}

#[test]
fn help_that_costs_a_refresh_is_given_up() {
    let mut cluster = paced(2, 1);
    cluster.shares_a_gpu = true;
    let (_, times) = cluster.run(&covered(&[16.0]), 600);
    assert!((3..30).contains(&count_misses(&times)), "{}", count_misses(&times));

    // Help is taken up again as soon as frames prove slower without it.
    cluster.shares_a_gpu = false;
    cluster.overhead_ms = 2.0;
    let (_, times) = cluster.run(&covered(&[16.0]), 100);
    assert_eq!(count_misses(&times[50..]), 0, "{times:.0?}");
}

#[test]
fn helpers_do_all_that_they_can_while_quality_is_reduced() {
    let mut cluster = paced(2, 1);
    cluster.planner.set_pacing(Pacing { refresh_ms: Some(REFRESH_MS), is_quality_reduced: true });
    let (plans, _) = cluster.run(&covered(&[13.0]), 200);
    assert!(plans[2..].iter().all(|plan| sent_part(plan, 0) > 0.45));
}
