//! Pieces of pictures for Cyclorama
