//! Reading and replacing users' files. A read never waits for a pipe, a write never leaves half a file, and no output
//! takes the place of an input.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod alike;
mod identity;
mod joined;
mod message;
pub mod numbered;
mod output;
mod read;
mod replace;
mod stream;

pub use alike::find_alike;
pub use identity::{note_input, resolve, same_file};
pub use joined::JoinedFiles;
pub use message::{with_plain_quotes, without_error_numbers};
pub use output::{OutputKind, check_folder};
pub use read::{InputFile, open, read, read_text, text};
pub use replace::{create, replace};
pub use stream::{is_stream, open_stream};
