//! The split by eye, whose tasks are whole views.

use crate::ids::NodeId;
use crate::plan::Task;
use crate::wall::Wall;

/// Each owner keeps the views of its first eye. Any other view goes to the node of its pool with the fewest pixels to
/// draw: among equals to the owner, and else to a node of its host.
pub(crate) fn assign(wall: &Wall) -> Vec<Task> {
    let mut tasks = wall.unbalanced();
    let first_eye = |owner| wall.views.iter().find(|view| view.owner == owner).map(|view| view.eye);
    let (kept, free): (Vec<_>, Vec<_>) =
        tasks.iter_mut().partition(|task| Some(wall.views[task.view].eye) == first_eye(task.destination));

    let mut pixels = vec![0; wall.nodes.len()];
    for task in kept {
        pixels[task.node] += task.rect.area();
    }
    for task in free {
        let owner = task.destination;
        let rank = |&node: &NodeId| (pixels[node], node != owner, !wall.share_host(node, owner));
        task.node = wall.living().filter(|&node| wall.share_pool(node, owner)).min_by_key(rank).unwrap_or(owner);
        pixels[task.node] += task.rect.area();
    }
    tasks
}

/// The wall on which a sort-first balancer shares each eye among a group of nodes. A view belongs to the node that
/// [`assign`] gives it to. A node helps the eye of its first view, and those without a view help the eyes in turn.
pub(crate) fn one_pool_per_eye(wall: &Wall) -> Wall {
    let mut grouped = wall.clone();
    let mut node_eyes: Vec<Option<usize>> = vec![None; wall.nodes.len()];
    let mut eyes = Vec::new();
    for task in assign(wall) {
        let eye = wall.views[task.view].eye;
        grouped.views[task.view].owner = task.node;
        node_eyes[task.node].get_or_insert(eye);
        if !eyes.contains(&eye) {
            eyes.push(eye);
        }
    }

    let eye_count = eyes.iter().max().map_or(1, |last| last + 1);
    let mut turns = eyes.iter().copied().cycle();
    for node in wall.living() {
        let eye = node_eyes[node].or_else(|| turns.next()).unwrap_or(0);
        grouped.nodes[node].pool = wall.nodes[node].pool * eye_count + eye;
    }
    grouped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WallView;
    use crate::tests::wall;

    #[test]
    fn a_second_eye_moves_only_to_a_like_node_with_less_to_do() {
        let cases = [(2, 0, [0, 0, 1, 1]), (3, 0, [0, 2, 1, 1]), (4, 0, [0, 2, 1, 3]), (4, 1, [0, 2, 1, 1])];
        for (count, last_pool, expected) in cases {
            let mut wall = wall(count, 2);
            wall.nodes[count - 1].pool = last_pool;
            let first = wall.views[0];
            wall.views = (0..4).map(|view| WallView { owner: NodeId(view / 2), eye: view % 2, ..first }).collect();
            assert_eq!(assign(&wall).iter().map(|task| task.node.0).collect::<Vec<_>>(), expected);
        }
    }
}
