//! Films and live pictures on a cluster.

use std::fs::File;
use std::path::Path;

use cyclorama_testbed::film::{counter, decoders_of, is_running};
use cyclorama_testbed::{Process, SoundServer, Tail, Testbed, XServer, signal, wall};

use super::{Show, assert_says, testbed};
use crate::films::DISPLAY;
use crate::support::{Room, skip};

/// Two nodes on each of two hosts, and two beside the coordinator.
const HOSTS: [usize; 6] = [1, 1, 2, 2, 0, 0];

pub(super) fn cluster(room: &Room) -> Option<Testbed> {
    let mut bed = testbed(room, 2, "")?;
    bed.start_all("");
    Some(bed)
}

/// Starts `view` on a wall whose windows all open on that server. Its pictures go to `out`.
pub(super) fn view(bed: &Testbed, room: &Room, server: &XServer, site: &str, arguments: &str) -> Show {
    room.write("wall.toml", site.replace("[[node]]\n", &format!("[[node]]\ndesktop = '{}'\n", server.display)));
    let process = bed.spawn(0, &format!("view {arguments} --site wall.toml --stats live.jsonl --out out"), "show.log");
    Show { process, stats: Tail::new(room.path("live.jsonl")) }
}

pub(super) fn x_server() -> Option<XServer> {
    XServer::start([800, 300]).inspect_err(|_| skip("Xvfb")).ok()
}

pub(super) fn stop(bed: &Testbed, mut show: Show) {
    signal("INT", &[show.process.0.id()]);
    show.exit_code(bed);
}

/// The one number that all displays show in each frame, of those that were written in it.
#[track_caller]
fn numbers(room: &Room, displays: usize) -> Vec<Option<u64>> {
    let is_written = |display: usize, frame: u64| room.path(&format!("out/d{display}/{frame:05}.png")).exists();
    let of_frame = |frame: u64| {
        let written = (0..displays).filter(|&display| is_written(display, frame));
        let numbers = Vec::from_iter(written.map(|display| room.burnt_in("out", display, frame)));
        assert!(numbers.iter().all(|number| *number == numbers[0]), "frame {frame} has {numbers:?}");
        numbers.first().copied()
    };
    (0..).map_while(of_frame).collect()
}

/// Waits until a new picture of the first display is as wanted.
#[track_caller]
fn await_number(bed: &Testbed, room: &Room, show: &mut Show, is_so: impl Fn(Option<u64>) -> bool) {
    show.frame(bed, |frame| {
        let picture = image::open(room.path(&format!("out/d0/{:05}.png", frame.frame.saturating_sub(8))));
        picture.is_ok_and(|picture| is_so(crate::films::burnt_in(&picture.into_rgb8())))
    });
}

#[test]
fn every_display_has_the_right_frame_at_each_rate_across_loops() {
    let room = Room::new();
    let Some(bed) = cluster(&room) else { return };
    room.write("wall.toml", wall([3, 2], DISPLAY, &HOSTS));
    for (above, below, name) in [(24, 1, "a.mp4"), (25, 1, "b.ts"), (30_000, 1001, "c.mkv"), (60, 1, "d.mkv")] {
        room.counter(name, [3, 2], &format!("{above}/{below}"), 25);
        bed.run(0, &format!("render {name} --site wall.toml --frames 130 --out out --force"));
        let expected = Vec::from_iter((0..130).map(|frame| Some(frame * above / (60 * below) % 25)));
        assert_eq!(numbers(&room, 6), expected, "{name}");
    }
    bed.until(|| bed.others().is_empty());
}

#[test]
fn a_host_decodes_once_and_render_goes_on_rightly_after_seeks_and_when_the_node_that_decodes_is_killed() {
    let room = Room::new();
    let Some(bed) = cluster(&room) else { return };
    room.write("wall.toml", wall([3, 2], DISPLAY, &HOSTS));
    room.counter("a.mp4", [3, 2], "25", 9000);
    let mut show = Show::start(&bed, &room, "a.mp4 --site wall.toml --out out");
    let pids = Vec::from_iter(show.frame(&bed, |frame| frame.frame > 20).nodes.iter().map(|node| node.pid));
    assert_eq!(Vec::from_iter(pids.chunks(2).map(|host| decoders_of(host).len())), [1, 1, 1]);

    let lender = *pids[2..4].iter().find(|&&pid| !decoders_of(&[pid]).is_empty()).unwrap();
    let decoders = decoders_of(&pids);
    signal("KILL", &[lender]);
    let back = show.with_nodes(&bed, 6, &[lender]).frame;
    show.frame(&bed, |frame| frame.frame > back + 20);
    for (time, first) in [("5:00", 7500), ("200.4", 5010)] {
        bed.run(1, &format!("show seek {time}"));
        await_number(&bed, &room, &mut show, |number| (first + 5..first + 2000).contains(&number.unwrap()));
    }
    stop(&bed, show);
    bed.until(|| bed.others().is_empty() && !decoders.iter().any(|&pid| is_running(pid)));

    // From the start and from each seek, every frame is the one at its sixtieth of a second.
    let numbers = Vec::from_iter(numbers(&room, 6).into_iter().map(Option::unwrap));
    let runs = Vec::from_iter(numbers.chunk_by(|one, next| next.abs_diff(*one) <= 1));
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run[0])), [0, 7500, 5010]);
    assert!(runs.iter().all(|run| (0..).zip(*run).all(|(frame, number)| *number == run[0] + frame * 25 / 60)));
}

#[test]
fn windows_have_one_frame_through_loops_seeks_and_a_killed_node() {
    let room = Room::new();
    let (Some(bed), Some(server)) = (cluster(&room), x_server()) else { return };
    room.counter("a.mp4", [3, 2], "30000/1001", 600);
    let mut show = view(&bed, &room, &server, &wall([3, 2], DISPLAY, &HOSTS), "a.mp4");
    await_number(&bed, &room, &mut show, |number| number > Some(5));
    bed.run(2, "show seek 19");
    await_number(&bed, &room, &mut show, |number| number > Some(565));
    await_number(&bed, &room, &mut show, |number| number < Some(300));

    let victims = show.with_nodes(&bed, 6, &[]).nodes[2..4].iter().map(|node| node.pid).collect::<Vec<_>>();
    signal("KILL", &victims);
    let back = show.with_nodes(&bed, 6, &victims).frame;
    bed.run(0, "show pause");
    bed.run(0, "show seek 10.01");
    await_number(&bed, &room, &mut show, |number| number == Some(300));
    stop(&bed, show);
    assert!(numbers(&room, 6).iter().all(Option::is_some));
    assert!(room.burnt_in("out", 2, back + 1).is_some());
}

#[test]
fn a_film_begins_before_its_end_has_come_and_is_sent_once() {
    let room = Room::new();
    let (Some(bed), Some(server)) = (cluster(&room), x_server()) else { return };
    // Its end is 40 MB of noise, and its index comes after that.
    let noise = "-vf noise=alls=100:allf=t:enable=gt(n\\,500) -c:v libx264 -preset ultrafast -qp 0";
    room.ffmpeg(&format!("{} {noise} a.mp4", counter([2 * DISPLAY[0], DISPLAY[1]], "25", 2500)));
    let bytes = room.path("a.mp4").metadata().unwrap().len();
    bed.network.shape(1, "4mbit");
    let mut show = view(&bed, &room, &server, &wall([2, 1], DISPLAY, &[1, 0]), "a.mp4");
    await_number(&bed, &room, &mut show, |number| number > Some(20));
    let copies = room.path("h1/cache/cyclorama-files");
    let has_whole_copy = |folder: &Path| {
        folder.read_dir().unwrap().flatten().any(|file| file.metadata().is_ok_and(|found| found.len() == bytes))
    };
    assert!(bytes > 30_000_000 && !has_whole_copy(&copies), "{bytes}");
    assert_says(&room.read("show.log"), &["sending host \"h1\""]);

    bed.network.shape(1, "1gbit");
    bed.until(|| room.read("service1.log").contains(&format!("of the show's {bytes} bytes")));
    stop(&bed, show);
    assert!(numbers(&room, 2).iter().skip(5).all(Option::is_some));
    room.write("wall.toml", wall([2, 1], DISPLAY, &[1, 0]));
    bed.run(0, "prepare a.mp4 --site wall.toml");
    assert_eq!(room.read("service1.log").matches(&format!("received {bytes} of")).count(), 1, "{}", bed.logs());
}

#[test]
fn a_helper_that_lacks_the_film_gets_no_task_and_holds_nobody_up() {
    let room = Room::with_rock();
    let Some(mut bed) = cluster(&room) else { return };
    room.counter("a.mp4", [2, 1], "25", 50);
    room.write("wall.toml", wall([1, 1], [300, 200], &[1, 2, 0]));
    let show = "render a.mp4 rock.ply --path path.txt --exact --site wall.toml --balance estimate --frames 120";
    let helpers = |bed: &Testbed| {
        bed.run(0, &format!("{show} --stats all.jsonl --force"));
        let text = room.read("all.jsonl");
        std::fs::remove_file(room.path("all.jsonl")).unwrap();
        let lines = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let nodes = lines.flat_map(|line| {
            Vec::from_iter(line["tasks"].as_array().unwrap().iter().map(|task| task["node"].to_string()))
        });
        std::collections::BTreeSet::from_iter(nodes).len() - 1
    };
    assert_eq!(helpers(&bed), 2);

    bed.kill(2);
    let mut daemon = bed.command(2, &format!("daemon --listen {}", cyclorama_testbed::address(2)));
    let mut without_ffmpeg = bed.network.command(2, "mount");
    let program = String::from_utf8(room.command("which", "ffmpeg").output().unwrap().stdout).unwrap();
    assert!(without_ffmpeg.args(["--bind", "/dev/null", program.trim()]).status().unwrap().success());
    let _daemon = Process(daemon.stderr(std::process::Stdio::null()).spawn().unwrap());
    bed.await_listing(|listing| listing.matches(" daemon ").count() == 2);
    assert_eq!(helpers(&bed), 1);
}

#[test]
fn a_host_that_cannot_keep_up_is_named_and_all_displays_wait_for_it() {
    let room = Room::new();
    let (Some(bed), Some(server)) = (cluster(&room), x_server()) else { return };
    room.counter("a.mp4", [2, 1], "60", 16_000);
    let mut show = view(&bed, &room, &server, &wall([2, 1], DISPLAY, &[0, 1]), "a.mp4");
    await_number(&bed, &room, &mut show, |number| number > Some(5));
    let slow = show.with_nodes(&bed, 2, &[]).nodes[1].pid;
    bed.until(|| {
        // A decoder may end before the signal reaches it.
        for decoder in decoders_of(&[slow]) {
            room.command("kill", &format!("-STOP {decoder}")).output().unwrap();
        }
        room.read("show.log").contains("node \"n1\" on host \"h1\" cannot decode a.mp4 fast enough")
    });
    let behind = numbers(&room, 1).pop().flatten();
    await_number(&bed, &room, &mut show, |number| number > behind.map(|number| number + 100));
    stop(&bed, show);
    assert!(numbers(&room, 2).iter().all(Option::is_some));
}

#[test]
fn live_pictures_are_the_same_everywhere_and_a_source_that_stops_shows_a_card_until_it_is_back() {
    let room = Room::new();
    let (Some(bed), Some(server)) = (cluster(&room), x_server()) else { return };
    // The wall has the usual shape, which a source that is not there yet is given.
    let display = [DISPLAY[0], 108];
    let address = "srt://127.0.0.1:9000?passphrase=0123456789secret";
    let mut show = view(&bed, &room, &server, &wall([3, 2], display, &HOSTS), &format!("{address}&mode=listener"));
    let send = || {
        let encoder = "-c:v libx264 -preset ultrafast -tune zerolatency -g 10 -f mpegts";
        let arguments = format!("-nostdin -v quiet -re {} {encoder} {address}", counter([384, 216], "25", 16_000));
        Process(bed.network.command(0, "ffmpeg").args(arguments.split(' ')).spawn().unwrap())
    };
    let shows_card = |show: &mut Show| {
        show.frame(&bed, |frame| {
            let picture = image::open(room.path(&format!("out/d1/{:05}.png", frame.frame.saturating_sub(8))));
            picture
                .is_ok_and(|it| it.to_rgb8()[(64, 2)].0 == [32; 3] && it.to_rgb8().pixels().any(|pixel| pixel[0] > 100))
        })
    };
    for round in 0..2 {
        shows_card(&mut show);
        let mut sender = send();
        bed.until(|| {
            // The listener is away for a moment after a sender has gone.
            if sender.0.try_wait().unwrap().is_some() {
                sender = send();
            }
            room.read("show.log").matches("sends 384x216").count() > round
        });
        await_number(&bed, &room, &mut show, |number| number > Some(40));
    }
    shows_card(&mut show);
    stop(&bed, show);
    bed.until(|| bed.others().is_empty());
    assert!(std::collections::BTreeSet::from_iter(numbers(&room, 6)).len() > 4);
    let log = room.read("show.log");
    assert!(log.contains("srt://127.0.0.1:9000 has no signal") && !log.contains("secret"), "{log}");
}

#[test]
fn the_chosen_host_plays_a_sound_file_that_it_was_sent_and_goes_on_after_its_node_is_killed() {
    let room = Room::new();
    let (Some(mut bed), Some(server)) = (testbed(&room, 1, ""), x_server()) else { return };
    let Ok(sound) = SoundServer::start(2) else { return skip("PulseAudio") };
    // Only the daemon knows the way to the sound server.
    bed.environment = vec![sound.environment()];
    bed.start_all("");
    bed.environment.clear();
    room.counter("a.mp4", [2, 1], "10", 100);
    room.ffmpeg("-f lavfi -i aevalsrc=0.25|0.5:s=48000:d=10 a.wav");
    let _recorder = sound.record(File::create(room.path("heard")).unwrap()).unwrap();
    let hears = |levels: [f32; 2]| {
        let heard = std::fs::read(room.path("heard")).unwrap();
        let Some(last) = heard.as_chunks::<8>().0.last() else { return false };
        last.as_chunks().0.iter().zip(levels).all(|(&sample, level)| (f32::from_le_bytes(sample) - level).abs() < 0.01)
    };

    let site = wall([2, 1], DISPLAY, &[0, 1]) + "[sound]\nhost = 'h1'\ndevice = 'pulse'\n";
    let mut show = view(&bed, &room, &server, &site, "a.mp4 --sound a.wav");
    bed.until(|| hears([0.25, 0.5]));
    let frame = show.frame(&bed, |frame| frame.nodes.len() == 2);
    signal("KILL", &[frame.nodes[1].pid]);
    show.frame(&bed, |later| later.nodes.len() == 2 && later.nodes[1].pid != frame.nodes[1].pid);
    bed.run(0, "show volume 0.5");
    bed.until(|| hears([0.125, 0.25]));
    stop(&bed, show);
}
