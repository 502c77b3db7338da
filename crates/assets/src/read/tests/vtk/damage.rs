//! Damaged and oversized files.

use cyclorama_testbed::damaged;

use super::cells::{HEXAHEDRON_64, SHARED_FACES, STREAM, WEDGE_40, house, one_cell};
use super::encodings::{COMPRESSORS, Encoding};
use super::*;

const ROUNDS: usize = 400;

/// Reads damaged copies of a file as whatever they then seem to be.
fn assert_survives(name: &str, intact: impl AsRef<[u8]>) {
    let folder = Folder::new();
    let mut refused = 0;
    for bytes in damaged(intact.as_ref()).take(ROUNDS) {
        let path = folder.write(name, bytes);
        let result = match kind_of(&path) {
            Some(Kind::Volume) => {
                read_volume(&path, &ReadOptions::default(), &VolumeOptions::default()).map(|volume| {
                    assert_eq!(voxels(&volume).len() * volume.shape.stored.bytes(), volume.voxels.len());
                })
            }
            _ => read(&path, &ReadOptions::default()).map(checked).map(drop),
        };
        if let Err(error) = result {
            assert!(error.to_string().contains(name), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 0);
}

#[test]
fn damaged_files_never_panic() {
    assert_survives("a.vtk", legacy::every_attribute());
    assert_survives("a.vtk", legacy::binary());
    assert_survives("a.vtu", house(&SHARED_FACES));
    assert_survives("a.vtu", house(&[("faces", STREAM), ("faceoffsets", "-1 22")]));
    assert_survives("a.vtu", one_cell(79, HEXAHEDRON_64));
    assert_survives("a.vtu", one_cell(73, WEDGE_40));
    let piece = |extent| format!("<Piece Extent='{extent}'>{}</Piece>", point_data("v", &words(0..8)));
    assert_survives("a.vti", xml("ImageData", "", &[piece("0 1 0 1 0 1"), piece("1 2 0 1 0 1")].concat()));
    for (compressor, place) in COMPRESSORS.into_iter().zip(["binary", "base64", "raw", "raw"]) {
        assert_survives("a.vti", Encoding { place, compressor, header_bytes: 4, is_big_endian: false }.file());
    }
}

#[test]
fn what_cannot_be_read_is_refused_by_its_cause() {
    let points = "POLYDATA\nPOINTS 3 float\n0 0 0 1 0 0 0 1 0";
    for (text, cause) in [
        ("solid a".to_owned(), "not a VTK file"),
        ("<html></html>".to_owned(), "XML, but not a VTK file"),
        ("<VTKFile><PolyData>".to_owned(), "truncated"),
        ("<a>".repeat(100), "too many levels"),
        (legacy("TABLE"), "only arrays of values"),
        (legacy("POLYDATA\nPOINTS 900000000000 float\n1 2 3"), "truncated"),
        (legacy("STRUCTURED_POINTS\nDIMENSIONS 99999 99999 99999"), "too many points"),
        (legacy(&format!("{points}\nPOLYGONS 1 4\n3 0 1 3")), "has point 3, but there are 3"),
        (legacy(&format!("{points}\nPOLYGONS 2 4\n3 0 1 2")), "more indices than it lists"),
        (legacy(&format!("{points} 7")), "none of VTK's keywords"),
        (xml("HyperTreeGrid", "", ""), "\"HyperTreeGrid\" are not read"),
        (one_cell(41, "000 100 010 001"), "cells of type 41 are not read"),
        (one_cell(12, "000 100 010 001"), "4 points are too few"),
        (house(&[("faces", "0"), ("faceoffsets", "-1 1")]), "polyhedron without faces"),
    ] {
        assert_refused("a.vtk", text, cause);
    }
}

#[test]
fn a_claim_that_no_compressor_could_meet_is_refused_before_memory_is_taken() {
    let start = r#"<VTKFile type="PolyData" compressor="vtkZLibDataCompressor"><PolyData><Piece NumberOfPoints="300000000">
        <Points><DataArray type="Float32" NumberOfComponents="3" format="appended" offset="0"/></Points>
        </Piece></PolyData><AppendedData encoding="raw">_"#;
    let header = [1, 3_600_000_000, 0, 4, 0].map(u32::to_le_bytes).concat();
    assert_refused("a.vtp", [start.as_bytes(), &header].concat(), "4 compressed bytes cannot hold");
}
