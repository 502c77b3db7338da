// The colours of a field. Where a model shows one, each vertex has its value in place of its colour.

import common::srgb::from_srgba;

// Values above this are missing.
const MAX_VALUE = 1.5e30;
// In entries. An even value that lies just between two must not flicker with the rounding of its interpolation.
const ROUNDING = 2e-3;
// A surface that faces the eye at least this well has just the colour of its value, so that it matches the legend.
const FULL_COSINE = 0.8;
// The share of that light which a surface has when it is seen edge on.
const EDGE_LIGHT = 0.12;

struct ColorScale {
    // Where the map begins, and its entries in one unit. On a logarithmic scale, these are of a value's logarithm.
    low: f32,
    entries_per_unit: f32,
    last_entry: f32,
    is_logarithmic: u32,
    // The colours are sRGB, packed into one word each.
    missing_color: u32,
    colors: array<vec4u, 64>,
}

@group(1) @binding(11) var<uniform> scale: ColorScale;

// Whether points and lines have values.
override HAS_FIELD = false;

// A vertex's value, and then 1 if that is missing. The number that stands for a missing value is too large to be interpolated.
fn field_sample(stored: f32) -> vec2f {
    return select(vec2(stored, 0.0), vec2(0.0, 1.0), stored > MAX_VALUE);
}

// A pixel has no value if any of the vertices that it lies between has none.
fn field_color(sample: vec2f) -> vec3f {
    let value = sample.x;
    let measure = select(value, log2(max(value, 1e-37)), scale.is_logarithmic != 0u);
    let entry = u32(clamp((measure - scale.low) * scale.entries_per_unit + ROUNDING, 0.0, scale.last_entry));
    let packed = select(scale.colors[entry / 4u][entry % 4u], scale.missing_color, sample.y > 0.0);
    return from_srgba(unpack4x8unorm(packed)).rgb;
}

// A light at the eye shows the shape, and changes no hue.
fn shade_field(color: vec3f, normal: vec3f, to_eye: vec3f) -> vec3f {
    let facing = saturate(abs(dot(normal, to_eye)) / FULL_COSINE);
    return color * mix(EDGE_LIGHT, 1.0, facing * (2.0 - facing));
}
