//! The choices in drawing a volume.

use cyclorama_scene::volume::Transfer;

/// How a volume is drawn.
#[derive(Debug, Clone, PartialEq)]
pub struct VolumeOptions {
    /// The colour and opacity of each value.
    pub transfer: Transfer,
    /// Whether a pixel shows the greatest value along its ray instead, in grey across the function's window.
    pub maximum: bool,
    /// Whether to draw white wherever anything shows.
    pub mask: bool,
    /// The colour format of the canvases that will be drawn on.
    pub format: wgpu::TextureFormat,
    /// The samples per pixel of those canvases.
    pub samples: u32,
    /// Bytes of bricks to keep on the GPU. With `None`, it follows the room that the GPU has.
    pub memory_budget: Option<u64>,
}
