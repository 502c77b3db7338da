// The sets of texture coordinates after the first, at the pixel that is being shaded.

override HAS_MORE_UVS = false;

var<private> more_uvs: array<vec2f, 3>;

// The coordinates of the set that has this number from zero.
fn uv_in_set(number: f32, first: vec2f) -> vec2f {
    if !HAS_MORE_UVS {
        return first;
    }
    let lower = select(first, more_uvs[0], number == 1.0);
    return select(lower, select(more_uvs[1], more_uvs[2], number == 3.0), number >= 2.0);
}
