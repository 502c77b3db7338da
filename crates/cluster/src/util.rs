//! Small functions that the whole crate uses.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What messages call this machine, where no daemon or certificate names it.
pub(crate) fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Returns an id that no other process has, and that none can guess.
pub(crate) fn random() -> u64 {
    getrandom::u64().expect("the system has random numbers")
}

/// Locks a mutex even after a panic, since no holder of this crate's locks leaves the data half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
