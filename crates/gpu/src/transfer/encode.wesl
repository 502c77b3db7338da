// A workgroup encodes a tile, and each of its invocations a block.

import super::codec::{
    BLOCK_PIXELS, BLOCK_SIDE, TILE_BLOCKS, TILE_SIDE, WIDTH_SHIFTS, bit_offsets, bits_per_pixel, image, pixel_word,
    prediction, table_entry,
};

struct Stream {
    // How many words follow the table.
    used: atomic<u32>,
    words: array<u32>,
}

@group(0) @binding(0) var<storage, read> pixels: array<u32>;
@group(0) @binding(1) var<storage, read_write> stream: Stream;

var<workgroup> block_words: array<u32, TILE_BLOCKS>;
var<workgroup> is_varied: atomic<u32>;
var<workgroup> record_start: u32;

// The bytes of a pixel's word, less their prediction. Pixels beyond the image repeat its edge.
fn residual(pixel: vec2u, word: u32) -> vec4u {
    let bytes = unpack4xU8(pixels[pixel_word(min(pixel, image.size - 1u), word)]);
    return (bytes - prediction(bytes, word)) & vec4u(255u);
}

fn pixel_of_block(corner: vec2u, index: u32) -> vec2u {
    return corner + vec2u(index % BLOCK_SIDE, index / BLOCK_SIDE);
}

@compute @workgroup_size(8, 8)
fn encode(
    @builtin(workgroup_id) tile: vec3u,
    @builtin(global_invocation_id) block: vec3u,
    @builtin(local_invocation_index) block_index: u32,
) {
    // Find the range of each byte in the block.
    let corner = block.xy * BLOCK_SIDE;
    var least = vec4u(255u);
    var most = vec4u(0u);
    for (var index = 0u; index < BLOCK_PIXELS; index++) {
        let bytes = residual(pixel_of_block(corner, index), tile.z);
        least = min(least, bytes);
        most = max(most, bytes);
    }
    let widths = 32u - countLeadingZeros(most - least);
    let bits = bits_per_pixel(widths);
    block_words[block_index] = bits * BLOCK_PIXELS / 32u;
    let first = residual(tile.xy * TILE_SIDE, tile.z);
    if bits > 0u || any(least != first) {
        atomicStore(&is_varied, 1u);
    }
    workgroupBarrier();

    // Lay the blocks out after their headers. The last one knows the tile's size, and finds room for it.
    var offset = 2u * TILE_BLOCKS;
    for (var earlier = 0u; earlier < block_index; earlier++) {
        offset += block_words[earlier];
    }
    if block_index == TILE_BLOCKS - 1u {
        record_start = 0u;
        if atomicLoad(&is_varied) != 0u {
            record_start = image.table_words + atomicAdd(&stream.used, offset + block_words[block_index]);
        }
        stream.words[table_entry(tile)] = record_start;
        stream.words[table_entry(tile) + 1u] = pack4xU8(first);
    }
    let record = workgroupUniformLoad(&record_start);
    if record == 0u {
        return;
    }
    stream.words[record + 2u * block_index] = pack4xU8(least);
    stream.words[record + 2u * block_index + 1u] = dot(widths << WIDTH_SHIFTS, vec4u(1u)) | (offset << 16u);

    // Write the pixels' bits, one after another.
    var next_word = record + offset;
    var pending = 0u;
    var pending_bits = 0u;
    for (var index = 0u; index < BLOCK_PIXELS && bits > 0u; index++) {
        let above_least = residual(pixel_of_block(corner, index), tile.z) - least;
        let code = dot(above_least << bit_offsets(widths), vec4u(1u));
        pending |= code << pending_bits;
        if pending_bits + bits >= 32u {
            stream.words[next_word] = pending;
            next_word++;
            pending = select(code >> (32u - pending_bits), 0u, pending_bits == 0u);
        }
        pending_bits = (pending_bits + bits) % 32u;
    }
}
