//! The model of image acquisition of Heirich et al. 2002, section 3: what each way of getting depth or alpha out of a
//! GPU costs in stall and in latency.
//!
//! *Stall* is the time in each frame for which the GPU cannot draw. *Head-of-line latency* runs from the end of
//! drawing until the compositor has its first whole pixel. With cut-through that is when the last buffer starts to
//! arrive, so that buffer's own transfer is no part of it.

/// What the steps of acquisition take, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Costs {
    /// Transferring one buffer: over DVI, one refresh.
    pub transfer: f64,
    /// Copying depth into the colour buffer.
    pub copy_depth: f64,
    /// Setting colour aside.
    pub save_color: f64,
    /// Bringing it back.
    pub restore_color: f64,
    /// Blending alpha into the colour buffer.
    pub blend_alpha: f64,
    /// Handling the signal that a transfer is done.
    pub signal: f64,
}

/// What a way of acquiring costs, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Acquisition {
    /// The stall that no overlap hides.
    pub least_stall: f64,
    /// The part that runs beside the drawing of the next frame.
    pub overlapped: f64,
    /// Head-of-line latency.
    pub latency: f64,
}

impl Acquisition {
    /// The stall of a frame that takes `draw_ms` to draw: it must also wait for the last frame's acquisition to end.
    pub fn stall(&self, draw_ms: f64) -> f64 {
        self.least_stall + (self.overlapped - draw_ms).max(0.0)
    }
}

/// The part of its drawing that an application loses to `stall_ms` at a fixed frame rate.
pub fn loss(stall_ms: f64, frames_per_s: f64) -> f64 {
    (stall_ms * frames_per_s / 1e3).min(1.0)
}

impl Costs {
    /// The paper's, for 1280x1024 pixels at 60 Hz.
    pub const PAPER: Self =
        Self { transfer: 17.0, copy_depth: 2.8, save_color: 1.5, restore_color: 1.4, blend_alpha: 1.6, signal: 0.003 };

    /// Colour is transferred, and then overwritten by depth. With one depth buffer, drawing waits for both.
    pub fn depth_blocking(&self) -> Acquisition {
        let wait = self.transfer + self.copy_depth;
        Acquisition { least_stall: wait, overlapped: self.transfer, latency: wait }
    }

    /// Colour is set aside and depth copied over it; both are then transferred while the next frame is drawn.
    ///
    /// For the latency the paper lists a colour copy of 1.4 ms and a "depth copy" of 4.3 ms, which would give 24.1 ms.
    /// Its 4.3 ms are both copies together, so the colour copy is counted once here, which gives its 22.7 ms.
    pub fn depth_overlapped(&self) -> Acquisition {
        let copies = self.save_color + self.copy_depth;
        let until_color = self.signal + self.transfer + self.restore_color;
        Acquisition { least_stall: copies, overlapped: until_color + self.transfer, latency: copies + until_color }
    }

    /// Colour is transferred from the front buffer, and then alpha is blended over it. Alpha is double buffered.
    pub fn alpha_overlapped(&self) -> Acquisition {
        let until_alpha = self.signal + self.transfer + self.blend_alpha;
        Acquisition { least_stall: 0.0, overlapped: until_alpha + self.transfer, latency: until_alpha }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_papers_inputs_give_its_results() {
        let costs = Costs::PAPER;
        let (blocking, depth, alpha) = (costs.depth_blocking(), costs.depth_overlapped(), costs.alpha_overlapped());
        let results = [
            (blocking.latency, 19.8),
            (blocking.stall(33.0), 19.8),
            (depth.stall(50.0), 4.3),
            (depth.overlapped, 35.4),
            (depth.stall(0.0), 39.7),
            (depth.latency, 22.7),
            (alpha.overlapped, 35.6),
            (alpha.latency, 18.6),
            (alpha.stall(30.0), 5.6),
            (alpha.stall(40.0), 0.0),
            (100.0 * loss(1.0, 60.0), 6.0),
            (100.0 * loss(25.0, 30.0), 75.0),
        ];
        for (found, expected) in results {
            assert!((found - expected).abs() < 0.01, "{found} is not {expected}");
        }
    }
}
