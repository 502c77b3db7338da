//! 3MF, and the syntax of STEP and IFC.

use std::io::{Cursor, Write};
use std::sync::Once;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::models;

const MEMBERS: [&str; 5] = [
    "3D/3dmodel.model",
    "Metadata/model_settings.config",
    "Metadata/project_settings.config",
    "3D/b.model",
    "Metadata/Slic3r_PE.config",
];

/// The input is an archive's members, with a `|` between them. Few damaged archives would pass their checksums.
pub fn read_3mf(input: &[u8]) {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in MEMBERS.into_iter().zip(input.split(|&byte| byte == b'|')) {
        archive.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    models::read(&archive.finish().unwrap().into_inner(), &["3mf"]);
}

/// The converters are hidden, so each input ends where one would start.
pub fn read_exchange_file(input: &[u8]) {
    static HIDING: Once = Once::new();
    HIDING.call_once(|| {
        for variable in ["PATH", "XDG_DATA_HOME"] {
            // SAFETY: No other thread of the fuzzer reads the environment before the first input has been read.
            unsafe { std::env::set_var(variable, "/nonexistent") };
        }
    });
    models::read(input, &["step", "ifc"]);
}
