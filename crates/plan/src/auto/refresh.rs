//! How long a frame's work may take if the frame is to make the displays' next refresh.

/// The most of a refresh that a node's work may take. The rest is for the barrier, for presenting and for noise.
const LARGEST_PART: f64 = 0.9;
/// A node that takes less than this part of a refresh is not what makes frames miss it.
const SMALLEST_PART: f64 = 0.5;
/// Help brings a node down to this part of the limit.
const AIM: f64 = 0.85;
/// The limit is lowered when this many of the last eight frames have missed the refresh although they kept to it.
const MISSES: u32 = 4;
/// It is then set to this part of what those frames took.
const LOWERING: f64 = 0.95;
/// What is left of a lowering after a frame: it halves in some 1,400 frames.
const FADING: f64 = 0.9995;

/// For how many refreshes a frame stayed on the displays.
pub(super) fn refreshes(frame_ms: f64, refresh_ms: f64) -> f64 {
    (frame_ms / refresh_ms).round().max(1.0)
}

/// The time that a frame's work has, from its plan until every display's picture is made.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    /// A node that takes longer would miss the refresh.
    pub limit_ms: f64,
}

impl Budget {
    /// The time to which help brings a node that would miss the refresh.
    pub fn aim_ms(self) -> f64 {
        AIM * self.limit_ms
    }

    /// Whether a node that would take `own_ms` alone needs help. Help ends only well below the limit at which it
    /// starts, so that it does not come and go with the noise.
    pub fn is_late(self, own_ms: f64, is_helped: bool) -> bool {
        own_ms > if is_helped { self.aim_ms() } else { self.limit_ms }
    }
}

/// Learns how much of a refresh is left for a frame's work.
#[derive(Default)]
pub(super) struct Allowance {
    /// How far below [`LARGEST_PART`] the limit lies.
    lowering: f64,
    /// A bit for each of the last frames, which is set if it kept to the limit and missed the refresh.
    misses: u8,
}

impl Allowance {
    pub fn budget(&self, refresh_ms: f64) -> Budget {
        Budget { limit_ms: (LARGEST_PART - self.lowering) * refresh_ms }
    }

    /// Takes in a frame whose work took `work_ms`.
    pub fn observe(&mut self, refresh_ms: f64, work_ms: f64, frame_ms: f64) {
        let part = work_ms / refresh_ms;
        let should_have_made_it = (SMALLEST_PART..=LARGEST_PART - self.lowering).contains(&part);
        let is_miss = should_have_made_it && refreshes(frame_ms, refresh_ms) > 1.0;
        self.misses = self.misses << 1 | u8::from(is_miss);
        self.lowering *= FADING;
        if self.misses.count_ones() >= MISSES {
            self.misses = 0;
            self.lowering = LARGEST_PART - (LOWERING * part).max(SMALLEST_PART);
        }
    }
}
