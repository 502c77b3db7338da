// The built-in operators. A pixel has two words, which are both zero where it is empty.

import common::srgb::to_srgb;

const FIRST = 0u;
const NEAREST = 1u;
const SUM = 2u;
const MIN = 3u;
const MAX = 4u;

struct Parameters {
    // For `combine`, the factors of the front and the back. For `finish`, the background in linear light.
    constants: vec4f,
    // The pixels of the destination that are worked on.
    corner: vec2u,
    size: vec2u,
    // Those of them that the source has.
    source_corner: vec2u,
    source_size: vec2u,
    // The words from one row to the next.
    source_stride: u32,
    destination_stride: u32,
    operation: u32,
    // The background as a finished pixel.
    background: u32,
}

var<immediate> strip: Parameters;
@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> destination: array<u32>;

fn source_pixel(pixel: vec2u) -> vec2u {
    // A pixel before the corner wraps around, and so lies outside too.
    let in_source = pixel - strip.source_corner;
    if any(in_source >= strip.source_size) {
        return vec2u(0u);
    }
    let word = in_source.y * strip.source_stride + 2u * in_source.x;
    return vec2u(source[word], source[word + 1u]);
}

fn is_empty(pixel: vec2u) -> bool {
    return all(pixel == vec2u(0u));
}

fn to_rgba(pixel: vec2u) -> vec4f {
    return vec4f(unpack2x16float(pixel.x), unpack2x16float(pixel.y));
}

fn from_rgba(rgba: vec4f) -> vec2u {
    return vec2u(pack2x16float(rgba.rg), pack2x16float(rgba.ba));
}

fn combined(front: vec2u, back: vec2u) -> vec2u {
    let a = to_rgba(front);
    let b = to_rgba(back);
    switch strip.operation {
        case NEAREST: {
            return select(front, back, bitcast<f32>(back.y) > bitcast<f32>(front.y));
        }
        case SUM: {
            let factors = strip.constants;
            return from_rgba(a * (factors.x + factors.y * b.a) + b * (factors.z + factors.w * a.a));
        }
        case MIN, MAX: {
            let of_both = from_rgba(select(max(a, b), min(a, b), strip.operation == MIN));
            return select(of_both, front | back, is_empty(front) || is_empty(back));
        }
        case FIRST, default: {
            return back;
        }
    }
}

// Puts a strip of a layer behind what the destination has.
@compute @workgroup_size(16, 4)
fn combine(@builtin(global_invocation_id) at: vec3u) {
    if all(at.xy < strip.size) {
        let pixel = strip.corner + at.xy;
        let word = pixel.y * strip.destination_stride + 2u * pixel.x;
        let result = combined(vec2u(destination[word], destination[word + 1u]), source_pixel(pixel));
        destination[word] = result.x;
        destination[word + 1u] = result.y;
    }
}

// Makes finished pixels of a layer, over the background.
@compute @workgroup_size(16, 4)
fn finish(@builtin(global_invocation_id) at: vec3u) {
    if all(at.xy < strip.size) {
        let pixel = source_pixel(at.xy);
        var color = pixel.x;
        if is_empty(pixel) {
            color = strip.background;
        } else if strip.operation != NEAREST {
            let rgba = to_rgba(pixel);
            color = pack4x8unorm(vec4f(to_srgb(saturate(rgba.rgb + strip.constants.rgb * (1.0 - rgba.a))), 1.0));
        }
        destination[at.y * strip.destination_stride + at.x] = color;
    }
}
