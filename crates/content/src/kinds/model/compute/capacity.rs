//! The most that the GPU can choose of a body. Its lists are given that much room, so they never overflow, and the
//! processor never waits to be told their lengths.

use std::ops::{Add, Mul, Range};

use cyclorama_assets::{Cluster, Layout, Part, PlacedBody, Prepared};
use glam::Vec3A;

/// Distances are taken to be shorter by this share, and by this share of the coordinates, for rounding.
const DISTANCE_SLACK: f32 = 1e-2;
const COORDINATE_SLACK: f32 = 1e-5;

/// Room in the GPU's lists.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Capacity {
    /// For groups that an instance may draw from.
    pub picks: u64,
    pub commands: u64,
}

/// What the levels and the clusters of a model take.
pub(super) struct Costs {
    levels: Vec<LevelCost>,
    /// By part: its levels, and what its original takes.
    parts: Vec<(Range<usize>, Capacity)>,
    clusters: Vec<ClusterCost>,
    /// The groups of all instances of each body.
    most_picks: Vec<u64>,
}

struct LevelCost {
    error: f32,
    /// From the middle of the part to the far side of the sphere in which the error lies.
    radius: f32,
    /// What this level and all coarser ones take.
    from_here: Capacity,
}

enum ClusterCost {
    /// All its instances are of one part, and stretch it by at most this much.
    Alike { part: u32, stretch: f32 },
    /// What its parts take with all their levels, and as originals.
    Mixed { all: Capacity, original: Capacity },
}

impl Costs {
    pub fn new(model: &Prepared) -> Self {
        let groups = |index: u32| model.parts()[model.instances()[index as usize].part as usize].groups.len() as u64;
        let most_picks = model.bodies().iter().map(|body| model.instances_of(body).map(groups).sum()).collect();
        let mut costs = Self { levels: Vec::new(), parts: Vec::new(), clusters: Vec::new(), most_picks };
        for part in model.parts() {
            costs.add_part(model, part);
        }
        costs.clusters = model.clusters().iter().map(|cluster| costs.of_cluster(model, cluster)).collect();
        costs
    }

    fn add_part(&mut self, model: &Prepared, part: &Part) {
        let first = self.levels.len();
        for level in model.levels(part) {
            // Each command draws a run of meshlets, and a gap parts one run from the next.
            let runs = |&(group, _): &(u32, _)| u64::from(model.groups()[group as usize].meshlet_count.div_ceil(2));
            self.levels.push(LevelCost {
                error: level.coarser.error,
                radius: level.coarser.radius + level.coarser.center.distance(part.extent.center),
                from_here: Capacity { picks: level.groups.len() as u64, commands: level.groups.iter().map(runs).sum() },
            });
        }
        let finest = self.levels.get(first).filter(|_| part.layout != Layout::Impostors);
        self.parts.push((first..self.levels.len(), finest.map_or(Capacity::default(), |level| level.from_here)));
        let mut sum = Capacity::default();
        for level in self.levels[first..].iter_mut().rev() {
            sum = sum + level.from_here;
            level.from_here = sum;
        }
    }

    fn of_cluster(&self, model: &Prepared, cluster: &Cluster) -> ClusterCost {
        let instances = || cluster.instances().map(|index| &model.instances()[index as usize]);
        let part = model.instances()[cluster.instances().start as usize].part;
        if instances().all(|instance| instance.part == part) {
            return ClusterCost::Alike {
                part,
                stretch: instances().map(|instance| instance.stretch).fold(0.0, f32::max),
            };
        }
        let mut all = Capacity::default();
        let mut original = Capacity::default();
        for (levels, own_original) in instances().map(|instance| &self.parts[instance.part as usize]) {
            all = all + self.levels[levels.clone()].first().map_or(Capacity::default(), |level| level.from_here);
            original = original + *own_original;
        }
        ClusterCost::Mixed { all, original }
    }

    /// The picks that a body can have from anywhere.
    pub fn most_picks(&self, body: u32) -> u64 {
        self.most_picks[body as usize]
    }

    /// What each of a body's batches can take where the body stands, in time proportional to its clusters.
    pub fn capacities(&self, body: &PlacedBody<'_>) -> Vec<Capacity> {
        let model = body.model;
        let batches = model.batches_of(&model.bodies()[body.index as usize]).iter();
        let of_clusters = |clusters: Range<u32>| clusters.map(|index| self.capacity(body, index as usize));
        batches.map(|batch| of_clusters(batch.clusters.clone()).fold(Capacity::default(), Add::add)).collect()
    }

    fn capacity(&self, body: &PlacedBody<'_>, index: usize) -> Capacity {
        let cluster = &body.model.clusters()[index];
        if !body.shows_instances(cluster) {
            return Capacity::default();
        }
        let count = cluster.instances().len() as u64;
        match (&self.clusters[index], body.lod.reach_per_error) {
            (ClusterCost::Mixed { original, .. }, None) => *original,
            (ClusterCost::Mixed { all, .. }, Some(_)) => *all,
            (ClusterCost::Alike { part, .. }, None) => self.parts[*part as usize].1 * count,
            (ClusterCost::Alike { part, stretch }, Some(reach_per_error)) => {
                let distance = least_distance(body, cluster);
                let is_too_far = |level: &&LevelCost| {
                    (level.error * reach_per_error + level.radius) * stretch * body.pose.stretch < distance
                };
                let mut levels = self.levels[self.parts[*part as usize].0.clone()].iter().skip_while(is_too_far);
                levels.next().map_or(Capacity::default(), |level| level.from_here * count)
            }
        }
    }
}

/// No instance of the cluster has its middle nearer to the head than this.
fn least_distance(body: &PlacedBody<'_>, cluster: &Cluster) -> f32 {
    let room_from_body = &body.place.room_from_mesh;
    let (center, half) = cluster.extent.transformed(room_from_body);
    let outside = ((center - Vec3A::from(body.lod.head)).abs() - half).max(Vec3A::ZERO).length();
    outside * (1.0 - DISTANCE_SLACK) - COORDINATE_SLACK * (center.length() + room_from_body.translation.length())
}

impl Add for Capacity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { picks: self.picks + other.picks, commands: self.commands + other.commands }
    }
}

impl Mul<u64> for Capacity {
    type Output = Self;

    fn mul(self, count: u64) -> Self {
        Self { picks: self.picks * count, commands: self.commands * count }
    }
}
