//! In how many bands the balancers have tasks drawn.

use super::*;

const SLOW_GBIT: f64 = 0.2;

fn cluster(wall: Wall, strategy: Strategy, gbit: f64) -> Cluster {
    Cluster::with(wall, strategy, gbit, gbit).with_pieces(GPU_PIECES)
}

fn most_bands(plan: &Plan) -> u32 {
    assert!(has_help(plan));
    plan.tasks.iter().map(|task| task.bands).max().unwrap()
}

#[test]
fn bands_shorten_frames_on_a_slow_link_and_the_plan_still_comes_to_rest() {
    for balance in [Balance::Auto, Balance::Estimate, Balance::Feedback] {
        let run = |max_bands| {
            cluster(wall(2, 1), Strategy { balance, max_bands, ..Default::default() }, SLOW_GBIT)
                .run(&covered(&[40.0]), 300)
        };
        let (whole_plans, whole_ms) = run(1);
        let (plans, banded_ms) = run(8);
        assert!(most_bands(&whole_plans[299]) == 1 && most_bands(&plans[299]) > 1, "{balance:?}");
        let speedup = mean(&whole_ms[50..]) / mean(&banded_ms[50..]);
        assert!(speedup > 1.05, "{balance:?}: {speedup}");
        assert!(plans[50..].iter().all(|plan| most_bands(plan) == most_bands(&plans[50])), "{balance:?}");
        assert!(balance == Balance::Feedback || count_changes(&plans[50..]) == 0, "{balance:?}");
    }
}

#[test]
fn a_task_is_drawn_whole_within_a_host_and_on_a_fast_link() {
    for balance in [Balance::Auto, Balance::Estimate, Balance::Feedback] {
        for (wall, gbit) in [(on_one_host(wall(2, 1)), SLOW_GBIT), (wall(2, 1), 25.0)] {
            let (plans, _) = cluster(wall, Strategy { balance, ..Default::default() }, gbit).run(&covered(&[40.0]), 60);
            assert!(plans[10..].iter().all(|plan| most_bands(plan) == 1), "{balance:?} {gbit}");
        }
    }
}

#[test]
fn auto_draws_a_task_whole_if_each_band_would_draw_most_of_it_again() {
    let mut one_object = Loads::default();
    one_object.add(SIZE, [Vec2::ZERO, SIZE.as_vec2() - 1.0], 3e5, Surface::Plain);
    let (plans, _) = cluster(wall(2, 1), Strategy::default(), 2.0 * SLOW_GBIT).run(&[one_object], 60);
    assert_eq!(most_bands(&plans[59]), 1);
}

#[test]
fn an_eye_travels_in_bands_but_a_turn_or_a_layer_does_not() {
    let mut wall = wall(2, 2);
    wall.views[1] = WallView { eye: 1, ..wall.views[0] };
    let has_bands = |split| {
        let strategy = Strategy { split, ..Default::default() };
        let (plans, _) = cluster(wall.clone(), strategy, SLOW_GBIT).run(&covered(&[40.0; 2]), 60);
        plans.iter().flat_map(|plan| &plan.tasks).any(|task| task.bands > 1)
    };
    assert_eq!([Split::Eye, Split::Time, Split::DataAndScreen].map(has_bands), [true, false, false]);
}
