//! Links: ordered CBOR messages between two processes, each of which learns of the other's death. One process opens a
//! [`Listener`], and the other [`dial`]s it.
//!
//! Callbacks run on Zenoh's threads, and must only enqueue.
//!
//! These are the keys on the wire. Other releases and the Python package use them too, so they cannot change.
//!
//! | Key | Carries |
//! |---|---|
//! | `door/VERSION/TOKEN` | The listener's liveliness |
//! | `caller/ID` | A caller's liveliness |
//! | `in/ID` | A caller's messages to the listener |
//! | `out/ID/TOKEN` | The listener's messages to a caller |
//! | `proof` | The query by which a caller checks the listener's certificate |

mod caller;
mod endpoint;
mod listener;
mod messages;
mod persistent;
mod probe;
mod proof;
mod session;
mod settings;

pub(crate) use self::caller::{DialOptions, dial, dial_member, dial_node};
pub(crate) use self::endpoint::{Endpoint, ListenerAddress};
pub(crate) use self::listener::{Listener, on_free_port};
pub(crate) use self::messages::{Link, LinkEvent, encode};
pub(crate) use self::persistent::PersistentListener;
