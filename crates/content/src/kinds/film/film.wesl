// Films. A pixel averages the frame's samples as they were decoded, and then converts that one colour. textures.rs bounds what
// is read.

import common::geometry::whole_view_corner;
import common::srgb::{from_srgb, power};
import package::kinds::projection::projection::{
    Footprint, IS_PANORAMA, SpherePixel, flat_corner, flat_footprint, picture, sphere_hit,
};
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::MASK;

override IS_SEMI_PLANAR = false;
override IS_PACKED = false;
override HAS_ALPHA = false;
override IS_LINEAR = false;
override IS_PQ = false;
override IS_HLG = false;

// A pixel averages no more texels than this along each of its sides.
const MAX_FOOTPRINT = 32.0;
// Each sample is filtered from two texels along a side, so this far apart they leave none out.
const SAMPLE_SPACING = 1.6;
// The nits of HDR's diffuse white (ITU-R BT.2408), and of the brightest light that is told from white here.
const REFERENCE_NITS = 203.0;
const PEAK_NITS = 1000.0;
// HDR light up to this share of the display's white is shown as it is. What is brighter is squeezed into the rest.
const KNEE = 0.6;

struct Film {
    // From the first three components to encoded red, green and blue.
    rgb_from_texels: mat4x4f,
    // Between two kinds of linear light.
    srgb_from_primaries: mat3x3f,
    // In pixels.
    size: vec2f,
    // How many pixels share a texel of the second and the third component, and how many such texels there are.
    subsampling: vec2f,
    chroma_size: vec2f,
    // By how many pixels those texels lie before the middle of the pixels that share them.
    chroma_shift: vec2f,
    alpha_scale: f32,
}

@group(2) @binding(0) var<uniform> film: Film;
@group(2) @binding(1) var bilinear: sampler;
@group(2) @binding(2) var first_plane: texture_2d<f32>;
@group(2) @binding(3) var second_plane: texture_2d<f32>;
@group(2) @binding(4) var third_plane: texture_2d<f32>;
@group(2) @binding(5) var alpha_plane: texture_2d<f32>;

// Keeps filtering within the texels from `first` to `end`, unless the sampler can wrap around them.
fn confine(point: vec2f, first: vec2f, end: vec2f) -> vec2f {
    let wraps = IS_PANORAMA && picture.wraps.x == 1 && f32(picture.texel_end.x - picture.texel_min.x) == film.size.x;
    return select(min(max(point, first + 0.5), end - 0.5), point, vec2(wraps, false));
}

// The components at a point, which is in pixels from the frame's top left.
fn components(point: vec2f) -> vec4f {
    let first = vec2f(picture.texel_min);
    let end = vec2f(picture.texel_end);
    let at = confine(point, first, end) / film.size;
    var texel = textureSampleLevel(first_plane, bilinear, at, 0.0);
    if !IS_PACKED {
        let chroma = (point + film.chroma_shift) / film.subsampling;
        let chroma_at = confine(chroma, floor(first / film.subsampling), ceil(end / film.subsampling)) / film.chroma_size;
        let second = textureSampleLevel(second_plane, bilinear, chroma_at, 0.0);
        texel = vec4f(texel.x, second.xy, 1.0);
        if !IS_SEMI_PLANAR {
            texel.z = textureSampleLevel(third_plane, bilinear, chroma_at, 0.0).x;
        }
        if HAS_ALPHA {
            texel.w = textureSampleLevel(alpha_plane, bilinear, at, 0.0).x;
        }
    }
    return texel;
}

// SMPTE ST 2084, in nits.
fn from_pq(signal: vec3f) -> vec3f {
    let root = power(signal, 1.0 / 78.84375);
    return 10000.0 * power((root - 0.8359375) / (18.8515625 - 18.6875 * root), 1.0 / 0.1593017578125);
}

// ITU-R BT.2100, in nits on a display whose peak is 1,000.
fn from_hlg(signal: vec3f) -> vec3f {
    let bright = (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12.0;
    let scene = select(bright, signal * signal / 3.0, signal <= vec3f(0.5));
    return 1000.0 * power(vec3f(dot(scene, vec3f(0.2627, 0.6780, 0.0593))), 0.2) * scene;
}

// Reinhard's curve with a white point, above the knee. It scales all three colours alike, so hues stay.
fn tone_mapped(light: vec3f) -> vec3f {
    let brightest = max(max(light.r, light.g), max(light.b, 1e-6));
    let excess = max(brightest - KNEE, 0.0) / (1.0 - KNEE);
    let white = (PEAK_NITS / REFERENCE_NITS - KNEE) / (1.0 - KNEE);
    let squeezed = min(excess * (1.0 + excess / (white * white)) / (1.0 + excess), 1.0);
    return light * (min(brightest, KNEE) + (1.0 - KNEE) * squeezed) / brightest;
}

fn light_of(signal: vec3f) -> vec3f {
    var light = from_srgb(signal);
    if IS_LINEAR {
        light = signal;
    } else if IS_PQ {
        light = from_pq(signal) / REFERENCE_NITS;
    } else if IS_HLG {
        light = from_hlg(signal) / REFERENCE_NITS;
    }
    light = max(film.srgb_from_primaries * light, vec3f(0.0));
    if IS_PQ || IS_HLG {
        light = tone_mapped(light);
    }
    return min(light, vec3f(1.0));
}

fn shortened(side: vec2f) -> vec2f {
    let bounded = clamp(side, vec2f(-1e6), vec2f(1e6));
    return bounded * min(MAX_FOOTPRINT / max(length(bounded), 1e-6), 1.0);
}

// Averages a grid of samples over the footprint.
fn filtered(footprint: Footprint) -> vec4f {
    if MASK {
        return vec4f(1.0);
    }
    var across = shortened(footprint.across);
    var down = shortened(footprint.down);
    // Where the two sides point the same way, the footprint's corners reach further than either.
    let reach = max(length(across + down), length(across - down));
    let shrinking = min(MAX_FOOTPRINT / max(reach, 1e-6), 1.0);
    across *= shrinking;
    down *= shrinking;

    let counts = max(ceil(vec2f(length(across), length(down)) / SAMPLE_SPACING), vec2f(1.0));
    let middle = clamp(footprint.point + vec2f(picture.origin), vec2f(picture.texel_min), vec2f(picture.texel_end));
    var sum = vec4f(0.0);
    var weights = 0.0;
    for (var index = 0.5; index < counts.x * counts.y; index += 1.0) {
        let row = floor(index / counts.x);
        let along = vec2f(index - row * counts.x, row + 0.5) / counts - 0.5;
        let texel = components(middle + along.x * across + along.y * down);
        // The colour of what is transparent must not bleed into its neighbours.
        let weight = select(1.0, texel.w + 1e-4, HAS_ALPHA);
        sum += vec4f(texel.xyz * weight, texel.w);
        weights += weight;
    }
    let signal = saturate((film.rgb_from_texels * vec4f(sum.xyz / weights, 1.0)).rgb);
    let alpha = select(1.0, saturate(film.alpha_scale * sum.w / (counts.x * counts.y)), HAS_ALPHA);
    return vec4f(light_of(signal), alpha * picture.opacity);
}

@vertex
fn flat_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) @invariant vec4f {
    return flat_corner(index);
}

@fragment
fn flat_fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    var drawn = filtered(flat_footprint(pixel.xy));
    @if(needs_finish) drawn = finish(drawn, pixel);
    return drawn;
}

@vertex
fn sphere_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return whole_view_corner(index);
}

@fragment
fn sphere_fragment(@builtin(position) pixel: vec4f) -> SpherePixel {
    let hit = sphere_hit(pixel.xy);
    var drawn = filtered(hit.footprint);
    @if(needs_finish) drawn = finish(drawn, vec4f(pixel.xy, hit.depth, 1.0));
    return SpherePixel(drawn, hit.depth);
}
