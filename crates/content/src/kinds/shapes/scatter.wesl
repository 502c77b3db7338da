// Writes scattered elements into an array.

// The words in one element, and then each element's id and words.
@group(0) @binding(0) var<storage> changes: array<u32>;
@group(0) @binding(1) var<storage, read_write> elements: array<u32>;

@compute @workgroup_size(256)
fn scatter(@builtin(global_invocation_id) invocation: vec3u) {
    let words = changes[0];
    let at = 1u + invocation.x * (words + 1u);
    if at < arrayLength(&changes) {
        for (var word = 0u; word < words; word++) {
            elements[changes[at] * words + word] = changes[at + 1u + word];
        }
    }
}
