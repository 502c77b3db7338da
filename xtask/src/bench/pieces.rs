//! What a piece costs the processor, on the mock of a discrete GPU.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cyclorama_testbed::gpu::{MockGpu, ProcessorTime, Settings};

use super::inputs::Wall;
use super::lab::{Lab, median, number, ratio, table};

const SIZE: [u32; 2] = [1920, 1080];
const WARMING_FRAMES: usize = 20;
const FRAMES: usize = 200;

/// Means over a show's frames, in milliseconds.
struct FrameCosts {
    program: f64,
    driver: f64,
    /// How many pieces of the display's size a frame has sent.
    pieces: f64,
}

pub fn pieces(lab: &Lab) -> Result<()> {
    lab.site("full-hd", Wall::new([1, 1], SIZE))?;
    table(
        "A 1920x1080 piece between two nodes of a host: two nodes that take frames in turn, less one node",
        "The driver | The program, ms | In plain copies of its pixels | The driver's own copies, ms",
    );
    for (name, refuses_host_memory) in [("Imports the ring", false), ("Refuses it", true)] {
        let [mut program, mut driver, mut copy] = [const { Vec::new() }; 3];
        for _ in 0..lab.rounds {
            let settings = Settings { drops_draws: true, refuses_host_memory, ..Settings::default() };
            let alone = frame_costs(lab, settings.clone(), "--local 1")?;
            let in_turn = frame_costs(lab, settings, "--local 2 --split time")?;
            program.push((in_turn.program - alone.program) / in_turn.pieces);
            driver.push((in_turn.driver - alone.driver) / in_turn.pieces);
            copy.push(plain_copy_ms());
        }
        println!("| {name} | {:.2} | {} | {:.2} |", median(&program), ratio(&program, &copy), median(&driver));
    }
    Ok(())
}

fn frame_costs(lab: &Lab, settings: Settings, options: &str) -> Result<FrameCosts> {
    let gpu = MockGpu::new(settings);
    let model = lab.rock(1_000, "")?;
    let (arguments, stats) = lab.show(&format!("{model} --site full-hd --path overview --frames 100000000 {options}"));
    let mut command = lab.command(&arguments);
    gpu.apply(&mut command);
    let mut show = command.spawn()?;
    let mut time_after = |frames: usize| -> Result<(usize, ProcessorTime)> {
        loop {
            let drawn = std::fs::read(lab.folder.join(&stats))
                .unwrap_or_default()
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count();
            if drawn >= frames {
                return Ok((drawn, gpu.processor_time(show.id())));
            }
            ensure!(show.try_wait()?.is_none(), "cyclorama {arguments} has ended");
            std::thread::sleep(Duration::from_millis(50));
        }
    };
    let (first, before) = time_after(WARMING_FRAMES)?;
    let (end, after) = time_after(first + FRAMES)?;
    show.kill()?;
    show.wait()?;

    let mut frames = lab.frames(&stats);
    std::fs::remove_file(lab.folder.join(stats))?;
    frames.0.truncate(end);
    let spent = after.since(&before);
    let per_frame = |time: Duration| time.as_secs_f64() * 1e3 / (end - first) as f64;
    let pieces = frames.mean(first, |frame| number(&frame["bytes_sent"])) / f64::from(4 * SIZE[0] * SIZE[1]);
    Ok(FrameCosts { program: per_frame(spent.program), driver: per_frame(spent.driver), pieces })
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
