//! A window's swap chain. A picture is put in place first and shown later, so that the barrier can come between.
//!
//! One present is outstanding at most, so no window builds up a queue. A covered window or an unplugged monitor takes
//! its pictures late or never. Such a window costs one timeout, and then misses frames until it is prompt again.

mod custom;
mod format;
mod open;
mod refresh;
mod standard;
mod swapchain;
mod trouble;
mod waiter;
mod window;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use glam::UVec2;

pub use self::open::choose_gpu_for;
pub use self::refresh::{CALIBRATION_FRAMES, Refresh};
pub use self::swapchain::SwapchainError;
use self::swapchain::{BackBuffer, Features, PresentWait, Swapchain};
pub use self::trouble::{OutputError, Trouble};
use self::waiter::{Job, LONGEST_WAIT, Present, Reply};
pub use self::window::{OutputOptions, Window};
use crate::blit::{Blitter, Inset};
use cyclorama_gpu::Gpu;
use cyclorama_gpu::Picture;

/// How long a window may take from a present to the screen. This is more than two refreshes at 24 Hz, of which a
/// compositor takes one.
const TIMEOUT: Duration = Duration::from_millis(100);
/// A window that is being moved or resized fails now and then. This many failures in a row are trouble.
const FAILURES_FOR_TROUBLE: u32 = 3;
/// Making a swap chain drains the GPU, so a window in trouble is tried only this often.
const RETRY_EVERY: Duration = Duration::from_millis(500);

/// A picture on its way to the screen.
pub struct PendingPresent {
    on_screen: Receiver<Refresh>,
    deadline: Instant,
}

impl PendingPresent {
    /// Waits until the picture is on the screen. Returns `None` if that is late, or if nothing can tell.
    pub fn wait(self) -> Option<Refresh> {
        self.on_screen.recv_timeout(self.deadline.saturating_duration_since(Instant::now())).ok()
    }
}

/// Shows pictures in one window.
pub struct Output {
    window: Arc<dyn Window>,
    vsync: bool,
    /// What the last swap chain that could be made has had.
    features: Features,
    blitter: Blitter,
    /// Whether the driver says when a picture is on the screen. Otherwise the desktop is asked.
    has_present_wait: bool,
    jobs: Sender<Job>,
    replies: Receiver<Reply>,
    /// The swap chain, unless the window's thread has it.
    swapchain: Option<Box<dyn Swapchain>>,
    /// The size that the swap chain was made for, unless it must be made anew.
    configured_size: Option<UVec2>,
    /// Whether the swap chain has ever suited its window. One that never has is not made anew for that.
    was_optimal: bool,
    back_buffer: Option<BackBuffer>,
    /// Whether the back buffer holds a picture.
    is_staged: bool,
    /// Until when the thread's job is waited for.
    deadline: Instant,
    /// Whether the thread's last job took too long, so that the next is not waited for.
    is_slow: bool,
    presents: u64,
    /// How many attempts at an image have failed in a row.
    failures: u32,
    retry_at: Instant,
    troubles: Vec<Trouble>,
}

impl Output {
    /// Makes the window's surface. The swap chain follows with the first picture. The GPU must have been
    /// [chosen](crate::choose_gpu_for) for this window.
    pub fn new(gpu: &Gpu, window: Arc<dyn Window>) -> Result<Self, OutputError> {
        let swapchain = open::open(gpu, window.clone())?;
        let present_wait = PresentWait::of(gpu).filter(|_| !window.paces_frames());
        let has_present_wait = present_wait.is_some();
        let (jobs, replies) = waiter::spawn(window.clone(), present_wait);
        Ok(Self {
            vsync: window.options().vsync,
            window,
            features: Features::default(),
            blitter: Blitter::for_target(gpu, swapchain.format()),
            has_present_wait,
            jobs,
            replies,
            swapchain: Some(swapchain),
            configured_size: None,
            was_optimal: false,
            back_buffer: None,
            is_staged: false,
            deadline: Instant::now(),
            is_slow: false,
            presents: 0,
            failures: 0,
            retry_at: Instant::now(),
            troubles: Vec::new(),
        })
    }

    /// What has gone wrong since the last call. A cause may come again and again.
    pub fn take_troubles(&mut self) -> Vec<Trouble> {
        std::mem::take(&mut self.troubles)
    }

    /// Records `picture`, stretched over the window, and `insets` over that. A window that is hidden gets nothing, unless
    /// the others wait for it.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, picture: &Picture, insets: &[Inset]) {
        self.is_staged = false;
        let size = self.window.size();
        if size.min_element() == 0 || (self.window.is_hidden() && !self.features.has_present_barrier) {
            return;
        }
        self.acquire(size);
        if let Some(back_buffer) = self.back_buffer.as_ref().filter(|_| self.configured_size == Some(size)) {
            back_buffer.fill(encoder, &self.blitter, picture, insets);
            self.is_staged = true;
        }
    }

    /// Shows the picture that [`Self::stage`] recorded, once its encoder has been submitted. Returns `None` if the
    /// window misses the picture, or does not wait for a refresh.
    pub fn present(&mut self) -> Option<PendingPresent> {
        if !std::mem::take(&mut self.is_staged) {
            return None;
        }
        self.receive_until(|output| output.swapchain.is_some());
        let mut swapchain = self.swapchain.take()?;
        self.back_buffer = None;
        self.presents += 1;
        if self.vsync && !self.has_present_wait {
            self.window.request_feedback();
        }
        swapchain.present(self.presents);

        let (sender, on_screen) = channel();
        let present = self.vsync.then_some(Present { id: self.presents, on_screen: sender });
        self.start(Job { swapchain, present });
        self.vsync.then_some(PendingPresent { on_screen, deadline: self.deadline })
    }

    /// Tries to get a back buffer of this size.
    fn acquire(&mut self, size: UVec2) {
        let has_image = |output: &Self| output.back_buffer.is_some() && output.configured_size == Some(size);
        let is_settled = |output: &Self| has_image(output) || output.swapchain.is_some();
        self.receive_until(is_settled);
        // The first try may only find out that the window has changed since the swap chain was made.
        for _ in 0..2 {
            if has_image(self) || Instant::now() < self.retry_at {
                return;
            }
            let Some(mut swapchain) = self.swapchain.take() else { return };
            if self.configured_size != Some(size) {
                self.back_buffer = None;
                self.was_optimal = false;
                match swapchain.configure(size) {
                    Ok(features) => self.on_configured(features),
                    Err(error) => {
                        self.swapchain = Some(swapchain);
                        self.on_failure(error);
                        continue;
                    }
                }
                self.configured_size = Some(size);
            }
            self.start(Job { swapchain, present: None });
            self.receive_until(is_settled);
        }
    }

    fn start(&mut self, job: Job) {
        self.deadline = Instant::now() + if self.is_slow { Duration::ZERO } else { TIMEOUT };
        self.jobs.send(job).ok();
    }

    /// Takes in the thread's replies, until `is_enough` or the job's deadline has passed.
    fn receive_until(&mut self, is_enough: impl Fn(&Self) -> bool) {
        while !is_enough(self) {
            match self.replies.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(Reply::Acquired(image)) => self.on_acquired(image),
                Ok(Reply::Done { swapchain, took }) => {
                    self.swapchain = Some(swapchain);
                    self.is_slow = took > TIMEOUT;
                    if took >= LONGEST_WAIT && !self.window.is_hidden() {
                        self.troubles.push(Trouble::Stalled);
                    }
                }
                Err(_) => return,
            }
        }
    }

    fn on_configured(&mut self, features: Features) {
        self.features = features;
        let options = self.window.options();
        if options.quad_buffer && !features.has_stereo {
            self.troubles.push(Trouble::NoQuadBuffers);
        }
        if options.present_barrier && !features.has_present_barrier {
            self.troubles.push(Trouble::NoPresentBarrier);
        }
    }

    fn on_acquired(&mut self, image: Result<BackBuffer, SwapchainError>) {
        match image {
            Ok(image) if self.was_optimal && !image.is_optimal => self.configured_size = None,
            Ok(image) => {
                self.was_optimal = image.is_optimal;
                self.back_buffer = Some(image);
                self.failures = 0;
            }
            Err(error) => self.on_failure(error),
        }
    }

    fn on_failure(&mut self, error: SwapchainError) {
        if error == SwapchainError::Timeout {
            return;
        }
        self.configured_size = None;
        self.failures += 1;
        if self.failures >= FAILURES_FOR_TROUBLE {
            self.retry_at = Instant::now() + RETRY_EVERY;
            self.troubles.push(Trouble::NoImage(error));
        }
    }
}
