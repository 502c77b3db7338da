//! Site files and projections for Cyclorama
