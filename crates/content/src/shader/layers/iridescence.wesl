// The colours of a thin film, by KHR_materials_iridescence (Belcour and Barla 2017).

import package::shader::microfacets::grazing_share;

const FULL_TURN = 6.2831853;
// From CIE XYZ to linear sRGB.
const RGB_FROM_XYZ = mat3x3f(
    3.2404542, -0.969266, 0.0556434,
    -1.5371385, 1.8760108, -0.2040259,
    -0.4985314, 0.041556, 1.0572252,
);
// The paper fits one Gaussian over the wave number to each of X, Y and Z, and a second one to X. These are their areas, their
// means per nanometre, and their variances per square nanometre.
const SENSITIVITY_AREAS = vec4(0.846594, 1.000222, 1.001123, 0.153868);
const SENSITIVITY_MEANS = vec4(1.681e-3, 1.7953e-3, 2.2084e-3, 2.2399e-3);
const SENSITIVITY_VARIANCES = vec4(4.3278e-9, 9.3046e-9, 6.6121e-9, 4.5282e-9);

// The colour in which two rays interfere whose paths differ by that length and that phase.
fn interference(path_nm: f32, phase: vec3f) -> vec3f {
    let angle = FULL_TURN * path_nm;
    let waves = cos(SENSITIVITY_MEANS * angle + phase.xyzx) * exp(-SENSITIVITY_VARIANCES * angle * angle);
    let seen = SENSITIVITY_AREAS * waves;
    return RGB_FROM_XYZ * vec3(seen.x + seen.w, seen.yz);
}

// The reflectance of the boundary between two media, by Schlick's approximation.
fn boundary_reflectance(near_ior: f32, far_ior: vec3f, cosine: f32) -> vec3f {
    let amplitude = (far_ior - near_ior) / (far_ior + near_ior);
    return mix(amplitude * amplitude, vec3(1.0), grazing_share(cosine));
}

// The reflectance of a film in air, over a base that by itself reflects `head_on`. The film's index is at least one.
fn film_reflectance(ior: f32, thickness_nm: f32, head_on: vec3f, cosine: f32) -> vec3f {
    // A film that thins out to nothing leaves the base as it is.
    let film_ior = mix(1.0, ior, smoothstep(0.0, 0.03, thickness_nm));
    let inner_cosine = sqrt(saturate(1.0 - (1.0 - cosine * cosine) / (film_ior * film_ior)));
    let amplitude = sqrt(min(head_on, vec3(0.9999)));
    let base_ior = (1.0 + amplitude) / (1.0 - amplitude);

    let top = boundary_reflectance(1.0, vec3(film_ior), cosine);
    let bottom = boundary_reflectance(film_ior, base_ior, inner_cosine);
    let round_trip = clamp(top * bottom, vec3(1e-5), vec3(0.9999));
    let from_bottom = (1.0 - top) * (1.0 - top) * bottom / (1.0 - round_trip);

    let path_nm = 2.0 * film_ior * thickness_nm * inner_cosine;
    let phase = FULL_TURN * select(vec3(0.5), vec3(1.0), base_ior < vec3(film_ior));
    let first_order = 2.0 * (from_bottom - (1.0 - top)) * sqrt(round_trip);
    let second_order = first_order * sqrt(round_trip);
    let waves = first_order * interference(path_nm, phase) + second_order * interference(2.0 * path_nm, 2.0 * phase);
    return saturate(top + from_bottom + waves);
}
