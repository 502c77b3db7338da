//! The way from any part of the coordinator to the notice on the operator's display.

use std::sync::{Arc, Mutex, PoisonError};

/// Takes notices from any thread. Clones share the latest one.
#[derive(Debug, Clone, Default)]
pub(crate) struct Notifier(Arc<Mutex<Option<String>>>);

impl Notifier {
    /// Shows a few words for a moment, in place of any earlier notice.
    pub fn notify(&self, text: impl Into<String>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(text.into());
    }

    /// The latest notice since the last call.
    pub fn take(&self) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
