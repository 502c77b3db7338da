//! Films and live pictures in windows: their controls and their sound.

use std::fs::File;

use cyclorama_testbed::film::{decoders_of, is_running};
use cyclorama_testbed::{SoundServer, wall};
use rosc::OscType;
use rustix::process::Signal;

use super::cues::{free_port, send_osc, status};
use super::{Desktop, screenshot};
use crate::cues::{RED, cue, room_with_slides, write_show};
use crate::films::{DISPLAY, burnt_in};
use crate::support::{PROGRAM, Room, signal, skip, until};

#[track_caller]
fn await_number(room: &Room, is_so: impl Fn(u64) -> bool) {
    let found = || burnt_in(&image::imageops::crop_imm(&screenshot(room), 0, 0, DISPLAY[0], DISPLAY[1]).to_image());
    until(|| found().is_some_and(&is_so), || format!("the wall shows {:?}\n{}", found(), room.read("log")));
}

#[test]
fn keys_the_command_line_and_osc_steer_a_film_and_no_decoder_outlives_a_killed_show() {
    let room = room_with_slides();
    let Some(desktop) = Desktop::start(&room) else { return };
    room.write("wall.toml", wall([1, 1], DISPLAY, &[0]).replace("size =", "position = [0, 0]\nsize ="));
    room.counter("a.mp4", [1, 1], "10", 3000);
    let port = free_port();
    write_show(&room, &format!("osc = {port}"), &[cue("a.mp4", "seconds = \"film\""), cue("red.png", "")]);
    let mut view = room.start(desktop.command(PROGRAM, "view day.show.toml --site wall.toml"));
    await_number(&room, |number| number > 2);

    desktop.act("search --name Cyclorama: windowfocus --sync key k");
    until(|| status(&room)["paused"] == true, || room.read("log"));
    room.run("show seek 1:40");
    await_number(&room, |number| number == 1000);
    desktop.act("key l l j");
    await_number(&room, |number| number == 1100);
    room.run("show skip -5");
    await_number(&room, |number| number == 1050);
    send_osc(port, "/cyclorama/seek", vec![OscType::Float(280.5)]);
    await_number(&room, |number| number == 2805);
    assert!(room.run("show status")[0].contains("at 4:40 of 5:00"));
    assert_eq!(room.output("show speed 100").status.code(), Some(1));

    room.run("show speed 4");
    desktop.act("key greater");
    until(|| status(&room)["film"]["speed"] == 8.0, || room.read("log"));
    room.run("show resume");
    until(|| screenshot(&room)[(64, 24)].0 == RED, || room.read("log"));
    assert!(String::from_utf8_lossy(&room.output("show seek 1").stderr).contains("has no film"));

    room.run("show back");
    await_number(&room, |number| (3..1000).contains(&number));
    let decoders = decoders_of(&[room.stats("live.jsonl")[0].nodes[0].pid]);
    assert!(!decoders.is_empty() && status(&room)["film"]["speed"] == 1.0);
    signal(view.0.id(), Signal::KILL);
    view.exit_code();
    until(|| !decoders.iter().any(|&pid| is_running(pid)), || "a decoder outlives its show".into());
}

#[test]
fn all_channels_are_heard_at_their_volume_and_a_missing_card_is_named() {
    let room = Room::new();
    let Some(desktop) = Desktop::start(&room) else { return };
    let Ok(server) = SoundServer::start(6) else { return skip("PulseAudio") };
    room.counter("silent.mp4", [1, 1], "10", 100);
    room.ffmpeg(
        "-i silent.mp4 -f lavfi -i aevalsrc=0.1|0.2|0.3|0.4|0.5|0.6:c=5.1:s=48000:d=10 -c:v copy -c:a flac a.mkv",
    );
    let site = wall([1, 1], DISPLAY, &[0]).replace("size =", "position = [0, 0]\nsize =");
    let view = |device: &str| {
        room.write("wall.toml", format!("{site}[sound]\ndevice = '{device}'\n"));
        std::fs::remove_file(room.path("live.jsonl")).ok();
        let mut command = desktop.command(PROGRAM, "view a.mkv --site wall.toml --sound-volume 0.5");
        command.envs([server.environment()]);
        room.start(command)
    };

    let _recorder = server.record(File::create(room.path("heard")).unwrap()).unwrap();
    let levels = || {
        let heard = std::fs::read(room.path("heard")).unwrap();
        let last = heard.as_chunks::<24>().0.last().copied().unwrap_or([0; 24]);
        Vec::from_iter(
            last.as_chunks::<4>().0.iter().map(|&sample| (f32::from_le_bytes(sample) * 100.0).round() as u32),
        )
    };
    let hears = |expected: [u32; 6]| until(|| levels() == expected, || format!("{:?}\n{}", levels(), room.read("log")));
    let playing = view("pulse");
    hears([5, 10, 15, 20, 25, 30]);
    room.run("show volume 1 --fade 0.2");
    hears([10, 20, 30, 40, 50, 60]);
    room.run("show pause");
    hears([0; 6]);
    drop(playing);

    let _silent = view("nowhere");
    await_number(&room, |number| number > 3);
    assert_eq!(room.read("log").matches("films are silent: the sound card \"nowhere\"").count(), 1);
}

#[test]
fn an_x_screen_is_shown_pixel_for_pixel() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let _view = room.start(desktop.command(PROGRAM, "view rock.ply --scale 0.3"));
    until(|| screenshot(&room).pixels().any(|pixel| pixel[0] > 50), || room.read("log"));
    room.write("wall.toml", wall([1, 1], super::SIZE, &[0]));
    room.write("a.show.toml", format!("version = 1\ncue = [{{ item = [{{ live = 'x11:{}' }}] }}]", desktop.name));
    room.run("show check a.show.toml");
    // The pointer rests in the middle of the screen, and is drawn too.
    desktop.act("mousemove 399 299");
    let is_same = || {
        room.run("render a.show.toml --site wall.toml --out out --force");
        let [shown, screen] = [room.picture("out/d0/00000.png"), screenshot(&room)];
        shown.enumerate_pixels().all(|(x, y, pixel)| y > 270 || *pixel == screen[(x, y)])
    };
    until(is_same, || "the picture is not the screen's".into());
}
