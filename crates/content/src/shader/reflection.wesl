// The light that a surface reflects towards the eye, by glTF's metallic-roughness model.

import super::material::Surface;
import super::plain::{MIN_ROUGHNESS, highlight};
import super::surroundings::{irradiance, openness_at, radiance, sun_at};

fn reflected_light(surface: Surface, position: vec3f, normal: vec3f, to_eye: vec3f) -> vec3f {
    let roughness = clamp(surface.roughness, MIN_ROUGHNESS, 1.0);
    let alpha = roughness * roughness;
    let head_on = mix(vec3(0.04), surface.color, surface.metallic);
    let matt = surface.color * (1.0 - surface.metallic);

    let sun = sun_at(position, normal);
    let lobe = highlight(normal, to_eye, sun.direction, alpha * alpha);
    let from_sun = sun.color * max(dot(normal, sun.direction), 0.0) * (matt + head_on * lobe);

    let grazing = pow(1.0 - saturate(dot(normal, to_eye)), 5.0);
    let fresnel = mix(head_on, max(head_on, vec3(1.0 - roughness)), grazing);
    let from_sky = matt * irradiance(normal) + fresnel * radiance(reflect(-to_eye, normal), roughness);
    return from_sun + from_sky * min(surface.occlusion, openness_at(position, normal));
}
