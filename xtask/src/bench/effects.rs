//! What each effect costs: a whole frame in software, and the processor's time on the mock GPU.

use std::fs;
use std::path::Path;

use anyhow::Result;
use cyclorama_testbed::gpu::Settings;

use super::lab::{Lab, median, ratio, table};
use super::large_scenes;
use super::mock_costs::frame_costs;
use crate::packages;

/// The house is measured only if the test data lies beside the checkout.
const HOUSE: &str = "../shared/models/research/cad/AC14-FZK-Haus.ifc";
const CLOUD_SIDE: u32 = 1400;
const MOCK_FRAMES: usize = 60;

pub fn effects(lab: &Lab) -> Result<()> {
    write_cloud(&lab.folder.join("cloud.ply"))?;
    in_software(lab)?;
    on_the_mock_gpu(lab)
}

fn in_software(lab: &Lab) -> Result<()> {
    let mut meshes = vec!["model.ply"];
    if let Ok(house) = Path::new(HOUSE).canonicalize() {
        packages::provide_ifc_converter()?;
        fs::remove_file(lab.folder.join("house.ifc")).ok();
        std::os::unix::fs::symlink(house, lab.folder.join("house.ifc"))?;
        meshes.push("house.ifc");
    }
    table("A 1280x720 frame in software", "Scene | Look | ms | Against the plain look | What the effect adds to that");
    for mesh in meshes {
        let options = [
            "--look plain",
            "--look full --no-shadows --no-occlusion",
            "--look full --no-occlusion",
            "--look full --no-shadows",
            "--look full",
            "--look full --samples 4",
        ];
        let [plain, lit, shadowed, occluded, full, smooth] = lab.compare(&show(mesh), options)?;
        let print = |look, times, without| print_row(mesh, look, times, without, &plain);
        print("Plain", &plain, &plain);
        print("The sky's light", &lit, &plain);
        print("That, and shadows", &shadowed, &lit);
        print("That, and ambient occlusion", &occluded, &lit);
        print("Full", &full, &plain);
        print("That, and smooth edges", &smooth, &full);
    }
    let options = ["--look plain", "--look full --no-eye-dome", "--look full"];
    let [plain, flat, shaded] = lab.compare(&show("cloud.ply"), options)?;
    print_row("cloud.ply", "Plain", &plain, &plain, &plain);
    print_row("cloud.ply", "Eye-dome lighting", &shaded, &flat, &plain);
    Ok(())
}

fn show(scene: &str) -> String {
    format!("{scene} --site single --path drift --frames 24")
}

/// The last column is what plan/src/effects.rs takes for an effect's cost.
fn print_row(scene: &str, look: &str, times: &[f64], without_effect: &[f64], plain: &[f64]) {
    let added = Vec::from_iter((0..times.len()).map(|round| times[round] - without_effect[round]));
    println!("| {scene} | {look} | {:.1} | {} | {} |", median(times), ratio(times, plain), ratio(&added, plain));
}

fn on_the_mock_gpu(lab: &Lab) -> Result<()> {
    large_scenes::write(&lab.folder)?;
    let [small, large] = [lab.rock(1_000, "")?, lab.rock(20_000_000, "")?];
    table("The processor's time for a 1280x720 frame, on the mock GPU", "Scene | Plain, ms | Full, ms | Added, ms");
    for scene in [&small[..], &large, "plant.gltf", "cloud.ply"] {
        let [plain, full] = lab.in_turns(["plain", "full"], |look| {
            let settings = Settings { drops_draws: true, ..Settings::default() };
            let arguments = format!("{scene} --site single --path drift --look {look}");
            Ok(frame_costs(lab, settings, &arguments, MOCK_FRAMES)?.0.program_ms)
        })?;
        let [plain_ms, full_ms] = [median(&plain), median(&full)];
        println!("| {scene} | {plain_ms:.2} | {full_ms:.2} | {:.2} |", full_ms - plain_ms);
    }
    Ok(())
}

/// Writes two million points of a terraced landscape.
fn write_cloud(file: &Path) -> Result<()> {
    let count = CLOUD_SIDE * CLOUD_SIDE;
    let properties = "property float x\nproperty float y\nproperty float z";
    let mut bytes = format!("ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{properties}\nend_header\n")
        .into_bytes();
    for index in 0..count {
        let [x, z] = [index % CLOUD_SIDE, index / CLOUD_SIDE].map(|step| step as f32 / CLOUD_SIDE as f32);
        let height = ((x * 23.0).sin() * (z * 17.0).cos() * 3.0).round() * 0.02 - z * 0.5;
        bytes.extend([x, height, z].map(f32::to_le_bytes).as_flattened());
    }
    Ok(fs::write(file, bytes)?)
}
