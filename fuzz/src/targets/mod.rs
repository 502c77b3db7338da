//! One target for each parser. Each does what the product does with a file or a message, and checks what is promised.

mod cad;
mod calibration;
mod films;
mod graph;
mod medical;
mod models;
mod pictures;
mod pieces;
mod shader;
mod shows;
mod sites;
mod streams;
mod surveys;
mod texts;
mod trackers;
mod volumes;
mod vtk;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Its file in `seeds/`.
    pub typed: &'static str,
    pub made: fn() -> Vec<Vec<u8>>,
}

const fn binary(name: &'static str, run: fn(&[u8]), made: fn() -> Vec<Vec<u8>>) -> Target {
    Target { name, run, typed: "", made }
}

macro_rules! text {
    ($name:literal, $run:expr) => {
        text!($name, $run, Vec::new)
    };
    ($name:literal, $run:expr, $made:expr) => {
        Target { typed: include_str!(concat!("../../seeds/", $name, ".txt")), ..binary($name, $run, $made) }
    };
}

pub static TARGETS: &[Target] = &[
    text!("ply", |input| models::read(input, &["ply"]), models::binary_ply),
    text!("gltf", |input| models::read(input, &["gltf", "glb"]), models::glb),
    text!("obj", |input| models::read(input, &["obj"])),
    text!("stl", |input| models::read(input, &["stl"]), models::binary_stl),
    text!("xyz", |input| models::read(input, &["xyz", "xyzrgb", "pts", "csv"])),
    text!("fbx", |input| models::read(input, &["fbx"])),
    text!("3mf", cad::read_3mf),
    text!("step", cad::read_exchange_file),
    text!("vtk", vtk::read),
    binary("las", surveys::read_las, surveys::las),
    binary("e57", surveys::read_e57, surveys::e57),
    binary("ktx2", models::read_texture, models::ktx2),
    binary("prepared", models::open_prepared, models::prepared),
    text!("volume", volumes::read),
    text!("transfer", volumes::read_transfer),
    binary("nifti", |input| medical::read(input, "nii"), medical::nifti),
    binary("dicom", |input| medical::read(input, "dcm"), medical::dicom),
    binary("tiff-stack", |input| medical::read(input, "tif"), medical::tiff_stacks),
    binary("picture", |input| pictures::read(input, "jpg"), pictures::jpeg),
    binary("tiff", |input| pictures::read(input, "tif"), pictures::tiff),
    text!("dzi", pictures::read_deep_zoom),
    text!("site", |input| sites::read(input, "toml")),
    text!("eqc", |input| sites::read(input, "eqc")),
    text!("json", |input| sites::read(input, "json")),
    text!("xml", |input| sites::read(input, "xml"), calibration::mpcdi),
    text!("cfg", |input| sites::read(input, "cfg")),
    text!("syzygy", |input| sites::read(input, "txt")),
    text!("warp-text", calibration::read_text),
    binary("warp-binary", calibration::read_binary, calibration::binary),
    binary("pieces", pieces::read, pieces::packed),
    binary("stream", streams::read, streams::conversation),
    binary("graph", graph::apply, graph::commits),
    text!("show", shows::read),
    binary("show-osc", shows::read_osc, shows::osc_packets),
    text!("subtitles", films::read_subtitles),
    text!("ffmpeg-log", films::read_log),
    text!("path", texts::camera_path),
    text!("batch", texts::batch),
    text!("address", texts::address),
    text!("stats", texts::report),
    binary("vrpn", trackers::read_vrpn, trackers::vrpn_stream),
    binary("osc", trackers::read_osc, trackers::osc_packets),
    binary("shader", shader::patch, shader::programs),
];
