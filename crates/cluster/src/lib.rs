//! Processes, membership and messages for Cyclorama
