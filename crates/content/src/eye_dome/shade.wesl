// The shade of one pixel, from the depths around it.
//
// Nothing here depends on the plane of the screen, so that screens which meet at an angle agree. Distances are measured
// along rays from the eye, and the neighbours lie at fixed angles from the pixel's ray, in a frame that is level in the room.

import package::shader::view::view;

const NEIGHBOURS = 8u;
// Each neighbour's offset in radii. Every other one lies half as far, which makes outlines darkest at the edge.
const OFFSETS = array(
    vec2(1.0, 0.0),
    vec2(0.354, 0.354),
    vec2(0.0, 1.0),
    vec2(-0.354, 0.354),
    vec2(-1.0, 0.0),
    vec2(-0.354, -0.354),
    vec2(0.0, -1.0),
    vec2(0.354, -0.354),
);
// A slope is the tangent of the angle by which a surface is turned away from the eye. One up to this casts no shade.
const FREE_SLOPE = 1.0;
// A step in depth counts for at most this slope, so that an outline is no darker against what lies far behind.
const MAX_SLOPE = 10.0;
// How quickly the light falls as the neighbours' mean slope rises.
const STRENGTH = 1.4;
// The share of its light that a point keeps in any case, so that gaps in a surface do not show as black specks.
const DARKEST = 0.2;

// The background and the overlay lie beyond these depths, which draws.rs gives them.
const BACKGROUND_DEPTH = 1e-12;
const OVERLAY_DEPTH = 0.5;

// The width of the task's guard band.
override REACH_PX: f32;

// The pixels around one pixel.
struct Neighbourhood {
    pixel: vec2f,
    depth: f32,
    // What one radius to the side and one upwards change: the pixel's coordinates, and by what share the cosine of the
    // ray's angle with the screen's normal.
    sideways: vec3f,
    upwards: vec3f,
}

struct Neighbour {
    // The first of the four pixels that it lies between, and its place among them.
    corner: vec2i,
    within: vec2f,
    // A depth there times this is the middle pixel's distance over the neighbour's.
    nearness_per_depth: f32,
    // From the middle pixel's ray.
    angle: f32,
}

fn is_in_scene(depths: vec4f) -> vec4<bool> {
    return (depths > vec4(BACKGROUND_DEPTH)) & (depths < vec4(OVERLAY_DEPTH));
}

// What a turn of the ray towards `direction` changes. `ray` is in clip coordinates.
fn turn(ray: vec4f, direction: vec3f) -> vec3f {
    let step = view.clip_from_room * vec4(direction * view.eye_dome_angle, 0.0) / ray.w;
    let ndc = step.xy - ray.xy / ray.w * step.w;
    return vec3(vec2(ndc.x, -ndc.y) / view.ndc_per_px, step.w);
}

fn neighbourhood_of(pixel: vec2f, depth: f32) -> Neighbourhood {
    let sight = normalize(view.room_from_pixel * vec3(pixel, 1.0));
    // Straight up and straight down, any level direction will do.
    let level = select(vec2(1.0, 0.0), normalize(sight.zx), dot(sight.zx, sight.zx) > 1e-12);
    let sideways = vec3(-level.x, 0.0, level.y);
    let ray = view.clip_from_room * vec4(sight, 0.0);
    return Neighbourhood(pixel, depth, turn(ray, sideways), turn(ray, cross(sideways, sight)));
}

fn neighbour_at(around: Neighbourhood, offset: vec2f) -> Neighbour {
    let whole_step = around.sideways * offset.x + around.upwards * offset.y;
    // A screen that is seen at a grazing angle has so many pixels to the degree that the neighbour must come closer, to
    // stay within the guard band. A smooth surface has the same slope there.
    let share = min((REACH_PX - 1.5) / max(abs(whole_step.x), abs(whole_step.y)), 1.0);
    let step = whole_step * share;
    let place = around.pixel - 0.5 + step.xy;
    let angle = view.eye_dome_angle * length(offset) * share;
    return Neighbour(vec2i(floor(place)), fract(place), (1.0 + step.z) / around.depth, angle);
}

// How much a neighbour shades the middle pixel. `depths` are those of its four pixels, row by row.
fn obscurance(neighbour: Neighbour, depths: vec4f) -> f32 {
    let rises = (depths * neighbour.nearness_per_depth - 1.0) / neighbour.angle;
    let slopes = select(vec4(0.0), clamp(rises, vec4(-MAX_SLOPE), vec4(MAX_SLOPE)), is_in_scene(depths));
    let column = mix(slopes.xy, slopes.zw, neighbour.within.y);
    return max(mix(column.x, column.y, neighbour.within.x) - FREE_SLOPE, 0.0);
}

// The share of its light that a pixel keeps.
fn shade_from(total_obscurance: f32) -> f32 {
    return mix(DARKEST, 1.0, exp(-STRENGTH * total_obscurance / f32(NEIGHBOURS)));
}
