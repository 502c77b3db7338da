// What a point or an impostor looks like from the eye.

// An ellipse in clip coordinates.
struct Disc {
    center: vec4f,
    // From the middle to the rim, along two of its axes.
    x: vec4f,
    y: vec4f,
    // In the middle.
    color: vec3f,
    // How the colour changes along each of the two axes, as far as the rim.
    gradient: mat2x3f,
}

// `offset` is in radii.
fn point_on(disc: Disc, offset: vec2f) -> vec4f {
    return disc.center + disc.x * offset.x + disc.y * offset.y;
}

fn color_on(disc: Disc, offset: vec2f) -> vec3f {
    return disc.color + disc.gradient * offset;
}
