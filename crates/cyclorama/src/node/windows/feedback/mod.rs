//! Asking the desktop when a picture reached the screen, for drivers that cannot say.

mod wayland;
mod x11;

use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use winit::window::Window;

use crate::Error;

/// A report is read soon after its refresh. One that seems older than this is from another machine's clock.
const OLDEST_REPORT: Duration = Duration::from_secs(1);

/// A desktop's reports on one window.
pub(super) trait Feedback: Send {
    /// Asks for a report on the picture that is presented next.
    fn request(&mut self) -> Result<(), Error>;

    /// Returns when that picture reached the screen, or `None` if it has not by the deadline, or never will.
    fn wait(&mut self, deadline: Instant) -> Result<Option<Instant>, Error>;
}

/// Returns `None` if the window's desktop makes no reports.
pub(super) fn open(window: &Arc<Window>) -> Result<Option<Box<dyn Feedback>>, Error> {
    Ok(match super::x11::id_of(window) {
        Some(id) => x11::PresentEvents::open(id)?.map(|events| Box::new(events) as _),
        None => wayland::Presentation::open(window.clone())?.map(|presentation| Box::new(presentation) as _),
    })
}

/// Waits until there is something to read, or until a signal comes. Returns false once the deadline has passed.
fn await_input(socket: BorrowedFd<'_>, deadline: Instant) -> bool {
    let Some(remaining) = deadline.checked_duration_since(Instant::now()) else { return false };
    let mut wanted = libc::pollfd { fd: socket.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one entry, whose file is open.
    unsafe { libc::poll(&mut wanted, 1, remaining.as_micros().div_ceil(1000) as i32) != 0 }
}

/// The instant at which one of the system's clocks showed `time`, a moment ago.
fn instant_of(clock: libc::clockid_t, time: Duration) -> Instant {
    let mut reading = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to one time. An unknown clock leaves it at zero.
    unsafe { libc::clock_gettime(clock, &mut reading) };
    let now = Instant::now();
    let age = Duration::new(reading.tv_sec as u64, reading.tv_nsec as u32).checked_sub(time);
    age.filter(|&age| age < OLDEST_REPORT).and_then(|age| now.checked_sub(age)).unwrap_or(now)
}
