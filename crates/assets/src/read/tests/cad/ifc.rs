//! IFC, through IfcOpenShell.

use super::*;
use crate::model::Alpha;

/// A storey far from the origin, in millimetres. It has a wall with an opening, a room, and two panes of one type.
const HOUSE: &str = r"ISO-10303-21;
HEADER;
FILE_DESCRIPTION((''),'2;1');
FILE_NAME('','',(''),(''),'','','');
FILE_SCHEMA(('IFC4'));
ENDSEC;
DATA;
#1=IFCCARTESIANPOINT((0.,0.,0.));
#2=IFCAXIS2PLACEMENT3D(#1,$,$);
#3=IFCGEOMETRICREPRESENTATIONCONTEXT($,'Model',3,1.E-5,#2,$);
#4=IFCSIUNIT(*,.LENGTHUNIT.,.MILLI.,.METRE.);
#5=IFCUNITASSIGNMENT((#4));
#6=IFCPROJECT('0000000000000000000001',$,'School',$,$,$,$,(#3),#5);
#7=IFCCARTESIANPOINT((500000000.,0.,0.));
#8=IFCAXIS2PLACEMENT3D(#7,$,$);
#9=IFCLOCALPLACEMENT($,#8);
#10=IFCBUILDINGSTOREY('0000000000000000000002',$,'Rez-de-chauss\X2\00E9\X0\e',$,$,#9,$,$,$,$);
#11=IFCRELAGGREGATES('0000000000000000000003',$,$,$,#6,(#10));
#12=IFCDIRECTION((0.,0.,1.));
#20=IFCRECTANGLEPROFILEDEF(.AREA.,$,$,4000.,200.);
#21=IFCEXTRUDEDAREASOLID(#20,#2,#12,3000.);
#22=IFCSHAPEREPRESENTATION(#3,'Body','SweptSolid',(#21));
#23=IFCPRODUCTDEFINITIONSHAPE($,$,(#22));
#24=IFCWALL('0000000000000000000004',$,'Wall',$,$,#9,#23,$,$);
#30=IFCRECTANGLEPROFILEDEF(.AREA.,$,$,1000.,900.);
#31=IFCEXTRUDEDAREASOLID(#30,#2,#12,2000.);
#32=IFCSHAPEREPRESENTATION(#3,'Body','SweptSolid',(#31));
#33=IFCPRODUCTDEFINITIONSHAPE($,$,(#32));
#34=IFCOPENINGELEMENT('0000000000000000000005',$,'Doorway',$,$,#9,#33,$,$);
#35=IFCRELVOIDSELEMENT('0000000000000000000006',$,$,$,#24,#34);
#36=IFCSPACE('0000000000000000000007',$,'Room',$,$,#9,#33,$,$,$,$);
#40=IFCRECTANGLEPROFILEDEF(.AREA.,$,$,1000.,10.);
#41=IFCEXTRUDEDAREASOLID(#40,#2,#12,1000.);
#42=IFCSHAPEREPRESENTATION(#3,'Body','SweptSolid',(#41));
#43=IFCREPRESENTATIONMAP(#2,#42);
#44=IFCCARTESIANTRANSFORMATIONOPERATOR3D($,$,#1,$,$);
#45=IFCCOLOURRGB($,0.,0.4,1.);
#46=IFCSURFACESTYLESHADING(#45,0.8);
#47=IFCSURFACESTYLE('Glass',.BOTH.,(#46));
#48=IFCSTYLEDITEM(#41,(#47),$);
#50=IFCMAPPEDITEM(#43,#44);
#51=IFCSHAPEREPRESENTATION(#3,'Body','MappedRepresentation',(#50));
#52=IFCPRODUCTDEFINITIONSHAPE($,$,(#51));
#53=IFCPLATE('0000000000000000000008',$,'Lower pane',$,$,#9,#52,$,$);
#60=IFCMAPPEDITEM(#43,#44);
#61=IFCSHAPEREPRESENTATION(#3,'Body','MappedRepresentation',(#60));
#62=IFCPRODUCTDEFINITIONSHAPE($,$,(#61));
#63=IFCCARTESIANPOINT((0.,0.,1000.));
#64=IFCAXIS2PLACEMENT3D(#63,$,$);
#65=IFCLOCALPLACEMENT(#9,#64);
#66=IFCPLATE('0000000000000000000009',$,$,$,$,#65,#62,$,$);
#70=IFCRELCONTAINEDINSPATIALSTRUCTURE('000000000000000000000A',$,$,$,(#24,#53,#66),#10);
ENDSEC;
END-ISO-10303-21;
";

#[test]
fn a_building_has_its_storeys_its_openings_and_its_glass() {
    let folder = Folder::new();
    let path = folder.write("a.ifczip", zip(&[("a.ifc", format!("\u{feff}{HOUSE}").as_bytes())]));
    let Some(model) = converted(&path, &ReadOptions::default()) else { return };
    assert_eq!(parts(&model), ["Wall", "Lower pane", "IfcPlate"].map(|name| format!("School/Rez-de-chaussée/{name}")));
    assert_eq!(model.meshes.len(), 2);
    assert_bounds(&model, [499_998_000.0, -100.0, 0.0], [500_002_000.0, 100.0, 3000.0]);
    assert_eq!(model.metadata.units, Some(0.001));
    assert_eq!(model.metadata.up, Some(Axis::Z));
    assert_eq!(colors(&model)[1..], [Some([0, 102, 255, 51]); 2]);
    assert_eq!(model.materials[model.meshes[1].material as usize].alpha, Alpha::Blend);

    // The wall, less the doorway, and the two panes.
    let centre = DVec3::X * 5e8;
    let volume: f64 = triangles(&model).iter().map(|[a, b, c]| (a - centre).dot((b - a).cross(c - a)) / 6e9).sum();
    assert!((volume - (2.4 - 0.4 + 0.02)).abs() < 1e-4, "{volume}");
}

#[test]
fn a_door_is_called_so_in_any_language() {
    let folder = Folder::new();
    let with_doors = HOUSE.replace("IFCPLATE", "IFCDOOR").replace("Lower pane", "Porte");
    let with_doors = with_doors.replace("#52,$,$)", "#52,$,$,$,$,$,$)").replace("#62,$,$)", "#62,$,$,$,$,$,$)");
    let Some(model) = converted(&folder.write("a.ifc", with_doors), &ReadOptions::default()) else { return };
    assert_eq!(model.joint_names[2..], ["Wall", "Porte (door)", "IfcDoor"]);
}

#[test]
fn what_cannot_be_built_is_named() {
    let folder = Folder::new();
    let path = folder.write("a.ifc", HOUSE.replace("#21=IFCEXTRUDEDAREASOLID(#20", "#21=IFCEXTRUDEDAREASOLID(#999"));
    let Some(model) = converted(&path, &ReadOptions::default()) else { return };
    assert_warns(&model, "Wall");
    assert_warns(&model, "entities are missing");
    assert_refused("a.ifc", HOUSE.replace("'IFC4'", "'IFC99'"), "IfcOpenShell cannot convert it");
}

#[test]
fn damage_is_refused_without_a_converter() {
    assert_refused("a.ifc", &HOUSE[..HOUSE.len() - 20], "truncated");
    assert_refused("a.ifc", HOUSE.replace("(#4));", "(#4)));"), "line 12: it is damaged");
}
