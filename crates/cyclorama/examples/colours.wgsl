// A cube from -1 to 1, one instance per face, coloured by position.

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) colour: vec3f,
}

@group(0) @binding(0) var<uniform> clip_from_cube: mat4x4f;

@vertex
fn corner(@builtin(vertex_index) index: u32, @builtin(instance_index) face: u32) -> Corner {
    var at = vec3f(0.0);
    at[face % 3u] = f32(face / 3u);
    at[(face + 1u) % 3u] = f32(index & 1u);
    at[(face + 2u) % 3u] = f32(index >> 1u);
    return Corner(clip_from_cube * vec4f(at * 2.0 - 1.0, 1.0), at);
}

@fragment
fn paint(corner: Corner) -> @location(0) vec4f {
    return vec4f(corner.colour * corner.colour, 1.0);
}
