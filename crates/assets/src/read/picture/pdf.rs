//! A page of a PDF file, drawn on white.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use glam::{DVec2, UVec2};
use hayro::hayro_interpret::util::TransformExt;
use hayro::hayro_interpret::{InterpreterSettings, InterpreterWarning};
use hayro::hayro_syntax::page::Page;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::kurbo::Affine;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::vello_cpu::{Pixmap, RasterizerSettings, RenderContext, Resources, TargetInit};
use hayro::{RenderCache, RenderSettings};
use image::RgbaImage;

use super::{Picture, check_memory};
use crate::read::error::{Cause, Result, invalid};

const MAX_FILE_BYTES: u64 = 4 << 30;
/// A page is drawn smaller than its wall if it would have more pixels than these.
const MAX_SIDE: f64 = 32_000.0;
const MAX_PIXELS: f64 = 256e6;
/// The mark of a file's end must lie among its last so many bytes.
const END_BYTES: usize = 4096;

/// Which page of a PDF file is drawn, and how large. Other formats ignore it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PageChoice {
    /// From 1.
    pub number: u32,
    /// The pixels in which the page is as large as fits. Without them it has a pixel for each point.
    pub fits_px: Option<UVec2>,
}

impl Default for PageChoice {
    fn default() -> Self {
        Self { number: 1, fits_px: None }
    }
}

pub(super) fn open(path: &Path, choice: PageChoice) -> Result<Picture> {
    let file = cyclorama_files::read(path, MAX_FILE_BYTES)?;
    // The parser would make what it can of a part of a file, and say nothing.
    let end = file.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    if memchr::memmem::find(&file[end.saturating_sub(END_BYTES)..end], b"%%EOF").is_none() {
        return Err(Cause::Truncated("it lacks the end of a PDF file".into()));
    }
    let pdf = Pdf::new(file).map_err(|error| match error {
        LoadPdfError::Decryption(_) => invalid!("it is encrypted; save a copy that opens without a password"),
        LoadPdfError::Invalid => invalid!("it is a damaged PDF file"),
    })?;
    let count = pdf.pages().len();
    let page = choice.number.checked_sub(1).and_then(|index| pdf.pages().get(index as usize));
    let page = page.ok_or_else(|| match count {
        0 => invalid!("it has no pages"),
        _ => invalid!("it has no page {}; its pages are 1 to {count}", choice.number),
    })?;

    let (width, height) = page.render_dimensions();
    let points = DVec2::new(width.into(), height.into());
    if !points.is_finite() || points.min_element() <= 0.0 {
        return Err(invalid!("page {} has no size", choice.number));
    }
    let (size, scale) = fit(points, choice.fits_px);
    check_memory(size, size.y)?;
    let margin = (size.as_dvec2() - points * scale) / 2.0;
    let (pixels, warnings) = draw(page, size, Affine::translate((margin.x, margin.y)) * Affine::scale(scale));
    let warnings = warnings.into_iter().map(|warning| format!("page {}: {warning}", choice.number)).collect();
    Ok(Picture { pages: count as u32, warnings, ..Picture::of_srgb(pixels) })
}

/// The pixels of a page, and how many a point has. They differ from the wall's by even numbers, so that the page's pixels
/// fall on the wall's when it stands in the middle.
fn fit(points: DVec2, fits_px: Option<UVec2>) -> (UVec2, f64) {
    let max_scale = (MAX_SIDE / points.max_element()).min((MAX_PIXELS / points.element_product()).sqrt());
    let scale = fits_px.map_or(1.0, |wall| (wall.as_dvec2() / points).min_element()).min(max_scale);
    let size = match fits_px.map(|wall| wall.as_dvec2()) {
        Some(wall) => wall - 2.0 * ((wall - points * scale) / 2.0).round(),
        None => (points * scale).round(),
    };
    (size.as_uvec2().max(UVec2::ONE), scale)
}

fn draw<'a>(page: &'a Page<'a>, size: UVec2, pixel_from_point: Affine) -> (RgbaImage, BTreeSet<&'static str>) {
    let warnings = Arc::new(Mutex::new(BTreeSet::new()));
    let sink = warnings.clone();
    let warn = move |warning| {
        let text = match warning {
            InterpreterWarning::UnsupportedFont => "some text is left out, since its font cannot be read",
            InterpreterWarning::ImageDecodeFailure => "a picture is left out, since it cannot be decoded",
            _ => "something on it cannot be drawn",
        };
        sink.lock().unwrap_or_else(PoisonError::into_inner).insert(text);
    };
    let interpreting = InterpreterSettings { warning_sink: Arc::new(warn), ..InterpreterSettings::default() };
    // Hinting would bend the letters towards pixels that the page leaves as soon as it is moved.
    let rendering = RenderSettings { hinting: false, ..RenderSettings::default() };

    let mut context = RenderContext::new(size.x as u16, size.y as u16);
    let transform = pixel_from_point * page.initial_transform(true).to_kurbo();
    hayro::render_into(page, &RenderCache::new(), &interpreting, &rendering, &mut context, transform);
    context.flush();
    let mut pixmap = Pixmap::new(context.width(), context.height());
    let on_white = RasterizerSettings { target_init: TargetInit::Clear(WHITE), ..RasterizerSettings::default() };
    context.render_with(&mut pixmap, &mut Resources::default(), on_white);

    let pixels = RgbaImage::from_raw(size.x, size.y, pixmap.data_as_u8_slice().to_vec()).expect("it has that size");
    let warnings = warnings.lock().unwrap_or_else(PoisonError::into_inner).clone();
    (pixels, warnings)
}
