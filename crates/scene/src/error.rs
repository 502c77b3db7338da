//! Why an edit is refused.

use crate::Id;

/// Why edits were refused. None of them has then changed anything.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// It was never added, or it was removed.
    #[error("no node has the id {0}")]
    UnknownId(Id),
    /// An element's id lies beyond its array.
    #[error("{node}: the index {index} is out of range, since there are {count} {of}")]
    #[non_exhaustive]
    OutOfRange {
        /// The node's kind, name and id.
        node: String,
        /// The element's id.
        index: u32,
        /// How many there are.
        count: usize,
        /// What the array holds.
        of: String,
    },
    /// A node takes its data from a kind of node that is not above it.
    #[error("{node} needs a \"{needs}\" node among its ancestors")]
    #[non_exhaustive]
    MissingAncestor {
        /// The node's kind, name and id.
        node: String,
        /// The kind that it lacks.
        needs: &'static str,
    },
    /// Anything else.
    #[error("{node}: {problem}")]
    #[non_exhaustive]
    Invalid {
        /// The node's kind, name and id.
        node: String,
        /// What is wrong.
        problem: String,
    },
}
