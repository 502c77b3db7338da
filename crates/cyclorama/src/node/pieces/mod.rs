//! The way that pixels take: out of a task's target, through the compositor, and into a view.
//!
//! | For | With shaders | Without |
//! |---|---|---|
//! | A step of this node | They stay in the GPU's memory | A range's lie in the ring, where the processor composites them |
//! | A node of this host | The GPU copies them to the ring | The same |
//! | A node of another host | The GPU compresses them | The processor crops and packs them |
//!
//! Shaders are not used on the software driver, where they are slower than the processor's own code, nor to composite by
//! a user's operator.

mod compositing;
mod costs;

use std::sync::Arc;

use cyclorama_gpu::{
    Compressed, Drawn, Format, Gpu, GpuError, Image, Layout, Painter, Picture, Place, Plane, Readback, Recording,
    SolidPicture, Transfers,
};
use cyclorama_pixels::{BuiltIn, Compositing, DamagedPiece, OpaqueLayer};
use cyclorama_platform::SharedMemory;
use cyclorama_site::PixelRect;

pub(super) use self::costs::measure_costs;
use super::machine::{Band, Outlet, Region, Route};
use super::pixels::{Encoding, MAX_HEADER_BYTES, Pixels};
use crate::error::Error;

/// The pixels for one outlet, as they are until the GPU has finished its part.
pub(super) enum Outgoing {
    Ready(Pixels),
    Compressed(Compressed),
    /// A region for the processor to pack.
    Region {
        readback: Readback,
        compress: bool,
    },
    /// A range's image, of which the processor is to make a layer.
    Range {
        image: Image,
        tile: PixelRect,
        tint: Option<[u8; 3]>,
        route: Route,
    },
}

impl Outgoing {
    /// Does the processor's part. Also returns the size before the processor's compression.
    pub fn complete(self) -> Result<(Pixels, u64), GpuError> {
        let pixels = match self {
            Self::Ready(pixels) => pixels,
            Self::Compressed(image) => {
                Pixels::Encoded(Encoding::Compressed(image.layout), image.to_bytes(MAX_HEADER_BYTES)?)
            }
            Self::Region { readback, compress } => {
                let packed = readback.with_rows(|rows| cyclorama_pixels::pack(rows, compress))?;
                return Ok((Pixels::Encoded(Encoding::Packed, packed.bytes), packed.raw_len as u64));
            }
            Self::Range { image, tile, tint, route } => {
                let mut layer = image.to_layer(tile);
                if let Some(color) = tint {
                    layer.tint(color, image.layout.format == Format::Translucent);
                }
                match route {
                    Route::Here => Pixels::Layer(Arc::new(layer)),
                    Route::Ring | Route::Link => Pixels::Encoded(Encoding::Layer, layer.into_bytes()),
                }
            }
        };
        let size = pixels.size();
        Ok((pixels, size))
    }
}

/// What is alike for all pieces of a frame.
#[derive(Clone, Copy)]
pub(super) struct FrameOptions {
    pub frame: u64,
    /// Whether the other nodes can take pieces that shaders have made.
    pub allows_shaders: bool,
    /// The colour to mix into this node's ranges.
    pub tint: Option<[u8; 3]>,
}

pub(super) struct Pieces {
    transfers: Transfers,
    /// How layers are combined, if the split is sort-last.
    compositing: Option<Compositing>,
    is_software: bool,
    /// Whether other processes can open this node's ring.
    can_share: bool,
}

impl Pieces {
    pub fn new(gpu: &Gpu, compositing: Option<Compositing>) -> Self {
        let pieces = Self {
            transfers: Transfers::new(gpu),
            compositing,
            is_software: gpu.is_software(),
            can_share: SharedMemory::can_be_opened(),
        };
        if pieces.shader_operator(FrameOptions { frame: 0, allows_shaders: true, tint: None }).is_some() {
            pieces.transfers.prepare_compositor();
        }
        pieces
    }

    pub fn transfers(&self) -> &Transfers {
        &self.transfers
    }

    pub fn compositing(&self) -> Option<&Compositing> {
        self.compositing.as_ref()
    }

    /// Changes the operator of a sort-last split.
    pub fn set_compositing(&mut self, compositing: Compositing) {
        self.compositing = Some(compositing);
    }

    pub fn retire(&mut self, frame: u64) {
        self.transfers.retire(frame);
    }

    /// Records the way of a sort-first task's pixels out of their target.
    pub fn read_region<T: Send + 'static>(
        &mut self,
        painter: &Painter<T>,
        recording: &mut Recording,
        drawn: &Drawn,
        route: Route,
        compress: bool,
        options: FrameOptions,
    ) -> Result<Outgoing, GpuError> {
        let route = self.possible(route);
        let can_use_shaders = options.allows_shaders && !self.is_software && self.transfers.can_compress(drawn.rect);
        if route == Route::Link && !can_use_shaders {
            return Ok(Outgoing::Region { readback: painter.read_task(recording, drawn), compress });
        }
        let place = if route == Route::Ring { Place::Ring(options.frame) } else { Place::Device };
        let image = self.transfers.read(recording, drawn, None, drawn.rect, place)?;
        self.export(recording, image, route, options.frame)
    }

    /// Records what all bands of a range need.
    pub fn read_depth(
        &mut self,
        recording: &mut Recording,
        drawn: &Drawn,
        frame: u64,
    ) -> Result<Option<Plane>, GpuError> {
        self.transfers.read_depth(recording, drawn, frame)
    }

    /// Records the way of a band of a range out of its target, to each of its outlets.
    pub fn read_band(
        &mut self,
        recording: &mut Recording,
        drawn: &Drawn,
        depth: Option<&Plane>,
        band: &Band,
        options: FrameOptions,
    ) -> Result<Vec<Outgoing>, GpuError> {
        if self.shader_operator(options).is_some() {
            let image = self.transfers.read(recording, drawn, depth, band.region.rect(), Place::Device)?;
            return self.export_to_all(recording, &image, &band.outlets, options.frame);
        }
        let image = self.transfers.read(recording, drawn, depth, band.region.rect(), Place::Ring(options.frame))?;
        let outgoing = |outlet: &Outlet| {
            let image = image.crop(outlet.region.rect());
            match (self.possible(outlet.route), options.tint) {
                (Route::Here | Route::Ring, None) => Outgoing::Ready(Pixels::Image(image)),
                (route, tint) => Outgoing::Range { image, tile: band.region.tile, tint, route },
            }
        };
        Ok(band.outlets.iter().map(outgoing).collect())
    }

    /// Records the copy of finished pixels into `region` of their view.
    pub fn show(
        &mut self,
        recording: &mut Recording,
        pixels: Pixels,
        region: &Region,
        view: &Picture,
        frame: u64,
    ) -> Result<(), Error> {
        let layout = Layout::whole(Format::Color, region.rect());
        let image = match pixels {
            Pixels::Encoded(Encoding::Packed, bytes) => {
                let (image, unpacked) =
                    self.transfers.write(layout, frame, |rows| cyclorama_pixels::unpack(&bytes, rows))?;
                unpacked.map(|()| image)?
            }
            Pixels::Encoded(Encoding::Opaque, bytes) => {
                let layer = OpaqueLayer::from_bytes(bytes, region.span())?;
                self.transfers.write(layout, frame, |rows| layer.expand(region.span().start, rows))?.0
            }
            pixels => self.import(recording, pixels, region)?,
        };
        if image.layout.format != layout.format || image.layout.rect != layout.rect {
            return Err(DamagedPiece.into());
        }
        self.transfers.show(recording, &image, view);
        Ok(())
    }

    /// Records the copy of composited pixels that have kept their depth into `region` of their view.
    pub fn show_solid(
        &mut self,
        recording: &mut Recording,
        pixels: Pixels,
        region: &Region,
        view: &mut SolidPicture,
        frame: u64,
    ) -> Result<(), Error> {
        let image = match pixels {
            Pixels::Layer(_) | Pixels::Encoded(Encoding::Layer, _) => {
                let layer = compositing::to_layer(pixels, region)?;
                let layout = Layout { background: layer.background(), ..Layout::whole(Format::Solid, region.rect()) };
                self.transfers.write(layout, frame, |rows| layer.expand(region.span().start, rows))?.0
            }
            pixels => self.import(recording, pixels, region)?,
        };
        if image.layout.format != Format::Solid {
            return Err(DamagedPiece.into());
        }
        self.transfers.show_solid(recording, &image, view);
        Ok(())
    }

    /// The operator, if shaders composite this frame.
    fn shader_operator(&self, options: FrameOptions) -> Option<BuiltIn> {
        let is_possible = options.allows_shaders && options.tint.is_none() && !self.is_software;
        self.compositing.as_ref().and_then(BuiltIn::of).filter(|_| is_possible)
    }

    fn possible(&self, route: Route) -> Route {
        if route == Route::Ring && !self.can_share { Route::Link } else { route }
    }

    fn export(
        &mut self,
        recording: &mut Recording,
        image: Image,
        route: Route,
        frame: u64,
    ) -> Result<Outgoing, GpuError> {
        Ok(match self.possible(route) {
            Route::Here => Outgoing::Ready(Pixels::Image(image)),
            Route::Ring => Outgoing::Ready(Pixels::Image(self.transfers.share(recording, image, frame)?)),
            Route::Link => Outgoing::Compressed(self.transfers.compress(recording, &image)),
        })
    }

    fn export_to_all(
        &mut self,
        recording: &mut Recording,
        image: &Image,
        outlets: &[Outlet],
        frame: u64,
    ) -> Result<Vec<Outgoing>, GpuError> {
        outlets
            .iter()
            .map(|outlet| self.export(recording, image.crop(outlet.region.rect()), outlet.route, frame))
            .collect()
    }

    /// Makes an image for the GPU of pixels that are meant for `region`.
    fn import(&self, recording: &mut Recording, pixels: Pixels, region: &Region) -> Result<Image, DamagedPiece> {
        match pixels {
            Pixels::Image(image) if region.rect().contains(image.layout.region) => Ok(image),
            Pixels::Encoded(Encoding::Compressed(layout), bytes) if region.rect().contains(layout.region) => {
                self.transfers.decompress(recording, layout, &bytes)
            }
            _ => Err(DamagedPiece),
        }
    }
}
