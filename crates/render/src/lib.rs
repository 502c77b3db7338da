//! The wgpu renderer of Cyclorama
