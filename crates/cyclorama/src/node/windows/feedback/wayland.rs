//! Reports from a Wayland compositor: by the presentation-time protocol, or else by frame callbacks, which come about
//! once in a refresh and have no exact time.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wayland_client::backend::WaylandError;
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_callback::{self, WlCallback};
use wayland_client::protocol::wl_registry::{self, WlRegistry};
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Dispatch, EventQueue, QueueHandle};
use wayland_protocols::wp::presentation_time::client::wp_presentation::{self, WpPresentation};
use wayland_protocols::wp::presentation_time::client::wp_presentation_feedback::{self, WpPresentationFeedback};
use winit::window::Window;

use super::{Feedback, await_input, instant_of};
use crate::Error;
use crate::node::windows::wayland::surface_of;

pub(super) struct Presentation {
    queue: EventQueue<Reports>,
    reports: Reports,
    surface: WlSurface,
    protocol: Option<WpPresentation>,
    /// The window is kept open for as long as its surface is used.
    _window: Arc<Window>,
}

struct Reports {
    /// The clock that the compositor's times are on.
    clock: libc::clockid_t,
    /// The number of the last request. Reports on earlier ones are ignored.
    request: u64,
    outcome: Outcome,
}

#[derive(Clone, Copy)]
enum Outcome {
    Pending,
    Shown(Instant),
    Discarded,
}

impl Presentation {
    /// Returns `None` if the window is not on Wayland.
    pub fn open(window: Arc<Window>) -> Result<Option<Self>, Error> {
        // SAFETY: the window is kept beside all that is made of its connection and its surface.
        let Some((connection, surface)) = (unsafe { surface_of(&window) })? else { return Ok(None) };
        let (globals, queue) = registry_queue_init::<Reports>(&connection)?;
        let protocol = globals.bind(&queue.handle(), 1..=1, ()).ok();
        let reports = Reports { clock: libc::CLOCK_MONOTONIC, request: 0, outcome: Outcome::Pending };
        Ok(Some(Self { queue, reports, surface, protocol, _window: window }))
    }
}

impl Feedback for Presentation {
    /// The request applies to the surface's next commit, which the driver makes when it presents.
    fn request(&mut self) -> Result<(), Error> {
        self.reports.request += 1;
        self.reports.outcome = Outcome::Pending;
        match &self.protocol {
            Some(protocol) => drop(protocol.feedback(&self.surface, &self.queue.handle(), self.reports.request)),
            None => drop(self.surface.frame(&self.queue.handle(), self.reports.request)),
        }
        Ok(())
    }

    fn wait(&mut self, deadline: Instant) -> Result<Option<Instant>, Error> {
        loop {
            self.queue.dispatch_pending(&mut self.reports)?;
            match self.reports.outcome {
                Outcome::Pending => {}
                Outcome::Shown(at) => return Ok(Some(at)),
                Outcome::Discarded => return Ok(None),
            }
            // Other threads read this connection too. There is no guard if one of them has just queued our events.
            let Some(reader) = self.queue.prepare_read() else { continue };
            if !await_input(reader.connection_fd(), deadline) {
                return Ok(None);
            }
            match reader.read() {
                Ok(_) => {}
                Err(WaylandError::Io(error)) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl Reports {
    fn settle(&mut self, request: u64, outcome: Outcome) {
        if request == self.request {
            self.outcome = outcome;
        }
    }
}

impl Dispatch<WpPresentation, ()> for Reports {
    fn event(
        reports: &mut Self,
        _: &WpPresentation,
        event: wp_presentation::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let wp_presentation::Event::ClockId { clk_id } = event {
            reports.clock = clk_id as libc::clockid_t;
        }
    }
}

impl Dispatch<WpPresentationFeedback, u64> for Reports {
    fn event(
        reports: &mut Self,
        _: &WpPresentationFeedback,
        event: wp_presentation_feedback::Event,
        &request: &u64,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        match event {
            wp_presentation_feedback::Event::Presented { tv_sec_hi, tv_sec_lo, tv_nsec, .. } => {
                let seconds = Duration::from_secs(u64::from(tv_sec_hi) << 32 | u64::from(tv_sec_lo));
                let time = seconds.saturating_add(Duration::from_nanos(tv_nsec.into()));
                reports.settle(request, Outcome::Shown(instant_of(reports.clock, time)));
            }
            wp_presentation_feedback::Event::Discarded => reports.settle(request, Outcome::Discarded),
            _ => {}
        }
    }
}

impl Dispatch<WlCallback, u64> for Reports {
    fn event(
        reports: &mut Self,
        _: &WlCallback,
        _: wl_callback::Event,
        &request: &u64,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        reports.settle(request, Outcome::Shown(Instant::now()));
    }
}

impl Dispatch<WlRegistry, GlobalListContents> for Reports {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}
