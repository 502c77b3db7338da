//! The balancers on GPUs that lower their clocks while they have little to do.

use super::*;

/// How many times as long an idle GPU takes.
const IDLE_SLOWNESS: f64 = 6.0;
/// A GPU raises its clocks while it is busy for more than this part of the time, and otherwise lowers them.
const THRESHOLD: f64 = 0.7;
/// How long it takes from the highest clocks to the lowest.
const FALL_MS: f64 = 1000.0;

#[derive(Clone, Copy)]
struct Clock {
    /// From 0 for the lowest clocks to 1 for the highest.
    level: f64,
    /// How long it takes from the lowest to the highest.
    ramp_ms: f64,
}

impl Clock {
    fn slowness(self) -> f64 {
        IDLE_SLOWNESS.powf(1.0 - self.level)
    }

    fn advance(&mut self, busy_ms: f64, frame_ms: f64) {
        let change = frame_ms / if busy_ms > THRESHOLD * frame_ms { self.ramp_ms } else { -FALL_MS };
        self.level = (self.level + change).clamp(0.0, 1.0);
    }
}

#[test]
fn auto_wakes_a_helper_whose_clocks_are_low() {
    for ramp_ms in [30.0, 100.0, 240.0] {
        for ms in [4.0, 10.0, 30.0] {
            let mut cluster = Cluster::new(on_one_host(wall(2, 1)), Balance::Auto, 10.0).with_pieces(GPU_PIECES);
            let loads = covered(&[ms]);
            let mut clocks = [1.0, 0.0].map(|level| Clock { level, ramp_ms });
            let frame = |frame: usize| {
                // The helper is idle until it joins.
                cluster.wall.nodes[1].alive = frame >= 100;
                cluster.slowness = clocks.map(Clock::slowness).to_vec();
                let frame_ms = cluster.frame(&loads).1;
                clocks.iter_mut().zip(&cluster.draw_ms).for_each(|(clock, &busy_ms)| clock.advance(busy_ms, frame_ms));
                frame_ms
            };
            let times: Vec<f64> = (0..400).map(frame).collect();
            let speedup = ms / mean(&times[250..]);
            assert!(speedup > 1.5, "{ms} ms, clocks rise in {ramp_ms} ms: {speedup} {:.1?}", &times[100..]);
        }
    }
}

#[test]
fn auto_still_finds_out_a_helper_that_is_truly_slow() {
    let mut cluster = Cluster::new(on_one_host(wall(2, 1)), Balance::Auto, 10.0).with_pieces(GPU_PIECES);
    cluster.slowness[1] = 3.0;
    let (_, times) = cluster.run(&covered(&[10.0]), 1000);
    assert!(times[100..].iter().all(|&ms| ms < 9.0), "{times:.1?}");
}

#[test]
fn a_node_that_starts_with_low_clocks_gets_its_range_of_the_data_back() {
    let wall = on_one_host(wall(2, 1));
    let mut planner =
        Cluster::with(wall.clone(), Strategy { split: Split::Data, ..Default::default() }, 10.0, 10.0).planner;
    let mut clocks = [1.0, 0.0].map(|level| Clock { level, ramp_ms: 240.0 });
    let frame = |_| {
        let plan = planner.plan(&wall, None);
        let share = |node: usize| plan.tasks[node].range.1 - plan.tasks[node].range.0;
        let busy_ms = [0, 1].map(|node| 20.0 * share(node) * clocks[node].slowness());
        let frame_ms = busy_ms[0].max(busy_ms[1]);
        planner.observe_busy(&plan, &busy_ms.map(Some), true);
        clocks.iter_mut().zip(busy_ms).for_each(|(clock, busy_ms)| clock.advance(busy_ms, frame_ms));
        frame_ms
    };
    let times: Vec<f64> = (0..200).map(frame).collect();
    assert!(times[0] > 50.0 && mean(&times[100..]) < 11.0, "{times:.1?}");
}
