//! The node. [`machine`] decides and [`renderer`] does the work. In a real [`process`], the first runs on the thread of
//! [`driver`], which joins it to the links, and the second on the [`render_thread`].

mod card;
mod displays;
mod driver;
mod exit;
mod fade;
mod joiner;
pub(crate) mod machine;
mod panels;
mod pieces;
pub(crate) mod pixels;
mod process;
mod render_thread;
pub(crate) mod renderer;
mod screenshot;
pub(crate) mod submission;
mod thumbnails;
mod uploads;
mod views;
mod watchdog;
mod windows;

pub(crate) use self::process::run;
pub(crate) use self::watchdog::Lane;
pub(crate) use self::windows::Surfaces;
