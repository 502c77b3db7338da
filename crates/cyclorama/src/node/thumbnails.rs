//! Small pictures of a node's displays, for the console. The GPU shrinks them once their frame is composed, and a
//! thread of their own encodes and sends them, so that no frame waits for one.

use std::collections::HashMap;

use cyclorama_cluster::Uplink;
use cyclorama_gpu::{COLOR_FORMAT, Gpu, Picture, Readback};
use cyclorama_output::{Blitter, Overlay};
use cyclorama_site::{PixelRect, Site};
use glam::UVec2;
use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;

use crate::Error;
use crate::protocol::{Auxiliary, FromNode};

/// How many pixels all of a site's thumbnails have together.
const TOTAL_PIXELS: f64 = 250_000.0;
const JPEG_QUALITY: u8 = 80;

pub(super) struct Thumbnails {
    gpu: Gpu,
    blitter: Blitter,
    /// Each display has a chain of ever smaller pictures, of which the last is its thumbnail.
    chains: HashMap<usize, Vec<Picture>>,
    /// A thumbnail's width over its display's.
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
        let site_pixels: f64 = site.displays.iter().map(|display| display.size.as_dvec2().element_product()).sum();
        Self {
            gpu: gpu.clone(),
            blitter: Blitter::new(gpu, COLOR_FORMAT),
            chains: HashMap::new(),
            scale: (TOTAL_PIXELS / site_pixels).sqrt().min(1.0),
            to_send,
        }
    }

    /// Returns the thumbnail, and a function that records the commands which make it.
    pub fn shrink(&mut self, display: usize, picture: &Picture) -> (Picture, impl FnOnce(&mut wgpu::CommandEncoder)) {
        let chain = &*self.chains.entry(display).or_insert_with(|| chain(&self.gpu, picture.size(), self.scale));
        let blitter = &self.blitter;
        let record = move |encoder: &mut wgpu::CommandEncoder| {
            let mut larger = picture;
            for smaller in chain {
                let whole = PixelRect::whole(smaller.size());
                blitter.blit(encoder, smaller.view(), &[(whole, Overlay::Picture(larger))]);
                larger = smaller;
            }
        };
        (chain[chain.len() - 1].clone(), record)
    }

    /// A thumbnail is dropped if earlier ones still wait to be sent.
    pub fn send(&self, display: usize, pixels: Readback) {
        self.to_send.try_send((display, pixels)).ok();
    }
}

/// Each halving averages four pixels, so that thin lines do not vanish. In software each costs milliseconds.
fn chain(gpu: &Gpu, display_size: UVec2, scale: f64) -> Vec<Picture> {
    let thumbnail_size = (display_size.as_dvec2() * scale).round().as_uvec2().max(UVec2::ONE);
    let max_halvings = if gpu.is_software() { 1 } else { 3 };
    let halvings = ((-scale.log2()).round() as u32).saturating_sub(1).min(max_halvings);
    (0..=halvings).rev().map(|level| Picture::new(gpu, thumbnail_size << level)).collect()
}

/// Sends a display's thumbnail, unless it equals the last one that was `sent`.
fn send(display: usize, pixels: &Readback, sent: &mut HashMap<usize, Vec<u8>>, uplink: &Uplink) -> Result<(), Error> {
    let rgb = pixels.to_rgb()?;
    if sent.get(&display) == Some(&rgb) {
        return Ok(());
    }
    let PixelRect { width, height, .. } = pixels.rect();
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode(&rgb, width, height, ExtendedColorType::Rgb8)?;
    uplink.send(&FromNode::Auxiliary(Auxiliary::Thumbnail { display, jpeg: jpeg.into() }))?;
    sent.insert(display, rgb);
    Ok(())
}
