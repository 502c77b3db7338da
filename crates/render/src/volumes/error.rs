//! The error of drawing a volume.

use crate::gpu::GpuError;

/// Why a volume cannot be drawn.
#[derive(Debug, thiserror::Error)]
pub enum VolumeError {
    /// A brick could not be read.
    #[error(transparent)]
    Scene(#[from] cyclorama_scene::Error),
    /// The GPU failed while bricks were loaded.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// A node's part does not fit.
    #[error(
        "its part of the volume takes {needed_mb} MB, and it has room for {room_mb}; \
         use --split data with more nodes, or raise --memory-budget"
    )]
    TooLarge {
        /// The memory that the visible bricks need.
        needed_mb: usize,
        /// The memory that the budget and the GPU's largest texture allow.
        room_mb: usize,
    },
    /// The GPU lacks a feature.
    #[error("this GPU cannot interpolate {0:?} voxels; convert the volume to 8 bits")]
    Unsupported(wgpu::TextureFormat),
}
