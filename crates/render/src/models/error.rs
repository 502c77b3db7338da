//! The error of drawing models.

use crate::gpu::GpuError;

/// Why a task could not be drawn.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// A page or a texture could not be read.
    #[error(transparent)]
    Scene(#[from] cyclorama_scene::Error),
    /// The GPU failed while pages or textures were loaded.
    #[error(transparent)]
    Gpu(#[from] GpuError),
}
