// What a task can see of an instance: within its frustum, facing its eye, and not behind its occluders.

import super::records::{Meshlet, Placed, vector};

// Single precision can misplace a vertex by this share of the numbers that place it.
const ROUNDING = 2e-6;
// Each level of the depth pyramid has cells that are this many powers of two wider than the one before.
const LEVEL_SHIFT = 2u;
const LEVEL_COUNT = 4u;
// A box is tested on the first level at which it spans no more cells than this.
const MAX_SPAN_CELLS = 4u;
// A box is taken to be nearer by this share of its distance, for the rounding of the rasteriser's depths.
const DEPTH_SLACK = 1e-3;

// The planes around what can touch the task's rectangle, and how far beyond its vertices it may be drawn.
struct Reach {
    planes: array<vec4f, 5>,
    padding_px: f32,
    // How much nearer it may be drawn, as a share of its distance.
    lift: f32,
    // How much larger a box is taken to be where a section may cut it, as a share of its distance.
    section_padding: f32,
}

struct Task {
    clip_from_room: mat4x4f,
    faces: Reach,
    // That of points, lines and impostors.
    marks: Reach,
    eye: vec3f,
    view_size: vec2f,
    first_px: vec2f,
    last_px: vec2f,
    // Whether the depth pyramid is that of this task.
    has_occluders: u32,
    section_count: u32,
    // In the room. Their normals have unit length, and point to what stays.
    section_planes: array<vec4f, 8>,
}

// Where a box lies in the task. One that reaches the near plane fills it, at a depth of one.
struct Footprint {
    first_px: vec2f,
    last_px: vec2f,
    // The nearest depth that its fragments can have.
    depth: f32,
    // Its pixels in the whole view.
    area_px: f32,
}

@group(2) @binding(0) var<uniform> task: Task;
// Each cell has the farthest depth of the occluders in it. Only every other mipmap is used.
@group(2) @binding(1) var pyramid: texture_2d<f32>;

fn room_from_mesh(instance: Placed) -> mat4x4f {
    return transpose(mat4x4(instance.x, instance.y, instance.z, vec4(0.0, 0.0, 0.0, 1.0)));
}

// How far rounding can move a vertex of a box in the room, along each axis.
fn rounding(instance: Placed, center: vec3f, half: vec3f) -> vec3f {
    let reach = vec4(abs(center) + half, 1.0);
    return ROUNDING * vec3(dot(abs(instance.x), reach), dot(abs(instance.y), reach), dot(abs(instance.z), reach));
}

fn is_in_frustum(instance: Placed, is_mark: bool, center: vec3f, half: vec3f) -> bool {
    let slack = rounding(instance, center, half);
    var is_inside = true;
    for (var side = 0u; side < 5u; side++) {
        let in_room = select(task.faces.planes[side], task.marks.planes[side], is_mark);
        let plane = in_room * room_from_mesh(instance);
        let reach = dot(abs(plane.xyz), half) + dot(abs(in_room), vec4(slack, ROUNDING));
        is_inside &= dot(plane, vec4(center, 1.0)) >= -reach;
    }
    return is_inside;
}

// What the sections do to a box. select/section.rs of the assets crate has the same tests.
struct SectionFate {
    is_hidden: bool,
    is_whole: bool,
}

fn section_fate(instance: Placed, is_mark: bool, center: vec3f, half: vec3f) -> SectionFate {
    let middle = room_from_mesh(instance) * vec4(center, 1.0);
    let room_half = vec3(dot(abs(instance.x.xyz), half), dot(abs(instance.y.xyz), half), dot(abs(instance.z.xyz), half));
    let farthest = distance(middle.xyz, task.eye) + length(room_half);
    let padding = farthest * select(task.faces.section_padding, task.marks.section_padding, is_mark);
    var fate = SectionFate(false, true);
    for (var index = 0u; index < task.section_count; index++) {
        let plane = task.section_planes[index];
        let reach = dot(abs(plane.xyz), room_half) + padding;
        fate.is_hidden |= dot(plane, middle) < -reach;
        fate.is_whole &= dot(plane, middle) >= reach;
    }
    return fate;
}

fn eye_in_mesh(instance: Placed) -> vec3f {
    let shrink = 1.0 / instance.stretch;
    let x = instance.x.xyz * shrink;
    let y = instance.y.xyz * shrink;
    let z = instance.z.xyz * shrink;
    let sight = (task.eye - vec3(instance.x.w, instance.y.w, instance.z.w)) * shrink;
    return mat3x3(cross(y, z), cross(z, x), cross(x, y)) * sight / dot(x, cross(y, z));
}

// Real-Time Rendering, 4th edition, section 19.3.
fn faces_away(meshlet: Meshlet, eye: vec3f) -> bool {
    let sight = vector(meshlet.center) - eye;
    return dot(sight, vector(meshlet.cone_axis)) > meshlet.cone_cutoff * length(sight) + length(vector(meshlet.half));
}

fn footprint(instance: Placed, is_mark: bool, center: vec3f, half: vec3f) -> Footprint {
    let clip_from_mesh = task.clip_from_room * room_from_mesh(instance);
    let middle = task.clip_from_room * (room_from_mesh(instance) * vec4(center, 1.0));
    let padded = half + length(rounding(instance, center, half)) / abs(instance.stretch);
    var low = vec3(1e30);
    var high = vec3(-1e30);
    for (var corner = 0u; corner < 8u; corner++) {
        let step = select(-padded, padded, (vec3(corner) & vec3(1u, 2u, 4u)) != vec3(0u));
        let clip = middle + clip_from_mesh * vec4(step, 0.0);
        let point = vec3(vec2(clip.x, -clip.y) / clip.w, clip.w);
        low = min(low, point);
        high = max(high, point);
    }

    // A thin triangle's depth can be extrapolated beyond its corners, so the box is taken to be twice as deep.
    let lift = DEPTH_SLACK + select(task.faces.lift, task.marks.lift, is_mark);
    let nearest = (low.z - (high.z - low.z)) * (1.0 - lift);
    let near_plane = middle.z;
    if !(low.z > near_plane) {
        return Footprint(task.first_px, task.last_px, 1.0, task.view_size.x * task.view_size.y);
    }
    let padding_px = select(task.faces.padding_px, task.marks.padding_px, is_mark);
    let first_px = (low.xy + 1.0) * 0.5 * task.view_size;
    let last_px = (high.xy + 1.0) * 0.5 * task.view_size;
    let size_px = min(last_px - first_px, task.view_size);
    return Footprint(
        clamp(first_px - padding_px, task.first_px, task.last_px),
        clamp(last_px + padding_px, task.first_px, task.last_px),
        near_plane / max(nearest, near_plane),
        size_px.x * size_px.y,
    );
}

// Whether occluders lie in front of a box at every one of its pixels. Depth is reversed, so the greater is nearer.
fn is_occluded(box: Footprint) -> bool {
    if task.has_occluders == 0u {
        return false;
    }
    var first = vec2u(box.first_px) >> vec2(LEVEL_SHIFT);
    var last = vec2u(box.last_px) >> vec2(LEVEL_SHIFT);
    var level = 0u;
    while level + 1u < LEVEL_COUNT && any(last - first > vec2(MAX_SPAN_CELLS)) {
        first >>= vec2(LEVEL_SHIFT);
        last >>= vec2(LEVEL_SHIFT);
        level++;
    }
    for (var y = first.y; y <= last.y; y++) {
        for (var x = first.x; x <= last.x; x++) {
            if textureLoad(pyramid, vec2(x, y), level * LEVEL_SHIFT).r <= box.depth {
                return false;
            }
        }
    }
    return true;
}
