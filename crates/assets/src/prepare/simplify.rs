//! Halving the triangles of one group, but for those that it cannot do without.
//!
//! Three things stay as they are: the border with other groups, vertices that have no room to move (`clearance`), and
//! components that would cover too few or too many pixels (`coverage`).

use super::collapse::{Collapsed, Collapser};
use super::components;
use super::coverage::{self, Component};
use super::page::Page;
use super::patches::{Patch, cut_local, renumber};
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
pub(super) fn simplify(
    geometry: &Geometry,
    page: Page,
    finer_error: f32,
    shared: &[bool],
    lock_borders: bool,
) -> Coarser {
    let group = Group::new(geometry, &page);
    let mut collapser = Collapser::new(&page.vertices, &group.sites, group.triangles, geometry.layout, lock_borders);
    (0..page.ids.len()).filter(|&v| shared[group.site_in_mesh(v)]).for_each(|v| collapser.lock(v));

    let mut collapsed = group.halve(&mut collapser, group.triangles, finer_error);
    let mut drifts = group.judge(group.triangles, &collapsed);

    // The components that must stay were the cheapest to collapse, so they have spared the others. Those go again alone.
    let rest: Vec<_> = group.triangles.iter().copied().filter(|t| drifts[group.component(t)].is_some()).collect();
    let simplified = collapsed.triangles.iter().filter(|t| drifts[group.component(t)].is_some()).count();
    if rest.len() < group.triangles.len() && 5 * simplified > 3 * rest.len() {
        collapsed = group.halve(&mut collapser, &rest, finer_error);
        let again = group.judge(&rest, &collapsed);
        std::iter::zip(&mut drifts, again).for_each(|(drift, again)| *drift = drift.and(again));
    }

    let Collapsed { mut vertices, mut triangles, error } = collapsed;
    triangles.retain(|triangle| drifts[group.component(triangle)].is_some());
    let mut is_listed = vec![false; vertices.len()];
    let mut moved = Vec::new();
    for v in triangles.as_flattened().iter().map(|&v| v as usize) {
        if let Some(drift) = drifts[group.components[v] as usize]
            && !collapser.is_locked(v)
            && !std::mem::replace(&mut is_listed[v], true)
        {
            moved.push(Moved { id: page.ids[v], vertex: vertices[v], drift });
        }
    }
    for triangle in group.triangles.iter().filter(|triangle| drifts[group.component(triangle)].is_none()) {
        triangle.iter().for_each(|&v| vertices[v as usize] = page.vertices[v as usize]);
        triangles.push(*triangle);
    }
    let error = if drifts.iter().any(Option::is_some) { error } else { 0.0 };
    Coarser { patches: cut_local(&vertices, &page.ids, triangles.as_flattened()), moved, error }
}

/// A page, and how its triangles hang together.
struct Group<'a> {
    geometry: &'a Geometry,
    page: &'a Page,
    triangles: &'a [[u32; 3]],
    /// Each vertex's site, numbered within the group.
    sites: Vec<u32>,
    /// Each vertex's connected component.
    components: Vec<u32>,
    component_count: usize,
}

impl<'a> Group<'a> {
    fn new(geometry: &'a Geometry, page: &'a Page) -> Self {
        let triangles = page.indices.as_chunks().0;
        let mut sites: Vec<u32> = page.ids.iter().map(|&id| geometry.sites[id as usize]).collect();
        let site_count = renumber(&mut sites).len();
        let links = triangles.iter().flat_map(|triangle| components::links(triangle.map(|v| sites[v as usize])));
        let (labels, component_count) = components::label(site_count, links);
        let components = sites.iter().map(|&site| labels[site as usize]).collect();
        Self { geometry, page, triangles, sites, components, component_count }
    }

    fn site_in_mesh(&self, vertex: usize) -> usize {
        self.geometry.sites[self.page.ids[vertex] as usize] as usize
    }

    fn component(&self, triangle: &[u32; 3]) -> usize {
        self.components[triangle[0] as usize] as usize
    }

    /// Halves those of `triangles` that have room to move, and locks the vertices of the others.
    fn halve(&self, collapser: &mut Collapser<'_>, triangles: &[[u32; 3]], finer_error: f32) -> Collapsed {
        let collapsed = collapser.collapse(triangles, triangles.len() / 2, f32::MAX);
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
        collapser.collapse(triangles, fixed.midpoint(triangles.len()), max_error)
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
        let mut components = vec![Component::default(); self.component_count];
        for triangle in triangles {
            let component = &mut components[self.component(triangle)];
            component.before.push(Triangle::of(&self.page.vertices, triangle));
            // A running mean over the component's triangles.
            let drift = self.geometry.drifts[self.site_in_mesh(triangle[0] as usize)];
            component.drift += (drift - component.drift) / component.before.len() as f32;
        }
        for triangle in &collapsed.triangles {
            components[self.component(triangle)].after.push(Triangle::of(&collapsed.vertices, triangle));
        }
        coverage::judge(&components, collapsed.error)
    }
}
