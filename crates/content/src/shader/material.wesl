// A surface's material at one point.

// glTF 2.0, appendix B.
struct Surface {
    color: vec3f,
    metallic: f32,
    roughness: f32,
    occlusion: f32,
    emissive: vec3f,
}
