//! The commands of the systemd user units, run as systemd would run them.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use cyclorama_testbed::{Process, Testbed};

use super::{assert_says, testbed};
use crate::support::{PROGRAM, Room};

const HUB: &str = include_str!("../../../../../packaging/systemd/user/cyclorama-hub.service");
const DAEMON: &str = include_str!("../../../../../packaging/systemd/cyclorama-daemon.service");

/// The room is the user's home. Of the unit's PATH only the folders in it are kept, so no installed command is found.
fn start(bed: &Testbed, room: &Room, unit: &str, options: &str) -> Process {
    assert!(unit.lines().any(|line| line == "WantedBy=default.target"), "it must start under any desktop");
    let home = room.path("").display().to_string();
    let setting = |key: &str| unit.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    let folders: Vec<&str> = setting("Environment=PATH=").split(':').filter(|path| path.starts_with("%h")).collect();
    let line = setting("ExecStart=").replace("$OPTIONS", options);

    let mut command = bed.network.command(0, "env");
    command.arg("--ignore-environment").arg(format!("HOME={home}"));
    command.arg(format!("PATH={}", folders.join(":").replace("%h", &home)));
    command.args(line.split_whitespace().map(|word| word.replace("%E", &format!("{home}/.config"))));
    let log = File::options().create(true).append(true).open(room.path("units.log")).unwrap();
    Process(command.stderr(log).spawn().unwrap())
}

#[test]
fn the_units_find_a_cargo_install_and_a_desktop_that_starts_after_them() {
    let room = Room::new();
    let Some(bed) = testbed(&room, 0, "") else { return };
    for folder in [".cargo/bin", ".config/cyclorama"] {
        fs::create_dir_all(room.path(folder)).unwrap();
    }
    symlink(PROGRAM, room.path(".cargo/bin/cyclorama")).unwrap();
    for name in ["hub", "cluster"] {
        symlink(room.path("credentials"), room.path(".config/cyclorama").join(name)).unwrap();
    }
    room.write(".cargo/bin/systemctl", "#!/bin/sh\n[ \"$*\" = '--user show-environment' ] && /bin/cat ~/environment\n");
    fs::set_permissions(room.path(".cargo/bin/systemctl"), Permissions::from_mode(0o755)).unwrap();
    room.write("environment", "LANG=C\n");

    let _hub = start(&bed, &room, HUB, "");
    let _daemon = start(&bed, &room, DAEMON, "--name desk --allow /usr/bin/env");
    bed.await_listing(|listing| listing.contains("desk"));
    room.write("environment", "LANG=C\nDISPLAY=:77\nXAUTHORITY=$'/home/a b/.Xauthority'\n");
    bed.run(0, "run desk env");
    bed.until(|| bed.run(0, "logs desk env").contains("XAUTHORITY"));
    assert_says(&bed.run(0, "logs desk env"), &["DISPLAY=:77\n", "XAUTHORITY=/home/a b/.Xauthority\n"]);
}
