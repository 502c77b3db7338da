//! Why processes cannot be started or reached, each with its remedy.

use std::path::PathBuf;

use cyclorama_files::without_error_numbers;

/// Why processes cannot be started or reached.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClusterError {
    /// The system refused something.
    #[error("cannot {doing}: {}", without_error_numbers(cause))]
    System {
        /// What was tried.
        doing: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A cluster's folder, or a file in it, cannot be used.
    #[error("{}: {}", path.display(), without_error_numbers(problem))]
    Folder {
        /// The folder, or a file in it.
        path: PathBuf,
        /// What is wrong, and the remedy.
        problem: String,
    },
    /// Another process does not answer. It may do so later.
    #[error("cannot reach {peer}: {}", without_error_numbers(cause))]
    Unreachable {
        /// The process, and its address.
        peer: String,
        /// The cause, and the remedy.
        cause: String,
    },
    /// Another process answers, but one side does not accept the other's credentials.
    #[error("cannot connect to {peer}: {cause}")]
    Untrusted {
        /// The process, and its address.
        peer: String,
        /// The cause, and the remedy.
        cause: String,
    },
    /// A request was understood, and turned down for this reason.
    #[error("{}", without_error_numbers(.0))]
    Refused(String),
    /// Zenoh refused something.
    #[error("the link between processes failed: {0}")]
    Link(String),
    /// A message cannot be written.
    #[error("a message cannot be sent: {0}")]
    Message(String),
    /// A process did not answer in time.
    #[error("{0} did not answer in time")]
    TimedOut(String),
}

impl From<zenoh::Error> for ClusterError {
    fn from(error: zenoh::Error) -> Self {
        Self::Link(without_source_locations(&without_error_numbers(error)))
    }
}

/// Zenoh ends each of an error's causes with ` at FILE.rs:LINE.`
fn without_source_locations(mut message: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = message.split_once(".rs:") {
        plain += before.rsplit_once(" at ").map_or(before, |(cause, _)| cause);
        let after = after.trim_start_matches(|c: char| c.is_ascii_digit());
        message = after.strip_prefix('.').unwrap_or(after);
    }
    plain + message
}

/// Returns a function for `map_err` that says what could not be done.
pub(crate) fn cannot(doing: impl Into<String>) -> impl FnOnce(std::io::Error) -> ClusterError {
    |cause| ClusterError::System { doing: doing.into(), cause }
}

/// The last error of something that is tried again and again, so that a lasting error is reported only once.
#[derive(Default)]
pub(crate) struct LastError(Option<String>);

impl LastError {
    /// Remembers `error`, and returns whether it differs from the error before.
    pub fn replace(&mut self, error: &impl ToString) -> bool {
        let message = error.to_string();
        let is_new = self.0.as_ref() != Some(&message);
        self.0 = Some(message);
        is_new
    }

    pub fn is_set(&self) -> bool {
        self.0.is_some()
    }

    pub fn clear(&mut self) {
        self.0 = None;
    }
}
