//! The two halves of a program with their types hidden, so that the coordinator's loop and the node's are compiled
//! once, in this library, and not again in every application.

use std::any::Any;
use std::time::Duration;

use cyclorama_gpu::{Canvas, Gpu};
use cyclorama_pixels::{Compositing, Nearest};
use cyclorama_plan::NodeId;
use cyclorama_site::{DataRange, Effects, View};
use serde_bytes::ByteBuf;

use crate::camera::CameraChange;
use crate::cbor::{decode, encode};
use crate::delivery::LoadReport;
use crate::digest::digest;
use crate::protocol::Snapshot;
use crate::{Application, Error, Estimate, Frame, Input, Renderer, Settings};

/// An application, with the coordinator's copy of its world: the one by which all others are judged.
pub(crate) trait DynApplication {
    fn is_ready(&mut self, timeout: Duration) -> bool;
    fn change_camera(&mut self) -> Option<CameraChange>;
    fn takes_input(&mut self, input: &Input) -> bool;
    fn obey(
        &mut self,
        command: serde_json::Value,
        is_from_parent: bool,
        frame: &Frame<'_>,
    ) -> Result<serde_json::Value, Error>;
    fn status(&self) -> serde_json::Value;
    fn finish(&mut self);
    /// Returns the frame's state, and whether the world changed.
    fn update(&mut self, frame: &Frame<'_>) -> Result<(ByteBuf, bool), Error>;
    fn digest(&self) -> u64;
    fn snapshot(&self) -> Result<ByteBuf, Error>;
    fn compositing(&self) -> Result<Compositing, Error>;
    fn effects(&self) -> Effects;
    fn can_draw_composited(&self) -> bool;
}

impl<A: Application> DynApplication for (A, <A::Renderer as Renderer>::World) {
    fn is_ready(&mut self, timeout: Duration) -> bool {
        self.0.is_ready(timeout)
    }

    fn change_camera(&mut self) -> Option<CameraChange> {
        self.0.change_camera()
    }

    fn takes_input(&mut self, input: &Input) -> bool {
        self.0.takes_input(input)
    }

    fn obey(
        &mut self,
        command: serde_json::Value,
        is_from_parent: bool,
        frame: &Frame<'_>,
    ) -> Result<serde_json::Value, Error> {
        self.0.obey(command, is_from_parent, frame)
    }

    fn status(&self) -> serde_json::Value {
        self.0.status()
    }

    fn finish(&mut self) {
        self.0.finish();
    }

    fn update(&mut self, frame: &Frame<'_>) -> Result<(ByteBuf, bool), Error> {
        let state = self.0.update(&self.1, frame)?;
        Ok((encode(&state)?, A::Renderer::step(&mut self.1, &state)))
    }

    fn digest(&self) -> u64 {
        A::Renderer::digest(&self.1)
    }

    fn snapshot(&self) -> Result<ByteBuf, Error> {
        encode(&self.1)
    }

    fn compositing(&self) -> Result<Compositing, Error> {
        A::Renderer::compositing(&self.1)
    }

    fn effects(&self) -> Effects {
        A::Renderer::effects(&self.1)
    }

    fn can_draw_composited(&self) -> bool {
        A::Renderer::can_draw_composited(&self.1)
    }
}

/// A node's own copy of a frame's state.
pub(crate) struct DecodedState {
    value: Box<dyn Any>,
    /// The hash of the decoded value, so that a state which decodes wrongly is seen in the stats.
    pub hash: u64,
}

/// One node's part in one frame.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Turn {
    pub frame: u64,
    pub node: NodeId,
}

/// A renderer, with a node's copy of its world.
pub(crate) trait DynRenderer {
    /// Makes the renderer anew for the same world.
    fn change_settings(&mut self, gpu: &Gpu, settings: Settings) -> Result<(), Error>;
    fn decode(&self, state: &[u8]) -> Result<DecodedState, Error>;
    /// Applies a state to the world, and has the renderer follow, unless the world then misses the `expected` digest.
    fn step(&mut self, gpu: &Gpu, state: &DecodedState, expected: Option<u64>) -> Result<(), Error>;
    fn digest(&self) -> u64;
    /// Records a task, after the work that its frame's tasks share unless the last task was of the same `turn`.
    fn draw(&mut self, turn: Turn, state: &DecodedState, canvas: &mut Canvas<'_>) -> Result<u64, Error>;
    fn estimate(&self, state: &DecodedState, estimate: &mut Estimate);
    fn compositing(&self) -> Result<Compositing, Error>;
    fn order(&self, state: &DecodedState, view: &View, ranges: &mut [DataRange]);
    fn resident_bytes(&self) -> u64;
    fn load_report(&mut self) -> LoadReport;
}

struct Typed<R: Renderer> {
    renderer: R,
    world: R::World,
    digest: u64,
    settings: Settings,
    /// That of the last task.
    turn: Option<Turn>,
}

fn typed<R: Renderer>(state: &DecodedState) -> &R::State {
    state.value.downcast_ref().expect("a process has one renderer")
}

impl<R: Renderer> DynRenderer for Typed<R> {
    fn change_settings(&mut self, gpu: &Gpu, settings: Settings) -> Result<(), Error> {
        self.renderer = R::new(gpu, &self.world, &settings)?;
        self.settings = settings;
        self.turn = None;
        Ok(())
    }

    fn decode(&self, state: &[u8]) -> Result<DecodedState, Error> {
        let value: R::State = decode(state)?;
        Ok(DecodedState { hash: digest(&value), value: Box::new(value) })
    }

    fn step(&mut self, gpu: &Gpu, state: &DecodedState, expected: Option<u64>) -> Result<(), Error> {
        R::step(&mut self.world, typed::<R>(state));
        self.digest = R::digest(&self.world);
        if expected.is_some_and(|digest| digest != self.digest) {
            return Ok(());
        }
        self.renderer.follow(gpu, &self.world, typed::<R>(state))
    }

    fn digest(&self) -> u64 {
        self.digest
    }

    fn draw(&mut self, turn: Turn, state: &DecodedState, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        if self.turn.replace(turn) != Some(turn) {
            self.renderer.begin_frame(canvas.gpu, &self.world, typed::<R>(state), &mut canvas.encoder)?;
        }
        self.renderer.draw(&self.world, typed::<R>(state), canvas)
    }

    fn estimate(&self, state: &DecodedState, estimate: &mut Estimate) {
        self.renderer.estimate(&self.world, typed::<R>(state), estimate);
    }

    fn compositing(&self) -> Result<Compositing, Error> {
        let has_eye_dome = self.settings.effects.eye_dome && R::effects(&self.world).eye_dome;
        if has_eye_dome && R::can_draw_composited(&self.world) {
            return Ok(Compositing::by(Nearest));
        }
        R::compositing(&self.world)
    }

    fn order(&self, state: &DecodedState, view: &View, ranges: &mut [DataRange]) {
        self.renderer.order(&self.world, typed::<R>(state), view, ranges);
    }

    fn resident_bytes(&self) -> u64 {
        self.renderer.resident_bytes()
    }

    fn load_report(&mut self) -> LoadReport {
        self.renderer.load_report()
    }
}

type Make = fn(&Gpu, &Snapshot, &Settings) -> Result<Box<dyn DynRenderer>, Error>;

/// A type of renderer.
#[derive(Clone, Copy)]
pub(crate) struct RendererFactory {
    pub name: &'static str,
    /// Makes a renderer and its world from a snapshot.
    pub make: Make,
    /// Encodes the world that a snapshot stands for.
    pub fold: fn(&Snapshot) -> Result<ByteBuf, Error>,
}

impl RendererFactory {
    pub fn of<R: Renderer>() -> Self {
        let make: Make = |gpu, snapshot, settings| {
            let world = replay::<R>(snapshot)?;
            Ok(Box::new(Typed {
                renderer: R::new(gpu, &world, settings)?,
                digest: R::digest(&world),
                world,
                settings: *settings,
                turn: None,
            }))
        };
        Self { name: std::any::type_name::<R>(), make, fold: |snapshot| encode(&replay::<R>(snapshot)?) }
    }
}

fn replay<R: Renderer>(snapshot: &Snapshot) -> Result<R::World, Error> {
    let mut world = decode(&snapshot.checkpoint)?;
    for state in &snapshot.steps {
        R::step(&mut world, &decode(state)?);
    }
    Ok(world)
}
