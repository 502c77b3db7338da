// Morph targets and skins. glTF 2.0, sections 3.7.2.2 and 3.7.3.

import common::geometry::unit;

const HEADER_WORDS = 2u;
const DISPLACEMENT_WORDS = 7u;
const INFLUENCE_WORDS = 2u;

// The records of a model's vertices. animation/table.rs in the assets crate describes them.
@group(2) @binding(0) var<storage> deformation_table: array<u32>;
// The first vector has the place of the weights in X. Three rows of body_from_mesh follow for each bone, and then the
// weights of the morph targets, four to a vector.
@group(2) @binding(1) var<storage> rig_pose: array<vec4f>;

struct Deformed {
    position: vec3f,
    // It is not of unit length. It is zero if it was so before, and no morph target has changed it.
    normal: vec3f,
}

fn vector_in_table(at: u32) -> vec3f {
    return bitcast<vec3f>(vec3(deformation_table[at], deformation_table[at + 1u], deformation_table[at + 2u]));
}

// `record` is the first word of the vertex's record.
fn deform(record: u32, position: vec3f, normal: vec3f) -> Deformed {
    let displacement_count = deformation_table[record];
    let influence_count = deformation_table[record + 1u];
    if influence_count == 0u {
        return Deformed(position, normal);
    }

    var at = record + HEADER_WORDS;
    var morphed = Deformed(position, unit(normal));
    let first_weight = u32(rig_pose[0].x);
    for (var index = 0u; index < displacement_count; index++) {
        let number = deformation_table[at];
        let weight = rig_pose[first_weight + number / 4u][number % 4u];
        if weight != 0.0 {
            morphed.position += vector_in_table(at + 1u) * weight;
            morphed.normal += vector_in_table(at + 4u) * weight;
        }
        at += DISPLACEMENT_WORDS;
    }

    var x = vec4(0.0);
    var y = vec4(0.0);
    var z = vec4(0.0);
    for (var index = 0u; index < influence_count; index++) {
        let first_row = 1u + 3u * deformation_table[at];
        let weight = bitcast<f32>(deformation_table[at + 1u]);
        x += rig_pose[first_row] * weight;
        y += rig_pose[first_row + 1u] * weight;
        z += rig_pose[first_row + 2u] * weight;
        at += INFLUENCE_WORDS;
    }
    let point = vec4(morphed.position, 1.0);
    return Deformed(vec3(dot(x, point), dot(y, point), dot(z, point)), skin_normal(x.xyz, y.xyz, z.xyz, morphed.normal));
}

// Turns a normal as the inverse transpose of the matrix with these rows does, but for its length.
fn skin_normal(x: vec3f, y: vec3f, z: vec3f, normal: vec3f) -> vec3f {
    let turned = vec3(dot(cross(y, z), normal), dot(cross(z, x), normal), dot(cross(x, y), normal));
    return unit(select(turned, -turned, dot(cross(x, y), z) < 0.0));
}
