//! A node's views: where each looks in a frame, and the picture on which its pixels come together.

use std::collections::HashMap;

use cyclorama_gpu::{Gpu, Picture, Recording, SolidPicture, Transfers, padded_view};
use cyclorama_plan::ViewId;
use cyclorama_site::{Detail, SiteView, View};

use crate::protocol::{FrameState, Show, drawn_size};
use crate::subframes::Subframes;

struct ViewPicture {
    picture: Picture,
    /// The last frame that put something on it.
    last_frame: Option<u64>,
}

/// The composited ranges of a view, with their depth.
struct SolidView {
    picture: SolidPicture,
    /// The last frame that put something on it.
    last_frame: Option<u64>,
}

pub(super) struct Views {
    gpu: Gpu,
    of_site: Vec<SiteView>,
    detail: Detail,
    subframes: Subframes,
    pictures: HashMap<ViewId, ViewPicture>,
    solid: HashMap<ViewId, SolidView>,
}

impl Views {
    pub fn new(gpu: &Gpu, show: &Show) -> Self {
        let detail = show.subframes.site_of_picture(&show.site).detail();
        Self {
            gpu: gpu.clone(),
            of_site: show.site.views(),
            detail,
            subframes: show.subframes,
            pictures: HashMap::new(),
            solid: HashMap::new(),
        }
    }

    /// A view as a frame's plan has it, and what its level of detail is chosen from.
    pub fn seen(&self, id: ViewId, state: &FrameState) -> (View, Detail) {
        let (view, detail) = self.shown(id, state);
        (padded_view(view, state.planned_guard_px), detail)
    }

    /// The same as its display shows it.
    pub fn shown(&self, id: ViewId, state: &FrameState) -> (View, Detail) {
        let of_site = &self.of_site[id];
        let subframe = self.subframes.at(state.frame);
        let mut view = of_site.tile(subframe.tile).seen(&state.heads, subframe.frame);
        view.size = drawn_size(view.size, state.quality);
        let mut detail = self.detail;
        detail.head = state.heads[of_site.viewer].translation.as_vec3();
        detail.pixel_angle *= state.quality.coarseness / state.quality.resolution;
        detail.backdrop = subframe.backdrop;
        detail.effects = state.effects;
        (view, detail)
    }

    /// The picture on which a view's composited ranges come together, if they keep their depth. It is emptied when a
    /// frame first asks for it.
    pub fn solid_picture(
        &mut self,
        id: ViewId,
        state: &FrameState,
        transfers: &Transfers,
        recording: &mut Recording,
    ) -> &mut SolidPicture {
        let size = self.seen(id, state).0.size;
        let new = || SolidView { picture: SolidPicture::new(transfers, size), last_frame: None };
        let known = self.solid.entry(id).or_insert_with(new);
        if known.picture.size() != size {
            *known = new();
        }
        if known.last_frame.replace(state.frame) != Some(state.frame) {
            known.picture.clear(recording);
        }
        &mut known.picture
    }

    /// A view's picture, and whether this frame has put nothing on it before.
    pub fn picture(&mut self, id: ViewId, state: &FrameState) -> (Picture, bool) {
        let size = drawn_size(self.of_site[id].view.size, state.quality);
        let new = || ViewPicture { picture: Picture::new(&self.gpu, size), last_frame: None };
        let known = self.pictures.entry(id).or_insert_with(new);
        if known.picture.size() != size {
            *known = new();
        }
        (known.picture.clone(), known.last_frame.replace(state.frame) != Some(state.frame))
    }
}
