// Vectors, and the corners of the shapes that vertex shaders make from an index alone.

// Normalises a vector, and leaves zero as it is.
fn unit(direction: vec3f) -> vec3f {
    return direction * inverseSqrt(max(dot(direction, direction), 1e-36));
}

// The corners of one triangle that covers the whole view.
fn whole_view_corner(index: u32) -> vec4f {
    return vec4f(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.5, 1.0);
}

// The corners of two triangles that make a square from 0 to 1.
fn square_corner(index: u32) -> vec2u {
    return (vec2(0x32u, 0x2cu) >> vec2(index % 6u)) & vec2(1u);
}

// The corners of the equilateral triangle around the unit circle.
fn disc_corner(index: u32) -> vec2f {
    let corner = index % 3u;
    return select(vec2(select(-1.7321, 1.7321, corner == 1u), -1.0), vec2(0.0, 2.0), corner == 2u);
}
