//! The simulated application. Its world is a number into which each step is hashed, so any missed, repeated or
//! reordered step shows.

use std::sync::LazyLock;

use cyclorama_plan::Quality;
use cyclorama_site::Effects;
use glam::DAffine3;
use serde_bytes::ByteBuf;

use super::scenario::Scenario;
use crate::coordinator::machine::UpdateRequest;
use crate::protocol::{FrameState, SharedBytes, Snapshot};

pub(super) const LARGE_STATE_BYTES: usize = 8 << 20;

pub(super) fn mix(a: u64, b: u64) -> u64 {
    (a.rotate_left(23) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1)
}

/// The number with which a state or a checkpoint begins.
pub(super) fn number_in(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*bytes.first_chunk().unwrap())
}

fn bytes_of(number: u64) -> SharedBytes {
    ByteBuf::from(number.to_le_bytes()).into()
}

/// What is right for one frame.
#[derive(Clone, Copy)]
pub(super) struct Truth {
    /// The hash of the frame's world and state, which every pixel of the frame must carry.
    pub stamp: u64,
    /// The edition of the files that a node needs for it.
    pub edition: u64,
}

#[derive(Default)]
pub(super) struct Application {
    world: u64,
    /// The newest edition of the files that it has shared.
    pub edition: u64,
    /// The true state of each frame.
    pub truths: Vec<Truth>,
}

impl Application {
    /// No two coordinators have the same world.
    pub fn new(first_world: u64) -> Self {
        Self { world: first_world, ..Self::default() }
    }

    pub fn update(&mut self, request: &UpdateRequest, scenario: &Scenario) -> FrameState {
        static LARGE_STATE: LazyLock<SharedBytes> = LazyLock::new(|| ByteBuf::from(vec![1; LARGE_STATE_BYTES]).into());
        let frame = request.frame;
        let state = if scenario.has_large_states { LARGE_STATE.clone() } else { bytes_of(mix(frame, 7)) };
        let steps = scenario.steps_every.is_some_and(|every| frame.is_multiple_of(every));
        if steps {
            self.world = mix(self.world, number_in(&state));
        }
        // A file that has once been used stays in use.
        let in_use = self.truths.last().map_or(0, |truth| truth.edition);
        let edition = request.delivered_edition.unwrap_or(0).max(in_use);
        assert_eq!(frame, self.truths.len() as u64, "frames are updated in order, once");
        self.truths.push(Truth { stamp: stamp(self.world, &state, frame), edition });
        FrameState {
            frame,
            state,
            steps,
            digest: (steps || request.needs_digest).then_some(self.world),
            quality: Quality::FULL,
            useful_effects: Effects::NONE,
            effects: Effects::NONE,
            is_for_software: false,
            planned_guard_px: 0,
            tint: false,
            pattern: None,
            fade: Default::default(),
            has_thumbnails: frame.is_multiple_of(5),
            has_screenshot: false,
            panels: None,
            heads: vec![DAffine3::IDENTITY],
            estimators: Vec::new(),
            film_holders: None,
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { checkpoint: bytes_of(self.world), steps: Vec::new() }
    }
}

pub(super) fn stamp(world: u64, state: &[u8], frame: u64) -> u64 {
    mix(mix(world, number_in(state)), frame)
}
