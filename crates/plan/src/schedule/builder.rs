//! Compositing schedules for any number of nodes: direct send, and radix-k with binary swap as its k = 2.
//!
//! Only neighbours in the order of visibility are ever combined, so any associative operator gives one result.

use std::ops::Range;

use super::steps::{Step, Work};
use crate::ids::{NodeId, StepId};

/// A task by its place in the tile, and the node that draws it.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub task: usize,
    pub node: NodeId,
}

pub(super) struct Builder {
    height: u32,
    bands: usize,
    steps: Vec<Step>,
}

/// A picture of some neighbouring ranges, spread over their nodes.
struct Partial {
    /// The steps that make the bands, from top to bottom.
    steps: Vec<StepId>,
    /// The nodes, each with the middle of its strip, from 0 to 1.
    holders: Vec<(f64, NodeId)>,
}

impl Builder {
    pub fn new(height: u32, bands: usize) -> Self {
        Self { height, bands, steps: Vec::new() }
    }

    /// Every source sends straight to the `finishers`.
    pub fn direct(&mut self, sources: &[Source], finishers: &[NodeId]) {
        let layers: Vec<_> = sources.iter().map(|&source| self.read(source)).collect();
        self.last_round(&layers, finishers);
    }

    pub fn radix(&mut self, sources: &[Source], radix: usize) {
        let (layers, nodes) = self.groups(sources, radix);
        self.last_round(&layers, &nodes);
    }

    /// Ends the schedule: the destination shows every finished strip.
    pub fn show(mut self, destination: NodeId) -> Vec<Step> {
        for id in StepId::all(self.steps.len()) {
            if let Step { rows, work: Work::Finish(_), .. } = &self.steps[id] {
                self.steps.push(Step { node: destination, rows: rows.clone(), work: Work::Show(id) });
            }
        }
        self.steps
    }

    /// Composites up to `radix` groups, each by itself. Also returns their nodes by where their strips lie, so that in
    /// the next round each keeps a part of what it has. Where the groups cannot be equal, they differ by one.
    fn groups(&mut self, sources: &[Source], radix: usize) -> (Vec<Partial>, Vec<NodeId>) {
        let all = sources.len();
        let count = (2..=radix.min(all)).rev().find(|&count| all.is_multiple_of(count)).unwrap_or(radix.min(all));
        let group = |index: usize| match &sources[all * index / count..all * (index + 1) / count] {
            &[source] => self.read(source),
            group => {
                let (layers, nodes) = self.groups(group, radix);
                self.round(&layers, &nodes, Work::Combine)
            }
        };
        let layers: Vec<Partial> = (0..count).map(group).collect();
        let mut holders: Vec<_> = layers.iter().flat_map(|layer| layer.holders.iter().copied()).collect();
        holders.sort_by(|a, b| a.0.total_cmp(&b.0));
        (layers, holders.into_iter().map(|(_, node)| node).collect())
    }

    fn read(&mut self, Source { task, node }: Source) -> Partial {
        let first = self.steps.len();
        let bands = strips(self.height, self.bands).map(|(_, rows)| Step { node, rows, work: Work::Read(task) });
        self.steps.extend(bands);
        Partial { steps: (first..self.steps.len()).map(StepId).collect(), holders: vec![(0.5, node)] }
    }

    /// With fewer nodes than bands, each takes several strips in turn, and starts before the last band is read.
    fn last_round(&mut self, layers: &[Partial], nodes: &[NodeId]) {
        let is_only_round = layers.iter().all(|layer| layer.holders.len() == 1);
        let strips_each = if is_only_round { self.bands.div_ceil(nodes.len()) } else { 1 };
        self.round(layers, &nodes.repeat(strips_each), Work::Finish);
    }

    /// Gives each of `nodes` a strip to combine.
    fn round(&mut self, layers: &[Partial], nodes: &[NodeId], work: fn(Vec<Vec<StepId>>) -> Work) -> Partial {
        let first = self.steps.len();
        for (index, rows) in strips(self.height, nodes.len()) {
            let meets =
                |&step: &StepId| self.steps[step].rows.start < rows.end && rows.start < self.steps[step].rows.end;
            let inputs = layers.iter().map(|layer| layer.steps.iter().copied().filter(meets).collect()).collect();
            self.steps.push(Step { node: nodes[index], rows, work: work(inputs) });
        }
        let holders = nodes.iter().enumerate().map(|(index, &node)| ((index as f64 + 0.5) / nodes.len() as f64, node));
        Partial { steps: (first..self.steps.len()).map(StepId).collect(), holders: holders.collect() }
    }
}

/// Those of `count` even strips that have any rows, with their numbers.
fn strips(height: u32, count: usize) -> impl Iterator<Item = (usize, Range<u32>)> {
    let edge = move |index: usize| (height as usize * index / count) as u32;
    (0..count).map(move |index| (index, edge(index)..edge(index + 1))).filter(|(_, rows)| !rows.is_empty())
}
