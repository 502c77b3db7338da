//! Swap chains on the mock GPU: their faults, their formats, quad buffers and the present barrier.

use std::collections::BTreeSet;

use cyclorama_testbed::gpu::{
    FaultKind, MockGpu, Monitors, Picture, Settings, SurfaceFault, SurfaceFormats, has_validation_layer,
};
use image::RgbImage;

use super::Desktop;
use crate::rooms::{SCREEN, site};
use crate::support::{PROGRAM, Room, Running, skip, until};

const SIZE: [u32; 2] = [96, 72];
const SHOW: &str = "rock.ply --site site.toml";
const QUAD_BUFFER: &str = "stereo = 'quad_buffer'";

/// A running show of one display called "a", under the validation layer.
struct Wall<'a> {
    /// The show is declared first, because it must end before its GPU and its desktop do.
    show: Running,
    gpu: MockGpu,
    room: &'a Room,
}

fn desktop(room: &Room) -> Option<Desktop<'_>> {
    desktop_of_depth(room, 24)
}

fn desktop_of_depth(room: &Room, depth: u32) -> Option<Desktop<'_>> {
    if !has_validation_layer() {
        skip("the Vulkan validation layers");
        return None;
    }
    Desktop::with_depth(room, depth)
}

fn write_site(room: &Room, top: &str, keys: &str) {
    let top = format!("{top}\nviewer.eye_separation = 0.3");
    room.write("site.toml", site(&top, SIZE, &[("a", format!("{SCREEN}\nposition = [0, 0]\n{keys}"))]));
}

/// The display's pictures of the first two frames. In stereo by turns, those are the left and the right eye's.
fn rendered(room: &Room, options: &str) -> [RgbImage; 2] {
    room.render("out", &format!("{SHOW} --frames 2 {options}"));
    [0, 1].map(|frame| room.picture(&format!("out/a/0000{frame}.png")))
}

/// Whether a layer of a swap chain holds `expected`, once it is rounded to 8 bits.
fn holds(picture: &Picture, layer: usize, expected: &RgbImage) -> bool {
    let scale = 255.0 / f64::from((1 << picture.bits) - 1);
    let values = picture.layers[layer].as_flattened().iter().map(|&value| (f64::from(value) * scale).round() as u8);
    values.eq(expected.iter().copied())
}

impl<'a> Wall<'a> {
    fn start(desktop: &Desktop<'a>, settings: Settings, options: &str) -> Self {
        let room = desktop.room;
        let monitors = Some(Monitors::genlocked(60.0));
        let gpu = MockGpu::validated(Settings { monitors, keeps_pictures: true, ..settings });
        let mut command = desktop.command(PROGRAM, &format!("view {SHOW} {options}"));
        gpu.apply(&mut command);
        std::fs::remove_file(room.path("live.jsonl")).ok();
        Self { show: room.start(command), gpu, room }
    }

    /// Waits until a swap chain has presented a picture that `is_right`.
    #[track_caller]
    fn await_picture(&self, mut is_right: impl FnMut(&Picture) -> bool) {
        let otherwise = || format!("{:?}\n{}", self.gpu.swapchains(), self.room.read("log"));
        until(|| self.gpu.pictures().iter().any(&mut is_right), otherwise);
    }

    #[track_caller]
    fn await_warning(&self, words: &str) {
        until(|| self.room.read("log").contains(words), || self.room.read("log"));
    }

    /// Ends the show, which must have used Vulkan rightly, and returns its log.
    #[track_caller]
    fn finish(self) -> String {
        drop(self.show);
        assert_eq!(self.gpu.validation_errors(), [""; 0]);
        self.room.read("log")
    }
}

#[test]
fn a_window_that_can_show_nothing_says_why() {
    let room = Room::with_rock();
    let Some(desktop) = desktop(&room) else { return };
    for keys in ["", QUAD_BUFFER] {
        write_site(&room, "", keys);
        let wall =
            Wall::start(&desktop, Settings { refuses_swapchains: true, has_stereo: true, ..Settings::default() }, "");
        wall.await_warning("display \"a\" shows nothing, because the driver refuses a swap chain");
        assert_eq!(wall.finish().matches("shows nothing").count(), 1);
    }

    let gpu = MockGpu::new(Settings { cannot_present: true, ..Settings::default() });
    let output = gpu.apply(&mut desktop.command(PROGRAM, &format!("view {SHOW}"))).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && log.contains("cannot show pictures on this desktop"), "{log}");
}

#[test]
fn a_swap_chain_that_is_lost_or_outdated_is_replaced_without_a_word() {
    let room = Room::with_rock();
    let Some(desktop) = desktop(&room) else { return };
    for keys in ["", QUAD_BUFFER] {
        write_site(&room, "", keys);
        let [expected, _] = rendered(&room, "");
        for kind in [FaultKind::Lost, FaultKind::Suboptimal, FaultKind::OutOfDate] {
            let surface_fault = Some(SurfaceFault { kind, after_presents: 10, times: 2 });
            let wall = Wall::start(&desktop, Settings { surface_fault, has_stereo: true, ..Settings::default() }, "");
            wall.await_picture(|picture| picture.swapchain.number == 2 && holds(picture, 0, &expected));
            let surfaces: BTreeSet<_> = wall.gpu.swapchains().iter().map(|swapchain| swapchain.monitor).collect();
            assert_eq!(surfaces.len(), if kind == FaultKind::Lost { 3 } else { 1 }, "{kind:?}");
            assert!(!wall.finish().contains("shows nothing"));
        }
    }
}

#[test]
fn a_plain_display_keeps_its_bytes_in_any_format() {
    let room = Room::with_rock();
    let Some(desktop) = desktop(&room) else { return };
    write_site(&room, "", "");
    let [expected, _] = rendered(&room, "");
    for (surface_formats, bits) in
        [(SurfaceFormats::NoSrgb, 8), (SurfaceFormats::TenBit, 8), (SurfaceFormats::OnlyTenBit, 10)]
    {
        let wall = Wall::start(&desktop, Settings { surface_formats, ..Settings::default() }, "");
        wall.await_picture(|picture| picture.bits == bits && holds(picture, 0, &expected));
        wall.finish();
    }
}

/// Mesa offers only a format there that wgpu does not know.
#[test]
fn an_x_screen_of_depth_30_gets_its_picture() {
    let room = Room::with_rock();
    let Some(desktop) = desktop_of_depth(&room, 30) else { return };
    write_site(&room, "", "");
    let [expected, _] = rendered(&room, "");
    let wall = Wall::start(&desktop, Settings::default(), "");
    wall.await_picture(|picture| picture.bits == 10 && holds(picture, 0, &expected));
    wall.finish();
}

#[test]
fn a_blend_has_ten_bits_where_the_surface_has_them() {
    let room = Room::with_rock();
    let Some(desktop) = desktop(&room) else { return };
    // The ramp rises by a quarter of a step of 8 bits from each column to the next.
    let ramp = |x: u32| f64::from(400 + x) / 1023.0;
    let mask = image::ImageBuffer::from_fn(SIZE[0], SIZE[1], |x, _| image::Luma([(ramp(x) * 65535.0).round() as u16]));
    mask.save(room.path("ramp.png")).unwrap();
    for keys in ["", QUAD_BUFFER] {
        write_site(&room, "", &format!("blend = 'ramp.png'\n{keys}"));
        let settings = Settings { surface_formats: SurfaceFormats::TenBit, has_stereo: true, ..Settings::default() };
        let wall = Wall::start(&desktop, settings, "--pattern white");
        let is_ramp = |layer: &Vec<[u16; 3]>| {
            (0..SIZE[0]).cycle().zip(layer).all(|(x, pixel)| (f64::from(pixel[1]) - ramp(x) * 1023.0).abs() < 1.1)
        };
        wall.await_picture(|picture| picture.bits == 10 && picture.layers.iter().all(is_ramp));
        wall.finish();
    }
}

#[test]
fn quad_buffers_hold_both_eyes_and_without_them_the_eyes_take_turns() {
    let room = Room::with_rock();
    let Some(desktop) = desktop(&room) else { return };
    write_site(&room, "", "stereo = 'sequential'");
    let eyes = rendered(&room, "");
    assert!(eyes[0] != eyes[1]);

    for (keys, [left, right]) in [("", [0, 1]), ("swap_eyes = true", [1, 0])] {
        write_site(&room, "", &format!("{QUAD_BUFFER}\n{keys}"));
        let wall = Wall::start(&desktop, Settings { has_stereo: true, ..Settings::default() }, "");
        wall.await_picture(|picture| holds(picture, 0, &eyes[left]) && holds(picture, 1, &eyes[right]));
        assert!(wall.gpu.presents().iter().all(|present| present.present_id.is_some()));
        assert!(!wall.finish().contains("quad-buffer"));
    }

    let wall = Wall::start(&desktop, Settings::default(), "");
    wall.await_warning("display \"a\" shows the eyes in turn");
    for eye in &eyes {
        wall.await_picture(|picture| picture.layers.len() == 1 && holds(picture, 0, eye));
    }
    wall.finish();
}

#[test]
fn only_a_site_that_asks_joins_the_present_barrier_and_a_driver_without_it_is_named() {
    let room = Room::with_rock();
    let Some(desktop) = desktop(&room) else { return };
    write_site(&room, "", "");
    let [expected, _] = rendered(&room, "");
    for (is_asked, has_present_barrier) in [(true, true), (true, false), (false, true)] {
        write_site(&room, &format!("present_barrier = {is_asked}"), "");
        let wall = Wall::start(&desktop, Settings { has_present_barrier, has_stereo: true, ..Settings::default() }, "");
        wall.await_picture(|picture| picture.layers.len() == 1 && holds(picture, 0, &expected));
        let is_joined = is_asked && has_present_barrier;
        assert!(wall.gpu.swapchains().iter().all(|swapchain| swapchain.has_present_barrier == is_joined));
        let is_lacking = is_asked && !has_present_barrier;
        assert_eq!(wall.finish().contains("the driver offers no present barrier"), is_lacking);
    }
}
