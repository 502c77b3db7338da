use std::f32::consts::PI;

use image::Rgb32FImage;

use super::*;

const SIZE: UVec2 = UVec2::new(128, 64);

fn picture(light: impl Fn(Vec3) -> Vec3) -> Rgb32FImage {
    Rgb32FImage::from_fn(SIZE.x, SIZE.y, |x, y| light(Panorama::direction(SIZE, UVec2::new(x, y))).to_array().into())
}

fn prepare(name: &str, picture: &Rgb32FImage) -> Result<Sky, Error> {
    let folder = tempfile::tempdir().unwrap();
    picture.save(folder.path().join(name)).unwrap();
    Cache::at(folder.path().join("cache")).prepare_sky(&folder.path().join(name), &|_| ())
}

fn unpack(bits: u32) -> Vec3 {
    Vec3::from([0, 9, 18].map(|shift| (bits >> shift & 511) as f32)) * ((bits >> 27) as f32 - 24.0).exp2()
}

#[test]
fn an_even_sky_is_even_at_every_roughness_and_has_a_usual_brightness() {
    for (name, level, expected) in
        [("a.hdr", 1.0, 1.0), ("a.exr", 5000.0, 1.4), ("b.exr", 1e-3, 0.7), ("c.exr", 0.0, 0.0)]
    {
        let sky = prepare(name, &picture(|_| Vec3::splat(level))).unwrap();
        assert_eq!(sky.light().sun_color, Vec3::ZERO);
        let mut lights = Vec::from(Vec3::AXES.map(|normal| sky.light().irradiance(normal)));
        for image in [sky.panorama(), sky.reflections()] {
            lights.extend((0..image.level_count()).flat_map(|level| sky.read_level(image, level).unwrap()).map(unpack));
        }
        assert!(lights.iter().all(|light| light.abs_diff_eq(Vec3::splat(expected), 0.01)), "{name}");
    }
}

#[test]
fn a_sun_is_found_and_all_light_agrees_with_a_sum_over_the_texels() {
    let to_sun = Vec3::new(0.5, 0.6, -0.3).normalize();
    let light = |direction: Vec3| {
        let sun = if direction.dot(to_sun) > 0.999 { Vec3::new(300.0, 250.0, 200.0) } else { Vec3::ZERO };
        sun + Vec3::new(0.2, 0.3, 0.5)
            * (1.0 + 0.5 * direction.y + direction.x * direction.z + 0.4 * direction.x.powi(2))
    };
    let found = prepare("a.exr", &picture(light)).unwrap().light();
    assert!(found.sun_direction.angle_between(to_sun) < 0.02 && found.sun_color.x > 0.4, "{found:?}");

    let patches = Vec::from_iter(Panorama { size: SIZE, texels: Vec::new() }.patches());
    for normal in patches.iter().step_by(397).map(|patch| patch.direction) {
        let falling = patches
            .iter()
            .map(|patch| light(patch.direction) * patch.direction.dot(normal).max(0.0) * patch.steradians);
        assert!(found.irradiance(normal).abs_diff_eq(falling.sum::<Vec3>() / PI, 0.02), "{normal}");
    }
}

#[test]
fn values_that_are_no_light_do_no_harm() {
    let mut damaged = picture(|_| Vec3::ONE);
    damaged.put_pixel(5, 5, [f32::NAN, -3.0, f32::INFINITY].into());
    assert!(prepare("a.exr", &damaged).unwrap().light().irradiance(Vec3::Y).is_finite());
}

#[test]
fn what_is_no_panorama_is_refused_by_name() {
    let message = prepare("flat.exr", &Rgb32FImage::new(64, 48)).unwrap_err().to_string();
    assert!(message.contains("flat.exr") && message.contains("twice as wide as high"), "{message}");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bad.hdr");
    for (bytes, cause) in [
        ("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 50000 +X 100000\n", "100000"),
        ("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 32 +X 64\n", "truncated"),
        ("ENVI\nsamples = 10\n", "neither a Radiance"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let message = Cache::at(folder.path()).prepare_sky(&path, &|_| ()).unwrap_err().to_string();
        assert!(message.contains("bad.hdr") && message.contains(cause), "{message}");
    }
}
