//! The swap chains of a node's windows. They outlast a show whose coordinator is lost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclorama_gpu::{Gpu, Picture};
use cyclorama_output::{CALIBRATION_FRAMES, Inset, Output, PendingPresent, Window};
use cyclorama_site::Site;
use glam::UVec2;

use super::display_window::DisplayWindow;
use crate::error::Error;

/// What the windows report, on any thread.
pub(crate) enum SurfaceEvent {
    /// Every window of the node is done with a frame. This follows each [`Surfaces::present`], once and soon.
    Shown(u64, Vec<Shown>),
    /// A window shows nothing or shows it wrongly, for this reason. Each cause is reported once.
    Trouble(String),
}

/// When a frame reached one display's screen. A window that is hidden, or that has no refresh to wait for, has none.
pub(crate) struct Shown {
    pub at: Instant,
    /// The time between two refreshes of its monitor.
    pub refresh: Duration,
}

#[derive(Default)]
pub(crate) struct Surfaces {
    surfaces: Vec<Surface>,
    reporter: Option<Reporter>,
    /// Every trouble so far, so that each is reported once to each coordinator.
    troubles: Vec<String>,
}

struct Surface {
    /// The display's name.
    name: String,
    window: Arc<DisplayWindow>,
    output: Output,
}

struct Reporter {
    on_event: Arc<dyn Fn(SurfaceEvent) + Send + Sync>,
    /// Takes a frame's presents to the thread that waits for them.
    frames: flume::Sender<(u64, Vec<PendingPresent>)>,
}

impl Surfaces {
    /// Makes the swap chains, and measures the monitors with a few black frames.
    pub(in crate::node) fn new(gpu: &Gpu, windows: &[Arc<DisplayWindow>], site: &Site) -> Result<Self, Error> {
        let mut surfaces = Self::default();
        for window in windows {
            let display = &site.displays[window.display];
            let output = Output::new(gpu, window.clone())
                .map_err(|error| format!("display \"{}\" cannot be shown: {error}", display.name))?;
            surfaces.surfaces.push(Surface { name: display.name.clone(), window: window.clone(), output });
        }
        // A window that has joined the present barrier would hold all others up while its node loads.
        if site.vsync && !site.present_barrier && !windows.is_empty() {
            for _ in 0..CALIBRATION_FRAMES {
                surfaces.show_black(gpu);
            }
        }
        Ok(surfaces)
    }

    /// Sends the troubles so far and all later events to `on_event`, which only enqueues them.
    pub fn report_to(&mut self, on_event: impl Fn(SurfaceEvent) + Send + Sync + 'static) {
        for trouble in &self.troubles {
            on_event(SurfaceEvent::Trouble(trouble.clone()));
        }
        let on_event = Arc::new(on_event);
        let (frames, presented) = flume::unbounded();
        self.reporter = Some(Reporter { on_event: on_event.clone(), frames });
        if !self.surfaces.is_empty() {
            std::thread::spawn(move || {
                for (frame, presents) in presented {
                    on_event(SurfaceEvent::Shown(frame, await_shown(presents)));
                }
            });
        }
    }

    /// The size of a display's window, which is zero if it has none.
    pub fn size_of(&self, display: usize) -> UVec2 {
        let surface = self.surfaces.iter().find(|surface| surface.window.display == display);
        surface.map_or(UVec2::ZERO, |surface| surface.window.size())
    }

    /// Records the copy of a display's picture to its window, if it has one. The insets go over it there.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, display: usize, picture: &Picture, insets: &[Inset]) {
        for surface in self.surfaces.iter_mut().filter(|surface| surface.window.display == display) {
            surface.output.stage(encoder, picture, insets);
        }
    }

    /// Shows what was staged and submitted.
    pub fn present(&mut self, frame: u64) {
        let presents = self.present_staged();
        let Some(reporter) = &self.reporter else { return };
        if presents.is_empty() {
            (reporter.on_event)(SurfaceEvent::Shown(frame, Vec::new()));
        } else {
            reporter.frames.send((frame, presents)).ok();
        }
    }

    /// Makes all windows black, and waits until they are.
    pub fn show_black(&mut self, gpu: &Gpu) {
        let black = Picture::new(gpu, UVec2::ONE);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        for surface in &mut self.surfaces {
            surface.output.stage(&mut encoder, &black, &[]);
        }
        gpu.queue.submit([encoder.finish()]);
        await_shown(self.present_staged());
    }

    fn present_staged(&mut self) -> Vec<PendingPresent> {
        let presents = self.surfaces.iter_mut().filter_map(|surface| surface.output.present()).collect();
        self.report_troubles();
        presents
    }

    fn report_troubles(&mut self) {
        for Surface { name, window, output } in &mut self.surfaces {
            let of_output = output.take_troubles().into_iter().map(|trouble| trouble.to_string());
            let of_window = window.take_troubles().into_iter().map(|trouble| trouble.to_string());
            for cause in of_output.chain(of_window) {
                let trouble = format!("display \"{name}\" {cause}");
                if self.troubles.contains(&trouble) {
                    continue;
                }
                if let Some(reporter) = &self.reporter {
                    (reporter.on_event)(SurfaceEvent::Trouble(trouble.clone()));
                }
                self.troubles.push(trouble);
            }
        }
    }
}

fn await_shown(presents: Vec<PendingPresent>) -> Vec<Shown> {
    let refreshes = presents.into_iter().filter_map(PendingPresent::wait);
    refreshes.map(|refresh| Shown { at: refresh.at, refresh: refresh.period }).collect()
}
