//! Fades. The owner of a view keeps its last picture before a cut, and lays that over the pictures that follow.
//!
//! So only one scene is drawn at a time, and a fade has the same bytes however the drawing is divided.

use std::collections::HashMap;

use cyclorama_gpu::{Gpu, Picture};
use cyclorama_output::{Blitter, Overlay};
use cyclorama_site::PixelRect;

use crate::protocol::Fade;

/// The pictures that are fading out, by their views. A node that has joined since the cut has none.
#[derive(Default)]
pub(super) struct KeptViews(HashMap<usize, Picture>);

impl KeptViews {
    /// Records a frame's fade on the finished picture of a view.
    pub fn record(
        &mut self,
        gpu: &Gpu,
        blitter: &Blitter,
        encoder: &mut wgpu::CommandEncoder,
        fade: Fade,
        view: usize,
        picture: &Picture,
    ) {
        let whole = PixelRect::whole(picture.size());
        if fade.kept_share == 0.0 {
            self.0.remove(&view);
        } else if let Some(kept) = self.0.get(&view) {
            blitter.blit(encoder, picture.view(), &[(whole, Overlay::Translucent(kept, fade.kept_share))]);
        }
        if fade.keeps_views {
            let kept = Picture::new(gpu, picture.size());
            blitter.blit(encoder, kept.view(), &[(whole, Overlay::Picture(picture))]);
            self.0.insert(view, kept);
        }
    }
}
