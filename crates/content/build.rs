//! Turns the crate's shaders into WGSL.

fn main() {
    cyclorama_shaders::link_all();
}
