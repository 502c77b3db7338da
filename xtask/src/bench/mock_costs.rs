//! The processor's time for a show's frames, on the mock of a discrete GPU.

use std::time::Duration;

use anyhow::{Result, ensure};
use cyclorama_testbed::gpu::{MockGpu, ProcessorTime, Settings};

use super::lab::{Frames, Lab};

const WARMING_FRAMES: usize = 20;

/// Means over a show's frames.
pub struct FrameCosts {
    pub program_ms: f64,
    /// What the software driver does in a GPU's stead.
    pub driver_ms: f64,
    pub frame_ms: f64,
}

/// Measures at least `frame_count` frames of `render` with these arguments, and also returns their stats.
pub fn frame_costs(lab: &Lab, settings: Settings, arguments: &str, frame_count: usize) -> Result<(FrameCosts, Frames)> {
    let gpu = MockGpu::new(settings);
    let (arguments, stats) = lab.show(&format!("{arguments} --frames 100000000"));
    let mut command = lab.command(&arguments);
    gpu.apply(&mut command);
    let mut show = command.spawn()?;
    let mut time_after = |frames: usize| -> Result<(usize, ProcessorTime)> {
        loop {
            let lines = std::fs::read(lab.folder.join(&stats)).unwrap_or_default();
            let drawn = lines.iter().filter(|&&byte| byte == b'\n').count();
            if drawn >= frames {
                return Ok((drawn, gpu.processor_time(show.id())));
            }
            ensure!(show.try_wait()?.is_none(), "cyclorama {arguments} has ended");
            std::thread::sleep(Duration::from_millis(50));
        }
    };
    let (first, before) = time_after(WARMING_FRAMES)?;
    let (end, after) = time_after(first + frame_count)?;
    show.kill()?;
    show.wait()?;

    let frames = Frames(lab.frames(&stats).0.drain(first..end).collect());
    std::fs::remove_file(lab.folder.join(stats))?;
    let spent = after.since(&before);
    let per_frame = |time: Duration| time.as_secs_f64() * 1e3 / (end - first) as f64;
    let [program_ms, driver_ms] = [spent.program, spent.driver].map(per_frame);
    Ok((FrameCosts { program_ms, driver_ms, frame_ms: frames.frame_ms(0) }, frames))
}
