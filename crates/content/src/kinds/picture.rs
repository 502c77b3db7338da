//! Pictures: flat ones, panoramas and dome masters. Each is prepared as a model of textured tiles.

use std::ops::Range;

use cyclorama_assets::model::Model;
use cyclorama_assets::read::{self, Picture};
use cyclorama_assets::{Bounds, Load, PictureKind, PlacedModel, Prepared, Tolerance};
use cyclorama_gpu::Canvas;
use cyclorama_scene::{Anchor, Item, Node, Placement, Source};
use glam::{DAffine3, DVec2, DVec3};

use super::model::{self, Models, OpenModel};
use crate::asset::Opened;
use crate::content::{Content, Kind, Preparing, Reader, Takes};
use crate::draws::DrawList;
use crate::preparing::read_options;
use crate::target::PhaseTarget;
use crate::task::{Shown, Task};
use crate::{AssetId, Error, PreparedAsset};

pub(super) const KIND: Kind = Kind {
    name: "picture",
    takes: Takes::Items(Reader { reads, prepare, open: model::open, max_items: usize::MAX }),
    new: |context, _| Box::new(Pictures(Models::new(context))),
};

fn reads(item: &Item) -> bool {
    match &item.source {
        Some(Source::File(path)) => item.reading.picture.is_some() || read::is_picture(path),
        source => matches!(source, Some(Source::Picture { .. })),
    }
}

fn prepare(item: &Item, Preparing { cache, progress }: &Preparing<'_>) -> Result<PreparedAsset, Error> {
    let kind = item.reading.picture.unwrap_or_default();
    let prepared = match &item.source {
        Some(Source::File(path)) => cache.prepare_picture(path, kind, &read_options(item), progress)?,
        Some(Source::Picture { width, height, pixels }) => {
            let picture = Picture::from_array(*width, *height, pixels.as_bytes().to_vec());
            Prepared::from_model(Model::from_picture(picture.map_err(cyclorama_assets::Error::from)?, kind), progress)?
        }
        _ => unreachable!("the kind reads no other source"),
    };
    let mut asset = model::asset_of_kind(KIND.name, &prepared);
    asset.description.anchor = match kind {
        PictureKind::Panorama => Some(Anchor::Sky),
        PictureKind::Dome => Some(Anchor::Dome),
        _ => None,
    };
    Ok(asset)
}

struct Pictures(Models);

/// From a picture's own coordinates to its node's. A flat one that has no units is as large as fits.
fn node_from_picture(task: &Task<'_>, node: &Shown<'_>) -> DAffine3 {
    let size = node.opened::<OpenModel>().1.prepared.bounds().size();
    let room = match &node.entry.node {
        _ if size.z > 0.0 => return DAffine3::IDENTITY,
        Node::Item(item) if item.units.is_some() => return DAffine3::IDENTITY,
        Node::Item(item) => Placement::room_to_fill(item, &task.moment.anchors),
        _ => DVec2::splat(2.0),
    };
    DAffine3::from_scale(DVec3::splat((room / size.truncate()).min_element()))
}

/// A simplified sphere would bend its picture, so pictures have full detail.
fn placed<'a>(task: &Task<'_>, nodes: &[Shown<'a>]) -> Vec<PlacedModel<'a>> {
    let place = |node: &Shown<'a>| PlacedModel {
        room_from_model: node.placement.room_from_node * node_from_picture(task, node),
        ..model::placed(node, Tolerance::EXACT)
    };
    nodes.iter().map(place).collect()
}

impl Content for Pictures {
    fn set_assets(&mut self, assets: &[(AssetId, &Opened)]) {
        self.0.set_assets(assets);
    }

    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) -> Result<(), Error> {
        self.0.prepare_placed(task, nodes, &placed(task, nodes), canvas, draws)
    }

    fn fit_budget(&mut self) {
        self.0.fit_budget();
    }

    fn draw(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        self.0.draw(draws, target)
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        cyclorama_assets::loads(&placed(task, nodes), task.moment.seconds, &task.view, &task.detail, report);
    }

    fn weigh(&self, task: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        let picture = &node.opened::<OpenModel>().1.prepared;
        let bytes =
            picture.images().iter().map(|image| image.encoding.bytes(image.level_size(0)) * 4 / 3).sum::<usize>();
        report(picture.bounds().transformed(&node_from_picture(task, node)), bytes as f64);
    }
}
