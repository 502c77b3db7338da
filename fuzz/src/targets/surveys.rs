//! Surveys, which are read and prepared as other models are.

#[path = "../../../crates/assets/src/read/tests/survey/files.rs"]
mod files;

use super::models;

pub fn read_las(input: &[u8]) {
    models::read(input, &["laz"]);
}

/// The pages' checksums are put right first, or nothing behind them would be reached.
pub fn read_e57(input: &[u8]) {
    let mut bytes = input.to_vec();
    files::mend_checksums(&mut bytes);
    models::read(&bytes, &["e57"]);
}

pub fn las() -> Vec<Vec<u8>> {
    let text = br#"COMPD_CS["a",PROJCS["b",GEOGCS["c",UNIT["d",0.017]],UNIT["e",0.3048]],VERT_CS["f",UNIT["g",1]]]"#;
    let keys = [1, 1, 0, 2, 1024, 0, 1, 2, 4099, 0, 1, 9002].map(u16::to_le_bytes);
    let file = |format: u8, is_compressed: bool| {
        let (record_id, data) = if format > 5 { (2112, text.to_vec()) } else { (34735, keys.concat()) };
        let mut header = files::las_header(format, is_compressed);
        header.vlrs.push(las::Vlr { user_id: "LASF_Projection".into(), record_id, data, ..Default::default() });
        files::las(header, &files::slope(20))
    };
    (0..=10).flat_map(|format| [file(format, false), file(format, true)]).collect()
}

pub fn e57() -> Vec<Vec<u8>> {
    vec![files::e57(vec![files::Scan::station(), files::Scan::line()], |xml| xml)]
}
