//! Keeping a window where its site wants it, against window managers, changes of scale and monitors that come and go.
//!
//! Warps, blends and interleaved stereo need each of a display's pixels on the right pixel of its monitor. So a window
//! that is out of place is put back a few times, and if it stays out of place, the show says so.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::time::Duration;

use cyclorama_output::Window as _;
use cyclorama_site::Choice;
use glam::{IVec2, UVec2};
use winit::dpi::{PhysicalPosition, PhysicalSize};
use winit::event_loop::ActiveEventLoop;
use winit::monitor::MonitorHandle;
use winit::window::{Fullscreen, WindowAttributes};

use super::display_window::DisplayWindow;
use super::monitor::{self, MonitorFollower};

/// How often [`Placement::check`] is called.
pub(super) const CHECK_EVERY: Duration = Duration::from_millis(250);
/// After this many checks in a row that find a window out of place, the desktop has its way.
const MAX_CORRECTIONS: u32 = 4;

/// What is wrong with a window. Each message follows the display's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(super) enum Misplacement {
    #[error("shows nothing, because its monitor {0} is unplugged or switched off")]
    Unplugged(String),
    #[error("shows nothing, because its window is covered or minimised")]
    Hidden,
    #[error(
        "is stretched from {}x{} to {}x{} pixels, which spoils warps and interleaved stereo; check its \"size\", and \
         the desktop's mode and scale",
        wanted.x, wanted.y, actual.x, actual.y
    )]
    Stretched { wanted: UVec2, actual: UVec2 },
    #[error(
        "is at {}, {} and not at {}, {}, because the window manager keeps it there; give it a \"monitor\" instead",
        actual.x, actual.y, wanted.x, wanted.y
    )]
    Moved { wanted: IVec2, actual: IVec2 },
}

/// Where a window belongs.
pub(super) enum Place {
    /// A borderless window of the display's size has its top left here.
    At(IVec2),
    /// The window fills this monitor.
    Monitor { handle: MonitorHandle, name: String },
}

impl Place {
    pub fn on_monitor(desktop: &ActiveEventLoop, choice: &Choice) -> Result<Self, String> {
        let monitors: Vec<_> = desktop.available_monitors().collect();
        let names: Vec<_> = monitors.iter().map(|monitor| monitor.name().unwrap_or_default()).collect();
        let number = match choice {
            Choice::Number(number) => Some(*number as usize),
            Choice::Name(wanted) => names.iter().position(|name| name.eq_ignore_ascii_case(wanted)),
        };
        let missing = || format!("names monitor {choice}; counted from 0, this desktop has: {}", names.join(", "));
        let handle = number.and_then(|number| monitors.get(number)).ok_or_else(missing)?;
        Ok(Self::Monitor { handle: handle.clone(), name: handle.name().unwrap_or_default() })
    }

    /// Adds what opens the window of a display of `size` in this place.
    pub fn describe(&self, attributes: WindowAttributes, size: UVec2) -> WindowAttributes {
        match self {
            Self::At(at) => attributes
                .with_inner_size(PhysicalSize::new(size.x, size.y))
                .with_position(PhysicalPosition::new(at.x, at.y))
                .with_decorations(false)
                .with_resizable(false),
            Self::Monitor { handle, .. } => attributes
                .with_inner_size(handle.size())
                .with_position(handle.position())
                .with_fullscreen(Some(Fullscreen::Borderless(Some(handle.clone())))),
        }
    }
}

/// Watches over a window that has a place.
pub(super) struct Placement {
    window: Arc<DisplayWindow>,
    place: Place,
    /// The display's size.
    size: UVec2,
    follower: Option<Box<dyn MonitorFollower>>,
    is_unplugged: bool,
    /// How many checks in a row have found something wrong.
    failed_checks: u32,
    /// The kind of trouble that those checks have last reported.
    reported: Option<Discriminant<Misplacement>>,
}

impl Placement {
    pub fn new(window: Arc<DisplayWindow>, place: Place, size: UVec2) -> Self {
        let follower = match &place {
            Place::At(_) => None,
            Place::Monitor { handle, .. } => monitor::follower(&window.winit, handle).map_err(complain).ok(),
        };
        Self { window, place, size, follower, is_unplugged: false, failed_checks: 0, reported: None }
    }

    pub fn check(&mut self, desktop: &ActiveEventLoop) {
        self.follow_monitor(desktop);
        if self.is_unplugged {
            return;
        }
        let Some(trouble) = self.find_trouble() else {
            self.failed_checks = 0;
            return;
        };
        self.failed_checks = self.failed_checks.saturating_add(1);
        if self.failed_checks <= MAX_CORRECTIONS {
            self.reported = None;
            self.correct();
        } else if self.reported.replace(discriminant(&trouble)) != Some(discriminant(&trouble)) {
            self.window.report(trouble);
        }
    }

    fn find_trouble(&self) -> Option<Misplacement> {
        if self.window.is_hidden() || self.window.winit.is_minimized() == Some(true) {
            return Some(Misplacement::Hidden);
        }
        let size = self.window.size();
        if size != self.size {
            return Some(Misplacement::Stretched { wanted: self.size, actual: size });
        }
        // Wayland does not tell a window where it is.
        if let (Place::At(wanted), Ok(actual)) = (&self.place, self.window.winit.inner_position()) {
            let actual = IVec2::new(actual.x, actual.y);
            if actual != *wanted {
                return Some(Misplacement::Moved { wanted: *wanted, actual });
            }
        }
        None
    }

    /// Asks again for the window's place and size. A window that fills a monitor is left to the desktop.
    fn correct(&self) {
        let Place::At(at) = self.place else { return };
        let window = &self.window.winit;
        let size = PhysicalSize::new(self.size.x, self.size.y);
        // The limits are set anew, because a change of scale changes them too.
        window.set_min_inner_size(Some(size));
        window.set_max_inner_size(Some(size));
        if window.request_inner_size(size).is_some() {
            self.window.update_size();
        }
        window.set_outer_position(PhysicalPosition::new(at.x, at.y));
    }

    fn follow_monitor(&mut self, desktop: &ActiveEventLoop) {
        let (Place::Monitor { name, .. }, Some(follower)) = (&self.place, &mut self.follower) else { return };
        let Ok(is_plugged) = follower.follow(desktop).map_err(complain) else {
            self.follower = None;
            return;
        };
        if !is_plugged && !self.is_unplugged {
            self.window.report(Misplacement::Unplugged(name.clone()));
            self.failed_checks = 0;
        }
        self.is_unplugged = !is_plugged;
        self.window.set_unplugged(self.is_unplugged);
    }
}

fn complain(cause: crate::Error) {
    tracing::warn!("cannot follow the desktop's monitors: {cause}");
}
