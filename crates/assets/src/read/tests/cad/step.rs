//! STEP, through Open CASCADE, and the syntax that it shares with IFC.

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

/// The contexts that every file needs, in inches.
const START: &str = "ISO-10303-21;
HEADER; /* It's a comment; (of one line. */
FILE_DESCRIPTION((''),'2;1');
FILE_NAME('C:\\\\models\\\\a.stp','',(''),(''),'','','');
FILE_SCHEMA(('AUTOMOTIVE_DESIGN { 1 0 10303 214 1 1 1 1 }'));
ENDSEC;
DATA;
#1=APPLICATION_CONTEXT('automotive design');
#2=PRODUCT_CONTEXT('',#1,'mechanical');
#3=PRODUCT_DEFINITION_CONTEXT('part definition',#1,'design');
#4=(LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.));
#5=LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#4);
#6=DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.);
#7=(CONVERSION_BASED_UNIT('INCH',#5) LENGTH_UNIT() NAMED_UNIT(#6));
#8=(NAMED_UNIT(*) PLANE_ANGLE_UNIT() SI_UNIT($,.RADIAN.));
#9=(GEOMETRIC_REPRESENTATION_CONTEXT(3) GLOBAL_UNIT_ASSIGNED_CONTEXT((#8,#7)) REPRESENTATION_CONTEXT('',''));
#10=CARTESIAN_POINT('',(0.,0.,0.));
#11=AXIS2_PLACEMENT_3D('',#10,$,$);
";

/// An orange triangle, as the items of the representation #104.
const TRIANGLE: &str = "#20=CARTESIAN_POINT('',(1.,0.,0.));
#21=CARTESIAN_POINT('',(0.,2.,0.));
#22=POLY_LOOP('',(#10,#20,#21));
#23=FACE_OUTER_BOUND('',#22,.T.);
#24=PLANE('',#11);
#25=FACE_SURFACE('',(#23),#24,.T.);
#26=CLOSED_SHELL('',(#25));
#27=FACETED_BREP('',#26);
#30=COLOUR_RGB('',1.,0.4,0.);
#31=FILL_AREA_STYLE_COLOUR('',#30);
#32=FILL_AREA_STYLE('',(#31));
#33=SURFACE_STYLE_FILL_AREA(#32);
#34=SURFACE_SIDE_STYLE('',(#33));
#35=SURFACE_STYLE_USAGE(.BOTH.,#34);
#36=PRESENTATION_STYLE_ASSIGNMENT((#35));
#37=STYLED_ITEM('color',(#36),#27);
#38=MECHANICAL_DESIGN_GEOMETRIC_PRESENTATION_REPRESENTATION('',(#37),#9);
";

fn file(entities: &str) -> String {
    format!("{START}{entities}ENDSEC;\nEND-ISO-10303-21;\n")
}

/// Its entities' numbers begin with `id`. Its definition ends in 2, and its representation in 4.
fn product(id: u32, name: &str, items: &str) -> String {
    format!(
        "#{id}0=PRODUCT('{name}','{name}','',(#2));
        #{id}1=PRODUCT_DEFINITION_FORMATION('','',#{id}0);
        #{id}2=PRODUCT_DEFINITION('design','',#{id}1,#3);
        #{id}3=PRODUCT_DEFINITION_SHAPE('','',#{id}2);
        #{id}4=SHAPE_REPRESENTATION('',({items}),#9);
        #{id}5=SHAPE_DEFINITION_REPRESENTATION(#{id}3,#{id}4);\n"
    )
}

fn part(name: &str) -> String {
    product(10, name, "#11,#27") + TRIANGLE
}

/// An assembly that has the product 10 at two heights.
fn assembly() -> String {
    let copy = |id: u32, z: u32| {
        format!(
            "#{id}0=CARTESIAN_POINT('',(0.,0.,{z}.));
            #{id}1=AXIS2_PLACEMENT_3D('',#{id}0,$,$);
            #{id}2=NEXT_ASSEMBLY_USAGE_OCCURRENCE('{id}','','',#202,#102,$);
            #{id}3=PRODUCT_DEFINITION_SHAPE('','',#{id}2);
            #{id}4=ITEM_DEFINED_TRANSFORMATION('','',#11,#{id}1);
            #{id}5=(REPRESENTATION_RELATIONSHIP('','',#104,#204)
                REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION(#{id}4) SHAPE_REPRESENTATION_RELATIONSHIP());
            #{id}6=CONTEXT_DEPENDENT_SHAPE_REPRESENTATION(#{id}5,#{id}3);\n"
        )
    };
    product(20, "frame", "#11,#301,#401") + &copy(30, 3) + &copy(40, 7)
}

/// Says that the shape of the product 10 is in another file.
fn reference(name: &str) -> String {
    format!(
        "#50=DOCUMENT_TYPE('');
        #51=DOCUMENT_FILE('{name}','','',#50,'',$);
        #52=DOCUMENT_REPRESENTATION_TYPE('digital',#51);
        #53=IDENTIFICATION_ROLE('external document id and location',$);
        #54=EXTERNAL_SOURCE(IDENTIFIER(''));
        #55=APPLIED_EXTERNAL_IDENTIFICATION_ASSIGNMENT('{name}',#53,#54,(#51));
        #56=APPLIED_DOCUMENT_REFERENCE(#51,'',(#102));
        #57=PROPERTY_DEFINITION('external definition','',#51);
        #58=PROPERTY_DEFINITION_REPRESENTATION(#57,#104);\n"
    )
}

fn assembly_of_file(name: &str) -> String {
    file(&(product(10, "plate", "#11") + &reference(name) + &assembly()))
}

#[test]
fn an_assembly_has_its_tree_its_colours_and_its_units() {
    let text = file(&(part(r"1/4'' Tr\X\E4ger \X2\677F\X0\ John's") + &assembly()));
    let folder = Folder::new();
    let Some(model) = converted(&folder.write("a [exit] $b.STP", text), &ReadOptions::default()) else { return };
    assert_eq!(parts(&model), ["frame/1/4' Träger 板 John's"; 2]);
    assert_eq!(model.meshes.len(), 1);
    assert_bounds(&model, [0.0, 0.0, 3.0], [1.0, 2.0, 7.0]);
    assert_eq!(colors(&model), [Some([255, 102, 0, 255]); 2]);
    assert_eq!(model.materials[0].metallic, 0.0);
    assert_eq!(model.metadata.up, Some(Axis::Z));
    assert!((model.metadata.units.unwrap() - 0.0254).abs() < 1e-12);
}

#[test]
fn parts_are_read_from_allowed_folders_only() {
    let folder = Folder::new();
    let outside = folder.write("outer/plate.stp", file(&part("plate")));
    let allowing = ReadOptions { allowed_folders: vec![folder.0.path().join("outer")], ..ReadOptions::default() };
    for name in ["../outer/plate.stp", outside.to_str().unwrap()] {
        let text = assembly_of_file(name);
        let path = folder.write("inner/a.step", text);
        let Some(model) = converted(&path, &allowing) else { return };
        assert_bounds(&model, [0.0, 0.0, 3.0], [1.0, 2.0, 7.0]);
        assert!(model.side_files.iter().any(|side| side.ends_with("plate.stp")));
        assert!(read(&path, &ReadOptions::default()).unwrap_err().to_string().contains("--allow-folder"));
    }

    // This name is not taken for a part's, but the converter would open it.
    let disguised = folder.write("outer/plate.dat", file(&part("plate")));
    assert_refused("a.step", assembly_of_file(disguised.to_str().unwrap()), "holds no triangles");
    assert_refused("a.step", assembly_of_file("a.step"), "would contain itself");
}

#[test]
fn compressed_files_are_read() {
    let text = file(&part("plate"));
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(text.as_bytes()).unwrap();
    for bytes in [gzip.finish().unwrap(), zip(&[("a.stp", text.as_bytes())])] {
        let Some(model) = converted(&Folder::new().write("a.stpZ", &bytes), &ReadOptions::default()) else { return };
        assert_eq!(parts(&model), ["plate"]);
        assert_refused("a.stpZ", &bytes[..bytes.len() / 2], "damaged");
    }
}

#[test]
fn damage_is_refused_without_a_converter() {
    let text = file(&part("plate"));
    assert_refused("a.step", "solid a", "does not begin with ISO-10303-21");
    assert_refused("a.step", &text[..text.len() / 2], "truncated");
    assert_refused("a.step", text.replace("(#25));", "(#25);"), "line 31: it is damaged: a bracket is not closed");
    assert_refused("a.step", text.replace("#24=PLANE", "\0\0\0"), "out of place");
    assert_refused("a.step", text.replace("(#25)", &"(".repeat(100)), "nested too deeply");

    let folder = Folder::new();
    let path = folder.write("a.step", &text);
    fs::File::options().write(true).open(&path).unwrap().set_len(2 << 30).unwrap();
    assert!(read(&path, &ReadOptions::default()).unwrap_err().to_string().contains("larger than 1024 MiB"));
}
