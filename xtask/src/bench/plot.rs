//! Bar charts in SVG.

use std::path::Path;

use anyhow::Result;

const COLOURS: [&str; 3] = ["#0072b2", "#e69f00", "#009e73"];
const LEFT: usize = 150;
const BAR: usize = 13;

/// A group of bars for each case, with a bar for each of up to three series. Labels are ours, and need no escaping.
pub fn bars(file: &Path, title: &str, cases: &[&str], names: &[&str], series: &[Vec<f64>]) -> Result<()> {
    let (group, most) = (series.len() * BAR + 8, series.iter().flatten().copied().fold(0.0, f64::max));
    let height = 60 + cases.len() * group;
    let mut lines = vec![
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='{height}' font-family='sans-serif' font-size='12'>"
        ),
        "<rect width='100%' height='100%' fill='white'/>".into(),
        format!("<text x='10' y='20' font-size='14' font-weight='bold'>{title}</text>"),
    ];
    for (index, ((name, values), colour)) in names.iter().zip(series).zip(COLOURS).enumerate() {
        let x = LEFT + index * 110;
        lines.push(format!(
            "<rect x='{x}' y='32' width='10' height='10' fill='{colour}'/><text x='{}' y='41'>{name}</text>",
            x + 14
        ));
        for (case, value) in values.iter().enumerate() {
            let (y, width) = (54 + case * group + index * BAR, (value / most * 440.0) as usize);
            lines.push(format!("<rect x='{LEFT}' y='{y}' width='{width}' height='{}' fill='{colour}'/>", BAR - 1));
            lines.push(format!("<text x='{}' y='{}' font-size='11'>{value:.2}</text>", LEFT + width + 4, y + 10));
        }
    }
    for (index, case) in cases.iter().enumerate() {
        let y = 58 + index * group + series.len() * BAR / 2;
        lines.push(format!("<text x='{}' y='{y}' text-anchor='end'>{case}</text>", LEFT - 8));
    }
    Ok(std::fs::write(file, lines.join("\n") + "\n</svg>\n")?)
}
