//! Terminals and pipes that stall, as a show's log, its stats and its recording.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::process::{Command, Stdio};

use cyclorama::stats::FrameStats;
use rustix::fs::{CWD, FileType, Mode, OFlags};
use rustix::process::Signal;

use crate::support::{PROGRAM, Room, Running, signal, until};
use crate::windows::Desktop;

/// The stats of this many frames are more than a pipe and the show's queue hold together.
const MANY_FRAMES: usize = 500;
const TINY: &str = "tiny.ply --scale 0.02";

/// With the model `tiny.ply`, and the named pipes `pipe` and `other-pipe`.
fn room() -> Room {
    let room = Room::new();
    room.run("generate tiny.ply --triangles 20");
    for name in ["pipe", "other-pipe"] {
        rustix::fs::mknodat(CWD, room.path(name), FileType::Fifo, Mode::RWXU, 0).unwrap();
    }
    room
}

fn start_with_log(room: &Room, mut command: Command) -> Running {
    Running(command.stderr(File::create(room.path("log")).unwrap()).spawn().unwrap())
}

fn await_log(room: &Room, words: &str) {
    until(|| room.read("log").contains(words), || room.read("log"));
}

/// Opens `pipe` for reading, without waiting for a writer.
fn open_reader(room: &Room) -> File {
    let reader =
        rustix::fs::open(room.path("pipe"), OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
    let reader = reader.unwrap();
    rustix::fs::fcntl_setfl(&reader, OFlags::empty()).unwrap();
    reader.into()
}

fn read_frame_numbers(reader: impl Read) -> Vec<u64> {
    let lines = BufReader::new(reader).lines();
    lines.map(|line| serde_json::from_str::<FrameStats>(&line.unwrap()).unwrap().frame).collect()
}

/// Both ends of something that a show can have as its standard error.
struct Stream {
    reader: File,
    writer: OwnedFd,
}

fn full_pipe() -> Stream {
    let (reader, mut writer) = std::io::pipe().unwrap();
    rustix::fs::fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
    while writer.write(b"\n").is_ok() {}
    rustix::fs::fcntl_setfl(&writer, OFlags::empty()).unwrap();
    Stream { reader: OwnedFd::from(reader).into(), writer: writer.into() }
}

fn terminal() -> Stream {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let master = rustix::fs::open("/dev/ptmx", flags, Mode::empty()).unwrap();
    // SAFETY: both calls take an open descriptor and no pointer, and the second returns a new one that nothing else
    // owns.
    let writer = unsafe {
        assert_eq!(libc::unlockpt(master.as_raw_fd()), 0);
        let slave = libc::ioctl(master.as_raw_fd(), libc::TIOCGPTPEER, flags.bits());
        assert!(slave >= 0);
        OwnedFd::from_raw_fd(slave)
    };
    Stream { reader: master.into(), writer }
}

/// A terminal as Ctrl-S leaves it.
fn stopped_terminal() -> Stream {
    let stream = terminal();
    // SAFETY: the call takes an open descriptor and no pointer.
    assert_eq!(unsafe { libc::tcflow(stream.writer.as_raw_fd(), libc::TCOOFF) }, 0);
    stream
}

#[test]
fn a_stopped_terminal_or_a_full_pipe_as_the_log_holds_up_neither_the_frames_nor_the_exit() {
    let room = room();
    let Some(desktop) = Desktop::start(&room) else { return };
    for subcommand in ["view", "render"] {
        for stream in [stopped_terminal(), full_pipe()] {
            let mut command = desktop.command(PROGRAM, &format!("{subcommand} {TINY} --frames 20 --stats stats"));
            // With this filter the nodes log too.
            command.env("CYCLORAMA_LOG", "debug").env("TERM", "xterm").stderr(stream.writer);
            assert_eq!(Running(command.spawn().unwrap()).exit_code(), Some(0), "{subcommand}");
            assert_eq!(room.stats("stats").len(), 20, "{subcommand}");
            drop(stream.reader);
        }
    }
}

#[test]
fn a_terminal_shows_a_progress_bar_which_is_cleared_before_the_summary() {
    let room = room();
    let Stream { mut reader, writer } = terminal();
    let arguments = format!("render {TINY} --frames 20");
    let mut show = Running(room.command(PROGRAM, &arguments).env("TERM", "xterm").stderr(writer).spawn().unwrap());
    let mut bytes = Vec::new();
    // A terminal that has been closed gives an error in place of the end of the file.
    reader.read_to_end(&mut bytes).ok();
    assert_eq!(show.exit_code(), Some(0));
    let text = String::from_utf8(bytes).unwrap();
    assert!(text.contains("\x1b[2Kdrawing ") && text.contains("\x1b[2K20 frames on 2 nodes"), "{text:?}");
}

#[test]
fn view_drops_and_counts_the_lines_of_pipes_that_nobody_reads_or_opens() {
    let room = room();
    let Some(desktop) = Desktop::start(&room) else { return };
    let reader = open_reader(&room);
    let arguments = format!("view {TINY} --frames {MANY_FRAMES} --stats pipe --record other-pipe");
    assert_eq!(
        start_with_log(&room, desktop.command(PROGRAM, &arguments)).exit_code(),
        Some(0),
        "{}",
        room.read("log")
    );

    let written = read_frame_numbers(reader);
    assert!(!written.is_empty() && written.iter().copied().eq(0..written.len() as u64));
    let log = room.read("log");
    // A recording begins with two lines that belong to no frame.
    for (pipe, count) in [("pipe", MANY_FRAMES - written.len()), ("other-pipe", MANY_FRAMES + 2)] {
        assert!(log.contains(&format!("of {pipe} were dropped while it took none: {count} in all")), "{log}");
    }
}

#[test]
fn view_outlives_the_reader_of_its_stats_and_says_what_was_dropped_when_another_comes() {
    let room = room();
    let Some(desktop) = Desktop::start(&room) else { return };
    let mut show = start_with_log(&room, desktop.command(PROGRAM, &format!("view {TINY} --stats pipe --record path")));
    let frame_count = || fs::read_to_string(room.path("path")).unwrap_or_default().lines().count();
    let await_frames = |count: usize| until(|| frame_count() > count, || room.read("log"));

    let first_reader = open_reader(&room);
    await_frames(10);
    drop(first_reader);
    await_frames(frame_count() + 50);

    let second_reader = open_reader(&room);
    let reading = std::thread::spawn(|| read_frame_numbers(second_reader));
    await_log(&room, "of pipe were dropped while it took none");
    signal(show.0.id(), Signal::INT);
    assert_eq!(show.exit_code(), Some(0));
    let written = reading.join().unwrap();
    assert!(written.is_sorted() && written.len() <= *written.last().unwrap() as usize, "{written:?}");
}

#[test]
fn render_waits_for_a_pipes_reader_and_says_so_once() {
    let room = room();
    let arguments = format!("render {TINY} --frames {MANY_FRAMES} --deadline 100 --stats pipe --record path");
    let mut show = start_with_log(&room, room.command(PROGRAM, &arguments));
    await_log(&room, "waiting for a program to read pipe");
    assert!(room.read("path").lines().count() < MANY_FRAMES, "the queue has no bound");

    let written = read_frame_numbers(File::open(room.path("pipe")).unwrap());
    assert!(written.into_iter().eq(0..MANY_FRAMES as u64));
    assert_eq!(show.exit_code(), Some(0));
    assert_eq!(room.read("log").matches("waiting for").count(), 1);
}

#[test]
fn one_interrupt_ends_a_render_that_waits_for_a_reader() {
    let room = room();
    let arguments = format!("render {TINY} --frames 5 --deadline 1000 --stats pipe");
    let mut show = start_with_log(&room, room.command(PROGRAM, &arguments));
    await_log(&room, "waiting for a program to read pipe");
    signal(show.0.id(), Signal::INT);
    assert_eq!(show.exit_code(), Some(1));
    assert!(room.read("log").contains("interrupted before pipe was read"), "{}", room.read("log"));
}

#[test]
fn render_fails_by_name_if_its_lines_cannot_be_written() {
    let room = room();
    let show = format!("render {TINY} --simulate 10");
    for (options, words) in [
        ("--deadline 2 --record pipe", "error: cannot write pipe: it took no line for 2s"),
        ("--stats /dev/full", "error: cannot write /dev/full: No space left"),
    ] {
        let mut running = start_with_log(&room, room.command(PROGRAM, &format!("{show} {options}")));
        assert_eq!(running.exit_code(), Some(1), "{options}");
        assert!(room.read("log").contains(words), "{}", room.read("log"));
    }

    let mut command = room.command(PROGRAM, &format!("{show} --frames 1000000 --stats /dev/stdout"));
    command.stdout(Stdio::piped());
    let mut running = start_with_log(&room, command);
    running.0.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(running.exit_code(), Some(1));
    assert!(room.read("log").contains("cannot write /dev/stdout: Broken pipe"), "{}", room.read("log"));
}
