//! The balancers, driving a made-up cluster whose costs they do not know.

mod bands;
mod clocks;
mod pieces;
mod refresh;

use std::collections::BTreeSet;

use cyclorama_site::{PixelRect, Surface};
use glam::{UVec2, Vec2};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Strategy, *};

const SIZE: UVec2 = UVec2::new(640, 400);
const BALANCERS: [Balance; 4] = [Balance::Off, Balance::Feedback, Balance::Estimate, Balance::Auto];
/// The true costs, which the planner is not told.
const TRUTH: Factors = Factors { task: 0.3, constant: 2e-5, relative: 12e-5, pixel: [12e-6; 3] };
/// The pieces of a GPU that packs and compresses them itself.
const GPU_PIECES: PieceCosts = PieceCosts {
    band_ms: 0.03,
    plain: PixelCosts { send_ms_per_px: 0.3e-6, receive_ms_per_px: 0.3e-6, bytes_per_px: 4.0 },
    compressed: PixelCosts { send_ms_per_px: 0.4e-6, receive_ms_per_px: 0.4e-6, bytes_per_px: 2.0 },
    always_compresses: true,
};

/// A row of displays, and a host per node.
pub fn wall(nodes: usize, displays: usize) -> Wall {
    Wall {
        nodes: (0..nodes).map(|host| WallNode { host, alive: true, pool: 0 }).collect(),
        views: (0..displays)
            .map(|display| WallView { size: SIZE, display, owner: NodeId(display % nodes), eye: 0 })
            .collect(),
    }
}

/// A square of 400 objects on that row.
fn blob(wall: &Wall, center_x: f32, side: f32, triangles: f32) -> Vec<Loads> {
    let view = |display: usize| {
        let mut loads = Loads::default();
        for object in 0..400 {
            let place = Vec2::new((object % 20) as f32, (object / 20) as f32) / 20.0 - 0.5;
            let min = Vec2::new(center_x - 640.0 * display as f32, 200.0) + place * side;
            loads.add(SIZE, [min, min + side / 20.0], triangles / 400.0, Surface::Plain);
        }
        loads
    };
    (0..wall.views.len()).map(view).collect()
}

/// Views that are evenly covered, and take these times to draw. Each has a quarter of a million pixels.
fn covered(views_ms: &[f64]) -> Vec<Loads> {
    let view = |&ms: &f64| {
        let pixels_ms = f64::from(SIZE.element_product()) * TRUTH.pixel[0];
        let triangles = (ms - TRUTH.task - pixels_ms).max(0.0) / (TRUTH.constant + TRUTH.relative);
        let mut loads = Loads::default();
        for object in 0..160 {
            let min = Vec2::new((object % 16) as f32, (object / 16) as f32) * 40.0;
            loads.add(SIZE, [min, min + 39.0], triangles as f32 / 160.0, Surface::Plain);
        }
        loads
    };
    views_ms.iter().map(view).collect()
}

/// The same wall on one host.
fn on_one_host(mut wall: Wall) -> Wall {
    wall.nodes.iter_mut().for_each(|node| node.host = 0);
    wall
}

struct Cluster {
    wall: Wall,
    network: Network,
    planner: Planner,
    slowness: Vec<f64>,
    /// Timings reach the planner a frame late, as they do while frames overlap.
    pending: Option<(Wall, Plan, Vec<Option<Measured>>, f64)>,
    /// Whether the nodes take turns on one GPU.
    shares_a_gpu: bool,
    noise: u32,
    /// What each node's pieces truly cost. Without this, a pixel takes 2 ns at each end.
    piece_costs: Option<Vec<PieceCosts>>,
    /// The time between two refreshes, if frames wait for them.
    refresh_ms: Option<f64>,
    /// What each frame takes beside its tasks.
    overhead_ms: f64,
    /// Each node's time for drawing the last frame.
    draw_ms: Vec<f64>,
    estimated_frames: usize,
}

impl Cluster {
    fn new(wall: Wall, balance: Balance, gbit: f64) -> Self {
        Self::with(wall, Strategy { balance, ..Default::default() }, gbit, gbit)
    }

    fn with(wall: Wall, strategy: Strategy, gbit: f64, believed_gbit: f64) -> Self {
        let [network, believed] = [gbit, believed_gbit].map(|gbit| Network::new(&wall, Link::network(gbit)));
        let planner = Planner::new(strategy, &wall, &vec![Factors::SOFTWARE; wall.nodes.len()], believed);
        Self {
            slowness: vec![1.0; wall.nodes.len()],
            draw_ms: vec![0.0; wall.nodes.len()],
            wall,
            network,
            planner,
            pending: None,
            shares_a_gpu: false,
            noise: 1,
            piece_costs: None,
            refresh_ms: None,
            overhead_ms: 0.0,
            estimated_frames: 0,
        }
    }

    /// Gives every node pieces of these costs, and tells the planner of them.
    fn with_pieces(mut self, costs: PieceCosts) -> Self {
        for node in self.wall.living() {
            self.planner.introduce(&self.wall, node, costs, None);
        }
        self.piece_costs = Some(vec![costs; self.wall.nodes.len()]);
        self
    }

    fn with_refresh(mut self, refresh_ms: f64) -> Self {
        self.refresh_ms = Some(refresh_ms);
        self.planner.set_pacing(Pacing { refresh_ms: self.refresh_ms, is_quality_reduced: false });
        self
    }

    /// A factor between 0.98 and 1.02.
    fn noise(&mut self) -> f64 {
        self.noise = self.noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        0.98 + f64::from(self.noise >> 16) / 65_536.0 * 0.04
    }

    fn measure(&mut self, task: &Task, loads: &Loads) -> Measured {
        let terms = loads.terms_of(task);
        let draw_ms = TRUTH.cost(&terms) * self.slowness[task.node] * self.noise();
        let px = task.rect.area() as f64;
        let Some(costs) = &self.piece_costs else {
            let raw_bytes = terms.covered_px as u64 * 3;
            return Measured {
                draw_ms,
                send_ms: px * 2e-6 + if task.compress { raw_bytes as f64 * 3e-6 } else { 0.0 },
                transfer_ms: 0.0,
                receive_ms: px * 2e-6,
                bytes: if task.compress { raw_bytes / 2 } else { raw_bytes },
                raw_bytes,
            };
        };
        let [sender, receiver] = [task.node, task.destination].map(|node| costs[node]);
        let pixel = |costs: PieceCosts| if task.compress { costs.compressed } else { costs.plain };
        let sent_px = if self.wall.share_host(task.node, task.destination) { px } else { terms.covered_px };
        Measured {
            draw_ms,
            send_ms: f64::from(task.bands) * sender.band_ms + px * pixel(sender).send_ms_per_px,
            transfer_ms: 0.0,
            receive_ms: f64::from(task.bands) * receiver.band_ms + px * pixel(receiver).receive_ms_per_px,
            bytes: (sent_px * pixel(sender).bytes_per_px) as u64,
            raw_bytes: (sent_px * sender.plain.bytes_per_px) as u64,
        }
    }

    fn frame(&mut self, loads: &[Loads]) -> (Plan, f64) {
        let is_estimated = self.planner.wants_estimates(&self.wall);
        self.estimated_frames += usize::from(is_estimated);
        let plan = self.planner.plan(&self.wall, is_estimated.then_some(loads));
        let mut costs: Vec<Measured> = plan.tasks.iter().map(|task| self.measure(task, &loads[task.view])).collect();
        self.draw_ms.fill(0.0);
        for (task, cost) in plan.tasks.iter().zip(&costs) {
            self.draw_ms[task.node] += cost.draw_ms;
        }
        let filled_ms = timeline::filled_ms(&self.wall, &self.network, &plan.tasks, &mut costs);
        let work_ms = if self.shares_a_gpu {
            costs.iter().map(|cost| cost.draw_ms + cost.send_ms + cost.receive_ms).sum()
        } else {
            filled_ms.into_iter().fold(0.0, f64::max)
        };
        let mut ms = work_ms + self.overhead_ms;
        if let Some(refresh_ms) = self.refresh_ms {
            // Releases jitter by a tenth of a refresh.
            ms = ((ms / refresh_ms).ceil() + 5.0 * (self.noise() - 1.0)) * refresh_ms;
        }
        let timed = (self.wall.clone(), plan.clone(), costs.into_iter().map(Some).collect(), ms);
        if let Some((wall, plan, measured, ms)) = self.pending.replace(timed) {
            self.planner.observe(&wall, &plan, &measured, ms);
        }
        (plan, ms)
    }

    /// The plans and the times of some frames of a still scene.
    fn run(&mut self, loads: &[Loads], frames: usize) -> (Vec<Plan>, Vec<f64>) {
        (0..frames).map(|_| self.frame(loads)).unzip()
    }

    /// The mean time of 60 frames, after 20.
    fn mean_ms(&mut self, scene: impl Fn(&Wall, usize) -> Vec<Loads>) -> f64 {
        let times: Vec<f64> = (0..80).map(|frame| self.frame(&scene(&self.wall, frame)).1).collect();
        times[20..].iter().sum::<f64>() / 60.0
    }
}

fn has_help(plan: &Plan) -> bool {
    plan.tasks.iter().any(Task::travels)
}

fn count_changes(plans: &[Plan]) -> usize {
    plans.windows(2).filter(|pair| !pair[0].is_same_for_nodes(&pair[1])).count()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn speedups(wall: &Wall, gbit: f64, scene: impl Fn(&Wall, usize) -> Vec<Loads>) -> [f64; 3] {
    let [off, others @ ..] = BALANCERS.map(|balance| Cluster::new(wall.clone(), balance, gbit).mean_ms(&scene));
    others.map(|ms| off / ms)
}

#[test]
fn every_balancer_shares_a_model_that_sits_in_a_corner() {
    let found = speedups(&wall(2, 2), 10.0, |wall, _| blob(wall, 130.0, 200.0, 8e5));
    assert!(found.iter().all(|&speedup| speedup > 1.75), "{found:?}");
}

#[test]
fn auto_is_within_a_hundredth_of_the_best_other_balancer_on_smooth_and_jumping_paths() {
    let smooth = |wall: &Wall, frame: usize| blob(wall, 400.0 + 12.0 * frame as f32, 150.0 + 3.0 * frame as f32, 8e5);
    let jumping = |wall: &Wall, frame: usize| blob(wall, 200.0 + (frame * 577 % 1500) as f32, 300.0, 8e5);
    for nodes in [3, 6, 12] {
        for scene in [&smooth as &dyn Fn(&Wall, usize) -> Vec<Loads>, &jumping] {
            let [feedback, estimate, auto] = speedups(&wall(nodes, 3), 10.0, scene);
            assert!(
                auto >= 0.99 * feedback.max(estimate) && auto > 0.55 * nodes as f64,
                "{nodes}: {feedback} {estimate} {auto}"
            );
        }
    }
}

#[test]
fn auto_shares_pixels_that_are_far_dearer_than_its_factors_say() {
    let mut cluster = Cluster::new(on_one_host(wall(2, 1)), Balance::Auto, 10.0);
    // By these factors, nearly all of a view's time would be the fixed cost of its task.
    cluster.planner =
        Planner::new(Strategy::default(), &cluster.wall, &[Factors::HARDWARE; 2], cluster.network.clone());
    cluster.slowness.fill(10.0);
    let (_, times) = cluster.with_pieces(GPU_PIECES).run(&covered(&[0.0]), 100);
    assert!(times[10..].iter().all(|&ms| ms < 0.6 * times[0]), "{times:.0?}");
}

#[test]
fn auto_never_loses_where_the_others_do() {
    let light = speedups(&wall(2, 2), 0.5, |wall, _| blob(wall, 300.0, 300.0, 1e3));
    let slow_link = speedups(&wall(2, 2), 0.01, |wall, _| blob(wall, 300.0, 380.0, 3e5));
    for [feedback, estimate, auto] in [light, slow_link] {
        assert!(feedback < 1.0 && estimate < 0.95 && auto > 0.99, "{feedback} {estimate} {auto}");
    }
    let mut even = Cluster::new(wall(2, 2), Balance::Auto, 10.0);
    let loads = blob(&even.wall, 640.0, 300.0, 8e5);
    assert!((0..50).all(|_| even.frame(&loads).0.tasks.len() == 2));
}

#[test]
fn auto_finds_out_a_slow_link_and_compresses_only_on_such() {
    let scene = |wall: &Wall, _| blob(wall, 300.0, 380.0, 3e5);
    let off = Cluster::new(wall(2, 2), Balance::Off, 0.01).mean_ms(scene);
    assert!(Cluster::with(wall(2, 2), Strategy::default(), 0.01, 10.0).mean_ms(scene) < off * 1.01);
    for (gbit, compresses) in [(0.5, true), (10.0, false)] {
        let mut cluster = Cluster::new(wall(2, 2), Balance::Auto, gbit);
        cluster.mean_ms(scene);
        let task = cluster.frame(&scene(&cluster.wall, 0)).0.tasks.into_iter().find(Task::travels).unwrap();
        assert!(task.compress == compresses, "{gbit}: {task:?}");
    }
}

#[test]
fn auto_gives_up_help_that_its_model_likes_but_the_clock_does_not() {
    let mut cluster = Cluster::new(wall(2, 2), Balance::Auto, 10.0);
    let loads = blob(&cluster.wall, 300.0, 380.0, 5e4);
    let helped = |cluster: &mut Cluster| (0..600).filter(|_| has_help(&cluster.frame(&loads).0)).count();
    cluster.shares_a_gpu = true;
    assert!((7..50).contains(&helped(&mut cluster)));
    cluster.shares_a_gpu = false;
    helped(&mut cluster);
    assert_eq!(helped(&mut cluster), 600);
}

#[test]
fn auto_uses_a_link_again_once_it_has_recovered() {
    let mut cluster = Cluster::with(wall(2, 2), Strategy::default(), 0.001, 10.0);
    let loads = blob(&cluster.wall, 300.0, 380.0, 3e5);
    let helped =
        |cluster: &mut Cluster, frames| has_help(&(0..frames).map(|_| cluster.frame(&loads).0).last().unwrap());
    assert!(!helped(&mut cluster, 20));
    cluster.network = Network::new(&cluster.wall, Link::network(10.0));
    assert!(helped(&mut cluster, 2000));
}

#[test]
fn a_node_that_becomes_half_as_fast_gets_half_the_work_within_ten_frames() {
    for settled_frames in [0, 40] {
        let mut cluster = Cluster::new(wall(3, 1), Balance::Auto, 10.0);
        let loads = blob(&cluster.wall, 320.0, 300.0, 2e6);
        (0..settled_frames).for_each(|_| drop(cluster.frame(&loads)));
        cluster.slowness[2] = 2.0;
        let plan = (0..10).map(|_| cluster.frame(&loads).0).last().unwrap();
        let of = |node| plan.tasks.iter().filter(move |task| task.node == NodeId(node));
        let work = |node| of(node).map(|task| TRUTH.cost(&loads[0].terms(task.rect))).sum::<f64>();
        assert!((0.42..0.58).contains(&(work(2) / work(1))), "{} {}", work(2), work(1));
    }
}

#[test]
fn an_owner_that_takes_long_to_compose_draws_that_much_less() {
    let mut cluster = Cluster::new(wall(2, 1), Balance::Auto, 10.0);
    let loads = blob(&cluster.wall, 320.0, 300.0, 2e6);
    let composing_ms = cluster.frame(&loads).1 / 3.0;
    let frame = |_| {
        cluster.planner.observe_composing(NodeId(0), composing_ms);
        cluster.frame(&loads).0
    };
    let plan = (0..7).map(frame).last().unwrap();
    let of = |node| plan.tasks.iter().filter(move |task| task.node == NodeId(node));
    let work = |node| of(node).map(|task| TRUTH.cost(&loads[0].terms(task.rect))).sum::<f64>();
    assert!((0.4..0.65).contains(&(work(0) / work(1))), "{} {}", work(0), work(1));
}

#[test]
fn auto_does_not_chase_a_node_that_is_interrupted_now_and_then() {
    let mut cluster = Cluster::new(wall(2, 2), Balance::Auto, 10.0);
    let loads = blob(&cluster.wall, 640.0, 300.0, 8e5);
    for frame in 0..100 {
        cluster.slowness[1] = if frame % 7 >= 5 { 2.0 } else { 1.0 };
        assert_eq!(cluster.frame(&loads).0.tasks.len(), 2, "{frame}");
    }
}

#[test]
fn auto_keeps_its_plan_under_noise_and_prefers_its_own_host() {
    let mut wall = wall(4, 2);
    // Only one helper is allowed, and the last node is the one beside the busy owner.
    wall.nodes[3].host = 0;
    let mut cluster = Cluster::with(wall, Strategy { most_helpers: 1, ..Default::default() }, 10.0, 10.0);
    let loads = blob(&cluster.wall, 300.0, 300.0, 8e5);
    let cuts = |plan: Plan| plan.tasks.iter().map(|task| (task.node, task.rect)).collect::<Vec<_>>();
    let mut plans: Vec<_> = (0..120).map(|_| cuts(cluster.frame(&loads).0)).skip(20).collect();
    assert!(plans.iter().all(|plan| plan.len() == 3 && plan.iter().any(|task| task.0 == NodeId(3))), "{plans:?}");
    plans.dedup();
    assert!(plans.len() <= 3, "{plans:?}");
}

#[test]
fn auto_comes_to_rest_under_any_noise_and_answers_movement_within_three_frames() {
    for (nodes, seed) in [2, 3, 6].into_iter().flat_map(|nodes| (1..8).map(move |seed| (nodes, seed))) {
        let mut cluster = Cluster::new(wall(nodes, 2), Balance::Auto, 10.0);
        let mut random: u32 = seed;
        let mut plans: Vec<Vec<_>> = Vec::new();
        for frame in 0..303 {
            // Now and then a node's speed swings by up to a half, and stays there for a while.
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            if random >> 29 == 0 {
                cluster.slowness[(random >> 8) as usize % nodes] = 1.0 + f64::from(random >> 16 & 0xff) / 512.0;
            }
            let loads = blob(&cluster.wall, if frame < 300 { 200.0 } else { 1000.0 }, 300.0, 8e5);
            plans.push(cluster.frame(&loads).0.tasks.iter().map(|task| (task.view, task.node, task.rect)).collect());
        }
        let changes = plans[..300].windows(2).filter(|pair| pair[0] != pair[1]).count();
        assert!((1..=6).contains(&changes) && plans[299].len() > 2, "{nodes} nodes, seed {seed}: {changes}");
        let tasks_of = |view| plans[302].iter().filter(|task| task.0 == ViewId(view)).count();
        assert_eq!([0, 1].map(tasks_of), [1, nodes], "{nodes} nodes, seed {seed}");
    }
}

#[test]
fn auto_answers_a_load_that_moves_to_another_node_while_it_goes_without_estimates() {
    for leap_frame in 100..140 {
        let mut cluster = Cluster::new(wall(2, 2), Balance::Auto, 10.0);
        let [before, after] = [300.0, 940.0].map(|center_x| blob(&cluster.wall, center_x, 380.0, 5e4));
        cluster.shares_a_gpu = true;
        let plan = (0..leap_frame).map(|_| cluster.frame(&before).0).last().unwrap();
        assert!(!has_help(&plan), "{leap_frame}");
        cluster.shares_a_gpu = false;
        assert!((0..3).any(|_| has_help(&cluster.frame(&after).0)), "{leap_frame}");
    }
}

#[test]
fn a_host_shares_its_data_and_hosts_share_the_screen() {
    let mut wall = wall(5, 1);
    wall.views[0].owner = NodeId(1);
    for (node, host) in wall.nodes.iter_mut().zip([0, 0, 2, 2, 2]) {
        node.host = host;
    }
    let strategy = Strategy { split: Split::DataAndScreen, balance: Balance::Estimate, ..Default::default() };
    let loads = blob(&wall, 320.0, 300.0, 2e6);
    let plan = Cluster::with(wall, strategy, 10.0, 10.0).frame(&loads).0;
    let mut tiles: Vec<_> = plan.tiles().collect();
    tiles.sort_by_key(|tile| tile.tasks.len());
    let teams: Vec<Vec<_>> = tiles.iter().map(|tile| tile.tasks.iter().map(|task| task.node.0).collect()).collect();
    assert_eq!(teams, [vec![0, 1], vec![2, 3, 4]]);
    let work = |tile: usize| TRUTH.cost(&loads[0].terms(tiles[tile].tasks[0].rect));
    assert!((1.4..1.6).contains(&(work(1) / work(0))), "{} {}", work(0), work(1));

    // Only finished strips leave the helping host.
    let steps = plan.schedule(tiles[1], &[0, 1, 2], true);
    assert!(steps.iter().all(|step| matches!(step.work, Work::Show(_)) == (step.node == NodeId(1))), "{steps:?}");
}

#[test]
fn each_eye_is_shared_among_nodes_of_its_own() {
    let mut wall = wall(6, 2);
    wall.views[1] = WallView { eye: 1, ..wall.views[0] };
    let loads = vec![blob(&wall, 320.0, 300.0, 2e6).swap_remove(0); 2];
    for balance in [Balance::Feedback, Balance::Estimate, Balance::Auto] {
        let strategy = Strategy { split: Split::EyeAndScreen, balance, ..Default::default() };
        let mut cluster = Cluster::with(wall.clone(), strategy, 10.0, 10.0);
        let plan = (0..20).map(|_| cluster.frame(&loads).0).last().unwrap();
        let nodes = |view| {
            plan.tasks.iter().filter(|task| task.view.0 == view).map(|task| task.node.0).collect::<BTreeSet<_>>()
        };
        assert_eq!([0, 1].map(nodes), [BTreeSet::from([0, 2, 4]), BTreeSet::from([1, 3, 5])], "{balance:?}");
    }
}

/// The split by screen has the most to get wrong, so it is tried most.
static SPLITS: [Split; 8] = [
    Split::Screen,
    Split::Screen,
    Split::Screen,
    Split::Data,
    Split::Time,
    Split::Eye,
    Split::DataAndScreen,
    Split::EyeAndScreen,
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_plan_covers_every_pixel_once(
        hosts in prop::collection::vec((0..3_usize, prop::bool::weighted(0.15)), 1..10),
        split in prop::sample::select(&SPLITS[..]),
        views in prop::collection::vec((1..70_u32, 1..70_u32, 0..6_usize), 1..7),
        frames in prop::collection::vec((
            prop::collection::vec((0..7_usize, any::<[i8; 4]>(), 0.0..1e7_f32), 0..20),
            0..40_usize,
            prop::sample::select(vec![0.0, 1e-3, 1.0, 1.0, 1e3]),
        ), 1..12),
        balancer in 0..4_usize,
        most_helpers in 0..12_usize,
        within_host in prop::bool::weighted(0.2),
        median in any::<bool>(),
        refresh_ms in prop::option::of(0.1..300.0),
    ) {
        let count = hosts.len();
        let node = |&(host, is_unlike): &(usize, bool)| {
            WallNode { host: host % count, alive: true, pool: is_unlike.into() }
        };
        let nodes = hosts.iter().map(node).collect();
        let view = |&(x, y, display): &(u32, u32, usize)| {
            WallView { size: UVec2::new(x, y), display, owner: NodeId(display % count), eye: x as usize % 2 }
        };
        let cut = if median { Cut::Median } else { Cut::Best };
        let balance = BALANCERS[balancer];
        let strategy = Strategy { split, balance, most_helpers, within_host, cut, ..Default::default() };
        let mut cluster = Cluster::with(Wall { nodes, views: views.iter().map(view).collect() }, strategy, 10.0, 10.0);
        if let Some(refresh_ms) = refresh_ms {
            cluster = cluster.with_refresh(refresh_ms).with_pieces(GPU_PIECES);
        }
        for (frame, (objects, dying, slowness)) in frames.into_iter().enumerate() {
            cluster.wall.nodes.get_mut(dying).into_iter().for_each(|node| node.alive = false);
            cluster.slowness[frame % count] = slowness;
            let wall = cluster.wall.clone();
            let mut loads = vec![Loads::default(); views.len()];
            for (view, [x, y, width, height], triangles) in objects {
                let view = view % views.len();
                let min = Vec2::new(x.into(), y.into()) / 2.0;
                let max = min + Vec2::new(width.into(), height.into()).abs();
                loads[view].add(wall.views[view].size, [min, max], triangles, Surface::Shaded);
            }
            let plan = cluster.frame(&loads).0;
            for tile in plan.tiles() {
                let ends: Vec<f64> = tile.tasks.iter().flat_map(|task| [task.range.0, task.range.1]).collect();
                prop_assert!(ends[0] == 0.0 && ends[ends.len() - 1] == 1.0);
                prop_assert!(ends[1..].chunks_exact(2).all(|cut| cut[0] == cut[1]));
                for task in tile.tasks {
                    prop_assert!((1..=task.rect.height).contains(&task.bands));
                    prop_assert!(task.bands == 1 || task.travels() && plan.sort_last.is_none());
                    prop_assert!(wall.nodes[task.node].alive && task.destination == wall.views[task.view].owner);
                    let must_share = matches!(split, Split::Data | Split::Time)
                        || split == Split::DataAndScreen && wall.share_host(task.node, task.destination);
                    prop_assert!(must_share || wall.share_pool(task.node, task.destination));
                }
            }
            let tasks: Vec<Task> = plan.tiles().map(|tile| tile.tasks[0]).collect();
            for (index, view) in wall.views.iter().enumerate() {
                let whole = PixelRect::whole(view.size);
                let of_view = || tasks.iter().filter(|task| task.view.0 == index);
                let area: u64 = of_view().map(|task| task.rect.area()).sum();
                prop_assert_eq!(area, if wall.nodes[view.owner].alive { whole.area() } else { 0 });
                for task in of_view() {
                    prop_assert!(whole.contains(task.rect));
                    prop_assert_eq!(of_view().filter(|other| !other.rect.intersect(task.rect).is_empty()).count(), 1);
                }
            }
            if split != Split::Screen {
                continue;
            }
            prop_assert!(!within_host || tasks.iter().all(|task| wall.share_host(task.node, task.destination)));
            let travelling = tasks.iter().filter(|task| task.travels());
            let help: BTreeSet<_> = travelling.map(|task| (wall.views[task.view].display, task.node)).collect();
            for &(display, node) in &help {
                prop_assert!(help.iter().filter(|other| other.0 == display).count() <= most_helpers);
                let most_served = if wall.views.iter().any(|view| view.owner == node) { 1 } else { 2 };
                prop_assert!(balancer != 1 || help.iter().filter(|other| other.1 == node).count() <= most_served);
            }
        }
    }
}
