//! The tools' commands, their state and their markup, which remote controls and show files hold.

#![allow(dead_code, reason = "no command is carried out")]

#[path = "../../crates/cyclorama/src/tools/command.rs"]
mod command;
#[path = "../../crates/cyclorama/src/tools/markup.rs"]
mod markup;
#[path = "../../crates/cyclorama/src/tools/status.rs"]
mod status;

pub use self::command::*;
pub use self::markup::*;
pub use self::status::*;
