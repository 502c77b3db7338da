use glam::{Vec2, Vec3, Vec4};

use super::*;
use crate::model::{Alpha, Material, Wrap};

/// Texture 0 is in a buffer view, 1 is embedded, and 2 is missing. Every coordinate of set `n` is `n`.
pub fn painted(material: Value) -> Gltf {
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
fn each_texture_has_the_coordinates_that_it_names() {
    let moved = json!({"index": 0, "texCoord": 5, "extensions": {"KHR_texture_transform": {"texCoord": 1}}});
    let pbr = json!({"baseColorTexture": {"index": 0, "texCoord": 1}});
    let gltf = painted(json!({"pbrMetallicRoughness": pbr, "occlusionTexture": {"index": 1}, "normalTexture": moved}));
    let model = gltf.model();
    let Material { base_color_texture, occlusion_texture, normal_texture, .. } = model.materials[0];
    assert_eq!([base_color_texture, occlusion_texture, normal_texture].map(|it| it.unwrap().uv_set), [0, 1, 0]);
    assert_eq!(model.meshes[0].uvs, [Vec2::ONE; 4]);
    assert!(model.meshes[0].more_uvs.len() == 1 && model.meshes[0].more_uvs[0] != model.meshes[0].uvs);
    assert!(model.warnings.is_empty(), "{:?}", model.warnings);

    let in_set = |set: u32| json!({"index": 0, "texCoord": set});
    let pbr = json!({"baseColorTexture": in_set(0), "metallicRoughnessTexture": in_set(1)});
    let five = json!({"pbrMetallicRoughness": pbr, "normalTexture": in_set(2), "emissiveTexture": in_set(3), "occlusionTexture": in_set(4)});
    let model = painted(five).model();
    assert_warns(&model, "4 other sets");
    assert_eq!(model.meshes[0].more_uvs[2], [Vec2::ZERO; 4]);
}

#[test]
fn glass_is_blended() {
    let model = painted(json!({"extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}}})).model();
    let glass = &model.materials[0];
    assert_eq!((glass.base_color, glass.alpha, glass.color_alpha()), (Some(Vec4::ONE), Alpha::Blend, Alpha::Opaque));
}

#[test]
fn occlusion_has_its_strength() {
    let model = painted(json!({"occlusionTexture": {"index": 0, "strength": 0.01}})).model();
    assert_eq!((model.materials[0].occlusion_texture.is_some(), model.materials[0].occlusion_strength), (true, 0.01));
}

fn glossy(extension: Value) -> Gltf {
    painted(json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": extension}}))
}

#[test]
fn specular_and_glossiness_factors_become_those_of_the_same_material() {
    let color = Vec3::new(0.95, 0.64, 0.54);
    for metallic in [0.0, 1.0] {
        let diffuse = (color * (1.0 - metallic)).extend(0.5);
        let specular = Vec3::splat(0.04).lerp(color, metallic);
        let model =
            glossy(json!({"diffuseFactor": diffuse, "specularFactor": specular, "glossinessFactor": 0.75})).model();
        let found = &model.materials[0];
        assert!(found.base_color.unwrap().abs_diff_eq(color.extend(0.5), 1e-3), "{found:?}");
        assert!((found.metallic - metallic).abs() < 1e-3 && found.roughness == 0.25, "{found:?}");
    }
}

#[test]
fn specular_and_glossiness_textures_are_converted_texel_by_texel() {
    // Green paint on the left, whose specular colour is 4% in sRGB, and copper on the right.
    let encoded = |texels: [[u8; 4]; 2]| {
        let mut bytes = Cursor::new(Vec::new());
        RgbaImage::from_raw(2, 1, texels.concat()).unwrap().write_to(&mut bytes, ImageFormat::Png).unwrap();
        bytes.into_inner()
    };
    let mut gltf = glossy(json!({"diffuseTexture": {"index": 0}, "specularGlossinessTexture": {"index": 1}}));
    gltf.json["images"][1] = json!({"bufferView": gltf.view(&encoded([[0, 200, 0, 99], [0, 0, 0, 255]]))});
    gltf.json["images"][2] = json!({"bufferView": gltf.view(&encoded([[56, 56, 56, 55], [249, 209, 194, 155]]))});
    let model = gltf.model();
    let found = &model.materials[0];
    let texels = |texture: Option<crate::model::Texture>| &model.images[texture.unwrap().image as usize].as_raw()[..];
    assert_eq!(texels(found.base_color_texture), [0, 200, 0, 99, 249, 209, 194, 255]);
    assert_eq!(texels(found.metallic_roughness_texture), [255, 200, 0, 255, 255, 100, 255, 255]);
    assert_eq!((found.base_color, found.metallic, found.roughness, model.images.len()), (Some(Vec4::ONE), 1.0, 1.0, 2));

    let lost = glossy(json!({"diffuseTexture": {"index": 0}, "specularGlossinessTexture": {"index": 2}})).model();
    assert_eq!((lost.materials[0].metallic, lost.images[0].as_raw()), (0.0, &vec![1; 4]));
}

#[test]
fn images_that_share_their_bytes_are_decoded_once() {
    let gltf = painted(json!({"normalTexture": {"index": 0}, "emissiveTexture": {"index": 1}}));
    assert_eq!(gltf.with("images/2", gltf.json["images"][1].clone()).model().images.len(), 1);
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
    glossy(json!({"specularFactor": [1, 0.5, 0], "specularGlossinessTexture": {"index": 1}})).assert_survives();
}
