//! Saying so when the desktop's server has ended, or was never there.
//!
//! Losing the server ends a node in many ways: Xlib exits the process, winit panics, or its loop returns an error. None
//! of them gives the cause. So a connection of our own waits for the server's end, and all those ways give it a moment
//! to report first.

use std::ffi::c_int;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fmt, thread};

use x11_dl::xlib::{Display, Xlib};
use x11rb::connection::Connection;

/// A server that ends closes all of its connections well within this time.
const GRACE: Duration = Duration::from_millis(300);

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// A display server, by the name that the environment gives it.
pub(super) enum Server {
    Wayland(String),
    X(String),
}

impl Server {
    /// The one that winit chooses.
    pub fn named() -> Option<Self> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        variable("WAYLAND_DISPLAY").map(Self::Wayland).or_else(|| variable("DISPLAY").map(Self::X))
    }

    /// Calls `report`, which must end the process, on another thread when the server has ended. Returns whether the
    /// server answers.
    pub fn watch(&self, report: impl FnOnce(String) + Send + 'static) -> bool {
        let Some(wait_for_end) = self.connect() else { return false };
        let cause = format!("{self} has ended, and its windows with it; start the desktop again, and read its log");
        thread::spawn(move || {
            wait_for_end();
            HAS_ENDED.store(true, Ordering::Relaxed);
            report(cause);
        });

        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            defer_to_watcher();
            report_panic(panic);
        }));
        if let Self::X(_) = self
            && let Ok(xlib) = Xlib::open()
        {
            // SAFETY: x11-dl never unloads the library. The handler lives as long as the process, and calls nothing of it.
            unsafe { (xlib.XSetIOErrorHandler)(Some(on_broken_connection)) };
        }
        true
    }

    /// Returns what blocks until the connection breaks.
    fn connect(&self) -> Option<Box<dyn FnOnce() + Send>> {
        match self {
            Self::Wayland(socket) => {
                let folder = PathBuf::from(env::var_os("XDG_RUNTIME_DIR").unwrap_or_default());
                let mut stream = UnixStream::connect(folder.join(socket)).ok()?;
                Some(Box::new(move || drop(stream.read_to_end(&mut Vec::new()))))
            }
            Self::X(display) => {
                let (connection, _) = x11rb::connect(Some(display)).ok()?;
                Some(Box::new(move || while connection.wait_for_event().is_ok() {}))
            }
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wayland(socket) => write!(out, "the Wayland compositor at WAYLAND_DISPLAY={socket}"),
            Self::X(display) => write!(out, "the X server at DISPLAY={display}"),
        }
    }
}

/// Xlib exits when this returns. An exit handler would come too late, since those of the driver run before it, and free what
/// other threads still draw with.
extern "C" fn on_broken_connection(_: *mut Display) -> c_int {
    defer_to_watcher();
    tracing::error!("the connection to the X server has broken");
    crate::stderr::flush();
    0
}

/// Call it before a failure is reported. If the server has ended, it never returns, and the watcher ends the process.
pub(super) fn defer_to_watcher() {
    thread::sleep(GRACE);
    while HAS_ENDED.load(Ordering::Relaxed) {
        thread::sleep(GRACE);
    }
}

/// One of winit's errors, without the `os error at FILE.rs:LINE: ` that some begin with.
pub(super) fn cause(error: impl fmt::Display) -> String {
    let message = error.to_string();
    let after_location = message.split_once(".rs:").and_then(|(_, after)| after.split_once(": "));
    after_location.map_or(message.as_str(), |(_, cause)| cause).to_owned()
}
