//! All of a scene's pictures on one GPU.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use cyclorama_assets::{Bounds, Load, TileId};
use cyclorama_gpu::Canvas;
use cyclorama_site::Eye;

use super::OpenPicture;
use super::atlas::{Atlas, read_tile};
use super::needs::{Margin, Part};
use super::style::PictureStyle;
use crate::asset::Opened;
use crate::content::Content;
use crate::context::Context;
use crate::draws::DrawList;
use crate::kinds::projection::{Draw, Draws, Placed, Projected};
use crate::pipelines::{Pipelines, lock};
use crate::readers::Background;
use crate::target::PhaseTarget;
use crate::task::{DataPart, Shown, Task};
use crate::{AssetId, Error};

/// What is read ahead: a little around each task, and the next level shortly before zooming needs it.
const AHEAD: Margin = Margin { pixels: 128.0, magnification: 1.15 };
/// A task takes in at most this many tiles that were read ahead.
const TILES_PER_REQUEST: usize = 16;
/// However short the budget is, a task is not cut into parts that need fewer tiles than this.
const MIN_PART_TILES: usize = 24;
/// What a split by data takes a picture to weigh at most. A node holds only what is in view.
const MAX_WEIGHT_BYTES: f64 = 256e6;

type Arrivals = (Weak<Mutex<Atlas>>, Vec<(TileId, Vec<u8>)>);

pub(super) struct Pictures {
    context: Context,
    pipelines: Arc<Pipelines<PictureStyle>>,
    atlases: BTreeMap<AssetId, Arc<Mutex<Atlas>>>,
    reader: Background<Arrivals>,
    draws: Draws,
    /// The parts in which each of the task's draws is made.
    parts: Vec<Vec<Part>>,
}

fn place(task: &Task<'_>, node: &Shown<'_>) -> Placed {
    Placed::of(task, node, node.opened::<OpenPicture>().1.mappings[0].bounds())
}

impl Pictures {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            pipelines: context.compiler.pipelines(),
            atlases: BTreeMap::new(),
            reader: Background::default(),
            draws: Draws::new(context),
            parts: Vec::new(),
        }
    }

    /// Makes room for one picture's draws, cuts them into parts that fit there, and asks for tiles ahead.
    fn plan_tiles(&mut self, task: &Task<'_>, asset: AssetId, numbers: &[usize]) {
        let shared = &self.atlases[&asset];
        let mut atlas = lock(shared);
        atlas.begin_task(task.view.id, task.own_rect());
        let levels = atlas.levels;

        let mut missing = Vec::new();
        let looks_ahead = matches!(task.part, DataPart::All) && !atlas.has_all_tiles();
        for &number in numbers {
            let draw = &self.draws[number];
            let tiles = draw.sight.tiles(levels, draw.rect, Margin::NONE);
            missing.extend(atlas.expect(&tiles));
            self.parts[number] = vec![Part { rect: draw.rect, tiles }];
        }
        let mut known = HashSet::<TileId>::from_iter(missing);
        let needed_count = known.len();
        let mut ahead = Vec::new();
        for draw in numbers.iter().filter(|_| looks_ahead).map(|&number| &self.draws[number]) {
            let missing = atlas.expect(&draw.sight.tiles(levels, draw.rect, AHEAD));
            ahead.extend(missing.into_iter().filter(|&tile| known.insert(tile)));
        }

        // The shape of the atlas may not use every slot that the budget allows.
        let max_tiles = (atlas.claim(known.len()) * 3 / 4).max(MIN_PART_TILES);
        let mut required = 0;
        for &number in numbers {
            let draw = &self.draws[number];
            if self.parts[number][0].tiles.len() > max_tiles {
                self.parts[number] = draw.sight.parts(levels, draw.rect, max_tiles);
            }
            required = self.parts[number].iter().map(|part| part.tiles.len()).fold(required, usize::max);
        }
        atlas.resize(required, known.len());

        ahead.truncate(atlas.idle_slots().saturating_sub(needed_count).min(TILES_PER_REQUEST));
        if !ahead.is_empty() && !self.reader.is_busy() {
            let receiver = Arc::downgrade(shared);
            let pyramid = atlas.pyramid.clone();
            // What cannot be read is left out here. The task that needs it reads it again, and reports the cause.
            let read = move |tile| Some((tile, read_tile(&pyramid, tile).ok()?));
            self.reader.start(move || (receiver, ahead.into_iter().map_while(read).collect()));
        }
    }
}

impl Content for Pictures {
    fn set_assets(&mut self, assets: &[(AssetId, &Opened)]) {
        let atlas_of = |opened: &Opened| {
            opened.downcast_ref::<OpenPicture>().expect("a kind is given only what it has opened").atlas.clone()
        };
        self.atlases = assets.iter().map(|&(id, opened)| (id, atlas_of(opened))).collect();
    }

    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        list: &mut DrawList,
    ) -> Result<(), Error> {
        if let Some((receiver, arrivals)) = self.reader.take_result()
            && let Some(atlas) = receiver.upgrade()
        {
            lock(&atlas).admit(arrivals);
        }

        self.draws.begin(task);
        for node in nodes {
            let picture = node.opened::<OpenPicture>().1;
            let mapping = picture.mappings[usize::from(task.view.stereo_eye == Eye::Right)];
            let projected = Projected { mapping, grid: Some(lock(&picture.atlas).levels.grid), has_alpha: false };
            self.draws.add(task, node, &place(task, node), projected, list);
        }
        self.draws.upload(canvas);

        self.parts.clear();
        let mut numbers_by_asset = BTreeMap::<_, Vec<_>>::new();
        for (number, draw) in self.draws.iter().enumerate() {
            self.parts.push(vec![Part { rect: draw.rect, tiles: Vec::new() }]);
            if !self.context.options.mask {
                numbers_by_asset.entry(draw.asset).or_default().push(number);
            }
        }
        for (&asset, numbers) in &numbers_by_asset {
            self.plan_tiles(task, asset, numbers);
        }
        for (_, atlas) in self.atlases.iter().filter(|(asset, _)| !numbers_by_asset.contains_key(asset)) {
            lock(atlas).fit_budget();
        }
        Ok(())
    }

    fn draw(&mut self, numbers: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        for number in numbers {
            let Draw { asset, way, .. } = self.draws[number];
            let pipeline = self.pipelines.get(&self.context.compiler, PictureStyle(way), target.variant());
            let mut atlas = lock(&self.atlases[&asset]);
            for part in &self.parts[number] {
                atlas.hold(&part.tiles, || {
                    target.flush();
                })?;
                self.draws.record(number, part.rect, &pipeline, &atlas.binding, target.pass());
            }
            target.count(way.triangles().into());
        }
        Ok(())
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        nodes.iter().filter_map(|node| place(task, node).load(task, node)).for_each(report);
    }

    fn weigh(&self, task: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        let pixels = node.opened::<OpenPicture>().1.mappings[0].upright_size.as_dvec2().element_product();
        let bytes = (pixels * 4.0 * 4.0 / 3.0).min(MAX_WEIGHT_BYTES);
        report(place(task, node).in_node, bytes);
    }
}
