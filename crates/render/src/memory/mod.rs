//! How much data renderers may keep on a GPU. docs/detail.md describes the budget.

mod budget;
mod heap;

pub(crate) use self::budget::{Claim, MemoryBudget};
pub(crate) use self::heap::{max_allocation_bytes, room_for_data};
