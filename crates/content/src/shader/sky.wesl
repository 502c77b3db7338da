// The sky: one from a file, or the built-in one, which is a bright day over pale ground. Directions are in the sky's own
// coordinates, with Y up.

import super::setting::{map_sampler, setting};

// Whether the sky comes from a file.
override HAS_SKY_MAP = false;

const PI = 3.14159265;
const ZENITH_COLOR = vec3(0.20, 0.34, 0.62);
const HORIZON_COLOR = vec3(0.64, 0.70, 0.77);
const LAND_COLOR = vec3(0.19, 0.20, 0.21);
// What matt surfaces get from above and from below. It is less blue than the sky, so that colours stay true.
const LIGHT_FROM_ABOVE = vec3(0.50, 0.53, 0.58);
const LIGHT_FROM_BELOW = vec3(0.38, 0.365, 0.345);
// The sky is brighter in front and to the right, so that walls which face different ways differ in the shade too.
const LIGHT_FROM_SIDE = vec3(0.07, 0.0, 0.045);
// Indoors, the eye adapts to the shade, and a ceiling gets as much light as a floor, but warmer.
const INDOOR_GAIN = 1.55;

// Its levels are blurred for evenly spaced roughnesses, from 0 to 1.
@group(0) @binding(6) var sky_map: texture_2d<f32>;

fn sky_irradiance(normal: vec3f) -> vec3f {
    if HAS_SKY_MAP {
        let n = normal;
        let linear = setting.harmonics[1] * n.y + setting.harmonics[2] * n.z + setting.harmonics[3] * n.x;
        let mixed = setting.harmonics[4] * (n.x * n.y) + setting.harmonics[5] * (n.y * n.z) + setting.harmonics[7] * (n.x * n.z);
        let squared = setting.harmonics[6] * (3.0 * n.z * n.z - 1.0) + setting.harmonics[8] * (n.x * n.x - n.y * n.y);
        return max(setting.harmonics[0] + linear + mixed + squared, vec3(0.0));
    }
    let below = mix(LIGHT_FROM_BELOW, LIGHT_FROM_ABOVE.bgr, setting.indoors);
    let light = mix(below, LIGHT_FROM_ABOVE, 0.5 + 0.5 * normal.y) + dot(normal, LIGHT_FROM_SIDE);
    return light * mix(1.0, INDOOR_GAIN, setting.indoors);
}

fn sky_radiance(direction: vec3f, roughness: f32) -> vec3f {
    if HAS_SKY_MAP {
        let uv = panorama_point(direction);
        let level = roughness * f32(textureNumLevels(sky_map) - 1u);
        let sharper = textureSampleLevel(sky_map, map_sampler, uv, floor(level)).rgb;
        let blurrier = textureSampleLevel(sky_map, map_sampler, uv, ceil(level)).rgb;
        return mix(sharper, blurrier, fract(level));
    }
    // Only mirrors show the bright clouds. Without them, metal would have nothing to give it shape.
    let blur = roughness * roughness;
    let clouds = cloud(direction, vec3(0.74, 0.42, 0.52), 0.07, blur)
        + cloud(direction, vec3(-0.62, 0.36, -0.70), 0.09, blur)
        + cloud(direction, vec3(-0.30, 0.80, 0.52), 0.05, blur);
    let sharp = clear_sky(direction, 0.03 + blur) + 2.0 * clouds;
    return mix(sharp, sky_irradiance(direction), saturate(1.3 * blur));
}

// The built-in sky without clouds. The horizon is soft over `haze` radians.
fn clear_sky(direction: vec3f, haze: f32) -> vec3f {
    let lowness = 1.0 - abs(direction.y);
    let glow = lowness * lowness * lowness;
    let above = mix(ZENITH_COLOR, HORIZON_COLOR, glow);
    let below = mix(LAND_COLOR, HORIZON_COLOR, 0.35 * glow * glow);
    return mix(below, above, smoothstep(-haze, haze, direction.y));
}

// A round cloud, whose size is one less the cosine of its radius. Blurring spreads its light, and keeps the sum.
fn cloud(direction: vec3f, middle: vec3f, size: f32, blur: f32) -> f32 {
    let spread = size + 3.0 * blur * blur;
    let within = saturate(1.0 - (1.0 - dot(direction, middle)) / spread);
    return within * within * (3.0 - 2.0 * within) * size / spread;
}

// Where an equirectangular panorama has a direction. Straight ahead is in its middle.
fn panorama_point(direction: vec3f) -> vec2f {
    let longitude = atan2(direction.x, select(-direction.z, 1e-20, direction.z == 0.0));
    return vec2(0.5 + longitude / (2.0 * PI), acos(clamp(direction.y, -1.0, 1.0)) / PI);
}
