// What the compute passes read of a model, and what they hand on to each other. tables.rs fills the tables.

const WORKGROUP_SIZE = 64u;
const NONE = 0xffffffffu;

// How far a simplified surface strays from the original, and a sphere around the region where it does.
struct Deviation {
    center: vec3f,
    radius: f32,
    error: f32,
}

struct Group {
    // What drawing its simplified form instead would cost.
    coarser: Deviation,
    center: vec3f,
    first_meshlet: u32,
    half: vec3f,
    meshlet_count: u32,
    vertex_count: u32,
    element_count: u32,
}

// As the prepared file has it, which aligns no vector.
struct Meshlet {
    center: array<f32, 3>,
    half: array<f32, 3>,
    cone_axis: array<f32, 3>,
    cone_cutoff: f32,
    // The group that it was simplified from, or NONE.
    finer: u32,
    // Its first triangle or point in the low half, and their number in the high half.
    elements: u32,
}

// An instance as the vertex shaders read it. instance.wesl describes the fields.
struct Placed {
    x: vec4f,
    y: vec4f,
    z: vec4f,
    stretch: f32,
    opacity: f32,
    metallic: f32,
    roughness: f32,
    color: vec4f,
}

// The meshlets that one instance draws of one group.
struct Pick {
    meshlets: vec2u,
    instance: u32,
    group: u32,
    batch: u32,
}

fn vector(components: array<f32, 3>) -> vec3f {
    return vec3(components[0], components[1], components[2]);
}

// A set of a group's meshlets that has only this one.
fn only(meshlet: u32) -> vec2u {
    let bit = 1u << (meshlet % 32u);
    return select(vec2(bit, 0u), vec2(0u, bit), meshlet >= 32u);
}

fn is_empty(meshlets: vec2u) -> bool {
    return (meshlets.x | meshlets.y) == 0u;
}

fn has(meshlets: vec2u, meshlet: u32) -> bool {
    return meshlet < 64u && !is_empty(meshlets & only(meshlet));
}
