//! Why a show cannot start or go on.

/// Any error. Its message is shown to the user as it is, so it should name the cause and the remedy.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ShowError {
    #[error("node \"{node}\" is on the host \"{host}\"; give --cluster DIR, or try the site here with --local N")]
    OtherHost { node: String, host: String },
    #[error("interrupted after {0} frames")]
    Interrupted(u64),
}
