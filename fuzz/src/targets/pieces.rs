//! Pieces and layers as they arrive from another node.

use std::sync::Arc;

use cyclorama_pixels::{Blend, Compositing, Layer, Nearest, OpaqueLayer, Rows, RowsMut, finish, pack, unpack};

const WIDTH: u32 = 12;
const HEIGHT: u32 = 6;
const SPAN: std::ops::Range<u32> = 0..WIDTH * HEIGHT;

fn own_layer() -> Layer {
    Layer::of_rows(rows(&picture(), 8), [0, 0], WIDTH)
}

/// With gaps, and room for pixels of eight bytes.
fn picture() -> Vec<u8> {
    (0..WIDTH * HEIGHT * 8).map(|at| if at / 40 % 3 == 1 { 60 } else { 0 }).collect()
}

fn rows(bytes: &[u8], pixel_bytes: usize) -> Rows<'_> {
    Rows { bytes, stride: WIDTH as usize * pixel_bytes, width: WIDTH, height: HEIGHT }
}

pub fn read(input: &[u8]) {
    let mut pixels = vec![[0; 4]; SPAN.len()];
    if unpack(input, RowsMut::tight(&mut pixels, WIDTH)).is_ok() {
        assert!(pixels.iter().all(|pixel| pixel[3] == 255));
    }
    let mut finished = Vec::from_iter(OpaqueLayer::from_bytes(input.to_vec(), SPAN));
    if let Ok(received) = Layer::from_bytes(input.to_vec(), SPAN) {
        let layers = [own_layer(), received].map(|layer| vec![Arc::new(layer)]);
        for compositing in [Compositing::by(Nearest), Compositing::by(Blend::Over)] {
            finished.push(finish(&compositing, &layers, SPAN));
        }
    }
    for layer in finished {
        layer.expand(SPAN.start, RowsMut::tight(&mut pixels, WIDTH));
    }
}

pub fn packed() -> Vec<Vec<u8>> {
    let finished = finish(&Compositing::by(Nearest), &[vec![Arc::new(own_layer())]], SPAN);
    let regions = [false, true].map(|compress| pack(rows(&picture(), 4), compress).bytes);
    [own_layer().into_bytes(), finished.into_bytes()].into_iter().chain(regions).collect()
}
