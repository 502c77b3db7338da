//! Show files on a cluster.

use cyclorama_testbed::wall;

use super::{Show, assert_says, testbed};
use crate::cues::{cue, room_with_slides, write_show};

#[test]
fn prepare_fills_the_hosts_and_a_member_steps_through_the_show() {
    let room = room_with_slides();
    let Some(mut bed) = testbed(&room, 2, "") else { return };
    bed.start_all("");
    room.write("wall.toml", wall([2, 1], [150, 100], &[1, 2]));
    room.run("generate rock.ply --triangles 20000");
    let together = cue("rock.ply", "seconds = 0.1\nfade = 0.05") + "[[cue.item]]\nfile = \"blue.png\"\n";
    write_show(&room, "", &[cue("red.png", "seconds = 0.05"), together, cue("green.png", "fade = 0.1")]);
    bed.run(0, "prepare day.show.toml");
    let copies = || {
        [1, 2].map(|host| {
            bed.network.run(host, &format!("ls {}", room.path("cache/cyclorama-files").display())).lines().count()
        })
    };
    let filled = copies();
    assert!(filled.iter().all(|&count| count >= 3), "{filled:?}");

    let show = "day.show.toml --site wall.toml";
    bed.run(0, &format!("render {show} --frames 16 --out hosts"));
    room.render("one", &format!("{show} --frames 16 --local 1"));
    room.assert_same_pictures("one", "hosts", 32);
    assert_eq!(copies(), filled);

    let mut running = Show::start(&bed, &room, show);
    running.frame(&bed, |frame| frame.frame > 20);
    assert_says(&bed.run(1, "show status"), &[">  3  green.png"]);
    bed.run(1, "show pause");
    bed.run(2, "show back");
    bed.until(|| bed.run(1, "show status").contains(">  2  rock.ply"));
}
