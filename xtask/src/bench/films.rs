//! Films and live pictures, each beside what `ffmpeg` does alone.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::net::UdpSocket;
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cyclorama_testbed::film::{self, CELL_PX, counter, decoders_of, ffmpeg, is_running};
use cyclorama_testbed::gpu::{MockGpu, Settings};
use cyclorama_testbed::{Process, SoundServer, XServer, signal, wall};

use super::lab::{Lab, median, nodes, number, ratio, table, usage};

const LARGE_FRAMES: u64 = 240;
const WARMING_FRAMES: usize = 20;
/// The loops after which the processes are looked at.
const CHECKPOINTS: [u32; 3] = [20, 100, 200];
const LOOP: Duration = Duration::from_millis(500);
/// The sizes of the wall of two displays that is watched. Software draws the small one about as soon as a GPU draws any.
const SMALL: [u32; 2] = [256, 144];
const LARGE: [u32; 2] = [640, 360];
const WATCHING_TIME: Duration = Duration::from_secs(20);
const STATS: &str = "films.jsonl";

pub fn films(lab: &Lab) -> Result<()> {
    rate(lab)?;
    loops(lab)?;
    table(
        "A live stream by SRT on loopback, on the 2x1 wall in software",
        "Pixels | Frames/s | Frames shown | Later than `ffmpeg` alone, ms: median | 99th percentile | Worst | Worst, in frames",
    );
    for size in [SMALL, LARGE] {
        [30, 60].into_iter().try_for_each(|rate| live(lab, size, rate))?;
    }
    click_and_flash(lab)
}

fn rate(lab: &Lab) -> Result<()> {
    if !lab.folder.join("large.mp4").exists() {
        let source = format!("-f lavfi -i testsrc2=size=4096x4096:rate=60 -frames {LARGE_FRAMES}");
        ffmpeg(&lab.folder, &format!("{source} -c:v libx264 -preset veryfast -pix_fmt yuv420p -f mp4 large.part"));
        fs::rename(lab.folder.join("large.part"), lab.folder.join("large.mp4"))?;
    }
    let gpu = MockGpu::new(Settings { drops_draws: true, ..Settings::default() });
    let [alone, one, two] = lab.in_turns([None, Some("single"), Some("2x1")], |site| {
        let Some(site) = site else { return decoding_ms(lab) };
        let (arguments, stats) = lab.show(&format!("large.mp4 --site {site} --frames {LARGE_FRAMES}"));
        ensure!(gpu.apply(&mut lab.command(&arguments)).output()?.status.success(), "cyclorama {arguments} failed");
        Ok(lab.frames(&stats).frame_ms(WARMING_FRAMES))
    })?;
    table("A 4096x4096 H.264 film on the mock GPU", "Decoded by | Frame, ms | Share of the rate of `ffmpeg` alone");
    for (name, times) in [("`ffmpeg`, into a pipe", &alone), ("One node", &one), ("Two nodes", &two)] {
        println!("| {name} | {:.1} | {} |", median(times), ratio(&alone, times));
    }
    Ok(())
}

/// What a frame takes when `ffmpeg` decodes into a pipe that `cat` throws away. Its start is left out, as the show's is.
fn decoding_ms(lab: &Lab) -> Result<f64> {
    let milliseconds = |frames: u64| -> Result<f64> {
        let begun = Instant::now();
        let mut decoder = start_ffmpeg(lab, &format!("-i large.mp4 -frames {frames} -f rawvideo -"))?;
        Command::new("cat").stdin(decoder.0.stdout.take().expect("it is piped")).stdout(Stdio::null()).status()?;
        Ok(begun.elapsed().as_secs_f64() * 1e3)
    };
    let warming = WARMING_FRAMES as u64;
    Ok((milliseconds(LARGE_FRAMES)? - milliseconds(warming)?) / (LARGE_FRAMES - warming) as f64)
}

fn start_ffmpeg(lab: &Lab, arguments: &str) -> Result<Process> {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-v", "quiet"]).args(arguments.split_whitespace()).current_dir(&lab.folder);
    Ok(Process(command.stdout(Stdio::piped()).spawn()?))
}

fn loops(lab: &Lab) -> Result<()> {
    let seconds = LOOP.as_secs_f64();
    ffmpeg(&lab.folder, &format!("-f lavfi -i testsrc2=size=1280x720 -f lavfi -i sine -t {seconds} loop.mkv"));
    let sound = SoundServer::start(2)?;
    let mut show = Show::start(lab, LARGE, "loop.mkv", Some(&sound))?;
    let pids = show.pids(lab)?;
    let begun = Instant::now();
    table("Loops of a film with sound on the 2x1 wall, in software", "Loops | Descriptors: coordinator, nodes | MB");
    for loops in CHECKPOINTS {
        std::thread::sleep((loops * LOOP).saturating_sub(begun.elapsed()));
        let usages = pids.iter().copied().map(usage).collect::<Result<Vec<_>>>()?;
        let [descriptors, megabytes] =
            [0, 1].map(|index| Vec::from_iter(usages.iter().map(|of| of[index].to_string())).join(", "));
        println!("| {loops} | {descriptors} | {megabytes} |");
    }
    let decoders = decoders_of(&pids);
    signal("INT", &[pids[0]]);
    show.process.0.wait()?;
    let left = decoders.iter().filter(|&&pid| is_running(pid)).count();
    println!("\nDecoders at the end: {}. Those that outlived the show: {left}.", decoders.len());
    Ok(())
}

/// One encoder sends the same packets to the show and to an `ffmpeg` that holds no frame back.
fn live(lab: &Lab, size: [u32; 2], rate: u32) -> Result<()> {
    let sockets = [UdpSocket::bind("127.0.0.1:0")?, UdpSocket::bind("127.0.0.1:0")?];
    let [to_show, to_ffmpeg] = sockets.map(|socket| format!("srt://{}", socket.local_addr().expect("it is bound")));
    let show = Show::start(lab, size, &format!("{to_show}?mode=listener"), None)?;
    let input = format!("-thread_type slice -analyzeduration 500000 -i {to_ffmpeg}?mode=listener");
    let mut alone = start_ffmpeg(lab, &format!("{input} -fps_mode passthrough -threads 1 -f rawvideo -"))?;
    std::thread::sleep(Duration::from_secs(1));
    let source = counter(size, &rate.to_string(), 16_000);
    let outputs = format!("-map 0 -f tee [f=mpegts]{to_show}|[f=mpegts]{to_ffmpeg}");
    let sender =
        start_ffmpeg(lab, &format!("-re {source} -c:v libx264 -preset ultrafast -tune zerolatency {outputs}"))?;

    let mut output = alone.0.stdout.take().expect("it is piped");
    let decoding = std::thread::spawn(move || {
        let mut frame = vec![0; (size[0] * size[1] * 3 / 2) as usize];
        let mut times = BTreeMap::new();
        while output.read_exact(&mut frame).is_ok() {
            times.extend(number_in(&frame).map(|number| (number, Instant::now())));
        }
        times
    });
    // Both have to work off what has piled up while they looked at the stream's start.
    std::thread::sleep(Duration::from_secs(3));
    let shown = show.watch(number_in)?;
    drop((sender, alone));
    let decoded = decoding.join().expect("it does not panic");
    let delays = shown.iter().filter_map(|(number, at)| Some(ms_after(*at, *decoded.get(number)?)));
    let [middle, percentile_99, worst] = percentiles(delays.collect(), [50, 99, 100])?;
    let sent = shown[shown.len() - 1].0 - shown[0].0 + 1;
    let in_frames = worst * f64::from(rate) / 1e3;
    let case = format!("{}x{} | {rate} | {} of {sent}", size[0], size[1], shown.len());
    println!("| {case} | {middle:.1} | {percentile_99:.1} | {worst:.1} | {in_frames:.1} |");
    Ok(())
}

fn number_in(row: &[u8]) -> Option<u64> {
    film::number(|share| row[(share * f64::from(CELL_PX)) as usize])
}

/// The flash is timed on the X screen, and the click where the sound server gives it to a recorder.
fn click_and_flash(lab: &Lab) -> Result<()> {
    let flash = format!("color=size=16x9:rate=30,format=gray,geq=255*lt(mod(N\\,30)\\,6),scale={}:-1", SMALL[0]);
    let click = "aevalsrc=lt(mod(t\\,1)\\,0.2)/2:s=48000";
    ffmpeg(&lab.folder, &format!("-f lavfi -i {flash} -f lavfi -i {click} -t 8 -c:a flac click.mkv"));
    let sound = SoundServer::start(2)?;
    let mut recorder = sound.record(Stdio::piped())?;
    let mut output = recorder.0.stdout.take().expect("it is piped");
    let hearing = std::thread::spawn(move || {
        let mut clicks = Vec::new();
        let mut sample = [[0; 4]; 2];
        let mut was_loud = true;
        while output.read_exact(sample.as_flattened_mut()).is_ok() {
            let is_loud = f32::from_le_bytes(sample[0]) > 0.1;
            clicks.extend((is_loud && !was_loud).then(Instant::now));
            was_loud = is_loud;
        }
        clicks
    });
    let show = Show::start(lab, SMALL, "click.mkv", Some(&sound))?;
    std::thread::sleep(Duration::from_secs(3));
    let changes = show.watch(|row| Some(row[0] > 128))?;
    drop(recorder);
    let clicks = hearing.join().expect("it does not panic");
    let after_nearest_click = |flash: Instant| {
        let offsets = clicks.iter().map(|&click| ms_after(flash, click));
        offsets.min_by(|one, other| one.abs().total_cmp(&other.abs()))
    };
    let flashes = changes.iter().filter(|(is_bright, _)| *is_bright);
    let offsets = Vec::from_iter(flashes.filter_map(|&(_, at)| after_nearest_click(at)));
    table("A click through PulseAudio and a flash in software", "Flashes | After the click, ms: least | Median | Most");
    let count = offsets.len();
    let [least, middle, most] = percentiles(offsets, [0, 50, 100])?;
    println!("| {count} | {least:.1} | {middle:.1} | {most:.1} |");
    Ok(())
}

fn ms_after(time: Instant, other: Instant) -> f64 {
    (time.duration_since(other).as_secs_f64() - other.duration_since(time).as_secs_f64()) * 1e3
}

fn percentiles<const N: usize>(mut values: Vec<f64>, shares: [usize; N]) -> Result<[f64; N]> {
    ensure!(!values.is_empty(), "nothing was shown; films.log may say why");
    values.sort_by(f64::total_cmp);
    Ok(shares.map(|share| values[(values.len() - 1) * share / 100]))
}

/// `view` on a wall that fills an X screen.
struct Show {
    process: Process,
    size: [u32; 2],
    screen: File,
    _server: XServer,
}

impl Show {
    /// Returns once it has drawn a frame.
    fn start(lab: &Lab, size: [u32; 2], item: &str, sound: Option<&SoundServer>) -> Result<Self> {
        let server = XServer::with_framebuffer(size, &lab.folder)?;
        let width = size[0] / 2;
        let mut site = wall([2, 1], [width, size[1]], &[0, 0]) + "[sound]\ndevice = 'pulse'\n";
        for index in 0..2 {
            let name = format!("name = 'd{index}'\n");
            site = site.replace(&name, &format!("{name}position = [{}, 0]\n", index * width));
        }
        fs::write(lab.folder.join("watched"), site)?;
        fs::remove_file(lab.folder.join(STATS)).ok();
        let mut command = lab.command(&format!("view {item} --site watched --stats {STATS}"));
        command.env("DISPLAY", &server.display).envs(sound.map(SoundServer::environment));
        let mut process = Process(command.stderr(File::create(lab.folder.join("films.log"))?).spawn()?);
        while lab.frames(STATS).0.is_empty() {
            ensure!(process.0.try_wait()?.is_none(), "the show has ended; films.log says why");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(Self { process, size, screen: File::open(lab.folder.join(XServer::FRAMEBUFFER))?, _server: server })
    }

    /// The coordinator's, and then the nodes'.
    fn pids(&self, lab: &Lab) -> Result<Vec<u32>> {
        let frames = lab.frames(STATS).0;
        let of_nodes = nodes(frames.last().context("no frame was drawn")?).iter();
        Ok([self.process.0.id()].into_iter().chain(of_nodes.map(|node| number(&node["pid"]) as u32)).collect())
    }

    /// Looks at the brightness along the screen's middle row each millisecond. Returns when what `read` makes of it changed.
    fn watch<T: PartialEq>(&self, read: impl Fn(&[u8]) -> Option<T>) -> Result<Vec<(T, Instant)>> {
        let mut row = [[0; 4]; CELL_PX as usize];
        let place = self.screen.metadata()?.len() - u64::from(self.size[0] * self.size[1] / 2 * 4);
        let mut changes: Vec<(T, Instant)> = Vec::new();
        let begun = Instant::now();
        while begun.elapsed() < WATCHING_TIME {
            self.screen.read_exact_at(row.as_flattened_mut(), place)?;
            let value = read(&row.map(|[_, green, ..]| green));
            let new = value.filter(|value| changes.last().is_none_or(|(last, _)| last != value));
            changes.extend(new.map(|value| (value, Instant::now())));
            std::thread::sleep(Duration::from_millis(1));
        }
        // The first was on the screen before anyone looked.
        Ok(changes.into_iter().skip(1).collect())
    }
}
