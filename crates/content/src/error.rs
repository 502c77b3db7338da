//! Why content cannot be prepared or drawn.

use cyclorama_gpu::GpuError;

/// Why an item cannot be prepared, opened or drawn.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read or prepared.
    #[error(transparent)]
    Asset(#[from] cyclorama_assets::Error),
    /// The GPU failed while data was loaded.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// An item asks for something that cannot be done, for this reason.
    #[error("{0}")]
    Unsuitable(String),
    /// The GPU lacks a feature.
    #[error("this GPU cannot interpolate {0:?} voxels; convert the volume to 8 bits")]
    UnsupportedVoxels(wgpu::TextureFormat),
}
