//! The environment variables of the processes that daemons and coordinators start.

use std::process::Command;

/// Holds the name of the host, in the processes that a daemon starts.
pub(crate) const HOST_VARIABLE: &str = "CYCLORAMA_HOST";
/// Holds the folder in which the host keeps the files that it was sent, in the nodes that a daemon starts.
pub(crate) const FILES_VARIABLE: &str = "CYCLORAMA_FILES";

/// The name of this host, in a node that a daemon started. `None` in a node that shares the coordinator's files.
pub fn daemon_host() -> Option<String> {
    std::env::var(HOST_VARIABLE).ok().filter(|_| std::env::var_os(FILES_VARIABLE).is_some())
}

/// Makes the command's windows open on that X screen or Wayland socket. Each variable removes the other, because
/// windows open on Wayland wherever it is named.
pub(crate) fn set_desktop(command: &mut Command, desktop: Option<&str>) {
    match desktop {
        Some(screen) if screen.contains(':') => command.env("DISPLAY", screen).env_remove("WAYLAND_DISPLAY"),
        Some(socket) => command.env("WAYLAND_DISPLAY", socket).env_remove("DISPLAY"),
        None => command,
    };
}
