//! Halving the triangles of one group, but for those that it cannot do without.
//!
//! Three things stay as they are: the border with other groups, vertices that have no room to move (`clearance`), and
//! components that would cover too few or too many pixels (`coverage`).

use super::collapse::{Collapsed, Collapser};
use super::components::{self, Components};
use super::coverage::{self, Component};
use super::levels::Job;
use super::meshlets;
use super::page::Page;
use super::patches::Patch;
use super::renumber::renumber;
use super::triangle::Triangle;
use super::weld::Geometry;
use crate::format::Vertex;

/// The clearance that a vertex needs, in displacements of one level. Both surfaces move, and the finer levels together
/// have moved each about as far again.
const CLEARANCE_PER_DISPLACEMENT: f32 = 4.0;
/// The error is a mean, which single spots exceed by up to this factor.
const MAX_DISPLACEMENT_PER_ERROR: f32 = 2.0;
const DISPLACEMENT_SAMPLES: usize = 128;
/// A layer that is no wider than this many errors is a blemish like any other, and is not kept apart.
const NEGLIGIBLE_LAYER_ERRORS: f32 = 2.0;

/// What stands in for a group at the next level.
#[derive(Default)]
pub(super) struct Coarser {
    pub patches: Vec<Patch>,
    /// New values for vertices that no other group uses.
    pub moved: Vec<Moved>,
    /// How far it strays from the group, in the mesh's units.
    pub error: f32,
}

/// A vertex as the next level has it.
pub(super) struct Moved {
    /// Index into [`Geometry::vertices`].
    pub id: u32,
    pub vertex: Vertex,
    /// Its entry of [`Geometry::drifts`].
    pub drift: f32,
}

/// `shared` says of each site whether another group touches it. `finer_error` is how far the group itself strays from
/// the original.
pub(super) fn simplify(geometry: &Geometry, page: Page, finer_error: f32, shared: &[bool], job: Job<'_>) -> Coarser {
    let group = Group::new(geometry, &page);
    let mut collapser =
        Collapser::new(&page.vertices, &group.sites, group.triangles, geometry.layout, job.lock_borders);
    collapser.fields = job.values.map(|values| values.attributes(&page.vertices, group.triangles));
    for set in 1..geometry.layout.uv_set_count() {
        let uvs = Vec::from_iter(page.vertices.iter().map(|vertex| job.extras[vertex.row as usize].uvs[set - 1]));
        collapser.add_uv_set(&uvs, group.triangles);
    }
    (0..page.ids.len()).filter(|&v| shared[group.site_in_mesh(v)]).for_each(|v| collapser.lock(v));

    let mut collapsed = group.halve(&mut collapser, group.triangles, finer_error);
    let mut drifts = group.judge(group.triangles, &collapsed);

    // The components that must stay were the cheapest to collapse, so they have spared the others. Those go again alone.
    let (mut kept, rest) = group.kept_and_rest(&drifts);
    let simplified = || collapsed.triangles.iter().filter(|t| drifts[group.component(t)].is_some()).count();
    if !kept.is_empty() && 5 * simplified() > 3 * rest.len() {
        collapsed = group.halve(&mut collapser, &rest, finer_error);
        let again = group.judge(&rest, &collapsed);
        std::iter::zip(&mut drifts, again).for_each(|(drift, again)| *drift = drift.and(again));
        (kept, _) = group.kept_and_rest(&drifts);
    }

    let Collapsed { mut vertices, mut triangles, error } = collapsed;
    triangles.retain(|triangle| drifts[group.component(triangle)].is_some());
    let mut is_used = vec![false; vertices.len()];
    triangles.as_flattened().iter().for_each(|&v| is_used[v as usize] = true);
    let free = (0..vertices.len()).filter(|&v| is_used[v] && !collapser.is_locked(v));
    let moved = |v: usize| {
        Some(Moved { id: page.ids[v], vertex: vertices[v], drift: drifts[group.components.labels[v] as usize]? })
    };
    let moved = free.filter_map(moved).collect();
    kept.as_flattened().iter().for_each(|&v| vertices[v as usize] = page.vertices[v as usize]);
    triangles.append(&mut kept);
    let error = if drifts.iter().any(Option::is_some) { error } else { 0.0 };
    let mut patches = meshlets::cut(&vertices, &triangles, &group.components);
    patches.iter_mut().flat_map(|patch| &mut patch.vertices).for_each(|v| *v = page.ids[*v as usize]);
    Coarser { patches, moved, error }
}

/// A page, and how its triangles hang together.
struct Group<'a> {
    geometry: &'a Geometry,
    page: &'a Page,
    triangles: &'a [[u32; 3]],
    /// Each vertex's site, numbered within the group.
    sites: Vec<u32>,
    components: Components,
}

impl<'a> Group<'a> {
    fn new(geometry: &'a Geometry, page: &'a Page) -> Self {
        let triangles = page.indices.as_chunks().0;
        let mut sites: Vec<u32> = page.ids.iter().map(|&id| geometry.sites[id as usize]).collect();
        renumber(&mut sites);
        let components = Components::of(&sites, triangles);
        Self { geometry, page, triangles, sites, components }
    }

    fn site_in_mesh(&self, vertex: usize) -> usize {
        self.geometry.sites[self.page.ids[vertex] as usize] as usize
    }

    fn component(&self, triangle: &[u32; 3]) -> usize {
        self.components.of_triangle(triangle)
    }

    /// The triangles of the components that must stay, and those of the others. Both are empty if none must stay.
    fn kept_and_rest(&self, drifts: &[Option<f32>]) -> (Vec<[u32; 3]>, Vec<[u32; 3]>) {
        if drifts.iter().all(Option::is_some) {
            return Default::default();
        }
        self.triangles.iter().partition(|triangle| drifts[self.component(triangle)].is_none())
    }

    /// Halves those of `triangles` that have room to move, and locks the vertices of the others.
    fn halve(&self, collapser: &mut Collapser<'_>, triangles: &[[u32; 3]], finer_error: f32) -> Collapsed {
        // A region's border stays as dense as it was, and holds on to triangles. The rest must not make up for those.
        let on_border = (0..self.sites.len()).filter(|&v| self.geometry.on_border[self.site_in_mesh(v)]).count();
        let target = (triangles.len() / 2 + on_border).min(triangles.len());
        let collapsed = collapser.collapse(triangles, target, f32::MAX);
        if self.geometry.clearances.is_empty() {
            return collapsed;
        }
        let displacement = self.displacement(triangles, &collapsed);
        let shown_error = collapsed.error.max(finer_error);
        if self.cramped(displacement, shown_error).into_iter().all(|v| collapser.is_locked(v)) {
            return collapsed;
        }

        // With those vertices locked, the others must bear a larger error, and move further in proportion.
        let max_error = 2.0 * shown_error;
        let max_displacement = displacement * max_error / collapsed.error;
        self.cramped(max_displacement, shown_error).into_iter().for_each(|v| collapser.lock(v));
        let is_fixed = |triangle: &&[u32; 3]| triangle.iter().any(|&v| collapser.is_locked(v as usize));
        let fixed = triangles.iter().filter(is_fixed).count();
        collapser.collapse(triangles, fixed.midpoint(triangles.len()).max(target), max_error)
    }

    /// Whether moving that far could push a vertex through another surface.
    fn is_cramped(&self, vertex: u32, displacement: f32) -> bool {
        self.geometry.clearances[self.site_in_mesh(vertex as usize)] < CLEARANCE_PER_DISPLACEMENT * displacement
    }

    /// How far the surface has moved where another is near, by a sample. The error is often many times as large, since
    /// it counts shading too.
    fn displacement(&self, triangles: &[[u32; 3]], collapsed: &Collapsed) -> f32 {
        let most = MAX_DISPLACEMENT_PER_ERROR * collapsed.error;
        let at_risk: Vec<_> = triangles.iter().filter(|t| t.iter().all(|&v| self.is_cramped(v, most))).collect();
        let after: Vec<_> = collapsed.triangles.iter().map(|t| Triangle::of(&collapsed.vertices, t)).collect();
        let distance = |before: Triangle| {
            let centroid = before.centroid();
            let normal = before.vector_area().try_normalize()?;
            let crossings = after.iter().filter_map(|triangle| triangle.crossing(centroid, normal));
            crossings.map(f32::abs).reduce(f32::min)
        };
        let sample = at_risk.iter().step_by(at_risk.len() / DISPLACEMENT_SAMPLES + 1);
        sample.filter_map(|t| distance(Triangle::of(&self.page.vertices, t))).fold(0.0, f32::max).min(most)
    }

    /// The vertices that are cramped, in layers that are wide beside `shown_error`.
    fn cramped(&self, displacement: f32, shown_error: f32) -> Vec<usize> {
        let is_cramped = |vertex: u32| self.is_cramped(vertex, displacement);
        let edges = self.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        let links = edges.filter(|edge| edge.iter().all(|&v| is_cramped(v)));
        let (labels, count) = components::label(self.sites.len(), links.map(|e| e.map(|v| self.sites[v as usize])));
        let layer = |v: u32| labels[self.sites[v as usize] as usize] as usize;

        let mut areas = vec![0.0; count];
        for triangle in self.triangles.iter().filter(|triangle| triangle.iter().all(|&v| is_cramped(v))) {
            areas[layer(triangle[0])] += Triangle::of(&self.page.vertices, triangle).vector_area().length();
        }
        let negligible_area = (NEGLIGIBLE_LAYER_ERRORS * shown_error).powi(2);
        (0..self.sites.len()).filter(|&v| areas[layer(v as u32)] > negligible_area).collect()
    }

    /// For each component, its drift in `collapsed`, or `None` if it must stay as it is in `triangles`.
    fn judge(&self, triangles: &[[u32; 3]], collapsed: &Collapsed) -> Vec<Option<f32>> {
        let mut components = vec![Component::default(); self.components.count];
        // The triangles of a component come in long runs.
        let are_connected = |one: &[u32; 3], other: &[u32; 3]| self.component(one) == self.component(other);
        for run in triangles.chunk_by(are_connected) {
            let component = &mut components[self.component(&run[0])];
            component.before.extend(run.iter().map(|triangle| Triangle::of(&self.page.vertices, triangle)));
            let drift = |triangle: &[u32; 3]| self.geometry.drifts[self.site_in_mesh(triangle[0] as usize)];
            component.drift += run.iter().map(drift).sum::<f32>();
        }
        components.iter_mut().for_each(|component| component.drift /= component.before.len().max(1) as f32);
        for run in collapsed.triangles.chunk_by(are_connected) {
            let after = run.iter().map(|triangle| Triangle::of(&collapsed.vertices, triangle));
            components[self.component(&run[0])].after.extend(after);
        }
        coverage::judge(&components, collapsed.error)
    }
}
