// The volumes of a task, and reading their voxels. Lengths are in cells of a volume's grid.

override VOLUME_COUNT: u32;
// Whether it is known that no volume has a slice, an isosurface or a logarithmic scale.
override ALL_ARE_PLAIN = false;
// Whether a section cuts any volume.
override HAS_CUT_VOLUMES = false;

const MAX_VOLUMES = 8u;
const BLOCK = 8.0;
const BRICK = 16.0;
const SLOT = 18.0;
const IS_LOADED = 0x80000000u;
const LAST_ENTRY = 4095.0;
// Beyond this, adding one to a float changes nothing.
const MAX_INDEX = 16e6;

struct VolumeSurfaces {
    // The normal of each slice, and how far the slice lies from the eye along that.
    planes: array<vec4f, 8>,
    // In sRGB, with their opacities.
    isosurface_colors: array<vec4f, 4>,
    // Stored values, which rise. Those that are not used lie above all voxels.
    isovalues: vec4f,
    slice_count: u32,
    isosurface_count: u32,
    slice_opacity: f32,
}

struct Volume {
    // From a pixel's coordinates to its ray in the grid.
    grid_from_pixel: mat3x3f,
    // Turns a gradient into one in the room, per step.
    room_from_gradient: mat3x3f,
    eye: vec3f,
    // The distance from one sample to the next, in the room.
    step: f32,
    // The box in which the cloud shows. It has no size if that is hidden.
    box_min: vec3f,
    // With table_offset, this turns a texel, or the logarithm of a value, into an entry of the table.
    table_scale: f32,
    box_max: vec3f,
    table_offset: f32,
    last_point: vec3f,
    stored_per_texel: f32,
    atlas_per_texel: vec3f,
    // What is added to a stored value to give the file's.
    stored_offset: f32,
    // The factor and the offset that turn an entry into a share of the window.
    grey_from_entry: vec2f,
    // Whether slices are grey, and do not have the table's colours.
    is_grey: u32,
    is_logarithmic: u32,
    is_cut: u32,
    surfaces: VolumeSurfaces,
}

@group(3) @binding(0) var<uniform> volumes: array<Volume, MAX_VOLUMES>;
@group(3) @binding(1) var trilinear: sampler;
// A row of colours and opacities for each volume.
@group(3) @binding(2) var tables: texture_2d<f32>;
// Each volume has its bricks in an atlas. For each block it has a word with that brick's slot and level, or else with
// how many blocks around it are empty too. Every word also has the block's band, which crossings.wesl explains.
@group(3) @binding(3) var blocks_0: texture_3d<u32>;
@group(3) @binding(4) var atlas_0: texture_3d<f32>;
@group(3) @binding(5) var blocks_1: texture_3d<u32>;
@group(3) @binding(6) var atlas_1: texture_3d<f32>;
@group(3) @binding(7) var blocks_2: texture_3d<u32>;
@group(3) @binding(8) var atlas_2: texture_3d<f32>;
@group(3) @binding(9) var blocks_3: texture_3d<u32>;
@group(3) @binding(10) var atlas_3: texture_3d<f32>;
@group(3) @binding(11) var blocks_4: texture_3d<u32>;
@group(3) @binding(12) var atlas_4: texture_3d<f32>;
@group(3) @binding(13) var blocks_5: texture_3d<u32>;
@group(3) @binding(14) var atlas_5: texture_3d<f32>;
@group(3) @binding(15) var blocks_6: texture_3d<u32>;
@group(3) @binding(16) var atlas_6: texture_3d<f32>;
@group(3) @binding(17) var blocks_7: texture_3d<u32>;
@group(3) @binding(18) var atlas_7: texture_3d<f32>;

// Two to the power of minus the level of a loaded block's brick.
fn voxels_per_cell_of(word: u32) -> f32 {
    return bitcast<f32>((127u - ((word >> 24u) & 15u)) << 23u);
}

// The first texel of a loaded block's brick.
fn slot_corner_of(word: u32) -> vec3f {
    return vec3f((vec3u(word) >> vec3u(0, 8, 16)) & vec3u(255)) * SLOT;
}

// The steps until a ray leaves the cube that reaches so many blocks from a point's own, which counts as one of them.
fn steps_to_leave(point: vec3f, blocks: f32, is_rising: vec3<bool>, steps_per_cell: vec3f) -> f32 {
    let wall = (floor(point / BLOCK) + select(vec3f(1.0 - blocks), vec3f(blocks), is_rising)) * BLOCK;
    let steps = (wall - point) * steps_per_cell;
    return min(min(steps.x, steps.y), steps.z);
}

// The entry of the table for a texel's value. It is not yet clamped to the table.
fn entry_of(volume: u32, texel_value: f32) -> f32 {
    var scaled = texel_value;
    if !ALL_ARE_PLAIN {
        if volumes[volume].is_logarithmic != 0u {
            scaled = log2(max(texel_value * volumes[volume].stored_per_texel + volumes[volume].stored_offset, 1e-37));
        }
    }
    return scaled * volumes[volume].table_scale + volumes[volume].table_offset;
}

fn look_up(volume: u32, entry: f32) -> vec4f {
    return textureLoad(tables, vec2i(i32(clamp(entry, 0.0, LAST_ENTRY)), i32(volume)), 0);
}

// The word of the block that holds a point of the grid.
fn word_at(volume: u32, point: vec3f) -> u32 {
    let block = vec3i(point / BLOCK);
    if VOLUME_COUNT > 1u { if volume == 1u { return textureLoad(blocks_1, block, 0).r; } }
    if VOLUME_COUNT > 2u { if volume == 2u { return textureLoad(blocks_2, block, 0).r; } }
    if VOLUME_COUNT > 3u { if volume == 3u { return textureLoad(blocks_3, block, 0).r; } }
    if VOLUME_COUNT > 4u { if volume == 4u { return textureLoad(blocks_4, block, 0).r; } }
    if VOLUME_COUNT > 5u { if volume == 5u { return textureLoad(blocks_5, block, 0).r; } }
    if VOLUME_COUNT > 6u { if volume == 6u { return textureLoad(blocks_6, block, 0).r; } }
    if VOLUME_COUNT > 7u { if volume == 7u { return textureLoad(blocks_7, block, 0).r; } }
    return textureLoad(blocks_0, block, 0).r;
}

// Where a point of the grid lies within the brick that its block's word names.
fn point_in_brick(point: vec3f, word: u32) -> vec3f {
    let in_level = point * voxels_per_cell_of(word);
    return in_level - floor(in_level / BRICK) * BRICK;
}

// The stored value at a point of a brick. A GPU's own filter is too coarse for surfaces, and is not alike in every slot.
fn stored_at(volume: u32, word: u32, in_brick: vec3f) -> f32 {
    let first = vec3i(slot_corner_of(word) + floor(in_brick));
    let weights = fract(in_brick);
    let scale = volumes[volume].stored_per_texel;
    if VOLUME_COUNT > 1u { if volume == 1u { return blend_voxels(atlas_1, first, weights, scale); } }
    if VOLUME_COUNT > 2u { if volume == 2u { return blend_voxels(atlas_2, first, weights, scale); } }
    if VOLUME_COUNT > 3u { if volume == 3u { return blend_voxels(atlas_3, first, weights, scale); } }
    if VOLUME_COUNT > 4u { if volume == 4u { return blend_voxels(atlas_4, first, weights, scale); } }
    if VOLUME_COUNT > 5u { if volume == 5u { return blend_voxels(atlas_5, first, weights, scale); } }
    if VOLUME_COUNT > 6u { if volume == 6u { return blend_voxels(atlas_6, first, weights, scale); } }
    if VOLUME_COUNT > 7u { if volume == 7u { return blend_voxels(atlas_7, first, weights, scale); } }
    return blend_voxels(atlas_0, first, weights, scale);
}

// Equal voxels give exactly their value, which may be an isovalue.
fn blend_voxels(atlas: texture_3d<f32>, first: vec3i, weights: vec3f, scale: f32) -> f32 {
    let near = four_voxels(atlas, first, scale);
    let square = near + (four_voxels(atlas, first + vec3i(0, 0, 1), scale) - near) * weights.z;
    let row = square.xy + (square.zw - square.xy) * weights.y;
    return row.x + (row.y - row.x) * weights.x;
}

fn four_voxels(atlas: texture_3d<f32>, first: vec3i, scale: f32) -> vec4f {
    let texels = vec4f(
        textureLoad(atlas, first, 0).r,
        textureLoad(atlas, first + vec3i(1, 0, 0), 0).r,
        textureLoad(atlas, first + vec3i(0, 1, 0), 0).r,
        textureLoad(atlas, first + vec3i(1, 1, 0), 0).r,
    );
    return select(texels, round(texels * scale), scale > 1.0);
}
