//! Getting the assets of a scene's items from the coordinator to every node, while frames go on.
//!
//! An [`Asset`] is prepared on the coordinator. [`Deliveries`] then has its file hashed and sent to the hosts, announces it
//! in a frame, and waits until every node reports that it is open. Only then does an edit show it.

mod asset;
mod background;
pub(crate) mod chunks;
mod deliveries;
mod files;
mod frames;
mod report;
mod stepping;
pub(crate) mod wall;

pub(crate) use self::asset::{Asset, Readiness};
pub(crate) use self::background::beside_frames;
pub(crate) use self::deliveries::{Announcements, Deliveries, SharedAsset, open_requests};
pub use self::frames::files_of_film;
pub use self::report::LoadReport;
pub(crate) use self::report::{LoadReports, NodeLoad};
pub(crate) use self::stepping::StepEdits;
