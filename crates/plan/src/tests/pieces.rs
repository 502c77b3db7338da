//! `auto` and what nodes have measured of their pieces and their network.

use super::*;

/// Pieces whose ends take longer than drawing their pixels does.
const DEAR_PIECES: PieceCosts = PieceCosts {
    band_ms: 0.03,
    plain: PixelCosts { send_ms_per_px: 40e-6, receive_ms_per_px: 40e-6, bytes_per_px: 4.0 },
    compressed: PixelCosts { send_ms_per_px: 80e-6, receive_ms_per_px: 80e-6, bytes_per_px: 2.0 },
    always_compresses: false,
};

fn helpers(plan: &Plan) -> Vec<usize> {
    plan.tasks.iter().filter(|task| task.travels()).map(|task| task.node.0).collect()
}

#[test]
fn measured_piece_costs_decide_whether_help_starts() {
    let run =
        |costs| Cluster::new(on_one_host(wall(2, 1)), Balance::Auto, 10.0).with_pieces(costs).run(&covered(&[8.0]), 60);
    let (plans, times) = run(GPU_PIECES);
    assert!(plans[2..].iter().all(has_help) && 8.0 / mean(&times[10..]) > 1.75, "{times:?}");
    assert!(plans.iter().flat_map(|plan| &plan.tasks).all(|task| !task.compress));
    assert!(!run(DEAR_PIECES).0.iter().any(has_help));
}

#[test]
fn each_node_has_its_own_costs_and_a_restarted_one_brings_new_ones() {
    let mut cluster = Cluster::new(on_one_host(wall(3, 1)), Balance::Auto, 10.0).with_pieces(GPU_PIECES);
    let loads = covered(&[8.0]);
    let hopeless = PieceCosts { band_ms: 20.0, ..GPU_PIECES };
    for (dear, cheap) in [(1, 2), (2, 1)] {
        cluster.wall.nodes[dear].alive = false;
        cluster.frame(&loads);
        cluster.wall.nodes[dear].alive = true;
        for (node, costs) in [(dear, hopeless), (cheap, GPU_PIECES)] {
            cluster.piece_costs.as_mut().unwrap()[node] = costs;
            cluster.planner.introduce(&cluster.wall, NodeId(node), costs, None);
        }
        let (plans, _) = cluster.run(&loads, 30);
        assert!(plans[2..].iter().all(|plan| helpers(plan) == [cheap]), "{plans:?}");
    }
}

#[test]
fn frames_correct_what_a_node_measured() {
    let mut cluster = Cluster::new(on_one_host(wall(2, 1)), Balance::Auto, 10.0).with_pieces(GPU_PIECES);
    let slow_sending = PixelCosts { send_ms_per_px: 40e-6, ..GPU_PIECES.plain };
    cluster.piece_costs.as_mut().unwrap()[1].plain = slow_sending;
    // Half of the view would take the helper 10 ms to draw and 5 ms to send. The best cut takes 12 ms.
    let (_, times) = cluster.run(&covered(&[20.0]), 450);
    assert!(times[2] > 15.0 && mean(&times[400..]) < 13.0, "{times:.1?}");
}

#[test]
fn costs_that_were_not_measured_are_guessed() {
    let run = |costs: Option<(PieceCosts, f64)>| {
        let mut cluster = Cluster::new(wall(2, 1), Balance::Auto, 10.0);
        if let Some((costs, gbit)) = costs {
            (0..2).for_each(|node| cluster.planner.introduce(&cluster.wall, NodeId(node), costs, Some(gbit)));
        }
        cluster.run(&covered(&[30.0]), 20).0
    };
    assert!(has_help(&run(None)[19]));
    for gbit in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(run(Some((PieceCosts::default(), gbit))), run(None));
        assert_eq!(run(Some((PieceCosts { band_ms: f64::NAN, ..GPU_PIECES }, gbit))), run(None));
    }
}

#[test]
fn the_measured_rate_replaces_what_was_assumed_of_the_network() {
    let is_helped = |true_gbit, assumed_gbit, measured_gbit| {
        let mut cluster =
            Cluster::with(wall(2, 1), Strategy::default(), true_gbit, assumed_gbit).with_pieces(GPU_PIECES);
        // The first node to join has no peer to measure against.
        cluster.planner.introduce(&cluster.wall, NodeId(1), GPU_PIECES, measured_gbit);
        cluster.run(&covered(&[8.0]), 10).0.iter().any(has_help)
    };
    assert_eq!([None, Some(8.0)].map(|measured| is_helped(10.0, 0.01, measured)), [false, true]);
    assert_eq!([None, Some(0.008)].map(|measured| is_helped(0.01, 10.0, measured)), [true, false]);
}

#[test]
fn a_gpu_compresses_on_a_link_on_which_a_processor_would_not() {
    let compresses = |costs| {
        let mut cluster = Cluster::new(wall(2, 1), Balance::Auto, 10.0).with_pieces(costs);
        let (plans, _) = cluster.run(&covered(&[30.0]), 20);
        plans[19].tasks.iter().find(|task| task.travels()).unwrap().compress
    };
    assert_eq!([GPU_PIECES, PieceCosts::GUESS].map(compresses), [true, false]);
}
