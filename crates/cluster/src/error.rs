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
    /// A cluster's folder cannot serve.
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
        /// Who, and where.
        peer: String,
        /// Why, and the remedy.
        cause: String,
    },
    /// Another process answers, but one side does not accept the other's credentials.
    #[error("cannot connect to {peer}: {cause}")]
    Untrusted {
        /// Who, and where.
        peer: String,
        /// Why, and the remedy.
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

pub(crate) fn cannot(doing: impl Into<String>) -> impl FnOnce(std::io::Error) -> ClusterError {
    |cause| ClusterError::System { doing: doing.into(), cause }
}

/// Warns of a lasting trouble once, and again when it changes.
#[derive(Default)]
pub(crate) struct Trouble(Option<String>);

impl Trouble {
    pub fn is_news(&mut self, trouble: &str) -> bool {
        self.0.replace(trouble.to_owned()).is_none_or(|before| before != trouble)
    }

    /// Returns whether there was any.
    pub fn end(&mut self) -> bool {
        self.0.take().is_some()
    }
}

#[cfg(test)]
mod tests {
    use crate::link::{Door, Endpoint, Lease};

    #[test]
    fn an_error_of_the_engine_keeps_its_cause_and_names_no_source_file() {
        let folder = tempfile::tempdir().unwrap();
        let socket = Endpoint::Unix(format!("{}/absent/socket", folder.path().display()));
        let opened = Door::open::<()>(&[socket], "word", Lease::Control, None, |_, _| ());
        let message = opened.err().unwrap().to_string();
        assert!(
            message.contains("absent/socket") && !message.contains(".rs") && !message.contains("os error"),
            "{message}"
        );
    }
}
