//! The turntable, and where a walker starts in a file with units.

use crate::support::Room;

#[test]
fn a_turntable_draws_one_turn_that_loops() {
    let room = Room::new();
    room.run("generate rock.ply --triangles 500");
    assert_eq!(room.render("turn", "rock.ply --scale 0.1 --turntable=0.1").len(), 6);
    room.render("longer", "rock.ply --scale 0.1 --turntable=0.1 --frames 7");
    let display = room.path("turn").read_dir().unwrap().next().unwrap().unwrap().file_name();
    let picture = |run: &str, frame: u32| room.picture(&format!("{run}/{}/{frame:05}.png", display.display()));
    assert!((1..6).all(|frame| picture("turn", frame) != picture("turn", 0)));
    assert!(picture("longer", 6) == picture("turn", 0));

    room.write("path.txt", "0 0 0\n1 0 0 -3 0 0 0\n");
    for wrong in ["--turntable=0", "--turntable=nan", "--turntable --path path.txt"] {
        assert_eq!(room.output(&format!("render rock.ply {wrong}")).status.code(), Some(2), "{wrong}");
    }
}

#[test]
fn a_walker_sees_the_floor_from_eye_level_in_the_first_frame() {
    let room = Room::new();
    // The floor ends 8 m ahead of where the viewer starts, and a foundation lies a metre below it.
    let floor = "v -7 0 -7\nv 7 0 -7\nv 7 0 7\nv -7 0 7\nf 1 2 3 4\n";
    room.write("house.obj", format!("{floor}v 0 -1 0\nv 1 -1 0\nv 0 -1 1\nf 5 6 7\n"));
    room.write("house.show.toml", "version = 1\n[[cue]]\n[[cue.item]]\nfile = 'house.obj'\nunits = 'm'\n");
    let screen = "screen = { lower_left = [-1, -1, -1], lower_right = [1, -1, -1], upper_left = [-1, 1, -1] }";
    let display = format!("[[display]]\nname = 'd'\nnode = 'a'\nsize = [100, 100]\n{screen}");
    room.write("site.toml", format!("version = 1\n[[node]]\nname = 'a'\n{display}"));
    room.render("out", "house.show.toml --site site.toml --navigate walk --shading mask --frames 1");
    let picture = room.picture("out/d/00000.png");
    assert_eq!((0..100).find(|&row| picture.get_pixel(50, row)[0] > 0), Some(60));
}
