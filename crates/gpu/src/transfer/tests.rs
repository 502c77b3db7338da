use std::sync::{Arc, LazyLock, mpsc};

use cyclorama_pixels::{Blend, BuiltIn, Compositing, Nearest, Solid, Translucent};

use super::*;
use crate::painter::{Finished, Painter};

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open(None, 0).unwrap());

/// One node's part of the GPU.
struct Node {
    transfers: Transfers,
    painter: Painter<()>,
    finished: mpsc::Receiver<Result<Finished<()>, GpuError>>,
}

impl Node {
    fn new(may_import: bool) -> Self {
        let (sender, finished) = mpsc::channel();
        let mut transfers = Transfers::new(&GPU);
        transfers.ring.may_import = may_import;
        Self { transfers, painter: Painter::new(&GPU, 1, move |done| drop(sender.send(done))), finished }
    }

    fn run<T>(&mut self, record: impl FnOnce(&mut Transfers, &mut Recording) -> T) -> T {
        let mut recording = self.painter.begin();
        let outcome = record(&mut self.transfers, &mut recording);
        self.painter.submit(recording.finish(), ());
        self.finished.recv().unwrap().unwrap();
        outcome
    }

    fn image<const N: usize>(&mut self, layout: Layout, pixel: impl Fn(u32, u32) -> [u8; N]) -> Image {
        let rect = layout.rect;
        let fill = |mut rows: RowsMut<'_>| {
            for y in 0..rect.height {
                (0..).zip(rows.row(y)).for_each(|(x, to)| *to = pixel(rect.x + x, rect.y + y));
            }
        };
        self.transfers.write(layout, 0, fill).unwrap().0
    }

    /// The image's rows without their padding.
    fn bytes(&mut self, image: Image) -> Vec<u8> {
        let image = self.run(|transfers, recording| transfers.share(recording, image, 0).unwrap());
        let rows = image.rows(&image.planes[0]);
        let row_bytes = (rows.width * image.layout.format.pixel_bytes()) as usize;
        rows.bytes.chunks(rows.stride).flat_map(|row| &row[..row_bytes]).copied().collect()
    }

    /// The size of the image's stream, after checking that the image comes back from it.
    fn round_trip(&mut self, image: Image) -> usize {
        let stream = self.run(|transfers, recording| transfers.compress(recording, &image)).to_bytes(0).unwrap();
        let back = self.run(|transfers, recording| transfers.decompress(recording, image.layout, &stream).unwrap());
        assert!(self.bytes(back) == self.bytes(image.clone()), "{:?}", image.layout);
        stream.len()
    }
}

fn noise(x: u32, y: u32) -> u64 {
    let mixed = (u64::from(x) << 32 | u64::from(y)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(23)
}

#[test]
fn compression_loses_nothing_at_any_size_or_width_of_bits() {
    for (may_import, rect) in
        [(true, [3, 5, 131, 70]), (false, [0, 0, 64, 64]), (true, [9, 9, 1, 1]), (true, [0, 0, 7, 200])]
    {
        let mut node = Node::new(may_import);
        // Each block keeps other bits of its noise.
        let pixel = |x, y| (noise(x, y) & (noise(x / 8, y / 8 + 999) | u64::from(x < 16).wrapping_neg())).to_le_bytes();
        for format in [Format::Solid, Format::Translucent] {
            let image = node.image(Layout::whole(format, rect.into()), pixel);
            node.round_trip(image);
        }
        let image = node.image(Layout::whole(Format::Color, rect.into()), |x, y| {
            (noise(x, y) as u32 >> (x / 8 % 32)).to_le_bytes()
        });
        node.round_trip(image);
    }
}

#[test]
fn a_background_is_cropped_away_and_shading_shrinks() {
    let mut node = Node::new(true);
    let layout = Layout::whole(Format::Color, [0, 0, 640, 320].into());
    let background = node.image(layout, |_, _| [9, 20, 30, 255]);
    assert_eq!(node.round_trip(background), 4 + 50 * 8);
    let spot = node.image(layout, |x, y| [9, 20, 30 + u8::from([x, y] == [639, 100]), 255]);
    assert_eq!(node.round_trip(spot), 4 + 50 * 8 + 64 * 8 + 8);
    let shaded =
        node.image(layout, |x, y| [(x + y) / 4, (x + y) / 4 + 5, (x + y) / 4, 255].map(|channel| channel as u8));
    assert!(node.round_trip(shaded) < 640 * 320 * 4 / 8);
}

#[test]
fn a_damaged_stream_is_refused_or_harmless() {
    let mut node = Node::new(true);
    let layout = Layout::whole(Format::Color, [0, 0, 70, 9].into());
    let image = node.image(layout, |x, y| (noise(x, y) as u32 & 0x0303).to_le_bytes());
    let intact = node.run(|transfers, recording| transfers.compress(recording, &image)).to_bytes(0).unwrap();
    let mut refused = 0;
    for stream in cyclorama_testbed::damaged(&intact).take(300) {
        refused +=
            u32::from(node.run(|transfers, recording| transfers.decompress(recording, layout, &stream).is_err()));
    }
    assert!((1..300).contains(&refused), "{refused}");
    node.round_trip(image);
}

#[test]
fn a_peer_shows_what_a_node_has_left_in_its_ring_whether_or_not_their_drivers_import_it() {
    for (sender_imports, receiver_imports) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut sender = Node::new(sender_imports);
        let mut receiver = Node::new(receiver_imports);
        let size = glam::UVec2::new(100, 40);
        let pixel = |x, y| (noise(x, y) as u32).to_le_bytes();
        let picture = Picture::new(&GPU, size);
        let whole = sender.image(Layout::whole(Format::Color, PixelRect::whole(size)), pixel);
        sender.run(|transfers, recording| transfers.show(recording, &whole, &picture));

        let band = PixelRect::from([7, 11, 70, 20]);
        let drawn = Drawn::of_picture(&picture, band);
        let sent = sender.run(|transfers, recording| transfers.read(recording, &drawn, None, band, Place::Ring(0)));
        let mut rings = PeerRings::new(&GPU);
        rings.may_import = receiver_imports;
        let received = Image::from_shared(&sent.unwrap().to_shared(), &mut rings).unwrap();
        let view = Picture::new(&GPU, size);
        receiver.run(|transfers, recording| transfers.show(recording, &received, &view));

        let mut recording = receiver.painter.begin();
        let shown = receiver.painter.read_picture(&mut recording, &view);
        receiver.painter.submit(recording.finish(), ());
        receiver.finished.recv().unwrap().unwrap();
        let expected = |x, y| if band.contains([x, y, 1, 1].into()) { pixel(x, y) } else { [0; 4] };
        let is_right = |rows: cyclorama_pixels::Rows<'_>| {
            (0..40).all(|y| (0..100).all(|x| rows.row(y)[x as usize] == expected(x, y)))
        };
        assert!(shown.with_rows(is_right).unwrap(), "{sender_imports} {receiver_imports}");
    }
}

#[test]
fn a_ring_keeps_the_frames_in_flight_apart_and_stops_growing() {
    let mut ring = Ring::new(&GPU);
    let mut in_flight: Vec<(u64, Slot)> = Vec::new();
    let mut segments = std::collections::HashSet::new();
    for frame in 0..200 {
        for part in 0..3 {
            let slot = ring.allocate(frame, 1 + noise(frame as u32, part) % (7 << 20)).unwrap();
            let overlaps = |other: &Slot| {
                Arc::ptr_eq(&other.segment, &slot.segment)
                    && other.range.start < slot.range.end
                    && slot.range.start < other.range.end
            };
            assert!(!in_flight.iter().any(|(_, other)| overlaps(other)));
            segments.insert(slot.segment.name());
            in_flight.push((frame, slot));
        }
        if let Some(released) = frame.checked_sub(1) {
            ring.retire(released);
            in_flight.retain(|(of, _)| *of > released);
        }
    }
    assert!(segments.len() <= 4, "{}", segments.len());
}

#[test]
fn the_gpu_composites_as_the_processor_does() {
    use Blend::*;
    let blends = [Clear, Front, Back, Over, BackOver, In, BackIn, Out, BackOut, Atop, BackAtop, Xor, Add, Min, Max];
    let tile = PixelRect::from([10, 20, 90, 40]);
    let region = PixelRect::from([10, 25, 90, 30]);
    for (index, compositing) in [Compositing::by(Nearest)].into_iter().chain(blends.map(Compositing::by)).enumerate() {
        let mut node = Node::new(index % 2 == 0);
        let operator = BuiltIn::of(&compositing).unwrap();
        let format = if operator == BuiltIn::Nearest { Format::Solid } else { Format::Translucent };
        // Each range has two strips and covers another part of them. One strip is empty.
        let mut layer = |range: u32, covered: [u32; 4]| {
            let pixel = |x, y| {
                let [red, green, blue, alpha, depth, ..] = noise(x + 1000 * range, y).to_le_bytes();
                let opacity = f32::from(alpha.max(1)) / 255.0;
                match format {
                    _ if depth % 4 == 0 => [0; 8],
                    Format::Solid => bytemuck::cast(Solid::new([red, green, blue, 255], f32::from(depth % 4) / 4.0)),
                    _ => bytemuck::cast(Translucent::new(
                        [red, green, blue, 255].map(|part| f32::from(part) / 255.0 * opacity),
                    )),
                }
            };
            let layout = Layout { format, region: tile, rect: covered.into(), background: [0.1, 0.0, 0.5] };
            let image = node.image(layout, pixel);
            tile.split(1, 38).map(|strip| image.crop(strip)).to_vec()
        };
        let layers = [layer(0, [15, 20, 60, 40]), layer(1, [30, 27, 65, 9]), layer(2, [12, 30, 80, 21])];

        let finished = node.run(|transfers, recording| {
            let combined = transfers.combine(recording, operator, &layers, region);
            transfers.finish(recording, operator, &combined)
        });
        let by_gpu = node.bytes(finished);
        let runs = layers.map(|strips| strips.iter().map(|strip| Arc::new(strip.to_layer(tile))).collect());
        let mut by_processor = vec![[0; 4]; region.area() as usize];
        cyclorama_pixels::finish(&compositing, &runs, 5 * 90..35 * 90)
            .expand(5 * 90, RowsMut::tight(&mut by_processor, 90));
        let worst = std::iter::zip(&by_gpu, by_processor.as_flattened()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
        assert!(worst <= u8::from(format == Format::Translucent), "{operator:?} differs by {worst}");
    }
}
