//! Who gets in, and what those who do not are told.

use std::fs;

use cyclorama_testbed::{address, wall};
use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::{assert_says, refusal, testbed};
use crate::support::{PROGRAM, Room};

#[test]
fn another_clusters_credentials_or_none_read_nothing_start_nothing_and_join_nothing() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 1, "") else { return };
    bed.start_all("--allow /bin/sleep");
    bed.run(0, "set h1 g key secret");
    room.write("wall.toml", wall([1, 1], [8, 8], &[1]));
    bed.run(0, &format!("cluster init other --hub {}", address(0)));
    // This one trusts the hub and knows all but a key, so only the hub's own check can keep it out.
    bed.run(0, "cluster enrol nosy --cluster other");
    for name in ["authority.pem", "cluster.toml"] {
        fs::copy(room.path("credentials").join(name), room.path("nosy").join(name)).unwrap();
    }
    for (folder, cause) in [("other", "different clusters"), ("nosy", "different clusters"), ("none", "cluster init")] {
        for verb in ["get h1 g key", "ps", "set h1 g key changed", "run h1 sleep 100", "render --site wall.toml"] {
            assert_says(&refusal(bed.command(0, &format!("{verb} --cluster {folder}"))), &[cause]);
        }
    }
    let stranger = bed.spawn(0, "daemon --name stranger --cluster other", "stranger.log");
    bed.until(|| room.read("stranger.log").contains("different clusters"));
    assert!(!bed.run(0, "ps").contains("stranger"));
    drop(stranger);
    assert_eq!((bed.run(0, "get h1 g key").as_str(), bed.others()), ("secret\n", Vec::new()));
}

#[test]
fn an_expired_certificate_a_wrong_address_and_a_blocked_port_each_get_their_own_message() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 1, "") else { return };
    bed.start_all("");
    let settings = room.read("h1/credentials/cluster.toml");
    for (hub, cause) in [
        ("10.77.0.99:7440", "no machine answers to that address"),
        ("10.78.0.1:7440", "no route to that address"),
        ("10.77.0.1:7000", "nothing listens on UDP port 7000"),
        ("10.77.0.2:7442", "another member"),
    ] {
        room.write("h1/credentials/cluster.toml", settings.replace("10.77.0.1:7440", hub));
        assert_says(&refusal(bed.command(1, "ps")), &[hub, cause]);
    }
    room.write("h1/credentials/cluster.toml", settings);

    // UDP by its number: a bare system has no /etc/protocols.
    bed.network.run(0, "ip rule add ipproto 17 sport 7440 to 10.77.0.2 blackhole");
    assert_says(&refusal(bed.command(1, "ps")), &["UDP port 7440 is blocked"]);
    bed.network.run(0, "ip rule del ipproto 17 sport 7440 to 10.77.0.2 blackhole");

    bed.run(0, "cluster renew h1/credentials --days 0");
    assert_says(&refusal(bed.command(1, "ps")), &["member.pem", "expired on", "cluster renew"]);
    bed.run(0, "cluster renew h1/credentials");
    bed.run(1, "ps");
}

#[test]
fn a_hub_whose_certificate_expires_says_so_and_takes_a_renewal_without_a_restart() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 1, "") else { return };
    // No command makes a certificate that lasts for seconds.
    let certify = |seconds| {
        let authority = [room.read("credentials/authority.pem"), room.read("credentials/authority.key")];
        let issuer = rcgen::Issuer::from_ca_cert_pem(&authority[0], rcgen::KeyPair::from_pem(&authority[1]).unwrap());
        let (key, mut params) =
            (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::new([address(0)]).unwrap());
        params.not_after = (std::time::SystemTime::now() + std::time::Duration::from_secs(seconds)).into();
        room.write(
            "credentials/member.pem",
            params.signed_by(&key, &issuer.unwrap()).unwrap().pem() + &key.serialize_pem(),
        );
    };
    certify(4);
    bed.start(0, "");
    let log = || String::from_utf8(bed.command(1, "ps").output().unwrap().stderr).unwrap();
    bed.until(|| log().contains("its certificate has expired") && room.read("service0.log").contains("expired on"));
    bed.run(0, "cluster renew");
    bed.until(|| log().is_empty());
}

#[test]
fn a_certificate_that_only_zenoh_trusts_and_the_settings_are_not_enough_to_pose_as_the_hub() {
    let room = Room::new();
    let Some(bed) = testbed(&room, 0, "") else { return };
    // Zenoh trusts a second authority in the file just as it trusts the public web's, which no test can sign for.
    bed.run(0, &format!("cluster init public --hub {}", address(0)));
    let [ours, public] = ["credentials", "public"].map(|folder| room.read(&format!("{folder}/authority.pem")));
    room.write("credentials/authority.pem", format!("{ours}{public}"));
    room.write("public/authority.pem", format!("{public}{ours}"));
    room.write("public/cluster.toml", room.read("credentials/cluster.toml"));
    let _impostor = bed.spawn(0, "hub --cluster public", "impostor.log");
    bed.until(|| bed.command(0, "ps --cluster public").output().unwrap().status.success());

    for verb in ["set h1 g key secret", "ps"] {
        assert_says(&refusal(bed.command(0, verb)), &["different clusters"]);
    }
    let _daemon = bed.spawn(0, "daemon --name desk", "daemon.log");
    bed.until(|| room.read("daemon.log").contains("different clusters"));
    assert_eq!(bed.run(0, "get --cluster public"), "");
    assert!(!bed.run(0, "ps --cluster public").contains("desk"));
}

#[test]
fn a_pipe_in_place_of_a_file_is_refused_by_name() {
    let room = Room::new();
    room.run("cluster init wall --hub 127.0.0.1");
    fs::create_dir_all(room.path("kept")).unwrap();
    for (pipe, call) in [
        ("batch.txt", "batch batch.txt --cluster wall"),
        ("store", "hub --store store --cluster wall"),
        ("kept/token", "console --keep kept --listen 127.0.0.1"),
        ("wall/authority.key", "cluster renew --cluster wall"),
        ("wall/member.pem", "ps --cluster wall"),
        ("wall/cluster.toml", "ps --cluster wall"),
    ] {
        fs::remove_file(room.path(pipe)).ok();
        mknodat(CWD, room.path(pipe), FileType::Fifo, Mode::RWXU, 0).unwrap();

        assert_says(&refusal(room.command(PROGRAM, call)), &[pipe, "is a pipe"]);
    }
}
