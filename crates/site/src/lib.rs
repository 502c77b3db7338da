//! The installation: its site file, and the views that its displays need. No GPU, no network.
//!
//! Metres and degrees; X right, Y up, -Z ahead; pixels from the top left.

mod error;
mod file;
mod layout;
mod rect;
mod screen;
mod site;
mod view;

pub use error::SiteError;
pub use rect::PixelRect;
pub use screen::Screen;
pub use site::{Display, Eye, Latency, MAX_NODES, MAX_SIDE, Node, Projection, Site, Viewer, Viewport, Window};
pub use view::{Detail, SiteView, Stage, View};
