//! A display's window, as the thread that draws knows it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cyclorama_render::Desktop;
use glam::UVec2;
use winit::event::WindowEvent;
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::Window;

/// A window that is told of no refresh still gets a picture this often.
const LONGEST_REFRESH: Duration = Duration::from_secs(1);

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

    /// The window's size in pixels, as it is now.
    pub(super) fn size(&self) -> UVec2 {
        UVec2::from_array(self.winit.inner_size().into())
    }

    pub(super) fn on_event(&self, event: &WindowEvent) {
        match event {
            WindowEvent::Occluded(is_hidden) => self.is_hidden.store(*is_hidden, Ordering::Relaxed),
            WindowEvent::RedrawRequested => drop(self.refreshes.0.try_send(())),
            _ => {}
        }
    }
}

impl Desktop for DisplayWindow {
    fn is_hidden(&self) -> bool {
        self.is_hidden.load(Ordering::Relaxed)
    }

    /// On Wayland, winit holds a redraw back until the compositor wants the next picture.
    fn tells_refreshes(&self) -> bool {
        self.winit.window_handle().is_ok_and(|handle| matches!(handle.as_raw(), RawWindowHandle::Wayland(_)))
    }

    fn present(&self, present: &mut dyn FnMut()) {
        self.refreshes.1.try_recv().ok();
        self.winit.pre_present_notify();
        present();
        if self.tells_refreshes() {
            self.winit.request_redraw();
        }
    }

    fn await_refresh(&self) {
        if self.tells_refreshes() {
            self.refreshes.1.recv_timeout(LONGEST_REFRESH).ok();
        }
    }
}
