//! Slices and isosurfaces of volumes, from options and from show files, under the splits.

use cyclorama_assets::volume::lattice;
use glam::{UVec3, Vec3};

use crate::support::{Room, bytes_sent};

const SIZE: UVec3 = UVec3::new(65, 49, 41);
const LOOK: &str = "slices = [{ x = '50%' }, { y = 7.5 }, { normal = [0, -1, 2], point = [0, 0, -4] }]\n\
                    isosurfaces = [{ value = 120, color = '#40ff80' }, { value = 30, opacity = 0.3 }]\n";

/// A room with a volume of ripples, and a site of one display.
fn with_ripples() -> Room {
    let room = Room::new();
    let voxel = |at: UVec3| {
        let distance = at.as_vec3().distance(Vec3::new(32.0, 24.0, 20.0));
        ((1.0 - distance / 30.0) * (170.0 + 80.0 * (at.x as f32 * 0.4).sin() * (at.y as f32 * 0.3).cos())) as u8
    };
    let header = "NRRD0004\ntype: uchar\nencoding: raw\ndimension: 3\nsizes: 65 49 41\n\n";
    room.write("ripples.nrrd", Vec::from_iter(header.bytes().chain(lattice(SIZE).map(voxel))));
    room.write("site.toml", cyclorama_testbed::wall([1, 1], [200, 150], &[0]));
    room
}

fn write_show(room: &Room, keys: &str) {
    room.write(
        "a.show.toml",
        format!("version = 1\n[[cue]]\nturntable = 0.07\n[[cue.item]]\nfile = 'ripples.nrrd'\n{keys}"),
    );
}

#[test]
fn slices_and_isosurfaces_are_within_two_levels_by_data_and_the_same_by_screen() {
    let room = with_ripples();
    for (one, keys) in
        [("bare", LOOK.to_owned()), ("cloudy", format!("{LOOK}cloud = true\ncolormap = 'turbo'\nlegend = false\n"))]
    {
        write_show(&room, &keys);
        let show = "a.show.toml --site site.toml --frames 5";
        room.render(one, show);
        for (way, bound) in
            [("--local 3 --balance estimate", 0), ("--split data --local 4 --balance off --simulate 10", 2)]
        {
            assert!(bytes_sent(&room.render("many", &format!("{show} {way}"))) > 0, "{way}");
            let (_, worst) = room.difference(one, "many");
            assert!(worst <= bound, "{one} {way}: {worst}");
        }
    }
}

#[test]
fn the_options_draw_what_the_keys_do_and_their_mistakes_are_named() {
    let room = with_ripples();
    let options = "--slice x --slice y=7.5 --slice 0,0,-4:0,-1,2 --isosurface 120,#40ff80 --isosurface 30,0.3";
    write_show(&room, LOOK);
    room.render("keys", "a.show.toml --site site.toml --frames 2");
    write_show(&room, "");
    room.render("plain", "a.show.toml --site site.toml --frames 2");
    room.render("options", &format!("a.show.toml --site site.toml --frames 2 {options}"));
    room.assert_same_pictures("keys", "options", 2);
    assert!(room.difference("keys", "plain").1 > 50);

    for (arguments, said) in [
        ("--slice w=3", "expected an axis"),
        ("--slice z=120%", "from 0% to 100%"),
        ("--slice 1,2,3:0,0,0", "must not be zero"),
        ("--isosurface nan", "must be finite"),
        ("--isosurface 5,red", "expected a value"),
        ("--isosurface 5 --maximum", "--maximum"),
        (&"--isosurface 5 ".repeat(5), "may have 4 isosurfaces"),
    ] {
        let output = room.output(&format!("render ripples.nrrd --frames 1 {arguments}"));
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && log.contains(said), "{arguments}: {log}");
    }
}

#[test]
fn mistakes_in_the_keys_of_a_look_are_named_with_their_lines() {
    let room = Room::new();
    for (keys, said) in [
        ("slices = [{ x = 1, y = 2 }]", "expected a slice such as"),
        ("slices = [{ normal = [0, 0, 0] }]", "must not be zero"),
        ("slices = [{ z = 1 }]\nmaximum = true", "shows its maximum"),
        ("isosurfaces = [{ value = 1, opacity = 2 }]", "from 0 to 1"),
        ("opacities = [[0.5, 0], [0.2, 1]]", "never fall"),
        ("opacities = [[0.5]]", "as in [[0.2, 0], [1, 0.5]]"),
        ("range = [0, 1]\nlog = true", "above zero"),
        ("colormap = 'plaid'", "no colour map"),
    ] {
        write_show(&room, keys);
        let log = String::from_utf8(room.output("show check a.show.toml --quick").stderr).unwrap();
        assert!(log.contains(said) && log.contains("line 6"), "{keys}: {log}");
    }
}
