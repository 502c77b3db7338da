// Adding the area of surfaces to a grid of voxels. The surfaces are drawn along each axis, with four pixels to a voxel's
// face. The sums are whole numbers, so the order of the fragments cannot show.

import package::shader::section::{IS_CUT, is_cut_away};
import package::shader::view::{metres_deep, view};

// What a fragment adds in all. density.wesl has the same.
const FRAGMENT_WEIGHT = 256.0;

// The grid's middle is at the origin, and a voxel's side is one.
@group(3) @binding(0) var<uniform> grid_size: vec4i;
@group(3) @binding(1) var<storage, read_write> areas: array<atomic<u32>>;

@fragment
fn voxel_fragment(@builtin(position) pixel: vec4f) {
    if IS_CUT && is_cut_away(pixel.xy, pixel.z) {
        return;
    }
    let position = view.eye + view.room_from_pixel * vec3(pixel.xy, 1.0) * metres_deep(pixel.z);
    let size = grid_size.xyz;
    let among_voxels = position + 0.5 * vec3f(size) - 0.5;
    let first = vec3i(floor(among_voxels));
    if any(first < vec3(0)) || any(first + 1 >= size) {
        return;
    }
    // The eight nearest voxels share the fragment, so the grid knows where in a voxel a surface lies.
    let beyond = among_voxels - vec3f(first);
    for (var corner = 0u; corner < 8u; corner++) {
        let offset = (vec3(corner) >> vec3(0u, 1u, 2u)) & vec3(1u);
        let shares = select(1.0 - beyond, beyond, offset == vec3(1u));
        let voxel = first + vec3i(offset);
        let weight = u32(shares.x * shares.y * shares.z * FRAGMENT_WEIGHT + 0.5);
        atomicAdd(&areas[(voxel.z * size.y + voxel.y) * size.x + voxel.x], weight);
    }
}
