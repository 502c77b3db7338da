// Lists of counts and their prefix sums, by which threads find where to write. Unlike an atomic append, that keeps their
// order, and so the picture is the same on every node.
//
// A list begins at some word of `sums`, with its length and its total. The sum before each block follows, and then each
// element's sum within its block.

const BLOCK_LENGTH = 1024u;
const MAX_BLOCKS = 4096u;
const LENGTH_WORD = 0u;
const TOTAL_WORD = 1u;
const FIRST_BLOCK_WORD = 2u;
const FIRST_ELEMENT_WORD = FIRST_BLOCK_WORD + MAX_BLOCKS;

@group(0) @binding(0) var<storage, read_write> sums: array<u32>;

fn set_length(list: u32, length: u32) {
    sums[list + LENGTH_WORD] = length;
}

fn length_of(list: u32) -> u32 {
    return sums[list + LENGTH_WORD];
}

fn set_count(list: u32, element: u32, count: u32) {
    sums[list + FIRST_ELEMENT_WORD + element] = count;
}

// This and `sum_before` hold once the passes of scan.wesl have run.
fn total_of(list: u32) -> u32 {
    return sums[list + TOTAL_WORD];
}

fn sum_before(list: u32, element: u32) -> u32 {
    if element >= length_of(list) {
        return total_of(list);
    }
    return sums[list + FIRST_BLOCK_WORD + element / BLOCK_LENGTH] + sums[list + FIRST_ELEMENT_WORD + element];
}
