//! The detail that is chosen of one body of one item. It serves all of a node's views and eyes until the body or the
//! head moves.

use cyclorama_assets::{InstanceLooks, Lod, PlacedBody, Pose};
use cyclorama_gpu::Canvas;

use super::capacity::Capacity;
use super::kernels::{BODY_GROUP, Kernels, MAX_LIST_LENGTH, SUMS_GROUP};
use super::lists::{BatchRecord, COMMAND_BYTES, COUNTS_BYTES, Lists};
use super::tables::Tables;
use super::{Commands, Pass};
use crate::context::Context;
use crate::kinds::model::order::Subject;

/// A batch's flags, as cull.wesl has them.
const IS_DRAWN: u32 = 1;
const IS_MARK: u32 = 2;
const IS_CROWD: u32 = 4;
const CULLS_BY_FACING: u32 = 8;
const OCCLUDES: u32 = 16;
const IS_IN_SECTION: u32 = 32;
/// The list of instances comes first in `sums`.
const INSTANCE_LIST: u32 = 0;

/// All that a body's picks depend on.
#[derive(Clone, Copy, PartialEq)]
struct Stand {
    pose: Pose,
    lod: Lod,
    /// The digest of its instances' looks.
    looks: Option<[u8; 32]>,
}

#[derive(Default)]
pub(super) struct Cut {
    /// What the rest is for.
    stand: Option<Stand>,
    /// For each of the body's batches, what it can take, and what those before it can.
    capacities: Vec<(Capacity, Capacity)>,
    total: Capacity,
    lists: Option<Lists>,
    /// Whether the lists hold the picks.
    is_chosen: bool,
    /// The last task that used its lists.
    pub last_task: u64,
}

impl Cut {
    /// Finds out how much can be chosen of the body where it stands now.
    pub fn follow(&mut self, tables: &Tables, body: &PlacedBody<'_>) {
        let stand = Some(Stand { pose: body.pose, lod: body.lod, looks: body.looks.map(InstanceLooks::digest) });
        if std::mem::replace(&mut self.stand, stand) == stand {
            return;
        }
        self.is_chosen = false;
        self.total = Capacity::default();
        self.capacities.clear();
        for capacity in tables.costs.capacities(body) {
            self.capacities.push((capacity, self.total));
            self.total = self.total + capacity;
        }
    }

    /// The most that a batch of the body can take.
    pub fn capacity(&self, subject: &Subject<'_>) -> Capacity {
        self.capacities[number_in_body(subject)].0
    }

    /// Makes sure that the lists are long enough. Returns false if there is no room for that.
    pub fn fit_lists(&mut self, context: &Context, kernels: &Kernels, tables: &Tables, body: &PlacedBody<'_>) -> bool {
        let Capacity { picks, commands } = self.total;
        if self.lists.as_ref().is_some_and(|lists| lists.capacity.picks >= picks && lists.capacity.commands >= commands)
        {
            return true;
        }
        self.lists = None;
        self.is_chosen = false;
        // What has grown is likely to grow further.
        let ample = Capacity { picks: (2 * picks).min(MAX_LIST_LENGTH).max(picks), commands: 2 * commands };
        self.lists = [ample, self.total].into_iter().find_map(|room| Lists::new(context, kernels, tables, body, room));
        self.lists.is_some()
    }

    /// Tells the GPU where the body stands, and how the task draws its batches. `subjects` are those that it may see.
    pub fn write_inputs(&self, subjects: &[Subject<'_>], canvas: &mut Canvas<'_>) {
        let lists = self.lists();
        if !self.is_chosen {
            canvas.write_buffer(&lists.body, 0, &lists.body_bytes(&subjects[0].batch.body));
            lists.write_looks(&subjects[0].batch.body, canvas);
        }
        let mut records = vec![BatchRecord::default(); self.capacities.len()];
        for subject in subjects.iter().filter(|subject| subject.is_on_gpu) {
            let number = number_in_body(subject);
            let part = subject.batch.part();
            let flags = [
                (IS_DRAWN, true),
                (IS_MARK, !part.layout.has_faces()),
                (IS_CROWD, part.is_crowd),
                (CULLS_BY_FACING, subject.batch.culls_meshlets_by_facing()),
                (OCCLUDES, subject.style.as_occluder().is_some()),
                (IS_IN_SECTION, subject.batch.section.cuts()),
            ];
            records[number] = BatchRecord {
                flags: flags.into_iter().filter(|&(_, is_set)| is_set).map(|(flag, _)| flag).sum(),
                first_command: self.capacities[number].1.commands as u32,
                vertex_indices: part.layout.stride() as u32 / 2,
            };
        }
        canvas.write_buffer(&lists.batches, 0, bytemuck::cast_slice(&records));
        canvas.encoder.clear_buffer(&lists.counts, 0, None);
    }

    /// Chooses the detail, unless it stands.
    pub fn choose(&mut self, kernels: &Kernels, pass: &mut wgpu::ComputePass<'_>) {
        if std::mem::replace(&mut self.is_chosen, true) {
            return;
        }
        let lists = self.lists();
        let max_picks = self.total.picks as u32;
        pass.set_bind_group(SUMS_GROUP, &lists.sums_binding, &[]);
        pass.set_bind_group(BODY_GROUP, &lists.choose_binding, &[]);
        kernels.place_instances.run(pass, lists.instance_count);
        kernels.scan(pass, INSTANCE_LIST, lists.instance_count);
        kernels.choose_meshlets.run(pass, max_picks);
        kernels.scan(pass, lists.starts.candidates, max_picks);
        kernels.gather_picks.run(pass, max_picks);
    }

    /// Writes the commands of one of the task's passes.
    pub fn cull(&self, kernels: &Kernels, which: Pass, pass: &mut wgpu::ComputePass<'_>) {
        let lists = self.lists();
        let max_picks = self.total.picks as u32;
        pass.set_bind_group(SUMS_GROUP, &lists.sums_binding, &[]);
        pass.set_bind_group(BODY_GROUP, &lists.cull_binding, &[]);
        match which {
            Pass::Occluders => kernels.find_occluders.run(pass, max_picks),
            Pass::Main => {
                kernels.cull_picks.run(pass, max_picks);
                kernels.count_commands.run(pass, max_picks);
                kernels.scan(pass, lists.starts.commands, max_picks);
                kernels.write_commands.run(pass, max_picks);
            }
        }
    }

    pub fn commands(&self, subject: &Subject<'_>, which: Pass, mark_indices: &wgpu::Buffer) -> Commands {
        let lists = self.lists();
        let number = number_in_body(subject);
        let (own, before) = self.capacities[number];
        let count_in_record = if which == Pass::Occluders { 0 } else { size_of::<u32>() as u64 };
        Commands {
            instances: lists.placed.clone(),
            mark_indices: mark_indices.clone(),
            commands: lists.commands.clone(),
            offset: before.commands * COMMAND_BYTES,
            counts: lists.counts.clone(),
            count_offset: number as u64 * COUNTS_BYTES + count_in_record,
            max_count: own.commands as u32,
        }
    }

    fn lists(&self) -> &Lists {
        self.lists.as_ref().expect("the GPU is given a body only once that has lists")
    }
}

fn number_in_body(subject: &Subject<'_>) -> usize {
    let body = &subject.batch.body;
    (subject.batch.index - body.model.bodies()[body.index as usize].batches.start) as usize
}
