//! All of a scene's pictures on one GPU.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use cyclorama_assets::{Bounds, Load, PictureKind, TileId};
use cyclorama_gpu::resources::{group, shader_bytes};
use cyclorama_gpu::{Canvas, covered_rect};
use cyclorama_scene::{Node, Placement};
use cyclorama_site::{Eye, PixelRect, Surface};
use glam::{DAffine3, DVec2, DVec3, UVec2};

use super::OpenPicture;
use super::atlas::{Atlas, read_tile};
use super::needs::{Margin, Part, Sight};
use super::style::{PictureStyle, uniforms_layout};
use super::uniforms::{PictureUniforms, Side};
use crate::asset::Opened;
use crate::content::Content;
use crate::context::{Context, PinnedBuffer};
use crate::draws::{DrawList, Phase};
use crate::pipelines::{Pipelines, lock};
use crate::readers::Background;
use crate::target::PhaseTarget;
use crate::task::{DataPart, Shown, Task, corners};
use crate::{AssetId, Error};

/// The uniforms of draws lie this far apart, which suits every GPU.
const UNIFORM_STRIDE: usize = 256;
const FIRST_BUFFER_BYTES: usize = 16 * UNIFORM_STRIDE;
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
    uniforms: PinnedBuffer,
    uniforms_binding: wgpu::BindGroup,
    reader: Background<Arrivals>,
    /// The task's draws, in the order of their uniforms.
    draws: Vec<Draw>,
    task_rect: PixelRect,
}

/// A flat picture, or one side of a sphere.
struct Draw {
    asset: AssetId,
    style: PictureStyle,
    sight: Sight,
    rect: PixelRect,
    parts: Vec<Part>,
}

/// Where a picture's item has put it.
struct Placed {
    room_from_picture: DAffine3,
    /// The box around it in the room.
    center: DVec3,
    half: DVec3,
}

impl Placed {
    fn of(task: &Task<'_>, node: &Shown<'_>) -> Self {
        let room_from_picture = node.placement.room_from_node * node_from_picture(task, node);
        let bounds = own_bounds(node).transformed(&room_from_picture);
        Self { room_from_picture, center: bounds.center(), half: bounds.size() / 2.0 }
    }
}

fn own_bounds(node: &Shown<'_>) -> Bounds {
    node.opened::<OpenPicture>().1.mappings[0].bounds()
}

/// From a picture's own coordinates to its node's. A flat one that has no units is as large as fits.
fn node_from_picture(task: &Task<'_>, node: &Shown<'_>) -> DAffine3 {
    let size = own_bounds(node).size();
    let room = match &node.entry.node {
        _ if size.z > 0.0 => return DAffine3::IDENTITY,
        Node::Item(item) if item.units.is_some() => return DAffine3::IDENTITY,
        Node::Item(item) => Placement::room_to_fill(item, &task.moment.anchors),
        _ => DVec2::splat(2.0),
    };
    DAffine3::from_scale(DVec3::splat((room / size.truncate()).min_element()))
}

/// The pixels in which a task draws pictures. A range of the data has its share of the view's rows, and so of the tiles.
fn own_rect(task: &Task<'_>) -> PixelRect {
    let DataPart::Range(range) = &task.part else { return task.rect };
    let rows = range.of(task.view.size.y as usize);
    let band = PixelRect::between(UVec2::new(0, rows.start as u32), task.view.size.with_y(rows.end as u32));
    band.intersect(task.rect)
}

impl Pictures {
    pub fn new(context: &Context) -> Self {
        let uniforms = context.buffer("pictures", FIRST_BUFFER_BYTES, wgpu::BufferUsages::UNIFORM);
        Self {
            context: context.clone(),
            pipelines: context.compiler.pipelines(),
            atlases: BTreeMap::new(),
            uniforms_binding: bind(context, &uniforms),
            uniforms,
            reader: Background::default(),
            draws: Vec::new(),
            task_rect: PixelRect::default(),
        }
    }

    /// Adds a picture's draws, without their parts, and their uniforms.
    fn add_draws(&mut self, task: &Task<'_>, node: &Shown<'_>, uniforms: &mut Vec<u8>, list: &mut DrawList) {
        let Shown { placement, .. } = node;
        let (asset, picture) = node.opened::<OpenPicture>();
        let Placed { room_from_picture, center, half } = Placed::of(task, node);
        let rect = covered_rect(&task.view, own_rect(task), corners(center, half), 1.0);
        if !placement.is_in_sight || rect.is_empty() || !task.sees(placement, center, half, 1.0) {
            return;
        }
        let mapping = picture.mappings[usize::from(task.view.stereo_eye == Eye::Right)];
        let style = PictureStyle::of(&self.context, mapping.kind, placement.opacity);
        let opacity = if style.is_blended { placement.opacity } else { 1.0 };
        let phase = Phase::of(placement.anchor, style.is_blended);
        let sight = Sight::new(mapping, room_from_picture, &task.view);
        let grid = lock(&picture.atlas).levels.grid;
        let Some(common) = PictureUniforms::of(&sight, &grid, &task.view, phase, opacity) else { return };

        let distance = room_from_picture.translation.distance(task.view.eye.as_dvec3());
        let radius = if mapping.kind == PictureKind::Flat { 0.0 } else { room_from_picture.matrix3.y_axis.length() };
        for &side in common.sides() {
            let numbers = self.draws.len()..self.draws.len() + 1;
            if style.is_blended {
                let distance = if side == Side::Far { distance + radius } else { distance - radius };
                list.add_blended(placement, distance.powi(2) as f32, numbers);
            } else {
                list.add_opaque(placement, numbers);
            }
            self.draws.push(Draw { asset, style, sight, rect, parts: Vec::new() });
            uniforms.extend(shader_bytes(&common.of_side(side)));
            uniforms.resize(self.draws.len() * UNIFORM_STRIDE, 0);
        }
        list.cover(rect);
    }

    /// Makes room for one picture's draws, cuts them into parts that fit there, and asks for tiles ahead.
    fn plan_tiles(&mut self, task: &Task<'_>, asset: AssetId, numbers: &[usize]) {
        let shared = &self.atlases[&asset];
        let mut atlas = lock(shared);
        atlas.begin_task(task.view.id, own_rect(task));
        let levels = atlas.levels;

        let mut missing = Vec::new();
        let looks_ahead = matches!(task.part, DataPart::All) && !atlas.has_all_tiles();
        for &number in numbers {
            let draw = &mut self.draws[number];
            let tiles = draw.sight.tiles(levels, draw.rect, Margin::NONE);
            missing.extend(atlas.expect(&tiles));
            draw.parts = vec![Part { rect: draw.rect, tiles }];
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
            let draw = &mut self.draws[number];
            if draw.parts[0].tiles.len() > max_tiles {
                draw.parts = draw.sight.parts(levels, draw.rect, max_tiles);
            }
            required = draw.parts.iter().map(|part| part.tiles.len()).fold(required, usize::max);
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

fn bind(context: &Context, uniforms: &wgpu::Buffer) -> wgpu::BindGroup {
    let one_draw = wgpu::BufferBinding { buffer: uniforms, offset: 0, size: NonZeroU64::new(UNIFORM_STRIDE as u64) };
    let device = &context.gpu.device;
    group(device, &uniforms_layout(device), [wgpu::BindingResource::Buffer(one_draw)])
}

fn set_scissor(pass: &mut wgpu::RenderPass<'_>, rect: PixelRect) {
    pass.set_scissor_rect(rect.x, rect.y, rect.width, rect.height);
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

        self.draws.clear();
        self.task_rect = task.rect;
        let mut uniforms = Vec::new();
        for node in nodes {
            self.add_draws(task, node, &mut uniforms, list);
        }
        if uniforms.len() > self.uniforms.size() as usize && self.uniforms.fit(&self.context, uniforms.len()) {
            self.uniforms_binding = bind(&self.context, &self.uniforms);
        }
        canvas.write_buffer(&self.uniforms, 0, &uniforms);

        let mut numbers_by_asset = BTreeMap::<_, Vec<_>>::new();
        for (number, draw) in self.draws.iter_mut().enumerate() {
            if self.context.options.mask {
                draw.parts = vec![Part { rect: draw.rect, tiles: Vec::new() }];
            } else {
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
            let Draw { asset, style, parts, .. } = &self.draws[number];
            let pipeline = self.pipelines.get(&self.context.compiler, *style, target.variant());
            let mut atlas = lock(&self.atlases[asset]);
            for part in parts {
                atlas.hold(&part.tiles, || {
                    target.flush();
                })?;
                let pass = target.pass();
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(1, &self.uniforms_binding, &[(number * UNIFORM_STRIDE) as u32]);
                pass.set_bind_group(2, &atlas.binding, &[]);
                set_scissor(pass, part.rect);
                pass.draw(0..3 * style.triangles(), 0..1);
                set_scissor(pass, self.task_rect);
            }
            target.count(style.triangles().into());
        }
        Ok(())
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        let placed = nodes.iter().filter(|node| node.placement.is_in_sight).map(|node| Placed::of(task, node));
        placed.filter_map(|placed| task.load(placed.center, placed.half, 2, Surface::Shaded)).for_each(report);
    }

    fn weigh(&self, task: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        let pixels = node.opened::<OpenPicture>().1.mappings[0].upright_size.as_dvec2().element_product();
        let bytes = (pixels * 4.0 * 4.0 / 3.0).min(MAX_WEIGHT_BYTES);
        report(own_bounds(node).transformed(&node_from_picture(task, node)), bytes);
    }
}
