// What meshes, points and lines share. The files of this folder are joined into one module.

struct Camera {
    clip_from_room: mat4x4f,
    eye: vec3f,
    // What a length of one at a depth of one measures in the picture.
    focal_px: f32,
    ndc_per_px: vec2f,
    min_radius_px: f32,
    // The largest radius of a point, per metre of its distance.
    max_point_angle: f32,
}

struct Material {
    base_color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    // Two rows for each texture.
    image_from_uv: array<vec4f, 10>,
}

// The rows of room_from_mesh.
struct Instance {
    @location(4) x: vec4f,
    @location(5) y: vec4f,
    @location(6) z: vec4f,
    // The most that the transform lengthens anything, negated if it mirrors.
    @location(7) stretch: f32,
}

@group(0) @binding(0) var<uniform> camera: Camera;
@group(1) @binding(0) var<uniform> material: Material;

override UNLIT = false;

fn room_position(instance: Instance, position: vec3f) -> vec3f {
    let point = vec4(position, 1.0);
    return vec3(dot(instance.x, point), dot(instance.y, point), dot(instance.z, point));
}

// Turns a normal by the cofactor matrix, which exists even where the inverse does not.
fn room_normal(instance: Instance, bits: u32) -> vec3f {
    let normal = vec3f(bitcast<vec3i>(vec3(bits) << vec3(22u, 12u, 2u)) >> vec3(22u));
    let shrink = 1.0 / instance.stretch;
    let x = instance.x.xyz * shrink;
    let y = instance.y.xyz * shrink;
    let z = instance.z.xyz * shrink;
    return unit(vec3(dot(cross(y, z), normal), dot(cross(z, x), normal), dot(cross(x, y), normal)) * sign(shrink));
}

fn project(position: vec3f) -> vec4f {
    return camera.clip_from_room * vec4(position, 1.0);
}

// Normalises a vector, and leaves zero as it is.
fn unit(direction: vec3f) -> vec3f {
    return direction * inverseSqrt(max(dot(direction, direction), 1e-36));
}

fn linear_from_srgb(color: vec4f) -> vec4f {
    let curve = pow((color.rgb + 0.055) / 1.055, vec3(2.4));
    return vec4(select(curve, color.rgb / 12.92, color.rgb <= vec3(0.04045)), color.a);
}
