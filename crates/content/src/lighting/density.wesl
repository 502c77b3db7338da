// From the areas in a grid of voxels to the levels of its texture. In each level, the densities along a line straight
// through one surface add up to one.

// The sum of a voxel that one surface crosses through its middle: four fragments of voxelise.wesl.
const FULL_AREA = 4.0 * 256.0;

// In W, the layer of the finest level at which the grid begins.
@group(0) @binding(0) var<uniform> grid: vec4u;
@group(0) @binding(1) var level: texture_storage_3d<rgba8unorm, write>;
@group(0) @binding(2) var<storage> areas: array<u32>;
@group(0) @binding(3) var finer_level: texture_3d<f32>;
@group(0) @binding(4) var filtering: sampler;

@compute @workgroup_size(8, 4, 2)
fn fill_finest(@builtin(global_invocation_id) voxel: vec3u) {
    let area = areas[(voxel.z * grid.y + voxel.y) * grid.x + voxel.x];
    textureStore(level, voxel + vec3(0u, 0u, grid.w), vec4(f32(area) / FULL_AREA));
}

// Eight samples weigh the finer texels by 1, 3, 3 and 1 along each axis. A box filter would show the grid.
@compute @workgroup_size(8, 4, 2)
fn halve(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(level);
    let shrink = grid.x / size.x;
    if any(thread >= grid.xyz / shrink) {
        return;
    }
    let voxel = thread + vec3(0u, 0u, grid.w / shrink);
    let middle = (vec3f(voxel) + 0.5) / vec3f(size);
    let step = 0.375 / vec3f(size);
    var sum = 0.0;
    for (var corner = 0u; corner < 8u; corner++) {
        let offset = vec3f((vec3(corner) >> vec3(0u, 1u, 2u)) & vec3(1u)) * 2.0 - 1.0;
        sum += textureSampleLevel(finer_level, filtering, middle + offset * step, 0.0).r;
    }
    // A surface fills half as much of a voxel that is twice as thick.
    textureStore(level, voxel, vec4(2.0 * sum / 8.0));
}
