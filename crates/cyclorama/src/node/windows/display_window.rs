//! A display's window, as the threads that draw and present know it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cyclorama_output::OutputOptions;
use glam::UVec2;
use winit::event::WindowEvent;
use winit::raw_window_handle::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, RawWindowHandle, WindowHandle,
};
use winit::window::Window;

use super::feedback::{self, Feedback};
use super::placement::Misplacement;

pub(crate) struct DisplayWindow {
    pub display: usize,
    pub winit: Arc<Window>,
    options: OutputOptions,
    state: Mutex<State>,
    /// The desktop's reports are opened with the first request, since most drivers make them needless.
    feedback: Mutex<Option<Option<Box<dyn Feedback>>>>,
}

/// What the main thread has last heard of the window. Asking the desktop in every frame would take a round trip.
struct State {
    size: UVec2,
    is_occluded: bool,
    is_unplugged: bool,
    /// The troubles that have not been taken yet.
    troubles: Vec<Misplacement>,
}

impl DisplayWindow {
    pub(super) fn new(display: usize, window: Window, options: OutputOptions) -> Self {
        let size = UVec2::from_array(window.inner_size().into());
        let state = State { size, is_occluded: false, is_unplugged: false, troubles: Vec::new() };
        Self { display, winit: Arc::new(window), options, state: Mutex::new(state), feedback: Mutex::new(None) }
    }

    pub(super) fn on_event(&self, event: &WindowEvent) {
        match event {
            WindowEvent::Occluded(is_occluded) => self.state().is_occluded = *is_occluded,
            WindowEvent::Resized(_) | WindowEvent::ScaleFactorChanged { .. } => self.update_size(),
            _ => {}
        }
    }

    /// On Wayland no event follows a change of size that the window has asked for.
    pub(super) fn update_size(&self) {
        let size = UVec2::from_array(self.winit.inner_size().into());
        self.state().size = size;
    }

    pub(super) fn set_unplugged(&self, is_unplugged: bool) {
        self.state().is_unplugged = is_unplugged;
    }

    pub(super) fn report(&self, trouble: Misplacement) {
        self.state().troubles.push(trouble);
    }

    pub(super) fn take_troubles(&self) -> Vec<Misplacement> {
        std::mem::take(&mut self.state().troubles)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A desktop that fails to answer is not asked again. If it has ended, that is reported by itself.
    fn with_feedback<T>(&self, ask: impl FnOnce(&mut dyn Feedback) -> Result<T, crate::Error>) -> Option<T> {
        let complain = |error| tracing::warn!("the desktop does not say when pictures are shown: {error}");
        let mut opened = self.feedback.lock().unwrap_or_else(PoisonError::into_inner);
        let feedback = opened.get_or_insert_with(|| feedback::open(&self.winit).map_err(complain).ok().flatten());
        let answer = ask(feedback.as_deref_mut()?);
        if answer.is_err() {
            *feedback = None;
        }
        answer.ok()
    }
}

impl cyclorama_output::Window for DisplayWindow {
    fn options(&self) -> OutputOptions {
        self.options
    }

    fn size(&self) -> UVec2 {
        self.state().size
    }

    fn is_hidden(&self) -> bool {
        let state = self.state();
        state.is_occluded || state.is_unplugged
    }

    fn nominal_refresh(&self) -> Option<Duration> {
        let millihertz = self.winit.current_monitor()?.refresh_rate_millihertz()?;
        Duration::from_secs(1000).checked_div(millihertz)
    }

    fn paces_frames(&self) -> bool {
        self.winit.window_handle().is_ok_and(|handle| matches!(handle.as_raw(), RawWindowHandle::Wayland(_)))
    }

    fn request_feedback(&self) {
        self.with_feedback(|feedback| feedback.request());
    }

    fn await_shown(&self, timeout: Duration) -> Option<Instant> {
        self.with_feedback(|feedback| feedback.wait(Instant::now() + timeout))?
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
