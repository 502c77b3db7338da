//! Following the monitor that a window fills, as it is unplugged, plugged in again, moved or given another mode.
//!
//! A monitor is known again by its name, since numbers shift when one is unplugged.

use std::sync::Arc;

use glam::{IVec2, UVec2};
use winit::event_loop::ActiveEventLoop;
use winit::monitor::MonitorHandle;
use winit::window::{Fullscreen, Window};
use x11rb::connection::Connection;
use x11rb::protocol::randr::{ConnectionExt as _, NotifyMask};
use x11rb::protocol::xproto::{self, ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask};
use x11rb::rust_connection::RustConnection;

use super::x11;
use crate::Error;

pub(super) trait MonitorFollower {
    /// Has the window fill its monitor anew if that has returned or changed. Returns whether the monitor is there.
    fn follow(&mut self, desktop: &ActiveEventLoop) -> Result<bool, Error>;
}

/// The window fills `monitor` already.
pub(super) fn follower(window: &Arc<Window>, monitor: &MonitorHandle) -> Result<Box<dyn MonitorFollower>, Error> {
    let name = monitor.name();
    let Some(id) = x11::id_of(window) else {
        return Ok(Box::new(OnWayland { window: window.clone(), name, monitor: monitor.clone() }));
    };
    let (server, screen) = RustConnection::connect(None)?;
    let root = server.setup().roots[screen].root;
    server.randr_select_input(root, NotifyMask::SCREEN_CHANGE | NotifyMask::CRTC_CHANGE)?.check()?;
    let mut follower = OnX11 { server, root, window: id, name: name.unwrap_or_default(), area: None };
    follower.area = follower.find_area()?;
    Ok(Box::new(follower))
}

struct OnWayland {
    window: Arc<Window>,
    name: Option<String>,
    monitor: MonitorHandle,
}

impl MonitorFollower for OnWayland {
    /// A monitor that returns has a new handle. The compositor itself follows a change of mode.
    fn follow(&mut self, desktop: &ActiveEventLoop) -> Result<bool, Error> {
        if desktop.available_monitors().any(|monitor| monitor == self.monitor) {
            return Ok(true);
        }
        let Some(returned) = desktop.available_monitors().find(|monitor| monitor.name() == self.name) else {
            return Ok(false);
        };
        self.window.set_fullscreen(Some(Fullscreen::Borderless(Some(returned.clone()))));
        self.monitor = returned;
        Ok(true)
    }
}

/// On X11, winit lists the monitors once and does not hear of changes, so the server is asked directly.
struct OnX11 {
    server: RustConnection,
    root: xproto::Window,
    window: xproto::Window,
    name: String,
    area: Option<Area>,
}

/// A monitor's pixels on the X screen.
#[derive(Clone, Copy, PartialEq)]
struct Area {
    position: IVec2,
    size: UVec2,
}

impl MonitorFollower for OnX11 {
    fn follow(&mut self, _: &ActiveEventLoop) -> Result<bool, Error> {
        let mut has_news = false;
        while self.server.poll_for_event()?.is_some() {
            has_news = true;
        }
        let area = if has_news { self.find_area()? } else { self.area };
        if area != self.area {
            self.area = area;
            match area {
                Some(area) => self.fill(area)?,
                // A window manager would move the window over another display.
                None => self.server.unmap_window(self.window)?.ignore_error(),
            }
            self.server.flush()?;
        }
        Ok(area.is_some())
    }
}

impl OnX11 {
    /// An output counts while it is driven. Extenders often make a working projector seem disconnected.
    fn find_area(&self) -> Result<Option<Area>, Error> {
        let screen = self.server.randr_get_screen_resources_current(self.root)?.reply()?;
        for output in screen.outputs {
            let output = self.server.randr_get_output_info(output, x11rb::CURRENT_TIME)?.reply()?;
            if output.name == self.name.as_bytes() && output.crtc != x11rb::NONE {
                let crtc = self.server.randr_get_crtc_info(output.crtc, x11rb::CURRENT_TIME)?.reply()?;
                let position = IVec2::new(crtc.x.into(), crtc.y.into());
                let size = UVec2::new(crtc.width.into(), crtc.height.into());
                return Ok((size.min_element() > 0).then_some(Area { position, size }));
            }
        }
        Ok(None)
    }

    /// A window manager gives a full-screen window the monitor that it is on, so the window is moved there first.
    fn fill(&self, Area { position, size }: Area) -> Result<(), Error> {
        let place = ConfigureWindowAux::new().x(position.x).y(position.y).width(size.x).height(size.y);
        self.server.map_window(self.window)?;
        self.set_fullscreen(false)?;
        self.server.configure_window(self.window, &place)?;
        self.set_fullscreen(true)
    }

    fn set_fullscreen(&self, is_fullscreen: bool) -> Result<(), Error> {
        const FROM_APPLICATION: u32 = 1;
        let state = self.server.intern_atom(false, b"_NET_WM_STATE")?.reply()?.atom;
        let fullscreen = self.server.intern_atom(false, b"_NET_WM_STATE_FULLSCREEN")?.reply()?.atom;
        let words = [u32::from(is_fullscreen), fullscreen, 0, FROM_APPLICATION, 0];
        let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        self.server.send_event(false, self.root, to_manager, ClientMessageEvent::new(32, self.window, state, words))?;
        Ok(())
    }
}
