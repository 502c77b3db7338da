//! Where the viewer puts its files. Models and volumes keep their own coordinates, so those of one data set line up.

use cyclorama::Placing;
use cyclorama::graph::{Anchor, Edit, EditError, Graph, Id, Item, LoadedItem, PictureKind};
use cyclorama_assets::Bounds;
use cyclorama_content::kind_name;
use glam::{DAffine3, DMat4, DVec3};

/// The gap between pictures in a row, as a share of their height.
const GAP: f64 = 0.04;
/// Pictures behind objects are this many times as high as the objects' longest side.
const BACKDROP_HEIGHT: f64 = 1.2;
/// The gap between those pictures and the objects, in the same measure.
const BACKDROP_DISTANCE: f64 = 0.1;

/// What an item is to the arrangement.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A model or a volume.
    Object,
    Picture(PictureKind),
}

impl Role {
    pub fn of(item: &Item) -> Self {
        if kind_name(item) == "picture" {
            Self::Picture(item.reading.picture.unwrap_or_default())
        } else {
            Self::Object
        }
    }
}

pub(super) struct Arrangement {
    items: Vec<Item>,
    pub bounds: [DVec3; 2],
    pub bulk: Option<[DVec3; 2]>,
    pub placing: Placing,
}

impl Arrangement {
    /// Flat pictures stand in a row, behind the objects if there are any. Panoramas and dome masters surround all else.
    pub fn of(mut loaded: Vec<LoadedItem>, roles: &[Role]) -> Self {
        let objects = || loaded.iter().zip(roles).filter(|(_, role)| **role == Role::Object).map(|(object, _)| object);
        let mut bounds = objects().map(|object| upright(object, object.bounds)).reduce(Bounds::union);
        let mut bulk = objects().map(|object| upright(object, object.bulk)).reduce(Bounds::union);
        let has_objects = bounds.is_some();

        let is_flat = |role: &Role| *role == Role::Picture(PictureKind::Flat);
        let flat = loaded.iter_mut().zip(roles).filter(|(_, role)| is_flat(role)).map(|(picture, _)| picture);
        if let Some(row) = place_row(flat.collect(), bulk) {
            bounds = Some(bounds.map_or(row, |bounds| bounds.union(row)));
            bulk = Some(bulk.map_or(row, |bulk| bulk.union(row)));
        }

        let mut items = Vec::from_iter(loaded.into_iter().map(|loaded| loaded.item));
        let (Some(bounds), Some(bulk)) = (bounds, bulk) else {
            // With nothing inside them, they are the scene that the user turns.
            items.iter_mut().for_each(|item| item.fixed_to = Some(Anchor::Scene));
            let placing = if roles[0] == Role::Picture(PictureKind::Dome) { Placing::Dome } else { Placing::Around };
            return Self { items, bounds: [DVec3::NEG_ONE, DVec3::ONE], bulk: None, placing };
        };
        let placing = if has_objects { Placing::Stage } else { Placing::Wall };
        Self {
            items,
            bounds: [bounds.min, bounds.max],
            bulk: (bulk != bounds).then_some([bulk.min, bulk.max]),
            placing,
        }
    }

    pub fn add_to(self, graph: &mut Graph) -> Result<(), EditError> {
        // The first id is left to the label that shows the progress.
        let add = |(id, item): (u64, Item)| Edit::Add {
            id: Id(id),
            parent: Id::ROOT,
            name: String::new(),
            node: item.into(),
        };
        graph.edit((2..).zip(self.items).map(add).collect())
    }
}

fn upright(object: &LoadedItem, [min, max]: [DVec3; 2]) -> Bounds {
    Bounds { min, max }.transformed(&DAffine3::from_mat3(object.item.up.to_upright()))
}

/// Puts pictures side by side at one height, and returns the box around them. Without `objects`, the unit of length is a
/// pixel of the first.
fn place_row(pictures: Vec<&mut LoadedItem>, objects: Option<Bounds>) -> Option<Bounds> {
    let size_px = |picture: &LoadedItem| (picture.bounds[1] - picture.bounds[0]).truncate();
    let mut height = size_px(pictures.first()?).y;
    let mut middle = DVec3::ZERO;
    if let Some(objects) = objects {
        let side = Some(objects.size().max_element()).filter(|&side| side > 0.0).unwrap_or(1.0);
        height = BACKDROP_HEIGHT * side;
        middle = objects.center().with_z(objects.min.z - BACKDROP_DISTANCE * side);
    }

    let width_of = |picture: &LoadedItem| size_px(picture).x * (height / size_px(picture).y);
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
