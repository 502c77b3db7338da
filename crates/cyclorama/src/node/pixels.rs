//! The processor's work on a task's pixels: packing, compositing, and turning them into pieces and back.

use std::sync::Arc;

use cyclorama_pixels::{Compositing, DamagedPiece, Layer, OpaqueLayer, Rows, Strips};
use cyclorama_plan::Task;
use cyclorama_render::{GpuError, Readback};

use super::machine::Region;
use crate::tint::tint;

/// Some pixels on their way from one GPU to a view.
#[derive(Clone)]
pub(crate) enum Pixels {
    /// What the GPU has read back, unless the task drew nothing there; and what goes behind all ranges.
    Readback(Option<Arc<Readback>>, [f32; 3]),
    /// A piece as it travels.
    Encoded(Vec<u8>),
    Layer(Arc<Layer>),
    Opaque(OpaqueLayer),
}

impl Pixels {
    /// Takes a piece from a peer. One that stands for a loss has no bytes.
    pub fn from_piece(bytes: Vec<u8>) -> Option<Self> {
        (!bytes.is_empty()).then_some(Self::Encoded(bytes))
    }

    /// The piece for a peer, with only the rows of `crop` if that is given.
    pub fn into_piece(pixels: Option<Self>, crop: Option<Region>) -> Vec<u8> {
        match (pixels, crop) {
            (None, _) => Vec::new(),
            (Some(Self::Encoded(bytes)), _) => bytes,
            (Some(Self::Layer(layer)), Some(crop)) => layer.crop(crop.span()).into_bytes(),
            (Some(Self::Layer(layer)), None) => Arc::unwrap_or_clone(layer).into_bytes(),
            (Some(Self::Opaque(layer)), _) => layer.into_bytes(),
            (Some(Self::Readback(..)), _) => unreachable!("a readback is packed before it is sent"),
        }
    }

    /// Makes a sort-first piece of a readback. Also returns its size before compression.
    pub fn pack_region(self, task: &Task) -> Result<(Self, u64), GpuError> {
        let Self::Readback(Some(readback), _) = self else { unreachable!("a region is read back whole") };
        let [width, height] = task.rect.size().to_array();
        let packed = readback
            .with_rows(|bytes, stride| cyclorama_pixels::pack(Rows { bytes, stride, width, height }, task.compress))?;
        Ok((Self::Encoded(packed.bytes), packed.raw_len as u64))
    }

    /// Makes a sort-last layer of a readback, without its empty pixels.
    pub fn pack_layer(self, task: &Task, compositing: &Compositing, is_tinted: bool) -> Result<Self, GpuError> {
        let Self::Readback(readback, background) = self else { unreachable!("only readbacks are packed") };
        let mut layer = readback.map_or_else(|| Ok(Layer::default()), |readback| readback.to_layer(task.rect))?;
        if is_tinted {
            layer.tint(tint(task.node.0), compositing.is_translucent());
        }
        Ok(Self::Layer(Arc::new(layer.with_background(background))))
    }

    /// Combines layers, which are given from front to back and each as its strips.
    pub fn composite(
        layers: Vec<Vec<Self>>,
        compositing: &Compositing,
        region: &Region,
        is_last_round: bool,
    ) -> Result<Self, DamagedPiece> {
        let decode = |strip| match strip {
            Self::Layer(layer) => Ok(layer),
            Self::Encoded(bytes) => Layer::from_bytes(bytes, region.span()).map(Arc::new),
            Self::Readback(..) | Self::Opaque(_) => unreachable!("only layers are composited"),
        };
        let layers: Vec<Strips> =
            layers.into_iter().map(|strips| strips.into_iter().map(decode).collect()).collect::<Result<_, _>>()?;
        Ok(if is_last_round {
            Self::Opaque(cyclorama_pixels::finish(compositing, &layers, region.span()))
        } else {
            Self::Layer(Arc::new(cyclorama_pixels::combine(compositing, &layers, region.span())))
        })
    }

    /// Calls `upload` with every pixel of `region` in RGBA. They are laid out in `scratch` if they must be.
    pub fn unpack(
        self,
        region: &Region,
        is_sort_last: bool,
        scratch: &mut Vec<[u8; 4]>,
        upload: impl FnOnce(&[u8]),
    ) -> Result<(), DamagedPiece> {
        let layer = match self {
            Self::Opaque(layer) => layer,
            Self::Encoded(bytes) if is_sort_last => OpaqueLayer::from_bytes(bytes, region.span())?,
            Self::Encoded(bytes) => {
                cyclorama_pixels::unpack(&bytes, region.tile.width, region.tile.height, scratch)?;
                upload(scratch.as_flattened());
                return Ok(());
            }
            Self::Readback(..) | Self::Layer(_) => unreachable!("only finished pixels are shown"),
        };
        upload(layer.expand(region.span(), scratch).as_flattened());
        Ok(())
    }
}
