//! The testbed's mock GPU, on which other tests and the benchmarks rely.

use std::collections::BTreeSet;
use std::time::Duration;

use cyclorama_testbed::gpu::{MockGpu, Monitors, Present, Settings, has_validation_layer};

use crate::support::{PROGRAM, ROCK, Room, skip};
use crate::windows::Desktop;

#[test]
fn the_mock_gpu_draws_the_drivers_pictures_unless_it_drops_draws() {
    let room = Room::with_rock();
    let show = format!("{ROCK} --frames 1 --balance off");
    room.render("driver", &show);
    for (name, drops_draws) in [("drawn", false), ("dropped", true)] {
        let gpu = MockGpu::new(Settings { drops_draws, ..Settings::default() });
        let output = gpu.apply(&mut room.command(PROGRAM, &format!("render {show} --out {name}"))).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !log.contains("in software"), "{log}");
    }
    room.assert_same_pictures("driver", "drawn", 2);
    assert!(room.picture("dropped/left/00000.png") != room.picture("driver/left/00000.png"));
}

#[test]
fn the_mock_gpu_counts_and_times_each_node_while_the_show_runs() {
    let room = Room::with_rock();
    let gpu = MockGpu::new(Settings::default());
    let mut command = room.command(PROGRAM, &format!("render {ROCK} --frames 1000000 --balance off"));
    gpu.apply(&mut command);
    let show = room.start(command);

    let frames = room.stats("live.jsonl");
    let counts = gpu.counts();
    for node in &frames[0].nodes {
        let counts = counts[&node.pid];
        assert!(counts.submissions >= frames.len() as u64, "{counts:?}");
        let created = [counts.allocations, counts.buffers, counts.images, counts.graphics_pipelines];
        assert!(!created.contains(&0) && counts.memory_bytes > 0, "{counts:?}");
    }
    let time = gpu.processor_time(show.0.id());
    assert!(time.program > Duration::ZERO && time.driver > Duration::ZERO, "{time:?}");
}

#[test]
fn emulated_monitors_show_each_present_at_a_refresh_of_its_own() {
    const FRAMES: usize = 12;
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let monitors = Some(Monitors::free_running(20.0));
    let gpu = MockGpu::new(Settings { monitors, keeps_pictures: true, ..Settings::default() });
    let show = "rock.ply --scale 0.3 --balance off";
    let output = gpu.apply(&mut desktop.command(PROGRAM, &format!("view {show} --frames {FRAMES}"))).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let swapchains = gpu.swapchains();
    assert_eq!(swapchains.iter().map(|swapchain| swapchain.monitor).collect::<BTreeSet<_>>().len(), 2);
    assert!(gpu.presents().len() >= FRAMES);
    for swapchain in &swapchains {
        let presents: Vec<Present> = gpu.presents().into_iter().filter(|it| it.swapchain == swapchain.id).collect();
        for pair in presents.windows(2) {
            let refreshes = (pair[1].shown_s - pair[0].shown_s) / swapchain.refresh_s.unwrap();
            assert!(refreshes > 0.5 && (refreshes - refreshes.round()).abs() < 1e-3, "{pair:?}");
        }
        // An image can only be presented again once the one that followed it is on the screen.
        for run in presents.windows(swapchain.images as usize + 1) {
            assert!(run[swapchain.images as usize].called_s >= run[1].shown_s, "{run:?}");
        }
    }

    room.render("rendered", show);
    for display in ["left", "right"] {
        let expected = room.picture(&format!("rendered/{display}/00000.png"));
        let is_expected = |shown: &[[u16; 3]]| {
            let mut channels = shown.as_flattened().iter().zip(expected.iter());
            shown.len() * 3 == expected.len()
                && channels.all(|(&shown, &expected)| shown.abs_diff(expected.into()) <= 1)
        };
        assert!(gpu.pictures().iter().any(|picture| is_expected(&picture.layers[0])), "{display}");
    }
}

#[test]
fn a_misuse_of_vulkan_is_among_the_validation_errors() {
    const IS_CULPRIT: &str = "CYCLORAMA_TEST_MISUSES_VULKAN";
    if std::env::var_os(IS_CULPRIT).is_some() {
        // SAFETY: the structure has the wrong tag, which no driver reads, and is otherwise right.
        return unsafe {
            let application =
                ash::vk::ApplicationInfo { s_type: ash::vk::StructureType::SUBMIT_INFO, ..Default::default() };
            let info = ash::vk::InstanceCreateInfo::default().application_info(&application);
            let entry = ash::Entry::load().unwrap();
            entry.create_instance(&info, None).inspect(|instance| instance.destroy_instance(None)).ok();
        };
    }
    if !has_validation_layer() {
        return skip("the Vulkan validation layers");
    }
    let gpu = MockGpu::validated(Settings::default());
    let mut culprit = std::process::Command::new(std::env::current_exe().unwrap());
    gpu.apply(culprit.arg("a_misuse_of_vulkan").env(IS_CULPRIT, "1")).output().unwrap();
    let errors = gpu.validation_errors();
    assert!(errors.iter().any(|error| error.contains("VUID-VkApplicationInfo-sType")), "{errors:?}");
}
