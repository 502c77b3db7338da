//! What a piece costs the processor, on the mock of a discrete GPU.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use cyclorama_testbed::gpu::Settings;

use super::inputs::Wall;
use super::lab::{Lab, median, number, ratio, table};
use super::mock_costs::frame_costs;

const SIZE: [u32; 2] = [1920, 1080];
const FRAMES: usize = 200;

pub fn pieces(lab: &Lab) -> Result<()> {
    lab.site("full-hd", Wall::new([1, 1], SIZE))?;
    let show = format!("{} --site full-hd --path overview", lab.rock(1_000, "")?);
    table(
        "A 1920x1080 piece between two nodes of a host: two nodes that take frames in turn, less one node",
        "The driver | The program, ms | In plain copies of its pixels | The driver's own copies, ms",
    );
    for (name, refuses_host_memory) in [("Imports the ring", false), ("Refuses it", true)] {
        let [mut program, mut driver, mut copy] = [const { Vec::new() }; 3];
        for _ in 0..lab.rounds {
            let settings = Settings { drops_draws: true, refuses_host_memory, ..Settings::default() };
            let (alone, _) = frame_costs(lab, settings.clone(), &format!("{show} --local 1"), FRAMES)?;
            let (in_turn, frames) = frame_costs(lab, settings, &format!("{show} --local 2 --split time"), FRAMES)?;
            let pieces = frames.mean(0, |frame| number(&frame["bytes_sent"])) / f64::from(4 * SIZE[0] * SIZE[1]);
            program.push((in_turn.program_ms - alone.program_ms) / pieces);
            driver.push((in_turn.driver_ms - alone.driver_ms) / pieces);
            copy.push(plain_copy_ms());
        }
        println!("| {name} | {:.2} | {} | {:.2} |", median(&program), ratio(&program, &copy), median(&driver));
    }
    Ok(())
}

/// The median time of copying a picture between two buffers that are already in memory.
fn plain_copy_ms() -> f64 {
    let source = vec![1_u8; (4 * SIZE[0] * SIZE[1]) as usize];
    let mut destination = source.clone();
    let copy_ms = |_| {
        let begun = Instant::now();
        black_box(&mut destination).copy_from_slice(black_box(&source));
        begun.elapsed().as_secs_f64() * 1e3
    };
    median(&(0..51).map(copy_ms).collect::<Vec<_>>())
}
