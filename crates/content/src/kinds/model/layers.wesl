// The colour of one pixel of a mesh whose material has layers.

import common::geometry::unit;
import package::shader::layers::stack::shade_layers;
import package::shader::layers::values::{ANISOTROPY_LAYER, Layers, has_layer};
import package::shader::microfacets::widen_roughness;
import super::fragment::{Fragment, Painted, bend, image_point, paint_fragment, tangent_frame};
import super::instance::{Instance, material, stretch};
import super::uv_sets::more_uvs;

// Four bits for each of the layers' textures, with the number of its role, or zero if it is absent.
override TEXTURE_ROLES = 0u;
// Whether the last two sets of texture coordinates hold a tangent. It is zero on a mesh that has none.
override HAS_TANGENTS = false;
// What the base colour's alpha does.
override IS_CUT_OUT = false;
override IS_BLENDED_BY_COLOR = false;

// The layers' textures come after this many others in the material.
const CORE_TEXTURES = 5u;
const NO_SLOT = 7u;

const TRANSMISSION_ROLE = 1u;
const CLEARCOAT_ROLE = 2u;
const CLEARCOAT_ROUGHNESS_ROLE = 3u;
const CLEARCOAT_NORMAL_ROLE = 4u;
const SHEEN_COLOR_ROLE = 5u;
const SHEEN_ROUGHNESS_ROLE = 6u;
const IRIDESCENCE_ROLE = 7u;
const FILM_THICKNESS_ROLE = 8u;
const ANISOTROPY_ROLE = 9u;
const THICKNESS_ROLE = 10u;
const SPECULAR_ROLE = 11u;
const SPECULAR_COLOR_ROLE = 12u;
const DIFFUSE_TRANSMISSION_ROLE = 13u;
const DIFFUSE_TRANSMISSION_COLOR_ROLE = 14u;

@group(1) @binding(12) var layer_image_0: texture_2d<f32>;
@group(1) @binding(13) var layer_sampler_0: sampler;
@group(1) @binding(14) var layer_image_1: texture_2d<f32>;
@group(1) @binding(15) var layer_sampler_1: sampler;
@group(1) @binding(16) var layer_image_2: texture_2d<f32>;
@group(1) @binding(17) var layer_sampler_2: sampler;
@group(1) @binding(18) var layer_image_3: texture_2d<f32>;
@group(1) @binding(19) var layer_sampler_3: sampler;
@group(1) @binding(20) var layer_image_4: texture_2d<f32>;
@group(1) @binding(21) var layer_sampler_4: sampler;
@group(1) @binding(22) var layer_image_5: texture_2d<f32>;
@group(1) @binding(23) var layer_sampler_5: sampler;
@group(1) @binding(24) var layer_image_6: texture_2d<f32>;
@group(1) @binding(25) var layer_sampler_6: sampler;

fn slot_has(slot: u32, role: u32) -> bool {
    return ((TEXTURE_ROLES >> (4u * slot)) & 15u) == role;
}

// The slot of the texture that has this role. It is known when the pipeline is made, so no pixel looks for it.
fn slot_of(role: u32) -> u32 {
    var slot = NO_SLOT;
    slot = select(slot, 0u, slot_has(0u, role));
    slot = select(slot, 1u, slot_has(1u, role));
    slot = select(slot, 2u, slot_has(2u, role));
    slot = select(slot, 3u, slot_has(3u, role));
    slot = select(slot, 4u, slot_has(4u, role));
    slot = select(slot, 5u, slot_has(5u, role));
    slot = select(slot, 6u, slot_has(6u, role));
    return slot;
}

fn has_texture(role: u32) -> bool {
    return slot_of(role) != NO_SLOT;
}

// Where a pixel lies in the image that has this role.
fn layer_point(fragment: Fragment, role: u32) -> vec2f {
    return image_point(CORE_TEXTURES + slot_of(role), fragment.uv);
}

// White if the material has no texture with this role.
fn layer_texel(fragment: Fragment, role: u32) -> vec4f {
    if !has_texture(role) {
        return vec4(1.0);
    }
    let at = layer_point(fragment, role);
    switch slot_of(role) {
        case 0u: { return textureSample(layer_image_0, layer_sampler_0, at); }
        case 1u: { return textureSample(layer_image_1, layer_sampler_1, at); }
        case 2u: { return textureSample(layer_image_2, layer_sampler_2, at); }
        case 3u: { return textureSample(layer_image_3, layer_sampler_3, at); }
        case 4u: { return textureSample(layer_image_4, layer_sampler_4, at); }
        case 5u: { return textureSample(layer_image_5, layer_sampler_5, at); }
        default: { return textureSample(layer_image_6, layer_sampler_6, at); }
    }
}

// What a vertex hands on of its last two sets of texture coordinates. A tangent is turned into the room.
fn last_uvs_in_room(instance: Instance, last_uvs: vec4f) -> vec4f {
    if !HAS_TANGENTS {
        return last_uvs;
    }
    let turned = last_uvs.xyz * mat3x3(instance.x.xyz, instance.y.xyz, instance.z.xyz);
    return vec4(unit(turned), last_uvs.w * sign(stretch(instance)));
}

// As `tangent_frame`, but from the file's tangent if there is one.
fn anisotropy_frame(fragment: Fragment) -> mat3x3f {
    let derived = tangent_frame(fragment, fragment.uv);
    let given = vec3(more_uvs[1], more_uvs[2].x);
    if !HAS_TANGENTS || all(given == vec3(0.0)) {
        return derived;
    }
    let normal = derived[2];
    let across = unit(cross(normal, given));
    return mat3x3(cross(across, normal), across * sign(more_uvs[2].y), normal);
}

// It takes derivatives, so it must be called before any pixel is discarded.
fn paint_layers(fragment: Fragment, painted: Painted) -> Layers {
    let factors = material.layers;
    var layers: Layers;

    layers.edge_on = factors.specular * layer_texel(fragment, SPECULAR_ROLE).a;
    layers.head_on = min(factors.head_on * layer_texel(fragment, SPECULAR_COLOR_ROLE).rgb, vec3(1.0)) * layers.edge_on;

    layers.clearcoat = factors.clearcoat * layer_texel(fragment, CLEARCOAT_ROLE).r;
    let coat_roughness = factors.clearcoat_roughness * layer_texel(fragment, CLEARCOAT_ROUGHNESS_ROLE).g;
    layers.clearcoat_roughness = widen_roughness(coat_roughness, painted.normal_variance);
    layers.clearcoat_normal = painted.point.normal;
    if has_texture(CLEARCOAT_NORMAL_ROLE) {
        let texel = layer_texel(fragment, CLEARCOAT_NORMAL_ROLE).xyz;
        let at = layer_point(fragment, CLEARCOAT_NORMAL_ROLE);
        layers.clearcoat_normal = bend(fragment, texel, at, factors.clearcoat_normal_scale);
    }

    layers.sheen_color = factors.sheen_color * layer_texel(fragment, SHEEN_COLOR_ROLE).rgb;
    layers.sheen_roughness = factors.sheen_roughness * layer_texel(fragment, SHEEN_ROUGHNESS_ROLE).a;

    let film_share = layer_texel(fragment, FILM_THICKNESS_ROLE).g;
    layers.film_thickness_nm = mix(factors.film_thickness_nm.x, factors.film_thickness_nm.y, film_share);
    layers.film_ior = factors.film_ior;
    let iridescence = factors.iridescence * layer_texel(fragment, IRIDESCENCE_ROLE).r;
    layers.iridescence = select(0.0, iridescence, layers.film_thickness_nm > 0.0);

    if has_layer(ANISOTROPY_LAYER) {
        let texel = select(vec3(1.0, 0.5, 1.0), layer_texel(fragment, ANISOTROPY_ROLE).rgb, has_texture(ANISOTROPY_ROLE));
        let turn = factors.anisotropy_rotation;
        let direction = mat2x2(turn, vec2(-turn.y, turn.x)) * (texel.rg * 2.0 - 1.0);
        layers.anisotropy_direction = unit(anisotropy_frame(fragment) * vec3(direction, 0.0));
        // Where the texture coordinates do not change, there is no direction.
        layers.anisotropy = factors.anisotropy * texel.b * dot(layers.anisotropy_direction, layers.anisotropy_direction);
    }

    layers.transmission = factors.transmission * layer_texel(fragment, TRANSMISSION_ROLE).r;
    layers.ior = factors.ior;
    layers.dispersion = factors.dispersion;
    // The volume lies behind the front alone.
    let depth_share = layer_texel(fragment, THICKNESS_ROLE).g * f32(fragment.is_front);
    layers.attenuation = exp(-factors.optical_depth * depth_share);
    layers.relative_thickness = factors.relative_thickness * depth_share;

    layers.diffuse_transmission = factors.diffuse_transmission * layer_texel(fragment, DIFFUSE_TRANSMISSION_ROLE).a;
    let back_texel = layer_texel(fragment, DIFFUSE_TRANSMISSION_COLOR_ROLE);
    layers.diffuse_transmission_color = factors.diffuse_transmission_color * back_texel.rgb;
    return layers;
}

// As `shade_fragment`.
fn shade_layered_fragment(fragment: Fragment) -> vec4f {
    let painted = paint_fragment(fragment);
    let layers = paint_layers(fragment, painted);
    if IS_CUT_OUT && painted.alpha < material.alpha_cutoff {
        discard;
    }
    let shaded = shade_layers(painted.surface, layers, painted.point);
    return vec4(shaded.rgb, shaded.a * select(1.0, painted.alpha, IS_BLENDED_BY_COLOR));
}
