// Casts a ray through one box of a volume. Lengths are in cells of its grid.
//
// A ray's samples lie at whole steps from the eye, wherever it enters a box. So boxes that share a face share out the
// samples of the whole volume, with none twice and none left out.

override MAXIMUM: bool;
override MASK: bool;

const BLOCK = 8.0;
const BRICK = 16.0;
const SLOT = 18.0;
const IS_LOADED = 0x80000000u;
// A ray stops when less than this share of light gets through, which changes no pixel by a whole level.
const OPAQUE = 1.5e-4;

struct March {
    // From a pixel's coordinates to its ray: in the room, and in the grid.
    room_from_pixel: mat3x3f,
    grid_from_pixel: mat3x3f,
    // Turns a gradient into one in the room, per step.
    room_from_gradient: mat3x3f,
    eye: vec3f,
    // The distance from one sample to the next, in the room.
    step: f32,
    box_min: vec3f,
    // With table_offset, this turns a texel into an entry of the table.
    table_scale: f32,
    box_max: vec3f,
    table_offset: f32,
    last_point: vec3f,
    last_entry: f32,
    atlas_per_texel: vec3f,
    padding: f32,
}

@group(0) @binding(0) var<uniform> march: March;
// For each block, its brick's slot in the atlas, or else how many blocks around it are empty too.
@group(0) @binding(1) var blocks: texture_3d<u32>;
@group(0) @binding(2) var atlas: texture_3d<f32>;
@group(0) @binding(3) var trilinear: sampler;
@group(0) @binding(4) var table: texture_2d<f32>;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.5, 1.0);
}

// The result is not yet clamped to the table.
fn entry(texel: vec3f) -> f32 {
    return textureSampleLevel(atlas, trilinear, texel * march.atlas_per_texel, 0.0).r * march.table_scale + march.table_offset;
}

// A headlight on both sides of a surface. Where values hardly change there is no surface, and no shading.
fn light(texel: vec3f, here: f32, sight: vec3f) -> f32 {
    let beside = vec3f(entry(texel + vec3f(1, 0, 0)), entry(texel + vec3f(0, 1, 0)), entry(texel + vec3f(0, 0, 1)));
    let gradient = march.room_from_gradient * (beside - here) / march.last_entry;
    let steepness = length(gradient);
    let facing = abs(dot(gradient, sight)) / max(steepness, 1e-9);
    return mix(0.7, 0.15 + 0.85 * facing, min(steepness * 60.0, 1.0));
}

@fragment
fn cast_ray(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let sight = march.room_from_pixel * vec3f(pixel.xy, 1.0);
    let stride = march.grid_from_pixel * vec3f(pixel.xy, 1.0) * (march.step / length(sight));
    let is_rising = stride >= vec3f(0.0);
    let steps_per_cell = select(vec3f(-1.0), vec3f(1.0), is_rising) / max(abs(stride), vec3f(1e-12));
    let near = (select(march.box_max, march.box_min, is_rising) - march.eye) * steps_per_cell;
    let far = (select(march.box_min, march.box_max, is_rising) - march.eye) * steps_per_cell;
    var index = ceil(max(max(near.x, near.y), max(near.z, 0.0)));
    // Beyond this, adding one to a float changes nothing.
    let end = ceil(min(min(far.x, far.y), min(far.z, 16e6)));

    var color = vec3f(0.0);
    var clear = 1.0;
    var brightest = 0.0;
    while index < end && clear > OPAQUE {
        // Neighbouring rays each look for their next visible sample, and are then shaded together. They look only so
        // far, since those that have one wait for the others.
        var texel: vec3f;
        var here: f32;
        var found = vec4f(0.0);
        var tries = 0;
        loop {
            // Snap to a lattice that the filter's weights hold exactly, so a brick's place in the atlas cannot show.
            let point = clamp(round((march.eye + stride * index) * 256.0) / 256.0, vec3f(0.0), march.last_point);
            let block = floor(point / BLOCK);
            let word = textureLoad(blocks, vec3i(block), 0).r;
            if word < IS_LOADED {
                let wall = (block + select(vec3f(1.0 - f32(word)), vec3f(f32(word)), is_rising)) * BLOCK;
                let leap = (wall - point) * steps_per_cell;
                index += max(floor(min(min(leap.x, leap.y), leap.z)), 1.0);
                continue;
            }
            let slot = vec3f((vec3u(word) >> vec3u(0, 10, 20)) & vec3u(1023));
            texel = slot * SLOT + (point - floor(point / BRICK) * BRICK) + (0.5 + 1.0 / 1024.0);
            here = entry(texel);
            index += 1.0;
            if MAXIMUM {
                brightest = max(brightest, round(here));
            } else {
                found = textureLoad(table, vec2i(i32(clamp(round(here), 0.0, march.last_entry)), 0), 0);
            }
            continuing {
                tries++;
                break if tries == 6 || index >= end || found.a > 0.0;
            }
        }
        if MASK && found.a > 0.0 {
            return vec4f(1.0);
        }
        if !MAXIMUM && !MASK && found.a > 0.0 {
            color += found.rgb * (clear * found.a * light(texel, here, normalize(sight)));
            clear *= 1.0 - found.a;
        }
    }
    if MAXIMUM {
        return textureLoad(table, vec2i(i32(min(brightest, march.last_entry)), 0), 0);
    }
    return vec4f(color, 1.0 - clear);
}
