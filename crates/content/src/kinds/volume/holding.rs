//! What a node holds of one volume: its finest bricks or, if those do not fit, as many of several levels as do.

use std::time::Duration;

use cyclorama_assets::volume::{Brick, Bricked, Occupancy, Octree, Shape};
use cyclorama_gpu::GpuInternals;
use glam::{DVec3, UVec3};

use super::atlas::{Atlas, Reservation};
use crate::Error;
use crate::context::Context;

/// An atlas has a spare slot for every so many bricks, so that a range can move a little without a full reload.
const BRICKS_PER_SPARE_SLOT: usize = 16;
/// Paged data is dropped when a task is drawn, so a node that is given none waits this long in vain.
const ROOM_TIMEOUT: Duration = Duration::from_secs(1);
/// A volume that does not fit gets this share of the nominal budget, or else half of that, and so on. So like nodes give
/// it the same room and draw the same picture, though their budgets differ a little.
const REDUCED_SHARE: f64 = 0.6;
/// It gets this many slots whatever the budget.
const MIN_REDUCED_SLOTS: usize = 8;

pub(super) struct Holding {
    pub atlas: Atlas,
    reduction: Option<Reduction>,
}

struct Reduction {
    octree: Octree,
    /// The fewest bricks that have been found not to fit.
    refused_count: usize,
    /// The point for which the atlas has its bricks, once it has any.
    vantage: Option<DVec3>,
}

impl Holding {
    /// Loads all visible bricks while frames go on, once their paged data has made room. If they do not fit, it loads those
    /// for a viewer who is far away.
    pub fn whole_ahead(volume: &Bricked, occupancy: &Occupancy, context: &Context) -> Result<Self, Error> {
        let mut holding = Self::reserve(&occupancy.bricks, occupancy.bricks.len(), 0, volume, context);
        context.budget.await_room(ROOM_TIMEOUT);
        holding.fill(&occupancy.bricks, volume, occupancy, context)?;
        holding.follow(DVec3::splat(-1e6), volume, occupancy, context)?;
        context.gpu.wait(context.gpu.queue.submit([]))?;
        Ok(holding)
    }

    /// Loads what the visible bricks add to `old`, and drops the rest. `usual_count` is how many bricks show unless an item
    /// changes the look.
    pub fn whole(
        old: Option<Self>,
        usual_count: usize,
        volume: &Bricked,
        occupancy: &Occupancy,
        context: &Context,
    ) -> Result<Self, Error> {
        // The atlas's size affects how samples are rounded, so it must not depend on what the node held before. It has few
        // sizes all the same, so that most changes of the look load only the bricks that they add.
        let shape = volume.shape();
        let bricks = &occupancy.bricks;
        let usual_fits = usual_count <= most_reduced_slots(shape, context);
        let slot_count = if bricks.len() == usual_count || bricks.len() < usual_count && usual_fits {
            usual_count
        } else {
            bricks.len().next_power_of_two().min(shape.bricks().as_usizevec3().element_product())
        };
        let granted = Reservation::granted_slots(&context.gpu, shape, slot_count);
        let suits = |old: &Self| match &old.reduction {
            Some(reduction) => bricks.len() >= reduction.refused_count,
            None => old.atlas.slot_count() == granted && granted >= bricks.len(),
        };
        let mut holding = Self::keep_or_reserve(old, suits, bricks, slot_count, volume, context);
        holding.fill(bricks, volume, occupancy, context)?;
        Ok(holding)
    }

    /// The same for some of the visible bricks.
    pub fn part(
        old: Option<Self>,
        bricks: &[UVec3],
        volume: &Bricked,
        occupancy: &Occupancy,
        context: &Context,
    ) -> Result<Self, Error> {
        let spare_count = bricks.len() / BRICKS_PER_SPARE_SLOT;
        let fitting_slots = bricks.len()..=bricks.len() + 2 * spare_count + 8;
        let suits = |old: &Self| old.is_reduced() || fitting_slots.contains(&old.atlas.slot_count());
        let mut holding = Self::keep_or_reserve(old, suits, bricks, bricks.len() + spare_count, volume, context);
        holding.fill(bricks, volume, occupancy, context)?;
        Ok(holding)
    }

    /// An old atlas that does not suit is freed before the new is made.
    fn keep_or_reserve(
        old: Option<Self>,
        suits: impl Fn(&Self) -> bool,
        bricks: &[UVec3],
        slot_count: usize,
        volume: &Bricked,
        context: &Context,
    ) -> Self {
        let owned_bytes = old.as_ref().map_or(0, |old| old.atlas.bytes());
        match old.filter(suits) {
            Some(Self { atlas, reduction: Some(earlier) }) if atlas.slot_count() < bricks.len() => {
                Self::reduced(atlas, bricks, earlier.refused_count, volume)
            }
            Some(Self { atlas, .. }) => Self { atlas, reduction: None },
            None => Self::reserve(bricks, slot_count, owned_bytes, volume, context),
        }
    }

    /// Reserves so many slots if there is room, or else one for each brick, or else fewer.
    fn reserve(bricks: &[UVec3], slot_count: usize, owned_bytes: u64, volume: &Bricked, context: &Context) -> Self {
        let shape = volume.shape();
        let reserve = |slot_count| Reservation::new(context, shape, slot_count, owned_bytes);
        if let Some(reservation) = reserve(slot_count).or_else(|| reserve(bricks.len())) {
            return Self { atlas: Atlas::empty(reservation, shape), reduction: None };
        }

        let slot_counts = std::iter::successors(Some(most_reduced_slots(shape, context)), |count| Some(count / 2));
        let reservation = slot_counts.take_while(|&count| count > MIN_REDUCED_SLOTS).find_map(reserve);
        let reservation = reservation.unwrap_or_else(|| Reservation::regardless(context, shape, MIN_REDUCED_SLOTS));
        let atlas = Atlas::empty(reservation, shape);
        tracing::warn!(
            "a volume takes {} MB and has room for {}, so it is drawn coarser where it is far; \
             for all its detail, use --split data with more nodes, or raise --memory-budget",
            (bricks.len() * shape.brick_bytes()).div_ceil(1_000_000),
            atlas.bytes().div_ceil(1_000_000),
        );
        Self::reduced(atlas, bricks, bricks.len(), volume)
    }

    fn reduced(atlas: Atlas, bricks: &[UVec3], refused_count: usize, volume: &Bricked) -> Self {
        let octree = Octree::new(volume.shape(), bricks);
        Self { atlas, reduction: Some(Reduction { octree, refused_count, vantage: None }) }
    }

    fn fill(
        &mut self,
        bricks: &[UVec3],
        volume: &Bricked,
        occupancy: &Occupancy,
        context: &Context,
    ) -> Result<(), Error> {
        self.atlas.enclose(bricks, volume.shape());
        if self.reduction.is_some() {
            return Ok(());
        }
        self.atlas.hold(&Vec::from_iter(bricks.iter().map(|&at| Brick::from(at))), volume, occupancy, &context.gpu)
    }

    /// Whether some of its bricks are of coarser levels.
    pub fn is_reduced(&self) -> bool {
        self.reduction.is_some()
    }

    /// Keeps the finest bricks nearest to a head at that point of the grid, unless all of them are the finest.
    pub fn follow(
        &mut self,
        head: DVec3,
        volume: &Bricked,
        occupancy: &Occupancy,
        context: &Context,
    ) -> Result<(), Error> {
        let Some(Reduction { octree, vantage, .. }) = &mut self.reduction else { return Ok(()) };
        let now = octree.vantage(head);
        if vantage.replace(now) == Some(now) {
            return Ok(());
        }
        self.atlas.hold(&octree.choose(now, self.atlas.slot_count()), volume, occupancy, &context.gpu)
    }
}

fn most_reduced_slots(shape: &Shape, context: &Context) -> usize {
    (context.budget.nominal_bytes() as f64 * REDUCED_SHARE) as usize / shape.brick_bytes()
}
