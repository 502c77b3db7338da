//! Where the viewer puts a cue's files. Models and volumes keep their own coordinates, so those of one data set line up.

use std::collections::HashMap;

use cyclorama::graph::{Anchor, Axis, Item, Label, LoadedItem, PictureKind, Scenery};
use cyclorama::{Placing, Shot};
use cyclorama_assets::Bounds;
use cyclorama_assets::read::Format;
use cyclorama_content::kind_name;
use glam::{DAffine3, DMat4, DVec2, DVec3, Vec3Swizzles};

use super::loader::LoadedCue;
use super::options::Options;
use super::titles::titles;
use crate::cues::CueItem;

/// The gap between pictures in a row, as a share of their height.
const GAP: f64 = 0.04;
/// Pictures behind objects are this many times as high as the objects' longest side.
const BACKDROP_HEIGHT: f64 = 1.2;
/// The gap between those pictures and the objects, in the same measure.
const BACKDROP_DISTANCE: f64 = 0.1;
/// A file that names its up axis, and is lower than this share of its width and its depth, is first seen from above by
/// this angle. A landscape would otherwise be only a line.
const FLAT_HEIGHT: f64 = 0.2;
const FLAT_TILT: f64 = std::f64::consts::FRAC_PI_4;
/// An item on the wall lies this far in front of one that it overlaps, in halves of the wall's height.
const LAYER_DISTANCE: f64 = 0.001;

/// A part of the scene.
#[derive(Clone, PartialEq)]
pub(super) enum Part {
    Item(Item),
    /// An item, below another that fixes it to its place on the wall.
    OnWall {
        place: Item,
        item: Box<Item>,
    },
    Label(Label),
    Scenery(Scenery),
}

/// What an item is to the arrangement.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A model, a volume, or a flat picture that the show file has placed among those.
    Object,
    /// A flat picture that has no place yet.
    InRow,
    Surround(PictureKind),
    /// It is fitted into that part of the wall.
    OnWall([f64; 4]),
    /// It is fixed to something other than the scene.
    Fixed,
}

/// An item that has its look, and is being given its place.
struct Placed {
    item: Item,
    role: Role,
    is_volume: bool,
    /// Whether its file or the user says how large it is.
    has_true_size: bool,
    parent_from_item: DAffine3,
    /// In the coordinates of the item's parent. A picture in a row has its pixels here.
    bounds: Bounds,
    bulk: Bounds,
}

/// A cue as it is on the wall.
pub(super) struct Arrangement {
    /// The cue's items come first, in their order.
    pub parts: Vec<Part>,
    pub shot: Shot,
    /// The width over the height of each item.
    pub aspects: Vec<f64>,
    /// How far in front of the wall text must lie in order to cover the items there.
    pub text_z: f32,
}

impl Arrangement {
    /// Flat pictures stand in a row, behind the objects if there are any. Panoramas and dome masters surround all else.
    pub fn of(loaded: &LoadedCue, options: &Options, wall_aspect: f64) -> Self {
        let cue = &loaded.cue;
        let mut items = Vec::from_iter((0..loaded.loaded.len()).map(|index| Placed::new(loaded, index, options)));
        let aspect = |size: DVec3| Some(size.x / size.y).filter(|aspect| aspect.is_normal()).unwrap_or(1.0);
        let aspects = items.iter().map(|placed| aspect(placed.bounds.size())).collect();

        share_ranges(&mut items, &loaded.loaded);
        let mut shot = place_scene(&mut items);
        shot.up = items
            .iter()
            .find(|placed| placed.role == Role::Object)
            .and_then(|placed| placed.item.up)
            .unwrap_or(Axis::Y);
        let [min, max] = shot.bulk.unwrap_or(shot.bounds);
        let is_flat = max.y - min.y < FLAT_HEIGHT * (max - min).xz().min_element();
        if is_flat && shot.placing == Placing::Stage && loaded.loaded.iter().any(|item| item.up.is_some()) {
            shot.tilt = FLAT_TILT;
        }
        shot.units = cue.units;
        shot.is_in_metres = items.iter().any(|placed| placed.role == Role::Object && placed.has_true_size);
        shot.navigate = cue.navigate;
        shot.viewpoints = loaded.viewpoints.clone();
        let at_camera = loaded.camera.as_ref().map(|camera| camera.viewpoint(&items[camera.item].parent_from_item));
        shot.view = at_camera.or_else(|| loaded.views.first.clone());
        shot.motion = loaded.views.motion.clone();

        let mut parts = Vec::new();
        let mut layers = Vec::new();
        for placed in items {
            parts.push(match placed.role {
                Role::OnWall(rect) => placed.fit_on_wall(rect, take_layer(&mut layers, rect), wall_aspect),
                _ => Part::Item(placed.item),
            });
        }
        let front = layers.iter().map(|&(_, z)| z).fold(0.0, f64::max) + LAYER_DISTANCE;
        parts.extend(cue.labels.iter().cloned().chain(titles(cue, wall_aspect, front as f32)).map(Part::Label));
        parts.extend(options.scenery.of_cue(&cue.scenery).map(Part::Scenery));
        Self { parts, shot, aspects, text_z: front as f32 }
    }
}

impl Placed {
    fn new(cue: &LoadedCue, index: usize, options: &Options) -> Self {
        let loaded = &cue.loaded[index];
        let of_demo = CueItem::default();
        let written = cue.cue.items.get(index).unwrap_or(&of_demo);
        let kind = kind_name(&cue.requested[index]);
        let mut item = written.item.with_source(loaded.item.source.clone());
        item.reading = loaded.item.reading.clone();
        options.style(&mut item, kind, written);
        options.authored.choose_animation(&mut item, loaded);
        // A file that names no up axis or no units is taken to have the coordinates of those that it is shown with.
        // glTF is always in metres, with Y up.
        let format = cue.requested[index].path().and_then(Format::of);
        let is_gltf = format.is_some_and(|format| format.name == "glTF");
        let neighbours = if is_gltf { &[][..] } else { &cue.loaded };
        let up = item.up.or(loaded.up).or_else(|| neighbours.iter().find_map(|other| other.up)).unwrap_or(Axis::Y);
        item.up = Some(up);
        let scene_units = cue.cue.units.or(options.scene_units);
        let common_units = neighbours.iter().find_map(|other| other.units);
        let takes_common_units = scene_units.is_none() && loaded.picture.is_none();
        item.units = item.units.or(loaded.units).or(common_units.filter(|_| takes_common_units));

        let picture = loaded.picture;
        let role = match (written.rect, picture) {
            _ if kind == "sky" => Role::Fixed,
            (Some(rect), None | Some(PictureKind::Flat)) => Role::OnWall(rect),
            _ if item.fixed_to.is_some_and(|anchor| anchor != Anchor::Scene) => Role::Fixed,
            (_, Some(PictureKind::Flat)) if !written.is_placed => Role::InRow,
            (_, None | Some(PictureKind::Flat)) => Role::Object,
            (_, Some(kind)) => Role::Surround(kind),
        };
        let size = loaded.bounds[1] - loaded.bounds[0];
        let scale = match item.units {
            Some(metres) => metres / scene_units.unwrap_or(1.0),
            // A picture without units reaches from -1 to 1 along its longer side.
            None if picture.is_some() && role != Role::InRow => 2.0 / size.max_element(),
            None => 1.0,
        };
        let parent_from_item = DAffine3::from_mat4(item.matrix) * DAffine3::from_mat3(up.to_upright() * scale);
        let in_parent = |[min, max]: [DVec3; 2]| Bounds { min, max }.transformed(&parent_from_item);
        Self {
            bounds: in_parent(loaded.bounds),
            bulk: in_parent(loaded.bulk),
            has_true_size: is_gltf || item.units.is_some(),
            item,
            role,
            is_volume: kind == "volume",
            parent_from_item,
        }
    }

    fn fit_on_wall(self, [x, y, width, height]: [f64; 4], z: f64, wall_aspect: f64) -> Part {
        let wall_size = DVec2::new(wall_aspect, 1.0) * 2.0;
        let middle = DVec2::new(x + width / 2.0 - 0.5, 0.5 - y - height / 2.0) * wall_size;
        let scale = (DVec2::new(width, height) * wall_size / self.bulk.size().truncate()).min_element();
        let scale = DVec3::splat(if scale.is_finite() { scale } else { 1.0 });
        // A model stands behind its rectangle, so that perspective cannot take it beyond. Only over other items it must not.
        let pinned = if z == 0.0 { self.bulk.center().with_z(self.bulk.max.z) } else { self.bulk.center() };
        let mut place = Item::default();
        place.fixed_to = Some(Anchor::Wall);
        place.matrix = DMat4::from_translation(middle.extend(z) - scale * pinned) * DMat4::from_scale(scale);
        Part::OnWall { place, item: Box::new(self.item) }
    }
}

/// Gives the items that show one field one range, so that the tiles of a survey or the pieces of a simulation match.
fn share_ranges(items: &mut [Placed], loaded: &[LoadedItem]) {
    let mut by_field = HashMap::<_, Vec<_>>::new();
    for (placed, loaded) in std::iter::zip(items, loaded) {
        let coloring = &mut placed.item.coloring;
        if let Some(name) = loaded.mapped_field(coloring).filter(|_| coloring.range.is_none() && !placed.is_volume) {
            by_field.entry((name, coloring.log)).or_default().push((coloring, loaded));
        }
    }
    for sharers in by_field.into_values().filter(|sharers| sharers.len() > 1) {
        let range = LoadedItem::common_range(sharers.iter().map(|&(_, loaded)| loaded), sharers[0].0);
        sharers.into_iter().for_each(|(coloring, _)| coloring.range = range);
    }
}

/// Returns how far in front of the wall a rectangle must lie to cover those that came before, and adds it to those.
fn take_layer(layers: &mut Vec<([f64; 4], f64)>, rect: [f64; 4]) -> f64 {
    let overlaps = |other: &[f64; 4]| {
        (0..2).all(|axis| other[axis] < rect[axis] + rect[axis + 2] && rect[axis] < other[axis] + other[axis + 2])
    };
    let z = layers.iter().filter(|(other, _)| overlaps(other)).map(|(_, z)| z + LAYER_DISTANCE).fold(0.0, f64::max);
    layers.push((rect, z));
    z
}

/// Places the items that the user moves, and returns the shot that frames them.
fn place_scene(items: &mut [Placed]) -> Shot {
    let objects = || items.iter().filter(|placed| placed.role == Role::Object);
    let mut bounds = objects().map(|object| object.bounds).reduce(Bounds::union);
    let mut bulk = objects().map(|object| object.bulk).reduce(Bounds::union);
    let has_objects = bounds.is_some();
    if let Some(row) = place_row(items.iter_mut().filter(|placed| placed.role == Role::InRow).collect(), bulk) {
        bounds = Some(bounds.map_or(row, |bounds| bounds.union(row)));
        bulk = Some(bulk.map_or(row, |bulk| bulk.union(row)));
    }

    let (Some(bounds), Some(bulk)) = (bounds, bulk) else {
        // With nothing inside them, panoramas and dome masters are the scene that the user turns.
        let mut placing = None;
        for placed in items {
            if let Role::Surround(kind) = placed.role {
                placed.item.fixed_to = Some(Anchor::Scene);
                placing.get_or_insert(if kind == PictureKind::Dome { Placing::Dome } else { Placing::Around });
            }
        }
        return Shot::new([DVec3::NEG_ONE, DVec3::ONE], placing.unwrap_or_default());
    };
    let mut shot = Shot::new([bounds.min, bounds.max], if has_objects { Placing::Stage } else { Placing::Wall });
    shot.bulk = (bulk != bounds).then_some([bulk.min, bulk.max]);
    shot
}

/// Puts pictures side by side at one height, and returns the box around them. Without `objects`, the unit of length is a
/// pixel of the first.
fn place_row(pictures: Vec<&mut Placed>, objects: Option<Bounds>) -> Option<Bounds> {
    let mut height = pictures.first()?.bounds.size().y;
    let mut middle = DVec3::ZERO;
    if let Some(objects) = objects {
        let side = Some(objects.size().max_element()).filter(|&side| side > 0.0).unwrap_or(1.0);
        height = BACKDROP_HEIGHT * side;
        middle = objects.center().with_z(objects.min.z - BACKDROP_DISTANCE * side);
    }

    let width_of = |picture: &Placed| picture.bounds.size().x * (height / picture.bounds.size().y);
    let gaps = (pictures.len() - 1) as f64 * GAP * height;
    let half = DVec3::new(pictures.iter().map(|picture| width_of(picture)).sum::<f64>() + gaps, height, 0.0) / 2.0;
    let mut left = middle.x - half.x;
    for picture in pictures {
        let width = width_of(picture);
        // A picture without units reaches from -1 to 1 along its longer side.
        let scale = DMat4::from_scale(DVec3::splat(width.max(height) / 2.0));
        picture.item.matrix = DMat4::from_translation(middle.with_x(left + width / 2.0)) * scale;
        left += width + GAP * height;
    }
    Some(Bounds { min: middle - half, max: middle + half })
}
