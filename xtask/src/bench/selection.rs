//! What large scenes cost: the processor on the mock GPU, and a whole frame in software.

use anyhow::Result;
use cyclorama_testbed::gpu::Settings;

use super::lab::{Lab, median, ratio, table};
use super::large_scenes;
use super::mock_costs::frame_costs;

/// The mock GPU's compute passes are slow, so fewer frames are measured than usual.
const FRAMES: usize = 60;
/// A process that waits still answers heartbeats. That takes about this share of the time that passes.
const IDLE_SHARE: f64 = 0.015;

pub fn scenes(lab: &Lab) -> Result<()> {
    large_scenes::write(&lab.folder)?;
    let [small, large] = [lab.rock(1_000, "")?, lab.rock(20_000_000, "")?];
    let models = [&small[..], &large, "plant.gltf", "field.gltf"];
    let costs = lab.in_turns(models, |model| {
        let settings = Settings { drops_draws: true, ..Settings::default() };
        let (costs, _) = frame_costs(lab, settings, &format!("{model} --site single --scale 3 --path drift"), FRAMES)?;
        Ok(costs.program_ms - IDLE_SHARE * costs.frame_ms)
    })?;
    table("The processor's time for a 3840x2160 frame, on the mock GPU", "Scene | ms | Against 1,000 triangles");
    for (model, own) in models.iter().zip(&costs) {
        println!("| {model} | {:.2} | {} |", median(own), ratio(own, &costs[0]));
    }

    table("A 1280x720 frame in software", "Scene | ms | Against | ms | Ratio");
    for (options, [first, second]) in [
        ("--path drift --frames 24", ["field.gltf", "model.ply"]),
        ("--path overview --frames 24", ["field.gltf", "model.ply"]),
        ("--path close --exact --frames 16 crowd.gltf", ["open.obj", "wall.obj"]),
    ] {
        let [above, below] = lab.compare(&format!("--site single {options}"), [first, second])?;
        let [above_ms, below_ms] = [median(&above), median(&below)];
        println!("| {options} {first} | {above_ms:.1} | {second} | {below_ms:.1} | {} |", ratio(&above, &below));
    }
    Ok(())
}
