//! How much data may be kept on a GPU. docs/detail.md describes the budget.

mod budget;
mod heap;

pub use self::budget::{Claim, MemoryBudget, NoRoom, Pinned};
pub use self::heap::max_allocation_bytes;
