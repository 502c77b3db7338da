// The colour of one pixel of a mesh, from its material's factors and textures.

import common::geometry::unit;
import package::shader::light::{HAS_LIGHTING, shade_bent};
import package::shader::material::{Surface, SurfacePoint};
import package::shader::microfacets::widen_roughness;
import package::shader::view::view;
import super::instance::{material, untextured};
import super::uv_sets::uv_in_set;

override CUTOUT = false;
override BLENDED = false;
// A bit for each texture that the material has.
override TEXTURES = 0u;

const BASE_COLOR = 0u;
const METALLIC_ROUGHNESS = 1u;
const NORMAL = 2u;
const OCCLUSION = 3u;
const EMISSIVE = 4u;

// The variance of the filter that a pixel stands for, in square pixels.
const PIXEL_VARIANCE = 0.16;
// At an outline the normal turns without bound.
const MAX_NORMAL_VARIANCE = 0.09;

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
    let row = 2u * slot;
    let point = vec3(uv_in_set(material.image_from_uv[row].w, uv), 1.0);
    return vec2(dot(material.image_from_uv[row].xyz, point), dot(material.image_from_uv[row + 1u].xyz, point));
}

// What a pixel's core textures make of its material.
struct Painted {
    surface: Surface,
    alpha: f32,
    point: SurfacePoint,
    // How much the geometry's normal varies within the pixel.
    normal_variance: f32,
}

// The directions along the surface in which U grows and V falls, and the normal. They come from screen-space derivatives, so
// they suit every level of detail and mirrored textures too.
fn tangent_frame(fragment: Fragment, uv: vec2f) -> mat3x3f {
    let normal = unit(fragment.normal);
    let position = -fragment.to_eye;
    let uv_x = dpdx(uv);
    let uv_y = dpdy(uv);
    let handedness = sign(uv_x.x * uv_y.y - uv_x.y * uv_y.x);
    let right = (dpdx(position) * uv_y.y - dpdy(position) * uv_x.y) * handedness;
    // Green points up the image, against V.
    let up = (dpdx(position) * uv_y.x - dpdy(position) * uv_x.x) * handedness;
    let tangent = unit(right - normal * dot(normal, right));
    let across = cross(normal, tangent);
    return mat3x3(tangent, across * sign(dot(across, up)), normal);
}

// The normal that a texel of a normal map stands for. `uv` is where it lies in its image.
fn bend(fragment: Fragment, texel: vec3f, uv: vec2f, scale: f32) -> vec3f {
    let frame = tangent_frame(fragment, uv);
    let normal = texel * 2.0 - 1.0;
    return on_seen_side(fragment, unit((frame[0] * normal.x + frame[1] * normal.y) * scale + frame[2] * normal.z));
}

fn on_seen_side(fragment: Fragment, normal: vec3f) -> vec3f {
    return select(-normal, normal, fragment.is_front);
}

// Tokuyoshi and Kaplanyan 2019. They measure how the normal turns from pixel to pixel, which differs between views. This
// measures it per radian of the eye's direction, which does not.
fn normal_variance(point: SurfacePoint) -> f32 {
    let sight_x = dpdx(point.to_eye);
    let sight_y = dpdy(point.to_eye);
    let normal_x = dpdx(point.normal);
    let normal_y = dpdy(point.normal);
    let solid_angle = cross(sight_x, sight_y);
    let turns = dot(sight_y, sight_y) * dot(normal_x, normal_x) + dot(sight_x, sight_x) * dot(normal_y, normal_y)
        - 2.0 * dot(sight_x, sight_y) * dot(normal_x, normal_y);
    let per_square_radian = turns / max(dot(solid_angle, solid_angle), 1e-30);
    return clamp(per_square_radian * view.pixel_angle * view.pixel_angle * PIXEL_VARIANCE, 0.0, MAX_NORMAL_VARIANCE);
}

// It takes derivatives, so it must be called before any pixel is discarded.
fn paint_fragment(fragment: Fragment) -> Painted {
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
    let normal = on_seen_side(fragment, unit(fragment.normal));
    var point = SurfacePoint(view.eye - fragment.to_eye, normal, normal, unit(fragment.to_eye));
    if has(NORMAL) {
        let at = image_point(NORMAL, uv);
        point.bent_normal = bend(fragment, textureSample(normal_image, normal_sampler, at).xyz, at, material.normal_scale);
    }
    var variance = 0.0;
    if HAS_LIGHTING {
        variance = normal_variance(point);
        surface.roughness = widen_roughness(surface.roughness, variance);
    }
    return Painted(surface, color.a, point, variance);
}

// The colour and its alpha. It takes derivatives, so it must be called before any pixel is discarded.
fn shade_fragment(fragment: Fragment) -> vec4f {
    let painted = paint_fragment(fragment);
    if CUTOUT && painted.alpha < material.alpha_cutoff {
        discard;
    }
    return vec4(shade_bent(painted.surface, painted.point), select(1.0, painted.alpha, BLENDED));
}
