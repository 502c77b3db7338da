//! NIfTI, DICOM and stacks of TIFF pictures, as far as their voxels.

use cyclorama_assets::read::{self, ReadOptions, VolumeOptions};

use crate::files::Files;

/// The DICOM seeds have it as the name of their patient.
const NAME: &str = "Zebedee";

pub fn read(input: &[u8], extension: &str) {
    let files = Files::of(input, &[extension]);
    for step in 0..2 {
        let options = ReadOptions { step, ..ReadOptions::default() };
        let volume = match read::read_volume(files.first(), &options, &VolumeOptions::default()) {
            Ok(volume) => volume,
            Err(error) => return assert!(!error.to_string().contains(NAME) || input.starts_with(b"@@"), "{error}"),
        };
        let shape = volume.shape;
        assert_eq!(volume.voxels.len(), shape.size.as_usizevec3().element_product() * shape.stored.bytes());
        assert!(shape.bounds().size().length().is_normal() && shape.range[0] <= shape.range[1], "{shape:?}");
        assert!(volume.metadata.times.is_sorted_by(|earlier, later| earlier < later));
        assert!(!format!("{:?} {:?}", volume.warnings, volume.series).contains(NAME));
    }
}

/// One file of each version, with two steps of 2 by 2 by 2 bytes.
pub fn nifti() -> Vec<Vec<u8>> {
    let file = |length: u32, fields: &[(usize, &[u8])]| {
        let mut bytes = length.to_le_bytes().to_vec();
        bytes.resize(length as usize + 4, 0);
        fields.iter().for_each(|(offset, value)| bytes[*offset..][..value.len()].copy_from_slice(value));
        bytes.into_iter().chain(0..16).collect()
    };
    let short_sizes = [4, 2, 2, 2, 2].map(i16::to_le_bytes).concat();
    let long_sizes = [4, 2, 2, 2, 2].map(i64::to_le_bytes).concat();
    vec![
        file(348, &[(40, &short_sizes), (70, &[2]), (252, &[1]), (344, b"n+1")]),
        file(540, &[(4, b"n+2"), (12, &[2]), (16, &long_sizes), (344, &[1])]),
    ]
}

/// Two frames of 2 by 2 bytes, with implicit representations: as they are, and as the start of each kind of stream.
pub fn dicom() -> Vec<Vec<u8>> {
    let element = |tag: u32, value: &[u8]| {
        [&tag.rotate_left(16).to_le_bytes()[..], &(value.len() as u32).to_le_bytes(), value].concat()
    };
    let item = |contents: &[u8]| element(0xfffe_e000, contents);
    let frame = |position: &[u8]| item(&element(0x0020_9113, &item(&element(0x0020_0032, position))));
    let header = [
        element(0x0008_0060, b"CT"),
        element(0x0010_0010, NAME.as_bytes()),
        element(0x0020_0037, b"1\\0\\0\\0\\1\\0 "),
        element(0x0028_0008, b"2 "),
        element(0x0028_0010, &[2, 0]),
        element(0x0028_0011, &[2, 0]),
        element(0x0028_0030, b"1\\2 "),
        element(0x0028_0100, &[8, 0]),
        element(0x0028_0120, &[0, 0]),
        element(0x0028_1052, b"-9"),
        element(0x5200_9230, &[frame(b"0\\0\\0 "), frame(b"0\\0\\3 ")].concat()),
    ]
    .concat();
    let file = |ending: &str, pixels: Vec<u8>| {
        let syntax = element(0x0002_0010, format!("1.2.840.10008.1.2{ending}").as_bytes());
        [&[0; 128][..], b"DICM", &syntax, &header, &pixels].concat()
    };
    let encapsulated = |stream: &[u8]| {
        [b"\xe0\x7f\x10\0\xff\xff\xff\xff".to_vec(), item(&[]), item(stream).repeat(2), element(0xfffe_e0dd, &[])]
            .concat()
    };
    let rle = [&[1, 0, 0, 0, 64][..], &[0; 59], &[253, 7]].concat();
    let lossless = b"\xff\xd8\xff\xc3\0\x0b\x08\0\x02\0\x02\x01\x01\x11\0\
        \xff\xc4\0\x14\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xff\xda\0\x08\x01\x01\0\x01\0\0\x0f\xff\xd9";
    let jpeg_ls = b"\xff\xd8\xff\xf7\0\x0b\x08\0\x02\0\x02\x01\x01\x11\0\xff\xda\0\x08\x01\x01\0\0\0\0\xf0\xff\xd9";
    vec![
        file("", element(0x7fe0_0010, &[0, 1, 2, 3, 4, 5, 6, 7])),
        file(".5", encapsulated(&rle)),
        file(".4.70", encapsulated(lossless)),
        file(".4.80", encapsulated(jpeg_ls)),
    ]
}

/// Four pages of 2 by 2 bytes, as each program describes them.
pub fn tiff_stacks() -> Vec<Vec<u8>> {
    let file = |description: &str| {
        let mut bytes = [b"II\x2a\0\0\x01\0\0\x01\x02\x03\x04", description.as_bytes()].concat();
        bytes.resize(256, 0);
        for page in 1..=4 {
            let tags: [(u16, u32); 7] = [(256, 2), (257, 2), (258, 8), (262, 1), (270, 12), (273, 8), (279, 4)];
            bytes.extend([7, 0]);
            for (tag, value) in tags {
                let kind_and_count = if tag == 270 { [2, 0, 200, 0, 0, 0] } else { [4, 0, 1, 0, 0, 0] };
                bytes.extend([&tag.to_le_bytes()[..], &kind_and_count, &value.to_le_bytes()].concat());
            }
            let next = if page < 4 { bytes.len() as u32 + 4 } else { 0 };
            bytes.extend(next.to_le_bytes());
        }
        bytes
    };
    let descriptions = [
        "",
        "ImageJ=1\nimages=4\nslices=2\nframes=2\nunit=um\nspacing=2\n",
        r#"{"shape": [2, 2, 2, 2], "axes": "CZYX"}"#,
        r#"<OME><Pixels SizeZ="2" SizeT="2" PhysicalSizeX="2"><Channel Name="a"/><TiffData PlaneCount="4"/></Pixels></OME>"#,
    ];
    descriptions.map(file).into()
}
