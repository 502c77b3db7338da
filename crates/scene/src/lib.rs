//! Models: reading them, and preparing them into meshlets with levels of detail. No GPU, no network.

pub mod model;
pub mod read;
