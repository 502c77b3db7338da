use glam::{Vec2, Vec3, Vec4};

use super::*;
use crate::model::{Alpha, Material, Wrap};

/// Texture 0 is in a buffer view, 1 is embedded, and 2 is missing. Every coordinate of set `n` is `n`.
fn painted(material: Value) -> Gltf {
    let mut gltf = Gltf::square();
    gltf.primitive()["attributes"]["TEXCOORD_0"] = gltf.floats(&[[0.0; 2]; 4]).into();
    gltf.primitive()["attributes"]["TEXCOORD_1"] = gltf.floats(&[[1.0; 2]; 4]).into();
    gltf.primitive()["material"] = json!(1);
    gltf.json["images"] = json!([
        {"uri": "gone%20away.png"},
        {"bufferView": gltf.view(&png(1, [1; 4]))},
        {"uri": format!("data:image/png;base64,{}", STANDARD.encode(png(1, [2; 4])))},
    ]);
    gltf.json["samplers"] = json!([{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728}]);
    gltf.json["textures"] = json!([{"source": 1, "sampler": 0}, {"source": 2}, {"source": 0}]);
    gltf.with("materials", json!([{"emissiveTexture": {"index": 2}}, material]))
}

fn full() -> Gltf {
    // The example of KHR_texture_transform: the lower left quadrant of the image, turned clockwise.
    let transform = json!({"offset": [0, 1], "rotation": std::f64::consts::FRAC_PI_2, "scale": [0.5, 0.5]});
    painted(json!({
        "pbrMetallicRoughness": {"baseColorFactor": [1, 0.5, 0, 1], "roughnessFactor": 0.25, "baseColorTexture": {"index": 0}},
        "normalTexture": {"index": 1, "scale": 2, "extensions": {"KHR_texture_transform": transform}},
        "emissiveFactor": [1, 0, 0], "alphaMode": "MASK", "alphaCutoff": 0.75,
        "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 4}, "KHR_materials_unlit": {}},
    }))
}

#[test]
fn factors_textures_and_samplers_are_read() {
    let model = full().model();
    let material = &model.materials[model.meshes[0].material as usize];
    let (color, normal) = (material.base_color_texture.unwrap(), material.normal_texture.unwrap());
    let expected = Material {
        base_color: Some(Vec4::new(1.0, 0.5, 0.0, 1.0)),
        metallic: 1.0,
        roughness: 0.25,
        emissive: Vec3::new(4.0, 0.0, 0.0),
        normal_scale: 2.0,
        alpha: Alpha::Mask(0.75),
        single_sided: true,
        unlit: true,
        ..material.clone()
    };
    assert_eq!(*material, expected);
    assert_eq!([color, normal].map(|texture| model.images[texture.image as usize][(0, 0)][0]), [1, 2]);
    assert_eq!((color.wrap, color.nearest, normal.wrap), ([Wrap::Clamp, Wrap::Mirror], true, [Wrap::Repeat; 2]));
    assert!(normal.image_from_uv.transform_point2(Vec2::ONE).abs_diff_eq(Vec2::splat(0.5), 1e-6));
    assert!(model.warnings.is_empty(), "the unused material was read: {:?}", model.warnings);
}

#[test]
fn a_missing_texture_is_named_and_does_not_glow() {
    let model = painted(json!({"emissiveTexture": {"index": 2}, "emissiveFactor": [1, 1, 1]})).model();
    assert_warns(&model, "gone away.png");
    assert_eq!((model.materials[0].emissive, model.materials[0].emissive_texture), (Vec3::ZERO, None));
    assert!(model.side_files.iter().any(|path| path.ends_with("gone away.png")));
}

#[test]
fn the_base_colour_chooses_the_texture_coordinates() {
    let pbr = json!({"baseColorTexture": {"index": 0, "texCoord": 1}});
    let model = painted(json!({"pbrMetallicRoughness": pbr, "occlusionTexture": {"index": 1}})).model();
    assert_eq!((&model.meshes[0].uvs[..], model.materials[0].occlusion_texture), (&[Vec2::ONE; 4][..], None));
    assert_warns(&model, "second set");
}

#[test]
fn glossiness_and_glass_are_approximated() {
    let old = json!({"diffuseFactor": [0, 1, 0, 1], "diffuseTexture": {"index": 1}, "glossinessFactor": 0.75});
    let glass = json!({"transmissionFactor": 1});
    let extensions = json!({"KHR_materials_pbrSpecularGlossiness": old, "KHR_materials_transmission": glass});
    let model = painted(json!({"extensions": extensions})).model();
    let Material { base_color, base_color_texture, metallic, roughness, alpha, .. } = model.materials[0];
    assert_eq!((base_color, alpha), (Some(Vec4::new(0.0, 1.0, 0.0, 0.25)), Alpha::Blend));
    assert_eq!((base_color_texture.is_some(), metallic, roughness), (true, 0.0, 0.25));
}

#[test]
fn webp_needs_no_fallback() {
    let mut encoded = Cursor::new(Vec::new());
    RgbaImage::from_pixel(1, 1, Rgba([7; 4])).write_to(&mut encoded, ImageFormat::WebP).unwrap();
    let mut gltf = painted(json!({"emissiveTexture": {"index": 0}}));
    gltf.json["images"][0] = json!({"bufferView": gltf.view(encoded.get_ref())});
    let model = gltf.with("textures/0", json!({"extensions": {"EXT_texture_webp": {"source": 0}}})).model();
    assert_eq!(model.images[0].as_raw(), &[7; 4]);
}

#[test]
fn damage_is_survived() {
    full().assert_survives();
}
