// One sheet, from its views to its display's pixels: warp, curved mapping, blending, black level, gain and stereo.

import common::srgb::{from_srgb, power, to_srgb};

struct Sheet {
    upright_from_shown: mat3x3f,
    // Takes a flat picture's (x, y, 0, 1), or a curved one's point, to the room.
    room_from_surface: mat4x4f,
    // The scale and the shift from a whole face's -1 to 1 to its slice of the cube.
    faces: array<vec4f, 6>,
    // 1 for each face that is drawn: those towards +X, +Y and +Z, and then their opposites.
    drawn: array<vec4f, 2>,
    neighbours: array<mat3x3f, 16>,
    beam: mat3x3f,
    ball: vec4f,
    projector: vec4f,
    tile: vec4f,
    // The picture's aspect, and then the shape's own numbers.
    shape: vec4f,
    head: vec4f,
    // The gain of each channel, and in W what is left of white once black has been raised.
    gain: vec4f,
    gamma: f32,
    black: f32,
    deepest: f32,
    neighbour_count: u32,
    to_center: vec3f,
    frame: u32,
    // Counts the test patterns from 1.
    pattern: u32,
}

// 0 is flat; the rest count the site's shapes from 1.
override SHAPE: u32;
// Where the light comes from: VIEWS, PATTERN or CARD.
override SOURCE: u32;
// The sheet keeps the pixels where x * WEAVE_X + y * WEAVE_Y has this parity.
override WEAVE_X: u32;
override WEAVE_Y: u32;
override PARITY: u32;
override HAS_GAMMA: bool;
override HAS_INTENSITY: bool;
override HAS_BLEND: bool;
override HAS_BLACK_LEVEL: bool;
override HAS_OVERLAPS: bool;

const TAU = 6.283185307;
const VIEWS = 0u;
const PATTERN = 1u;
const CARD = 2u;

@group(0) @binding(0) var<uniform> sheet: Sheet;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var blend: texture_2d<f32>;
@group(0) @binding(3) var black_level: texture_2d<f32>;
@group(0) @binding(4) var view: texture_2d<f32>;
@group(0) @binding(5) var cube: texture_2d_array<f32>;

struct Node {
    @builtin(position) pixel: vec4f,
    @location(0) shown: vec2f,
    @location(1) source: vec2f,
    @location(2) intensity: f32,
}

@vertex
fn node(@location(0) shown: vec2f, @location(1) source: vec2f, @location(2) intensity: f32) -> Node {
    let upright = (sheet.upright_from_shown * vec3f(source, 1.0)).xy;
    return Node(vec4f(shown.x * 2.0 - 1.0, 1.0 - shown.y * 2.0, 0.0, 1.0), shown, upright, intensity);
}

fn is_inside(at: vec2f) -> bool {
    return all(abs(at - 0.5) <= vec2f(0.5001));
}

fn around(angle: f32) -> vec3f {
    return vec3f(sin(angle), 0.0, -cos(angle));
}

// The same mapping as `Shape::point`. W is 0 where the picture is black.
fn surface(at: vec2f) -> vec4f {
    let centred = at * 2.0 - 1.0;
    let aspect = sheet.shape.x;
    var point = vec4f(at, 0.0, 1.0);
    if SHAPE == 1u {
        let disc = centred * vec2f(aspect, 1.0) / min(aspect, 1.0);
        let out = length(disc);
        let way = disc / max(out, 1e-9) * sin(out * sheet.shape.y);
        point = vec4f(way.x, cos(out * sheet.shape.y), -way.y, f32(out <= 1.0));
    } else if SHAPE == 2u {
        point = vec4f(around(centred.x * sheet.shape.y) + vec3f(0.0, mix(sheet.shape.w, sheet.shape.z, at.y), 0.0), 1.0);
    } else if SHAPE == 3u {
        let latitude = -centred.y * TAU / 4.0;
        point = vec4f(around(centred.x * TAU / 2.0) * cos(latitude) + vec3f(0.0, sin(latitude), 0.0), 1.0);
    } else if SHAPE == 4u {
        let cell = min(floor(at * vec2f(3.0, 2.0)), vec2f(2.0, 1.0));
        let u = (at.x * 3.0 - cell.x) * 2.0 - 1.0;
        let v = 1.0 - (at.y * 2.0 - cell.y) * 2.0;
        let upper = select(select(vec3f(1.0, v, u), vec3f(-1.0, v, -u), cell.x == 1.0), vec3f(u, 1.0, v), cell.x == 2.0);
        let lower = select(select(vec3f(u, -1.0, -v), vec3f(-u, v, 1.0), cell.x == 1.0), vec3f(u, v, -1.0), cell.x == 2.0);
        point = vec4f(normalize(select(upper, lower, cell.y == 1.0)), 1.0);
    } else if SHAPE == 5u {
        let ray = normalize(sheet.beam * vec3f(centred.x, -centred.y / aspect, 1.0));
        let away = sheet.projector.xyz - sheet.ball.xyz;
        let along = dot(ray, away);
        let square = along * along - dot(away, away) + sheet.ball.w * sheet.ball.w;
        let normal = (away - ray * (along + sqrt(max(square, 0.0)))) / sheet.ball.w;
        let hit = sheet.ball.xyz + normal * sheet.ball.w;
        let onward = reflect(ray, normal);
        let reach = dot(onward, hit) * dot(onward, hit) - dot(hit, hit) + 1.0;
        let lit = hit + onward * (sqrt(max(reach, 0.0)) - dot(onward, hit));
        point = vec4f(lit, f32(square >= 0.0 && reach >= 0.0 && along < 0.0 && lit.y >= 0.0));
    }
    return vec4f(point.xyz, point.w * f32(is_inside(at)));
}

// A texel that is hit in its middle keeps its bytes, however the rasteriser has rounded the mesh.
fn look(at: vec2f) -> vec3f {
    let size = vec2f(textureDimensions(view));
    let texel = clamp(at * size, vec2f(0.5), size - 0.5);
    if SOURCE == CARD || all(abs(fract(texel) - 0.5) < vec2f(1.0 / 32.0)) {
        return textureLoad(view, vec2u(texel), 0).rgb;
    }
    return textureSampleLevel(view, bilinear, at, 0.0).rgb;
}

// This takes only one sample, since the software driver runs every branch. The faces' axes are those of `FACES`.
fn look_around(way: vec3f) -> vec3f {
    let reach = abs(way) * select(sheet.drawn[1].xyz, sheet.drawn[0].xyz, way > vec3f(0.0));
    let is_x = reach.x >= max(reach.y, reach.z);
    let is_y = reach.y >= reach.z;
    let along_z = vec3f(-way.x * sign(way.z), way.y, way.z);
    let along_y = vec3f(way.x, way.z * sign(way.y), way.y);
    let on_face = select(select(along_z, along_y, is_y), vec3f(way.z * sign(way.x), way.y, way.x), is_x);
    let face = select(select(4u, 2u, is_y), 0u, is_x) + u32(on_face.z < 0.0);
    let place = sheet.faces[face];
    return textureSampleLevel(cube, bilinear, on_face.xy / abs(on_face.z) * place.xy + place.zw, face, 0.0).rgb;
}

// How much of a pixel is covered by a line `width` pixels wide at each whole number.
fn lines(value: f32, width: f32) -> f32 {
    // A jump by whole numbers, as longitude makes behind the viewer, is no step.
    let change = vec2f(dpdx(value), dpdy(value));
    let step = length(change - round(change));
    let covered = saturate(width / 2.0 + 0.5 - abs(value - round(value)) / max(step, 1e-9));
    // A value that is the same all over a screen draws nothing.
    return covered * f32(step > 1e-5);
}

// Patterns depend only on the place in the room, so they run on across every seam.
fn pattern(room: vec3f) -> vec3f {
    let way = normalize(room - sheet.head.xyz);
    let degrees = vec2f(atan2(way.x, -way.z), asin(clamp(way.y, -1.0, 1.0))) * 360.0 / TAU;
    if sheet.pattern == 1u {
        let cell = room * 4.0;
        let straight = max(max(lines(cell.x, 1.5), lines(cell.y, 1.5)), lines(cell.z, 1.5));
        let slanted = max(lines((cell.x + cell.y + cell.z) / 2.0, 1.0), lines((cell.x - cell.y + cell.z) / 2.0, 1.0));
        return max(vec3f(straight), vec3f(0.0, 0.5, 0.1) * slanted);
    } else if sheet.pattern == 2u {
        let net = max(lines(degrees.x / 10.0, 1.0), lines(degrees.y / 10.0, 1.0));
        let main = max(lines(degrees.x / 90.0, 3.0), lines(degrees.y / 360.0, 3.0));
        return mix(vec3f(net), vec3f(1.0, 0.2, 0.0), main);
    } else if sheet.pattern == 3u {
        return vec3f(1.0);
    } else if sheet.pattern == 4u {
        return vec3f(0.2);
    } else if sheet.pattern == 5u {
        let band = u32((degrees.x + degrees.y + 300.0) / 5.0);
        return vec3f((vec3u(band) >> vec3u(0u, 1u, 2u)) & vec3u(1u));
    }
    return vec3f(f32(fract((degrees.x - f32(sheet.frame % 120u) * 0.25) / 30.0) < 0.1));
}

// Rises smoothly from 0 at a picture's edges. Overlapping pictures share the light in this proportion.
fn claim(at: vec2f) -> f32 {
    let inside = max(at * (1.0 - at), vec2f(0.0));
    return inside.x * inside.y * inside.x * inside.y;
}

// This sheet's share of the light, and how many sheets light the point.
fn share(at: vec2f) -> vec2f {
    let own = max(claim(at), 1e-30);
    var all = vec2f(own, 1.0);
    for (var index = 0u; index < sheet.neighbour_count; index++) {
        let other = sheet.neighbours[index] * vec3f(at, 1.0);
        let theirs = select(0.0, claim(other.xy / other.z), other.z > 0.0);
        all += vec2f(theirs, f32(theirs > 0.0));
    }
    return vec2f(own / all.x, all.y);
}

// A pixel before it is rounded.
struct Shade {
    // The light that an sRGB display would give for the pixel's value.
    light: vec3f,
    // How many projectors light its point. Where that is not known, two are assumed.
    projectors: f32,
    // Whether blending has changed its light. Other pixels are not dithered.
    is_blended: bool,
}

fn shade(at: Node) -> Shade {
    let point = surface(sheet.tile.xy + at.source * sheet.tile.zw);
    var light: vec3f;
    if SOURCE == PATTERN {
        light = pattern((sheet.room_from_surface * vec4f(point.xyz, 1.0)).xyz);
    } else if SHAPE == 0u {
        light = look(at.source);
    } else {
        light = look_around(point.xyz + sheet.to_center);
    }
    light = select(vec3f(0.0), light, point.w > 0.0 && is_inside(at.source));

    if HAS_GAMMA {
        light = power(to_srgb(light) * at.intensity, sheet.gamma);
    } else if HAS_INTENSITY {
        light = from_srgb(to_srgb(light) * at.intensity);
    }
    light *= sheet.gain.rgb;
    let unblended = light;
    if HAS_BLEND {
        light *= textureSampleLevel(blend, bilinear, at.shown, 0.0).rgb;
    }
    var projectors = 2.0;
    if HAS_OVERLAPS {
        let shares = share(at.source);
        projectors = max(projectors, shares.y);
        light = light * shares.x * sheet.gain.w + sheet.black * max(sheet.deepest - shares.y, 0.0) / shares.y;
    }
    if HAS_BLACK_LEVEL {
        light = mix(light, vec3f(1.0), textureSampleLevel(black_level, bilinear, at.shown, 0.0).rgb);
    }
    let is_faded = HAS_INTENSITY && at.intensity < 0.9999;
    let is_masked = (HAS_BLEND || HAS_OVERLAPS || HAS_BLACK_LEVEL) && any(abs(light - unblended) > unblended * 1e-4);
    if HAS_GAMMA {
        // The target encodes to sRGB, which this undoes.
        light = from_srgb(power(light, 1.0 / sheet.gamma));
    }
    if WEAVE_X + WEAVE_Y != 0u && (u32(at.pixel.x) * WEAVE_X + u32(at.pixel.y) * WEAVE_Y) % 2u != PARITY {
        discard;
    }
    return Shade(light, projectors, is_faded || is_masked);
}

// Rounds encoded values to one of `steps` steps, up or down by the pixel's place, so that a ramp shows no bands.
//
// The noise is Roberts's R2 sequence (2018) in integers, so it is the same on every GPU. It is less than half a step,
// so a value that is on a step stays there. In bright parts a step is much light and hard to see. There the noise fades
// out as far as it must for overlapping projectors to add up to within MAX_ERROR of white.
fn dither(value: vec3f, steps: f32, pixel: vec2u, projectors: f32) -> vec3f {
    const MAX_ERROR = 1.9 / 255.0;
    const MAX_NOISE = 0.47;
    let noise = f32((pixel.x * 3242174889u + pixel.y * 2447445414u) >> 24u) / 127.5 - 1.0;
    let gamma = select(2.25, sheet.gamma, HAS_GAMMA);
    let light_of_step = gamma * power(value, gamma - 1.0) / steps;
    let allowed_steps = MAX_ERROR / projectors / max(light_of_step, vec3f(1e-9));
    let amplitude = clamp(allowed_steps - 0.5, vec3f(0.0), vec3f(MAX_NOISE));
    return round(value * steps + noise * amplitude) / steps;
}

// The colour for an 8-bit target, which encodes it to sRGB.
fn eight_bits(shaded: Shade, pixel: vec2u) -> vec4f {
    if !shaded.is_blended {
        return vec4f(shaded.light, 1.0);
    }
    return vec4f(from_srgb(dither(to_srgb(shaded.light), 255.0, pixel, shaded.projectors)), 1.0);
}

@fragment
fn correct(at: Node) -> @location(0) vec4f {
    return eight_bits(shade(at), vec2u(at.pixel.xy));
}

struct Twins {
    @location(0) eight_bits: vec4f,
    @location(1) ten_bits: vec4f,
}

@fragment
fn correct_deep(at: Node) -> Twins {
    let shaded = shade(at);
    let pixel = vec2u(at.pixel.xy);
    let value = to_srgb(shaded.light);
    let ten_bits = select(value, dither(value, 1023.0, pixel, shaded.projectors), shaded.is_blended);
    return Twins(eight_bits(shaded, pixel), vec4f(ten_bits, 1.0));
}
