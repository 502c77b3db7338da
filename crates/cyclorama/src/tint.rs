//! The colours by which nodes and displays are told apart.

/// Hues a golden angle apart, so that any few are easy to tell from each other. They are in linear RGB.
pub(crate) fn tint(number: usize) -> [u8; 3] {
    let channel = |third: f32| 0.5 + 0.5 * (std::f32::consts::TAU * (number as f32 * 0.381_966 - third / 3.0)).cos();
    [0.0, 1.0, 2.0].map(|third| (channel(third).powi(2) * 255.0) as u8)
}
