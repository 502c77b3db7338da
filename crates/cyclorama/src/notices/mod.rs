//! What the operator's display shows besides the scene: short notices, and the list of keys.

mod keys;
mod notifier;

pub(crate) use self::keys::KeyList;
pub(crate) use self::notifier::Notifier;
