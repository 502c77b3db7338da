//! Finding alpha from two pictures of one scene, over black and over white (Smith and Blinn 1996, "Blue screen matting").
//!
//! In linear light, a pixel of colour C and alpha A is AC over black, and AC + (1 - A) over white. That holds for whatever
//! is blended or multisampled, and asks nothing of a renderer or of the pieces that travel between nodes.

use std::sync::LazyLock;

use crate::raster::Raster;

/// The linear light of each sRGB byte.
static LIGHT: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let value = byte as f32 / 255.0;
        if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
    })
});

fn to_srgb(light: f32) -> u8 {
    let value = if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    (value * 255.0).round() as u8
}

/// The picture with straight alpha.
pub(super) fn solve(over_black: &Raster, over_white: &Raster) -> Raster {
    let [black, white] = [over_black, over_white].map(|raster| raster.bytes.as_chunks::<3>().0);
    let pixels: Vec<[u8; 4]> = black.iter().zip(white).map(|(&black, &white)| solve_pixel(black, white)).collect();
    Raster { size: over_black.size, channels: 4, bytes: pixels.into_flattened() }
}

fn solve_pixel(over_black: [u8; 3], over_white: [u8; 3]) -> [u8; 4] {
    if over_black == over_white {
        let [red, green, blue] = over_black;
        return [red, green, blue, 255];
    }
    if over_black == [0; 3] && over_white == [255; 3] {
        return [0; 4];
    }
    let [black, white] = [over_black, over_white].map(|color| color.map(|byte| LIGHT[usize::from(byte)]));
    let transmitted = (white.iter().sum::<f32>() - black.iter().sum::<f32>()) / 3.0;
    // A glow adds light and hides nothing. It gets the least alpha that can carry its light.
    let least = black.into_iter().fold(1.0 / 255.0, f32::max);
    let alpha = ((1.0 - transmitted).clamp(least, 1.0) * 255.0).round();
    let [red, green, blue] = black.map(|light| to_srgb(light * 255.0 / alpha));
    [red, green, blue, alpha as u8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_alpha_comes_back_within_two_steps_and_its_colour_looks_the_same_over_black() {
        for color in [[0, 0, 0], [255, 255, 255], [200, 90, 10], [30, 30, 250], [128, 128, 128]] {
            for alpha in 0..=255_u8 {
                let share = f32::from(alpha) / 255.0;
                let over = |color: [u8; 3], share: f32, behind: f32| {
                    color.map(|byte| to_srgb(LIGHT[usize::from(byte)] * share + behind * (1.0 - share)))
                };
                let [red, green, blue, found] = solve_pixel(over(color, share, 0.0), over(color, share, 1.0));
                assert!(found.abs_diff(alpha) <= 2, "{color:?} at {alpha} gives {found}");
                let again = over([red, green, blue], f32::from(found) / 255.0, 0.0);
                let worst = (0..3).map(|channel| again[channel].abs_diff(over(color, share, 0.0)[channel])).max();
                assert!(worst <= Some(1), "{color:?} at {alpha} gives {:?}", [red, green, blue, found]);
            }
        }
    }
}
