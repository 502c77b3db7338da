// What glTF's material extensions add to a surface at one point.

// A bit for each layer that the material has. The code of the others is left out.
override LAYERS = 0u;

const CLEARCOAT_LAYER = 1u;
const SHEEN_LAYER = 2u;
const IRIDESCENCE_LAYER = 4u;
const ANISOTROPY_LAYER = 8u;
const TRANSMISSION_LAYER = 16u;
const VOLUME_LAYER = 32u;
const DISPERSION_LAYER = 64u;
const DIFFUSE_TRANSMISSION_LAYER = 128u;

struct Layers {
    // What the dielectric reflects head on and edge on.
    head_on: vec3f,
    edge_on: f32,

    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal: vec3f,

    sheen_color: vec3f,
    sheen_roughness: f32,

    iridescence: f32,
    film_ior: f32,
    film_thickness_nm: f32,

    anisotropy: f32,
    // The direction along the surface in which highlights are stretched.
    anisotropy_direction: vec3f,

    transmission: f32,
    ior: f32,
    dispersion: f32,
    // The share of the light that passes the volume behind the point.
    attenuation: vec3f,
    // The thickness of that volume, as a share of its mesh's diagonal.
    relative_thickness: f32,

    diffuse_transmission: f32,
    diffuse_transmission_color: vec3f,
}

fn has_layer(layer: u32) -> bool {
    return (LAYERS & layer) != 0u;
}
