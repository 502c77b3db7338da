// The sun's shadows, from cascaded shadow maps. The cascades lie around the head, so all views read the same texels.

import super::setting::{HAS_NEAR_REGIONS, Region, region_weight, setting};

// A point is looked up this many texels above its surface, so that the filter does not find the surface itself.
const LIFT_TEXELS = 2.0;
// The same towards the sun, for a surface whose normals are not those of its triangles.
const SUNWARD_TEXELS = 1.0;

@group(0) @binding(2) var shadow_maps: texture_depth_2d_array;
@group(0) @binding(3) var shadow_sampler: sampler_comparison;

fn sunlit_share(position: vec3f, normal: vec3f) -> f32 {
    let metres = distance(position, setting.head);
    let above_detail = position + normal * (setting.error_angle * metres);
    var share = sunlit_in(setting.shadows[0], 0u, above_detail, normal);
    if HAS_NEAR_REGIONS {
        for (var layer = 1u; layer < setting.shadow_count; layer++) {
            let region = setting.shadows[layer];
            let weight = region_weight(region, metres);
            if weight == 0.0 {
                break;
            }
            share = mix(share, sunlit_in(region, layer, above_detail, normal), weight);
        }
    }
    return share;
}

fn sunlit_in(region: Region, layer: u32, position: vec3f, normal: vec3f) -> f32 {
    let lift = (normal * LIFT_TEXELS + setting.sun_direction * SUNWARD_TEXELS) * region.texel_metres;
    let projected = region.map_from_room * vec4(position + lift, 1.0);
    let at = projected.xyz / projected.w;

    // Four bilinear comparisons weigh 4 by 4 texels by a cubic B-spline (Sigg and Hadwiger 2005).
    let size = vec2f(textureDimensions(shadow_maps));
    let texel = at.xy * size - 0.5;
    let t = fract(texel);
    let first = (1.0 - t) * (1.0 - t) * (1.0 - t) / 6.0;
    let second = (4.0 + t * t * (3.0 * t - 6.0)) / 6.0;
    let fourth = t * t * t / 6.0;
    let high_share = 1.0 - first - second;
    let low = (texel - t - 0.5 + second / (first + second)) / size;
    let high = (texel - t + 1.5 + fourth / high_share) / size;
    let low_row = mix(compare(low, layer, at.z), compare(vec2(high.x, low.y), layer, at.z), high_share.x);
    let high_row = mix(compare(vec2(low.x, high.y), layer, at.z), compare(high, layer, at.z), high_share.x);

    let is_on_map = projected.w > 0.0 && all(abs(at.xy - 0.5) < vec2(0.5));
    return select(1.0, mix(low_row, high_row, high_share.y), is_on_map);
}

fn compare(uv: vec2f, layer: u32, depth: f32) -> f32 {
    return textureSampleCompareLevel(shadow_maps, shadow_sampler, uv, layer, depth);
}
