// Where a pixel's ray crosses the slices and isosurfaces of the task's volumes, from near to far.
//
// A point's *band* is the number of isovalues that its value reaches. An isosurface lies wherever the band changes from one
// sample to the next, and is found between those by bisection. A block that lies in one band needs no voxels for that.
//
// A crossing is worked out alike by every task, and belongs to the cell that its depth lies in.

import common::srgb::from_srgb;
import super::view::{IS_IN_CELL, reciprocal, span_in_box};
import super::voxels::{
    HAS_CUT_VOLUMES, IS_LOADED, MAX_INDEX, MAX_VOLUMES, VOLUME_COUNT, entry_of, look_up, point_in_brick, steps_to_leave,
    stored_at, volumes, word_at,
};

// A depth beyond that of any background.
const NO_CROSSING = 1e30;
// The band of a block that an isosurface passes through, and of a ray that has taken no sample yet.
const CROSSED_BAND = 7u;
const BISECTIONS = 10;
// A slice shows this far beyond the grid, so that one which lies in its face is whole.
const SLICE_OVERHANG = 1.0 / 64.0;

struct Crossing {
    // In metres.
    depth: f32,
    // Linear light, and opacity.
    color: vec4f,
}

// How far the ray has come among the surfaces of one volume. Places along it are in steps from the eye.
struct SurfaceSearch {
    stride: vec3f,
    depth_per_step: f32,
    reached: f32,
    end: f32,
    band: u32,
    // A bit for each slice that the ray has passed.
    passed_slices: u32,
    // The next isosurface, once it has been found.
    found: Crossing,
    // The depths between which the ray is in the task's cell, and no section hides the volume.
    drawn_depths: vec2f,
}

var<private> searches: array<SurfaceSearch, MAX_VOLUMES>;

fn begin_search(volume: u32, stride: vec3f, depth_per_step: f32, drawn_depths: vec2f) {
    let eye = volumes[volume].eye;
    var span = span_in_box(stride, -eye, volumes[volume].last_point - eye);
    if IS_IN_CELL || HAS_CUT_VOLUMES {
        // The samples on both sides of each end are taken.
        let steps = drawn_depths / depth_per_step;
        span = vec2f(max(span.x, floor(steps.x - 0.5)), min(span.y, ceil(steps.y + 0.5)));
    }
    let end = select(0.0, min(span.y, MAX_INDEX), volumes[volume].surfaces.isosurface_count > 0u);
    searches[volume] = SurfaceSearch(stride, depth_per_step, span.x, end, CROSSED_BAND, 0u, no_crossing(), drawn_depths);
}

fn no_crossing() -> Crossing {
    return Crossing(NO_CROSSING, vec4f(0.0));
}

fn is_depth_drawn(volume: u32, depth: f32) -> bool {
    let drawn = searches[volume].drawn_depths;
    return !(IS_IN_CELL || HAS_CUT_VOLUMES) || (depth >= drawn.x && depth < drawn.y);
}

// Passes the next crossing before a depth, and returns it. If there is none, the result is clear and has that depth.
fn take_crossing(depth: f32, sight: vec3f) -> Crossing {
    var nearest = Crossing(depth, vec4f(0.0));
    var chosen_volume = MAX_VOLUMES;
    var chosen_slice = 0u;
    // Of slices that lie in one plane, that of the later volume is in front.
    for (var volume = 0u; volume < VOLUME_COUNT; volume++) {
        for (var slice = 0u; slice < volumes[volume].surfaces.slice_count; slice++) {
            let own = slice_depth(volume, slice);
            if own <= nearest.depth && own < min(depth, NO_CROSSING) {
                nearest.depth = own;
                chosen_volume = volume;
                chosen_slice = slice;
            }
        }
    }

    var is_slice = chosen_volume < MAX_VOLUMES;
    for (var volume = 0u; volume < VOLUME_COUNT; volume++) {
        find_isosurface(volume, nearest.depth, sight);
        if searches[volume].found.depth < nearest.depth {
            nearest = searches[volume].found;
            chosen_volume = volume;
            is_slice = false;
        }
    }

    if is_slice {
        searches[chosen_volume].passed_slices |= 1u << chosen_slice;
        nearest.color = slice_color(chosen_volume, slice_steps(chosen_volume, chosen_slice));
    } else if chosen_volume < MAX_VOLUMES {
        searches[chosen_volume].found = no_crossing();
    }
    return nearest;
}

fn point_on_ray(volume: u32, steps: f32) -> vec3f {
    return clamp(volumes[volume].eye + searches[volume].stride * steps, vec3f(0.0), volumes[volume].last_point);
}

fn slice_steps(volume: u32, slice: u32) -> f32 {
    let plane = volumes[volume].surfaces.planes[slice];
    return plane.w * reciprocal(vec3f(dot(plane.xyz, searches[volume].stride))).x;
}

// A slice that the ray misses or has passed has no depth.
fn slice_depth(volume: u32, slice: u32) -> f32 {
    let steps = slice_steps(volume, slice);
    let point = volumes[volume].eye + searches[volume].stride * steps;
    let is_inside = steps > 0.0 && all(abs(point - point_on_ray(volume, steps)) <= vec3f(SLICE_OVERHANG));
    let is_passed = (searches[volume].passed_slices & (1u << slice)) != 0u;
    let depth = steps * searches[volume].depth_per_step;
    return select(NO_CROSSING, depth, is_inside && !is_passed && is_depth_drawn(volume, depth));
}

fn slice_color(volume: u32, steps: f32) -> vec4f {
    let point = point_on_ray(volume, steps);
    let word = word_at(volume, point);
    let stored = stored_at(volume, word, point_in_brick(point, word));
    let entry = entry_of(volume, stored / volumes[volume].stored_per_texel);
    let grey = saturate(dot(vec2f(entry, 1.0), volumes[volume].grey_from_entry));
    let color = select(look_up(volume, round(entry)).rgb, from_srgb(vec3f(grey)), volumes[volume].is_grey != 0u);
    return vec4f(color, volumes[volume].surfaces.slice_opacity);
}

fn band_of_block(word: u32) -> u32 {
    return (word >> 28u) & 7u;
}

fn band_at(volume: u32, point: vec3f, word: u32) -> u32 {
    if band_of_block(word) != CROSSED_BAND {
        return band_of_block(word);
    }
    let stored = stored_at(volume, word, point_in_brick(point, word));
    return dot(vec4u(vec4f(stored) >= volumes[volume].surfaces.isovalues), vec4u(1u));
}

// Goes on until it has found an isosurface in the task's cell, or has passed a depth.
fn find_isosurface(volume: u32, depth: f32, sight: vec3f) {
    var search = searches[volume];
    let last = min(search.end, depth / search.depth_per_step);
    let is_rising = search.stride >= vec3f(0.0);
    let steps_per_cell = reciprocal(search.stride);
    while search.found.depth == NO_CROSSING && search.reached < last {
        // Neighbouring rays each look for their next change of band, and then refine those together.
        var next: f32;
        var band: u32;
        loop {
            let is_first = search.band == CROSSED_BAND;
            next = select(min(floor(search.reached) + 1.0, search.end), search.reached, is_first);
            let point = point_on_ray(volume, next);
            let word = word_at(volume, point);
            band = band_at(volume, point, word);
            search.band = select(search.band, band, is_first);
            if band == search.band {
                let blocks = select(f32(word & 255u), 1.0, word >= IS_LOADED);
                let leap = floor(steps_to_leave(point, blocks, is_rising, steps_per_cell) - 0.01);
                search.reached = next + select(max(leap, 0.0), 0.0, band_of_block(word) == CROSSED_BAND);
            }
            continuing {
                break if band != search.band || search.reached >= last;
            }
        }
        if band != search.band {
            let is_ascending = band > search.band;
            let isosurface = select(search.band - 1u, search.band, is_ascending);
            search.reached = bisect(volume, search.reached, next, isosurface, is_ascending);
            search.band = select(isosurface, isosurface + 1u, is_ascending);
            let own_depth = search.reached * search.depth_per_step;
            if is_depth_drawn(volume, own_depth) {
                search.found = Crossing(own_depth, isosurface_color(volume, isosurface, search.reached, sight));
            }
        }
    }
    searches[volume] = search;
}

// The last place that is known to lie before an isosurface, which lies between two places.
fn bisect(volume: u32, start: f32, end: f32, isosurface: u32, is_ascending: bool) -> f32 {
    var before = start;
    var beyond = end;
    for (var count = 0; count < BISECTIONS; count++) {
        let middle = 0.5 * (before + beyond);
        let point = point_on_ray(volume, middle);
        let is_beyond = (band_at(volume, point, word_at(volume, point)) > isosurface) == is_ascending;
        before = select(middle, before, is_beyond);
        beyond = select(beyond, middle, is_beyond);
    }
    return before;
}

// An isosurface has a headlight on both sides, as the cloud has. Its gradient is a central difference over one voxel.
fn isosurface_color(volume: u32, isosurface: u32, steps: f32, sight: vec3f) -> vec4f {
    let corner = max(point_on_ray(volume, steps) - 0.5, vec3f(0.0));
    let word = word_at(volume, corner);
    let middle = point_in_brick(corner, word) + 0.5;
    var gradient = vec3f(0.0);
    for (var face = 0u; face < 6u; face++) {
        let outwards = select(vec3f(0.0), vec3f(f32(face & 1u) - 0.5), vec3u(face / 2u) == vec3u(0, 1, 2));
        gradient += outwards * stored_at(volume, word, max(middle + outwards, vec3f(0.0)));
    }
    // Voxels may have any size of value, so the gradient is scaled before it is squared.
    let largest = max(max(abs(gradient.x), abs(gradient.y)), abs(gradient.z));
    var facing = 1.0;
    if largest > 0.0 && word >= IS_LOADED {
        facing = abs(dot(normalize(volumes[volume].room_from_gradient * (gradient / largest)), sight));
    }
    let color = volumes[volume].surfaces.isosurface_colors[isosurface];
    return vec4f(from_srgb(color.rgb) * (0.15 + 0.85 * facing), color.a);
}
