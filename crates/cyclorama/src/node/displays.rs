//! The owner's part of a frame: making its displays' pictures from their views.

use std::collections::HashMap;

use cyclorama_plan::NodeId;
use cyclorama_render::{Blitter, COLOR_FORMAT, Content, Corrected, Corrector, Gpu, Overlay, Picture, Showing};
use cyclorama_site::{Correction, Display, Eye, Projection, Sheet, Site, SiteView, Stereo};
use glam::DVec3;

use super::card::card;
use super::machine::Tint;
use crate::corrections::SheetKey;
use crate::error::Error;
use crate::pattern::Pattern;
use crate::protocol::{FrameState, Show};
use crate::tint::tint;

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
    /// The pictures of displays that are more than one view, and whether the corrector draws on them.
    pictures: HashMap<(usize, bool), Picture>,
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
        let corrector = Corrector::new(gpu, show.settings.interpolates);
        let (sheets, views) = site.sheets();
        let calibrations = show.corrections.read(owner)?;
        let mut corrected = HashMap::new();
        for (index, (sheet, overlaps)) in sheets.iter().zip(site.overlaps(&sheets)).enumerate() {
            if owner.is_none_or(|owner| site.displays[sheet.display].node == owner) {
                let calibration = calibrations.get(&SheetKey::of(sheet)).cloned().unwrap_or_default();
                corrected.insert(index, corrector.prepare(site, sheet, &views, &overlaps, &calibration));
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
            pictures: HashMap::new(),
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

        // A view that is the whole display needs no copy.
        let only_view = views.iter().next().filter(|_| views.len() == 1 && !is_corrected);
        let whole_view =
            only_view.filter(|&(&view, picture)| self.views[view].rect.size() == size && picture.size() == size);
        let picture = match whole_view {
            Some((_, picture)) => picture,
            None => self.pictures.entry((display, is_corrected)).or_insert_with(|| Picture::new(&self.gpu, size)),
        };
        Composition { picture: picture.clone(), display, views, is_corrected }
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
        let Composition { picture, views, .. } = composition;
        let display = &self.site.displays[composition.display];
        let sequential_eye = [Eye::Left, Eye::Right][state.frame as usize % 2];
        let is_shown = |sheet: &Sheet| {
            sheet.display == composition.display
                && state.pattern != Some(Pattern::Black)
                && (display.stereo != Stereo::Sequential || sheet.slot == sequential_eye)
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
        self.corrector.correct(encoder, picture, &shown, content, state.frame);
    }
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
