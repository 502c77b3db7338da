//! Other crates' decoders, which may panic on a damaged file.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::error::{Cause, invalid};

thread_local! {
    /// Whether a panic on this thread is going to become an error.
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Turns a panic of a decoder into an error, so that a damaged file ends no show. The panic itself is not printed.
pub(crate) fn catch_panic<T, E: From<Cause>>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                report(panic);
            }
        }));
    });

    let was_decoding = IS_DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    outcome.unwrap_or_else(|_| Err(invalid!("it cannot be decoded").into()))
}
