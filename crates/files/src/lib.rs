//! Reading and replacing users' files. A read never waits for a pipe, and a write never leaves half a file.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod read;
mod replace;

pub use read::{open, read, read_text, text};
pub use replace::replace;
