//! The compressors of XML files, each of which packs an array's blocks one by one.

use std::io::Read;

use crate::read::error::{Result, invalid};

/// No compressor makes a block smaller by more than this. LZMA comes nearest.
pub(super) const MOST_RATIO: usize = 8192;
/// LZMA's highest level needs 65 MiB.
const MOST_LZMA_KIB: u32 = 80 << 10;

#[derive(Clone, Copy)]
pub(super) enum Compressor {
    Zlib,
    Lz4,
    Lzma,
}

impl Compressor {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "vtkZLibDataCompressor" => Ok(Self::Zlib),
            "vtkLZ4DataCompressor" => Ok(Self::Lz4),
            "vtkLZMADataCompressor" => Ok(Self::Lzma),
            _ => Err(invalid!("its compressor {name:?} is not known; save it with zlib, LZ4 or LZMA")),
        }
    }

    /// Fills `block`, which must be just as long as what was packed.
    pub fn unpack(self, packed: &[u8], block: &mut [u8]) -> Result<()> {
        let is_sound = match self {
            Self::Zlib => fills(flate2::bufread::ZlibDecoder::new(packed), block),
            Self::Lz4 => lz4_flex::block::decompress_into(packed, block).is_ok_and(|length| length == block.len()),
            Self::Lzma => fills(lzma_rust2::XzReader::new_mem_limit(packed, false, MOST_LZMA_KIB), block),
        };
        if is_sound { Ok(()) } else { Err(invalid!("its compressed data is damaged")) }
    }
}

/// Reading on to the end has the checksum compared.
fn fills(mut stream: impl Read, block: &mut [u8]) -> bool {
    stream.read_exact(block).is_ok() && stream.read(&mut [0]).is_ok_and(|more| more == 0)
}
