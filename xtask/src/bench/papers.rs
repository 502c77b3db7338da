//! The experiments of Roth et al. 2006 and Erol et al. 2011, on simulated clusters with the papers' 1 Gbit/s links.
//! Each case is run once, at full detail, with one frame in flight.

use anyhow::Result;

use super::inputs::Wall;
use super::lab::{Frames, Lab, nodes, number, phase_ms, table};
use super::plot::bars;

/// Rows of table 1 of Erol et al., in frames per second over the whole path, beside our site and options for each row.
const EROL: [(&str, &str, &str, Option<[f64; 3]>); 9] = [
    ("6, static", "6", "--balance off", Some([37.6, 3.61, 1.88])),
    ("6, 2 per display", "6", "--balance feedback --max-helpers 1", Some([35.7, 3.51, 1.87])),
    ("6, 6 per display", "6", "--balance feedback --max-helpers 5", Some([19.3, 4.30, 1.89])),
    ("6, auto", "6", "--balance auto", None),
    ("12, static", "halves", "--balance off", Some([24.3, 4.02, 2.27])),
    ("12, within each host", "12", "--balance feedback --within-host", Some([25.4, 5.95, 1.92])),
    ("12, 4 per display", "12", "--balance feedback --max-helpers 3", Some([27.0, 9.64, 2.51])),
    ("12, 12 per display", "12", "--balance feedback --max-helpers 11", Some([18.2, 9.56, 3.12])),
    ("12, auto", "12", "--balance auto", None),
];

fn simulate(lab: &Lab, show: &str) -> Result<Frames> {
    lab.render(&format!("{show} --simulate 1 --exact --memory-budget 4000"))
}

fn site(lab: &Lab, name: &str, wall: Wall) -> Result<()> {
    lab.site(name, Wall { lowest_latency: true, ..wall })
}

pub fn roth(lab: &Lab) -> Result<()> {
    site(lab, "roth-1x1", Wall::new([1, 1], [1024, 768]))?;
    site(lab, "roth-2x2", Wall::new([2, 2], [1024, 768]))?;
    site(lab, "roth-6x4", Wall::new([6, 4], [256, 192]))?;
    lab.run("calibrate")?;
    let scenes = [lab.rock(8_000_000, "")?, lab.rock(2_000_000, "--clumped")?, lab.rock(2_000, "")?];
    let names = ["even", "clumped", "pixel-bound"];
    // The first two frames load the scene, and let `auto` learn.
    let show = |scene: &str, options: &str| simulate(lab, &format!("{scene} --path keys --frames 7 {options}"));
    let figure = |file: &str, title: &str, site: &str, cases: &[(&str, &str)]| -> Result<()> {
        let mut series = Vec::new();
        for scene in &scenes {
            let time = |case: &(&str, &str)| Ok(show(scene, &format!("--site roth-{site} {}", case.1))?.frame_ms(2));
            let times = cases.iter().map(time).collect::<Result<Vec<f64>>>()?;
            series.push(times.iter().map(|ms| times[0] / ms).collect::<Vec<f64>>());
        }
        table(title, &format!("Case | {}", names.join(" | ")));
        for (row, (case, _)) in cases.iter().enumerate() {
            println!("| {case} | {:.2} | {:.2} | {:.2} |", series[0][row], series[1][row], series[2][row]);
        }
        bars(&lab.plots.join(file), title, &cases.iter().map(|case| case.0).collect::<Vec<_>>(), &names, &series)
    };
    let screen = [
        ("1 node", "--local 1"),
        ("2 nodes", "--local 2 --balance estimate"),
        ("4 nodes", "--local 4 --balance estimate"),
        ("8 nodes", "--local 8 --balance estimate"),
        ("16 nodes", "--local 16 --balance estimate"),
        ("16 nodes, auto", "--local 16"),
    ];
    figure("roth-5.svg", "Figure 5: one screen, against one node (simulated)", "1x1", &screen)?;
    let terms = [
        ("all terms, best cut", "--local 8 --balance estimate"),
        ("constant only", "--local 8 --balance estimate --only-cost constant"),
        ("relative only", "--local 8 --balance estimate --only-cost relative"),
        ("pixel only", "--local 8 --balance estimate --only-cost pixel"),
        ("median cut", "--local 8 --balance estimate --median-cut"),
    ];
    figure("roth-6.svg", "Figure 6: 8 nodes, against the whole method (simulated)", "1x1", &terms)?;
    let wall = [
        ("24 nodes, off", "--balance off"),
        ("24 nodes", "--balance estimate"),
        ("48 nodes", "--local 48 --balance estimate"),
        ("24 nodes, auto", ""),
        ("48 nodes, auto", "--local 48"),
    ];
    figure("roth-7.svg", "Figure 7: a 6x4 wall, against no balancing (simulated)", "6x4", &wall)?;

    let frames = show(&scenes[0], "--site roth-2x2 --local 16 --balance estimate")?;
    let percent = |ms: f64| 100.0 * ms / frames.frame_ms(2);
    let of_mean_node = |phase| percent(frames.mean(2, |frame| phase_ms(frame, phase) / nodes(frame).len() as f64));
    let mut parts = ["estimate", "draw", "readback", "compose"].map(of_mean_node).to_vec();
    parts.push(percent(frames.mean(2, |frame| number(&frame["plan_ms"]))));
    parts.push(100.0 - parts.iter().sum::<f64>());
    let phases = ["estimate", "draw", "readback", "compose", "plan", "transfer and wait"];
    let title = "Figure 8: the mean node of 16 on a 2x2 wall, in % of the frame (simulated)";
    table(title, &phases.join(" | "));
    println!("| {} |", parts.iter().map(|part| format!("{part:.1}")).collect::<Vec<_>>().join(" | "));
    bars(&lab.plots.join("roth-8.svg"), title, &phases, &names[..1], &[parts])
}

pub fn erol(lab: &Lab) -> Result<()> {
    let six = Wall { displays_per_host: Some(1), ..Wall::new([3, 2], [640, 400]) };
    site(lab, "erol-6", six)?;
    site(lab, "erol-12", Wall { has_helpers: true, ..six })?;
    site(lab, "erol-halves", Wall { displays_per_host: Some(2), ..Wall::new([6, 2], [320, 400]) })?;
    let models = [(lab.rock(8_000_000, "")?, 7), (lab.rock(20_000_000, "")?, 5), (lab.rock(56_000_000, "")?, 4)];
    let title = "Table 1: against six static nodes (simulated)";
    table(&format!("{title}, with the paper's figure in brackets"), "Nodes | 8 million | 20 million | 56 million");
    let (mut series, mut static_time) = (vec![Vec::new(); 3], [None; 3]);
    for (name, site, options, theirs) in EROL {
        let mut row = format!("| {name} |");
        for (column, (model, frames)) in models.iter().enumerate() {
            // Three frames let a balancer settle; without one, only the first differs.
            let warming = if options.ends_with("off") { 1 } else { 3 };
            let show =
                format!("{model} --site erol-{site} --path approach --frames {} {options}", frames - 3 + warming);
            // Runs are minutes apart, so a frame is measured in the triangles that a node drew in as much time.
            let time = simulate(lab, &show)?.mean(warming, |frame| {
                let total = |field: &str| nodes(frame).iter().map(|node| number(&node[field])).sum::<f64>();
                number(&frame["frame_ms"]) * total("triangles") / total("draw_ms")
            });
            let speedup = *static_time[column].get_or_insert(time) / time;
            let paper = theirs.zip(EROL[0].3).map(|(theirs, base)| format!(" ({:.2})", theirs[column] / base[column]));
            row += &format!(" {speedup:.2}{} |", paper.unwrap_or_default());
            series[column].push(speedup);
        }
        println!("{row}");
    }
    bars(
        &lab.plots.join("erol-1.svg"),
        title,
        &EROL.map(|row| row.0),
        &["8 million", "20 million", "56 million"],
        &series,
    )
}
