//! 3MF, as the standard has it and as slicers write it.

use cyclorama_testbed::damaged;
use glam::Vec2;

use super::*;
use crate::model::{Alpha, Wrap};
use crate::read::tests::damage::assert_file_survives;

const MAIN: &str = "3D/3dmodel.model";
const RED: Option<[u8; 4]> = Some([255, 0, 0, 255]);
const BLUE: Option<[u8; 4]> = Some([0, 0, 255, 255]);

fn document(resources: &str, build: &str) -> String {
    format!(
        r#"<?xml version="1.0"?><model unit="inch"><resources>{resources}</resources><build>{build}</build></model>"#
    )
}

/// The unit square, with further attributes for the object and for each of its triangles.
fn square(object: &str, [first, second]: [&str; 2]) -> String {
    format!(
        r#"<object {object}><mesh><vertices>
            <vertex x="0" y="0" z="0"/><vertex x="1" y="0" z="0"/><vertex x="1" y="1" z="0"/><vertex x="0" y="1" z="0"/>
        </vertices><triangles>
            <triangle v1="0" v2="1" v3="2" {first}/><triangle v1="0" v2="2" v3="3" {second}/>
        </triangles></mesh></object>"#
    )
}

fn package(main: &str) -> Vec<u8> {
    zip(&[(MAIN, main.as_bytes())])
}

fn assembly() -> String {
    let resources =
        r##"<basematerials id="5"><base displaycolor="#FF0000"/><base displaycolor="#0000FF80"/></basematerials>
        <m:colorgroup id="6"><m:color color="#000000"/><m:color color="#00FF00"/></m:colorgroup>
        <m:multiproperties id="7" pids="5 6"><m:multi pindices="0 1"/></m:multiproperties>"##
            .to_owned()
            + &square(r#"id="1" name="nut &amp; bolt" pid="5" pindex="0""#, ["", r#"p1="1""#])
            + &square(r#"id="2""#, [r#"pid="6" p1="0" p2="1" p3="0""#, r#"pid="7" p1="0""#])
            + r#"<object id="3" name="frame"><components>
            <component objectid="1"/><component objectid="1" transform="0 1 0 -1 0 0 0 0 1 0 5 0"/>
        </components></object>"#;
    document(&resources, r#"<item objectid="3" transform="1 0 0 0 1 0 0 0 1 10 0 0"/><item objectid="2"/>"#)
}

#[test]
fn components_are_instances_with_names_and_colours() {
    let model = model("a.3MF", package(&assembly()));
    assert_eq!(parts(&model)[3..], ["frame/nut & bolt", "object 2"]);
    assert_eq!(model.meshes.len(), 3);
    assert!((front_area(&model) - 3.0).abs() < 1e-9);
    assert_bounds(&model, [0.0; 3], [11.0, 6.0, 0.0]);
    assert_eq!(model.metadata.units, Some(0.0254));
    assert_eq!(model.metadata.up, Some(Axis::Z));
    assert_eq!(colors(&model)[2..], [RED, Some([0, 0, 255, 128]), None]);
    assert_eq!(model.materials[model.meshes[1].material as usize].alpha, Alpha::Blend);
    assert_eq!(Vec::from_iter(model.meshes[2].colors.iter().map(|color| color[1])), [0, 255, 0, 255, 255, 255]);
}

#[test]
fn textures_are_in_the_archive() {
    let resources = r#"<m:texture2d id="2" path="/3D/My%20Picture.png" tilestyleu="mirror"/>
        <m:texture2dgroup id="3" texid="2"><m:tex2coord u="0.5" v="0.25"/></m:texture2dgroup>"#;
    let main = document(&(resources.to_owned() + &square(r#"id="1" pid="3""#, [""; 2])), r#"<item objectid="1"/>"#);
    let model = model("a.3mf", zip(&[(MAIN, main.as_bytes()), ("3d/my picture.png", &png(2, [9; 4]))]));
    assert_eq!(model.materials[0].base_color_texture.unwrap().wrap, [Wrap::Mirror, Wrap::Repeat]);
    assert_eq!(model.meshes[0].uvs, [Vec2::new(0.5, 0.75); 4]);
    assert_warns(&Folder::new().model("a.3mf", package(&main)), "not in the archive");
}

#[test]
fn a_project_of_bambu_studio_has_its_filaments_and_no_modifiers() {
    let relationships = r#"<Relationships><Relationship Target="/main.model" Type="x/3dmodel"/></Relationships>"#;
    let component = |id| format!(r#"<component p:path="/3D/Objects/a.model" objectid="{id}"/>"#);
    let components = [1, 1, 1, 2].map(component).concat();
    let main =
        document(&format!(r#"<object id="1"><components>{components}</components></object>"#), "<item objectid='1'/>");
    // Three quarters of the second triangle have the third filament.
    let objects =
        square(r#"id="1""#, [""; 2]) + &square(r#"id="2""#, [r#"paint_color="0C""#, r#"paint_color="0C40C0C3""#]);
    let settings = r#"<config><object id="1"><metadata key="name" value="sign"/><metadata key="extruder" value="2"/>
        <part id="1" subtype="normal_part"><metadata key="name" value="plate"/></part>
        <part id="1" subtype="modifier_part"/>
        <part id="1" subtype="normal_part"><metadata key="name" value="text"/><metadata key="extruder" value="1"/></part>
        </object></config>"#;
    let archive = zip(&[
        ("_rels/.rels", relationships.as_bytes()),
        ("main.model", main.as_bytes()),
        ("3D/Objects/a.model", document(&objects, "").as_bytes()),
        ("Metadata/model_settings.config", settings.as_bytes()),
        ("Metadata/project_settings.config", br##"{"filament_colour": ["#FF0000", "#0000FF", "#000000"]}"##),
    ]);
    let model = model("a.3mf", archive);
    assert_eq!(parts(&model), ["sign/plate", "sign/text", "sign/object 2"]);
    assert_eq!(colors(&model), [BLUE, RED, Some([0, 0, 0, 255])]);
}

#[test]
fn a_project_of_prusa_slicer_has_its_volumes() {
    let settings = r#"<config><object id="1"><metadata type="object" key="name" value="sign"/>
        <volume firstid="0" lastid="0"><metadata key="name" value="plate"/><metadata key="extruder" value="2"/></volume>
        <volume firstid="1" lastid="1"><metadata key="volume_type" value="SupportBlocker"/></volume>
        </object></config>"#;
    let archive = zip(&[
        (MAIN, document(&square(r#"id="1""#, [""; 2]), r#"<item objectid="1"/>"#).as_bytes()),
        ("Metadata/Slic3r_PE_model.config", settings.as_bytes()),
        ("Metadata/Slic3r_PE.config", b"; extruder_colour = #FF0000;\"\"\n; filament_colour = #00FF00;#0000FF\n"),
    ]);
    let model = model("a.3mf", archive);
    assert_eq!(parts(&model), ["sign/plate"]);
    assert_eq!(colors(&model), [BLUE]);
    assert_eq!(front_area(&model), 0.5);
}

#[test]
fn small_files_cannot_ask_for_much() {
    let holding_twice = |id: u32, inner: u32| {
        let component = format!(r#"<component objectid="{inner}"/>"#);
        format!(r#"<object id="{id}"><components>{component}{component}</components></object>"#)
    };
    let doubling = square(r#"id="0""#, [""; 2]) + &String::from_iter((1..=80).map(|id| holding_twice(id, id - 1)));
    assert_refused("a.3mf", package(&document(&doubling, r#"<item objectid="80"/>"#)), "too many instances");
    assert_refused("a.3mf", package(&document(&holding_twice(1, 1), r#"<item objectid="1"/>"#)), "contains itself");
    assert_refused("a.3mf", package(&"<a>".repeat(100)), "nested too deeply");

    // The directory gives a member's unpacked size 24 bytes after the signature of its entry.
    let mut bomb = package(&assembly());
    let entry = memchr::memmem::rfind(&bomb, b"PK\x01\x02").unwrap();
    bomb[entry + 27] = 0x7f;
    assert_refused("a.3mf", bomb, "too many unpacked bytes");
}

#[test]
fn damage_is_refused() {
    let text = assembly();
    let archive = package(&text);
    assert_refused("a.3mf", &text, "not a zip archive");
    assert_refused("a.3mf", &archive[..archive.len() - 30], "truncated");
    assert_refused("a.3mf", zip(&[("a.txt", b"a")]), "holds no 3MF model");
    assert_refused("a.3mf", package(text.trim_end_matches("</model>")), "truncated");
    assert_refused("a.3mf", package(&text.replace(r#"v3="3""#, r#"v3="4""#)), "vertex 4 of an object that has 4");
    assert_refused("a.3mf", package(&text.replace(r#"objectid="2""#, r#"objectid="9""#)), "no object 9");
    assert_refused("a.3mf", package(&text.replace("10 0 0", "nan 0 0")), "transform");
    assert_file_survives("a.3mf", archive);

    let folder = Folder::new();
    for bytes in damaged(text.as_bytes()).take(1000) {
        match read(&folder.write("a.3mf", zip(&[(MAIN, &bytes)])), &ReadOptions::default()) {
            Ok(model) => assert_sound(&model),
            Err(error) => assert!(error.to_string().contains("a.3mf")),
        }
    }
}
