//! Transfer syntaxes: how a DICOM file encodes its elements and its pixels.

use crate::read::error::{Cause, invalid};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Syntax {
    #[default]
    LittleEndian,
    BigEndian,
    Deflated,
    Rle,
    Jpeg,
    JpegLs,
    Jpeg2000,
    /// It has that name, and its pixels cannot be read.
    Unread(&'static str),
}

impl Syntax {
    /// A file that names none is little-endian.
    pub fn of(uid: &str) -> Self {
        let Some(ending) = uid.strip_prefix("1.2.840.10008.1.2") else {
            return if uid.is_empty() { Self::LittleEndian } else { Self::Unread("a maker's own transfer syntax") };
        };
        match ending {
            "" | ".1" | ".1.98" => Self::LittleEndian,
            ".1.99" => Self::Deflated,
            ".2" => Self::BigEndian,
            ".5" => Self::Rle,
            ".4.50" | ".4.51" | ".4.57" | ".4.70" => Self::Jpeg,
            ".4.80" | ".4.81" => Self::JpegLs,
            ".4.90" | ".4.91" => Self::Jpeg2000,
            ".4.92" | ".4.93" => Self::Unread("JPEG 2000 Part 2"),
            ".4.110" | ".4.111" | ".4.112" => Self::Unread("JPEG XL"),
            ".4.201" | ".4.202" | ".4.203" => Self::Unread("High-Throughput JPEG 2000"),
            ".8.1" => Self::Unread("deflated frames"),
            _ if ending.starts_with(".4.10") => Self::Unread("MPEG video"),
            _ => Self::Unread("an unknown transfer syntax"),
        }
    }
}

/// The error for pixels in an encoding of that name.
pub(super) fn unread(name: &str) -> Cause {
    invalid!("its pixels are encoded as {name}, which cannot be read; decompress it, as gdcmconv --raw does")
}
