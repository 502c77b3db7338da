//! All of a scene's films on one GPU.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use cyclorama_assets::{Bounds, Load};
use cyclorama_gpu::Canvas;
use cyclorama_media::{FrameFormat, Loan, Packing, Playhead, Transfer};
use cyclorama_site::Eye;

use super::OpenFilm;
use super::textures::{Textures, layout};
use crate::Error;
use crate::content::Content;
use crate::context::Context;
use crate::draws::DrawList;
use crate::kinds::projection::{Draws, Placed, Projected, Way};
use crate::pipelines::{Output, Pipelines, Recipe, Style, lock, shader};
use crate::target::PhaseTarget;
use crate::task::{Shown, Task};

/// The log says why a task has waited this long for a frame. The coordinator decides how long is too long.
const NOTICEABLE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FilmStyle {
    way: Way,
    packing: Packing,
    has_alpha: bool,
    transfer: Transfer,
}

impl FilmStyle {
    pub fn new(way: Way, format: &FrameFormat) -> Self {
        Self {
            way,
            packing: format.layout.packing,
            has_alpha: format.layout.has_alpha,
            transfer: format.colors.transfer,
        }
    }
}

impl Style for FilmStyle {
    fn output(self) -> Output {
        self.way.output()
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        let mut recipe = self.way.recipe(device, shader!("kinds/film/film"), layout(device));
        recipe.constants.extend([
            ("IS_SEMI_PLANAR", (self.packing == Packing::SemiPlanar).into()),
            ("IS_PACKED", (self.packing == Packing::Packed).into()),
            ("HAS_ALPHA", self.has_alpha.into()),
            ("IS_LINEAR", (self.transfer == Transfer::Linear).into()),
            ("IS_PQ", (self.transfer == Transfer::Pq).into()),
            ("IS_HLG", (self.transfer == Transfer::Hlg).into()),
        ]);
        recipe
    }
}

pub(super) struct Films {
    context: Context,
    pipelines: Arc<Pipelines<FilmStyle>>,
    draws: Draws,
    /// The style and the textures of each of the task's draws.
    looks: Vec<(FilmStyle, wgpu::BindGroup)>,
}

impl Films {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            pipelines: context.compiler.pipelines(),
            draws: Draws::new(context),
            looks: Vec::new(),
        }
    }

    fn add_draws(
        &mut self,
        task: &Task<'_>,
        node: &Shown<'_>,
        canvas: &mut Canvas<'_>,
        list: &mut DrawList,
    ) -> Result<(), Error> {
        let (asset, film) = node.opened::<OpenFilm>();
        let placed = place(task, node);
        let Some(playhead) = task.scene.playheads.get(&asset).filter(|_| placed.rect(task, node).is_some()) else {
            return Ok(());
        };
        let Some(frame) = await_frame(film, playhead)? else { return Ok(()) };
        let mut textures = lock(&film.textures);
        textures.take_if(|textures| textures.format != frame.format);
        let textures = match &mut *textures {
            Some(textures) => textures,
            none => none.insert(Textures::new(&self.context, frame.format, film.details.chroma_place, canvas)?),
        };

        let mapping = film.details.mappings(&frame.format)[usize::from(task.view.stereo_eye == Eye::Right)];
        let projected = Projected { mapping, grid: None, has_alpha: frame.format.layout.has_alpha };
        self.draws.add(task, node, &placed, projected, list);
        for draw in &self.draws[self.looks.len()..] {
            if !self.context.options.mask {
                textures.upload(playhead.shown, &frame, &draw.sight, draw.rect, canvas);
            }
            self.looks.push((FilmStyle::new(draw.way, &frame.format), textures.binding.clone()));
        }
        Ok(())
    }
}

fn place(task: &Task<'_>, node: &Shown<'_>) -> Placed {
    let details = &node.opened::<OpenFilm>().1.details;
    Placed::of(task, node, details.mappings(&details.format)[0].bounds()).turned(details.pose)
}

/// A live show names only frames that its nodes hold, so there this waits only in a node that has just joined. It returns
/// `None` if the host can get no frames, which the node reports.
fn await_frame(film: &OpenFilm, playhead: &Playhead) -> Result<Option<Arc<Loan>>, Error> {
    let name = &film.details.name;
    let mut timeout = NOTICEABLE;
    loop {
        match film.frames.wait(playhead.shown, timeout) {
            Ok(Some(frame)) => return Ok(Some(frame)),
            Err(cause) if playhead.is_essential => {
                return Err(Error::Unsuitable(format!("cannot show {name}: {cause}")));
            }
            Err(_) => return Ok(None),
            Ok(None) => {
                let doing = if film.frames.holdings().condition.awaits_file { "sent to this host" } else { "decoded" };
                tracing::warn!("drawing waits for frame {} of {name}, which is still being {doing}", playhead.shown);
                timeout *= 2;
            }
        }
    }
}

impl Content for Films {
    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        list: &mut DrawList,
    ) -> Result<(), Error> {
        self.draws.begin(task);
        self.looks.clear();
        for node in nodes {
            self.add_draws(task, node, canvas, list)?;
        }
        self.draws.upload(canvas);
        Ok(())
    }

    fn draw(&mut self, numbers: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        for number in numbers {
            let (style, textures) = &self.looks[number];
            let pipeline = self.pipelines.get(&self.context.compiler, *style, target.variant());
            self.draws.record(number, self.draws[number].rect, &pipeline, textures, target.pass());
            target.count(style.way.triangles().into());
        }
        Ok(())
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        nodes.iter().filter_map(|node| place(task, node).load(task, node)).for_each(report);
    }

    fn weigh(&self, task: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        report(place(task, node).in_node, node.opened::<OpenFilm>().1.details.format.bytes() as f64);
    }
}
