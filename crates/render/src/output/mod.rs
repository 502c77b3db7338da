//! A window's swap chain. A picture is put in place first and shown later, so that the barrier can come between.
//!
//! One present is outstanding at most, so no window builds up a queue. A covered window or an unplugged monitor takes
//! its pictures late or never. Such a window costs one timeout, and then misses frames until it is prompt again.

mod refresh;
mod standard;
mod swapchain;
mod waiter;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use cyclorama_site::PixelRect;
use glam::UVec2;
use wgpu::rwh::{HasDisplayHandle, HasWindowHandle};

pub use self::refresh::{CALIBRATION_FRAMES, Refresh};
use self::standard::StandardSwapchain;
use self::swapchain::{BackBuffer, PresentWait, Swapchain, SwapchainError};
use self::waiter::{Job, Present, Reply};
use crate::blit::{Blitter, Overlay};
use crate::gpu::Gpu;
use crate::picture::Picture;

/// How long a window may take from a present to the screen. This is more than two refreshes at 24 Hz, of which a
/// compositor takes one.
const TIMEOUT: Duration = Duration::from_millis(100);

/// A window, and what its desktop knows of it.
pub trait Window: HasWindowHandle + HasDisplayHandle + Send + Sync {
    /// The window's size in pixels, as it is now.
    fn size(&self) -> UVec2;
    /// Whether none of the window can be seen.
    fn is_hidden(&self) -> bool;
    /// The period that the desktop states for the window's monitor.
    fn nominal_refresh(&self) -> Option<Duration>;
    /// Whether the desktop shows only whole pictures and says when it does. If so, the wait for the refresh is not left
    /// to the driver, which would hold the GPU's queue meanwhile.
    fn paces_frames(&self) -> bool;
    /// Asks the desktop to report when the picture that is presented next is on the screen.
    fn request_feedback(&self);
    /// Waits for that report, and returns the time in it. A desktop that makes no reports returns `None` at once.
    fn await_shown(&self, timeout: Duration) -> Option<Instant>;
}

/// What a site asks of a window's swap chain.
#[derive(Debug, Clone, Copy)]
pub struct OutputOptions {
    /// Whether pictures change at the monitor's refresh.
    pub vsync: bool,
}

/// Why a window can never show a picture.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    /// The drivers do not know this kind of desktop.
    #[error("no Vulkan driver can draw on this desktop ({0})")]
    NoSurface(#[from] wgpu::CreateSurfaceError),
    /// The GPU is not connected to the window's desktop.
    #[error("{gpu} cannot show pictures on this desktop; name another \"gpu\"")]
    CannotPresent {
        /// The GPU's name.
        gpu: String,
    },
}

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
    options: OutputOptions,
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
}

impl Output {
    /// Makes the window's surface. The swap chain follows with the first picture.
    pub fn new(gpu: &Gpu, window: Arc<dyn Window>, options: OutputOptions) -> Result<Self, OutputError> {
        let swapchain = StandardSwapchain::new(gpu, window.clone(), options)?;
        let present_wait = gpu.present_wait().filter(|_| !window.paces_frames()).map(PresentWait);
        let has_present_wait = present_wait.is_some();
        let (jobs, replies) = waiter::spawn(window.clone(), present_wait);
        Ok(Self {
            window,
            options,
            blitter: Blitter::new(gpu, swapchain.format()),
            has_present_wait,
            jobs,
            replies,
            swapchain: Some(Box::new(swapchain)),
            configured_size: None,
            was_optimal: false,
            back_buffer: None,
            is_staged: false,
            deadline: Instant::now(),
            is_slow: false,
            presents: 0,
        })
    }

    /// Records `picture`, stretched over the window. A window that is hidden gets nothing.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, picture: &Picture) {
        self.is_staged = false;
        let size = self.window.size();
        if size.min_element() == 0 || self.window.is_hidden() {
            return;
        }
        self.acquire(size);
        if let Some(back_buffer) = self.back_buffer.as_ref().filter(|_| self.configured_size == Some(size)) {
            self.blitter.blit(encoder, &back_buffer.view, &[(PixelRect::whole(size), Overlay::Picture(picture))]);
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
        if self.options.vsync && !self.has_present_wait {
            self.window.request_feedback();
        }
        swapchain.present(self.presents);

        let (sender, on_screen) = channel();
        let present = self.options.vsync.then_some(Present { id: self.presents, on_screen: sender });
        self.start(Job { swapchain, present });
        self.options.vsync.then_some(PendingPresent { on_screen, deadline: self.deadline })
    }

    /// Tries to get a back buffer of this size.
    fn acquire(&mut self, size: UVec2) {
        let has_image = |output: &Self| output.back_buffer.is_some() && output.configured_size == Some(size);
        let is_settled = |output: &Self| has_image(output) || output.swapchain.is_some();
        self.receive_until(is_settled);
        if has_image(self) {
            return;
        }
        let Some(mut swapchain) = self.swapchain.take() else { return };
        if self.configured_size != Some(size) {
            self.back_buffer = None;
            self.was_optimal = false;
            self.configured_size = swapchain.configure(size).ok().map(|()| size);
        }
        if self.configured_size.is_none() {
            self.swapchain = Some(swapchain);
            return;
        }
        self.start(Job { swapchain, present: None });
        self.receive_until(is_settled);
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
                }
                Err(_) => return,
            }
        }
    }

    fn on_acquired(&mut self, image: Result<BackBuffer, SwapchainError>) {
        match image {
            Ok(image) if self.was_optimal && !image.is_optimal => self.configured_size = None,
            Ok(image) => {
                self.was_optimal = image.is_optimal;
                self.back_buffer = Some(image);
            }
            Err(SwapchainError::Timeout) => {}
            Err(_) => self.configured_size = None,
        }
    }
}
