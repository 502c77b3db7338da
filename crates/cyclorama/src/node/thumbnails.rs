//! Small pictures of a node's displays, for the console. The GPU shrinks them once their frame is composed, and a
//! thread of their own encodes and sends them, so that no frame waits for one.

use std::collections::HashMap;

use cyclorama_cluster::Uplink;
use cyclorama_render::{Blitter, COLOR_FORMAT, Gpu, Overlay, Picture, Readback};
use cyclorama_site::{PixelRect, Site};
use glam::UVec2;
use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;

use crate::Error;
use crate::protocol::{Auxiliary, FromNode};

/// Of all of a site's thumbnails together.
const PIXELS: f64 = 250_000.0;
const QUALITY: u8 = 80;

pub(super) struct Thumbnails {
    gpu: Gpu,
    blitter: Blitter,
    /// By display: ever smaller pictures, of which the last is the thumbnail.
    steps: HashMap<usize, Vec<Picture>>,
    scale: f64,
    to_send: flume::Sender<(usize, Readback)>,
}

impl Thumbnails {
    pub fn new(gpu: &Gpu, site: &Site, uplink: Uplink) -> Self {
        let (to_send, finished) = flume::bounded::<(usize, Readback)>(site.displays.len());
        std::thread::spawn(move || {
            let mut sent = HashMap::new();
            for (display, pixels) in finished {
                if let Err(error) = send(display, &pixels, &mut sent, &uplink) {
                    tracing::debug!("no thumbnail: {error}");
                }
            }
        });
        let all: f64 = site.displays.iter().map(|display| display.size.as_dvec2().element_product()).sum();
        let (blitter, scale) = (Blitter::new(gpu, COLOR_FORMAT), (PIXELS / all).sqrt().min(1.0));
        Self { gpu: gpu.clone(), blitter, steps: HashMap::new(), scale, to_send }
    }

    /// Returns the thumbnail, and what records its making.
    pub fn shrink(&mut self, display: usize, picture: &Picture) -> (Picture, impl FnOnce(&mut wgpu::CommandEncoder)) {
        let steps = &*self.steps.entry(display).or_insert_with(|| {
            let size = (picture.size().as_dvec2() * self.scale).round().as_uvec2().max(UVec2::ONE);
            // Each halving averages four pixels, so that thin lines do not vanish. In software each costs milliseconds.
            let halvings = ((-self.scale.log2()).round() as u32).saturating_sub(1);
            let halvings = halvings.min(if self.gpu.is_software() { 1 } else { 3 });
            (0..=halvings).rev().map(|step| Picture::new(&self.gpu, size << step)).collect()
        });
        let blitter = &self.blitter;
        (steps[steps.len() - 1].clone(), move |encoder: &mut wgpu::CommandEncoder| {
            for (from, to) in [picture].into_iter().chain(steps).zip(steps) {
                blitter.blit(encoder, to.view(), &[(PixelRect::whole(to.size()), Overlay::Picture(from))]);
            }
        })
    }

    /// It is dropped if earlier ones still wait.
    pub fn send(&self, display: usize, pixels: Readback) {
        self.to_send.try_send((display, pixels)).ok();
    }
}

fn send(display: usize, pixels: &Readback, sent: &mut HashMap<usize, Vec<u8>>, uplink: &Uplink) -> Result<(), Error> {
    let (rgb, PixelRect { width, height, .. }, mut jpeg) = (pixels.to_rgb()?, pixels.rect(), Vec::new());
    if sent.get(&display) != Some(&rgb) {
        JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode(&rgb, width, height, ExtendedColorType::Rgb8)?;
        uplink.send(&FromNode::Auxiliary(Auxiliary::Thumbnail { display, jpeg: jpeg.into() }))?;
        sent.insert(display, rgb);
    }
    Ok(())
}
