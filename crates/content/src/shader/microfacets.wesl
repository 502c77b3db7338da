// The parts of glTF's specular reflection: GGX facets, their height-correlated shadowing, and Schlick's Fresnel term. Alpha is
// roughness squared. Lobes are multiplied by pi, since a light's colour is what a white matt surface reflects of it.

import common::geometry::unit;
import super::material::SurfacePoint;
import super::surroundings::radiance;

// What a dielectric with an index of refraction of 1.5 reflects head on.
const DIELECTRIC_REFLECTANCE = 0.04;
// A perfect mirror would show a light without size in no pixel at all.
const LEAST_HIGHLIGHT_ALPHA = 0.004;

fn largest_of(color: vec3f) -> f32 {
    return max(color.r, max(color.g, color.b));
}

// Schlick 1994: how far the reflectance has risen from its value head on to its value at a grazing angle.
fn grazing_share(cosine: f32) -> f32 {
    let rest = 1.0 - saturate(cosine);
    let squared = rest * rest;
    return squared * squared * rest;
}

// A bent or interpolated normal can face away from the eye, and then counts as seen edge on.
fn eye_cosine(normal: vec3f, to_eye: vec3f) -> f32 {
    return clamp(dot(normal, to_eye), 1e-4, 1.0);
}

// The distribution times the visibility, by appendix B of glTF 2.0.
fn ggx_lobe(normal: vec3f, to_eye: vec3f, to_light: vec3f, roughness: f32) -> f32 {
    let alpha = max(roughness * roughness, LEAST_HIGHLIGHT_ALPHA);
    let alpha_squared = alpha * alpha;
    let halfway = unit(to_eye + to_light);
    // The sine from a cross product keeps its precision in a narrow highlight.
    let aside = cross(normal, halfway);
    let spread = mix(alpha_squared, 1.0, dot(aside, aside));

    let cosines = vec2(eye_cosine(normal, to_eye), saturate(dot(normal, to_light)));
    let lengths = sqrt(mix(cosines * cosines, vec2(1.0), alpha_squared));
    return 0.5 * alpha_squared / (spread * spread * dot(lengths, cosines.yx));
}

// The integral of the lobe over all directions of light (Karis 2013).
struct LobeIntegral {
    // The share of the light that meets a second facet.
    scattered: f32,
    // The mean of `grazing_share` over the rest.
    grazing: f32,
}

// The numbers are a least-squares fit to the integrals, and are within 0.02 of them.
fn integrate_lobe(cosine: f32, roughness: f32) -> LobeIntegral {
    let alpha = roughness * roughness;
    let powers = vec3(1.0, cosine, cosine * cosine);
    let scattered = alpha * cosine
        * (0.0944 - 0.1701 * cosine + alpha * (0.2122 + 0.5062 * cosine + alpha * (1.2312 + 0.2759 * cosine)))
        / (0.3756 * powers.z + alpha * alpha * (0.4751 + 2.1874 * cosine) + 1e-4);
    let grazing = (grazing_share(cosine) + alpha * dot(powers, vec3(4.212, -6.2693, 1.5983)))
        / (1.0 + alpha * (111.159 * alpha + dot(powers, vec3(13.2909, -86.4731, 255.9356))));
    return LobeIntegral(saturate(scattered), saturate(grazing));
}

// The share of an even sky that the facets reflect, with the light that meets several of them (Fdez-Agüera 2019).
fn sky_reflectance(integral: LobeIntegral, head_on: vec3f, edge_on: f32) -> vec3f {
    let once = mix(head_on, vec3(edge_on), integral.grazing) * (1.0 - integral.scattered);
    let mean_fresnel = mix(head_on, vec3(edge_on), 1.0 / 21.0);
    return once / (1.0 - integral.scattered * mean_fresnel);
}

// The sky as facets around `normal` mirror it. `openness` is the share of the whole sky that reaches the point.
fn mirrored_sky(point: SurfacePoint, normal: vec3f, roughness: f32, openness: f32) -> vec3f {
    let mirrored = reflect(-point.to_eye, normal);
    // A narrow lobe that is seen head on is hidden less than the whole sky is (Lagarde and de Rousiers 2014).
    let exponent = exp2(-16.0 * roughness * roughness - 1.0);
    let unhidden = saturate(pow(eye_cosine(normal, point.to_eye) + openness, exponent) - 1.0 + openness);
    // A normal map can turn the reflection into the surface itself.
    let above_surface = saturate(1.0 + dot(mirrored, point.normal));
    return radiance(mirrored, roughness) * (unhidden * above_surface * above_surface);
}

// The roughness of a pixel over which the normal has that variance.
fn widen_roughness(roughness: f32, variance: f32) -> f32 {
    let alpha = roughness * roughness;
    return sqrt(sqrt(min(alpha * alpha + 2.0 * variance, 1.0)));
}
