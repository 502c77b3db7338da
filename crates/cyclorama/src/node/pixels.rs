//! The forms that pixels take on their way from one GPU to a view, and the piece that a peer is sent of them.
//!
//! A piece is its encoded pixels, if it carries any, then a header in CBOR, and then the header's length in two bytes.
//! The header comes last so that the pixels need not be moved.

use std::io;
use std::sync::Arc;

use cyclorama_gpu::{Image, Layout, PeerRings, SharedImage};
use cyclorama_pixels::{DamagedPiece, Layer};
use serde::{Deserialize, Serialize};

use crate::cbor;
use crate::error::Error;

/// More than any header takes.
pub(super) const MAX_HEADER_BYTES: usize = 512;

#[derive(Clone)]
pub(crate) enum Pixels {
    /// Rows in the GPU's memory, or in a ring.
    Image(Image),
    /// What the processor has made of a range, for a step of the same node.
    Layer(Arc<Layer>),
    /// Bytes for a link.
    Encoded(Encoding, Vec<u8>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Encoding {
    /// An image that a GPU has compressed.
    Compressed(Layout),
    /// A region that a processor has packed.
    Packed,
    /// The runs of a [`Layer`].
    Layer,
    /// The runs of a finished layer.
    Opaque,
}

#[derive(Serialize, Deserialize)]
enum Header {
    Shared(SharedImage),
    Encoded(Encoding),
}

impl Pixels {
    /// How much pixel data a peer gets, through a link or a ring.
    pub fn size(&self) -> u64 {
        match self {
            Self::Image(image) => image.pixel_bytes(),
            Self::Encoded(_, bytes) => bytes.len() as u64,
            Self::Layer(_) => 0,
        }
    }

    /// A piece that stands for a loss has no bytes.
    pub fn into_piece(pixels: Option<Self>) -> Result<Vec<u8>, Error> {
        let (header, mut piece) = match pixels {
            None => return Ok(Vec::new()),
            Some(Self::Image(image)) => (Header::Shared(image.to_shared()), Vec::new()),
            Some(Self::Encoded(encoding, bytes)) => (Header::Encoded(encoding), bytes),
            Some(Self::Layer(_)) => unreachable!("a layer for a peer is encoded"),
        };
        let header = cbor::encode(&header)?;
        piece.extend_from_slice(&header);
        piece.extend_from_slice(&(header.len() as u16).to_le_bytes());
        Ok(piece)
    }

    /// Takes a piece from a peer. It has no pixels if the peer lacked them, or has ended and taken its ring along.
    pub fn from_piece(mut piece: Vec<u8>, rings: &mut PeerRings) -> Result<Option<Self>, Error> {
        if piece.is_empty() {
            return Ok(None);
        }
        let (rest, &header_len) = piece.split_last_chunk().ok_or(DamagedPiece)?;
        let pixels_len = rest.len().checked_sub(u16::from_le_bytes(header_len).into()).ok_or(DamagedPiece)?;
        match cbor::decode(&rest[pixels_len..]).map_err(|_| DamagedPiece)? {
            Header::Encoded(encoding) => {
                piece.truncate(pixels_len);
                Ok(Some(Self::Encoded(encoding, piece)))
            }
            Header::Shared(shared) => match Image::from_shared(&shared, rings) {
                Ok(image) => Ok(Some(Self::Image(image))),
                Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(DamagedPiece.into()),
                Err(error) if cyclorama_platform::is_of_ended_process(&error) => Ok(None),
                Err(error) => {
                    Err(format!("it cannot map another node's pieces ({error}); use --no-shared-memory").into())
                }
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use cyclorama_gpu::{Format, Gpu, Transfers};

    use super::*;

    #[test]
    fn a_damaged_piece_is_refused_or_lies_within_its_ring() {
        let gpu = Gpu::open(None, 0).unwrap();
        let mut rings = PeerRings::new(&gpu);
        let mut transfers = Transfers::new(&gpu);
        let layout = Layout::whole(Format::Solid, [2, 3, 40, 5].into());
        let (image, ()) = transfers.write(layout, 0, |rows| rows.bytes.fill(1)).unwrap();
        let intact = Pixels::into_piece(Some(Pixels::Image(image))).unwrap();
        assert!(intact.len() < MAX_HEADER_BYTES);
        assert_eq!(Pixels::from_piece(intact.clone(), &mut rings).unwrap().unwrap().size(), 40 * 5 * 8);

        let mut refused = 0;
        for piece in cyclorama_testbed::damaged(&intact).take(3000) {
            match Pixels::from_piece(piece, &mut rings) {
                Ok(Some(Pixels::Image(image))) => drop(image.to_layer(image.layout.region)),
                Ok(_) => {}
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 1000, "{refused}");
    }
}
