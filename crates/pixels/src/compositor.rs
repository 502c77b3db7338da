//! Sort-last compositing: folding the layers of several data ranges into one, from front to back.

use std::ops::Range;
use std::sync::Arc;

use crate::layer::{Layer, OpaqueLayer, Run, merge};
use crate::operator::Compositing;

/// One layer as the strips in which it arrived, from top to bottom.
pub type Strips = Vec<Arc<Layer>>;

/// Combines the pixels `span` of `layers`, which are given from front to back.
pub fn combine(compositing: &Compositing, layers: &[Strips], span: Range<u32>) -> Layer {
    let mut combined = Layer::with_capacity(most_pixels(layers, &span)).with_background(background(layers));
    fold(compositing, layers, span, |run| combined.push(run));
    combined
}

/// As [`combine`] for the last round, whose result has no depth or alpha.
pub fn finish(compositing: &Compositing, layers: &[Strips], span: Range<u32>) -> OpaqueLayer {
    let mut finished = OpaqueLayer::with_capacity(most_pixels(layers, &span)).with_background(background(layers));
    // Pixels are finished while they are still in the processor's cache.
    fold(compositing, layers, span, finished.finisher(compositing.is_translucent()));
    finished
}

/// The background of several ranges. One with nothing to draw names none, and so has black.
pub fn background_of(ranges: impl IntoIterator<Item = [f32; 3]>) -> [f32; 3] {
    ranges.into_iter().find(|&color| color != [0.0; 3]).unwrap_or_default()
}

fn background(layers: &[Strips]) -> [f32; 3] {
    background_of(layers.iter().flatten().map(|strip| strip.background()))
}

fn most_pixels(layers: &[Strips], span: &Range<u32>) -> usize {
    layers.iter().flatten().map(|strip| strip.len()).sum::<usize>().min(span.len())
}

fn fold(compositing: &Compositing, layers: &[Strips], span: Range<u32>, output: impl FnMut(Run<'_, 8>)) {
    let runs = |index: usize| layers[index].iter().flat_map(|strip| strip.runs(span.clone()));
    match layers.len() {
        1 => runs(0).for_each(output),
        2 => merge(compositing, runs(0), runs(1), output),
        count => {
            let capacity = most_pixels(layers, &span);
            let mut front = Layer::with_capacity(capacity);
            merge(compositing, runs(0), runs(1), |run| front.push(run));
            for back in 2..count - 1 {
                let mut both = Layer::with_capacity(capacity);
                merge(compositing, front.runs(span.clone()), runs(back), |run| both.push(run));
                front = both;
            }
            merge(compositing, front.runs(span.clone()), runs(count - 1), output);
        }
    }
}
