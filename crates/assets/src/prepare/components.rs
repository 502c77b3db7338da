//! Connected components, by union-find.

/// Labels `count` items so that those which share a link have one label. Returns the labels, which count from zero in
/// the order of their first items, and how many there are.
pub(super) fn label(count: usize, links: impl IntoIterator<Item = [u32; 2]>) -> (Vec<u32>, usize) {
    // No item's parent is greater than the item.
    let mut parents: Vec<u32> = (0..count as u32).collect();
    for link in links {
        let [a, b] = link.map(|item| root(&mut parents, item));
        parents[a.max(b) as usize] = a.min(b);
    }

    // A parent therefore has its label before its children need it, and the labels can replace the parents.
    let mut labels = parents;
    let mut label_count = 0;
    for item in 0..count {
        let parent = labels[item] as usize;
        if parent == item {
            labels[item] = label_count;
            label_count += 1;
        } else {
            labels[item] = labels[parent];
        }
    }
    (labels, label_count as usize)
}

/// The links that join a triangle's corners.
pub(super) fn links([a, b, c]: [u32; 3]) -> [[u32; 2]; 2] {
    [[a, b], [b, c]]
}

/// Halves the path on the way.
fn root(parents: &mut [u32], mut item: u32) -> u32 {
    while parents[item as usize] != item {
        parents[item as usize] = parents[parents[item as usize] as usize];
        item = parents[item as usize];
    }
    item
}
