//! A memory budget that follows the GPU's free memory, and is shared among all kinds of content.
//!
//! Data that cannot be drawn in parts is *pinned*. The rest of the budget is divided among the *claims* of data that is
//! paged.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::heap::{nominal_room, room_for_data};
use crate::gpu::Gpu;

/// The driver is asked again after this long.
const MEASURING_INTERVAL: Duration = Duration::from_secs(1);
/// It is also asked after the data has grown by this much, because another node may be filling the same GPU.
const MEASURING_STEP_BYTES: u64 = 64 << 20;
/// A change of less than one part in this many is ignored, so that data is not dropped and loaded by turns.
const HYSTERESIS_ONE_IN: u64 = 16;
/// What only makes drawing faster takes at most one part in this many of the budget.
const OPTIONAL_ONE_IN: u64 = 3;
const ROOM_POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The bytes that a scene may keep on a GPU. Clones share it.
#[derive(Clone)]
pub struct MemoryBudget(Arc<Mutex<Ledger>>);

/// Bytes of a budget that stay on the GPU until this is dropped.
pub struct Pinned {
    budget: MemoryBudget,
    bytes: u64,
    is_optional: bool,
}

/// Some data does not fit beside what is pinned.
#[derive(Debug, Clone, Copy)]
pub struct NoRoom {
    /// The bytes that could be pinned.
    pub room_bytes: u64,
}

/// The part of a budget that some paged data has, until this is dropped.
pub struct Claim {
    budget: MemoryBudget,
    wanted_bytes: u64,
    resident_bytes: u64,
}

struct Ledger {
    bytes: u64,
    /// `None` if the budget is fixed.
    measurement: Option<Measurement>,
    /// What each claim would take if it loaded everything, in ascending order.
    wanted_bytes: Vec<u64>,
    /// What all claims hold, and all that is pinned.
    resident_bytes: u64,
    pinned_bytes: u64,
    /// The part of what is pinned that only makes drawing faster.
    optional_bytes: u64,
    /// The most that any one claim may hold.
    share_bytes: u64,
}

/// The last time that the driver was asked.
struct Measurement {
    gpu: Gpu,
    at: Instant,
    resident_bytes: u64,
}

impl MemoryBudget {
    /// Without `fixed_bytes`, the budget follows the room that `gpu` has.
    pub fn new(gpu: &Gpu, fixed_bytes: Option<u64>) -> Self {
        let bytes = fixed_bytes.unwrap_or_else(|| room_for_data(gpu, 0));
        let measurement =
            fixed_bytes.is_none().then(|| Measurement { gpu: gpu.clone(), at: Instant::now(), resident_bytes: 0 });
        let ledger = Ledger {
            bytes,
            measurement,
            wanted_bytes: Vec::new(),
            resident_bytes: 0,
            pinned_bytes: 0,
            optional_bytes: 0,
            share_bytes: bytes,
        };
        Self(Arc::new(Mutex::new(ledger)))
    }

    /// All that is on the GPU under this budget.
    pub fn resident_bytes(&self) -> u64 {
        self.ledger().resident_bytes
    }

    /// What the budget is if nothing else uses the GPU. Unlike the budget itself, like nodes agree on it.
    pub fn nominal_bytes(&self) -> u64 {
        let ledger = self.ledger();
        ledger.measurement.as_ref().map_or(ledger.bytes, |measurement| nominal_room(&measurement.gpu))
    }

    /// The bytes that neither pinned data nor any claim needs.
    pub fn spare_bytes(&self) -> u64 {
        let ledger = self.ledger();
        let needed_bytes =
            ledger.wanted_bytes.iter().fold(ledger.pinned_bytes, |sum, &bytes| sum.saturating_add(bytes));
        ledger.bytes.saturating_sub(needed_bytes)
    }

    /// Pins bytes that are needed whether or not they fit.
    pub fn pin(&self, bytes: u64) -> Pinned {
        self.ledger().pin(bytes);
        Pinned { budget: self.clone(), bytes, is_optional: false }
    }

    /// Pins bytes if they fit. The claims make room for them, and so does what is optional.
    pub fn try_pin(&self, bytes: u64) -> Result<Pinned, NoRoom> {
        let mut ledger = self.ledger();
        ledger.measure();
        let room_bytes = ledger.room_bytes();
        if bytes > room_bytes {
            return Err(NoRoom { room_bytes });
        }
        ledger.pin(bytes);
        Ok(Pinned { budget: self.clone(), bytes, is_optional: false })
    }

    /// Pins bytes that only make drawing faster, if all such bytes stay a small part of what the data could have.
    pub fn try_pin_optional(&self, bytes: u64) -> Option<Pinned> {
        let mut ledger = self.ledger();
        if ledger.optional_bytes + bytes > ledger.room_bytes() / OPTIONAL_ONE_IN {
            return None;
        }
        ledger.optional_bytes += bytes;
        ledger.pin(bytes);
        Some(Pinned { budget: self.clone(), bytes, is_optional: true })
    }

    /// Whether what is optional has come to exceed its part, so that some of it must go.
    pub fn has_too_much_optional(&self) -> bool {
        let ledger = self.ledger();
        ledger.optional_bytes > ledger.room_bytes() / OPTIONAL_ONE_IN
    }

    /// Waits until the claims have dropped enough for all to fit, or for `timeout`.
    pub fn await_room(&self, timeout: Duration) {
        let began = Instant::now();
        let is_exceeded = |ledger: MutexGuard<'_, Ledger>| ledger.resident_bytes > ledger.bytes;
        while is_exceeded(self.ledger()) && began.elapsed() < timeout {
            std::thread::sleep(ROOM_POLL_INTERVAL);
        }
    }

    /// Adds paged data that would take `wanted_bytes` if it loaded everything.
    pub fn claim(&self, wanted_bytes: u64) -> Claim {
        let mut ledger = self.ledger();
        let index = ledger.position_of(wanted_bytes);
        ledger.wanted_bytes.insert(index, wanted_bytes);
        ledger.divide();
        Claim { budget: self.clone(), wanted_bytes, resident_bytes: 0 }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().expect("no holder of the budget panics")
    }
}

impl Pinned {
    /// How many bytes it holds.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let mut ledger = self.budget.ledger();
        ledger.pinned_bytes -= self.bytes;
        ledger.optional_bytes -= if self.is_optional { self.bytes } else { 0 };
        ledger.resident_bytes -= self.bytes;
        ledger.divide();
    }
}

impl Claim {
    /// Notes what its data would take now if all of that were loaded.
    pub fn set_wanted(&mut self, wanted_bytes: u64) {
        let mut ledger = self.budget.ledger();
        let index = ledger.position_of(self.wanted_bytes);
        ledger.wanted_bytes[index] = wanted_bytes;
        ledger.wanted_bytes.sort_unstable();
        ledger.divide();
        self.wanted_bytes = wanted_bytes;
    }

    /// Notes what its data holds, and returns how many bytes it may hold now.
    pub fn update(&mut self, resident_bytes: u64) -> u64 {
        let mut ledger = self.budget.ledger();
        ledger.resident_bytes = ledger.resident_bytes - self.resident_bytes + resident_bytes;
        self.resident_bytes = resident_bytes;
        ledger.measure_if_due();
        ledger.share_bytes
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut ledger = self.budget.ledger();
        let index = ledger.position_of(self.wanted_bytes);
        ledger.wanted_bytes.remove(index);
        ledger.resident_bytes -= self.resident_bytes;
        ledger.divide();
    }
}

impl Ledger {
    /// What is not pinned for good.
    fn room_bytes(&self) -> u64 {
        self.bytes.saturating_sub(self.pinned_bytes - self.optional_bytes)
    }

    fn position_of(&self, wanted_bytes: u64) -> usize {
        self.wanted_bytes.partition_point(|&bytes| bytes < wanted_bytes)
    }

    fn pin(&mut self, bytes: u64) {
        self.pinned_bytes += bytes;
        self.resident_bytes += bytes;
        self.divide();
    }

    fn measure_if_due(&mut self) {
        let Some(last) = &self.measurement else { return };
        let has_grown = self.resident_bytes >= last.resident_bytes + MEASURING_STEP_BYTES;
        if has_grown || last.at.elapsed() >= MEASURING_INTERVAL {
            self.measure();
        }
    }

    fn measure(&mut self) {
        let Some(last) = &mut self.measurement else { return };
        last.at = Instant::now();
        last.resident_bytes = self.resident_bytes;
        let bytes = room_for_data(&last.gpu, self.resident_bytes);
        if bytes.abs_diff(self.bytes) > self.bytes / HYSTERESIS_ONE_IN {
            self.bytes = bytes;
            self.divide();
        }
    }

    /// Max-min fairness: small claims are met in full, and the large ones get equal parts of the rest.
    fn divide(&mut self) {
        let mut remaining_bytes = self.bytes.saturating_sub(self.pinned_bytes);
        let mut remaining_claims = self.wanted_bytes.len() as u64;
        for &wanted_bytes in &self.wanted_bytes {
            self.share_bytes = remaining_bytes / remaining_claims;
            if wanted_bytes >= self.share_bytes {
                break;
            }
            remaining_bytes -= wanted_bytes;
            remaining_claims -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_claims_fit_whole_and_large_ones_share_the_rest_while_they_last() {
        let budget = MemoryBudget::new(&Gpu::open(None, 0).unwrap(), Some(1000));
        let mut large = budget.claim(5000);
        assert_eq!(large.update(0), 1000);
        let small = budget.claim(100);
        assert_eq!(large.update(1000), 900);
        let medium = budget.claim(600);
        assert_eq!(large.update(900), 450);
        drop(small);
        assert_eq!(large.update(450), 500);
        drop(medium);
        assert_eq!(large.update(450), 1000);
    }

    #[test]
    fn what_is_pinned_comes_first_and_is_counted_while_it_lasts() {
        let budget = MemoryBudget::new(&Gpu::open(None, 0).unwrap(), Some(1000));
        let mut paged = budget.claim(5000);
        let pinned = budget.try_pin(700).ok().unwrap();
        assert_eq!([paged.update(250), budget.resident_bytes()], [300, 950]);
        assert_eq!(budget.try_pin(301).err().unwrap().room_bytes, 300);
        drop(pinned);
        assert_eq!([paged.update(250), budget.resident_bytes()], [1000, 250]);
    }

    #[test]
    fn what_is_optional_takes_a_third_and_gives_way() {
        let budget = MemoryBudget::new(&Gpu::open(None, 0).unwrap(), Some(900));
        let _tables = budget.try_pin_optional(300).unwrap();
        assert!(budget.try_pin_optional(1).is_none() && !budget.has_too_much_optional());
        let _volume = budget.try_pin(900).ok().unwrap();
        assert!(budget.has_too_much_optional());
    }

    #[test]
    fn a_budget_from_the_gpu_is_measured_again_as_the_data_grows() {
        let budget = MemoryBudget::new(&Gpu::open(None, 0).unwrap(), None);
        let mut claim = budget.claim(u64::MAX);
        let room_bytes = claim.update(0);
        // The GPU had far more room when it was last measured.
        budget.ledger().bytes = 10 * room_bytes;
        budget.ledger().divide();
        assert!(claim.update(MEASURING_STEP_BYTES) < 2 * room_bytes);
    }
}
