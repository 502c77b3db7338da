// What a point or an impostor looks like from the eye.

// An ellipse of one colour, in clip coordinates.
struct Disc {
    center: vec4f,
    // From the middle to the rim, along two of its axes.
    x: vec4f,
    y: vec4f,
    color: vec3f,
}

// `offset` is in radii.
fn point_on(disc: Disc, offset: vec2f) -> vec4f {
    return disc.center + disc.x * offset.x + disc.y * offset.y;
}
