// Casting a pixel's ray through all of the task's volumes. Lengths are in cells of a volume's grid.
//
// A ray's samples of a volume lie at whole steps from the eye, wherever it enters a box. So boxes that share a face share
// out the samples, with none twice and none left out. The samples of several volumes are taken in the order of distance.

import super::crossings::{begin_search, take_crossing};
import super::section::kept_span;
import super::view::{IS_IN_CELL, MASK, metres_deep, reciprocal, span_in_box, span_in_cell, view};
import super::voxels::{
    ALL_ARE_PLAIN, BLOCK, BRICK, HAS_CUT_VOLUMES, IS_LOADED, LAST_ENTRY, MAX_INDEX, MAX_VOLUMES, VOLUME_COUNT,
    entry_of, look_up, slot_corner_of, steps_to_leave, trilinear, volumes, voxels_per_cell_of,
    atlas_0, atlas_1, atlas_2, atlas_3, atlas_4, atlas_5, atlas_6, atlas_7,
    blocks_0, blocks_1, blocks_2, blocks_3, blocks_4, blocks_5, blocks_6, blocks_7,
};

// A bit for each volume that shows the greatest value along the ray.
override MAXIMA: u32;

// A ray stops when less than this share of light gets through, which changes no pixel by a whole level.
const OPAQUE = 1.5e-4;

// How far the ray has come in one volume. Samples are numbered from the eye.
struct Ray {
    stride: vec3f,
    index: f32,
    end: f32,
    // The greatest entry of the table so far.
    brightest: f32,
}

var<private> rays: array<Ray, MAX_VOLUMES>;
// The ray's direction in the room, and its length per metre of depth.
var<private> sight: vec3f;
var<private> metres_per_depth: f32;
// The light gathered so far, and the share of what lies beyond that gets through.
var<private> gathered: vec3f;
var<private> clear: f32;

fn begin_ray(pixel: vec2f) {
    let in_room = view.room_from_pixel * vec3f(pixel, 1.0);
    sight = normalize(in_room);
    metres_per_depth = length(in_room);
    gathered = vec3f(0.0);
    clear = 1.0;
    // A single volume is kept out of loops, so that its ray stays in registers.
    rays[0] = enter_volume(0u, pixel);
    if VOLUME_COUNT > 1u {
        for (var volume = 1u; volume < VOLUME_COUNT; volume++) {
            rays[volume] = enter_volume(volume, pixel);
        }
    }
    if !ALL_ARE_PLAIN {
        for (var volume = 0u; volume < VOLUME_COUNT; volume++) {
            begin_search(volume, rays[volume].stride, volumes[volume].step / metres_per_depth, drawn_depths(volume, pixel));
        }
    }
}

// The depths in metres between which the task draws a volume: within its cell, and where no section hides it.
fn drawn_depths(volume: u32, pixel: vec2f) -> vec2f {
    var depths = vec2f(0.0, 1e20);
    if IS_IN_CELL {
        depths = span_in_cell(pixel);
    }
    if HAS_CUT_VOLUMES && volumes[volume].is_cut != 0u {
        let kept = kept_span(pixel);
        depths = vec2f(max(depths.x, metres_deep(kept.entry_depth)), min(depths.y, metres_deep(kept.exit_depth)));
    }
    return depths;
}

fn enter_volume(volume: u32, pixel: vec2f) -> Ray {
    let own = volumes[volume];
    let stride = own.grid_from_pixel * vec3f(pixel, 1.0) * (own.step / metres_per_depth);
    var span = span_in_box(stride, own.box_min - own.eye, own.box_max - own.eye);
    if IS_IN_CELL || HAS_CUT_VOLUMES {
        let drawn = drawn_depths(volume, pixel) * (metres_per_depth / own.step);
        span = vec2f(max(span.x, drawn.x), min(span.y, drawn.y));
    }
    return Ray(stride, ceil(span.x), ceil(min(span.y, MAX_INDEX)), 0.0);
}

// The first sample of a volume that lies beyond the ray's end, or at that depth or beyond.
fn end_at(volume: u32, depth: f32) -> f32 {
    return min(rays[volume].end, ceil(depth * (metres_per_depth / volumes[volume].step)));
}

// Takes in all that lies before a depth in metres: the clouds, and the slices and isosurfaces within them.
fn cast_to(depth: f32) {
    if ALL_ARE_PLAIN {
        cast_clouds_to(depth);
        return;
    }
    loop {
        let crossing = take_crossing(depth, sight);
        cast_clouds_to(crossing.depth);
        if MASK && crossing.color.a > 0.0 {
            gathered = vec3f(1.0);
            clear = 0.0;
        }
        gathered += crossing.color.rgb * (clear * crossing.color.a);
        clear *= 1.0 - crossing.color.a;
        continuing {
            break if crossing.depth >= depth || clear <= OPAQUE;
        }
    }
}

// Takes the samples of all volumes that lie before a depth in metres.
fn cast_clouds_to(depth: f32) {
    if VOLUME_COUNT == 1u {
        rays[0] = march(0u, blocks_0, atlas_0, rays[0], end_at(0u, depth));
        return;
    }
    while clear > OPAQUE {
        // The volume whose next sample is nearest goes on until another's is.
        var chosen = MAX_VOLUMES;
        var nearest = 1e30;
        var second = 1e30;
        for (var volume = 0u; volume < VOLUME_COUNT; volume++) {
            if rays[volume].index < end_at(volume, depth) {
                let metres = rays[volume].index * volumes[volume].step;
                second = min(second, max(metres, nearest));
                chosen = select(chosen, volume, metres < nearest);
                nearest = min(nearest, metres);
            }
        }
        if chosen == MAX_VOLUMES {
            break;
        }
        // It stops a little early, so that rounding never decides between two samples at one distance.
        let before_second = max(ceil(second / volumes[chosen].step - 0.01), rays[chosen].index + 1.0);
        march_chosen(chosen, min(before_second, end_at(chosen, depth)));
    }
}

fn march_chosen(chosen: u32, end: f32) {
    if chosen == 0u { rays[0] = march(0u, blocks_0, atlas_0, rays[0], end); }
    if VOLUME_COUNT > 1u { if chosen == 1u { rays[1] = march(1u, blocks_1, atlas_1, rays[1], end); } }
    if VOLUME_COUNT > 2u { if chosen == 2u { rays[2] = march(2u, blocks_2, atlas_2, rays[2], end); } }
    if VOLUME_COUNT > 3u { if chosen == 3u { rays[3] = march(3u, blocks_3, atlas_3, rays[3], end); } }
    if VOLUME_COUNT > 4u { if chosen == 4u { rays[4] = march(4u, blocks_4, atlas_4, rays[4], end); } }
    if VOLUME_COUNT > 5u { if chosen == 5u { rays[5] = march(5u, blocks_5, atlas_5, rays[5], end); } }
    if VOLUME_COUNT > 6u { if chosen == 6u { rays[6] = march(6u, blocks_6, atlas_6, rays[6], end); } }
    if VOLUME_COUNT > 7u { if chosen == 7u { rays[7] = march(7u, blocks_7, atlas_7, rays[7], end); } }
}

fn shows_maximum(volume: u32) -> bool {
    return (MAXIMA & (1u << volume)) != 0u;
}

// The result is not yet clamped to the table.
fn table_entry(volume: u32, atlas: texture_3d<f32>, texel: vec3f) -> f32 {
    return entry_of(volume, textureSampleLevel(atlas, trilinear, texel * volumes[volume].atlas_per_texel, 0.0).r);
}

// A headlight on both sides of a surface. Where values hardly change there is no surface, and no shading.
fn headlight(volume: u32, atlas: texture_3d<f32>, texel: vec3f, here: f32, voxels_per_cell: f32) -> f32 {
    let beside = vec3f(
        table_entry(volume, atlas, texel + vec3f(1, 0, 0)),
        table_entry(volume, atlas, texel + vec3f(0, 1, 0)),
        table_entry(volume, atlas, texel + vec3f(0, 0, 1)),
    );
    let gradient = volumes[volume].room_from_gradient * (beside - here) / LAST_ENTRY * voxels_per_cell;
    let steepness = length(gradient);
    let facing = abs(dot(gradient, sight)) / max(steepness, 1e-9);
    return mix(0.7, 0.15 + 0.85 * facing, min(steepness * 60.0, 1.0));
}

// Takes one volume's samples before the one with the number `end`.
fn march(volume: u32, blocks: texture_3d<u32>, atlas: texture_3d<f32>, start: Ray, end: f32) -> Ray {
    let eye = volumes[volume].eye;
    let last_point = volumes[volume].last_point;
    let is_rising = start.stride >= vec3f(0.0);
    let steps_per_cell = reciprocal(start.stride);
    var ray = start;
    while ray.index < end && clear > OPAQUE {
        // Neighbouring rays each look for their next visible sample, and are then shaded together. They look only so
        // far, since those that have one wait for the others.
        var texel: vec3f;
        var voxels_per_cell: f32;
        var here: f32;
        var found = vec4f(0.0);
        var tries = 0;
        loop {
            // Snap to a lattice that the filter's weights hold exactly, so a brick's place in the atlas cannot show.
            let point = clamp(round((eye + ray.stride * ray.index) * 256.0) / 256.0, vec3f(0.0), last_point);
            let word = textureLoad(blocks, vec3i(floor(point / BLOCK)), 0).r;
            if word < IS_LOADED {
                ray.index += max(floor(steps_to_leave(point, f32(word & 255u), is_rising, steps_per_cell)), 1.0);
                continue;
            }
            voxels_per_cell = voxels_per_cell_of(word);
            let in_level = floor(point * (voxels_per_cell * 256.0)) / 256.0;
            texel = slot_corner_of(word) + (in_level - floor(in_level / BRICK) * BRICK) + (0.5 + 1.0 / 1024.0);
            here = table_entry(volume, atlas, texel);
            ray.index += 1.0;
            if shows_maximum(volume) {
                ray.brightest = max(ray.brightest, round(here));
            } else {
                found = look_up(volume, round(here));
            }
            continuing {
                tries++;
                break if tries == 6 || ray.index >= end || found.a > 0.0;
            }
        }
        if found.a > 0.0 {
            if MASK {
                gathered = vec3f(1.0);
                clear = 0.0;
            } else {
                gathered += found.rgb * (clear * found.a * headlight(volume, atlas, texel, here, voxels_per_cell));
                clear *= 1.0 - found.a;
            }
        }
    }
    return ray;
}

// The premultiplied light of the samples so far. A maximum has no place along the ray, so it lies over the rest.
fn light_so_far() -> vec4f {
    var maximum = vec4f(0.0);
    if MAXIMA != 0u {
        for (var volume = 0u; volume < VOLUME_COUNT; volume++) {
            // A hidden volume has taken no sample, and its row of the tables may be another's.
            if shows_maximum(volume) && rays[volume].brightest > 0.0 {
                maximum = max(maximum, look_up(volume, rays[volume].brightest));
            }
        }
    }
    return maximum + vec4f(gathered, 1.0 - clear) * (1.0 - maximum.a);
}

// A surface's colour as it is seen through the volumes in front of it.
fn seen_through_volumes(color: vec3f, pixel: vec4f) -> vec3f {
    begin_ray(pixel.xy);
    cast_to(metres_deep(pixel.z));
    let in_front = light_so_far();
    return in_front.rgb + color * (1.0 - in_front.a);
}
