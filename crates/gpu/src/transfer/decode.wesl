// Each invocation decodes one word of one pixel. A damaged stream gives wrong pixels, and reads nothing beyond itself.

import super::codec::{
    BLOCK_SIDE, TILE_SIDE, WIDTH_SHIFTS, bit_offsets, bits_per_pixel, image, pixel_word, prediction, table_entry,
};

struct Stream {
    used: u32,
    words: array<u32>,
}

@group(0) @binding(0) var<storage, read> stream: Stream;
@group(0) @binding(1) var<storage, read_write> pixels: array<u32>;

fn residual(pixel: vec2u, word: u32) -> vec4u {
    let entry = table_entry(vec3u(pixel / TILE_SIDE, word));
    let record = stream.words[entry];
    if record == 0u {
        return unpack4xU8(stream.words[entry + 1u]);
    }

    let block = pixel % TILE_SIDE / BLOCK_SIDE;
    let header = record + 2u * (block.y * (TILE_SIDE / BLOCK_SIDE) + block.x);
    let least = unpack4xU8(stream.words[header]);
    let widths = (vec4u(stream.words[header + 1u]) >> WIDTH_SHIFTS) & vec4u(15u);
    let block_start = record + (stream.words[header + 1u] >> 16u);

    // A pixel's bits may lie across two words.
    let in_block = pixel % BLOCK_SIDE;
    let first_bit = (in_block.y * BLOCK_SIDE + in_block.x) * bits_per_pixel(widths);
    let shift = first_bit % 32u;
    let low = stream.words[block_start + first_bit / 32u] >> shift;
    let high = select(stream.words[block_start + first_bit / 32u + 1u] << (32u - shift), 0u, shift == 0u);
    return least + ((vec4u(low | high) >> bit_offsets(widths)) & ((vec4u(1u) << widths) - 1u));
}

@compute @workgroup_size(8, 8)
fn decode(@builtin(global_invocation_id) at: vec3u) {
    if all(at.xy < image.size) {
        let bytes = residual(at.xy, at.z);
        pixels[pixel_word(at.xy, at.z)] = pack4xU8(bytes + prediction(bytes, at.z));
    }
}
