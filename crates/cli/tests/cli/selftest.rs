//! `cyclorama selftest`, on machines that work and on machines that do not.

use std::fs::{self, File};
use std::process::{Command, Output};

use cyclorama_testbed::gpu::{MockGpu, Monitors, Settings};
use rustix::process::Signal;

use crate::support::{PROGRAM, Room, Running, signal, until};
use crate::windows::Desktop;

/// On a loaded machine, a check may take longer than users would wait.
const PATIENT: &str = "selftest --deadline 600";

/// Returns the exit code, the report and the log.
fn outcome(command: &mut Command) -> (Option<i32>, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

/// Returns what the report says of a check, with single spaces.
#[track_caller]
fn verdict(report: &str, check: &str) -> String {
    let line = report.lines().find_map(|line| line.strip_prefix(&format!("  {check}  ")));
    line.unwrap_or_else(|| panic!("{check} is not in:\n{report}")).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_empty(room: &Room, folder: &str) -> bool {
    fs::read_dir(room.path(folder)).into_iter().flatten().next().is_none()
}

#[test]
fn a_sound_machine_passes_every_split_and_is_measured() {
    let room = Room::new();
    let Some(desktop) = Desktop::start(&room) else { return };
    let gpu = MockGpu::new(Settings { monitors: Some(Monitors::genlocked(30.0)), ..Settings::default() });
    let (code, report, log) = outcome(gpu.apply(&mut desktop.command(PROGRAM, PATIENT)));
    assert!(code == Some(0) && report.ends_with("Every check passed.\n"), "{report}{log}");

    assert!(report.starts_with(&format!("Cyclorama {} on Linux", env!("CARGO_PKG_VERSION"))), "{report}");
    for split in ["screen", "screen, by sockets", "time", "eye", "eye+screen"] {
        assert_eq!(verdict(&report, split), "ok the same bytes as one node");
    }
    for check in ["data", "data+screen", "data, a volume", "drawing", "pieces"] {
        assert!(verdict(&report, check).starts_with("ok "), "{report}");
    }
    assert!(verdict(&report, "pacing").starts_with("ok on X11") && !gpu.presents().is_empty(), "{report}");
    assert!(!report.contains(room.path("").to_str().unwrap()), "{report}");
    assert!(is_empty(&room, "temporary files") && is_empty(&room, "cache"));
}

#[test]
fn a_gpu_that_draws_nothing_fails_and_no_desktop_is_needed() {
    let room = Room::new();
    let gpu = MockGpu::new(Settings { drops_draws: true, ..Settings::default() });
    let (code, report, log) = outcome(gpu.apply(&mut room.command(PROGRAM, PATIENT)));
    assert!(code == Some(1) && log.contains("the self-test failed: one node (GPU 0)"), "{report}{log}");
    assert_eq!(verdict(&report, "one node"), "FAILED frame 0 shows nothing");
    assert_eq!(verdict(&report, "pacing"), "ok not measured, since there is no desktop");
}

#[test]
fn windows_that_show_nothing_fail() {
    let room = Room::new();
    let Some(desktop) = Desktop::start(&room) else { return };
    let gpu = MockGpu::new(Settings { drops_draws: true, refuses_swapchains: true, ..Settings::default() });
    let (_, report, log) = outcome(gpu.apply(&mut desktop.command(PROGRAM, PATIENT)));
    assert_eq!(verdict(&report, "pacing"), "FAILED a window does not show its pictures", "{report}{log}");
    assert!(report.contains("the driver refuses a swap chain"), "{report}");
}

#[test]
fn a_missing_gpu_or_driver_is_named() {
    let room = Room::new();
    let (code, _, log) = outcome(&mut room.command(PROGRAM, "selftest --gpu 99"));
    assert!(code == Some(1) && log.contains("there is no GPU 99"), "{log}");

    let mut without_driver = room.command(PROGRAM, "selftest");
    without_driver.env("VK_DRIVER_FILES", "none.json").env("VK_ICD_FILENAMES", "none.json");
    let (code, report, log) = outcome(&mut without_driver);
    assert!(code == Some(1) && report.starts_with("Cyclorama") && log.contains("no Vulkan driver"), "{report}{log}");
}

/// Starts a self-test, and returns it with the process id of one of its shows, which is stopped so that it cannot end.
fn start(room: &Room, arguments: &str) -> (Running, u32) {
    let mut command = room.command(PROGRAM, arguments);
    command.stdout(File::create(room.path("report")).unwrap()).stderr(File::create(room.path("log")).unwrap());
    let selftest = Running(command.spawn().unwrap());
    let mut show = None;
    let find_show = || {
        let children = room.command("pgrep", &format!("--parent {} --full render", selftest.0.id())).output().unwrap();
        show = String::from_utf8(children.stdout).unwrap().trim().parse().ok();
        // The show that was found may end before the signal comes.
        show.is_some_and(|show: u32| {
            room.command("kill", &format!("-s STOP {show}")).output().unwrap();
            fs::read_to_string(format!("/proc/{show}/status")).is_ok_and(|status| status.contains("T (stopped)"))
        })
    };
    until(find_show, || room.read("log"));
    (selftest, show.unwrap())
}

#[test]
fn a_show_that_hangs_fails_its_check_at_the_deadline() {
    let room = Room::new();
    let (mut selftest, _) = start(&room, "selftest --deadline 5");
    assert_eq!(selftest.exit_code(), Some(1));
    assert!(room.read("report").contains("FAILED the show did not end within 5 s"), "{}", room.read("report"));
}

#[test]
fn an_interrupted_self_test_passes_no_verdict_and_leaves_nothing_behind() {
    let room = Room::new();
    let (mut selftest, _) = start(&room, PATIENT);
    signal(selftest.0.id(), Signal::TERM);
    assert_eq!(selftest.exit_code(), Some(1));
    assert!(room.read("log").contains("interrupted") && !room.read("report").contains("FAILED"));
    assert!(is_empty(&room, "temporary files"));
}
