//! The hub, daemons, and the commands that talk to them.

use std::sync::atomic::{AtomicBool, Ordering};

use cyclorama_testbed::{address, wall};

use super::{assert_says, refusal, testbed};
use crate::support::Room;

#[test]
fn every_acknowledged_set_survives_a_killed_hub() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 1, "") else { return };
    let mut acknowledged = Vec::new();
    for round in 0..3 {
        bed.start_all("");
        let is_killed = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let (bed, is_killed) = (&bed, &is_killed);
            let write = move |writer: usize| {
                let keys = (0..)
                    .map(|count| format!("k{round}-{writer}-{count}"))
                    .take_while(|_| !is_killed.load(Ordering::SeqCst));
                let set =
                    |key: &String| bed.command(1, &format!("set h1 g {key} -{key}")).output().unwrap().status.success();
                keys.filter(set).collect::<Vec<_>>()
            };
            let writers = [0, 1].map(|writer| scope.spawn(move || write(writer)));
            bed.until(|| bed.run(0, "get h1 g").matches(&format!(" k{round}-")).count() >= 6);
            cyclorama_testbed::signal("KILL", &[bed.pid(0)]);
            is_killed.store(true, Ordering::SeqCst);
            acknowledged.extend(writers.into_iter().flat_map(|writer| writer.join().unwrap()));
        });
    }
    bed.start(0, "");
    bed.await_listing(|listing| listing.contains(&format!(" {}\n", bed.pid(1))));
    let stored = bed.run(0, "get");
    assert!(
        acknowledged.len() >= 12 && acknowledged.iter().all(|key| stored.contains(&format!(" -{key}\n"))),
        "{stored}"
    );
    assert_eq!(bed.run(0, &format!("get h1 g {}", acknowledged[0])), format!("-{}\n", acknowledged[0]));
}

#[test]
fn a_batch_is_all_or_nothing_in_each_of_its_forms() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 0, "") else { return };
    bed.start_all("");
    let expected = "r1  G  size   640/480\nr1  G  title  two  words, (and) more\n";
    let forms = [
        "# a comment\nr1 G size 640/480\n\n  dset r1\tG  title two  words, (and) more \nr1 G gone NULL",
        "\u{feff}(r1,G,size,640/480)\r\n( r1, G, title, two  words, (and) more )\r\n(r1,G,gone,NULL)\r\n",
        "<szg_config>\r<comment>\ra b c d\r</comment>\r<assign>\rr1 G size 640/480\rr1 G title two  words, (and) more\r\
         r1 G gone NULL\r</assign>\r</szg_config>",
    ];
    for form in forms {
        room.write("batch.txt", "r1 G size NULL\nr1 G title NULL\nr1 G gone here");
        bed.run(0, "batch batch.txt");
        room.write("batch.txt", form);
        bed.run(0, "batch batch.txt");
        assert_eq!(bed.run(0, "get r1"), expected, "{form}");
    }
    for (broken, line) in [
        ("r1 G size 1\r\n\r\nr1 G title", "line 3"),
        ("r1 G size 1\n(r1,,k,v)", "line 2"),
        ("(r1,G,size,1", "line 1"),
        ("r1, G, size, 1", "line 1"),
        ("# no <assign>\n(r1,G,a,1) (r1,G,b,2)", "line 2"),
    ] {
        room.write("batch.txt", broken);
        assert_says(&refusal(bed.command(0, "batch batch.txt")), &["batch.txt", line, "nothing was set"]);
    }
    assert_eq!(bed.run(0, "get"), expected);
    bed.run(0, "unset r1 G size");
    assert_says(&refusal(bed.command(0, "get r1 G size")), &["no \"size\""]);
}

#[test]
fn a_daemon_runs_only_what_its_host_allows_and_no_shell() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 1, "") else { return };
    bed.start_all("--allow /bin/sleep --allow /bin/echo");
    for program in ["sh", "/bin/sh", "../bin/sleep", "sleep;id", "cyclorama"] {
        assert_says(
            &refusal(bed.command(0, &format!("run h1 {program}"))),
            &["does not allow", program, "sleep, echo"],
        );
    }
    assert_says(&refusal(bed.command(0, "run h9 sleep")), &["no daemon on host \"h9\""]);
    bed.run(0, "run h1 echo $HOME;id *");
    bed.until(|| bed.run(0, "logs h1 echo") == "$HOME;id *\n");

    let ids = [0, 1].map(|_| bed.run(0, "run h1 sleep 1000"));
    assert_says(&refusal(bed.command(0, "stop h1 sleep")), &["several", ids[0].trim()]);
    bed.run(0, &format!("stop h1 {}", ids[0]));
    let listing: Vec<serde_json::Value> = serde_json::from_str(&bed.run(0, "ps --json")).unwrap();
    let expected = serde_json::json!({"id": ids[1].trim().parse::<u64>().unwrap(), "host": "h1", "name": "sleep", "pid": bed.others()[0]});
    assert_eq!((listing.len(), &listing[1], bed.others().len()), (2, &expected, 1));

    assert_says(&refusal(bed.command(0, "daemon --name h1")), &["error: a daemon named \"h1\" already runs"]);
    bed.run(0, "stop h1 daemon");
    bed.until(|| bed.network.processes(1).is_empty());
}

#[test]
fn a_hub_that_has_moved_is_found_only_with_discovery() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 2, "--discovery") else { return };
    let _hub = bed.spawn(2, &format!("hub --listen {}:7000", address(2)), "hub.log");
    bed.start(1, "");
    bed.await_listing(|listing| listing.contains("h1"));
    room.write("credentials/cluster.toml", room.read("credentials/cluster.toml").replace("true", "false"));
    assert_says(&refusal(bed.command(0, "ps")), &["nothing listens"]);
}

#[test]
fn the_doctor_describes_each_host_and_gives_a_remedy_for_each_fault() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 2, "") else { return };
    bed.start_all("");
    let report = bed.run(0, "doctor");
    assert_says(
        &report,
        &[
            "h2\n",
            "10.77.0.2:7442",
            "build",
            "clock",
            "valid until",
            "GPU 0",
            "displays",
            "to \"h1\"",
            "Gbit/s",
            "net.ipv4.tcp_wmem",
            "no faults",
        ],
    );

    bed.run(0, "cluster renew h1/credentials --days 5");
    bed.run(0, "cluster renew --days 5");
    bed.network.shape(1, "50mbit");
    let mut limit_buffers = bed.network.command(1, "sh");
    assert!(
        limit_buffers.args(["-c", "echo 4096 16384 262144 > /proc/sys/net/ipv4/tcp_wmem"]).status().unwrap().success()
    );
    bed.kill(2);
    bed.await_listing(|listing| !listing.contains("h2"));
    room.write("wall.toml", wall([3, 1], [8, 8], &[1, 2, 3]).replace("'h1'", "'h1'\ngpu = 7"));
    let output = bed.command(0, "doctor --site wall.toml").output().unwrap();
    let remedies =
        ["no GPU 7", "cluster renew", "check the cable", "graphical login", "nothing listens", "daemon --name h3"];
    let report = String::from_utf8(output.stdout).unwrap();
    assert_says(&report, &remedies);
    assert_says(&report, &["sysctl -w net.ipv4.tcp_wmem='4096 16384 4194304'"]);
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(1), &b"error: 7 faults\n"[..]));
}
