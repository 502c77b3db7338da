//! The node. [`machine`] decides, [`renderer`] does the work, and [`driver`] joins the two to the links of a real
//! [`process`].

mod card;
mod displays;
mod driver;
mod exit;
mod joiner;
pub(crate) mod machine;
pub(crate) mod pixels;
mod process;
pub(crate) mod renderer;
mod thumbnails;
mod views;
mod watchdog;
mod windows;

pub(crate) use self::process::run;
pub(crate) use self::windows::Surfaces;
