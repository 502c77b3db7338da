// Turns a list of counts into their prefix sums: first within each block, and then over the blocks.

import super::records::WORKGROUP_SIZE;
import super::sums::{BLOCK_LENGTH, FIRST_BLOCK_WORD, FIRST_ELEMENT_WORD, TOTAL_WORD, length_of, sums};

// Where the list begins.
var<immediate> list: u32;
var<workgroup> totals: array<u32, WORKGROUP_SIZE>;

// Each thread takes a stretch of the words. The last thread returns their total.
fn scan_words(first: u32, count: u32, thread: u32) -> u32 {
    let stretch = (count + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
    let start = first + min(thread * stretch, count);
    let end = first + min((thread + 1u) * stretch, count);
    var total = 0u;
    for (var word = start; word < end; word++) {
        total += sums[word];
    }
    totals[thread] = total;
    workgroupBarrier();

    var sum = 0u;
    for (var other = 0u; other < thread; other++) {
        sum += totals[other];
    }
    for (var word = start; word < end; word++) {
        let own = sums[word];
        sums[word] = sum;
        sum += own;
    }
    return sum;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn scan_elements(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first = block.x * BLOCK_LENGTH;
    let count = min(max(length_of(list), first) - first, BLOCK_LENGTH);
    let total = scan_words(list + FIRST_ELEMENT_WORD + first, count, thread);
    if thread == WORKGROUP_SIZE - 1u {
        sums[list + FIRST_BLOCK_WORD + block.x] = total;
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn scan_blocks(@builtin(local_invocation_index) thread: u32) {
    let count = (length_of(list) + BLOCK_LENGTH - 1u) / BLOCK_LENGTH;
    let total = scan_words(list + FIRST_BLOCK_WORD, count, thread);
    if thread == WORKGROUP_SIZE - 1u {
        sums[list + TOTAL_WORD] = total;
    }
}
