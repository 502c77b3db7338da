// The fibres of cloth, by KHR_materials_sheen (Conty and Kulla 2017).

import common::geometry::unit;
import package::shader::microfacets::eye_cosine;

// Smoother fibres would shine only in a line at the outline.
const LEAST_SHEEN_ROUGHNESS = 0.1;

// The curve that the paper fits to the logarithm of the shadowing.
fn sheen_shadowing_curve(cosine: f32, alpha: f32) -> f32 {
    let smoothness = (1.0 - alpha) * (1.0 - alpha);
    let shape = mix(vec3(21.5473, 3.82987, 0.19823), vec3(25.3245, 3.32435, 0.16801), smoothness);
    let line = mix(vec2(-1.9776, -4.32054), vec2(-1.27393, -4.85967), smoothness);
    return shape.x / (1.0 + shape.y * pow(max(cosine, 1e-8), shape.z)) + line.x * cosine + line.y;
}

// The curve holds up to a cosine of a half, and is mirrored beyond.
fn sheen_shadowing(cosine: f32, alpha: f32) -> f32 {
    let curve = sheen_shadowing_curve(min(cosine, 1.0 - cosine), alpha);
    return exp(select(2.0 * sheen_shadowing_curve(0.5, alpha) - curve, curve, cosine < 0.5));
}

// The distribution times the visibility times pi.
fn sheen_lobe(normal: vec3f, to_eye: vec3f, to_light: vec3f, roughness: f32) -> f32 {
    let alpha = pow(max(roughness, LEAST_SHEEN_ROUGHNESS), 2.0);
    let aside = cross(normal, unit(to_eye + to_light));
    let distribution = (1.0 + 0.5 / alpha) * pow(max(dot(aside, aside), 1e-8), 0.5 / alpha);

    let to_eye_cosine = eye_cosine(normal, to_eye);
    let to_light_cosine = eye_cosine(normal, to_light);
    let shadowing = 1.0 + sheen_shadowing(to_eye_cosine, alpha) + sheen_shadowing(to_light_cosine, alpha);
    return distribution / max(4.0 * shadowing * to_eye_cosine * to_light_cosine, 1.0);
}

// The share of an even sky that white fibres reflect. The numbers are a least-squares fit to the lobe's integral, and are
// within 0.04 of it.
fn sheen_albedo(cosine: f32, roughness: f32) -> f32 {
    let facing = max(cosine, 0.06);
    let rough = max(roughness, LEAST_SHEEN_ROUGHNESS);
    let powers = vec3(1.0, rough, rough * rough);
    let falloff = (71.168 * facing + dot(powers, vec3(-7.4751, 33.0878, -57.5726)))
        / (rough * (1.0 - 1.1554 * rough + 33.7326 * facing));
    return min(exp2(-dot(powers, vec3(0.2708, 0.6954, 0.3474)) - facing * falloff), 1.0);
}
