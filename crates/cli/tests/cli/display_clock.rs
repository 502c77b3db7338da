//! Frames that are aimed at the refreshes of monitors.

use std::collections::BTreeMap;

use cyclorama_testbed::gpu::{MockGpu, Monitors, Settings};

use crate::support::{PROGRAM, Room};
use crate::windows::Desktop;

#[test]
fn one_present_is_outstanding_and_the_stats_and_the_report_say_how_frames_reached_the_screens() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    // At this rate, even a busy machine would fill the swap chains' queues.
    let gpu = MockGpu::new(Settings {
        drops_draws: true,
        monitors: Some(Monitors::free_running(25.0)),
        ..Settings::default()
    });
    let mut command = desktop.command(PROGRAM, "view rock.ply --scale 0.1 --frames 50 --stats run.jsonl");
    gpu.apply(&mut command);
    assert!(command.status().unwrap().success());

    let mut last_shown_s = BTreeMap::new();
    let mut queued = 0;
    let presents = gpu.presents();
    for present in &presents[presents.len() - 60..] {
        let before = last_shown_s.insert(present.swapchain, present.shown_s);
        queued += u32::from(before.is_some_and(|shown_s| present.called_s < shown_s));
    }
    assert_eq!((last_shown_s.len(), queued), (2, 0));

    let frames = room.stats("run.jsonl");
    let screens: Vec<_> = frames.iter().filter_map(|frame| frame.screen).collect();
    assert!(screens.len() > 25, "{frames:?}");
    for screen in &screens[10..] {
        assert!((36.0..44.0).contains(&screen.refresh_ms) && screen.skew_ms < screen.latency_ms, "{screen:?}");
    }
    room.run("report run.jsonl");
    assert!(
        ["skew between displays", "from input to screen", "missed refreshes"]
            .iter()
            .all(|label| room.read("run.html").contains(label))
    );
}
