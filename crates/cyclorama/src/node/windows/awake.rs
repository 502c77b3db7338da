//! Holding the screen saver off, for as long as the process lives.

use std::sync::Once;
use std::time::Duration;

use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_registry::{Event, WlRegistry};
use wayland_client::{Connection, Dispatch, QueueHandle, delegate_noop};
use wayland_protocols::wp::idle_inhibit::zv1::client::zwp_idle_inhibit_manager_v1::ZwpIdleInhibitManagerV1;
use wayland_protocols::wp::idle_inhibit::zv1::client::zwp_idle_inhibitor_v1::ZwpIdleInhibitorV1;
use winit::window::Window;
use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{ConnectionExt, ScreenSaver};

use super::wayland::surface_of;
use crate::Error;

/// Desktops wait a minute at the least.
const NUDGE_EVERY: Duration = Duration::from_secs(20);

/// The window must stay open until the process ends.
pub(super) fn keep(window: &Window) -> Result<(), Error> {
    // SAFETY: all that is made of the connection and the surface here is dropped or forgotten before this returns.
    let Some((connection, surface)) = (unsafe { surface_of(window) })? else {
        static X11: Once = Once::new();
        X11.call_once(|| drop(std::thread::spawn(|| nudge().map_err(complain))));
        return Ok(());
    };
    let (globals, queue) = registry_queue_init::<Deaf>(&connection)?;
    let manager = globals.bind::<ZwpIdleInhibitManagerV1, _, _>(&queue.handle(), 1..=1, ());
    let manager = manager.map_err(|_| "this Wayland desktop lacks the idle-inhibit protocol")?;
    manager.create_inhibitor(&surface, &queue.handle(), ());
    connection.flush()?;
    std::mem::forget((connection, queue, globals));
    Ok(())
}

pub(super) fn complain(cause: Error) {
    tracing::warn!("cannot hold the screen saver off: {cause}");
}

/// This also restarts the monitors' timer for sleeping.
fn nudge() -> Result<(), Error> {
    let (server, _) = x11rb::connect(None)?;
    loop {
        server.force_screen_saver(ScreenSaver::RESET)?;
        server.flush()?;
        std::thread::sleep(NUDGE_EVERY);
    }
}

struct Deaf;

impl Dispatch<WlRegistry, GlobalListContents> for Deaf {
    fn event(_: &mut Self, _: &WlRegistry, _: Event, _: &GlobalListContents, _: &Connection, _: &QueueHandle<Self>) {}
}

delegate_noop!(Deaf: ZwpIdleInhibitManagerV1);
delegate_noop!(Deaf: ZwpIdleInhibitorV1);
