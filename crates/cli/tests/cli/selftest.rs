//! `cyclorama selftest`.
