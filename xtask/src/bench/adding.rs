//! The pace of a show on two hosts while a model is added to it. This section needs root.

use std::fs;

use anyhow::{Context, Result};
use cyclorama_testbed::gpu::{MockGpu, Settings};
use cyclorama_testbed::{Process, Testbed, wall};

use super::lab::{Frames, Lab, median, number, table};

/// Adds the model, and prints the last frame before that and the first that shows it.
const CLIENT: &str = "
import sys, time, cyclorama
with cyclorama.connect('adding') as wall:
    wall.root.label('loading')
    wall.commit()
    time.sleep(1)
    before = wall.commit().number
    wall.root.item(sys.argv[1], units=0.1)
    print(before, wall.commit().number)
";
/// So many frames that show the model count too, since the first of them load its pages.
const FRAMES_AFTER: usize = 30;

pub fn adding(lab: &Lab) -> Result<()> {
    let gpu = MockGpu::new(Settings { drops_draws: true, ..Settings::default() });
    let title =
        "Frames from asking for the model until just after it appears: 1920x1080 on each of two hosts, on the mock GPU";
    let mut rows = Vec::new();
    for _ in 0..lab.rounds {
        rows.push(one_round(lab, &gpu)?);
    }
    table(title, "Frames | Until it appears, s | Median, ms | 99th percentile, ms | Longest, ms");
    rows.iter().for_each(|row| println!("{row}"));
    Ok(())
}

/// Every cache is cold.
fn one_round(lab: &Lab, gpu: &MockGpu) -> Result<String> {
    let desk = lab.folder.join("desk");
    fs::remove_dir_all(&desk).ok();
    fs::create_dir(&desk)?;
    fs::write(desk.join("wall.toml"), wall([2, 1], [1920, 1080], &[1, 2]))?;
    let mut bed = Testbed::new(&lab.program, &desk, 2, "").context("making network namespaces needs root")?;
    // Whoever has chosen a layer of their own measures with that.
    if std::env::var_os("VK_INSTANCE_LAYERS").is_none() {
        bed.use_gpu(gpu);
    }
    bed.start_all("");

    let sockets = std::env::temp_dir();
    let show = "graph render --name adding --site wall.toml --free-running --frames 1000000000 --stats stats";
    let _renderer = Process(bed.command(0, show).env("XDG_RUNTIME_DIR", &sockets).spawn()?);
    let mut client = crate::python::with_package()?;
    client.args(["-c", CLIENT]).arg(lab.folder.join("model.ply")).env("XDG_RUNTIME_DIR", &sockets);
    let answer = crate::output(client.env_remove("CYCLORAMA_CLUSTER"))?;
    let (before, shown) = answer.trim().split_once(' ').context("the client prints two numbers")?;
    let [before, shown]: [usize; 2] = [before.parse()?, shown.parse()?];

    let mut frames = Frames(Vec::new());
    bed.until(|| {
        frames = lab.frames("desk/stats");
        frames.0.len() > shown + FRAMES_AFTER
    });
    let mut times =
        Vec::from_iter(frames.0[before + 1..shown + FRAMES_AFTER].iter().map(|frame| number(&frame["frame_ms"])));
    let seconds = times[..shown - before].iter().sum::<f64>() / 1000.0;
    times.sort_by(f64::total_cmp);
    let [percentile_99, longest] = [times.len() * 99 / 100, times.len() - 1].map(|index| times[index]);
    Ok(format!("| {} | {seconds:.1} | {:.1} | {percentile_99:.1} | {longest:.1} |", times.len(), median(&times)))
}
