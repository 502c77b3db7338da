//! Choosing the format of a window's pixels.

use wgpu::{SurfaceColorSpaces, TextureFormat};

use cyclorama_gpu::DEEP_FORMAT;

/// Those that encode to sRGB by themselves come first.
const EIGHT_BIT_FORMATS: [TextureFormat; 4] = [
    TextureFormat::Bgra8UnormSrgb,
    TextureFormat::Rgba8UnormSrgb,
    TextureFormat::Bgra8Unorm,
    TextureFormat::Rgba8Unorm,
];

/// The formats that a window can have, the best first.
pub(super) fn in_order(prefers_deep_color: bool) -> impl Iterator<Item = TextureFormat> {
    let mut formats = EIGHT_BIT_FORMATS.to_vec();
    formats.insert(if prefers_deep_color { 0 } else { formats.len() }, DEEP_FORMAT);
    formats.into_iter()
}

/// The best of the formats that wgpu finds on a surface.
pub(super) fn best(capabilities: &wgpu::SurfaceCapabilities, prefers_deep_color: bool) -> Option<TextureFormat> {
    in_order(prefers_deep_color).find(|&format| capabilities.color_spaces(format).contains(SurfaceColorSpaces::SRGB))
}
