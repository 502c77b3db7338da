//! The hub (Schaeffer 2002, section 7): the parameter store, the registry of running components, and messages routed
//! to them by id. Only management passes through it.

mod client;
mod discovery;
mod messages;
mod registration;
mod server;
mod store;

pub use self::client::Client;
pub use self::messages::{Component, DAEMON, Health, LinkMeasurement, Order, Outcome, Parameter, SHOW};
#[cfg(test)]
pub(crate) use self::messages::{FromHub, ToHub};
pub(crate) use self::registration::ClientSource;
pub use self::registration::{PendingOrder, Registration};
pub use self::server::serve;
