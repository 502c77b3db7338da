// The task's view, which the shaders of all kinds of content share.

struct View {
    clip_from_room: mat4x4f,
    // From a pixel's coordinates to its ray. The ray's length is such that a multiple of it is a depth in metres.
    room_from_pixel: mat3x3f,
    eye: vec3f,
    // What a length of one at a depth of one measures in the picture.
    focal_px: f32,
    ndc_per_px: vec2f,
    min_radius_px: f32,
    // The largest radius of a point, per metre of its distance.
    max_point_angle: f32,
    // The same ray along the axes of the task's cell. The cell's corners are in metres from the eye.
    cell_from_pixel: mat3x3f,
    cell_min: vec3f,
    // The depth of the near plane.
    near: f32,
    cell_max: vec3f,
    // What a pixel subtends, in radians. It is the same in all of the site's views.
    pixel_angle: f32,
    section_count: u32,
    // What section.wesl tests pixels against.
    section_planes: array<vec4f, 8>,
    // The normals of those planes in the room. They point to what is hidden.
    section_normals: array<vec4f, 8>,
    // How far eye-dome lighting looks to each side, or zero without it.
    eye_dome_angle: f32,
}

// Whether to draw white wherever there is something.
override MASK = false;
// Whether the task draws only what lies in its cell.
override IS_IN_CELL = false;

@group(0) @binding(0) var<uniform> view: View;

fn project(position: vec3f) -> vec4f {
    return view.clip_from_room * vec4(position, 1.0);
}

// The depth in metres that a value of the depth buffer stands for.
fn metres_deep(depth: f32) -> f32 {
    return view.near / max(depth, 1e-20);
}

// The multiples of a ray from the origin at which it enters and leaves a box. Two boxes that share a face get the very
// same number for it, so whatever lies along the ray falls to one of them.
fn span_in_box(ray: vec3f, box_min: vec3f, box_max: vec3f) -> vec2f {
    let is_rising = ray >= vec3f(0.0);
    let near = select(box_max, box_min, is_rising) * reciprocal(ray);
    let far = select(box_min, box_max, is_rising) * reciprocal(ray);
    return vec2f(max(max(near.x, near.y), max(near.z, 0.0)), min(min(far.x, far.y), far.z));
}

// Zero counts as a tiny positive number.
fn reciprocal(ray: vec3f) -> vec3f {
    return select(vec3f(-1.0), vec3f(1.0), ray >= vec3f(0.0)) / max(abs(ray), vec3f(1e-12));
}

// The depths in metres at which a pixel's ray enters and leaves the task's cell.
fn span_in_cell(pixel: vec2f) -> vec2f {
    return span_in_box(view.cell_from_pixel * vec3f(pixel, 1.0), view.cell_min, view.cell_max);
}
