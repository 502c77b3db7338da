//! The owner's part of a frame: making its displays' pictures from their views.

use std::collections::HashMap;

use cyclorama_gpu::{COLOR_FORMAT, Gpu, Picture};
use cyclorama_output::{Blitter, Content, Corrected, Corrector, Overlay, Showing};
use cyclorama_plan::NodeId;
use cyclorama_site::{Correction, Display, Eye, Projection, Sheet, Site, SiteView, Stereo};
use glam::DVec3;

use super::card::card;
use super::fade::KeptViews;
use super::machine::Tint;
use crate::corrections::SheetKey;
use crate::error::Error;
use crate::pattern::Pattern;
use crate::protocol::{FrameState, Show};
use crate::subframes::Subframes;
use crate::tint::tint;

const EYES: [Eye; 2] = [Eye::Left, Eye::Right];

pub(super) struct Displays {
    gpu: Gpu,
    site: Site,
    sheets: Vec<Sheet>,
    views: Vec<SiteView>,
    blitter: Blitter,
    corrector: Corrector,
    /// The warps and blends of this node's displays, by sheet.
    corrected: HashMap<usize, Corrected>,
    cards: HashMap<usize, Picture>,
    /// The pictures of plain displays that are more than one view.
    plain_pictures: HashMap<usize, Picture>,
    /// The pictures that the corrector draws on, by display. A quad-buffer display has one for each eye.
    corrected_pictures: HashMap<usize, Vec<Picture>>,
    /// By the index of the subframe that they were kept in.
    kept_views: HashMap<u32, KeptViews>,
    subframes: Subframes,
    has_windows: bool,
}

/// A display's picture, and what makes it.
pub(super) struct Composition {
    pub picture: Picture,
    display: usize,
    /// The pictures of the display's views, by index.
    views: HashMap<usize, Picture>,
    is_corrected: bool,
}

impl Displays {
    /// Prepares the displays of `owner`, or all of them if it is `None`.
    pub fn new(gpu: &Gpu, show: &Show, owner: Option<NodeId>) -> Result<Self, Error> {
        let owner = owner.map(|node| node.0);
        let site = &show.site;
        let mut corrector = Corrector::new(gpu, show.settings.interpolates);
        let (sheets, views) = site.sheets();
        let calibrations = show.corrections.read(owner)?;
        let mut corrected = HashMap::new();
        for (index, (sheet, overlaps)) in sheets.iter().zip(site.overlaps(&sheets)).enumerate() {
            if owner.is_none_or(|owner| site.displays[sheet.display].node == owner) {
                let calibration = calibrations.get(&SheetKey::of(sheet)).cloned().unwrap_or_default();
                let prepared = corrector.prepare(site, sheet, &views, &overlaps, &calibration);
                let display = &site.displays[sheet.display];
                for content in contents(display, show.has_windows) {
                    corrector.compile(&prepared, content, is_deep(display, show.has_windows));
                }
                corrected.insert(index, prepared);
            }
        }
        Ok(Self {
            gpu: gpu.clone(),
            site: site.clone(),
            sheets,
            views,
            blitter: Blitter::new(gpu, COLOR_FORMAT),
            corrector,
            corrected,
            cards: HashMap::new(),
            plain_pictures: HashMap::new(),
            corrected_pictures: HashMap::new(),
            kept_views: HashMap::new(),
            subframes: show.subframes,
            has_windows: show.has_windows,
        })
    }

    /// The indices of a display's views.
    pub fn views_of(&self, display: usize) -> std::ops::Range<usize> {
        let first = |display| self.views.partition_point(|view| view.display < display);
        first(display)..first(display + 1)
    }

    /// Chooses the picture that is to show a display's `views`.
    pub fn begin(&mut self, state: &FrameState, display: usize, views: HashMap<usize, Picture>) -> Composition {
        let size = self.site.displays[display].size;
        let is_corrected = state.pattern.is_some() || !is_plain(&self.site.displays[display]);
        if is_corrected {
            let frame = self.subframes.at(state.frame).frame;
            return Composition { picture: self.corrected_picture(display, frame), display, views, is_corrected };
        }

        // A view that is the whole display needs no copy.
        let only_view = views.iter().next().filter(|_| views.len() == 1);
        let whole_view =
            only_view.filter(|&(&view, picture)| self.views[view].rect.size() == size && picture.size() == size);
        let picture = match whole_view {
            Some((_, picture)) => picture,
            None => self.plain_pictures.entry(display).or_insert_with(|| Picture::new(&self.gpu, size)),
        };
        Composition { picture: picture.clone(), display, views, is_corrected }
    }

    /// Wherever both eyes of a quad-buffer display cannot be shown, its picture is that of sequential stereo.
    fn corrected_picture(&mut self, index: usize, frame: u64) -> Picture {
        let display = &self.site.displays[index];
        let new = if is_deep(display, self.has_windows) { Picture::with_deep_color } else { Picture::new };
        let count = if display.stereo == Stereo::QuadBuffer { EYES.len() } else { 1 };
        let make = || (0..count).map(|_| new(&self.gpu, display.size)).collect();
        match &self.corrected_pictures.entry(index).or_insert_with(make)[..] {
            [left, right] => Picture::stereo([left.clone(), right.clone()], eye_in_turn(frame)),
            pictures => pictures[0].clone(),
        }
    }

    /// Records the commands that make a display's picture.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        state: &FrameState,
        tints: &[Tint],
        composition: &Composition,
    ) {
        let Composition { picture, display, views, is_corrected } = composition;
        let kept_views = self.kept_views.entry(self.subframes.at(state.frame).index).or_default();
        for (&view, picture) in views {
            kept_views.record(&self.gpu, &self.blitter, encoder, state.fade, view, picture);
        }
        for region in tints {
            if let Some(view) = views.get(&region.view.0) {
                self.blitter.blit(encoder, view.view(), &[(region.rect, Overlay::Tint(tint(region.node.0)))]);
            }
        }
        if *is_corrected {
            return self.record_corrected(encoder, state, composition);
        }
        let to_copy = self.views_of(*display).filter(|view| views[view].view() != picture.view());
        let layers: Vec<_> = to_copy.map(|view| (self.views[view].rect, Overlay::Picture(&views[&view]))).collect();
        self.blitter.blit(encoder, picture.view(), &layers);
    }

    fn record_corrected(&mut self, encoder: &mut wgpu::CommandEncoder, state: &FrameState, composition: &Composition) {
        let picture = &composition.picture;
        match self.site.displays[composition.display].stereo {
            Stereo::QuadBuffer => {
                for (index, eye) in EYES.into_iter().enumerate() {
                    self.record_sheets(encoder, state, composition, picture.eye(index), Some(eye));
                }
            }
            Stereo::Sequential => {
                let eye = EYES[eye_in_turn(self.subframes.at(state.frame).frame)];
                self.record_sheets(encoder, state, composition, picture, Some(eye));
            }
            _ => self.record_sheets(encoder, state, composition, picture, None),
        }
    }

    /// Records the correction of a display's sheets into `picture`: those in one eye's `slot`, or all of them.
    fn record_sheets(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        state: &FrameState,
        composition: &Composition,
        picture: &Picture,
        slot: Option<Eye>,
    ) {
        let views = &composition.views;
        let display = &self.site.displays[composition.display];
        let is_shown = |sheet: &Sheet| {
            sheet.display == composition.display
                && state.pattern != Some(Pattern::Black)
                && slot.is_none_or(|slot| sheet.slot == slot)
        };
        let content = state.pattern.map_or(Content::Views, Pattern::content);
        let mut shown = Vec::new();
        for (index, sheet) in self.sheets.iter().enumerate().filter(|(_, sheet)| is_shown(sheet)) {
            let viewport = &display.viewports[sheet.viewport];
            let to_center = match &viewport.projection {
                Projection::Flat(_) => DVec3::ZERO,
                Projection::Curved(curved) => viewport.to_center(
                    curved,
                    &self.site.viewers[viewport.viewer],
                    sheet.eye,
                    state.heads[viewport.viewer],
                ),
            };
            let pictures = if content == Content::Card {
                vec![self.cards.entry(index).or_insert_with(|| card(&self.gpu, &self.site, sheet)).clone()]
            } else {
                sheet.views.clone().map(|view| views[&view].clone()).collect()
            };
            shown.push(Showing { sheet: &self.corrected[&index], pictures, to_center: to_center.as_vec3() });
        }
        self.corrector.correct(encoder, picture, &shown, content, self.subframes.at(state.frame).frame);
    }
}

/// The index in [`EYES`] of the eye that sequential stereo shows in a frame.
fn eye_in_turn(frame: u64) -> usize {
    (frame % 2) as usize
}

/// Whether a display's picture has a 10-bit twin. Only a window can show one.
fn is_deep(display: &Display, has_windows: bool) -> bool {
    has_windows && display.scales_light()
}

/// What the corrector may be asked to show on a display. On a live wall, a key can call for a pattern at any time.
fn contents(display: &Display, has_windows: bool) -> Vec<Content> {
    let mut contents = Vec::new();
    if !is_plain(display) {
        contents.push(Content::Views);
    }
    if has_windows {
        // All test patterns but the card share a pipeline.
        contents.extend([Content::Grid, Content::Card]);
    }
    contents
}

/// Whether a display's views only need to be put in their places.
fn is_plain(display: &Display) -> bool {
    matches!(display.stereo, Stereo::Off | Stereo::SideBySide | Stereo::TopBottom)
        && display.gain == DVec3::ONE
        && !display.blend_overlaps
        && display.viewports.iter().all(|viewport| {
            matches!(viewport.projection, Projection::Flat(_)) && viewport.correction == Correction::default()
        })
}
