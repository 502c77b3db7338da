// What the encoder and the decoder share. codec.rs describes the format.

const BLOCK_SIDE = 8u;
const BLOCK_PIXELS = 64u;
const TILE_SIDE = 64u;
const TILE_BLOCKS = 64u;

struct Parameters {
    size: vec2u,
    // The words from one row of pixels to the next.
    stride: u32,
    // The words of a pixel.
    words: u32,
    // Whether a pixel's first word is a colour of four bytes.
    has_color: u32,
    // The words of the table of tiles.
    table_words: u32,
}

var<immediate> image: Parameters;

// Where a tile has its entry in the table. The third coordinate is the word of the pixel.
fn table_entry(tile: vec3u) -> u32 {
    let tiles = (image.size + TILE_SIDE - 1u) / TILE_SIDE;
    return 2u * ((tile.z * tiles.y + tile.y) * tiles.x + tile.x);
}

fn pixel_word(pixel: vec2u, word: u32) -> u32 {
    return pixel.y * image.stride + pixel.x * image.words + word;
}

// What is taken from the bytes of a word before they are coded. Shading moves red, green and blue together, so red and
// blue vary less without green. Half a byte's range is left on, so that a grey does not wrap around.
fn prediction(bytes: vec4u, word: u32) -> vec4u {
    let is_color = image.has_color != 0u && word == 0u;
    return select(vec4u(0u), vec4u(bytes.g + 128u, 0u, bytes.g + 128u, 0u), is_color);
}

// Where each byte's bits begin within those of a pixel.
fn bit_offsets(widths: vec4u) -> vec4u {
    return vec4u(0u, widths.x, widths.x + widths.y, widths.x + widths.y + widths.z);
}

fn bits_per_pixel(widths: vec4u) -> u32 {
    return dot(widths, vec4u(1u));
}

const WIDTH_SHIFTS = vec4u(0u, 4u, 8u, 12u);
