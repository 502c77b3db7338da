//! Reading and replacing users' files. A read never waits for a pipe, and a write never leaves half a file.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod message;
mod read;
mod replace;

pub use message::{with_plain_quotes, without_error_numbers};
pub use read::{open, read, read_text, text};
pub use replace::replace;
