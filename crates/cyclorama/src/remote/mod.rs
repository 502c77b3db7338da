//! How remote controls steer a show: the console, the command line and Python.
//!
//! A show that the console has started has one end of a socket pair for its standard input, and the console holds the
//! other. Any show that people watch, or that runs on a cluster, also has a service that others can call. Both carry the
//! same messages. The Python package sends those for cues, the blackout and the status, so these must stay.

mod attached;
mod log;
mod looks;
mod messages;
mod outbox;
mod remotes;

pub use self::attached::Attached;
pub use self::log::{LogLevel, LogRecord};
pub use self::looks::ItemLook;
pub use self::messages::{
    Call, Controls, Crashes, Ending, FromShow, Health, Load, Navigation, NodeStatus, OPTION, Outcome, Pace, Request,
    SavedViewpoint, Status, Summary, receive, send,
};
pub(crate) use self::remotes::{Received, Remotes, Reply, forward_log};
pub use crate::options::{Balancer, NavigationMode};
pub use crate::pattern::Pattern;
