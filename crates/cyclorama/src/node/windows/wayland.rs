//! Speaking Wayland protocols that winit does not, on winit's own connection.

use wayland_client::backend::{Backend, ObjectId};
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Proxy};
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle};
use winit::window::Window;

use crate::Error;

/// The connection and the surface of a window, or `None` on other desktops.
///
/// # Safety
///
/// Neither may be used once the window has been closed.
pub(super) unsafe fn surface_of(window: &Window) -> Result<Option<(Connection, WlSurface)>, Error> {
    let (RawDisplayHandle::Wayland(display), RawWindowHandle::Wayland(surface)) =
        (window.display_handle()?.as_raw(), window.window_handle()?.as_raw())
    else {
        return Ok(None);
    };
    // SAFETY: both pointers are winit's live objects of these kinds. A foreign display is not closed on dropping.
    let (backend, surface) = unsafe {
        let surface = ObjectId::from_ptr(WlSurface::interface(), surface.surface.as_ptr().cast())?;
        (Backend::from_foreign_display(display.display.as_ptr().cast()), surface)
    };
    let connection = Connection::from_backend(backend);
    let surface = WlSurface::from_id(&connection, surface)?;
    Ok(Some((connection, surface)))
}
