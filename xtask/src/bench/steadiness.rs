//! How steady plans and frame times are.

use anyhow::{Context, Result};
use serde_json::Value;

use super::lab::{Lab, median, number, table};

const STILL_FRAMES: usize = 300;

/// Who draws which part of which display, and which range of the data.
fn plan(frame: &Value) -> Vec<[&Value; 4]> {
    let tasks = frame["tasks"].as_array().into_iter().flatten();
    tasks.map(|task| [&task["node"], &task["display"], &task["rect"], &task["range"]]).collect()
}

fn count_changes(frames: &[Value]) -> usize {
    frames.windows(2).filter(|pair| plan(&pair[0]) != plan(&pair[1])).count()
}

/// The display that two nodes share in that frame.
fn shared_display(frame: &Value) -> Option<&Value> {
    let tasks = plan(frame);
    let is_shared =
        |[node, display, ..]: &&[&Value; 4]| tasks.iter().any(|other| other[1] == *display && other[0] != *node);
    tasks.iter().find(is_shared).map(|[_, display, ..]| *display)
}

pub fn plans(lab: &Lab) -> Result<()> {
    let path = format!(
        "0 0 0  1 -1.5 0.6 -3 0 0 0  {} -1.5 0.6 -3 0 0 0  1 1.5 0.6 -3 0 0 0  20 1.5 0.6 -3 0 0 0",
        STILL_FRAMES - 1
    );
    std::fs::write(lab.folder.join("leap"), path)?;
    table(
        "`auto` on the 2x1 wall: the model rests in one display for 300 frames, and then leaps to the other",
        "Detail | Changes of plan at rest, in each round | Frames from the leap until the other display is shared",
    );
    for (name, option) in [("`--exact`", "--exact"), ("Default", "")] {
        let mut changes = Vec::new();
        let mut responses = Vec::new();
        for _ in 0..lab.rounds {
            let frames = lab.render(&format!("model.ply --site 2x1 --path leap {option}"))?.0;
            let (still, moved) = frames.split_at(STILL_FRAMES);
            changes.push(count_changes(still));
            let first_display = still.iter().find_map(shared_display).context("no display was ever shared")?;
            let response = moved.iter().position(|frame| shared_display(frame).is_some_and(|it| it != first_display));
            responses.push(response.map_or("never".into(), |frames| frames.to_string()));
        }
        println!("| {name} | {changes:?} | [{}] |", responses.join(", "));
    }
    let by_data = format!("model.ply --site 2x1 --path corner --frames {STILL_FRAMES} --split data");
    let changes = (0..lab.rounds).map(|_| Ok(count_changes(&lab.render(&by_data)?.0))).collect::<Result<Vec<_>>>()?;
    println!("| Default, split by data | {changes:?} | |");
    Ok(())
}

pub fn pacing(lab: &Lab) -> Result<()> {
    let [spreads] = lab.in_turns(["--local 2 --split time"], |split| {
        let frames = lab.render(&format!("model.ply --site single --path overview --frames 48 --exact {split}"))?;
        let mean_ms = frames.frame_ms(8);
        let variance = frames.mean(8, |frame| (number(&frame["frame_ms"]) - mean_ms).powi(2));
        Ok(variance.sqrt() / mean_ms)
    })?;
    println!("\nTwo nodes by time: the frame times' standard deviation is {:.2} of their mean", median(&spreads));
    Ok(())
}
