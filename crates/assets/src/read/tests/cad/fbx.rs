//! FBX, in its ASCII form. ufbx gives the same scene for a binary file, which the sample is.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glam::Vec2;

use super::*;
use crate::model::{Alpha, Property};
use crate::read::tests::damage::assert_file_survives;
use crate::read::tests::gltf::animation::posed;

/// A square and a triangle with a material each, drawn by two children of one node.
const SCENE: &str = r#"; FBX 7.4.0 project file
FBXHeaderExtension: {
    FBXVersion: 7400
}
GlobalSettings: {
    Properties70: {
        P: "UpAxis", "int", "Integer", "",2
        P: "UpAxisSign", "int", "Integer", "",1
        P: "FrontAxis", "int", "Integer", "",1
        P: "FrontAxisSign", "int", "Integer", "",-1
        P: "CoordAxis", "int", "Integer", "",0
        P: "CoordAxisSign", "int", "Integer", "",1
        P: "UnitScaleFactor", "double", "Number", "",2.54
    }
}
Objects: {
    Geometry: 1, "Geometry::", "Mesh" {
        Vertices: *15 { a: 0,0,0, 1,0,0, 1,1,0, 0,1,0, 0,2,0 }
        PolygonVertexIndex: *7 { a: 0,1,2,-4, 3,2,-5 }
        LayerElementUV: 0 {
            MappingInformationType: "ByVertice"
            ReferenceInformationType: "Direct"
            UV: *10 { a: 0,0, 1,0, 1,1, 0,1, 0,1 }
        }
        LayerElementColor: 0 {
            MappingInformationType: "ByPolygon"
            ReferenceInformationType: "Direct"
            Colors: *8 { a: 1,1,1,1, 0,1,0.2,1 }
        }
        LayerElementMaterial: 0 {
            MappingInformationType: "ByPolygon"
            ReferenceInformationType: "IndexToDirect"
            Materials: *2 { a: 0,1 }
        }
    }
    Model: 10, "Model::house", "Null" {
        Properties70: {
            P: "Lcl Translation", "Lcl Translation", "", "A",10,0,0
            P: "GeometricTranslation", "Vector3D", "Vector", "",0,0,100
        }
    }
    Model: 11, "Model::front", "Mesh" {
    }
    Model: 12, "Model::back", "Mesh" {
        Properties70: {
            P: "GeometricTranslation", "Vector3D", "Vector", "",0,0,3
            P: "Visibility", "Visibility", "", "A",1
        }
    }
    Material: 20, "Material::brick", "" {
        ShadingModel: "lambert"
        Properties70: {
            P: "DiffuseColor", "Color", "", "A",1,0.2,0
            P: "TransparentColor", "Color", "", "A",0,0,0
            P: "TransparencyFactor", "Number", "", "A",1
        }
    }
    Material: 21, "Material::glass", "" {
        ShadingModel: "lambert"
        Properties70: {
            P: "DiffuseColor", "Color", "", "A",0,0,1
            P: "TransparentColor", "Color", "", "A",1,1,1
            P: "TransparencyFactor", "Number", "", "A",0.8
        }
    }
    ;objects
}
Connections: {
    C: "OO",10,0
    C: "OO",11,10
    C: "OO",12,10
    C: "OO",1,11
    C: "OO",1,12
    C: "OO",20,11
    C: "OO",21,11
    C: "OO",20,12
    C: "OO",21,12
    ;connections
}
"#;

const MOTION: &str = r#"AnimationStack: 40, "AnimStack::take", "" {
    }
    AnimationLayer: 41, "AnimLayer::layer", "" {
    }
    AnimationCurveNode: 42, "AnimCurveNode::T", "" {
    }
    AnimationCurve: 43, "AnimCurve::", "" {
        KeyTime: *2 { a: 0,92372316000 }
        KeyValueFloat: *2 { a: 10,14 }
        KeyAttrFlags: *1 { a: 4 }
        KeyAttrDataFloat: *4 { a: 0,0,0,0 }
        KeyAttrRefCount: *1 { a: 2 }
    }"#;
const MOTION_CONNECTIONS: [&str; 4] =
    [r#""OO",41,40"#, r#""OO",42,41"#, r#""OP",42,10,"Lcl Translation""#, r#""OP",43,42,"d|X""#];

fn with(objects: &str, connections: &[&str]) -> String {
    let connections = Vec::from_iter(connections.iter().map(|connection| format!("C: {connection}")));
    SCENE.replace(";objects", objects).replace(";connections", &connections.join("\n"))
}

fn with_texture(name: &str, content: &[u8]) -> String {
    let content = STANDARD.encode(content);
    let objects = format!(
        "Texture: 30, \"Texture::t\", \"\" {{\n RelativeFilename: \"{name}\"\n }}\n\
         Video: 31, \"Video::t\", \"Clip\" {{\n RelativeFilename: \"{name}\"\n Content: , \"{content}\"\n }}"
    );
    with(&objects, &[r#""OP",30,20,"DiffuseColor""#, r#""OO",31,30"#])
}

#[test]
fn parts_share_their_meshes_and_keep_their_looks() {
    let model = model("a.fbx", SCENE);
    assert_eq!(parts(&model), ["house/front", "house/front", "house/back", "house/back"]);
    assert_eq!(model.meshes.len(), 2);
    assert_eq!(front_area(&model), 3.0);
    assert_bounds(&model, [10.0, 0.0, 0.0], [11.0, 2.0, 3.0]);
    assert!((model.metadata.units.unwrap() - 0.0254).abs() < 1e-9);
    assert_eq!(model.metadata.up, Some(Axis::Z));
    assert_eq!(colors(&model)[..2], [Some([255, 51, 0, 255]), Some([0, 0, 255, 51])]);
    assert_eq!(model.materials[model.meshes[1].material as usize].alpha, Alpha::Blend);
    assert_eq!(model.meshes[1].colors, [[0, 255, 51, 255]; 3]);
    assert_eq!(model.meshes[0].uvs[0], Vec2::Y);
}

#[test]
fn hidden_parts_are_left_out() {
    let text = SCENE.replace(r#""Visibility", "", "A",1"#, r#""Visibility", "", "A",0"#);
    assert_eq!(parts(&model("a.fbx", text)), ["house/front"; 2]);
}

#[test]
fn a_left_handed_file_is_not_mirrored() {
    let text = SCENE.replace(r#""Integer", "",-1"#, r#""Integer", "",1"#);
    assert_bounds(&model("a.fbx", text), [10.0, -2.0, 0.0], [11.0, 0.0, 3.0]);
}

#[test]
fn textures_are_embedded_or_in_an_allowed_folder() {
    let folder = Folder::new();
    assert_eq!(folder.model("a.fbx", with_texture("a.png", &png(2, [9; 4]))).images[0].width(), 2);
    folder.write("inner/b.fbm/a.png", png(3, [9; 4]));
    assert_eq!(folder.model("inner/b.fbx", with_texture(r"C:\maps\a.png", b"")).images[0].width(), 3);
    folder.write("outer.png", png(4, [9; 4]));
    assert_warns(&folder.model("inner/b.fbx", with_texture("../outer.png", b"")), "--allow-folder");
}

#[test]
fn nodes_are_animated() {
    let model = model("a.fbx", with(MOTION, &MOTION_CONNECTIONS));
    let [track] = &model.tracks[..] else { panic!("{:?}", model.tracks) };
    assert_eq!(model.joint_names[track.joint as usize], "house");
    assert_eq!(track.property, Property::Translation);
    assert_eq!(track.times.last(), Some(&2.0));
    assert_eq!(track.values.last().unwrap().x, 14.0);
}

/// A bone that carries all five vertices.
const SKIN: &str = r#"Model: 50, "Model::bone", "LimbNode" {
        Properties70: {
            P: "Lcl Translation", "Lcl Translation", "", "A",0,50,0
        }
    }
    Deformer: 51, "Deformer::", "Skin" {
    }
    Deformer: 52, "SubDeformer::", "Cluster" {
        Indexes: *5 { a: 0,1,2,3,4 }
        Weights: *5 { a: 1,1,1,1,1 }
        Transform: *16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1 }
        TransformLink: *16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1 }
    }"#;
const SKIN_CONNECTIONS: [&str; 4] = [r#""OO",50,0"#, r#""OO",51,1"#, r#""OO",52,51"#, r#""OO",50,52"#];

/// The bone goes from 10 to 14 on the X axis in two seconds. It does not carry the top vertex.
fn with_moving_bone() -> String {
    let objects = format!("{MOTION}\n{SKIN}").replace("a: 1,1,1,1,1", "a: 1,1,1,1,0");
    with(&objects, &[MOTION_CONNECTIONS, SKIN_CONNECTIONS].concat()).replace(r#""OP",42,10,"#, r#""OP",42,50,"#)
}

#[test]
fn a_skin_follows_its_bones_also_in_a_left_handed_file() {
    let left_handed = with_moving_bone().replace(r#""Integer", "",-1"#, r#""Integer", "",1"#);
    for (text, y) in [(with_moving_bone(), 1.0), (left_handed, -1.0)] {
        let model = crate::Prepared::from_model(model("a.fbx", text), &|_| ()).unwrap();
        let positions = posed(&model, "take", 1.0);
        let corners = [[12.0, 0.0, 0.0], [13.0, y, 0.0], [10.0, 2.0 * y, 0.0]].map(glam::DVec3::from);
        let is_found = |corner: &glam::DVec3| positions.iter().any(|position| position.distance(*corner) < 1e-4);
        assert!(corners.iter().all(is_found), "{positions:?}");
    }
}

#[test]
fn bones_place_a_skinned_mesh() {
    let model = model("a.fbx", with(SKIN, &SKIN_CONNECTIONS));
    assert_bounds(&model, [0.0, 50.0, 0.0], [1.0, 52.0, 0.0]);
    assert_eq!(parts(&model)[0], "house/front");
}

#[test]
fn damage_is_refused() {
    assert_refused("a.fbx", [&b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c"[..], &[0; 5000]].concat(), "cut short");
    assert_refused("a.fbx", "<html></html>", "not an FBX file");
    assert_refused("a.fbx", &SCENE[..SCENE.len() / 2], "cut short");
    assert_refused("a.fbx", &SCENE[..SCENE.find("C: \"OO\",1,12").unwrap()], "cut short");
    assert_refused("a.fbx", SCENE.replace("a: 0,0,0, 1,0,0", "a: 0,0,0, 1e30,0,0"), "not a finite number");
    assert_file_survives("a.fbx", with(MOTION, &MOTION_CONNECTIONS));
    assert_file_survives("a.fbx", with_moving_bone());
    assert_file_survives("a.fbx", with_texture("a.png", &png(1, [9; 4])));
}
