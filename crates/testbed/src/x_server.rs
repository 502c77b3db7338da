//! An X server that no one sees.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Process, signal};

/// A running Xvfb, which has no window manager and takes no connection from the network.
pub struct XServer {
    /// The value of `DISPLAY` that leads to it.
    pub display: String,
    process: Process,
}

impl XServer {
    /// The file of [`Self::with_framebuffer`]. It ends with the screen's rows, in which a pixel is blue, green, red and a spare byte.
    pub const FRAMEBUFFER: &str = "Xvfb_screen0";

    /// Starts one whose screen has that many pixels.
    pub fn start(size: [u32; 2]) -> io::Result<Self> {
        Self::spawn(&mut Command::new("Xvfb"), size)
    }

    /// Starts one that keeps its screen in a file in that folder.
    pub fn with_framebuffer(size: [u32; 2], folder: &Path) -> io::Result<Self> {
        Self::spawn(Command::new("Xvfb").arg("-fbdir").arg(folder), size)
    }

    fn spawn(command: &mut Command, [width, height]: [u32; 2]) -> io::Result<Self> {
        command.args("-displayfd 1 -nolisten tcp -noreset -screen 0".split(' ')).arg(format!("{width}x{height}x24"));
        let cannot_start = |error| io::Error::other(format!("cannot start Xvfb: {error}"));
        let mut process = Process(command.stdout(Stdio::piped()).spawn().map_err(cannot_start)?);
        let mut number = String::new();
        BufReader::new(process.0.stdout.take().expect("it is piped")).read_line(&mut number)?;
        if number.is_empty() {
            return Err(io::Error::other("Xvfb ended at once"));
        }
        Ok(Self { display: format!(":{}", number.trim()), process })
    }
}

impl Drop for XServer {
    /// A server that is killed outright leaves its socket behind.
    fn drop(&mut self) {
        signal("TERM", &[self.process.0.id()]);
        self.process.0.wait().ok();
    }
}
