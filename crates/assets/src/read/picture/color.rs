//! The colour space that a picture says that it is in, and converting it to sRGB.

use image::{DynamicImage, RgbaImage};
use moxcms::{
    Chromaticity, CicpColorPrimaries, CicpProfile, CmsError, ColorPrimaries, ColorProfile, DataColorSpace, Layout,
    MatrixCoefficients, ToneReprCurve, TransferCharacteristics, TransformOptions,
};
use rayon::prelude::*;

use crate::read::error::{Cause, Result, invalid};

/// Converted at a time, so that no 16-bit copy of the whole picture is needed.
const STRIP_PIXELS: u32 = 1 << 18;

/// `None` means sRGB. What a PNG says counts in the order of its specification: cICP, iCCP, sRGB, then cHRM and gAMA.
pub(super) fn profile(icc: Option<&[u8]>, png: Option<&png::Info<'_>>) -> Result<Option<ColorProfile>> {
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

/// Works in 16 bits, so that the shadows of a picture in linear light keep their steps.
pub(super) fn to_srgb(image: &DynamicImage, profile: &ColorProfile) -> Result<RgbaImage> {
    let options = TransformOptions { prefer_fixed_point: false, ..TransformOptions::default() };
    let transform = profile.create_transform_16bit(Layout::Rgba, &ColorProfile::new_srgb(), Layout::Rgba, options);
    let transform = transform.map_err(unusable)?;

    let width = image.width();
    let rows = (STRIP_PIXELS / width).max(1);
    let mut pixels = RgbaImage::new(width, image.height());
    pixels.par_chunks_mut(4 * (width * rows) as usize).enumerate().try_for_each(|(strip, out)| {
        let source = image.crop_imm(0, strip as u32 * rows, width, rows).into_rgba16();
        let mut converted = vec![0; source.len()];
        transform.transform(&source, &mut converted).map_err(unusable)?;
        for (out, level) in out.iter_mut().zip(converted) {
            *out = ((u32::from(level) + 128) / 257) as u8;
        }
        Ok::<_, Cause>(())
    })?;
    Ok(pixels)
}

fn unusable(_: CmsError) -> Cause {
    invalid!("its colour profile is damaged")
}
