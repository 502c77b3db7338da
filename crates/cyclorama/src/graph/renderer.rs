//! The graph on every node's GPU.

use cyclorama_content::{Options, Partition, SceneRenderer};
use cyclorama_gpu::{Canvas, Gpu};
use cyclorama_pixels::{Blend, Compositing, Nearest};
use cyclorama_scene::EditError;
use cyclorama_site::{DataRange, Effects, View};

use super::replica::{Changes, Replica};
use crate::application::{Estimate, Renderer, Settings};
use crate::delivery::{LoadReport, open_requests};
use crate::error::Error;
use crate::films::HostSound;

/// The application has returned edits that do not fit the nodes' copy of the graph.
#[derive(Debug, thiserror::Error)]
#[error("{0}; every frame's changes must come from the graph that is shown")]
struct ForeignChanges(EditError);

/// Draws a [`Graph`](crate::graph::Graph), with balancing, on any site.
///
/// A renderer of your own can hold one, beside a [`Replica`] in its world and [`Changes`] in its state. It then passes the
/// calls on, as `examples/orrery.rs` does. To be split by data, it also passes on `compositing` and `order`.
pub struct GraphRenderer {
    scene: SceneRenderer,
    sound: HostSound,
}

impl GraphRenderer {
    /// Records a task in which `draw_own` adds opaque surfaces of its own, and returns the triangles of both.
    ///
    /// It is called after the graph's sky and opaque surfaces, whose depth it finds in [`Canvas::pass`]. Volumes,
    /// transparent surfaces and what is fixed to the wall are then drawn over both.
    pub fn draw_with(
        &mut self,
        world: &Replica,
        changes: &Changes,
        canvas: &mut Canvas<'_>,
        draw_own: impl FnOnce(&mut Canvas<'_>) -> Result<u64, Error>,
    ) -> Result<u64, Error> {
        self.scene.draw_with(&world.scene, &changes.moment, canvas, Some(draw_own))
    }
}

impl Renderer for GraphRenderer {
    type World = Replica;
    type State = Changes;

    fn new(gpu: &Gpu, world: &Replica, settings: &Settings) -> Result<Self, Error> {
        let options = Options {
            mask: world.is_mask,
            exact: settings.exact,
            samples: settings.samples,
            effects: if world.is_mask { Effects::NONE } else { settings.effects },
            is_split_by_data: settings.is_split_by_data,
            memory_budget: world.memory_budget,
            ..Options::default()
        };
        let requests = open_requests(world.assets.iter().map(|(&id, asset)| (id, asset)), false);
        let mut renderer = SceneRenderer::new(gpu, options, &world.scene, requests)?;
        if !world.compiles_on_demand {
            renderer.expect_any_node(&world.scene);
        }
        let mut sound = HostSound::default();
        sound.set_orders(world.sound.as_ref());
        Ok(Self { scene: renderer, sound })
    }

    fn step(world: &mut Replica, changes: &Changes) -> bool {
        if changes.sound.is_some() {
            world.sound.clone_from(&changes.sound);
        }
        world.step(&changes.update, &changes.announcements) || changes.sound.is_some()
    }

    fn follow(&mut self, _: &Gpu, world: &Replica, changes: &Changes) -> Result<(), Error> {
        if let Some(refusal) = &world.refusal {
            return Err(ForeignChanges(refusal.clone()).into());
        }
        self.sound.set_orders(changes.sound.as_ref());
        self.scene.retain_assets(|id| world.assets.contains_key(&id));
        let announced = changes.announcements.held.iter().map(|(id, asset)| (*id, asset));
        let requests =
            open_requests(announced.filter(|&(id, _)| !self.scene.knows(id)), changes.announcements.may_be_in_transit);
        Ok(self.scene.follow(&world.scene, &changes.update, requests)?)
    }

    fn digest(world: &Replica) -> u64 {
        world.scene.digest()
    }

    fn draw(&mut self, world: &Replica, changes: &Changes, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        Ok(self.scene.draw(&world.scene, &changes.moment, canvas)?)
    }

    fn estimate(&self, world: &Replica, changes: &Changes, estimate: &mut Estimate) {
        let Estimate { view, detail, .. } = *estimate;
        self.scene.estimate(&world.scene, &changes.moment, view, detail, &mut |load| {
            estimate.add_projected([load.min, load.max], load.triangles, load.surface);
        });
    }

    fn compositing(world: &Replica) -> Result<Compositing, Error> {
        Ok(match world.scene.partition()? {
            Partition::Anyhow => Compositing::by(Nearest),
            Partition::InOrder => Compositing::by(Blend::Over),
            Partition::Brightest => Compositing::by(Blend::Max),
        })
    }

    fn order(&self, world: &Replica, changes: &Changes, view: &View, ranges: &mut [DataRange]) {
        self.scene.order(&world.scene, &changes.moment, *view, ranges);
    }

    fn effects(world: &Replica) -> Effects {
        if world.is_mask { Effects::NONE } else { world.scene.effects() }
    }

    fn can_draw_composited(world: &Replica) -> bool {
        world.scene.is_opaque_but_for_text()
    }

    fn resident_bytes(&self) -> u64 {
        self.scene.resident_bytes()
    }

    fn load_report(&mut self) -> LoadReport {
        let opening = self.scene.poll();
        let failures =
            opening.failures.into_iter().map(|(id, error)| (id, cyclorama_files::without_error_numbers(error)));
        let failures = failures.collect();
        let pending = opening.pending;
        let sound = self.sound.play(|key| self.scene.film(key));
        LoadReport { pending, failures, holdings: self.scene.holdings(), sound }
    }
}
