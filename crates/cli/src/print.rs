//! What commands say on the terminal.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cyclorama::Error;

/// Prints a result. A reader that has seen enough, such as `head`, is no failure.
pub fn print(result: impl std::fmt::Display) -> Result<(), Error> {
    match writeln!(io::stdout(), "{result}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot print the result: {error}").into()),
        _ => Ok(()),
    }
}

/// Logs what a reader had to say about the file at `path`.
pub fn log_warnings(path: &Path, warnings: &[String]) {
    for warning in warnings {
        tracing::warn!("{}: {warning}", path.display());
    }
}
