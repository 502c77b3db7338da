// What meshes, points and lines share: their material, and their place.

import common::geometry::unit;
import package::shader::material::Surface;

// The factors of glTF's material extensions, which their textures multiply. Most are those of shader/layers/values.wesl.
struct LayerFactors {
    // What the dielectric reflects head on. It may exceed one until its texture has been applied.
    head_on: vec3f,
    specular: f32,
    sheen_color: vec3f,
    sheen_roughness: f32,
    // The negative logarithm of the attenuation.
    optical_depth: vec3f,
    relative_thickness: f32,
    diffuse_transmission_color: vec3f,
    diffuse_transmission: f32,
    // Where its texture is 0 and where it is 1.
    film_thickness_nm: vec2f,
    film_ior: f32,
    iridescence: f32,
    // Its cosine and its sine.
    anisotropy_rotation: vec2f,
    anisotropy: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal_scale: f32,
    transmission: f32,
    ior: f32,
    dispersion: f32,
}

// What the materials of a batch have in common. The rest comes with each instance.
struct Material {
    emissive: vec3f,
    alpha_cutoff: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    // Two rows for each texture, with the number of its set of coordinates in W.
    image_from_uv: array<vec4f, 24>,
    layers: LayerFactors,
}

struct Instance {
    // The rows of room_from_mesh.
    @location(4) x: vec4f,
    @location(5) y: vec4f,
    @location(6) z: vec4f,
    // Its stretch, its item's opacity, and its material's metalness and roughness.
    @location(7) factors: vec4f,
    // Its material's base colour.
    @location(8) color: vec4f,
}

@group(1) @binding(0) var<uniform> material: Material;
// Points and the ends of lines are fetched by hand, because an instance for each is slow.
@group(2) @binding(0) var<storage> pool: array<u32>;

// Whether the instances' opacity counts.
override SEE_THROUGH = false;

// The most that the transform lengthens anything, negated if it mirrors.
fn stretch(instance: Instance) -> f32 {
    return instance.factors.x;
}

fn opacity(instance: Instance) -> f32 {
    return select(1.0, instance.factors.y, SEE_THROUGH);
}

fn room_position(instance: Instance, position: vec3f) -> vec3f {
    let point = vec4(position, 1.0);
    return vec3(dot(instance.x, point), dot(instance.y, point), dot(instance.z, point));
}

// The result is not of unit length.
fn unpack_normal(bits: u32) -> vec3f {
    return vec3f(bitcast<vec3i>(vec3(bits) << vec3(22u, 12u, 2u)) >> vec3(22u));
}

fn room_normal(instance: Instance, bits: u32) -> vec3f {
    return turn_normal(instance, unpack_normal(bits));
}

// Turns a normal by the cofactor matrix, which exists even where the inverse does not.
fn turn_normal(instance: Instance, normal: vec3f) -> vec3f {
    let shrink = 1.0 / stretch(instance);
    let x = instance.x.xyz * shrink;
    let y = instance.y.xyz * shrink;
    let z = instance.z.xyz * shrink;
    return unit(vec3(dot(cross(y, z), normal), dot(cross(z, x), normal), dot(cross(x, y), normal)) * sign(shrink));
}

fn untextured(color: vec3f, metallic_roughness: vec2f) -> Surface {
    return Surface(color, metallic_roughness.x, metallic_roughness.y, 1.0, material.emissive);
}
