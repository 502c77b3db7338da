// The colour of one pixel of a mesh, from its material's factors and textures.

import common::geometry::unit;
import package::shader::light::shade;
import package::shader::view::view;
import super::instance::{material, untextured};

override CUTOUT = false;
override BLENDED = false;
// A bit for each texture that the material has.
override TEXTURES = 0u;

const BASE_COLOR = 0u;
const METALLIC_ROUGHNESS = 1u;
const NORMAL = 2u;
const OCCLUSION = 3u;
const EMISSIVE = 4u;

@group(1) @binding(1) var base_color_image: texture_2d<f32>;
@group(1) @binding(2) var base_color_sampler: sampler;
@group(1) @binding(3) var metallic_roughness_image: texture_2d<f32>;
@group(1) @binding(4) var metallic_roughness_sampler: sampler;
@group(1) @binding(5) var normal_image: texture_2d<f32>;
@group(1) @binding(6) var normal_sampler: sampler;
@group(1) @binding(7) var occlusion_image: texture_2d<f32>;
@group(1) @binding(8) var occlusion_sampler: sampler;
@group(1) @binding(9) var emissive_image: texture_2d<f32>;
@group(1) @binding(10) var emissive_sampler: sampler;

// What a triangle's corners give to one of its pixels.
struct Fragment {
    // The whole way to the eye, in the room.
    to_eye: vec3f,
    // The normal of the triangle's front. It is not of unit length.
    normal: vec3f,
    is_front: bool,
    color: vec4f,
    metallic_roughness: vec2f,
    uv: vec2f,
}

fn has(slot: u32) -> bool {
    return (TEXTURES & (1u << slot)) != 0u;
}

fn image_point(slot: u32, uv: vec2f) -> vec2f {
    let point = vec3(uv, 1.0);
    let row = 2u * slot;
    return vec2(dot(material.image_from_uv[row].xyz, point), dot(material.image_from_uv[row + 1u].xyz, point));
}

// The tangents come from screen-space derivatives, so they suit every level of detail and mirrored textures too.
fn bend(normal: vec3f, position: vec3f, uv: vec2f) -> vec3f {
    let texel = textureSample(normal_image, normal_sampler, uv).xyz * 2.0 - 1.0;
    let uv_x = dpdx(uv);
    let uv_y = dpdy(uv);
    let handedness = sign(uv_x.x * uv_y.y - uv_x.y * uv_y.x);
    let right = (dpdx(position) * uv_y.y - dpdy(position) * uv_x.y) * handedness;
    // Green points up the image, against V.
    let up = (dpdx(position) * uv_y.x - dpdy(position) * uv_x.x) * handedness;
    let tangent = unit(right - normal * dot(normal, right));
    let across = cross(normal, tangent);
    let bitangent = across * sign(dot(across, up));
    return unit((tangent * texel.x + bitangent * texel.y) * material.normal_scale + normal * texel.z);
}

// The colour and its alpha. It takes derivatives, so it must be called before any pixel is discarded.
fn shade_fragment(fragment: Fragment) -> vec4f {
    let uv = fragment.uv;
    var color = fragment.color;
    if has(BASE_COLOR) {
        color *= textureSample(base_color_image, base_color_sampler, image_point(BASE_COLOR, uv));
    }
    var surface = untextured(color.rgb, fragment.metallic_roughness);
    if has(METALLIC_ROUGHNESS) {
        let at = image_point(METALLIC_ROUGHNESS, uv);
        let texel = textureSample(metallic_roughness_image, metallic_roughness_sampler, at);
        surface.roughness *= texel.g;
        surface.metallic *= texel.b;
    }
    if has(OCCLUSION) {
        let texel = textureSample(occlusion_image, occlusion_sampler, image_point(OCCLUSION, uv));
        surface.occlusion = mix(1.0, texel.r, material.occlusion_strength);
    }
    if has(EMISSIVE) {
        surface.emissive *= textureSample(emissive_image, emissive_sampler, image_point(EMISSIVE, uv)).rgb;
    }
    var normal = unit(fragment.normal);
    if has(NORMAL) {
        normal = bend(normal, -fragment.to_eye, image_point(NORMAL, uv));
    }
    if CUTOUT && color.a < material.alpha_cutoff {
        discard;
    }
    let lit = shade(surface, view.eye - fragment.to_eye, select(-normal, normal, fragment.is_front), unit(fragment.to_eye));
    return vec4(lit, select(1.0, color.a, BLENDED));
}
