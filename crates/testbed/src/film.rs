//! Films for tests, which FFmpeg makes. A *counter* has each frame's number burnt in, as stripes that repeat across it.

use std::path::Path;
use std::process::Command;

/// The pixels after which a counter's stripes repeat.
pub const CELL_PX: u32 = 128;
/// The stripes in that width. The lowest bit comes first, and the last two are always black and white.
const STRIPES: u32 = 16;

/// Runs `ffmpeg` in a folder, and returns its output. `arguments` are split at spaces.
#[track_caller]
pub fn ffmpeg(folder: &Path, arguments: &str) -> Vec<u8> {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-v", "error", "-y"]).args(arguments.split_whitespace()).current_dir(folder);
    let output = command.output().expect("FFmpeg is installed, as \"cargo xtask test\" sees to");
    assert!(output.status.success(), "ffmpeg {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// FFmpeg's arguments for a counter as its input. `rate` is as in `25` or `30000/1001`.
pub fn counter([width, height]: [u32; 2], rate: &str, frames: u64) -> String {
    let stripes = width * STRIPES / CELL_PX;
    let bits = format!("geq=255*gt(bitand(N+32768\\,pow(2\\,mod(X\\,{STRIPES})))\\,0)");
    let source = format!("color=size={stripes}x2:rate={rate},trim=end_frame={frames},format=gray");
    format!("-f lavfi -i {source},{bits},scale={width}:{height}:flags=neighbor,setsar=1,format=yuv420p")
}

/// The number that one cell of a counter shows, if it shows one. `brightness` is given a share of the cell's width.
pub fn number(brightness: impl Fn(f64) -> u8) -> Option<u64> {
    let bit = |stripe: u32| match brightness((f64::from(stripe) + 0.5) / f64::from(STRIPES)) {
        0..64 => Some(0),
        192.. => Some(1 << stripe),
        _ => None,
    };
    let bits = (0..STRIPES).map(bit).sum::<Option<u64>>()?;
    (bits >> 14 == 0b10).then_some(bits & 0x3fff)
}

/// The `ffmpeg` processes that these processes have started, and that have not ended.
pub fn decoders_of(parents: &[u32]) -> Vec<u32> {
    let is_decoder = |pid: &u32| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        let fields = Vec::from_iter(stat.split(' ').take(4));
        matches!(fields[..], [_, "(ffmpeg)", state, parent] if state != "Z" && parents.iter().any(|of| of.to_string() == parent))
    };
    let pids = std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(is_decoder).collect()
}

/// Whether a process is still running.
pub fn is_running(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
