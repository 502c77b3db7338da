// The colour of a surface with glTF's material extensions. From the top, its layers are a clear coat, sheen, the facets with
// their thin film, and a base that scatters or transmits. Without any, this gives what reflection.wesl gives.

import common::geometry::unit;
import package::shader::light::{HAS_LIGHTING, UNLIT, shade_bent};
import package::shader::material::{Surface, SurfacePoint};
import package::shader::microfacets::{
    DIELECTRIC_REFLECTANCE, eye_cosine, ggx_lobe, grazing_share, integrate_lobe, largest_of, mirrored_sky,
    sky_reflectance,
};
import package::shader::punctual::{HAS_PUNCTUAL_LIGHTS, punctual_light_at, punctual_lights};
import package::shader::surroundings::{Light, irradiance, openness_at, radiance, sun_at};
import package::shader::tone::tone_map;
import super::anisotropy::{anisotropic_lobe, anisotropic_normal};
import super::glass::{Transmitted, transmit};
import super::iridescence::film_reflectance;
import super::sheen::{sheen_albedo, sheen_lobe};
import super::values::{
    ANISOTROPY_LAYER, CLEARCOAT_LAYER, DIFFUSE_TRANSMISSION_LAYER, IRIDESCENCE_LAYER, Layers, SHEEN_LAYER,
    TRANSMISSION_LAYER, has_layer,
};

// In the plain look, glass keeps this much of its opacity so that it can still be seen.
const PLAIN_GLASS_ALPHA = 0.25;
// The tone map darkens what is dimmer than this. A reflection in glass escapes that, since it is added to the scene behind.
const TONE_MAP_TOE = 0.08;

// What the facets of the dielectric and of the metal reflect.
struct Reflectances {
    dielectric: vec3f,
    metal: vec3f,
}

// What the layers do to all lights alike.
struct Stack {
    surface: Surface,
    layers: Layers,
    point: SurfacePoint,
    film: Reflectances,
    // The share of the light that the clear coat reflects.
    coat_share: f32,
    // What the base scatters to its own side and to the other.
    diffuse_color: vec3f,
    back_color: vec3f,
}

fn stack_layers(surface: Surface, layers: Layers, point: SurfacePoint) -> Stack {
    var stack = Stack(surface, layers, point, Reflectances(), 0.0, surface.color, vec3(0.0));
    if has_layer(IRIDESCENCE_LAYER) {
        let cosine = eye_cosine(point.bent_normal, point.to_eye);
        stack.film.dielectric = film_reflectance(layers.film_ior, layers.film_thickness_nm, layers.head_on, cosine);
        stack.film.metal = film_reflectance(layers.film_ior, layers.film_thickness_nm, surface.color, cosine);
    }
    if has_layer(CLEARCOAT_LAYER) {
        let grazing = grazing_share(dot(layers.clearcoat_normal, point.to_eye));
        stack.coat_share = layers.clearcoat * mix(DIELECTRIC_REFLECTANCE, 1.0, grazing);
    }
    if has_layer(DIFFUSE_TRANSMISSION_LAYER) {
        stack.diffuse_color *= 1.0 - layers.diffuse_transmission;
        stack.back_color = layers.diffuse_transmission_color * layers.attenuation * layers.diffuse_transmission;
    }
    if has_layer(TRANSMISSION_LAYER) {
        stack.diffuse_color *= 1.0 - layers.transmission;
        stack.back_color *= 1.0 - layers.transmission;
    }
    return stack;
}

// The facets' reflectance, and the share of the light that goes on to the base.
struct FacetShares {
    reflected: vec3f,
    to_base: f32,
}

fn share_at_facets(stack: Stack, bare: Reflectances) -> FacetShares {
    var dielectric = bare.dielectric;
    var metal = bare.metal;
    if has_layer(IRIDESCENCE_LAYER) {
        dielectric = mix(dielectric, stack.film.dielectric, stack.layers.iridescence);
        metal = mix(metal, stack.film.metal, stack.layers.iridescence);
    }
    // The base loses as much of every colour as of the one that is reflected most, or it would show the opposite hue.
    let to_base = (1.0 - largest_of(dielectric)) * (1.0 - stack.surface.metallic);
    return FacetShares(mix(dielectric, metal, stack.surface.metallic), to_base);
}

// The share of the light in a direction with that cosine that gets past the fibres.
fn share_below_sheen(layers: Layers, cosine: f32) -> f32 {
    return 1.0 - largest_of(layers.sheen_color) * sheen_albedo(cosine, layers.sheen_roughness);
}

fn stack_under_sky(stack: Stack) -> Transmitted {
    let surface = stack.surface;
    let layers = stack.layers;
    let point = stack.point;
    let openness = min(surface.occlusion, openness_at(point.position, point.normal));
    let cosine = eye_cosine(point.bent_normal, point.to_eye);
    let integral = integrate_lobe(cosine, surface.roughness);
    let of_dielectric = sky_reflectance(integral, layers.head_on, layers.edge_on);
    let shares = share_at_facets(stack, Reflectances(of_dielectric, sky_reflectance(integral, surface.color, 1.0)));

    var base = stack.diffuse_color * irradiance(point.bent_normal);
    var passed = 0.0;
    if has_layer(DIFFUSE_TRANSMISSION_LAYER) {
        base += stack.back_color * irradiance(-point.bent_normal);
    }
    if has_layer(TRANSMISSION_LAYER) {
        let through = transmit(layers, point, surface.roughness, surface.color * layers.attenuation * layers.transmission);
        base += through.light;
        passed = through.passed * shares.to_base;
    }

    var mirror_normal = point.bent_normal;
    if has_layer(ANISOTROPY_LAYER) {
        mirror_normal = anisotropic_normal(layers, point, surface.roughness);
    }
    let mirrored = mirrored_sky(point, mirror_normal, surface.roughness, openness);
    var light = base * (shares.to_base * openness) + mirrored * shares.reflected;

    if has_layer(SHEEN_LAYER) {
        // Fibres gather light from all around, but most from behind the outline.
        let around = radiance(reflect(-point.to_eye, point.bent_normal), 1.0) + irradiance(point.bent_normal);
        let sheen = layers.sheen_color * around * (0.5 * openness * sheen_albedo(cosine, layers.sheen_roughness));
        let below = share_below_sheen(layers, cosine);
        light = light * below + sheen;
        passed *= below;
    }
    if has_layer(CLEARCOAT_LAYER) {
        let in_coat = mirrored_sky(point, layers.clearcoat_normal, layers.clearcoat_roughness, openness);
        light = mix(light, in_coat, stack.coat_share);
        passed *= 1.0 - stack.coat_share;
    }
    return Transmitted(light, passed);
}

fn stack_under_light(stack: Stack, light: Light) -> vec3f {
    let surface = stack.surface;
    let layers = stack.layers;
    let point = stack.point;
    let cosine = dot(point.bent_normal, light.direction);
    // Light from behind crosses the facets as its mirror image in front would.
    let to_light = light.direction - point.bent_normal * (2.0 * min(cosine, 0.0));
    let grazing = grazing_share(dot(point.to_eye, unit(point.to_eye + to_light)));
    let of_dielectric = mix(layers.head_on, vec3(layers.edge_on), grazing);
    let shares = share_at_facets(stack, Reflectances(of_dielectric, mix(surface.color, vec3(1.0), grazing)));

    var lobe = ggx_lobe(point.bent_normal, point.to_eye, to_light, surface.roughness);
    if has_layer(ANISOTROPY_LAYER) {
        // A branch in place of this choice crashes Mesa 22's software driver.
        lobe = select(lobe, anisotropic_lobe(layers, point, to_light, surface.roughness), layers.anisotropy > 0.0);
    }
    var reflected = (stack.diffuse_color * shares.to_base + shares.reflected * lobe) * saturate(cosine);
    if has_layer(DIFFUSE_TRANSMISSION_LAYER) {
        reflected += stack.back_color * shares.to_base * saturate(-cosine);
    }

    if has_layer(SHEEN_LAYER) {
        // Fibres take most from the ray that is nearer to grazing.
        let below = share_below_sheen(layers, min(abs(cosine), eye_cosine(point.bent_normal, point.to_eye)));
        let fibres = sheen_lobe(point.bent_normal, point.to_eye, to_light, layers.sheen_roughness);
        reflected = reflected * below + layers.sheen_color * (fibres * saturate(cosine));
    }
    if has_layer(CLEARCOAT_LAYER) {
        let coat = ggx_lobe(layers.clearcoat_normal, point.to_eye, light.direction, layers.clearcoat_roughness);
        reflected = mix(reflected, vec3(coat * saturate(dot(layers.clearcoat_normal, light.direction))), stack.coat_share);
    }
    return reflected * light.color;
}

// The colour, and the alpha by which it is blended.
fn shade_layers(surface: Surface, layers: Layers, point: SurfacePoint) -> vec4f {
    if UNLIT || !HAS_LIGHTING {
        let clearness = layers.transmission * (1.0 - surface.metallic);
        return vec4(shade_bent(surface, point), mix(1.0, PLAIN_GLASS_ALPHA, clearness));
    }
    let stack = stack_layers(surface, layers, point);
    var sun = sun_at(point.position, point.normal);
    if has_layer(DIFFUSE_TRANSMISSION_LAYER) && dot(sun.direction, point.normal) < 0.0 {
        sun = sun_at(point.position, -point.normal);
    }
    let under_sky = stack_under_sky(stack);
    var light = under_sky.light + stack_under_light(stack, sun) + surface.emissive * (1.0 - stack.coat_share);
    if HAS_PUNCTUAL_LIGHTS {
        for (var index = 0u; index < punctual_lights.count; index++) {
            light += stack_under_light(stack, punctual_light_at(index, point.position));
        }
    }
    if !has_layer(TRANSMISSION_LAYER) {
        return vec4(tone_map(light), 1.0);
    }

    let toe = vec3(TONE_MAP_TOE * under_sky.passed);
    let added = saturate(tone_map(light + toe) - tone_map(toe));
    // A bright reflection outshines the scene behind it. So it keeps its strength, and the sum never exceeds white.
    let alpha = max(1.0 - under_sky.passed, largest_of(added));
    return vec4(added / max(alpha, 1e-6), alpha);
}
