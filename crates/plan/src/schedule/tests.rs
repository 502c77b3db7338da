//! Schedules carried out on real pixels.

use std::collections::HashMap;
use std::sync::Arc;

use cyclorama_pixels::{Compositing, Layer, Operator, Rows, Solid, Strips, combine, finish};
use glam::UVec2;
use proptest::prelude::*;
use proptest::strategy::Strategy as _;
use proptest::test_runner::RngSeed;

use super::*;
use crate::tests::wall;
use crate::{Factors, Link, Network, Planner, Split, Strategy, WallView};

/// Takes colours for the maps x → ax + b, and composes them: exactly associative, and any other order shows.
struct Compose {
    is_associative: bool,
}

impl Operator for Compose {
    type Pixel = Solid;

    fn order_matters(&self) -> bool {
        true
    }

    fn combine(&self, front: Solid, back: Solid) -> Solid {
        let ([a, b, ..], [c, d, ..]) = (front.color(), back.color());
        let offset = if self.is_associative { b } else { b.wrapping_mul(b) };
        Solid::new([a.wrapping_mul(c), a.wrapping_mul(d).wrapping_add(offset), 0, 255], 1.0)
    }

    fn is_associative(&self) -> bool {
        self.is_associative
    }
}

fn drawn(range: usize, pixel: u32) -> Option<Solid> {
    let [a, b, gap, _] = (pixel ^ (range as u32 + 1) << 12).wrapping_mul(0x9e37_79b9).to_be_bytes();
    (gap > 80).then(|| Solid::new([a | 1, b, 0, 255], 1.0))
}

/// A plan in which each of `count` nodes draws its range of each of `views` views.
fn plan(count: usize, views: usize, size: UVec2, exchange: Exchange, max_bands: u32) -> Plan {
    let mut wall = wall(count, views);
    for view in &mut wall.views {
        *view = WallView { size, owner: NodeId(count / 2), ..*view };
    }
    let strategy = Strategy { split: Split::Data, exchange, max_bands, ..Default::default() };
    Planner::new(strategy, &wall, &vec![Factors::SOFTWARE; count], Network::new(&wall, Link::LOCAL)).plan(&wall, None)
}

/// Carries out the steps one after another, and returns the destination's picture.
fn run(steps: &[Step], width: u32, is_associative: bool, destination: NodeId) -> Vec<[u8; 4]> {
    let compositing = Compositing::by(Compose { is_associative });
    let mut layers: HashMap<StepId, Arc<Layer>> = HashMap::new();
    let mut finished = HashMap::new();
    let mut picture = Vec::new();
    for (id, step) in StepId::all(steps.len()).zip(steps) {
        let span = step.rows.start * width..step.rows.end * width;
        let gather = |inputs: &[Vec<StepId>]| -> Vec<Strips> {
            inputs.iter().map(|strips| strips.iter().map(|strip| layers[strip].clone()).collect()).collect()
        };
        match &step.work {
            Work::Read(range) => {
                let pixels: Vec<_> = span.map(|at| drawn(*range, at).unwrap_or(Solid::new([0; 4], 0.0))).collect();
                let bytes = bytemuck::cast_slice(&pixels);
                let band = Rows { bytes, stride: width as usize * 8, width, height: step.rows.len() as u32 };
                layers.insert(id, Layer::of_rows(band, [0, step.rows.start], width).into());
            }
            Work::Combine(inputs) => {
                layers.insert(id, combine(&compositing, &gather(inputs), span).into());
            }
            Work::Finish(inputs) => {
                finished.insert(id, finish(&compositing, &gather(inputs), span));
            }
            Work::Show(strip) => {
                assert_eq!((step.node, picture.len()), (destination, span.start as usize));
                picture.resize(span.end as usize, [0; 4]);
                let rows = cyclorama_pixels::RowsMut::tight(&mut picture[span.start as usize..], span.end - span.start);
                finished[strip].expand(span.start, rows);
            }
        }
    }
    picture
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_schedule_keeps_the_order(
        order in (1..20_usize).prop_flat_map(|count| Just((0..count).collect::<Vec<_>>()).prop_shuffle()),
        (width, height, bands) in (1..9_u32, 1..40_u32, 1..6_usize),
        is_associative in prop::bool::weighted(0.8),
    ) {
        let count = order.len();
        let operator = Compose { is_associative };
        let fold = |pixel| order.iter().filter_map(|&range| drawn(range, pixel)).reduce(|a, b| operator.combine(a, b));
        let expected: Vec<_> = (0..width * height).map(|at| fold(at).map_or([0, 0, 0, 255], Solid::color)).collect();
        let mut schedules = Vec::new();
        for exchange in [Exchange::Auto, Exchange::Direct, Exchange::Radix(2), Exchange::Radix(3), Exchange::Radix(4)] {
            let plan = plan(count, 1, UVec2::new(width, height), exchange, 8);
            let tile = plan.tiles().next().unwrap();
            schedules.extend([plan.schedule(tile, &order, is_associative), plan.recovery(tile, &order)]);
        }
        // Pictures this small would have one band.
        let mut banded = Builder::new(height, bands);
        let sources: Vec<_> = order.iter().map(|&task| Source { task, node: NodeId(task) }).collect();
        banded.radix(&sources, if is_associative { 3 } else { count });
        schedules.push(banded.show(NodeId(count / 2)));
        for steps in &schedules {
            prop_assert_eq!(&run(steps, width, is_associative, NodeId(count / 2)), &expected);
        }
    }
}

#[test]
fn each_schedule_sends_as_many_messages_as_its_name_says() {
    let messages = |exchange, views: usize| {
        let plan = plan(16, views, UVec2::new(1920, 1080), exchange, 1);
        let steps = plan.schedule(plan.tiles().next().unwrap(), &(0..16).collect::<Vec<_>>(), true);
        let compositing = steps.iter().filter(|step| !matches!(step.work, Work::Show(_)));
        compositing.map(|to| to.inputs().filter(|&from| steps[from].node != to.node).count()).sum::<usize>()
    };
    let on_one_display = [Exchange::Direct, Exchange::Radix(2), Exchange::Radix(4), Exchange::Auto];
    assert_eq!(on_one_display.map(|exchange| messages(exchange, 1)), [15, 4, 3 + 3, 1 + 7].map(|each| 16 * each));
    assert_eq!(messages(Exchange::Auto, 16), 15);
}

#[test]
fn a_sort_first_tile_is_read_and_shown_band_by_band_and_recovered_whole() {
    let [owner, helper] = [0, 1].map(NodeId);
    let plan = |height, bands| {
        let task = wall(2, 1).task(crate::ViewId(0), [5, 7, 20, height].into(), helper);
        Plan { tasks: vec![Task { bands, ..task }], ..Plan::default() }
    };
    let read = |node, rows| Step { node, rows, work: Work::Read(0) };
    let show = |band, rows| Step { node: owner, rows, work: Work::Show(StepId(band)) };

    let tall = plan(10, 3);
    let tile = tall.tiles().next().unwrap();
    let reads = [0..3, 3..6, 6..10].map(|rows| read(helper, rows));
    assert_eq!(tall.schedule(tile, &[0], true), [reads, [show(0, 0..3), show(1, 3..6), show(2, 6..10)]].concat());
    assert_eq!(tall.recovery(tile, &[0]), [read(owner, 0..10), show(0, 0..10)]);

    for one_row in [plan(1, 0), plan(1, 8)] {
        assert_eq!(one_row.schedule(one_row.tiles().next().unwrap(), &[0], true), [read(helper, 0..1), show(0, 0..1)]);
    }
}
