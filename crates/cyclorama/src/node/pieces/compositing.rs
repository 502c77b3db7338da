//! One step of compositing, by shaders or by the processor.

use std::sync::Arc;

use cyclorama_gpu::{Format, Image, Layout, Recording};
use cyclorama_pixels::{BuiltIn, DamagedPiece, Layer, Strips};

use super::{FrameOptions, Outgoing, Pieces};
use crate::error::Error;
use crate::node::machine::{Composite, Outlet, Region, Route};
use crate::node::pixels::{Encoding, Pixels};

impl Pieces {
    pub fn composites_by_shaders(&self, options: FrameOptions) -> bool {
        self.shader_operator(options).is_some()
    }

    /// Records the step, and the way of its result to each of its outlets.
    pub fn composite_by_shaders(
        &mut self,
        recording: &mut Recording,
        Composite { layers, region, is_last_round, outlets, .. }: Composite<Pixels>,
        options: FrameOptions,
    ) -> Result<Vec<Outgoing>, Error> {
        let operator = self.shader_operator(options).expect("the caller has asked");
        let mut images = Vec::new();
        for strips in layers {
            let strips = strips.into_iter().map(|strip| self.import(recording, strip, &region));
            images.push(strips.collect::<Result<Vec<Image>, _>>()?);
        }
        let mut result = self.transfers.combine(recording, operator, &images, region.rect());
        if is_last_round {
            result = self.transfers.finish(recording, operator, &result);
        }
        Ok(self.export_to_all(recording, &result, &outlets, options.frame)?)
    }

    /// Does the step, and returns its result for each of its outlets.
    pub fn composite_by_processor(&mut self, step: Composite<Pixels>, frame: u64) -> Result<Vec<Pixels>, Error> {
        if let Some(finished) = self.finish_planes(&step, frame)? {
            return Ok(vec![Pixels::Image(finished)]);
        }
        let Composite { layers, region, is_last_round, outlets, .. } = step;
        let layers_of = |strips: Vec<Pixels>| strips.into_iter().map(|strip| to_layer(strip, &region)).collect();
        let layers: Vec<Strips> = layers.into_iter().map(layers_of).collect::<Result<_, _>>()?;
        let compositing = self.compositing.as_ref().expect("only a sort-last split has layers");
        if !is_last_round {
            let format = if compositing.is_translucent() { Format::Translucent } else { Format::Solid };
            let combined = Arc::new(cyclorama_pixels::combine(compositing, &layers, region.span()));
            return outlets.iter().map(|outlet| self.export_layer(&combined, format, outlet, frame)).collect();
        }

        let finished = cyclorama_pixels::finish(compositing, &layers, region.span());
        if self.leaves_by_link(&outlets) {
            return Ok(vec![Pixels::Encoded(Encoding::Opaque, finished.into_bytes())]);
        }
        let layout = Layout::whole(Format::Color, region.rect());
        let (image, ()) = self.transfers.write(layout, frame, |rows| finished.expand(region.span().start, rows))?;
        Ok(vec![Pixels::Image(image)])
    }

    /// The last round by depth within a host reads the planes where the GPUs have left them, and writes the ring.
    /// `None` for any other step.
    fn finish_planes(&mut self, step: &Composite<Pixels>, frame: u64) -> Result<Option<Image>, Error> {
        let rect = step.region.rect();
        let is_nearest = self.compositing.as_ref().and_then(BuiltIn::of) == Some(BuiltIn::Nearest);
        if !is_nearest || !step.is_last_round || self.leaves_by_link(&step.outlets) {
            return Ok(None);
        }
        let mut images = Vec::new();
        for strip in step.layers.iter().flatten() {
            match strip {
                Pixels::Image(image)
                    if image.layout.format == Format::SolidPlanes && rect.contains(image.layout.region) =>
                {
                    images.push(image);
                }
                _ => return Ok(None),
            }
        }
        let background = cyclorama_pixels::background_of(images.iter().map(|image| image.layout.background));
        let planes: Vec<_> = images.iter().filter_map(|image| image.to_planes(rect)).collect();
        let layout = Layout::whole(Format::Color, rect);
        let (image, ()) =
            self.transfers.write(layout, frame, |rows| cyclorama_pixels::finish_nearest(&planes, background, rows))?;
        Ok(Some(image))
    }

    /// A finished strip has one outlet: the step that shows it.
    fn leaves_by_link(&self, outlets: &[Outlet]) -> bool {
        outlets.iter().any(|outlet| self.possible(outlet.route) == Route::Link)
    }

    fn export_layer(
        &mut self,
        layer: &Arc<Layer>,
        format: Format,
        outlet: &Outlet,
        frame: u64,
    ) -> Result<Pixels, Error> {
        let span = outlet.region.span();
        Ok(match self.possible(outlet.route) {
            Route::Here => Pixels::Layer(layer.clone()),
            Route::Ring => {
                let layout = Layout { background: layer.background(), ..Layout::whole(format, outlet.region.rect()) };
                Pixels::Image(self.transfers.write(layout, frame, |rows| layer.expand(span.start, rows))?.0)
            }
            Route::Link => Pixels::Encoded(Encoding::Layer, layer.crop(span).into_bytes()),
        })
    }
}

/// Makes a layer of pixels that are meant for `region`.
pub(super) fn to_layer(strip: Pixels, region: &Region) -> Result<Arc<Layer>, DamagedPiece> {
    match strip {
        Pixels::Layer(layer) => Ok(layer),
        Pixels::Image(image) if image.layout.format != Format::Color && region.rect().contains(image.layout.region) => {
            Ok(Arc::new(image.to_layer(region.tile)))
        }
        Pixels::Encoded(Encoding::Layer, bytes) => Layer::from_bytes(bytes, region.span()).map(Arc::new),
        _ => Err(DamagedPiece),
    }
}
