//! The coordinator. [`machine`] decides, [`updater`] runs the application, and [`driver`] or [`simulate`] joins the two
//! to real nodes or to simulated ones.

mod console;
mod deployment;
mod driver;
mod effects;
mod frame_stats;
mod hub_client;
mod launch;
pub(crate) mod machine;
mod reporter;
mod simulate;
mod snapshots;
mod split;
mod updater;

pub(crate) use self::launch::run;
