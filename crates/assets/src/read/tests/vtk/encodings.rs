//! The ways in which an XML file stores its arrays.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;

const BLOCK_BYTES: usize = 8;
const VOXELS: [i16; 8] = [-300, 1, 2, 3, 4, 5, 6, 700];

#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    /// `binary` for base64 within the element, or else the encoding of the appended data.
    pub place: &'static str,
    pub compressor: &'static str,
    pub header_bytes: usize,
    pub is_big_endian: bool,
}

/// An xz stream of one LZMA2 chunk that is stored as it is.
fn xz(block: &[u8]) -> Vec<u8> {
    let crc = |bytes: &[u8]| {
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        crc.sum().to_le_bytes()
    };
    let checked = |bytes: &[u8]| [bytes, &crc(bytes)].concat();
    let length = block.len() as u8;
    let footer = [1, 0, 0, 0, 0, 1];
    let parts: [&[u8]; 11] = [
        b"\xfd7zXZ\0",
        &checked(&[0, 1]),
        &checked(&[2, 0, 0x21, 1, 0, 0, 0, 0]),
        &[1, 0, length - 1],
        block,
        &[0],
        &crc(block),
        &checked(&[0, 1, 20 + length, length]),
        &crc(&footer),
        &footer,
        b"YZ",
    ];
    parts.concat()
}

impl Encoding {
    fn pack(self, block: &[u8]) -> Vec<u8> {
        match self.compressor {
            "vtkLZ4DataCompressor" => lz4_flex::block::compress(block),
            "vtkLZMADataCompressor" => xz(block),
            _ => {
                let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(block).unwrap();
                encoder.finish().unwrap()
            }
        }
    }

    fn number(self, number: u64, length: usize) -> Vec<u8> {
        let mut bytes = number.to_le_bytes()[..length].to_vec();
        if self.is_big_endian {
            bytes.reverse();
        }
        bytes
    }

    /// An image of [`VOXELS`], whose array starts after three other bytes if it is appended.
    pub fn file(self) -> Vec<u8> {
        let mut data = VOXELS.map(|voxel| self.number(voxel as u64, 2)).concat();
        let mut header = vec![data.len()];
        if !self.compressor.is_empty() {
            let blocks = Vec::from_iter(data.chunks(BLOCK_BYTES).map(|block| self.pack(block)));
            header = vec![2, BLOCK_BYTES, 0, blocks[0].len(), blocks[1].len()];
            data = blocks.concat();
        }
        let header =
            Vec::from_iter(header.into_iter().flat_map(|number| self.number(number as u64, self.header_bytes)));
        let stored = match (self.place, self.compressor) {
            ("raw", _) => [header, data].concat(),
            ("base64", "") => BASE64_STANDARD.encode([header, data].concat()).into_bytes(),
            _ => format!("{}{}", BASE64_STANDARD.encode(header), BASE64_STANDARD.encode(data)).into_bytes(),
        };

        let order = if self.is_big_endian { "BigEndian" } else { "LittleEndian" };
        let Self { place, compressor, header_bytes, .. } = self;
        let root = format!(r#"byte_order="{order}" header_type="UInt{}" compressor="{compressor}""#, 8 * header_bytes);
        let file = |storage: &str| {
            let data = format!(r#"<PointData><DataArray type="Int16" Name="v" {storage}</DataArray></PointData>"#);
            image("0 1 0 1 0 1", "", &data).replace("<VTKFile", &format!("<VTKFile {root}"))
        };
        if place == "binary" {
            let (start, end) = str::from_utf8(&stored).unwrap().split_at(10);
            return file(&format!("format=\"binary\">\n {start}\n {end}\n")).into_bytes();
        }
        let start = file(r#"format="appended" offset="3">"#).replace("</VTKFile>", "");
        let start = format!("{start}<AppendedData encoding=\"{place}\">\n _<<<");
        [start.as_bytes(), &stored, b"\n</AppendedData></VTKFile>"].concat()
    }
}

pub(super) const COMPRESSORS: [&str; 4] =
    ["", "vtkZLibDataCompressor", "vtkLZ4DataCompressor", "vtkLZMADataCompressor"];

#[test]
fn every_encoding_gives_the_same_numbers() {
    let folder = Folder::new();
    for place in ["binary", "base64", "raw"] {
        for compressor in COMPRESSORS {
            for (header_bytes, is_big_endian) in [(4, false), (4, true), (8, false), (8, true)] {
                let encoding = Encoding { place, compressor, header_bytes, is_big_endian };
                let volume = volume_at(&folder.write("a.vti", encoding.file()), 0, None);
                assert_eq!(voxels(&volume), VOXELS.map(f64::from), "{encoding:?}");
            }
        }
    }
}

#[test]
fn one_file_may_hold_several_steps() {
    let step =
        |step: usize| array("UInt8", "v", 1, &words([step; 8])).replace("format", &format!("TimeStep='{step}' format"));
    let text = image("0 1 0 1 0 1", "TimeValues='0.5 2'", &format!("<PointData>{}{}</PointData>", step(0), step(1)));
    let volume = volume_at(&Folder::new().write("a.vti", text), 1, None);
    assert_eq!(voxels(&volume), [1.0; 8]);
    assert_eq!(volume.metadata.times, [0.5, 2.0]);
}
