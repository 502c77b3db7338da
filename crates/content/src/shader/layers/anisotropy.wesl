// Facets that are rougher in one direction, by KHR_materials_anisotropy.

import common::geometry::unit;
import package::shader::material::SurfacePoint;
import package::shader::microfacets::{LEAST_HIGHLIGHT_ALPHA, eye_cosine};
import super::values::Layers;

// The direction in which the grooves run, across that of the highlights.
fn groove_direction(layers: Layers, point: SurfacePoint) -> vec3f {
    return unit(cross(point.bent_normal, layers.anisotropy_direction));
}

// As `ggx_lobe`, with a larger alpha across the grooves.
fn anisotropic_lobe(layers: Layers, point: SurfacePoint, to_light: vec3f, roughness: f32) -> f32 {
    let along_grooves = max(roughness * roughness, LEAST_HIGHLIGHT_ALPHA);
    let alphas = vec3(mix(along_grooves, 1.0, layers.anisotropy * layers.anisotropy), along_grooves, 1.0);
    let grooves = groove_direction(layers, point);
    let room_from_surface = mat3x3(cross(grooves, point.bent_normal), grooves, point.bent_normal);

    let halfway = unit(point.to_eye + to_light) * room_from_surface / alphas;
    let spread = max(dot(halfway, halfway), 1.0);
    let lengths = vec2(length(point.to_eye * room_from_surface * alphas), length(to_light * room_from_surface * alphas));
    let cosines = vec2(eye_cosine(point.bent_normal, to_light), eye_cosine(point.bent_normal, point.to_eye));
    return 0.5 / (alphas.x * alphas.y * spread * spread * dot(lengths, cosines));
}

// A normal that leans towards the eye across the grooves, so that one look at the sky is stretched as highlights are.
fn anisotropic_normal(layers: Layers, point: SurfacePoint, roughness: f32) -> vec3f {
    let grooves = groove_direction(layers, point);
    let leaning = unit(point.to_eye - grooves * dot(grooves, point.to_eye));
    let evenness = 1.0 - layers.anisotropy * (1.0 - roughness);
    let squared = evenness * evenness;
    return unit(mix(leaning, point.bent_normal, squared * squared));
}
