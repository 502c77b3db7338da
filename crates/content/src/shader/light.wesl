// The colour that a surface shows, in the plain look or the full one.

import super::material::{Surface, SurfacePoint};
import super::plain::shade_plainly;
import super::reflection::reflected_light;
import super::tone::tone_map;

override UNLIT = false;
// Whether the sky and the sun light the scene.
override HAS_LIGHTING = false;

// The position and the two directions are in the room.
fn shade(surface: Surface, position: vec3f, normal: vec3f, to_eye: vec3f) -> vec3f {
    return shade_bent(surface, SurfacePoint(position, normal, normal, to_eye));
}

// The same for a surface that may have a normal map.
fn shade_bent(surface: Surface, point: SurfacePoint) -> vec3f {
    if UNLIT {
        return surface.color;
    }
    if HAS_LIGHTING {
        return tone_map(reflected_light(surface, point) + surface.emissive);
    }
    return shade_plainly(surface, point.bent_normal, point.to_eye);
}
