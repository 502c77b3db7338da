//! What large scenes cost: the processor on the mock GPU, and a whole frame in software.

use anyhow::Result;
use cyclorama_testbed::gpu::Settings;

use super::lab::{Lab, median, ratio, table};
use super::large_scenes;
use super::mock_costs::{FrameCosts, frame_costs};

/// The mock GPU's compute passes are slow, so fewer frames are measured than usual.
const FRAMES: usize = 60;

pub fn scenes(lab: &Lab) -> Result<()> {
    large_scenes::write(&lab.folder)?;
    on_the_mock_gpu(lab)?;
    in_software(lab)
}

fn on_the_mock_gpu(lab: &Lab) -> Result<()> {
    let [small, large] = [lab.rock(1_000, "")?, lab.rock(20_000_000, "")?];
    let models = [&small[..], &large, "plant.gltf", "field.gltf"];
    let costs = lab.in_turns(models, |model| {
        let settings = Settings { drops_draws: true, ..Settings::default() };
        let (costs, _) = frame_costs(lab, settings, &format!("{model} --site single --scale 3 --path drift"), FRAMES)?;
        Ok(costs)
    })?;
    let program_ms = |rounds: &[FrameCosts]| Vec::from_iter(rounds.iter().map(|round| round.program_ms));
    table(
        "The processor's time for a 3840x2160 frame, on the mock GPU",
        "Scene | ms | Against 1,000 triangles | The frame's length, ms",
    );
    for (model, rounds) in models.iter().zip(&costs) {
        let own_ms = program_ms(rounds);
        let against_small = ratio(&own_ms, &program_ms(&costs[0]));
        let frame_ms = median(&Vec::from_iter(rounds.iter().map(|round| round.frame_ms)));
        println!("| {model} | {:.2} | {against_small} | {frame_ms:.1} |", median(&own_ms));
    }
    Ok(())
}

fn in_software(lab: &Lab) -> Result<()> {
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
