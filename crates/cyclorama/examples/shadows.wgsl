// Each instance is one face of a box: first the floor's, and then the pillars'.

@group(0) @binding(0) var<uniform> clip_from_scene: mat4x4f;
@group(0) @binding(1) var shadow_map: texture_depth_2d;
@group(0) @binding(2) var lit: texture_2d<f32>;
@group(0) @binding(3) var<uniform> sun_from_scene: mat4x4f;

const GLOW_PX = 6;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) place: vec3f,
    @location(1) normal: vec3f,
    @location(2) colour: vec3f,
}

fn corner(index: u32, instance: u32) -> Corner {
    let face = instance % 6;
    var at = vec3f(0.0);
    at[face % 3] = f32(face / 3) * 2.0 - 1.0;
    let normal = at;
    at[(face + 1) % 3] = f32(index & 1) * 2.0 - 1.0;
    at[(face + 2) % 3] = f32(index >> 1) * 2.0 - 1.0;
    if instance < 6 {
        return Corner(vec4f(), at * vec3f(1.2, 0.03, 1.2) - vec3f(0.0, 0.4, 0.0), normal, vec3f(0.5));
    }
    let angle = f32(instance / 6) * radians(45.0);
    let place = at * vec3f(0.08, 0.4, 0.08) + 0.7 * vec3f(cos(angle), 0.0, sin(angle));
    return Corner(vec4f(), place, normal, 1.0 + cos(angle + vec3f(0.0, 2.1, 4.2)));
}

@vertex
fn from_the_sun(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> @builtin(position) vec4f {
    return sun_from_scene * vec4f(corner(index, instance).place, 1.0);
}

@vertex
fn from_the_eye(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Corner {
    var seen = corner(index, instance);
    seen.clip = clip_from_scene * vec4f(seen.place, 1.0);
    return seen;
}

@fragment
fn light(seen: Corner) -> @location(0) vec4f {
    // Looked up a little off the surface, so that it does not shadow itself.
    let at = (sun_from_scene * vec4f(seen.place + seen.normal * 0.02, 1.0)).xyz;
    let texel = vec2u((at.xy * vec2f(0.5, -0.5) + 0.5) * vec2f(textureDimensions(shadow_map)));
    let facing = 4.0 * (sun_from_scene * vec4f(seen.normal, 0.0)).z;
    let sun = select(0.0, max(facing, 0.0), at.z >= textureLoad(shadow_map, texel, 0));
    return vec4f(seen.colour * (0.12 + sun), 1.0);
}

@vertex
fn whole_view(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1, index >> 1)) * 2.0 - 1.0, 1.0, 1.0);
}

@fragment
fn glow(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let last = vec2i(textureDimensions(lit)) - 1;
    var glow = vec3f(0.0);
    for (var y = -GLOW_PX; y <= GLOW_PX; y += GLOW_PX / 2) {
        for (var x = -GLOW_PX; x <= GLOW_PX; x += GLOW_PX / 2) {
            let near = textureLoad(lit, clamp(vec2i(pixel.xy) + vec2i(x, y), vec2i(0), last), 0).rgb;
            glow += max(near - 0.5, vec3f(0.0)) / 30.0;
        }
    }
    return vec4f(textureLoad(lit, vec2i(pixel.xy), 0).rgb + glow, 1.0);
}
