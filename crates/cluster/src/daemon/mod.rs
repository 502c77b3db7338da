//! The daemon: it starts and stops what its host allows, keeps their logs, and runs the nodes of shows.

mod buffers;
mod files;
mod health;
mod login;
mod logs;
mod messages;
mod programs;
mod server;
mod shows;

pub use self::buffers::BufferSetting;
pub use self::files::make_private_folder;
pub use self::health::measure;
pub use self::login::Login;
pub(crate) use self::messages::{
    CHUNK_BYTES, Chunk, FromDaemon, ShowRequest, StreamRequest, ToDaemon, dial, dial_stream,
};
pub use self::server::{Options, serve};
pub use crate::hub::{Health, LinkMeasurement};
