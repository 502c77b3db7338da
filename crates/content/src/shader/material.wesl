// A surface's material at one point.

// glTF 2.0, appendix B.
struct Surface {
    color: vec3f,
    metallic: f32,
    roughness: f32,
    occlusion: f32,
    emissive: vec3f,
}

// A point that is shaded. All is in the room, and the directions are of unit length.
struct SurfacePoint {
    position: vec3f,
    // That of the geometry, on the side that is seen.
    normal: vec3f,
    // The same after a normal map has turned it.
    bent_normal: vec3f,
    to_eye: vec3f,
}
