//! Sending a display's whole picture to the coordinator.

use cyclorama_cluster::Uplink;
use cyclorama_gpu::Readback;
use cyclorama_platform::{Priority, lower_thread_priority};

use crate::error::Error;
use crate::protocol::{Auxiliary, FromNode};
use crate::raster::compress;

pub(super) struct Screenshot {
    pub frame: u64,
    pub display: usize,
    pub pixels: Readback,
    pub uplink: Uplink,
}

impl Screenshot {
    pub fn send(self) -> Result<(), Error> {
        let Self { frame, display, pixels, uplink } = self;
        let pixels = compress(&pixels.to_rgb()?)?.into();
        Ok(uplink.send(&FromNode::Auxiliary(Auxiliary::Screenshot { frame, display, pixels }))?)
    }

    /// Compressing takes the time of several frames, so where people watch, a thread of its own does it.
    pub fn send_beside_frames(self) {
        std::thread::spawn(move || {
            lower_thread_priority(Priority::BelowNormal);
            if let Err(error) = self.send() {
                tracing::warn!("a screenshot cannot be sent: {error}");
            }
        });
    }
}
