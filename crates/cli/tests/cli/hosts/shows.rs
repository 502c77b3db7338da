//! Starting, changing and ending a show on several hosts.

use std::fs;

use cyclorama_testbed::gpu::{MockGpu, Settings};
use cyclorama_testbed::{address, signal, wall};

use super::{ROCK, Show, assert_says, refusal, testbed};
use crate::support::{PROGRAM, Room, bytes_sent};

#[test]
fn four_hosts_started_in_any_order_give_the_bytes_of_one_node_and_get_the_model_once() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 4, "") else { return };
    room.write("wall.toml", wall([2, 2], [300, 200], &[1, 2, 3, 4, 1, 0]));
    room.render("one", &format!("{ROCK} --local 1"));
    assert!(!bed.network.run(1, &format!("ls {}", room.path("").display())).contains("rock.ply"));

    let show = |name: &str| format!("render {ROCK} --balance estimate --out {name} --stats {name}.jsonl");
    let mut first = bed.spawn(0, &show("first"), "show.log");
    let clear_address = |host| address(100 + host);
    for host in [1, 2] {
        bed.network.run(host, &format!("ip address add {}/24 dev eth0", clear_address(host)));
    }
    for host in [3, 1, 0, 4, 2] {
        bed.start(
            host,
            &if [1, 2].contains(&host) { format!("--clear-pieces {}", clear_address(host)) } else { String::new() },
        );
    }
    bed.until(|| first.0.try_wait().unwrap().is_some());
    assert!(first.0.wait().unwrap().success(), "{}", bed.logs());
    bed.run(0, &show("second"));
    assert_eq!(bed.others(), [0; 0]);
    for name in ["first", "second"] {
        room.assert_same_pictures("one", name, 4 * 12);
    }
    let frames = room.stats("second.jsonl");
    assert!(bytes_sent(&frames) > 0 && frames.iter().all(|frame| frame.nodes.len() == 6));
    let log = bed.run(0, "logs h1 daemon");
    let received: Vec<bool> =
        log.lines().filter(|it| it.contains("received")).map(|it| it.contains("received 0 ")).collect();
    assert_eq!(received, [false, true], "{log}");
    // Only between the two hosts that allow it has anything gone to their second addresses.
    let has_called_in_the_clear = |caller| {
        let neighbours = bed.network.run(caller, "ip neighbour");
        [1, 2].into_iter().any(|host| neighbours.contains(&clear_address(host)))
    };
    assert!([1, 2].into_iter().any(has_called_in_the_clear) && ![0, 3, 4].into_iter().any(has_called_in_the_clear));
}

#[test]
fn a_firewall_that_blocks_tcp_is_named_and_files_still_get_through() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 2, "") else { return };
    room.write("wall.toml", wall([1, 1], [48, 48], &[1]));
    room.write("pair.toml", wall([2, 1], [48, 48], &[1, 2]));
    room.render("one", &format!("{ROCK} --local 1"));
    bed.start_all("");
    // TCP by its number: a bare system has no /etc/protocols.
    for host in 0..=2 {
        bed.network.run(host, "ip rule add ipproto 6 prohibit");
    }

    let output = bed.command(0, &format!("render {ROCK} --out out")).output().unwrap();
    assert_says(&String::from_utf8(output.stderr).unwrap(), &["more slowly", "TCP port 7442", "firewall"]);
    room.assert_same_pictures("one", "out", 12);

    let _show = bed.spawn(0, "render rock.ply --site pair.toml --frames 100000000", "show.log");
    bed.until(|| room.read("show.log").contains("cannot reach it at"));
    assert_says(&room.read("show.log"), &["(TCP): TCP port", "firewall"]);
    let report = bed.command(0, "doctor").output().unwrap().stdout;
    assert_says(&String::from_utf8(report).unwrap(), &["FAULT", "TCP port 7442"]);
}

#[test]
fn a_transfer_that_breaks_off_goes_on_where_it_stopped() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 1, "") else { return };
    room.write("wall.toml", wall([1, 1], [160, 100], &[1]));
    room.render("one", &format!("{ROCK} --local 1"));
    bed.start_all("");
    bed.network.shape(1, "8mbit");
    let mut show = bed.spawn(0, &format!("render {ROCK} --out out"), "show.log");
    let held = || {
        room.path("h1/cache/cyclorama-files")
            .read_dir()
            .unwrap()
            .flatten()
            .filter_map(|it| it.metadata().ok())
            .map(|it| it.len())
            .sum::<u64>()
    };
    bed.until(|| held() > 200_000);
    bed.kill(1);
    let before = held();
    bed.network.shape(1, "1gbit");
    bed.start(1, "");
    bed.until(|| show.0.try_wait().unwrap().is_some());
    room.assert_same_pictures("one", "out", 12);
    assert_says(&bed.run(0, "logs h1"), &[&format!("received {} of the show's {} bytes", held() - before, held())]);
    assert_says(&room.read("show.log"), &["sending host \"h1\""]);
    // Each of the two daemons has taken a stream.
    let counter = bed.network.run(1, "nstat --ignore --noupdate --zeros TcpPassiveOpens");
    assert!(counter.split_whitespace().nth(2).unwrap().parse::<u32>().unwrap() >= 2, "{counter}");
}

#[test]
fn a_second_show_and_another_build_are_refused_by_name() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 2, "") else { return };
    room.write("wall.toml", wall([2, 1], [32, 32], &[1, 2]));
    bed.start_all("");
    fs::copy(PROGRAM, room.path("cyclorama")).unwrap();
    bed.network.run(0, &format!("truncate --size +1 {}", room.path("cyclorama").display()));
    let log = refusal(bed.command_with(&room.path("cyclorama"), 0, &format!("render {ROCK}")));
    assert_says(&log, &["host \"h", "is build", "install the same file"]);

    let mut show = Show::start(&bed, &room, ROCK);
    let pids: Vec<u32> = show.with_nodes(&bed, 2, &[]).nodes.iter().map(|node| node.pid).collect();
    let log = refusal(bed.command(0, &format!("render {ROCK}")));
    assert_says(&log, &["display \"d", "is in use", "render rock.ply", &format!("process {}", show.process.0.id())]);
    show.stats.lines();
    assert!(show.with_nodes(&bed, 2, &[]).nodes.iter().map(|node| node.pid).eq(pids));

    // A show that is killed leaves nothing, and gives way to the next.
    drop(show);
    bed.run(0, &format!("render {ROCK}"));
    assert_eq!(bed.others(), [0; 0]);
}

#[test]
fn a_reload_whose_nodes_cannot_be_asked_for_is_undone_and_one_that_waits_can_be_stopped() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 2, "") else { return };
    room.write("wall.toml", wall([2, 1], [32, 32], &[1, 1]));
    room.write("mixed.toml", wall([2, 1], [32, 32], &[1, 0]));
    room.write("other.toml", wall([2, 1], [32, 32], &[2, 2]));
    bed.start_all("");
    // A machine that is enrolled without an address cannot listen for other hosts' nodes.
    bed.run(0, "cluster enrol laptop");
    let mut show = Show::start(&bed, &room, &format!("{ROCK} --cluster laptop"));
    show.with_nodes(&bed, 2, &[]);
    assert_says(&refusal(bed.command(0, "reload h1 n0 --site mixed.toml")), &["returns to its site"]);
    show.stats.lines();
    show.with_nodes(&bed, 2, &[]);

    let listing: Vec<serde_json::Value> = serde_json::from_str(&bed.run(0, "ps --json")).unwrap();
    let entry = listing.iter().find(|entry| entry["pid"] == show.process.0.id()).unwrap();
    signal("STOP", &[bed.pid(2)]);
    let mut reload = bed.spawn(0, "reload h1 n0 --site other.toml", "reload.log");
    bed.until(|| bed.network.processes(1) == [bed.pid(1)]);
    bed.run(0, &format!("stop {} {}", entry["host"].as_str().unwrap(), entry["id"]));
    show.exit_code(&bed);
    assert!(!reload.0.wait().unwrap().success());
    assert!(!bed.logs().contains("did not start"), "{}", bed.logs());
    signal("CONT", &[bed.pid(2)]);
}

#[test]
fn reload_changes_a_display_and_moves_the_show_while_it_runs() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 3, "") else { return };
    let site = wall([2, 1], [80, 80], &[1, 2]);
    room.write("wall.toml", &site);
    room.write("eye.toml", site.replace("node = 'n0'", "node = 'n0'\neye = 'right'"));
    room.write("other.toml", wall([1, 1], [90, 50], &[3, 2]));
    room.write("absent.toml", wall([1, 1], [90, 50], &[7]));
    for name in ["wall", "eye", "other"] {
        room.render(name, &format!("rock.ply --path path.txt --site {name}.toml --local 1"));
    }
    bed.start_all("");
    let mut show = Show::start(&bed, &room, &format!("{ROCK} --out out"));
    // Frames in flight, and lines that are not yet written, may still be of the site before.
    let mut shows = |name: &str, nodes: usize| {
        show.stats.lines();
        let first = show.with_nodes(&bed, nodes, &[]).frame;
        let frame = show.frame(&bed, |frame| frame.frame > first + 4 && frame.frame % super::LOOP == 10);
        let picture = |folder: &str, frame: u64| fs::read(room.path(&format!("{folder}/d0/{frame:05}.png"))).unwrap();
        assert!(picture("out", frame.frame) == picture(name, 10), "frame {} is not of {name}", frame.frame);
        frame.nodes.iter().map(|node| node.pid).collect::<Vec<_>>()
    };
    let pids = shows("wall", 2);
    assert!(fs::read(room.path("wall/d0/00010.png")).unwrap() != fs::read(room.path("eye/d0/00010.png")).unwrap());

    bed.run(0, "set h1 display.d0 eye rihgt");
    assert_says(&refusal(bed.command(0, "reload h1 n0")), &["d0", "did you mean", "goes on as it was"]);
    bed.run(0, "set h1 display.d0 eye right");
    bed.run(0, "reload h1 n0");
    assert_eq!(shows("eye", 2), pids);

    bed.run(0, "stop h2 n1");
    assert_eq!(shows("eye", 1), pids[..1]);
    assert_says(&refusal(bed.command(0, "reload h2 n9")), &["nothing named \"n9\""]);
    bed.run(0, "reload h2 n1");
    assert_eq!(shows("eye", 2)[0], pids[0]);

    // A node that is restarted misses no picture, and one that cannot start undoes the reload.
    room.write("wall.toml", site.replace("host = 'h1'", "host = 'h1'\ngpu = 0"));
    bed.run(0, "reload h1 daemon");
    assert!(shows("eye", 2)[0] != pids[0]);
    room.write("wall.toml", site.replace("host = 'h1'", "host = 'h1'\ngpu = 7"));
    assert_says(&refusal(bed.command(0, "reload h1 n0")), &["no GPU 7", "returns to its site"]);
    shows("eye", 2);

    assert_says(&refusal(bed.command(0, "reload h1 n0 --site absent.toml")), &["\"h7\"", "goes on as it was"]);
    bed.run(0, "reload h1 n0 --site other.toml");
    shows("other", 2);
    assert_eq!(bed.network.processes(1), [bed.pid(1)]);

    let listing: Vec<serde_json::Value> = serde_json::from_str(&bed.run(0, "ps --json")).unwrap();
    let entry = listing.iter().find(|entry| entry["pid"] == show.process.0.id()).unwrap();
    bed.run(0, &format!("stop {} {}", entry["host"].as_str().unwrap(), entry["id"]));
    show.exit_code(&bed);
    assert_eq!(bed.others(), [0; 0]);
    let count = room.path("out/d0").read_dir().unwrap().count();
    assert!((0..count).all(|frame| room.path(&format!("out/d0/{frame:05}.png")).exists()));
}

#[test]
fn the_displays_of_other_hosts_come_together_in_the_film_that_one_node_gives() {
    let room = Room::with_rock();
    if !room.run_tool("ffmpeg", "-version") {
        return;
    }
    let Some(mut bed) = testbed(&room, 2, "") else { return };
    room.write("wall.toml", wall([2, 1], [120, 90], &[1, 2]));
    for host in 0..=2 {
        bed.start(host, "");
    }
    room.run(&format!("render {ROCK} --unfold --local 1 --out one.mp4"));
    bed.run(0, &format!("render {ROCK} --unfold --out hosts.mp4"));
    let [one, hosts] = ["one.mp4", "hosts.mp4"].map(|name| {
        room.command("ffmpeg", &format!("-v error -i {name} -f rawvideo -pix_fmt rgb24 -")).output().unwrap().stdout
    });
    assert!(one.len() == 240 * 90 * 3 * 12 && one == hosts);
}

#[test]
fn a_gpu_gives_up_its_smooth_edges_beside_a_node_that_draws_in_software() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 2, "") else { return };
    room.write("wall.toml", wall([2, 1], [96, 96], &[1, 2]));
    let show = format!("{ROCK} --look full --no-shadows --no-occlusion --balance off");
    room.render("one", &format!("{show} --local 1"));
    bed.start(0, "");
    bed.start(1, "");
    let gpu = MockGpu::new(Settings::default());
    bed.use_gpu(&gpu);
    bed.start(2, "");
    bed.run(0, &format!("render {show} --out mixed"));
    room.assert_same_pictures("one", "mixed", 2 * 12);
}
