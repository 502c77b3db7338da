//! Connected components, by union-find.

/// Labels `count` items so that those which share a link have one label. Returns the labels, which count from zero in
/// the order of their first items, and how many there are.
pub(super) fn label<const N: usize>(count: usize, links: impl IntoIterator<Item = [u32; N]>) -> (Vec<u32>, usize) {
    // No item's parent is greater than the item.
    let mut parents: Vec<u32> = (0..count as u32).collect();
    for mut link in links {
        link.iter_mut().for_each(|item| *item = root(&mut parents, *item));
        let least = link.iter().copied().fold(u32::MAX, u32::min);
        link.iter().for_each(|&root| parents[root as usize] = least);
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

/// How some triangles hang together.
pub(super) struct Components {
    /// That of each vertex. A vertex that no triangle uses has one of its own.
    pub labels: Vec<u32>,
    pub count: usize,
}

impl Components {
    /// `sites` has a number for each vertex, which is the same for those at one position, and less than their count.
    pub fn of(sites: &[u32], triangles: &[[u32; 3]]) -> Self {
        let site = |vertex: u32| sites[vertex as usize];
        let site_count = sites.iter().max().map_or(0, |&last| last as usize + 1);
        let links = triangles.iter().map(|&[a, b, c]| [site(a), site(b), site(c)]);
        let (site_labels, count) = label(site_count, links);
        Self { labels: sites.iter().map(|&site| site_labels[site as usize]).collect(), count }
    }

    #[inline]
    pub fn of_triangle(&self, triangle: &[u32; 3]) -> usize {
        self.labels[triangle[0] as usize] as usize
    }
}

/// Shortens the path on the way.
#[inline]
fn root(parents: &mut [u32], item: u32) -> u32 {
    // The root is seldom more than two steps away, so that the processor can predict the loop.
    let mut root = parents[parents[item as usize] as usize];
    while parents[root as usize] != root {
        parents[root as usize] = parents[parents[root as usize] as usize];
        root = parents[root as usize];
    }
    parents[item as usize] = root;
    root
}
