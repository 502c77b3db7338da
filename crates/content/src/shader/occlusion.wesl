// Ambient occlusion, by tracing one cone along the normal through grids of voxels (after Crassin et al. 2011). The grids
// belong to the scene and not to a view, so no display's edge can show.

import super::setting::{HAS_NEAR_REGIONS, Region, map_sampler, region_weight, setting};

// A level is read this many of its texels above the surface, where the surface itself has almost faded out.
const STEP_TEXELS = 1.7;
// What is left of the surface there.
const OWN_DENSITY = 0.04;
// The share of the light that a full voxel takes at one step.
const STEP_STRENGTH = 0.34;
// The light that bounces into the darkest corner.
const LEAST_OPENNESS = 0.15;
const NEAR_GRID_COUNT = 3.0;

@group(0) @binding(4) var whole_grid: texture_3d<f32>;
// These lie one after another along Z.
@group(0) @binding(5) var near_grids: texture_3d<f32>;

fn openness(position: vec3f, normal: vec3f) -> f32 {
    let whole = setting.grids[0];
    let start = (whole.map_from_room * vec4(position, 1.0)).xyz;
    let step = first_step(whole, normal);
    var open = open_in_whole(start + step, 0) * open_in_whole(start + 2.0 * step, 1);
    open *= open_in_whole(start + 4.0 * step, 2) * open_in_whole(start + 8.0 * step, 3);
    if HAS_NEAR_REGIONS {
        let metres = distance(position, setting.head);
        for (var index = 1u; index < setting.grid_count; index++) {
            let weight = region_weight(setting.grids[index], metres);
            if weight == 0.0 {
                break;
            }
            open *= mix(1.0, open_in_near(index, position, normal), weight);
        }
    }
    return mix(LEAST_OPENNESS, 1.0, open);
}

fn first_step(region: Region, normal: vec3f) -> vec3f {
    return (region.map_from_room * vec4(normal, 0.0)).xyz * (STEP_TEXELS * region.texel_metres);
}

// Beyond the grid, the density falls to nothing within a texel.
fn open_in_whole(at: vec3f, level: i32) -> f32 {
    let size = vec3f(textureDimensions(whole_grid, level));
    let inside = clamp(at, 0.5 / size, 1.0 - 0.5 / size);
    let fade = saturate(1.0 - length((at - inside) * size));
    return passing_share(textureSampleLevel(whole_grid, map_sampler, inside, f32(level)).r * fade);
}

// A near grid is four times as fine as the one before it, so it adds two steps.
fn open_in_near(index: u32, position: vec3f, normal: vec3f) -> f32 {
    let region = setting.grids[index];
    let shrink = vec3(1.0, 1.0, 1.0 / NEAR_GRID_COUNT);
    let start = ((region.map_from_room * vec4(position, 1.0)).xyz + vec3(0.0, 0.0, f32(index - 1u))) * shrink;
    let step = first_step(region, normal) * shrink;
    let fine = textureSampleLevel(near_grids, map_sampler, start + step, 0.0).r;
    let coarse = textureSampleLevel(near_grids, map_sampler, start + 2.0 * step, 1.0).r;
    return passing_share(fine) * passing_share(coarse);
}

fn passing_share(density: f32) -> f32 {
    return 1.0 - STEP_STRENGTH * max(density - OWN_DENSITY, 0.0);
}
