//! Time steps on a cluster.

use cyclorama_testbed::wall;

use super::Show;
use super::films::{cluster, stop, view, x_server};
use crate::research::{IN_GREY, step_in, write_steps};
use crate::support::Room;

const COUNT: u8 = 22;

#[test]
fn every_host_shows_the_same_step_while_they_play_pause_and_are_sought() {
    let room = Room::new();
    let (Some(bed), Some(server)) = (cluster(&room), x_server()) else { return };
    write_steps(&room, COUNT);
    let site = wall([2, 1], [64, 64], &[1, 2]);
    let mut show = view(&bed, &room, &server, &site, &format!("plate_%d.vtk {IN_GREY} --fps 10"));
    let step = |display: usize, frame: u64| {
        Some(step_in(&image::open(room.path(&format!("out/d{display}/{frame:05}.png"))).ok()?.into_rgb8()))
    };
    let await_step = |show: &mut Show, wanted: &dyn Fn(u8) -> bool| {
        show.frame(&bed, |frame| step(0, frame.frame.saturating_sub(8)).flatten().is_some_and(wanted)).frame
    };

    await_step(&mut show, &|step| step > 17);
    await_step(&mut show, &|step| step < 5);
    bed.run(1, "show pause");
    for (time, sought) in [("1.55", 15), ("0.25", 2)] {
        bed.run(2, &format!("show seek {time}"));
        let first = await_step(&mut show, &|step| step == sought);
        show.frame(&bed, |frame| frame.frame > first + 30);
        assert_eq!(step(0, first + 20), Some(Some(sought)));
    }
    stop(&bed, show);

    let both = Vec::from_iter((0..).map_while(|frame| step(0, frame).zip(step(1, frame))));
    assert!(both.len() > 60 && both.iter().all(|(left, right)| left.is_some() && left == right), "{both:?}");
}
