//! A Wine prefix and an X server of our own.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cyclorama_testbed::XServer;

pub struct Wine {
    prefix: PathBuf,
    server: XServer,
}

impl Wine {
    pub fn start(work: &Path) -> Result<Self> {
        // Once Debian's 32-bit loader is installed it starts every program, and fails in a prefix that was made without it.
        let prefix = work.join(if Path::new("/usr/lib/wine/wine").exists() { "wine-both" } else { "wine-64" });
        Ok(Self { prefix, server: XServer::start([1280, 960])? })
    }

    /// Runs `program` in `folder`, with the d3d9.dll that lies there, for a quarter of an hour at most.
    ///
    /// Wine gives each device a command thread, which spins while it waits: twenty starve a machine with few cores. But
    /// without them Wine can hang when several devices are used by two threads, so a `threaded` program keeps them.
    pub fn run(&self, folder: &Path, program: &str, arguments: &[&str], threaded: bool) -> Result<()> {
        let mut command = self.command("timeout");
        command.env("WINE_D3D_CONFIG", format!("csmt={}", u8::from(threaded)));
        crate::run(command.args(["--foreground", "900", "wine", program]).args(arguments).current_dir(folder))
            .with_context(|| format!("{program} failed; its pictures and log are in {}", folder.display()))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("WINEPREFIX", &self.prefix).env("DISPLAY", &self.server.display).env_remove("WAYLAND_DISPLAY");
        // Wine would offer to fetch .NET and a browser, make menu entries, and prefer its own d3d9.dll.
        command.env("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;d3d9=n,b");
        command.env("LP_NUM_THREADS", "0").env("WINEDEBUG", "-all");
        command
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        let _ = self.command("wineserver").arg("-k").status();
    }
}
