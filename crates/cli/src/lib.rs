//! The cyclorama command
