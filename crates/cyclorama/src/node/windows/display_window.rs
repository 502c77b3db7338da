//! A display's window, as the thread that draws knows it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use glam::UVec2;
use winit::event::WindowEvent;
use winit::raw_window_handle::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, RawWindowHandle, WindowHandle,
};
use winit::window::Window;

pub(in crate::node) struct DisplayWindow {
    pub display: usize,
    pub winit: Arc<Window>,
    is_hidden: AtomicBool,
    refreshes: (flume::Sender<()>, flume::Receiver<()>),
}

impl DisplayWindow {
    pub(super) fn new(display: usize, window: Window) -> Self {
        Self { display, winit: Arc::new(window), is_hidden: false.into(), refreshes: flume::bounded(1) }
    }

    pub(super) fn on_event(&self, event: &WindowEvent) {
        match event {
            WindowEvent::Occluded(is_hidden) => self.is_hidden.store(*is_hidden, Ordering::Relaxed),
            WindowEvent::RedrawRequested => drop(self.refreshes.0.try_send(())),
            _ => {}
        }
    }
}

impl cyclorama_render::Window for DisplayWindow {
    fn size(&self) -> UVec2 {
        UVec2::from_array(self.winit.inner_size().into())
    }

    fn is_hidden(&self) -> bool {
        self.is_hidden.load(Ordering::Relaxed)
    }

    fn nominal_refresh(&self) -> Option<Duration> {
        let millihertz = self.winit.current_monitor()?.refresh_rate_millihertz()?;
        Duration::from_secs(1000).checked_div(millihertz)
    }

    /// On Wayland, winit holds a redraw back until the compositor wants the next picture.
    fn paces_frames(&self) -> bool {
        self.winit.window_handle().is_ok_and(|handle| matches!(handle.as_raw(), RawWindowHandle::Wayland(_)))
    }

    fn request_feedback(&self) {
        self.refreshes.1.try_recv().ok();
        self.winit.pre_present_notify();
    }

    fn await_shown(&self, timeout: Duration) -> Option<Instant> {
        if !self.paces_frames() {
            return None;
        }
        self.winit.request_redraw();
        self.refreshes.1.recv_timeout(timeout).ok().map(|()| Instant::now())
    }
}

impl HasWindowHandle for DisplayWindow {
    fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
        self.winit.window_handle()
    }
}

impl HasDisplayHandle for DisplayWindow {
    fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
        self.winit.display_handle()
    }
}
