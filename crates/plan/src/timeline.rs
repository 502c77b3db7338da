//! How long a sort-first frame takes, given what its tasks take. The `auto` balancer judges plans by it.

use crate::{Measured, Network, Task, Traffic, Wall};

/// When each node of an idle cluster has drawn its tasks and has all its pixels. It fills in each task's `transfer_ms`.
pub(crate) fn filled_ms(wall: &Wall, network: &Network, tasks: &[Task], costs: &mut [Measured]) -> Vec<f64> {
    let mut free_at = vec![0.0; wall.nodes.len()];

    // Nodes draw for others first, so that those pieces travel while they draw their own. A task's bands are alike.
    let mut bands = Vec::new();
    for (index, task) in tasks.iter().enumerate().filter(|(_, task)| task.travels()) {
        costs[index].transfer_ms = 0.0;
        for _ in 0..task.bands {
            free_at[task.node] += (costs[index].draw_ms + costs[index].send_ms) / f64::from(task.bands);
            bands.push((free_at[task.node], index));
        }
    }
    for (task, cost) in tasks.iter().zip(&*costs).filter(|(task, _)| !task.travels()) {
        free_at[task.node] += cost.draw_ms;
    }

    // Destinations take the bands in as they arrive.
    let mut traffic = Traffic::new(wall);
    bands.sort_by(|a, b| f64::total_cmp(&a.0, &b.0));
    for (packed_at, index) in bands {
        let Task { node, destination, bands, .. } = tasks[index];
        let cost = &mut costs[index];
        let transfer = traffic.send(wall, network, [node, destination], packed_at, cost.bytes / u64::from(bands));
        cost.transfer_ms += transfer.end - transfer.start;
        free_at[destination] = transfer.end.max(free_at[destination]) + cost.receive_ms / f64::from(bands);
    }
    free_at
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::wall;
    use crate::{Link, NodeId, ViewId};

    #[test]
    fn senders_share_their_receivers_bandwidth_and_the_transport_has_a_ceiling() {
        let wall = wall(3, 1);
        let tasks = [1, 2].map(|node| wall.task(ViewId(0), [0, 0, 1, 1].into(), NodeId(node)));
        let finish = |gbit| {
            let mut costs = [Measured { draw_ms: 5.0, bytes: 1_000_000, ..Default::default() }; 2];
            filled_ms(&wall, &Network::new(&wall, Link::network(gbit)), &tasks, &mut costs)[0]
        };
        // Offer, request and the last byte take 0.08 ms each.
        assert!((finish(1.0) - (5.0 + 2.0 * 8.0 / 0.92 + 0.24)).abs() < 1e-9, "{}", finish(1.0));
        assert!((finish(100.0) - (5.0 + 2.0 * 0.67 + 0.24)).abs() < 1e-9, "{}", finish(100.0));
    }
}
