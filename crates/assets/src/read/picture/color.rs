//! The colour space that a picture says that it is in, and converting it to sRGB.

use std::sync::Arc;

use image::{DynamicImage, RgbImage};
use moxcms::{
    Chromaticity, CicpColorPrimaries, CicpProfile, CmsError, ColorPrimaries, ColorProfile, DataColorSpace, Layout,
    MatrixCoefficients, ToneReprCurve, TransferCharacteristics, Transform16BitExecutor, TransformOptions,
};
use rayon::prelude::*;

use crate::read::error::{Cause, Result, invalid};

/// So many pixels are converted at a time.
const STRIP_PIXELS: usize = 1 << 17;
/// A profile is tried on colours that lie this many codes apart along each axis.
const PROBE_STEP: usize = 15;

/// The way from a picture's colours to sRGB. The default one takes them for sRGB.
#[derive(Default)]
pub(crate) struct Colors {
    /// It works in 16 bits, so that the shadows of a picture in linear light keep their steps.
    transform: Option<Arc<Transform16BitExecutor>>,
    icc_profile: Vec<u8>,
}

impl Colors {
    pub fn of(icc: Option<Vec<u8>>, png: Option<&png::Info<'_>>) -> Result<Self> {
        let Some(profile) = profile(icc.as_deref(), png)? else { return Ok(Self::default()) };
        let options = TransformOptions { prefer_fixed_point: false, ..TransformOptions::default() };
        let transform = profile.create_transform_16bit(Layout::Rgba, &ColorProfile::new_srgb(), Layout::Rgba, options);
        let transform = transform.map_err(unusable)?;
        if changes_nothing(&*transform)? {
            return Ok(Self::default());
        }
        Ok(Self { transform: Some(transform), icc_profile: icc.unwrap_or_default() })
    }

    /// As [`Self::of`], but a profile that cannot be applied only adds a warning.
    pub(super) fn or_warn(icc: Option<Vec<u8>>, png: Option<&png::Info<'_>>, warnings: &mut Vec<String>) -> Self {
        Self::of(icc, png).unwrap_or_else(|cause| {
            warnings.push(format!("{cause}, so its colours may be off; save it in sRGB"));
            Self::default()
        })
    }

    /// The ICC profile that it was made from. It is empty if there is none, or if that is one of sRGB.
    pub fn icc_profile(&self) -> &[u8] {
        &self.icc_profile
    }

    /// Also lays what is transparent over black.
    pub fn to_srgb(&self, image: DynamicImage) -> RgbImage {
        let (width, height) = (image.width(), image.height());
        let pixels: Vec<[u8; 3]> = match &self.transform {
            None if !image.has_alpha() => return image.into_rgb8(),
            None => image.into_rgba8().as_chunks().0.iter().copied().map(over_black).collect(),
            Some(transform) => {
                let source = image.into_rgba16();
                source.par_chunks(4 * STRIP_PIXELS).flat_map_iter(|strip| convert(&**transform, strip)).collect()
            }
        };
        RgbImage::from_raw(width, height, pixels.into_flattened()).expect("each pixel was converted")
    }
}

fn convert(transform: &Transform16BitExecutor, source: &[u16]) -> Vec<[u8; 3]> {
    let mut converted = vec![0; source.len()];
    transform.transform(source, &mut converted).expect("it has been tried on other colours");
    converted.as_chunks().0.iter().map(|pixel| over_black(pixel.map(to_8_bits))).collect()
}

fn to_8_bits(level: u16) -> u8 {
    ((u32::from(level) + 128) / 257) as u8
}

fn over_black([red, green, blue, alpha]: [u8; 4]) -> [u8; 3] {
    [red, green, blue].map(|channel| (u16::from(channel) * u16::from(alpha) / 255) as u8)
}

/// Whether a profile is one of the many of sRGB itself, which differ only by rounding.
fn changes_nothing(transform: &Transform16BitExecutor) -> Result<bool> {
    let levels = || (0..=u16::MAX).step_by(257 * PROBE_STEP);
    let colors = levels().flat_map(|red| levels().flat_map(move |green| levels().map(move |blue| [red, green, blue])));
    let probe = Vec::from_iter(colors.flat_map(|[red, green, blue]| [red, green, blue, u16::MAX]));
    let mut converted = vec![0; probe.len()];
    transform.transform(&probe, &mut converted).map_err(unusable)?;
    Ok(std::iter::zip(probe, converted).all(|(before, after)| to_8_bits(before).abs_diff(to_8_bits(after)) <= 1))
}

/// `None` means sRGB. What a PNG says counts in the order of its specification: cICP, iCCP, sRGB, then cHRM and gAMA.
fn profile(icc: Option<&[u8]>, png: Option<&png::Info<'_>>) -> Result<Option<ColorProfile>> {
    if let Some(codes) = png.and_then(|png| png.coding_independent_code_points)
        && let Ok(profile) = from_code_points(codes)
    {
        return Ok(Some(profile));
    }
    match (icc, png) {
        (Some(icc), _) => from_icc(icc).map(Some),
        (None, Some(png)) if png.srgb.is_none() => from_chunks(png),
        _ => Ok(None),
    }
}

fn from_icc(icc: &[u8]) -> Result<ColorProfile> {
    let profile = ColorProfile::new_from_slice(icc).map_err(unusable)?;
    match (profile.color_space, &profile.gray_trc) {
        (DataColorSpace::Rgb, _) => Ok(profile),
        (DataColorSpace::Gray, Some(curve)) if profile.pcs == DataColorSpace::Xyz => {
            Ok(with_curve(ColorProfile::new_srgb(), curve.clone()))
        }
        (DataColorSpace::Cmyk, _) => Err(invalid!("it is in CMYK, whose colour profile is not applied")),
        _ => Err(invalid!("its colour profile is of a kind that cannot be applied")),
    }
}

fn from_chunks(png: &png::Info<'_>) -> Result<Option<ColorProfile>> {
    // Programs write a gamma of 1 / 2.2 when they mean sRGB, and the PNG specification tells them to.
    let gamma = png.gama_chunk.map(|gamma| gamma.into_value());
    let gamma = gamma.filter(|&gamma| gamma > 0.0 && !(0.45..0.46).contains(&gamma));
    if gamma.is_none() && png.chrm_chunk.is_none() {
        return Ok(None);
    }
    let mut profile = ColorProfile::new_srgb();
    if let Some(chunk) = png.chrm_chunk {
        let [white, red, green, blue] = [chunk.white, chunk.red, chunk.green, chunk.blue]
            .map(|(x, y)| Chromaticity::new(x.into_value(), y.into_value()));
        let area = (green.x - red.x) * (blue.y - red.y) - (blue.x - red.x) * (green.y - red.y);
        if area.abs() < 1e-3 || [white, red, green, blue].iter().any(|point| point.y <= 0.0) {
            return Err(invalid!("its cHRM chunk names no colour space"));
        }
        profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
    }
    if let Some(gamma) = gamma {
        profile = with_curve(profile, ToneReprCurve::Parametric(vec![gamma.recip()]));
    }
    Ok(Some(profile))
}

fn from_code_points(codes: png::CodingIndependentCodePoints) -> Result<ColorProfile, CmsError> {
    let color_primaries = CicpColorPrimaries::try_from(codes.color_primaries)?;
    let transfer_characteristics = TransferCharacteristics::try_from(codes.transfer_function)?;
    ColorPrimaries::try_from(color_primaries)?;
    let linear = ToneReprCurve::make_cicp_linear_evaluator(transfer_characteristics)?;

    // The signal of diffuse white in HDR, by ITU-R BT.2408. Brighter highlights are clipped.
    let white = linear.evaluate_value(match transfer_characteristics {
        TransferCharacteristics::Smpte2084 => 0.58,
        TransferCharacteristics::Hlg => 0.75,
        _ => 1.0,
    });
    let entry = |index: u16| {
        let code = f32::from(index) / 4095.0;
        let signal = if codes.is_video_full_range_image { code } else { (code * 255.0 - 16.0) / 219.0 };
        (linear.evaluate_value(signal.clamp(0.0, 1.0)) / white * 65_535.0).round() as u16
    };
    let matrix_coefficients = MatrixCoefficients::Identity;
    let cicp = CicpProfile { color_primaries, transfer_characteristics, matrix_coefficients, full_range: true };
    Ok(with_curve(ColorProfile::new_from_cicp(cicp), ToneReprCurve::Lut((0..4096).map(entry).collect())))
}

fn with_curve(mut profile: ColorProfile, curve: ToneReprCurve) -> ColorProfile {
    // Code points would count before the curves.
    profile.cicp = None;
    profile.red_trc = Some(curve.clone());
    profile.green_trc = Some(curve.clone());
    profile.blue_trc = Some(curve);
    profile
}

fn unusable(_: CmsError) -> Cause {
    invalid!("its colour profile is damaged")
}
