//! Which of a model's instances are hidden, ghosted or highlighted.

use crate::{Layout, Prepared};

/// The bits of [`InstanceLooks::flags`]. The first two are the number of an [`InstanceLook`].
const IS_GHOSTED: u8 = 1;
const IS_HIGHLIGHTED: u8 = 2;
const IS_HIDDEN: u8 = 4;
/// No impostor stands for the instance.
const IS_UNMERGED: u8 = 8;

/// How an instance is drawn that is not hidden.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct InstanceLook {
    /// Whether it is blended faintly.
    pub is_ghosted: bool,
    /// Whether it is tinted.
    pub is_highlighted: bool,
}

/// The looks of all instances of a model, for one item. Making them takes time in proportion to the instances.
#[derive(Debug)]
pub struct InstanceLooks {
    flags: Vec<u8>,
    /// The looks that each cluster has, as a bit for each number.
    clusters: Vec<u8>,
    /// The same for each batch.
    batches: Vec<u8>,
    /// Whether a piece is missing from the solid that [spans named parts](crate::Solid::spans_named_parts).
    has_opened_solid: bool,
    digest: blake3::Hash,
}

impl InstanceLook {
    /// The look that its file gives it.
    pub const USUAL: Self = Self { is_ghosted: false, is_highlighted: false };
    /// In the order of their numbers.
    pub(super) const ALL: [Self; 4] = [
        Self::USUAL,
        Self { is_ghosted: true, is_highlighted: false },
        Self { is_ghosted: false, is_highlighted: true },
        Self { is_ghosted: true, is_highlighted: true },
    ];

    fn number(self) -> u8 {
        u8::from(self.is_ghosted) * IS_GHOSTED + u8::from(self.is_highlighted) * IS_HIGHLIGHTED
    }

    fn as_set(self) -> u8 {
        1 << self.number()
    }
}

impl InstanceLooks {
    /// `look_of` gives the look of a [named part](crate::Instance::named_part), or `None` if that is hidden.
    pub fn new(model: &Prepared, look_of: impl Fn(Option<u32>) -> Option<InstanceLook>) -> Self {
        let mut flags = vec![0; model.instances().len()];
        let mut clusters = vec![0; model.clusters().len()];
        let mut batches = Vec::with_capacity(model.batches().len());
        let mut has_opened_solid = false;
        let mut is_unmerged = false;
        for batch in model.batches() {
            // The impostors of a batch follow it. Far ones stand for many instances, so they go all together.
            let are_impostors = model.parts()[batch.part as usize].layout == Layout::Impostors;
            let look_of =
                |part| if are_impostors { (!is_unmerged).then_some(InstanceLook::USUAL) } else { look_of(part) };
            let mut looks = 0;
            let mut has_gaps = false;
            for (number, cluster) in batch.clusters.clone().zip(model.clusters_of(batch)) {
                for index in cluster.instances().map(|index| index as usize) {
                    let instance = &model.instances()[index];
                    let look = look_of(instance.named_part());
                    flags[index] = look.map_or(IS_HIDDEN, InstanceLook::number);
                    clusters[number as usize] |= look.map_or(0, InstanceLook::as_set);
                    if look.is_none_or(|look| look.is_ghosted) {
                        has_gaps = true;
                        let solid = model.parts()[instance.part as usize].solid;
                        has_opened_solid |= solid.is_some_and(|solid| solid.spans_named_parts);
                    }
                }
                looks |= clusters[number as usize];
            }
            batches.push(looks);

            is_unmerged = has_gaps || looks & InstanceLook::USUAL.as_set() == 0;
            if is_unmerged {
                let instances = model.clusters_of(batch).iter().flat_map(|cluster| cluster.instances());
                instances.for_each(|index| flags[index as usize] |= IS_UNMERGED);
            }
        }
        Self { digest: blake3::hash(&flags), flags, clusters, batches, has_opened_solid }
    }

    /// A byte for each instance. It has one of its three lowest bits unless the instance is drawn as usual, and the fourth
    /// if no impostor stands for it.
    pub fn flags(&self) -> &[u8] {
        &self.flags
    }

    /// A hash of the flags.
    pub fn digest(&self) -> [u8; 32] {
        *self.digest.as_bytes()
    }

    /// `None` if the instance is hidden.
    pub fn of(&self, instance: u32) -> Option<InstanceLook> {
        InstanceLook::ALL.get(usize::from(self.flags[instance as usize] & !IS_UNMERGED)).copied()
    }

    pub(super) fn is_unmerged(&self, instance: u32) -> bool {
        self.flags[instance as usize] & IS_UNMERGED != 0
    }

    pub(super) fn cluster_has(&self, cluster: u32, look: InstanceLook) -> bool {
        self.clusters[cluster as usize] & look.as_set() != 0
    }

    pub(super) fn batch_has(&self, batch: u32, look: InstanceLook) -> bool {
        self.batches[batch as usize] & look.as_set() != 0
    }

    pub(super) fn has_opened_solid(&self) -> bool {
        self.has_opened_solid
    }
}
