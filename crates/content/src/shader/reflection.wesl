// The light that a surface reflects towards the eye, by glTF's metallic-roughness model.

import common::geometry::unit;
import super::material::{Surface, SurfacePoint};
import super::microfacets::{
    DIELECTRIC_REFLECTANCE, eye_cosine, ggx_lobe, grazing_share, integrate_lobe, mirrored_sky, sky_reflectance,
};
import super::punctual::{HAS_PUNCTUAL_LIGHTS, punctual_light_at, punctual_lights};
import super::surroundings::{Light, irradiance, openness_at, sun_at};

fn reflected_light(surface: Surface, point: SurfacePoint) -> vec3f {
    var light = reflect_sky(surface, point) + reflect_light(surface, point, sun_at(point.position, point.normal));
    if HAS_PUNCTUAL_LIGHTS {
        for (var index = 0u; index < punctual_lights.count; index++) {
            light += reflect_light(surface, point, punctual_light_at(index, point.position));
        }
    }
    return light;
}

fn reflect_sky(surface: Surface, point: SurfacePoint) -> vec3f {
    let openness = min(surface.occlusion, openness_at(point.position, point.normal));
    let diffuse = surface.color * irradiance(point.bent_normal) * openness;
    let mirrored = mirrored_sky(point, point.bent_normal, surface.roughness, openness);

    let integral = integrate_lobe(eye_cosine(point.bent_normal, point.to_eye), surface.roughness);
    let dielectric = mix(diffuse, mirrored, sky_reflectance(integral, vec3(DIELECTRIC_REFLECTANCE), 1.0));
    let metal = mirrored * sky_reflectance(integral, surface.color, 1.0);
    return mix(dielectric, metal, surface.metallic);
}

fn reflect_light(surface: Surface, point: SurfacePoint, light: Light) -> vec3f {
    let lobe = ggx_lobe(point.bent_normal, point.to_eye, light.direction, surface.roughness);
    let grazing = grazing_share(dot(point.to_eye, unit(point.to_eye + light.direction)));
    let dielectric = mix(surface.color, vec3(lobe), mix(DIELECTRIC_REFLECTANCE, 1.0, grazing));
    let metal = lobe * mix(surface.color, vec3(1.0), grazing);
    return mix(dielectric, metal, surface.metallic) * light.color * saturate(dot(point.bent_normal, light.direction));
}
