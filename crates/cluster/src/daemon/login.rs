//! Finding the desktop of a login that began after the daemon did.
//!
//! Many desktops never tell systemd that they have started, so the daemon's unit cannot wait for one. They do give
//! systemd their variables, and the daemon asks for those whenever it starts a process.

use std::process::{Command, Stdio};

const DESKTOP_VARIABLES: [&str; 5] =
    ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE"];

/// Whose desktop the daemon's processes get.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    /// The desktop of the daemon's own environment.
    Inherited,
    /// The desktop that the user's systemd knows of when each process starts.
    Current,
}

impl Login {
    /// Where systemd cannot be asked, the command keeps the daemon's own environment.
    pub(super) fn apply(self, command: &mut Command) {
        if self == Self::Inherited {
            return;
        }
        let asked = Command::new("systemctl").args(["--user", "show-environment"]).stdin(Stdio::null()).output();
        let Some(output) = asked.ok().filter(|output| output.status.success()) else {
            return tracing::warn!("cannot ask systemd for this user's desktop; try systemctl --user show-environment");
        };
        let listing = cyclorama_files::text(&output.stdout);
        for name in DESKTOP_VARIABLES {
            match listing.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')) {
                Some(value) => command.env(name, unquoted(value)),
                None => command.env_remove(name),
            };
        }
    }
}

/// systemctl writes a value that holds a space or a shell's special character as `$'...'`.
fn unquoted(value: &str) -> String {
    match value.strip_prefix("$'").and_then(|value| value.strip_suffix('\'')) {
        Some(quoted) => quoted.replace("\\'", "'").replace("\\\\", "\\"),
        None => value.to_owned(),
    }
}
