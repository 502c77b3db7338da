//! The ways in which pieces travel, on the mock of a discrete GPU.

use cyclorama_testbed::gpu::{MockGpu, Settings};

use crate::support::{PROGRAM, ROCK, Room, bytes_sent, until};

/// The rock stays across the seam, so that both nodes have work.
const STILL: &str = "0 0 0  1 -0.5 0 -2 0 0 0";

impl Room {
    /// Returns how many bytes were sent.
    fn render_on(&self, gpu: &MockGpu, name: &str, arguments: &str) -> u64 {
        let mut command = self.command(PROGRAM, &format!("render {arguments} --out {name} --stats {name}.jsonl"));
        gpu.apply(&mut command);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        bytes_sent(&self.stats(&format!("{name}.jsonl")))
    }
}

#[test]
fn a_ring_gives_one_nodes_bytes_whether_the_driver_imports_it_refuses_it_or_cannot() {
    let room = Room::with_rock();
    room.render_on(&MockGpu::new(Settings::default()), "one", &format!("{ROCK} --local 1"));
    let drivers = [
        Settings::default(),
        Settings { refuses_host_memory: true, ..Settings::default() },
        Settings { hidden_extensions: vec!["VK_EXT_external_memory_host".into()], ..Settings::default() },
    ];
    for (index, settings) in drivers.into_iter().enumerate() {
        let gpu = MockGpu::new(settings);
        assert!(room.render_on(&gpu, &index.to_string(), &format!("{ROCK} --local 3 --balance estimate")) > 0);
        room.assert_same_pictures("one", &index.to_string(), 2 * 12);
        assert_eq!(gpu.total_counts().host_imports > 0, index == 0);
    }
}

#[test]
fn a_gpu_crops_and_compresses_what_goes_through_a_socket() {
    let room = Room::with_rock();
    let gpu = MockGpu::new(Settings::default());
    let show = format!("{ROCK} --local 2 --split time");
    let in_ring = room.render_on(&gpu, "ring", &show);
    let on_link = room.render_on(&gpu, "link", &format!("{show} --no-shared-memory"));
    room.assert_same_pictures("ring", "link", 2 * 12);
    assert!(0 < on_link && on_link < in_ring / 6, "{on_link} of {in_ring}");
}

#[test]
fn steady_frames_make_no_memory_buffer_or_pipeline_for_their_pieces() {
    let ways = [
        ("--split time", false),
        ("--split time", true),
        ("--split time --no-shared-memory", false),
        ("--split data --balance off", false),
        ("--split data --balance off", true),
        ("--split data --balance off --no-shared-memory", false),
    ];
    for (way, refuses_host_memory) in ways {
        let room = Room::with_rock();
        room.write("path.txt", STILL);
        let gpu = MockGpu::new(Settings { drops_draws: true, refuses_host_memory, ..Settings::default() });
        let mut command = room.command(PROGRAM, &format!("render {ROCK} --local 2 --frames 1000000 {way}"));
        gpu.apply(&mut command);
        let _show = room.start(command);
        let counts_after = |frames: usize| {
            let enough = room.stats("live.jsonl").len() + frames;
            until(|| room.stats("live.jsonl").len() >= enough, || room.read("log"));
            gpu.total_counts()
        };
        // A pool grows when more is in flight than ever before, which timing decides. So some stretch in which pieces
        // travel must be still.
        let mut stretches = Vec::new();
        let is_still = |_| {
            let first_frame = room.stats("live.jsonl").len();
            let before = counts_after(0);
            let made = counts_after(30).since(&before);
            let sent = bytes_sent(&room.stats("live.jsonl")[first_frame..]);
            let made = made.allocations + made.buffers + made.images + made.graphics_pipelines + made.compute_pipelines;
            stretches.push((made, sent));
            made == 0 && sent > 0
        };
        assert!((0..40).any(is_still), "{way}: things made and bytes sent: {stretches:?}");
    }
}
