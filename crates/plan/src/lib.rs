//! Load balancers and frame plans for Cyclorama
