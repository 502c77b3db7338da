//! Saying to an X server what winit does not.

use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::Window;
use x11rb::protocol::xproto::{self, AtomEnum, ConnectionExt as _, PropMode};
use x11rb::wrapper::ConnectionExt as _;

use crate::Error;

/// The server's id of a window, or `None` on other desktops.
pub(super) fn id_of(window: &Window) -> Option<xproto::Window> {
    match window.window_handle().ok()?.as_raw() {
        RawWindowHandle::Xlib(handle) => handle.window.try_into().ok(),
        _ => None,
    }
}

/// Asks a compositing window manager to let the window's pictures go straight to the screen. That saves a refresh, and
/// quad-buffer stereo and the present barrier need it.
pub(super) fn bypass_compositor(window: &Window) -> Result<(), Error> {
    const BYPASS: u32 = 1;
    let Some(id) = id_of(window) else { return Ok(()) };
    let (server, _) = x11rb::connect(None)?;
    let property = server.intern_atom(false, b"_NET_WM_BYPASS_COMPOSITOR")?.reply()?.atom;
    Ok(server.change_property32(PropMode::REPLACE, id, property, AtomEnum::CARDINAL, &[BYPASS])?.check()?)
}
