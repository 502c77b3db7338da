//! What of some models lies in a range of the data.
//!
//! Instances are lined up as a k-d tree orders them, each as long as it has triangles or points. Within an instance,
//! each level's groups follow in the order of their own tree. So a range is compact, at every level of detail.

use std::ops::Range;

use cyclorama_site::DataRange;
use glam::DAffine3;

use crate::format::{Layout, Node, Part};
use crate::prepare::spatial;
use crate::{AnimationChoice, Bounds, Prepared};

/// A model is described in about this many boxes, unless it has more instances.
const WEIGHED_BOXES: usize = 256;

/// One range of the data of some models. It does not depend on where they are placed.
#[derive(Debug)]
pub struct ModelRange {
    /// Which range it is.
    pub range: DataRange,
    /// Where each instance starts and ends in the data, by model and instance.
    shares: Vec<Vec<[f64; 2]>>,
}

impl ModelRange {
    /// Lines the models' instances up.
    pub fn new(models: &[&Prepared], range: DataRange) -> Self {
        let mut placed = Vec::new();
        for (index, model) in models.iter().enumerate() {
            for (at, part, model_from_mesh) in model.instances_at_rest() {
                let center = model_from_mesh.transform_point3(part.extent.center.as_dvec3());
                placed.push((center, index, at as usize, u64::from(part.elements.max(1))));
            }
        }
        let origin = placed.first().map(|first| first.0).unwrap_or_default();
        spatial::sort(&mut placed, 1, &|instance| (instance.0 - origin).as_vec3());
        // Impostors stand for instances from all over, so every range has its share of them.
        let mut shares: Vec<_> = models.iter().map(|model| vec![[0.0, 1.0]; model.instances().len()]).collect();
        let (total, mut before) = (placed.iter().map(|instance| instance.3).sum::<u64>(), 0);
        for (_, model, at, elements) in placed {
            shares[model][at] = [before, before + elements].map(|end| end as f64 / total as f64);
            before += elements;
        }
        Self { range, shares }
    }

    /// The part of an instance that lies in the range, within 0 to 1.
    pub(crate) fn share(&self, model: u32, instance: u32) -> Option<Range<f64>> {
        let range = &self.range;
        let [start, end] = self.shares[model as usize][instance as usize];
        let within = |cut: f64| ((cut - start) / (end - start)).clamp(0.0, 1.0);
        Some(within(range.span().start)..within(range.span().end)).filter(|share| !share.is_empty())
    }

    /// By model and group, whether the range can ever draw it.
    pub fn groups(&self, models: &[&Prepared]) -> Vec<Vec<bool>> {
        fn mark(model: &Prepared, node: &Node, wanted: Range<i64>, marks: &mut [bool]) {
            match node.children {
                _ if !meets(node, &wanted) => {}
                0 => marks[node.first as usize] = true,
                _ => children(model, node, wanted).for_each(|(child, wanted)| mark(model, child, wanted, marks)),
            }
        }
        let of_model = |(index, model): (u32, &&Prepared)| {
            let mut marks = vec![false; model.groups().len()];
            let mut are_whole = vec![false; model.parts().len()];
            for (at, instance) in (0..).zip(model.instances()) {
                let is_whole = &mut are_whole[instance.part as usize];
                let Some(share) = self.share(index, at).filter(|_| !*is_whole) else { continue };
                let roots = model.parts()[instance.part as usize].roots.clone();
                for root in roots.map(|root| &model.nodes()[root as usize]) {
                    mark(model, root, elements(root, &share), &mut marks);
                }
                *is_whole = share == (0.0..1.0);
            }
            marks
        };
        (0..).zip(models).map(of_model).collect()
    }
}

impl Prepared {
    /// Reports where its data lies at rest, as boxes in its own coordinates with their numbers of triangles or points.
    pub fn weigh(&self, mut report: impl FnMut(Bounds, u32)) {
        let boxes_each = (WEIGHED_BOXES / self.instances().len().max(1)).max(1) as u32;
        for (_, part, model_from_mesh) in self.instances_at_rest() {
            let Some(root) = self.nodes().get(part.roots.start as usize) else { continue };
            let mut pending = vec![root];
            while let Some(node) = pending.pop() {
                if node.children > 0 && node.elements > root.elements / boxes_each {
                    pending.extend(&self.nodes()[node.first as usize..][..node.children as usize]);
                    continue;
                }
                report(node.extent.bounds().transformed(&model_from_mesh), node.elements);
            }
        }
    }

    /// The index of each instance, its part and its place in the model at rest. Impostors are left out.
    fn instances_at_rest(&self) -> impl Iterator<Item = (u32, &Part, DAffine3)> {
        let posture = self.posture(&AnimationChoice::None, 0.0);
        let instances = self.bodies().iter().flat_map(move |body| {
            // What is hidden at rest still needs its share of the data.
            let model_from_body =
                posture.model_from_body(body).unwrap_or(DAffine3::from_translation(self.bounds().center()));
            self.instances_of(body).map(move |index| {
                let instance = &self.instances()[index as usize];
                (index, &self.parts()[instance.part as usize], model_from_body * instance.body_from_mesh())
            })
        });
        instances.filter(|(_, part, _)| part.layout != Layout::Impostors)
    }
}

/// The elements of a level that lie in a share of it.
pub(crate) fn elements(root: &Node, share: &Range<f64>) -> Range<i64> {
    let at = |part: f64| (part * f64::from(root.elements)) as i64;
    at(share.start)..at(share.end)
}

/// Whether any group below a node is among the `wanted` elements, counted from its first. A group goes by its middle.
pub(crate) fn meets(node: &Node, wanted: &Range<i64>) -> bool {
    let elements = i64::from(node.elements);
    if node.children == 0 { wanted.contains(&(elements / 2)) } else { wanted.start < elements && wanted.end > 0 }
}

/// A node's children, each with `wanted` counted from its own first element.
pub(crate) fn children<'a>(
    model: &'a Prepared,
    node: &Node,
    wanted: Range<i64>,
) -> impl Iterator<Item = (&'a Node, Range<i64>)> + use<'a> {
    model.nodes()[node.first as usize..][..node.children as usize].iter().scan(wanted, |wanted, child| {
        let elements = i64::from(child.elements);
        Some((child, std::mem::replace(wanted, wanted.start - elements..wanted.end - elements)))
    })
}
