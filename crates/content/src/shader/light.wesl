// The colour that a surface shows, in the plain look or the full one.

import super::material::Surface;
import super::plain::shade_plainly;
import super::reflection::reflected_light;
import super::tone::tone_map;

override UNLIT = false;
// Whether the sky and the sun light the scene.
override HAS_LIGHTING = false;

// The position and the two directions are in the room.
fn shade(surface: Surface, position: vec3f, normal: vec3f, to_eye: vec3f) -> vec3f {
    if UNLIT {
        return surface.color;
    }
    if HAS_LIGHTING {
        return tone_map(reflected_light(surface, position, normal, to_eye) + surface.emissive);
    }
    return shade_plainly(surface, normal, to_eye);
}
