//! How the console controls a show that it started.
//!
//! The show's standard input is one end of a socket pair, and the console holds the other. Both are always the same
//! build, so the messages may change freely.

mod connection;
mod log;
mod messages;

pub(crate) use self::connection::{ConsoleConnection, forward_log, report_ending};
pub use self::log::{LogLevel, LogRecord};
pub use self::messages::{
    Controls, Ending, FromShow, Health, Load, Navigation, NodeStatus, OPTION, Pace, Request, Status, receive, send,
};
pub use crate::options::{Balancer, NavigationMode};
pub use crate::pattern::Pattern;
