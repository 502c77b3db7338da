// Glyphs and the boards behind them. Their coordinates are in heights of a line, with Y running down.

import common::geometry::square_corner;
import common::srgb::from_srgba;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{project, view};

// A rectangle is widened by a pixel, so that its edge can be smooth, but by no more than this.
const MAX_WIDENING = 0.5;
// Text is brought this share of its distance nearer, so that it shows on a surface that it lies in.
const LIFT = 3e-4;

struct Rectangle {
    // Its origin and its axes in the room.
    @location(0) origin: vec3f,
    @location(1) across: vec3f,
    @location(2) down: vec3f,
    // The least corner, and then the greatest.
    @location(3) corners: vec4f,
    // The first of its curves, and the one after its last. A filled rectangle has none, and with (1, 1) its edges are sharp.
    @location(4) curves: vec2u,
    @location(5) color: vec4f,
    @location(6) opacity: f32,
}

// A quadratic Bézier curve that never turns back along Y.
struct Curve {
    start: vec2f,
    control: vec2f,
    end: vec2f,
}

@group(1) @binding(0) var<storage> curves: array<Curve>;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) point: vec2f,
    @location(1) @interpolate(flat) corners: vec4f,
    @location(2) @interpolate(flat) curves: vec2u,
    @location(3) @interpolate(flat) color: vec4f,
}

// The length along an axis that spans one pixel at that point of clip space.
fn pixel_length(clip: vec4f, axis: vec3f) -> f32 {
    let along = view.clip_from_room * vec4f(axis, 0.0);
    let pixels = length((along.xy * clip.w - clip.xy * along.w) / view.ndc_per_px);
    return min(clip.w * clip.w / max(pixels, 1e-20), MAX_WIDENING);
}

@vertex
fn label_vertex(@builtin(vertex_index) index: u32, rectangle: Rectangle) -> Corner {
    let is_far = square_corner(index) == vec2u(1u);
    let tight = select(rectangle.corners.xy, rectangle.corners.zw, is_far);
    let tight_clip = project(rectangle.origin + rectangle.across * tight.x + rectangle.down * tight.y);
    let widening = vec2f(pixel_length(tight_clip, rectangle.across), pixel_length(tight_clip, rectangle.down));
    let point = tight + select(-widening, widening, is_far);
    var clip = project(rectangle.origin + rectangle.across * point.x + rectangle.down * point.y);
    clip.z *= 1.0 + LIFT;
    let color = from_srgba(rectangle.color) * vec4f(1.0, 1.0, 1.0, rectangle.opacity);
    return Corner(clip, point, rectangle.corners, rectangle.curves, color);
}

// The X at which a curve reaches a height between its ends.
fn crossing(curve: Curve, y: f32) -> f32 {
    let bend = curve.start - 2.0 * curve.control + curve.end;
    let slope = curve.control - curve.start;
    let rise = y - curve.start.y;
    // This form of the root stays exact for a straight line.
    let root = sqrt(max(slope.y * slope.y + bend.y * rise, 0.0));
    let t = saturate(abs(rise) / max(abs(slope.y) + root, 1e-20));
    return curve.start.x + t * (2.0 * slope.x + t * bend.x);
}

// The signed area of the unit square that lies left of a curve. Within the square, the curve counts as straight.
fn area_left_of(curve: Curve) -> f32 {
    let y = saturate(vec2f(curve.start.y, curve.end.y));
    let x = vec2f(crossing(curve, y.x), crossing(curve, y.y));
    let low = min(x.x, x.y);
    let high = max(x.x, x.y);
    let inside = saturate(vec2f(low, high));
    let beyond = max(high - max(low, 1.0), 0.0);
    let mean = (0.5 * (inside.y - inside.x) * (inside.y + inside.x) + beyond) / max(high - low, 1e-6);
    return (y.y - y.x) * select(mean, inside.x, high - low < 1e-3);
}

@fragment
fn label_fragment(corner: Corner) -> @location(0) vec4f {
    // The pixel is taken for a box, which becomes the unit square.
    let size = max(sqrt(dpdx(corner.point) * dpdx(corner.point) + dpdy(corner.point) * dpdy(corner.point)), vec2f(1e-9));
    let least = corner.point - 0.5 * size;
    var covered = 0.0;
    if corner.curves.x == corner.curves.y {
        let overlap = saturate((corner.corners.zw - least) / size) - saturate((corner.corners.xy - least) / size);
        let is_inside = all(corner.point >= corner.corners.xy) && all(corner.point < corner.corners.zw);
        covered = select(overlap.x * overlap.y, f32(is_inside), corner.curves.x == 1u);
    }
    for (var index = corner.curves.x; index < corner.curves.y; index++) {
        let curve = curves[index];
        covered += area_left_of(Curve((curve.start - least) / size, (curve.control - least) / size, (curve.end - least) / size));
    }
    // Far from every edge the sum is a whole number, but for rounding.
    let alpha = round(min(abs(covered), 1.0) * 1024.0) / 1024.0;
    var drawn = vec4f(corner.color.rgb, corner.color.a * alpha);
    @if(needs_finish) drawn = finish(drawn, corner.clip);
    return drawn;
}
