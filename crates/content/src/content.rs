//! What a kind of content must provide.

use std::ops::Range;

use cyclorama_assets::{Bounds, Cache, Load, Progress, Span};
use cyclorama_gpu::Canvas;
use cyclorama_scene::{Edit, Item, Node};
use glam::UVec2;

use crate::asset::Opened;
use crate::context::Context;
use crate::draws::DrawList;
use crate::target::PhaseTarget;
use crate::task::{Shown, Task};
use crate::{AssetId, Description, Error, FrameRoute, PreparedAsset, Scene};

/// All of a scene's nodes of one kind, on one GPU.
///
/// Any node of the site may draw any task. So which of two draws comes first must not depend on the task, nor on what was
/// loaded when.
pub trait Content {
    /// Brings the GPU up to date with edits that have just been made to the scene.
    fn follow(&mut self, scene: &Scene, edits: &[Edit]) {
        let _ = (scene, edits);
    }

    /// Takes in the asset of each of the kind's items, shown or hidden, whenever those change.
    fn set_assets(&mut self, assets: &[(AssetId, &Opened)]) {
        let _ = assets;
    }

    /// Culls the shown nodes, uploads what their draws need, and adds those to the list.
    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) -> Result<(), Error>;

    /// Drops paged data if the memory budget has fallen. No draw is being recorded meanwhile.
    fn fit_budget(&mut self) {}

    /// Records some of the draws that [`Self::prepare_task`] added, by the kind's own numbers for them.
    fn draw(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error>;

    /// Reports where the work of a whole view lies.
    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load));

    /// Reports where a node's data lies, as boxes in its own coordinates with their bytes. Every node of the site must
    /// answer alike, since a split by data cuts space by the answer.
    fn weigh(&self, task: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        let _ = (task, node, report);
    }
}

/// A kind of content, as it is registered.
pub struct Kind {
    /// What messages call one of its nodes.
    pub(crate) name: &'static str,
    pub(crate) takes: Takes,
    /// Makes its part on a GPU, when a scene first needs that.
    pub(crate) new: fn(&Context, &Scene) -> Box<dyn Content>,
}

/// What a kind draws.
pub(crate) enum Takes {
    /// The nodes for which this is true. They hold their own data.
    Nodes(fn(&Node) -> bool),
    /// The items that it reads.
    Items(Reader),
}

/// How a kind turns an item into something to draw.
pub(crate) struct Reader {
    /// Whether an item is of this kind. It may look at the start of the item's file.
    pub reads: fn(&Item) -> bool,
    /// Runs on the coordinator, and may take long.
    pub prepare: fn(&Item, &Preparing<'_>) -> Result<PreparedAsset, Error>,
    /// Runs on each node, and perhaps on another thread than the frames'.
    pub open: fn(&Context, Opening) -> Result<Box<Opened>, Error>,
    /// How many such items a scene may have.
    pub max_items: usize,
}

/// What preparing an item can use.
#[derive(Clone, Copy)]
pub(crate) struct Preparing<'a> {
    pub cache: &'a Cache,
    pub progress: &'a (dyn Fn(Progress) + Sync),
    /// The pixels of the front wall.
    pub wall_px: UVec2,
    /// Which of the file's time steps is prepared, from 0.
    pub step: usize,
}

/// An asset that a node is to open.
pub(crate) struct Opening {
    pub description: Description,
    pub span: Option<Span>,
    pub route: FrameRoute,
    /// Whether frames go on meanwhile. If so, all that could delay the asset's first frame should be done now.
    pub is_ahead: bool,
}
