// The sRGB curve, between linear light and encoded values.

fn to_srgb(light: vec3f) -> vec3f {
    return select(1.055 * power(light, 1.0 / 2.4) - 0.055, light * 12.92, light <= vec3f(0.0031308));
}

fn from_srgb(value: vec3f) -> vec3f {
    return select(power((value + 0.055) / 1.055, 2.4), value / 12.92, value <= vec3f(0.04045));
}

fn power(base: vec3f, exponent: f32) -> vec3f {
    return select(vec3f(0.0), pow(max(base, vec3f(1e-30)), vec3f(exponent)), base > vec3f(0.0));
}

// Decodes a colour whose alpha is linear already.
fn from_srgba(value: vec4f) -> vec4f {
    let curve = pow((value.rgb + 0.055) / 1.055, vec3(2.4));
    return vec4(select(curve, value.rgb / 12.92, value.rgb <= vec3(0.04045)), value.a);
}
