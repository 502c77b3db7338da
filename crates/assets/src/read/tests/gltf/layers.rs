//! The material extensions, and variants.

use super::materials::painted;
use super::*;
use crate::model::{Alpha, Layers, TextureRole};

fn layered(extensions: Value) -> Gltf {
    painted(json!({"extensions": extensions}))
}

fn layers_of(model: &Model) -> Layers {
    *model.materials[model.meshes[0].material as usize].layers.clone().expect("it has layers")
}

fn every_factor() -> Value {
    json!({
        "KHR_materials_ior": {"ior": 1.25},
        "KHR_materials_specular": {"specularFactor": 0.5, "specularColorFactor": [2, 1, 0]},
        "KHR_materials_clearcoat": {"clearcoatFactor": 0.75, "clearcoatRoughnessFactor": 0.25},
        "KHR_materials_sheen": {"sheenColorFactor": [1, 0, 0.5], "sheenRoughnessFactor": 0.375},
        "KHR_materials_iridescence": {
            "iridescenceFactor": 0.125, "iridescenceIor": 2, "iridescenceThicknessMinimum": 50, "iridescenceThicknessMaximum": 20,
        },
        "KHR_materials_anisotropy": {"anisotropyStrength": 0.625, "anisotropyRotation": -1},
        "KHR_materials_transmission": {"transmissionFactor": 0.875},
        "KHR_materials_volume": {"thicknessFactor": 3, "attenuationDistance": 4, "attenuationColor": [1, 0.5, 1]},
        "KHR_materials_dispersion": {"dispersion": 5},
        "KHR_materials_diffuse_transmission": {"diffuseTransmissionFactor": 0.0625, "diffuseTransmissionColorFactor": [0, 1, 0]},
    })
}

#[test]
fn every_extension_is_read_and_may_be_required() {
    let names = Vec::from_iter(every_factor().as_object().unwrap().keys().cloned());
    let gltf = layered(every_factor()).with("extensionsRequired", json!(names)).with("nodes/0/scale", json!([6, 6, 6]));
    let model = gltf.model();
    let expected = Layers {
        ior: 1.25,
        specular: 0.5,
        specular_color: Vec3::new(2.0, 1.0, 0.0),
        clearcoat: 0.75,
        clearcoat_roughness: 0.25,
        sheen_color: Vec3::new(1.0, 0.0, 0.5),
        sheen_roughness: 0.375,
        iridescence: 0.125,
        film_ior: 2.0,
        film_thickness_nm: [50.0, 20.0],
        anisotropy: 0.625,
        anisotropy_rotation: -1.0,
        has_tangents: true,
        transmission: 0.875,
        dispersion: 5.0,
        thickness: 3.0,
        absorption: Vec3::Y * std::f32::consts::LN_2 / 4.0,
        mesh_scale: 6.0,
        mesh_diagonal: std::f32::consts::SQRT_2,
        diffuse_transmission: 0.0625,
        diffuse_transmission_color: Vec3::Y,
        ..Layers::default()
    };
    assert_eq!(layers_of(&model), expected);
    assert_eq!(model.meshes[0].uvs.len(), 4, "anisotropy needs them, even without a texture");
}

#[test]
fn only_anisotropy_reads_tangents() {
    let sets_of = |mut gltf: Gltf| {
        gltf.primitive()["attributes"]["TANGENT"] = gltf.floats(&[[0.0, 3.0, 4.0, -1.0]; 4]).into();
        Vec::from_iter(gltf.model().meshes[0].more_uvs.iter().map(|uvs| uvs[3].to_array()))
    };
    assert_eq!(sets_of(layered(every_factor())), [[0.0, 0.0], [0.0, 0.6], [0.8, -1.0]]);
    assert!(sets_of(painted(json!({"normalTexture": {"index": 0}}))).is_empty());
}

#[test]
fn a_layer_that_is_switched_off_costs_nothing() {
    let model = layered(json!({
        "KHR_materials_ior": {"ior": 1.5},
        "KHR_materials_specular": {},
        "KHR_materials_clearcoat": {"clearcoatRoughnessFactor": 1, "clearcoatTexture": {"index": 0}},
        "KHR_materials_volume": {"thicknessFactor": 1},
    }))
    .model();
    assert_eq!((&model.materials[0].layers, model.images.len()), (&None, 0));
}

#[test]
fn each_texture_has_its_role() {
    use TextureRole::*;
    for (extension, key, role) in [
        ("transmission", "transmissionTexture", Transmission),
        ("clearcoat", "clearcoatTexture", Clearcoat),
        ("clearcoat", "clearcoatRoughnessTexture", ClearcoatRoughness),
        ("clearcoat", "clearcoatNormalTexture", ClearcoatNormal),
        ("sheen", "sheenColorTexture", SheenColor),
        ("sheen", "sheenRoughnessTexture", SheenRoughness),
        ("iridescence", "iridescenceTexture", Iridescence),
        ("iridescence", "iridescenceThicknessTexture", FilmThickness),
        ("anisotropy", "anisotropyTexture", Anisotropy),
        ("volume", "thicknessTexture", Thickness),
        ("specular", "specularTexture", Specular),
        ("specular", "specularColorTexture", SpecularColor),
        ("diffuse_transmission", "diffuseTransmissionTexture", DiffuseTransmission),
        ("diffuse_transmission", "diffuseTransmissionColorTexture", DiffuseTransmissionColor),
    ] {
        let path = format!("materials/1/extensions/KHR_materials_{extension}/{key}");
        let model = layered(every_factor()).with(&path, json!({"index": 1, "scale": 3})).model();
        let layers = layers_of(&model);
        assert_eq!(model.images[layers.texture(role).expect(key).image as usize][(0, 0)][0], 2);
        assert_eq!(layers.clearcoat_normal_scale, if role == ClearcoatNormal { 3.0 } else { 1.0 });
    }
}

#[test]
fn textures_beyond_the_limit_are_named_and_left_out() {
    let map = json!({"index": 0});
    let model = layered(json!({
        "KHR_materials_clearcoat": {
            "clearcoatFactor": 1, "clearcoatTexture": map, "clearcoatRoughnessTexture": map, "clearcoatNormalTexture": map,
        },
        "KHR_materials_sheen": {"sheenColorFactor": [1, 1, 1], "sheenColorTexture": map, "sheenRoughnessTexture": map},
        "KHR_materials_transmission": {"transmissionFactor": 1, "transmissionTexture": map},
        "KHR_materials_specular": {"specularTexture": map, "specularColorTexture": {"index": 1}},
    }))
    .model();
    assert_warns(&model, "texture 1 is left out: a material's extensions may have at most 7 textures");
    assert!(layers_of(&model).texture(TextureRole::Specular).is_some());
}

#[test]
fn a_missing_texture_turns_nothing_to_glass() {
    let glass = json!({"transmissionFactor": 1, "transmissionTexture": {"index": 2}});
    let model = layered(json!({"KHR_materials_transmission": glass})).model();
    assert_eq!((layers_of(&model).transmission, model.materials[0].alpha), (0.0, Alpha::Opaque));
}

#[test]
fn wild_numbers_are_clamped_and_wrong_types_are_refused() {
    for wild in [-1e300, 1e300] {
        let mut extensions = every_factor();
        for fields in extensions.as_object_mut().unwrap().values_mut() {
            for value in fields.as_object_mut().unwrap().values_mut() {
                *value = if value.is_array() { json!([wild, 1e-300, 0.5]) } else { json!(wild) };
            }
        }
        let layers = layers_of(&layered(extensions).model());
        let text = format!("{layers:?}");
        assert!(!text.contains("inf") && !text.contains("NaN") && !text.contains(" -"), "{text}");
        assert!(layers.ior >= 1.0 && layers.clearcoat <= 1.0 && layers.transmission <= 1.0, "{text}");
    }
    layered(json!({"KHR_materials_ior": {"ior": "glass"}})).assert_refused("material 1: KHR_materials_ior: ior");
    layered(json!({"KHR_materials_sheen": {"sheenColorFactor": [1, 1]}})).assert_refused("sheenColorFactor");
    layered(json!({"KHR_materials_sheen": 1})).assert_refused("KHR_materials_sheen");
    layered(json!({"KHR_materials_specular": {"specularTexture": {"index": 9}}}))
        .assert_refused("texture 9 is out of range");
    layered(every_factor()).assert_survives();
}

#[test]
fn a_variant_is_chosen_by_its_name() {
    let rough = |roughness| json!({"pbrMetallicRoughness": {"roughnessFactor": roughness}});
    let mappings = json!([{"material": 1, "variants": [1]}, {"material": 7, "variants": [2]}]);
    let gltf = Gltf::square()
        .with("materials", json!([rough(0.25), rough(0.75)]))
        .with(
            "extensions/KHR_materials_variants/variants",
            json!([{"name": "Same"}, {"name": "Matt"}, {"name": "Broken"}]),
        )
        .with("meshes/0/primitives/0/material", json!(0))
        .with("meshes/0/primitives/0/extensions/KHR_materials_variants/mappings", mappings);
    assert_eq!(summary("a.glb", gltf.glb()).variants, ["Same", "Matt", "Broken"]);

    let folder = Folder::new();
    let read_as = |gltf: &Gltf, variant: Option<&str>| {
        let options = ReadOptions { variant: variant.map(Into::into), ..ReadOptions::default() };
        read(&folder.write("a.glb", gltf.glb()), &options).map_err(|error| error.to_string())
    };
    let roughness = |variant| read_as(&gltf, variant).unwrap().materials[0].roughness;
    assert_eq!([None, Some("Same"), Some("Matt"), Some("matt")].map(roughness), [0.25, 0.25, 0.75, 0.75]);
    assert!(read_as(&gltf, Some("Red")).unwrap_err().contains(r#"no variant "Red"; it has "Same", "Matt""#));
    assert!(read_as(&gltf, Some("Broken")).unwrap_err().contains("material 7 is out of range"));
    assert_warns(&read_as(&Gltf::square(), Some("Red")).unwrap(), "it has no variants");
}
