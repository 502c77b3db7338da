// Khronos' PBR Neutral tone map. A lit surface shows its own base colour, and only highlights are compressed.

import super::setting::setting;

// What any dielectric reflects head on, which would otherwise wash its colour out.
const SHEEN_OF_DIELECTRICS = 0.04;
const COMPRESSION_START = 0.8 - SHEEN_OF_DIELECTRICS;
// How quickly what is too bright turns white.
const DESATURATION = 0.15;

fn tone_map(unexposed: vec3f) -> vec3f {
    let light = unexposed * setting.exposure;
    let least = clamp(min(light.r, min(light.g, light.b)), 0.0, 2.0 * SHEEN_OF_DIELECTRICS);
    let color = light - (least - least * least / (4.0 * SHEEN_OF_DIELECTRICS));
    let peak = max(max(color.r, color.g), max(color.b, COMPRESSION_START));
    let headroom = 1.0 - COMPRESSION_START;
    let new_peak = 1.0 - headroom * headroom / (peak + headroom - COMPRESSION_START);
    let saturation = 1.0 / (DESATURATION * (peak - new_peak) + 1.0);
    return mix(vec3(new_peak), color * (new_peak / peak), saturation);
}
