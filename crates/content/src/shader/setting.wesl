// What shaders are told of the sky, the sun and the maps of the scene.

// The space that one shadow map or one grid of voxels covers.
struct Region {
    // To the texture's coordinates. For a shadow map these are homogeneous, and Z is the depth.
    map_from_room: mat4x4f,
    texel_metres: f32,
    // How far from the head a near region is used.
    reach_metres: f32,
}

struct Setting {
    sky_from_room: mat3x3f,
    sun_direction: vec3f,
    exposure: f32,
    sun_color: vec3f,
    // How far a level of detail may lie from the true surface, per metre of its distance from the head.
    error_angle: f32,
    head: vec3f,
    shadow_count: u32,
    ground_center: vec3f,
    grid_count: u32,
    ground_normal: vec3f,
    ground_radius: f32,
    // How much of the ground's own colour shows over the background.
    ground_opacity: f32,
    // From 0 while the head is clear of the scene to 1 while it is within the scene's box.
    indoors: f32,
    // How much of the sky's light surfaces get.
    sky_share: f32,
    // What a pixel of the site subtends, in radians.
    pixel_angle: f32,
    // The first of each covers the whole scene. The others lie around the head, and each is smaller than the one before.
    shadows: array<Region, 4>,
    grids: array<Region, 4>,
    // The irradiance of a sky from a file, as the factors of 1, y, z, x, xy, yz, 3zz - 1, xz and xx - yy.
    harmonics: array<vec3f, 9>,
}

// Whether there may be regions around the head. The software driver takes time even for a loop that does not run.
override HAS_NEAR_REGIONS = false;

@group(0) @binding(1) var<storage> setting: Setting;
// It repeats along U.
@group(0) @binding(7) var map_sampler: sampler;

// How much a near region counts at that distance from the head. It fades out, so that its edge does not show.
fn region_weight(region: Region, metres: f32) -> f32 {
    return saturate(4.0 - 4.0 * metres / region.reach_metres);
}
