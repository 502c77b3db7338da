//! The `cyclorama` binary as users run it: real processes, real sockets and the real renderer.

mod applications;
mod console;
mod display_clock;
mod errors;
mod failure;
mod fidelity;
mod graph;
mod hosts;
mod imports;
mod manual;
mod models;
mod operators;
mod outputs;
mod pictures;
mod pieces;
mod projectors;
mod rooms;
mod selftest;
mod sites;
mod splits;
mod steady;
mod streams;
mod support;
mod tools;
mod volumes;
mod windows;
