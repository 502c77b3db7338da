//! A sound card that no one hears, and whose sound can be recorded.

use std::ffi::OsString;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Process;

/// A running PulseAudio, which has one sink and takes no connection from the network. ALSA's device `pulse` leads to it.
pub struct SoundServer {
    socket: PathBuf,
    channels: u32,
    _process: Process,
    _folder: tempfile::TempDir,
}

impl SoundServer {
    /// The samples in a second of each channel.
    pub const RATE: u32 = 48_000;

    /// Starts one with stereo, or with 5.1 if `channels` is 6.
    pub fn start(channels: u32) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let socket = folder.path().join("socket");
        let mut command = Command::new("pulseaudio");
        command.args(["-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"]);
        command.arg(format!("--load=module-native-protocol-unix auth-anonymous=1 socket={}", socket.display()));
        let map = Self::channel_map(channels);
        command
            .arg(format!("--load=module-null-sink norewinds=1 rate={} format=float32le channel_map={map}", Self::RATE));
        command.env("HOME", folder.path()).env("XDG_RUNTIME_DIR", folder.path()).stderr(Stdio::null());
        let mut process = Process(command.spawn()?);
        let begun = Instant::now();
        while UnixStream::connect(&socket).is_err() {
            if process.0.try_wait()?.is_some() || begun.elapsed() > Duration::from_secs(60) {
                return Err(io::Error::other("PulseAudio does not start"));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(Self { socket, channels, _process: process, _folder: folder })
    }

    /// In FFmpeg's order.
    fn channel_map(channels: u32) -> String {
        ["front-left", "front-right", "front-center", "lfe", "rear-left", "rear-right"][..channels as usize].join(",")
    }

    /// The variable that leads a process to it.
    pub fn environment(&self) -> (&'static str, OsString) {
        ("PULSE_SERVER", self.socket.clone().into())
    }

    /// Begins to write what is played to the process's output, as floats whose channels are interleaved.
    pub fn record(&self, output: impl Into<Stdio>) -> io::Result<Process> {
        let mut command = Command::new("parec");
        command.args(["--device=null.monitor", "--format=float32le", "--latency-msec=5", "--raw"]);
        command.arg(format!("--rate={}", Self::RATE)).arg(format!("--channels={}", self.channels));
        command.arg(format!("--channel-map={}", Self::channel_map(self.channels)));
        Ok(Process(command.envs([self.environment()]).stdout(output).spawn()?))
    }
}
