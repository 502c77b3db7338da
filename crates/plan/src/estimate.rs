//! The balancer of Roth et al. 2006, section 5. It uses this frame's estimates, and nothing from earlier frames.

use cyclorama_site::PixelRect;

use crate::helpers::Helpers;
use crate::region::{Division, Region};
use crate::{Factors, Loads, NodeId, Strategy, Task, ViewId, Wall};

/// No work is moved that is less than this fraction of the mean load.
const THRESHOLD: f64 = 0.05;

/// `slowness` is each node's time for work that takes a millisecond by `factors`.
pub(crate) fn plan(
    wall: &Wall,
    loads: &[Loads],
    factors: &Factors,
    slowness: &[f64],
    strategy: &Strategy,
) -> Vec<Task> {
    let mut regions: Vec<Vec<(ViewId, Region)>> = vec![Vec::new(); wall.nodes.len()];
    let mut load = vec![0.0; wall.nodes.len()];
    for (index, view) in wall.shown() {
        let region = Region::new(PixelRect::whole(view.size), &loads[index], factors);
        load[view.owner] += region.cost * slowness[view.owner];
        regions[view.owner].push((index, region));
    }
    let mut helpers = Helpers::new(wall, strategy);
    let mut givers = wall.living().collect::<Vec<_>>();
    let speed: f64 = wall.living().map(|node| 1.0 / slowness[node]).sum();
    for _ in 0..2 * wall.nodes.len() + wall.views.len() {
        // Cuts add constant costs, so the mean moves.
        let mean = wall.living().map(|node| load[node] / slowness[node]).sum::<f64>() / speed;
        let Some(&most) = givers.iter().max_by(|&&a, &&b| load[a].total_cmp(&load[b])) else { break };
        let costliest =
            (0..regions[most].len()).max_by(|&a, &b| regions[most][a].1.cost.total_cmp(&regions[most][b].1.cost));
        let Some(costliest) = costliest.filter(|_| load[most] - mean > THRESHOLD * mean) else { break };
        let (view, region) = &regions[most][costliest];
        let view = *view;
        let able = wall.living().filter(|&node| helpers.allows(view, node));
        let least = able.min_by(|&a, &b| load[a].total_cmp(&load[b])).unwrap_or(most);
        let amount = ((load[most] - mean) / slowness[most]).min((mean - load[least]) / slowness[least]);
        let is_worthwhile = amount * slowness[most] > THRESHOLD * mean;
        let parts = if region.cost <= amount {
            Some((region.clone(), None))
        } else {
            let overshoot = |given: f64, kept: f64| (given - amount).max(kept - (region.cost - amount));
            let division = is_worthwhile.then(|| region.divide(strategy.cut, None, overshoot)).flatten();
            division.map(|Division { given, kept, .. }| (given, Some(kept)))
        };
        let moved = parts.filter(|_| is_worthwhile).and_then(|(given, kept)| {
            let relief = region.cost - kept.as_ref().map_or(0.0, |kept| kept.cost);
            let after = [load[most] - relief * slowness[most], load[least] + given.cost * slowness[least]];
            (after[0].max(after[1]) < load[most]).then_some((given, kept, after))
        });
        let Some((given, kept, after)) = moved else {
            givers.retain(|&node| node != most);
            continue;
        };
        [load[most], load[least]] = after;
        regions[most].swap_remove(costliest);
        regions[most].extend(kept.map(|kept| (view, kept)));
        regions[least].push((view, given));
        helpers.add(view, least);
    }
    let tasks = NodeId::all(regions.len())
        .zip(&regions)
        .flat_map(|(node, regions)| regions.iter().map(move |region| (node, region)));
    tasks.map(|(node, (view, region))| wall.task(*view, region.rect, node)).collect()
}

#[cfg(test)]
mod tests {
    use cyclorama_site::Surface;
    use glam::Vec2;

    use super::*;

    #[test]
    fn a_difference_below_the_threshold_moves_nothing() {
        let wall = crate::tests::wall(2, 2);
        let factors = Factors { task: 0.0, constant: 0.0, relative: 1.0, pixel: [0.0; 3] };
        let travelling = |triangles: [f32; 2]| {
            let size = wall.views[0].size;
            let mut loads = [Loads::default(), Loads::default()];
            for (loads, triangles) in loads.iter_mut().zip(triangles) {
                loads.add(size, [Vec2::ZERO, size.as_vec2() - 1.0], triangles, Surface::Plain);
            }
            plan(&wall, &loads, &factors, &[1.0; 2], &Strategy::default()).into_iter().filter(Task::travels).count()
        };
        assert_eq!([[104.0, 96.0], [106.0, 94.0]].map(travelling), [0, 1]);
    }
}
